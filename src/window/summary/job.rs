//! Gets one fold's summary: once, in time, and checked.

use std::collections::hash_map::Entry;
use std::pin::Pin;
use std::sync::{Arc, Mutex, PoisonError, mpsc};
use std::time::{Duration, Instant};

use foldhash::HashMap;
use futures_channel::oneshot;
use futures_lite::future;

use super::{Prompt, Summaries, SummaryError, on_thread, prompt};
use crate::archive::{ArchiveError, Store};
use crate::compact::{Fold, Layout};
use crate::conversation::Hash;
use crate::recall::readable;
use crate::tokens::Counter;

/// The sizes between which a summary is worth asking for.
const LEAST_TOKENS: usize = 40;
const MOST_TOKENS: usize = 1200;
/// The output limit, where the context allows it. A model's reasoning counts against this.
const OUTPUT_TOKENS: usize = 8000;
/// The most of a summarizer's error that a note repeats.
const NOTE_CHARS: usize = 400;

/// Why a fold has no summary.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Fault {
    #[error("{0}")]
    Failed(SummaryError),
    #[error("the reply was empty")]
    Empty,
    #[error("the reply was longer than the {0} tokens that it may take")]
    Oversized(usize),
    #[error("no reply came within {0:?}")]
    Late(Duration),
}

/// What came of asking for the summary of the plan under `key`.
pub(crate) struct Prose {
    pub key: Hash,
    pub outcome: Result<String, Fault>,
    /// Held until the plan is archived, so that those who wait find it there.
    _turn: Turn,
}

impl Prose {
    pub fn note(&self) -> Option<String> {
        let fault = self.outcome.as_ref().err()?.to_string();
        let fault: String = fault.chars().take(NOTE_CHARS).collect();
        let fault = fault.replace(char::is_control, " ");
        Some(format!("the fold was made without a model's summary: {fault}"))
    }
}

/// The folds whose summaries a window and its clones are making, and who waits for each.
#[derive(Default)]
pub(in crate::window) struct Running(Mutex<HashMap<(String, Hash), Waiters>>);

type Waiters = Vec<oneshot::Sender<()>>;

/// The right to make one fold's summary. Dropping it wakes those who wait.
struct Turn {
    running: Arc<Running>,
    fold: (String, Hash),
}

impl Turn {
    fn take(running: &Arc<Running>, fold: (String, Hash)) -> Result<Self, oneshot::Receiver<()>> {
        match running.0.lock().unwrap_or_else(PoisonError::into_inner).entry(fold.clone()) {
            Entry::Vacant(free) => {
                free.insert(Vec::new());
                Ok(Self { running: running.clone(), fold })
            }
            Entry::Occupied(mut taken) => {
                let (sender, receiver) = oneshot::channel();
                taken.get_mut().push(sender);
                Err(receiver)
            }
        }
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        self.running.0.lock().unwrap_or_else(PoisonError::into_inner).remove(&self.fold);
    }
}

/// The requests for one fold's summary.
pub(crate) struct Job {
    summaries: Summaries,
    key: Hash,
    counter: Arc<dyn Counter>,
    parts: Vec<String>,
    /// The most tokens in the summary, and in the note on each of several parts.
    tokens: usize,
    part_tokens: usize,
    output: usize,
}

impl Summaries {
    /// `None` if too little goes, or too little room is left, for a summary to be of use.
    pub(in crate::window) fn job(
        &self,
        key: Hash,
        fold: &Fold<'_>,
        layout: &Layout,
    ) -> Option<Job> {
        let counter = fold.meter.counter.clone();
        let output = OUTPUT_TOKENS.min(self.context / 4);
        // The summarizer's tokenizer may find half as many tokens again as the window's does.
        let room = ((self.context - output) / 3 * 2).saturating_sub(prompt::INSTRUCTION_TOKENS);
        let goes: usize = fold.costs[..layout.replaces()].iter().sum();
        let tokens = layout.summary_room().min(MOST_TOKENS).min(output / 3 * 2).min(goes);
        if tokens < LEAST_TOKENS {
            return None;
        }
        let items = readable(&fold.history[..layout.replaces()], fold.handle);
        // Quoting can double a note, and the notes on all parts must fit one request.
        let most_parts = self.parts.min(room / (4 * LEAST_TOKENS));
        let parts = prompt::split(&items, room, most_parts, &*counter);
        let part_tokens = tokens.min(room.checked_div(2 * parts.len())?);
        Some(Job { summaries: self.clone(), key, counter, parts, tokens, part_tokens, output })
    }
}

impl Job {
    /// `None` if another caller had its turn first, so that the plan may now be in `store`.
    pub(in crate::window) async fn run(
        self,
        store: &Store,
        running: &Arc<Running>,
    ) -> Result<Option<Prose>, ArchiveError> {
        let turn = match Turn::take(running, (store.scope.clone(), self.key)) {
            Ok(turn) => turn,
            Err(other) => {
                let _ = other.await;
                return Ok(None);
            }
        };
        if store.plan(self.key)?.is_some() {
            return Ok(None);
        }
        let timeout = self.summaries.timeout;
        // A timer that the process shared would not survive a fork. This one ends with the job.
        let (_job, ended) = mpsc::channel::<()>();
        let timer = on_thread(move || {
            let _ = ended.recv_timeout(timeout);
            Ok(String::new())
        });
        let late = async { Err(timer.await.map_or_else(Fault::Failed, |_| Fault::Late(timeout))) };
        let outcome = future::or(self.write(Instant::now() + timeout), late).await;
        Ok(Some(Prose { key: self.key, outcome, _turn: turn }))
    }

    async fn write(&self, deadline: Instant) -> Result<String, Fault> {
        if let [only] = &self.parts[..] {
            return self
                .ask(prompt::for_part(only, 1, 1, self.tokens), self.tokens, deadline)
                .await;
        }
        type Notes<'a> = Pin<Box<dyn Future<Output = Result<Vec<String>, Fault>> + Send + 'a>>;
        let mut notes: Notes<'_> = Box::pin(future::ready(Ok(Vec::new())));
        for (part, number) in self.parts.iter().zip(1..) {
            let text = prompt::for_part(part, number, self.parts.len(), self.part_tokens);
            let both = future::try_zip(notes, self.ask(text, self.part_tokens, deadline));
            notes = Box::pin(async {
                let (mut earlier, note) = both.await?;
                earlier.push(note);
                Ok(earlier)
            });
        }
        self.ask(prompt::for_join(&notes.await?, self.tokens), self.tokens, deadline).await
    }

    async fn ask(&self, text: String, tokens: usize, deadline: Instant) -> Result<String, Fault> {
        let timeout = deadline.saturating_duration_since(Instant::now());
        let prompt = Prompt { text, max_tokens: self.output, timeout };
        let reply = self.summaries.summarizer.summarize(prompt).await.map_err(Fault::Failed)?;
        // Some servers leave a model's reasoning in its text.
        let reasoned = reply.trim_start().strip_prefix("<think>");
        let after = reasoned.map(|rest| rest.split_once("</think>").map_or("", |(_, after)| after));
        match after.unwrap_or(&reply).trim() {
            "" => Err(Fault::Empty),
            note if self.counter.count_up_to(note, tokens).is_none() => {
                Err(Fault::Oversized(tokens))
            }
            note => Ok(note.into()),
        }
    }
}
