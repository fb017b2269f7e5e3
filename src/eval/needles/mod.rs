//! Plants facts in sessions, folds them, and looks for the facts.

mod generate;
mod needle;
mod phrases;
mod plant;
mod report;
mod score;

use std::sync::Arc;

use foldhash::HashSet;

pub use needle::{Needle, NeedleError, Speaker, Standing, Statement};
pub use phrases::Topic;
pub use report::{Condition, History, NeedleReport, NeedleResult, NeedleRow};
pub use score::Outcome;

use super::compactor::{CompactorError, Contender, Faults};
use super::session::{Session, extended};
use super::{Progress, each};
use crate::conversation::Hasher;
use needle::KINDS;
use phrases::Writer;
use plant::Haystack;
use score::Context;

/// The most depths that share one haystack. More would crowd it with needles.
const DEPTHS_AT_ONCE: usize = 5;

/// A model: it gets a prompt and returns its reply.
pub type Ask = dyn Fn(&str) -> Result<String, CompactorError> + Send + Sync;

/// Plants needles over a grid of lengths and depths, and scores them after folds.
#[derive(Clone)]
#[non_exhaustive]
pub struct Needles {
    /// The budget.
    pub budget: usize,
    /// The tokens among which needles are planted. A session takes the lengths that it reaches,
    /// or else the shortest, for which generated work continues it.
    pub lengths: Vec<usize>,
    /// Places within a length, from 0 to 1.
    pub depths: Vec<f64>,
    /// After how many folds to score. Before each fold but the first, the session grows by one
    /// budget; generated work continues a session that has run out.
    pub folds: Vec<usize>,
    /// The needles to plant, in place of generated ones of every kind.
    pub own: Vec<Needle>,
    /// A model to ask the questions as well.
    pub ask: Option<Arc<Ask>>,
    /// Seeds the needles, their places and the intervals.
    pub seed: u64,
}

/// One haystack: a session, a length, and which of the depths or of their turns it takes.
type Job<'s> = (&'s Session, usize, usize);

impl Needles {
    /// Lengths of 2, 4 and 8 budgets, five depths, and one fold and ten.
    pub fn new(budget: usize) -> Self {
        let lengths = [2, 4, 8].map(|times| budget.saturating_mul(times)).into();
        let depths = vec![0.1, 0.3, 0.5, 0.7, 0.9];
        Self { budget, lengths, depths, folds: vec![1, 10], own: Vec::new(), ask: None, seed: 0 }
    }

    /// Scores every contender on the same needles in the same places.
    pub fn run(
        &self,
        sessions: &[Session],
        contenders: &[Contender],
        progress: Progress<'_>,
    ) -> NeedleReport {
        let mut conditions = Vec::new();
        for (contender, &folds) in super::pairs(contenders, &self.folds) {
            for &history in [History::Resent, History::FedBack].iter().take(folds) {
                conditions.push((
                    contender,
                    Condition { compactor: contender.name.clone(), folds, history },
                ));
            }
        }
        let jobs: Vec<_> = sessions.iter().flat_map(|session| self.jobs(session)).collect();
        let mut done = each(&jobs, progress, |&job| {
            let (haystack, needles) = self.haystack(job);
            let trial = |(contender, condition): &(&Contender, Condition)| {
                self.trial(&haystack, job.1, &needles, contender, condition)
            };
            conditions.iter().map(trial).collect::<Vec<_>>()
        });
        let mut report = NeedleReport {
            scoring: "verbatim",
            budget: self.budget,
            results: Vec::new(),
            rows: Vec::new(),
        };
        for (at, (_, condition)) in conditions.into_iter().enumerate() {
            let (mut rows, mut faults) = (Vec::new(), Faults::default());
            for trials in &mut done {
                rows.append(&mut trials[at].0);
                faults += &trials[at].1;
            }
            report.results.push(NeedleResult::new(condition, &rows, faults, self.seed));
            report.rows.extend(rows);
        }
        report
    }

    fn jobs<'s>(&self, session: &'s Session) -> Vec<Job<'s>> {
        let (tokens, shortest) = (session.weights.total(), self.lengths.iter().min());
        let lengths =
            self.lengths.iter().filter(|&length| *length <= tokens || Some(length) == shortest);
        // One of the user's needles can stand in a haystack only once, so its depths take turns.
        let turns =
            self.depths.len().div_ceil(if self.own.is_empty() { DEPTHS_AT_ONCE } else { 1 });
        lengths.flat_map(|&length| (0..turns).map(move |turn| (session, length, turn))).collect()
    }

    fn haystack(&self, (session, length, turn): Job<'_>) -> (Haystack, Vec<(Needle, f64)>) {
        // The seed goes by content, so that a session's needles do not depend on its path.
        let opening = session
            .weights
            .0
            .iter()
            .take(8)
            .fold(Hasher::default(), |all, weight| all.hash(weight.0));
        let seed = opening.number(length).number(turn).0 as u64 ^ self.seed;
        let (topic, files) = plant::survey(session);
        let (mut writer, mut taken) = (Writer::new(topic, seed), HashSet::default());
        let turns = self.depths.iter().copied().cycle().skip(turn);
        let mut needles: Vec<_> = self.own.iter().cloned().zip(turns).collect();
        if self.own.is_empty() {
            for (&depth, kind) in super::pairs(
                self.depths.iter().skip(turn * DEPTHS_AT_ONCE).take(DEPTHS_AT_ONCE),
                &KINDS,
            ) {
                let file = writer.rng.choice(&files).map(String::as_str);
                needles.push((Needle::write(kind, &mut writer, file, &mut taken), depth));
            }
        }
        let growth = self.budget.saturating_mul(self.folds.iter().copied().max().unwrap_or(1));
        let mut filler = Writer::new(topic, !seed);
        let long = plant::lengthened(session, length.saturating_add(growth), &mut filler);
        (plant::plant(&long, length, &needles, &mut writer), needles)
    }

    fn trial(
        &self,
        Haystack { session, planted }: &Haystack,
        length: usize,
        needles: &[(Needle, f64)],
        contender: &Contender,
        condition: &Condition,
    ) -> (Vec<NeedleRow>, Faults) {
        let (mut trial, mut faults) = (contender.start(session, self.budget), Faults::default());
        let (sizes, mut fitted, mut done) = (session.sizes(), None::<String>, 0);
        for fold in 0..condition.folds {
            let grown = |&&end: &&usize| {
                end >= *planted && sizes[end] >= sizes[*planted] + fold * self.budget
            };
            let end = session
                .calls
                .iter()
                .find(grown)
                .or(session.calls.last())
                .map_or(*planted, |&end| end);
            let earlier = fitted.filter(|_| condition.history == History::FedBack);
            let fed = earlier.and_then(|earlier| {
                extended(&earlier, session.format, session.messages(done..end)).ok()
            });
            let request = fed.unwrap_or_else(|| session.until(end));
            fitted = trial.fit(&request, &mut faults, |result, _| result.root().raw().into());
            done = end;
            if fitted.is_none() {
                break;
            }
        }
        let context = fitted.as_deref().and_then(|body| Context::new(body, session.format));
        let row = |(needle, depth): &(Needle, f64)| {
            let outcome =
                context.as_ref().map(|context| context.outcome(needle, &mut *trial.compactor));
            let reply = self
                .ask
                .as_ref()
                .zip(context.as_ref())
                .map(|(ask, context)| ask(&context.prompt(needle)));
            let right = |reply: &String| {
                reply.to_lowercase().contains(&needle.answer.trim().to_lowercase())
            };
            NeedleRow {
                condition: condition.clone(),
                session: session.name.clone(),
                length,
                depth: *depth,
                needle: needle.clone(),
                outcome: outcome.unwrap_or(Outcome::Lost),
                answered: match &reply {
                    Some(reply) => reply.as_ref().ok().map(right),
                    None => self.ask.as_ref().map(|_| false),
                },
                unanswered: reply.and_then(Result::err).map(|error| error.to_string()),
            }
        };
        (needles.iter().map(row).collect(), faults)
    }
}
