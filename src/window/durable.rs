//! The documents that every fold repeats, and that open the history before the first one.

use super::fit::Weighed;
use super::{Error, Window};
use crate::budget::{Meter, Segment};
use crate::compact::{Document, Point};
use crate::conversation::{Plan, Stamp};

/// The share of the room that documents may take before the first fold.
const PREFACE_SHARE: f64 = 0.3;

impl Window {
    /// Before the first fold, documents open the history in a record of their own.
    pub(super) fn preface(
        &self,
        weighed: &Weighed<'_, '_>,
        meter: &Meter,
        budget: usize,
    ) -> Result<Option<Plan>, Error> {
        if self.settings.attachments.is_empty() || Stamp::find(weighed.history).is_some() {
            return Ok(None);
        }
        let room = (budget.saturating_sub(weighed.fixed) as f64 * PREFACE_SHARE) as usize;
        self.plan(weighed, meter, Point { at: 0, budget, pinned: weighed.fixed, room, number: 0 })
            .map(Some)
    }

    /// The documents for a fold of the first `_point` messages.
    pub(super) fn documents(
        &self,
        _weighed: &Weighed<'_, '_>,
        _point: usize,
    ) -> Result<Vec<Document>, Error> {
        let document = |attachment: &super::Attachment| Document {
            name: attachment.name.clone(),
            segment: Segment::Attachments,
            priority: attachment.priority,
            text: attachment.text.clone(),
            path: None,
            shorter: Vec::new(),
        };
        Ok(self.settings.attachments.iter().map(document).collect())
    }
}
