//! The built-in counters.

use std::cell::Cell;
use std::fmt;
use std::str::FromStr;

use super::engine::Engine;
use super::layout::LONGEST_TOKEN;
use super::scale::{self, Scale};
use super::{Counter, cut, level, plain};

/// A built-in counter. Its counts are the same in every process and on every machine.
///
/// A thread keeps up to 1.5 MB of memory for each one that it uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Tokenizer {
    /// `o200k_base`, exact: OpenAI's models from GPT-4o on.
    O200k,
    /// `cl100k_base`, exact: GPT-4 and GPT-3.5.
    Cl100k,
    /// `claude-3`, an estimate: Claude 3 to 4.6.
    Claude3,
    /// `claude-4.7`, an estimate: Claude 4.7 on.
    Claude47,
    /// `gemini`, an estimate.
    Gemini,
}

/// How much text a thread counts plainly. Setting up an engine takes about as long.
const PLAIN_BYTES: usize = 8192;

/// What a thread keeps for one tokenizer.
#[derive(Default)]
struct Kept {
    plain_bytes: Cell<usize>,
    engine: Cell<Option<Box<Engine>>>,
}

thread_local! {
    static KEPT: [Kept; Tokenizer::ALL.len()] = Default::default();
}

impl Tokenizer {
    /// Every built-in counter.
    pub const ALL: [Self; 5] =
        [Self::O200k, Self::Cl100k, Self::Claude3, Self::Claude47, Self::Gemini];

    pub(super) fn scale(self) -> &'static Scale {
        match self {
            Self::O200k => &scale::O200K,
            Self::Cl100k => &scale::CL100K,
            Self::Claude3 => &scale::CLAUDE_3,
            Self::Claude47 => &scale::CLAUDE_4_7,
            Self::Gemini => &scale::GEMINI,
        }
    }

    /// The weight of `text` after the byte `before`, or any weight over `limit` if it is over.
    pub(super) fn weigh(self, before: u8, text: &str, limit: u64) -> u64 {
        let least = text.len().div_ceil(LONGEST_TOKEN) as u64;
        if least > limit {
            return least;
        }
        let by_engine = KEPT.try_with(|kept| {
            let Kept { plain_bytes, engine: kept } = &kept[self as usize];
            let mut engine = kept.take().or_else(|| {
                plain_bytes.update(|bytes| bytes + text.len());
                (plain_bytes.get() > PLAIN_BYTES)
                    .then(|| Engine::new(self.scale(), level::chosen()))
            })?;
            let weight = engine.weigh(before, text, limit);
            kept.set(Some(engine));
            Some(weight)
        });
        by_engine.ok().flatten().unwrap_or_else(|| plain::weigh(self.scale(), before, text, limit))
    }
}

impl Counter for Tokenizer {
    fn count(&self, text: &str) -> usize {
        self.scale().count(self.weigh(cut::START, text, u64::MAX))
    }

    fn name(&self) -> &str {
        match self {
            Self::O200k => "o200k_base",
            Self::Cl100k => "cl100k_base",
            Self::Claude3 => "claude-3",
            Self::Claude47 => "claude-4.7",
            Self::Gemini => "gemini",
        }
    }

    fn margin(&self) -> f64 {
        match self {
            Self::O200k | Self::Cl100k => 0.0,
            Self::Claude3 => 0.06,
            Self::Claude47 => 0.05,
            Self::Gemini => 0.08,
        }
    }

    fn count_up_to(&self, text: &str, limit: usize) -> Option<usize> {
        let allowance = self.scale().allowance(limit);
        let weight = self.weigh(cut::START, text, allowance);
        (weight <= allowance).then(|| self.scale().count(weight))
    }

    fn prefix<'a>(&self, text: &'a str, limit: usize) -> &'a str {
        cut::prefix(*self, text, limit)
    }

    fn suffix<'a>(&self, text: &'a str, limit: usize) -> &'a str {
        cut::suffix(*self, text, limit)
    }
}

impl fmt::Display for Tokenizer {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.name())
    }
}

impl FromStr for Tokenizer {
    type Err = UnknownTokenizer;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        let named = Self::ALL.into_iter().find(|known| known.name().eq_ignore_ascii_case(name));
        named.ok_or_else(|| UnknownTokenizer(name.into()))
    }
}

/// A name that no built-in counter has.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "no tokenizer is named {:?}; the names are {}",
    .0,
    Tokenizer::ALL.map(|known| known.to_string()).join(", ")
)]
pub struct UnknownTokenizer(String);
