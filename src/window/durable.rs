//! The documents that every fold repeats, and that open the history before the first one.

#[cfg(feature = "workspace")]
mod files;
#[cfg(feature = "workspace")]
mod snapshot;

use std::sync::Arc;

use super::fit::Weighed;
use super::{Error, Window};
use crate::budget::{Meter, Segment};
use crate::compact::{Document, Point};
use crate::conversation::{Plan, Stamp};

/// The share of the room that documents may take before the first fold.
const PREFACE_SHARE: f64 = 0.3;

/// Takes secrets out of a text.
pub(super) type Mask = Arc<dyn Fn(&str) -> String + Send + Sync>;

impl Window {
    /// Reads a workspace's instructions, memory, skills, notes and todo list at a conversation's
    /// first call and again at each fold. A path stands for the project alone; a
    /// [`Workspace`](crate::workspace::Workspace) can name more.
    #[cfg(feature = "workspace")]
    pub fn workspace(mut self, workspace: impl Into<crate::workspace::Workspace>) -> Self {
        self.settings.workspace = Some(workspace.into());
        self
    }

    /// Passes every document through `mask` before it is shown or archived.
    #[cfg(feature = "host")]
    pub(crate) fn masking(self, mask: Mask) -> Self {
        Self { mask: Some(mask), ..self }
    }

    /// Before the first fold, documents open the history in a record of their own.
    pub(super) fn preface(
        &self,
        weighed: &Weighed<'_, '_>,
        meter: &Meter,
        budget: usize,
    ) -> Result<Option<Plan>, Error> {
        if Stamp::find(weighed.history).is_some() {
            return Ok(None);
        }
        let room = (budget.saturating_sub(weighed.fixed) as f64 * PREFACE_SHARE) as usize;
        let point = Point { at: 0, budget, pinned: weighed.fixed, room, number: 0 };
        #[cfg(feature = "workspace")]
        if self.settings.workspace.is_some() {
            let snapshot = self.snapshot(weighed)?;
            let mut window = self.clone();
            window.settings.snapshot = Some(snapshot.digest);
            let mut plan = window.plan(weighed, meter, point)?;
            plan.made_at = plan.made_at.max(snapshot.proven_from);
            return Ok(Some(plan).filter(|plan| !plan.record.is_empty()));
        }
        (!self.settings.attachments.is_empty())
            .then(|| self.plan(weighed, meter, point))
            .transpose()
    }

    /// The documents for a fold of the first `_point` messages, and what could not be read.
    pub(super) fn documents_and_notes(
        &self,
        _weighed: &Weighed<'_, '_>,
        _point: usize,
    ) -> Result<(Vec<Document>, Vec<String>), Error> {
        let document = |attachment: &super::Attachment| Document {
            name: attachment.name.clone(),
            segment: Segment::Attachments,
            priority: attachment.priority,
            text: attachment.text.clone(),
            path: None,
            shorter: Vec::new(),
        };
        let (mut documents, mut notes) = (Vec::new(), Vec::new());
        #[cfg(feature = "workspace")]
        if let Some(workspace) = &self.settings.workspace {
            (documents, notes) = files::documents(workspace, _weighed, _point)?;
        }
        documents.extend(self.settings.attachments.iter().map(document));
        if let Some(mask) = &self.mask {
            let texts =
                documents.iter_mut().flat_map(|it| it.shorter.iter_mut().chain([&mut it.text]));
            texts.chain(&mut notes).for_each(|text| *text = mask(text));
        }
        Ok((documents, notes))
    }
}
