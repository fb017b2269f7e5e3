//! Learns from what the provider reports.
//!
//! A correction holds from its own place in the history onward, so it never moves an earlier fold
//! point, and with that the cached prefix.

use foldhash::HashMap;

use super::fit::Weighed;
use super::{Error, Fitted, Window};
use crate::archive::{Correction, Store};
use crate::conversation::{Hash, Role};
use crate::wire::{Usage, overflow};

/// What is left of the margin once the provider has counted the prefix, as a share of the budget.
const SLACK: f64 = 0.02;
/// A change below this share of the budget is not worth an entry.
const NOISE: f64 = 0.01;
/// How far below the provider's limit a refit aims, and how much it shrinks if none was given.
const BELOW_LIMIT: f64 = 0.95;
const BLIND_STEP: f64 = 0.8;

/// The end of one request in one conversation.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Place {
    pub conversation: Hash,
    pub prefix: Hash,
}

/// The corrections along one history, each with the length of the first request that it holds for.
pub(super) struct Corrections {
    budget: usize,
    steps: Vec<(usize, Correction)>,
}

impl Corrections {
    pub fn load(store: &Store, weighed: &Weighed<'_, '_>, budget: usize) -> Result<Self, Error> {
        let mut stored = store.corrections(weighed.place().conversation)?;
        // The first request was made before the reply that names the conversation.
        if let Some(reply) = weighed.history.iter().position(|it| it.role == Role::Assistant) {
            stored.extend(store.corrections(weighed.prefixes[reply])?);
        }
        let places: HashMap<_, _> =
            weighed.prefixes.iter().zip(0..).take_while(|_| !stored.is_empty()).collect();
        let step = |(prefix, correction): &(Hash, Correction)| {
            Some((places.get(prefix)? + usize::from(!correction.refused), *correction))
        };
        let mut steps: Vec<_> = stored.iter().filter_map(step).collect();
        steps.sort_by_key(|(from, correction)| {
            (*from, correction.refused, std::cmp::Reverse(correction.cap))
        });
        Ok(Self { budget, steps })
    }

    pub fn budget_at(&self, length: usize) -> usize {
        let holding = self.steps[..self.steps.partition_point(|step| step.0 <= length)].last();
        let Correction { offset, cap, .. } = holding.map(|step| step.1).unwrap_or_default();
        self.budget.saturating_add_signed(-offset).min(cap.unwrap_or(usize::MAX))
    }

    pub fn latest(&self) -> Correction {
        self.steps.last().map(|step| step.1).unwrap_or_default()
    }
}

impl Window {
    /// Corrects the count of later requests by what the provider reported for `fitted`.
    ///
    /// A higher count makes them fold sooner, by up to half the budget. A lower one gives back the
    /// margin, but never lets the best estimate exceed the budget.
    pub fn observe(&self, fitted: &Fitted, usage: Usage) -> Result<(), Error> {
        let share = |share: f64| (fitted.budget as f64 * share) as isize;
        let (tokens, bound) = (fitted.after.tokens as isize, fitted.after.bound as isize);
        // Some providers add up every round of their own tools. Believing that in full would leave
        // no room for the next request, whose usage is the only thing that could undo it.
        let most = fitted.budget.saturating_add_signed(fitted.correction.offset) / 2;
        let reported = usage.input.min(fitted.after.tokens + most) as isize;
        let offset = reported.max(tokens) + share(SLACK).min(bound - tokens) - bound;
        let correction = Correction { offset, refused: false, ..fitted.correction };
        let folded = fitted.fold.as_ref().is_some_and(|fold| fold.is_new);
        if folded || (offset - fitted.correction.offset).abs() > share(NOISE) {
            self.correct(&fitted.places, correction)?;
        }
        Ok(())
    }

    /// Looks at the provider's `error` for `fitted`. If it is an overflow this returns true, and
    /// fitting the same request again gives a smaller one.
    pub fn observe_error(&self, fitted: &Fitted, error: &str) -> Result<bool, Error> {
        let Some(overflow) = overflow(error) else { return Ok(false) };
        let share = overflow.share.map_or(BLIND_STEP, |share| share.min(1.0) * BELOW_LIMIT);
        let cap = Some((fitted.after.bound as f64 * share) as usize);
        self.correct(&fitted.places, Correction { cap, refused: true, ..fitted.correction })?;
        Ok(true)
    }

    fn correct(&self, places: &[Place; 2], correction: Correction) -> Result<(), Error> {
        let distinct = &places[..if places[0] == places[1] { 1 } else { 2 }];
        Ok(distinct.iter().try_for_each(|place| {
            self.store.put_correction(place.conversation, place.prefix, correction)
        })?)
    }
}
