//! Gemini CLI: one document, or lines that patch it. Results sit inside their calls.

use foldhash::HashMap;

use super::recording::{Recording, detached};
use super::{Source, View};
use crate::conversation::{Call, Content, Message, Part, Role, Voice, voices};
use crate::json::{Document, Value};
use crate::wire::{Format, ReadError, Usage, content, each, gemini};

/// The newest JSON of each message, in the order of first appearance.
#[derive(Default)]
struct Latest<'a> {
    messages: Vec<&'a str>,
    places: HashMap<String, usize>,
}

impl<'a> Latest<'a> {
    fn record(&mut self, recording: &mut Recording<'a>, record: Value<'_, 'a>) {
        let header = record.get("$set").or(record);
        recording.work_in(header.get("projectHash"));
        if header.get("messages").is_array() {
            *self = Self::default();
            header.get("messages").items().for_each(|message| self.put(message));
        } else if record.get("type").exists() {
            self.put(record);
        } else {
            recording.skip();
        }
    }

    fn put(&mut self, message: Value<'_, 'a>) {
        let (id, end) = (message.get("id").text(), self.messages.len());
        match if id.is_empty() { end } else { *self.places.entry(id.into()).or_insert(end) } {
            at if at < end => self.messages[at] = message.raw(),
            _ => self.messages.push(message.raw()),
        }
    }
}

pub(super) fn read(text: &str, one_document: bool, view: View) -> Recording<'_> {
    let mut recording = Recording::new(Source::GeminiCli, Format::Gemini);
    let mut latest = Latest::default();
    match Some(text).filter(|_| one_document).and_then(|text| Document::parse(text).ok()) {
        Some(document) => latest.record(&mut recording, document.root()),
        None => recording.each_line(text, |recording, record| {
            latest.record(recording, record);
            Ok(())
        }),
    }
    for (index, json) in latest.messages.into_iter().enumerate() {
        let read = Document::parse(json)
            .map_err(Into::into)
            .and_then(|json| message(&mut recording, json.root(), view));
        recording
            .notes
            .extend(read.err().map(|error| format!("message {} skipped: {error}", index + 1)));
    }
    recording
}

fn message<'a>(
    recording: &mut Recording<'a>,
    value: Value<'_, 'a>,
    view: View,
) -> Result<(), ReadError> {
    let id = value.get("id").text();
    let mut parts = content("content", value.get("content"), gemini::part)?;
    parts.retain(|part| part.as_text() != Some(""));
    match &*value.get("type").text() {
        "user" => {
            let mut spans = parts.iter().filter_map(Part::as_text).flat_map(voices);
            if view == View::AfterCompaction && spans.any(|(voice, _)| voice == Voice::Summary) {
                recording.forget(0..recording.len());
            }
            recording.push(detached(Message::new(Role::User, parts)), &id);
        }
        "gemini" => {
            recording.use_model(value.get("model"));
            let tokens = |key| value.get("tokens").get(key).count().unwrap_or(0);
            let usage = Usage {
                input: tokens("input"),
                cached: tokens("cached"),
                output: tokens("output") + tokens("thoughts"),
            };
            recording.bill(&id, Some(usage), Some(recording.len()));
            let mut results = Vec::new();
            for call in value.get("toolCalls").items() {
                let (id, name, arguments) = (
                    call.get("id").text(),
                    call.get("name").text(),
                    call.get("args").compact().into(),
                );
                parts.push(Part::new(Content::Call(Call {
                    id,
                    name,
                    arguments,
                    ..Call::default()
                })));
                results.extend(each("toolCalls.result", call.get("result"), gemini::part)?);
            }
            recording.push(detached(Message::new(Role::Assistant, parts)), &id);
            if !results.is_empty() {
                recording
                    .push(detached(Message::new(Role::User, results)), &format!("{id} results"));
            }
        }
        _ => recording.skip(),
    }
    Ok(())
}
