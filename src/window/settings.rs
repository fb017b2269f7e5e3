//! A window's settings as plain data, and the budget that they give.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Error;
use crate::budget::{Limit, Model, Segment};
use crate::wire::Format;

/// Everything about a [`Window`](super::Window) that is data. Its methods describe each field.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Settings {
    /// The model to count for; by default each request's own.
    pub model: Option<String>,
    /// The most input tokens; by default what the model allows.
    pub budget: Option<usize>,
    /// The tokens set aside for the reply; by default the request's own output limit.
    pub reserved_output: Option<usize>,
    /// The format of requests; by default it is recognised.
    pub format: Option<Format>,
    /// Bounds on what a fold spends on each segment.
    pub limits: BTreeMap<Segment, Limit>,
    /// Texts whose messages no fold may drop.
    pub pins: Vec<String>,
    /// Texts added to every request.
    pub attachments: Vec<Attachment>,
    /// The files that every fold reads again.
    #[cfg(feature = "workspace")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub workspace: Option<crate::workspace::Workspace>,
    /// How tool definitions are deferred; by default they are not.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deferral: Option<crate::tools::Deferral>,
    /// Tells one reading of the workspace from another in the key of an archived plan.
    #[serde(skip_deserializing, skip_serializing_if = "Option::is_none")]
    pub(crate) snapshot: Option<String>,
}

/// A named text that the host supplies.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Attachment {
    /// What the model sees it called.
    pub name: String,
    /// The text.
    pub text: String,
    /// Higher keeps more of its text.
    #[serde(default)]
    pub priority: i32,
}

fn contradiction<T>(what: String) -> Result<T, Error> {
    Err(Error::Settings(what))
}

impl Settings {
    pub(super) fn check(&self) -> Result<(), Error> {
        if self.model.as_deref().is_some_and(|name| name.trim().is_empty()) {
            return contradiction("the model's name is empty".into());
        }
        if self.pins.iter().any(|pin| pin.trim().is_empty()) {
            return contradiction("a pin is blank, and would match every message".into());
        }
        for (&segment, &Limit { floor, cap, .. }) in &self.limits {
            if let Some(cap) = cap.filter(|&cap| cap < floor) {
                return contradiction(format!(
                    "the floor of {segment}, {floor}, is above its cap, {cap}"
                ));
            }
            if floor > 0
                && matches!(segment, Segment::Thinking | Segment::Media | Segment::Unrecorded)
            {
                return contradiction(format!(
                    "{segment} cannot have a floor, since a fold's record holds none of it"
                ));
            }
        }
        match self.budget_for(&Model::guess(self.model.as_deref().unwrap_or_default()), None) {
            Ok(_) | Err(Error::NoBudget { .. }) => Ok(()),
            Err(error) => Err(error),
        }
    }

    /// The output to set aside for a request that asks for `max_output`.
    pub(super) fn reserved(&self, model: &Model, max_output: Option<usize>) -> usize {
        let usual = model
            .capacity()
            .map_or(max_output.unwrap_or(0), |capacity| capacity.reserve(max_output));
        let Limit { floor, cap, .. } =
            self.limits.get(&Segment::ReservedOutput).copied().unwrap_or_default();
        self.reserved_output.unwrap_or(usual).max(floor).min(cap.unwrap_or(usize::MAX))
    }

    pub(super) fn budget_for(
        &self,
        model: &Model,
        max_output: Option<usize>,
    ) -> Result<usize, Error> {
        let reserved = self.reserved(model, max_output);
        let allowed = match model.capacity() {
            Some(capacity) if reserved >= capacity.window => {
                return contradiction(format!(
                    "{reserved} tokens of output leave no room in {}'s window of {}",
                    model.name(),
                    capacity.window
                ));
            }
            capacity => capacity.map(|capacity| capacity.input.min(capacity.window - reserved)),
        };
        let budget = self
            .budget
            .into_iter()
            .chain(allowed)
            .min()
            .ok_or_else(|| Error::NoBudget { model: model.name().into() })?;
        let inputs = self.limits.iter().filter(|(segment, _)| **segment != Segment::ReservedOutput);
        match inputs.fold(0, |sum: usize, (_, limit)| sum.saturating_add(limit.floor)) {
            floors if floors > budget => contradiction(format!(
                "the floors add up to {floors} tokens, but the budget is {budget}"
            )),
            _ => Ok(budget),
        }
    }
}
