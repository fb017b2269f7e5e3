//! Reads a reply that is streamed as server-sent events.

use std::io::{BufRead, BufReader, Lines};

use serde_json::Value;
use ureq::{Body, BodyReader};

use super::error::is_error;
use super::send::MOST_BYTES;
use super::{Client, ClientError};

/// One event of a stream.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Event {
    /// Its name; empty in Chat Completions.
    pub name: String,
    /// Its JSON.
    pub data: String,
}

/// The events of one reply. An error event, or a stream that stops short, is the last item and an
/// `Err`. A server that does not stream gives its whole reply as one event. Dropping this hangs up.
pub struct Events {
    client: Client,
    lines: Lines<BufReader<BodyReader<'static>>>,
    /// Whether the model has said that its reply is whole.
    complete: bool,
    ended: bool,
    is_one_document: bool,
}

impl Events {
    pub(super) fn new(client: Client, body: Body) -> Self {
        let is_one_document = body.mime_type() == Some("application/json");
        let lines = BufReader::new(body.into_with_config().limit(MOST_BYTES).reader()).lines();
        Self { client, lines, complete: false, ended: false, is_one_document }
    }

    fn read(&mut self) -> Result<Option<Event>, ClientError> {
        let (mut name, mut data) = (String::new(), Vec::new());
        for line in &mut self.lines {
            let line = line.map_err(|error| self.client.failed(error.into()))?;
            // Some servers mislabel their stream.
            self.is_one_document &= !data.is_empty() || line.is_empty() || line.starts_with('{');
            if self.is_one_document {
                data.extend(Some(line).filter(|line| !line.is_empty()));
                continue;
            }
            let (field, value) = line.split_once(':').unwrap_or((&line, ""));
            let value = value.strip_prefix(' ').unwrap_or(value);
            match field.trim_start_matches('\u{feff}') {
                "event" => name = value.into(),
                "data" if value == "[DONE]" => return Ok(None),
                "data" => data.push(value.to_owned()),
                _ if line.is_empty() && data.is_empty() => name.clear(),
                _ if line.is_empty() => return self.judge(Event { name, data: data.join("\n") }),
                _ => {}
            }
        }
        if std::mem::take(&mut self.is_one_document) && !data.is_empty() {
            self.complete = true;
            return self.judge(Event { name, data: data.join("\n") });
        }
        if self.complete { Ok(None) } else { Err(ClientError::Reply("the stream stopped short")) }
    }

    fn judge(&mut self, event: Event) -> Result<Option<Event>, ClientError> {
        let json: Value = serde_json::from_str(&event.data).unwrap_or_default();
        if event.name == "error" || is_error(&json) {
            return Err(self.client.refused(200, &event.data));
        }
        self.complete |= json["choices"][0]["finish_reason"].is_string()
            || matches!(
                json["type"].as_str(),
                Some("message_stop" | "response.completed" | "response.incomplete")
            );
        Ok(Some(event))
    }
}

impl Iterator for Events {
    type Item = Result<Event, ClientError>;

    fn next(&mut self) -> Option<Self::Item> {
        let item = if self.ended { None } else { self.read().transpose() };
        self.ended = !matches!(item, Some(Ok(_)));
        item
    }
}
