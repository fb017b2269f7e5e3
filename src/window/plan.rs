//! Makes a fold's plan once, and archives it with its originals.

use super::fit::Weighed;
use super::{Error, Window};
use crate::archive::Store;
use crate::budget::Meter;
use crate::compact::{self, Fold, Point};
use crate::conversation::{Handle, Hasher, Plan};
use crate::wire::Format;

impl Window {
    /// The archived plan for `point`, or a new one, archived with its originals.
    pub(super) fn plan(
        &self,
        weighed: &Weighed<'_, '_>,
        meter: &Meter,
        point: Point,
    ) -> Result<Plan, Error> {
        let Weighed { request, prefixes, .. } = weighed;
        let (conversation, tools) = (weighed.place().conversation, &request.conversation.tools);
        let recall_tool = crate::recall::name_in(tools);
        let settings = serde_json::to_string(&self.settings).unwrap_or_default();
        let place = meter
            .identity
            .hash(conversation)
            .hash(prefixes[point.at])
            .number(point.room)
            .number(point.budget);
        let Hasher(key) = place.text(&settings).text(recall_tool.unwrap_or_default());
        if let Some(plan) = self.store.plan(key)? {
            return Ok(plan);
        }
        let (history, documents) =
            (&weighed.history[..point.at], self.documents(weighed, point.at)?);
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
        let plan = Plan { made_at: weighed.history.len(), ..fold.plan(fold.layout(), None) };
        let json = history.iter().map(|message| match message.raw {
            "" => request.format.write(message).concat().into(),
            raw => raw.into(),
        });
        let mut originals =
            Store::history_entries(request.format.name(), &prefixes[1..=point.at], json)?;
        originals.extend(documents.iter().map(|document| Store::text_entry(&document.text)));
        Ok(self.store.put_plan(conversation, key, plan, originals)?)
    }
}
