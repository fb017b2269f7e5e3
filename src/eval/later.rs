//! Scores a compactor by what the agent really went on to use.

use std::collections::BTreeMap;

use rayon::prelude::*;
use serde::Serialize;

use super::compactor::{Contender, Faults};
use super::cost::{self, CostRow};
use super::session::Session;
use super::stats::{Interval, Share, estimate};
use super::wanted::{Wanted, cuts};
use super::{Progress, each, pairs, text};

/// Cuts each session at a few model calls, and looks in the fitted request for what came next.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct LaterUse {
    /// The budgets to sweep.
    pub budgets: Vec<usize>,
    /// How many cuts each session gets.
    pub cuts: usize,
    /// The budget that places the cuts; by default the largest, so that all share their cuts.
    pub cuts_for: Option<usize>,
    /// How many calls from the first cut on are billed. With 0 no cost is measured.
    pub cost_calls: usize,
    /// Whether rows quote the needles that were missed. Otherwise they hold no transcript text.
    pub misses: bool,
    /// Seeds the intervals.
    pub seed: u64,
}

/// One contender at one cut.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct CutRow {
    /// The contender's name.
    pub compactor: String,
    /// The budget.
    pub budget: usize,
    /// The session's name.
    pub session: String,
    /// The model call, counted from 1.
    pub call: usize,
    /// The size of the history.
    pub history_tokens: usize,
    /// The size of the result.
    pub tokens: usize,
    /// Paths, identifiers and hashes that the next tool calls took from the history.
    pub later_terms: Share,
    /// Whole lines that they took from it.
    pub later_lines: Share,
    /// The messages that the user typed.
    pub user_words: Share,
    /// What went wrong.
    #[serde(flatten)]
    pub faults: Faults,
    /// The needles that were missed, if they were asked for: terms, lines and messages.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub missed: Option<[Vec<String>; 3]>,
}

/// One contender at one budget. A share is a mean over the cuts that have such needles.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct LaterUseResult {
    /// The contender's name.
    pub compactor: String,
    /// The budget.
    pub budget: usize,
    /// The share of later terms kept.
    pub later_terms: Option<f64>,
    /// The share of later lines kept.
    pub later_lines: Option<f64>,
    /// The share of the user's messages kept.
    pub user_words: Option<f64>,
    /// Token units per call, averaged over sessions.
    pub cost: Option<f64>,
    /// The intervals of those four, by their names.
    pub intervals: BTreeMap<&'static str, Interval>,
    /// How many cuts were scored.
    pub cuts: usize,
    /// The mean size of the results.
    pub mean_tokens: usize,
    /// What went wrong at the cuts and in the billed calls.
    #[serde(flatten)]
    pub faults: Faults,
}

/// What [`LaterUse`] found.
#[derive(Clone, Debug, Default, Serialize)]
#[serde(tag = "evaluation", rename = "later-use")]
#[non_exhaustive]
pub struct LaterUseReport {
    /// One for each contender and budget; none if no session has a cut.
    pub results: Vec<LaterUseResult>,
    /// Sessions that are too short to cut.
    pub too_short: Vec<String>,
    /// One for each contender, budget and cut.
    pub rows: Vec<CutRow>,
    /// One for each contender, budget and session.
    pub costs: Vec<CostRow>,
}

impl LaterUse {
    /// A sweep of `budgets` that makes 4 cuts and bills 60 calls.
    pub fn new(budgets: Vec<usize>) -> Self {
        Self { budgets, cuts: 4, cuts_for: None, cost_calls: 60, misses: false, seed: 0 }
    }

    /// Scores every contender at every budget on the same cuts.
    pub fn run(
        &self,
        sessions: &[Session],
        contenders: &[Contender],
        progress: Progress<'_>,
    ) -> LaterUseReport {
        let largest = self.cuts_for.or(self.budgets.iter().copied().max()).unwrap_or_default();
        let cut = sessions.par_iter().map(|session| (session, cuts(session, largest, self.cuts)));
        let (short, long): (Vec<_>, Vec<_>) =
            crate::threads::in_pool(|| cut.partition(|(_, cuts)| cuts.is_empty()));
        let jobs = pairs(pairs(contenders, &self.budgets), &long);
        let done = each(&jobs, progress, |&((contender, &budget), (session, cuts))| {
            let first = cuts[0].call;
            let billed = first..session.calls.len().min(first.saturating_add(self.cost_calls));
            let cost =
                (!billed.is_empty()).then(|| cost::replay(session, contender, budget, billed));
            (self.score(session, cuts, contender, budget), cost)
        });
        let too_short = short.iter().map(|(session, _)| session.name.clone()).collect();
        let mut report = LaterUseReport { too_short, ..LaterUseReport::default() };
        for group in done.chunks(long.len().max(1)) {
            let (rows, costs): (Vec<_>, Vec<_>) = group.iter().cloned().unzip();
            let costs: Vec<_> = costs.into_iter().flatten().collect();
            report.results.push(self.summarise(&rows, &costs));
            report.rows.extend(rows.concat());
            report.costs.extend(costs);
        }
        report
    }

    fn score(
        &self,
        session: &Session,
        cuts: &[Wanted],
        contender: &Contender,
        budget: usize,
    ) -> Vec<CutRow> {
        let mut trial = contender.start(session, budget);
        let row = |cut: &Wanted| {
            let (request, mut faults) = (session.until(session.calls[cut.call]), Faults::default());
            let fitted = trial.fit(&request, &mut faults, |result, weights| {
                (text::of_request(&result.conversation), weights.total())
            });
            let (shown, tokens) = fitted.unwrap_or_default();
            let missed = cut.needles.each_ref().map(|needles| {
                needles
                    .iter()
                    .filter(|needle| !text::holds(&shown, needle))
                    .cloned()
                    .collect::<Vec<_>>()
            });
            let [later_terms, later_lines, user_words] = std::array::from_fn(|kind| {
                let of = cut.needles[kind].len();
                Share { kept: of - missed[kind].len(), of }
            });
            CutRow {
                compactor: contender.name.clone(),
                budget,
                session: session.name.clone(),
                call: cut.call + 1,
                history_tokens: cut.history_tokens,
                tokens,
                later_terms,
                later_lines,
                user_words,
                faults,
                missed: self.misses.then_some(missed),
            }
        };
        cuts.iter().map(row).collect()
    }

    fn summarise(&self, sessions: &[Vec<CutRow>], costs: &[CostRow]) -> LaterUseResult {
        let mut intervals = BTreeMap::new();
        let mut mean = |name, share: fn(&CutRow) -> Share| {
            let values =
                sessions.iter().map(|rows| rows.iter().filter_map(|row| share(row).ratio()));
            let (mean, interval) = estimate(values, self.seed);
            intervals.extend(interval.map(|interval| (name, interval)));
            mean
        };
        let later_terms = mean("later_terms", |row| row.later_terms);
        let later_lines = mean("later_lines", |row| row.later_lines);
        let user_words = mean("user_words", |row| row.user_words);
        let (cost, interval) =
            estimate(costs.iter().map(|row| row.bill.units_per_call()), self.seed);
        intervals.extend(interval.map(|interval| ("cost", interval)));
        let (rows, mut faults): (Vec<_>, _) =
            (sessions.iter().flatten().collect(), Faults::default());
        rows.iter().for_each(|row| faults += &row.faults);
        costs.iter().for_each(|row| faults += &row.bill.faults);
        LaterUseResult {
            compactor: rows[0].compactor.clone(),
            budget: rows[0].budget,
            later_terms,
            later_lines,
            user_words,
            cost,
            intervals,
            cuts: rows.len(),
            mean_tokens: rows.iter().map(|row| row.tokens).sum::<usize>() / rows.len(),
            faults,
        }
    }
}
