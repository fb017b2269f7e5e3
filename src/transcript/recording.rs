//! What every session reader builds, and the walk over a file's lines.

use super::Source;
use crate::conversation::{
    Content, Conversation, Hash, Hasher, Message, Part, Role, Tally, Voice, host_note, voices,
};
use crate::json::{Document, Value};
use crate::wire::{Format, ReadError, Usage};

/// How many unreadable lines are listed one by one.
const LISTED: usize = 20;

/// One call to the model, as its provider billed it.
#[derive(Clone, Debug)]
pub(crate) struct ModelCall {
    /// The same in every file that holds a copy of this call.
    pub id: Hash,
    pub model: String,
    pub usage: Usage,
    /// How many messages the request held; `None` if they are not this view's.
    pub at: Option<usize>,
}

/// A recorded session.
pub(crate) struct Recording<'a> {
    pub source: Source,
    /// The format that the host sends.
    pub format: Format,
    /// The format that the parts' own JSON and signatures are in.
    pub spelling: Format,
    pub conversation: Conversation<'a>,
    /// For each message, an id that its copies in other files share, if it has one.
    pub ids: Vec<Option<Hash>>,
    pub calls: Vec<ModelCall>,
    /// The folder that the agent worked in.
    pub project: Option<String>,
    pub notes: Vec<String>,
    pub(super) skipped: Tally,
}

impl<'a> Recording<'a> {
    pub(super) fn new(source: Source, format: Format) -> Self {
        let (conversation, ids, calls, project, notes, skipped) = Default::default();
        Self { source, format, spelling: format, conversation, ids, calls, project, notes, skipped }
    }

    /// Hands each record to `read`. A line that cannot be read is reported and passed over.
    pub(super) fn each_line(
        &mut self,
        text: &'a str,
        mut read: impl FnMut(&mut Self, Value<'_, 'a>) -> Result<(), ReadError>,
    ) {
        let text = text.trim_end();
        // Some hosts, and `jq -s`, write the records as one array.
        if let Some(Ok(list)) = text.trim_start().starts_with('[').then(|| Document::parse(text)) {
            for (record, number) in list.root().items().zip(1..) {
                let fault = read(self, record).err();
                self.notes.extend(fault.map(|error| format!("record {number} skipped: {error}")));
            }
            return;
        }
        // Records are long, and `str::lines` looks at each of their bytes.
        let (ends, mut start) =
            (memchr::memchr_iter(b'\n', text.as_bytes()).chain([text.len()]), 0);
        let lines = ends.map(|end| &text[std::mem::replace(&mut start, end + 1)..end]);
        let mut lines = lines.map(|line| line.trim_end_matches('\r')).zip(1..).peekable();
        while let Some((mut rest, number)) = lines.next() {
            while !rest.trim_start().is_empty() {
                let fault = match Document::parse_first(rest) {
                    Ok((record, after)) => {
                        rest = after;
                        read(self, record.root()).err().map(|error| error.to_string())
                    }
                    Err(error) => {
                        rest = "";
                        let last = lines.peek().is_none();
                        Some(if last {
                            "it is unfinished, as in a live session".into()
                        } else {
                            error.cause.into()
                        })
                    }
                };
                match fault {
                    Some(cause) if self.notes.len() < LISTED => {
                        self.notes.push(format!("line {number} skipped: {cause}"))
                    }
                    Some(_) => self.skipped.add("more unreadable lines skipped"),
                    None => {}
                }
            }
        }
    }

    pub(super) fn push(&mut self, message: Message<'a>, id: &str) {
        self.conversation.messages.push(message);
        self.ids.push((!id.is_empty()).then(|| Hasher::default().text(id).0));
    }

    pub(super) fn len(&self) -> usize {
        self.ids.len()
    }

    pub(super) fn bill(&mut self, id: &str, usage: Option<Usage>, at: Option<usize>) {
        let model = self.conversation.model.as_deref().unwrap_or("unknown");
        let call =
            |usage| ModelCall { id: Hasher::default().text(id).0, model: model.into(), usage, at };
        self.calls.extend(usage.filter(|usage| usage.input > 0).map(call));
    }

    pub(super) fn skip(&mut self) {
        self.skipped.add("records skipped that are not messages");
    }

    /// A record that names no model leaves the last one in force.
    pub(super) fn use_model(&mut self, name: Value<'_, 'a>) {
        self.conversation.model = name.str().or(self.conversation.model.take());
    }

    pub(super) fn work_in(&mut self, folder: Value<'_, '_>) {
        if self.project.is_none() {
            self.project = folder.str().map(Into::into);
        }
    }

    /// Takes out a run of messages that the model no longer saw.
    pub(super) fn forget(&mut self, range: std::ops::Range<usize>) {
        for call in &mut self.calls {
            call.at = call.at.filter(|&at| at < range.start);
        }
        self.conversation.messages.drain(range.clone());
        self.ids.drain(range);
    }

    pub(super) fn finish(mut self) -> Result<Self, ReadError> {
        if self.conversation.messages.is_empty() {
            return Err(ReadError::shape("session", "it holds no message"));
        }
        self.notes.extend(std::mem::take(&mut self.skipped).notes());
        Ok(self)
    }
}

/// The message without its host's JSON, which has fields that providers refuse. Blocks that only
/// their JSON describes keep it.
pub(super) fn detached(message: Message<'_>) -> Message<'_> {
    fn detach(part: &mut Part<'_>) {
        if let Content::Result(result) = &mut part.content {
            result.parts.iter_mut().for_each(detach);
        }
        let is_known =
            matches!(part.content, Content::Text(_) | Content::Call(_) | Content::Result(_));
        if is_known && !part.is_document() {
            (part.raw, part.slot) = ("", "");
        }
    }
    let mut message = Message::new(message.role, message.parts);
    message.parts.iter_mut().for_each(detach);
    message
}

/// Marks a message that the recording flags as the host's, where its text would read as typed.
pub(super) fn mark_as_host(message: &mut Message<'_>) {
    for part in message.parts.iter_mut().filter(|_| message.role == Role::User) {
        if let Some(text) = part.as_text()
            && voices(text).iter().any(|(voice, _)| *voice == Voice::User)
        {
            *part = Part::text(host_note(text));
        }
    }
}
