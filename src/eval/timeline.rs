//! A session's context, call by call.

use std::collections::BTreeMap;

use serde::Serialize;

use super::session::Session;
use crate::budget::{Segment, entries};
use crate::conversation::Role;
use crate::{Error, Window};

/// What the model saw at each call of a session.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Timeline {
    /// The session's name.
    pub session: String,
    /// The budget that it was fitted to, if any.
    pub budget: Option<usize>,
    /// One for each model call, and for the end of a history that waits for one.
    pub calls: Vec<Moment>,
}

/// The context of one call.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Moment {
    /// Its tokens by segment.
    pub segments: BTreeMap<Segment, usize>,
    /// Whether the history was folded for this call.
    pub folded: bool,
}

impl Timeline {
    /// With a budget in `window`, the context as that window folds it. Without one, the context
    /// as it was recorded, where a summary by the host replaces what came before it.
    pub fn of(session: &Session, window: &Window) -> Result<Self, Error> {
        let (whole, budget) = (session.parsed(), window.settings().budget);
        let (conversation, window) = (&whole.conversation, window.clone().format(session.format));
        let meter = window.meter(conversation.model.as_deref(), session.format);
        let mut entries = entries(conversation, &meter).into_iter().peekable();
        let waits = conversation.messages.last().is_some_and(|last| last.role != Role::Assistant);
        let ends =
            session.calls.iter().copied().chain(waits.then_some(conversation.messages.len()));
        let (mut segments, mut calls) = (BTreeMap::new(), Vec::new());
        for end in ends {
            let mut folded = false;
            while let Some(entry) = entries.next_if(|entry| entry.message < Some(end)) {
                if entry.segment == Segment::Summary
                    && budget.is_none()
                    && !folded
                    && !calls.is_empty()
                {
                    segments.retain(|kept, _| {
                        matches!(kept, Segment::System | Segment::ToolDefinitions)
                    });
                    folded = true;
                }
                *segments.entry(entry.segment).or_default() += entry.cost.tokens;
            }
            if budget.is_some() {
                let fitted = window.fit(&session.until(end))?;
                if fitted.fold().is_some_and(|fold| fold.is_new) {
                    (segments, folded) = (fitted.ledger().segments.clone(), true);
                }
            }
            segments.insert(Segment::Unrecorded, session.unrecorded);
            segments.retain(|_, tokens| *tokens > 0);
            calls.push(Moment { segments: segments.clone(), folded });
        }
        Ok(Self { session: session.name.clone(), budget, calls })
    }
}
