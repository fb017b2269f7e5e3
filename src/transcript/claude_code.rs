//! Claude Code: one record a line, and a reply spread over the records that share its id.

use foldhash::{HashMap, HashSet};

use super::recording::{Recording, detached, mark_as_host};
use super::{Source, View};
use crate::conversation::{Message, Role, is_typed};
use crate::json::Value;
use crate::wire::{Format, ReadError, Usage, anthropic, content};

pub(super) fn read(text: &str, view: View) -> Recording<'_> {
    let main = read_chain(text, view, false);
    // A subagent's own file holds nothing but its sidechain.
    if main.len() == 0 { read_chain(text, view, true) } else { main }
}

#[derive(Default)]
struct Reader {
    view: View,
    sidechain: bool,
    seen: HashSet<String>,
    /// The message that each reply's records gather in.
    replies: HashMap<String, usize>,
    /// The place of each billed reply among the calls.
    billed: HashMap<String, usize>,
    /// Where the prompt typed after each record stands, to notice a rewind.
    prompts: HashMap<String, usize>,
}

fn read_chain(text: &str, view: View, sidechain: bool) -> Recording<'_> {
    let mut recording = Recording::new(Source::ClaudeCode, Format::Anthropic);
    let mut reader = Reader { view, sidechain, ..Reader::default() };
    recording.each_line(text, |recording, record| reader.record(recording, record));
    recording
}

impl Reader {
    fn record<'a>(
        &mut self,
        recording: &mut Recording<'a>,
        record: Value<'_, 'a>,
    ) -> Result<(), ReadError> {
        let uuid = record.get("uuid").text();
        if !uuid.is_empty() && !self.seen.insert(uuid.to_string()) {
            recording.skipped.add("repeated records skipped");
            return Ok(());
        }
        recording.work_in(record.get("cwd"));
        let (kind, attachment) = (record.get("type").text(), record.get("attachment"));
        let aside =
            record.get("isSidechain").is_true() || record.get("parent_tool_use_id").exists();
        match &*kind {
            "user" | "assistant" if aside != self.sidechain => {
                self.bill(recording, record.get("message"), None);
                recording.skipped.add("records skipped that belong to subagents");
            }
            "assistant" => self.reply(recording, record.get("message"))?,
            "user" => self.user(recording, record, &uuid)?,
            // What the user types while the agent works is recorded as an attachment.
            "attachment" if attachment.get("type").text() == "queued_command" => {
                let parts =
                    content("attachment.prompt", attachment.get("prompt"), anthropic::block)?;
                recording.push(detached(Message::new(Role::User, parts)), &uuid);
            }
            _ if self.view == View::AfterCompaction
                && aside == self.sidechain
                && record.get("subtype").text() == "compact_boundary" =>
            {
                self.forget(recording, 0);
            }
            _ => recording.skip(),
        }
        Ok(())
    }

    fn forget(&mut self, recording: &mut Recording<'_>, from: usize) {
        recording.forget(from..recording.len());
        self.replies.clear();
        self.prompts.retain(|_, at| *at < from);
    }

    fn user<'a>(
        &mut self,
        recording: &mut Recording<'a>,
        record: Value<'_, 'a>,
        uuid: &str,
    ) -> Result<(), ReadError> {
        let mut message = detached(
            anthropic::message(record.get("message")).map_err(|error| error.within("message"))?,
        );
        if record.get("isMeta").is_true() || record.get("isCompactSummary").is_true() {
            mark_as_host(&mut message);
        }
        if self.view == View::AfterCompaction
            && is_typed(&message)
            && let Some(parent) = record.get("parentUuid").str()
        {
            // A second prompt after the same record abandons the first, and all that followed it.
            if let Some(&abandoned) = self.prompts.get(&*parent) {
                self.forget(recording, abandoned);
            }
            self.prompts.insert(parent.into(), recording.len());
        }
        recording.push(message, uuid);
        Ok(())
    }

    fn reply<'a>(
        &mut self,
        recording: &mut Recording<'a>,
        value: Value<'_, 'a>,
    ) -> Result<(), ReadError> {
        if value.get("model").text() == "<synthetic>" {
            recording.skipped.add("replies skipped that the host made up");
            return Ok(());
        }
        let message = detached(anthropic::message(value).map_err(|error| error.within("message"))?);
        let id = value.get("id").text();
        recording.use_model(value.get("model"));
        self.bill(recording, value, Some(recording.len()));
        match self.replies.get(&*id).filter(|_| !id.is_empty()) {
            Some(&at) => recording.conversation.messages[at].parts.extend(message.parts),
            None => {
                self.replies.insert(id.to_string(), recording.len());
                recording.push(message, &id);
            }
        }
        Ok(())
    }

    /// Each record of a reply repeats its usage, and only the last has all of the output.
    fn bill(&mut self, recording: &mut Recording<'_>, message: Value<'_, '_>, at: Option<usize>) {
        let Some(usage) = Usage::read(message) else { return };
        let id = message.get("id").text();
        let place = *self.billed.entry(id.to_string()).or_insert(recording.calls.len());
        if place == recording.calls.len() {
            recording.bill(&id, Some(usage), at);
        }
        let call = &mut recording.calls[place];
        (call.usage, call.model) = (usage, message.get("model").text().into());
    }
}
