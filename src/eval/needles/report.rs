//! The rows of a needle evaluation, and their summary.

use std::collections::BTreeMap;

use serde::Serialize;

use super::needle::Needle;
use super::score::Outcome;
use crate::eval::compactor::Faults;
use crate::eval::stats::{Interval, Share, estimate};

/// What the compactor is given at each fold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum History {
    /// The whole history. With one fold there is no other way.
    Resent,
    /// Its own last result, with the messages since.
    FedBack,
}

/// A contender, and how it was tested.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Condition {
    /// The contender's name.
    pub compactor: String,
    /// How many times it had to fold after the needles were planted.
    pub folds: usize,
    /// What it was given each time.
    pub history: History,
}

impl Condition {
    /// The folds and the history, in words.
    pub fn label(&self) -> String {
        match (self.folds, self.history) {
            (1, _) => "1 fold".into(),
            (folds, History::Resent) => format!("{folds} folds, resent"),
            (folds, History::FedBack) => format!("{folds} folds, fed back"),
        }
    }
}

/// One needle under one condition.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct NeedleRow {
    /// The contender, and how it was tested.
    #[serde(flatten)]
    pub condition: Condition,
    /// The session's name.
    pub session: String,
    /// The tokens among which the needle was planted.
    pub length: usize,
    /// Its place among them, from 0 to 1.
    pub depth: f64,
    /// The needle.
    #[serde(flatten)]
    pub needle: Needle,
    /// What became of it.
    pub outcome: Outcome,
    /// Whether a model answered rightly, if one was asked and replied.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub answered: Option<bool>,
    /// Why a model that was asked did not reply.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unanswered: Option<String>,
}

/// All needles under one condition. The shares of the four outcomes add up to 1.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct NeedleResult {
    /// The contender, and how it was tested.
    #[serde(flatten)]
    pub condition: Condition,
    /// How many needles were planted.
    pub needles: usize,
    /// The share that is in the fitted request.
    pub in_context: f64,
    /// The share that only a search returned.
    pub retrievable: f64,
    /// The share of which only the old value is in the fitted request.
    pub stale: f64,
    /// The rest.
    pub lost: f64,
    /// The share of a model's replies that were right.
    pub answered: Option<f64>,
    /// The intervals of those five, by their names.
    pub intervals: BTreeMap<&'static str, Interval>,
    /// How many of each kind are in context.
    pub kinds: BTreeMap<String, Share>,
    /// What went wrong in the folds.
    #[serde(flatten)]
    pub faults: Faults,
}

/// What [`Needles`](super::Needles) found.
#[derive(Clone, Debug, Serialize)]
#[serde(tag = "evaluation", rename = "needles")]
#[non_exhaustive]
pub struct NeedleReport {
    /// Always `verbatim`: outcomes go by exact words, and miss a paraphrase.
    pub scoring: &'static str,
    /// The budget.
    pub budget: usize,
    /// One for each condition.
    pub results: Vec<NeedleResult>,
    /// One for each needle and condition.
    pub rows: Vec<NeedleRow>,
}

impl NeedleResult {
    pub(super) fn new(condition: Condition, rows: &[NeedleRow], faults: Faults, seed: u64) -> Self {
        let mut intervals = BTreeMap::new();
        let mut mean = |name, test: &dyn Fn(&NeedleRow) -> Option<bool>| {
            let sessions = rows.chunk_by(|a, b| a.session == b.session);
            let (mean, interval) =
                estimate(sessions.map(|rows| rows.iter().filter_map(test).map(f64::from)), seed);
            intervals.extend(interval.map(|interval| (name, interval)));
            mean
        };
        let answered = mean("answered", &|row| row.answered);
        let [in_context, retrievable, stale, lost] = [
            ("in_context", Outcome::InContext),
            ("retrievable", Outcome::Retrievable),
            ("stale", Outcome::Stale),
            ("lost", Outcome::Lost),
        ]
        .map(|(name, outcome)| mean(name, &|row| Some(row.outcome == outcome)).unwrap_or(0.0));
        let mut kinds = BTreeMap::<_, Share>::new();
        for row in rows {
            *kinds.entry(row.needle.kind.clone()).or_default() +=
                Share { kept: usize::from(row.outcome == Outcome::InContext), of: 1 };
        }
        let needles = rows.len();
        Self {
            condition,
            needles,
            in_context,
            retrievable,
            stale,
            lost,
            answered,
            intervals,
            kinds,
            faults,
        }
    }
}
