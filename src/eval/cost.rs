//! What a compactor costs: a replay, call by call, against a provider's prompt cache.

use std::ops::{AddAssign, Range};

use serde::Serialize;

use super::compactor::{Contender, Faults};
use super::gauge::Weights;
use super::session::Session;
use super::stats::{Interval, estimate};
use super::{Progress, each, pairs};
use crate::conversation::Role;

/// The price of a token in the unchanged prefix and of any other, in token units.
const READ: f64 = 0.1;
const WRITE: f64 = 1.25;

/// Replays whole sessions at each of several budgets.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Cost {
    /// The budgets to sweep. A session's unrecorded tokens come on top of each.
    pub budgets: Vec<usize>,
    /// Seeds the intervals.
    pub seed: u64,
}

/// What some calls cost. Bills add up.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Bill {
    /// Calls to the model. A replay ends at its first failure.
    pub calls: usize,
    /// Calls whose request did not extend the one before.
    pub folds: usize,
    /// Input tokens, cached or not.
    pub input_tokens: usize,
    /// The part of those in whole messages at the start that the call before had too.
    pub cached_tokens: usize,
    /// The part of the input that the recording lacks, mostly system prompt and tools.
    pub unrecorded_tokens: usize,
    /// The tokens of the recorded replies.
    pub output_tokens: usize,
    /// The largest input of one call.
    pub peak_tokens: usize,
    /// US dollars for input and output at the model's list and cache prices.
    pub dollars: f64,
    /// Calls that `dollars` leaves out, because the prices of their model are not known.
    pub unpriced_calls: usize,
    /// What went wrong.
    #[serde(flatten)]
    pub faults: Faults,
}

impl Bill {
    /// The input's cost per call in token units: 0.1 for a cached token, 1.25 for any other.
    pub fn units_per_call(&self) -> Option<f64> {
        let complete = self.calls > 0 && self.faults.failed == 0;
        complete.then(|| self.units(READ, WRITE) / self.calls as f64)
    }

    /// The share of the input that was cached.
    pub fn cache_share(&self) -> f64 {
        self.cached_tokens as f64 / self.input_tokens.max(1) as f64
    }

    fn units(&self, read: f64, write: f64) -> f64 {
        self.cached_tokens as f64 * read + (self.input_tokens - self.cached_tokens) as f64 * write
    }
}

impl AddAssign<&Self> for Bill {
    fn add_assign(&mut self, other: &Self) {
        self.calls += other.calls;
        self.folds += other.folds;
        self.input_tokens += other.input_tokens;
        self.cached_tokens += other.cached_tokens;
        self.unrecorded_tokens += other.unrecorded_tokens;
        self.output_tokens += other.output_tokens;
        self.peak_tokens = self.peak_tokens.max(other.peak_tokens);
        self.dollars += other.dollars;
        self.unpriced_calls += other.unpriced_calls;
        self.faults += &other.faults;
    }
}

/// One replay.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct CostRow {
    /// The contender's name.
    pub compactor: String,
    /// The budget.
    pub budget: usize,
    /// The session's name.
    pub session: String,
    /// What it cost.
    #[serde(flatten)]
    pub bill: Bill,
}

/// One contender at one budget, over all sessions.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct CostResult {
    /// The contender's name.
    pub compactor: String,
    /// The budget.
    pub budget: usize,
    /// Token units per call, averaged over the sessions that were replayed to their end.
    pub cost: Option<f64>,
    /// The interval of `cost`.
    pub interval: Option<Interval>,
    /// The share of all input that was cached.
    pub cache_share: f64,
    /// The sum of the rows.
    #[serde(flatten)]
    pub total: Bill,
}

/// What [`Cost`] found.
#[derive(Clone, Debug, Serialize)]
#[serde(tag = "evaluation", rename = "cost")]
#[non_exhaustive]
pub struct CostReport {
    /// One for each contender and budget.
    pub results: Vec<CostResult>,
    /// One for each contender, budget and session.
    pub rows: Vec<CostRow>,
}

impl Cost {
    /// A sweep of `budgets`.
    pub fn new(budgets: Vec<usize>) -> Self {
        Self { budgets, seed: 0 }
    }

    /// Replays every session with every contender at every budget.
    pub fn run(
        &self,
        sessions: &[Session],
        contenders: &[Contender],
        progress: Progress<'_>,
    ) -> CostReport {
        let jobs = pairs(pairs(contenders, &self.budgets), sessions);
        let rows = each(&jobs, progress, |&((contender, &budget), session)| {
            replay(session, contender, budget, 0..session.calls.len())
        });
        let result = |rows: &[CostRow]| summarise(rows, self.seed);
        CostReport { results: rows.chunks(sessions.len().max(1)).map(result).collect(), rows }
    }
}

/// The result of the rows, at least one, of one contender at one budget.
fn summarise(rows: &[CostRow], seed: u64) -> CostResult {
    let mut total = Bill::default();
    rows.iter().for_each(|row| total += &row.bill);
    let (cost, interval) = estimate(rows.iter().map(|row| row.bill.units_per_call()), seed);
    let (compactor, budget) = (rows[0].compactor.clone(), rows[0].budget);
    CostResult { compactor, budget, cost, interval, cache_share: total.cache_share(), total }
}

/// Bills the model calls in `calls`. The one before them, if any, has warmed the cache.
pub(super) fn replay(
    session: &Session,
    contender: &Contender,
    budget: usize,
    calls: Range<usize>,
) -> CostRow {
    let (mut trial, mut bill) = (contender.start(session, budget), Bill::default());
    let (whole, mut previous) = (session.parsed(), None::<Weights>);
    for call in calls.start.saturating_sub(1)..calls.end {
        let end = session.calls[call];
        let fitted = trial.fit(&session.until(end), &mut bill.faults, |_, weights| weights);
        let Some(weights) = fitted else { break };
        if call < calls.start {
            bill = Bill::default();
        } else {
            let reply = whole.conversation.messages[end..].iter().zip(end..);
            let reply = reply.take_while(|(message, _)| message.role == Role::Assistant);
            let input = weights.total() + session.unrecorded;
            bill += &Bill {
                calls: 1,
                folds: previous.iter().filter(|last| !weights.0.starts_with(&last.0)).count(),
                input_tokens: input,
                cached_tokens: previous
                    .map_or(0, |last| weights.shared(&last) + session.unrecorded),
                unrecorded_tokens: session.unrecorded,
                output_tokens: reply.map(|(_, at)| session.weights.message(at)).sum(),
                peak_tokens: input,
                ..Bill::default()
            };
        }
        previous = Some(weights);
    }
    match session.model.as_ref().and_then(|model| model.prices()) {
        Some(prices) => {
            let input = bill.units(prices.cache_read, prices.cache_write) * prices.input;
            bill.dollars = (input + bill.output_tokens as f64 * prices.output) / 1e6;
        }
        None => bill.unpriced_calls = bill.calls,
    }
    CostRow { compactor: contender.name.clone(), budget, session: session.name.clone(), bill }
}
