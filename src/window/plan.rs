//! Makes a fold's plan once, and archives it with its originals.

use super::fit::Weighed;
use super::summary::{Job, Prose};
use super::{Error, Window};
use crate::archive::{ArchiveError, Originals, Store};
use crate::budget::Meter;
use crate::compact::{self, Document, Fold, Point};
use crate::conversation::{Handle, Hash, Hasher, Message, Plan};
use crate::wire::{Format, ReadError};

/// Why a fit stopped before its end.
pub(super) enum Halt {
    Failed(Error),
    /// A new fold waits for a model's summary. The caller gets one, and fits again.
    Wants(Box<Job>),
}

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

impl From<ReadError> for Halt {
    fn from(error: ReadError) -> Self {
        Self::Failed(error.into())
    }
}

impl From<ArchiveError> for Halt {
    fn from(error: ArchiveError) -> Self {
        Self::Failed(error.into())
    }
}

impl Window {
    /// The plan for a `point` at which no message goes, so that there is nothing to summarise.
    pub(super) fn plan(
        &self,
        weighed: &Weighed<'_, '_>,
        meter: &Meter,
        point: Point,
    ) -> Result<Plan, Error> {
        self.plan_with(weighed, meter, point, None).map_err(|halt| match halt {
            Halt::Failed(error) => error,
            Halt::Wants(_) => Error::Settings("a preface cannot hold a summary".into()),
        })
    }

    /// The archived plan for `point`, or a new one, archived with its originals.
    pub(super) fn plan_with(
        &self,
        weighed: &Weighed<'_, '_>,
        meter: &Meter,
        point: Point,
        prose: Option<&Prose>,
    ) -> Result<Plan, Halt> {
        let Weighed { request, prefixes, .. } = weighed;
        let (conversation, tools) = (weighed.opening(), &request.conversation.tools);
        let recall_tool = crate::recall::name_in(tools);
        let settings = serde_json::to_string(&self.settings).unwrap_or_default();
        let place = meter
            .identity
            .hash(conversation)
            .hash(prefixes[point.at])
            .number(point.room)
            .number(point.budget)
            .number(self.summarizer.is_some().into());
        let Hasher(key) = place.text(&settings).text(recall_tool.unwrap_or_default());
        if let Some(plan) = self.store.plan(key)? {
            return Ok(plan);
        }
        let history = &weighed.history[..point.at];
        let (documents, notes) = self.documents_and_notes(weighed, point.at)?;
        let fold = Fold {
            history,
            costs: &weighed.costs,
            pinned: &compact::pinned(history, &self.settings.pins),
            tools,
            room: point.room,
            budget: point.budget,
            handle: Handle::of(prefixes[point.at]),
            meter,
            limits: &self.settings.limits,
            documents: &documents,
            recall_tool,
            strips_thinking: request.format == Format::Anthropic,
        };
        let (layout, prose) = (fold.layout(), prose.filter(|prose| prose.key == key));
        if let (Some(summaries), None) = (&self.summarizer, prose)
            && let Some(job) = summaries.job(key, &fold, &layout)
        {
            return Err(Halt::Wants(Box::new(job)));
        }
        let summary = prose.and_then(|prose| prose.outcome.as_deref().ok());
        let mut plan = Plan { made_at: weighed.history.len(), ..fold.plan(layout, summary) };
        plan.notes.extend(notes.into_iter().chain(prose.and_then(Prose::note)));
        if !self.keeps_originals {
            return Ok(plan);
        }
        let originals = originals(request.format, history, prefixes);
        // A preface covers no message, and must not be filed with every other conversation's.
        let name = match point.at {
            0 => Handle::of(conversation).to_string(),
            _ => originals.conversation(),
        };
        let mut entries = originals.entries(&name)?;
        let index = (!documents.is_empty()).then(|| Document::index(&documents));
        let texts = documents.iter().map(|document| &document.text).chain(&index);
        entries.extend(texts.map(|text| Store::text_entry(text)));
        Ok(self.store.put_plan(&name, key, plan, entries)?)
    }
}

/// `messages` as the archive takes them.
pub(super) fn originals<'a>(
    format: Format,
    messages: &'a [Message<'a>],
    prefixes: &'a [Hash],
) -> Originals<'a> {
    let json = messages.iter().map(|message| match message.raw {
        "" => format.write(message).concat().into(),
        raw => raw.into(),
    });
    Originals { format: format.name(), messages, json: json.collect(), prefixes }
}
