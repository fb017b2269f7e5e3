//! What both mock providers share: a window, a prompt cache and a tally. None of it is ctxfold's.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};

use serde_json::Value;

/// One unit of a prompt.
pub struct Block {
    /// The hash of the prompt up to and including it.
    pub prefix: u64,
    /// The tokens up to and including it.
    pub tokens: usize,
}

pub fn chain(prefix: u64, text: &str) -> u64 {
    let mut hasher = DefaultHasher::new();
    (prefix, text).hash(&mut hasher);
    hasher.finish()
}

/// Adds a unit to a prompt. The mock's tokens are three bytes each.
pub fn push(prompt: &mut Vec<Block>, text: &str) {
    let (prefix, tokens) = prompt.last().map_or((0, 0), |last| (last.prefix, last.tokens));
    prompt.push(Block { prefix: chain(prefix, text), tokens: tokens + text.len().div_ceil(3) });
}

/// What the model does next.
pub enum Move {
    /// Calls a tool, as the task's step with this number.
    Call(usize, &'static str, Value),
    Say(&'static str),
}

/// The number of the step after the last one that `ids` answer. It makes the script stateless, so
/// that a client's retry gets the same reply.
pub fn next_step<'i>(ids: impl Iterator<Item = &'i Value>) -> usize {
    ids.filter_map(|id| id.as_str()?.strip_prefix("call_")?.parse().ok())
        .last()
        .map_or(0, |step: usize| step + 1)
}

#[derive(Default)]
pub struct Mock {
    pub window: usize,
    pub rejections: Vec<String>,
    /// The steps whose output came back.
    pub answered: HashSet<usize>,
    /// How many requests did not extend the one before and were smaller than it.
    pub folds: usize,
    /// How many thinking blocks were checked and kept, and how many dropped at the request's wish.
    pub thinking: (usize, usize),
    pub requests: usize,
    pub largest: usize,
    pub last_bytes: usize,
    pub cache: HashSet<u64>,
    last: Option<(u64, usize)>,
    input: usize,
    cached: usize,
}

impl Mock {
    pub fn new(window: usize) -> Self {
        Self { window, ..Self::default() }
    }

    /// Books a prompt that was accepted, of which `cached` tokens were read from the cache.
    pub fn accept(&mut self, prompt: &[Block], cached: usize) {
        let end = prompt.last().unwrap();
        let is_fold = |(prefix, tokens): (u64, usize)| {
            end.tokens < tokens && prompt.iter().all(|block| block.prefix != prefix)
        };
        self.folds += usize::from(self.last.is_some_and(is_fold));
        self.last = Some((end.prefix, end.tokens));
        self.largest = self.largest.max(end.tokens);
        self.requests += 1;
        self.input += end.tokens;
        self.cached += cached;
    }

    /// Notes `step` as answered if `output` holds the last line of its file.
    pub fn note_output(&mut self, step: usize, output: &Value) {
        if output.to_string().contains(&format!("end of file {step}.")) {
            self.answered.insert(step);
        }
    }

    pub fn cache_share(&self) -> f64 {
        self.cached as f64 / self.input as f64
    }
}

pub fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], |items| items)
}

pub fn require(holds: bool, rule: impl ToString) -> Result<(), String> {
    holds.then_some(()).ok_or_else(|| rule.to_string())
}
