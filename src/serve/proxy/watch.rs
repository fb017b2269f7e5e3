//! Reads usage from a reply as it goes by.

use memchr::memmem;

use crate::Usage;
use crate::json::{Document, Value};

/// An event or a whole reply that is longer than this goes by unread.
const LONGEST: usize = 32 << 20;

pub(super) struct Watch {
    is_stream: bool,
    /// The length of a reply that is one JSON value, if it is known.
    length: Option<usize>,
    /// A stream's unfinished line, or all of any other reply.
    unread: Vec<u8>,
    pub usage: Option<Usage>,
}

impl Watch {
    pub fn new(is_stream: bool, length: Option<usize>) -> Self {
        Self { is_stream, length, unread: Vec::new(), usage: None }
    }

    /// Takes the next piece. An empty one is the end.
    pub fn see(&mut self, piece: &[u8]) {
        if self.unread.len() > LONGEST {
            self.unread.clear();
        }
        let start = self.unread.len();
        self.unread.extend_from_slice(piece);
        let end = match memchr::memrchr(b'\n', piece) {
            Some(newline) if self.is_stream => start + newline + 1,
            _ if piece.is_empty() || self.length == Some(self.unread.len()) => self.unread.len(),
            _ => return,
        };
        let whole: Vec<u8> = self.unread.drain(..end).collect();
        if self.is_stream {
            data(&whole).for_each(|json| self.read(json));
        } else {
            self.read(&whole);
        }
    }

    fn read(&mut self, json: &[u8]) {
        let text = memmem::find(json, b"\"usage").and_then(|_| str::from_utf8(json).ok());
        let Some(document) = text.and_then(|text| Document::parse(text).ok()) else { return };
        let root = document.root();
        // Without `alt=sse`, Gemini streams one array.
        let last: Value = if root.is_array() { root.items().last().unwrap_or(root) } else { root };
        let output = last.get("usage").get("output_tokens").count();
        match (&mut self.usage, Usage::read(last)) {
            // Anthropic gives the prompt's size first. What it says later adds its own tools' rounds.
            (Some(usage), _) if last.get("type").text() == "message_delta" => {
                usage.output = output.unwrap_or(usage.output)
            }
            (usage, read) => *usage = read.or(*usage),
        }
    }
}

/// The data of each line of a stream that has any.
pub(super) fn data(events: &[u8]) -> impl Iterator<Item = &[u8]> {
    events.split(|&byte| byte == b'\n').filter_map(|line| line.strip_prefix(b"data:"))
}
