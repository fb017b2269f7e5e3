//! Codex: Responses items, among events that repeat them.

use super::recording::Recording;
use super::{Source, View};
use crate::conversation::{Message, Part, Role};
use crate::json::Value;
use crate::wire::{Format, ReadError, Usage, each, responses};

/// The words with which Codex hands a summary to its model.
const SUMMARY: &str = "Another language model started to solve this";

#[derive(Default)]
struct Reader {
    view: View,
    /// A forked session replays its parent's history under the parent's id.
    session: String,
    /// The running total at the last usage event, which Codex repeats.
    total: String,
    /// Where the reply starts that no usage event has covered yet.
    unbilled: Option<usize>,
    /// Messages read since the session's id last changed.
    position: usize,
}

pub(super) fn read(text: &str, view: View) -> Recording<'_> {
    let mut recording = Recording::new(Source::Codex, Format::OpenAiResponses);
    let mut reader = Reader { view, ..Reader::default() };
    recording.each_line(text, |recording, record| reader.record(recording, record));
    recording
}

impl Reader {
    fn record<'a>(
        &mut self,
        recording: &mut Recording<'a>,
        record: Value<'_, 'a>,
    ) -> Result<(), ReadError> {
        let payload = record.get("payload");
        match &*record.get("type").text() {
            "session_meta" => {
                (self.session, self.position) = (payload.get("id").text().into(), 0);
                recording.work_in(payload.get("cwd"));
                let base = payload.get("base_instructions");
                if let Some(text) = base.get("text").or(base).str() {
                    recording.conversation.system = vec![Part::text(text)];
                }
            }
            "turn_context" => recording.use_model(payload.get("model")),
            "response_item" => self.item(recording, payload)?,
            "compacted" => self.compacted(recording, payload)?,
            _ if payload.get("info").get("last_token_usage").exists() => {
                let info = payload.get("info");
                let total = info.get("total_token_usage").compact();
                if total != self.total {
                    let at = self.unbilled.take().unwrap_or(recording.len());
                    recording.bill(
                        &format!("{}{total}", self.session),
                        Usage::read(info.get("last_token_usage")),
                        Some(at),
                    );
                    self.total = total;
                }
            }
            _ => recording.skip(),
        }
        Ok(())
    }

    fn item<'a>(
        &mut self,
        recording: &mut Recording<'a>,
        payload: Value<'_, 'a>,
    ) -> Result<(), ReadError> {
        // Codex's own bookkeeping, and reasoning with nothing to replay, never reach the provider.
        let kind = payload.get("type").text();
        if kind == "ghost_snapshot"
            || (kind == "reasoning" && !payload.any(&["encrypted_content", "id"]).exists())
        {
            recording.skip();
            return Ok(());
        }
        let message = responses::item(payload).map_err(|error| error.within("payload"))?;
        if message.role == Role::Assistant
            && recording
                .conversation
                .messages
                .last()
                .is_none_or(|last| last.role != Role::Assistant)
        {
            self.unbilled = Some(recording.len());
        }
        self.position += 1;
        recording.push(message, &format!("{}/{}", self.session, self.position));
        Ok(())
    }

    fn compacted<'a>(
        &mut self,
        recording: &mut Recording<'a>,
        payload: Value<'_, 'a>,
    ) -> Result<(), ReadError> {
        let history = payload.get("replacement_history");
        let summary = payload.get("message").text();
        if self.view == View::AfterCompaction {
            let kept = each("payload.replacement_history", history, responses::item)?;
            recording.forget(0..recording.len());
            self.unbilled = None;
            kept.into_iter().for_each(|message| recording.push(message, ""));
        }
        if !summary.is_empty() && (self.view == View::Whole || !history.exists()) {
            let text = if summary.starts_with(SUMMARY) {
                summary
            } else {
                format!("{SUMMARY} problem. Its summary:\n{summary}").into()
            };
            recording.push(Message::text(Role::User, text), "");
        }
        Ok(())
    }
}
