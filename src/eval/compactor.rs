//! What is under test, and the checks on each result that it returns.

use std::fmt;
use std::ops::AddAssign;
use std::sync::Arc;

use serde::Serialize;

use super::baseline::{Clear, Keep, Slide};
use super::command::Program;
use super::gauge::{Gauge, Weights};
use super::session::Session;
use super::steady::Steady;
use crate::wire::{Format, Request};
use crate::{Error, Recall, Settings, Window};

/// Why a compactor returned nothing.
pub type CompactorError = Box<dyn std::error::Error + Send + Sync>;

/// Anything that makes a request smaller. One value sees one replay, in order, and may keep state.
pub trait Compactor {
    /// Returns `request`, which is JSON in `format`, fitted to `budget` tokens.
    fn compact(
        &mut self,
        request: &str,
        budget: usize,
        format: Format,
    ) -> Result<String, CompactorError>;

    /// Searches what was dropped from `fitted`, as a model's tool would, and returns what it found.
    /// This is called only after the last call of [`compact`](Self::compact).
    fn search(&mut self, fitted: &str, query: &str) -> Option<String> {
        let _ = (fitted, query);
        None
    }
}

impl Compactor for Window {
    fn compact(
        &mut self,
        text: &str,
        budget: usize,
        format: Format,
    ) -> Result<String, CompactorError> {
        *self = self.clone().budget(budget).format(format);
        Ok(self.fit(text)?.into_body())
    }

    fn search(&mut self, fitted: &str, query: &str) -> Option<String> {
        self.recall(fitted, &Recall::search(query)).ok()
    }
}

type Make = dyn Fn(&Gauge) -> Box<dyn Compactor> + Send + Sync;

/// A named way to make compactors. Each replay gets a fresh one, so that no state leaks.
#[derive(Clone)]
pub struct Contender {
    pub(super) name: String,
    make: Arc<Make>,
}

impl Contender {
    /// Compactors that `make` returns.
    pub fn new<C: Compactor + 'static>(
        name: &str,
        make: impl Fn() -> C + Send + Sync + 'static,
    ) -> Self {
        Self::gauged(name, move |_| make())
    }

    fn gauged<C: Compactor + 'static>(
        name: &str,
        make: impl Fn(&Gauge) -> C + Send + Sync + 'static,
    ) -> Self {
        Self { name: name.into(), make: Arc::new(move |gauge| Box::new(make(gauge))) }
    }

    /// A [`Window`] with `settings`, apart from their budget. Fails if they contradict each other.
    pub fn ctxfold(settings: Settings) -> Result<Self, Error> {
        Window::with_settings(settings.clone())?;
        Ok(Self::new("ctxfold", move || {
            Window::with_settings(settings.clone()).unwrap_or_default()
        }))
    }

    /// No compaction.
    pub fn none() -> Self {
        Self::new("none", || Keep)
    }

    /// Drops the oldest messages.
    pub fn sliding() -> Self {
        Self::gauged("sliding", |gauge| Slide(gauge.clone()))
    }

    /// Clears the oldest tool results but the last three, then drops the oldest messages.
    pub fn clearing() -> Self {
        Self::gauged("clearing", |gauge| Clear(gauge.clone()))
    }

    /// An outside program.
    pub fn command(name: &str, program: Program) -> Self {
        Self::new(name, move || program.start())
    }

    /// The same compactor, run only when the history outgrows the budget, with 60% of the budget.
    /// Its result is kept and extended, so that the provider's cache hits between folds.
    pub fn steady(self) -> Self {
        let Self { name, make } = self;
        Self::gauged(&format!("{name}, steady"), move |gauge| {
            Steady::new(make(gauge), gauge.clone())
        })
    }

    /// Its name in reports.
    pub fn name(&self) -> &str {
        &self.name
    }

    pub(super) fn start<'s>(&self, session: &'s Session, budget: usize) -> Trial<'s> {
        Trial { compactor: (self.make)(&session.gauge), session, budget }
    }
}

/// What went wrong with a compactor's results.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Faults {
    /// Results larger than the budget. They are scored all the same.
    pub over_budget: usize,
    /// Results that the provider would refuse. They are scored all the same.
    pub invalid: usize,
    /// Calls that returned no request. They keep nothing.
    pub failed: usize,
    /// Why the first of those failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure: Option<String>,
}

impl AddAssign<&Self> for Faults {
    fn add_assign(&mut self, other: &Self) {
        self.over_budget += other.over_budget;
        self.invalid += other.invalid;
        self.failed += other.failed;
        self.failure = self.failure.take().or_else(|| other.failure.clone());
    }
}

impl fmt::Display for Faults {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let counts =
            [(self.failed, "failed"), (self.invalid, "invalid"), (self.over_budget, "over budget")];
        let named =
            counts.iter().filter(|count| count.0 > 0).map(|(n, what)| format!("{what}: {n}"));
        f.write_str(&named.collect::<Vec<_>>().join(", "))
    }
}

/// One compactor on one session.
pub(super) struct Trial<'s> {
    pub compactor: Box<dyn Compactor>,
    session: &'s Session,
    budget: usize,
}

impl Trial<'_> {
    /// Compacts `request`, counts the result's faults, and hands it to `read` unless it failed.
    pub fn fit<T>(
        &mut self,
        request: &str,
        faults: &mut Faults,
        read: impl FnOnce(&Request<'_>, Weights) -> T,
    ) -> Option<T> {
        let Session { format, gauge, .. } = self.session;
        let attempt = self.compactor.compact(request, self.budget, *format).and_then(|body| {
            let result = Request::parse(body.trim_start_matches('\u{feff}'), Some(*format))
                .map_err(|error| format!("its output is not a request: {error}"))?;
            let weights = gauge.weigh(&result);
            faults.over_budget += usize::from(weights.total() > self.budget);
            faults.invalid += usize::from(!result.violations(None).is_empty());
            Ok(read(&result, weights))
        });
        let fail = |error: &CompactorError| {
            *faults += &Faults { failed: 1, failure: Some(error.to_string()), ..Faults::default() };
        };
        attempt.inspect_err(fail).ok()
    }
}
