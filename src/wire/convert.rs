//! Writing a conversation as a whole request, in its own format or another.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::repair::{as_instructions, invite_reply, repair};
use super::{Format, ReadError, Request, envelope};
use crate::conversation::{
    Content, Conversation, Lineage, Media, Message, Part, Role, Tally, host_note,
};
use crate::json::{Splices, Value, quote};

/// A block with no counterpart is kept as text up to this size; larger ones hold ciphertext.
const MAX_QUOTED_BLOCK: usize = 4096;
const THINKING: &str =
    "thinking blocks left out, since they hold only for the request that produced them";

/// A request written in a given format.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Converted {
    /// The request, as JSON.
    pub body: String,
    /// Its format.
    pub format: Format,
    /// What was repaired, and what had no place in the format.
    pub notes: Vec<String>,
}

/// Rewrites a request or a bare message list as a request in format `to`, for `model` if given.
pub fn convert(request: &str, to: Format, model: Option<&str>) -> Result<Converted, ReadError> {
    Request::parse(request, None)?.convert(to, model)
}

impl Request<'_> {
    pub fn convert(&self, to: Format, model: Option<&str>) -> Result<Converted, ReadError> {
        let root = self.root();
        if to == self.format && !root.is_array() {
            let mut splices = Splices::new(root.raw());
            match (model, root.get("model").raw()) {
                // Gemini's model is in the URL.
                (Some(name), "") if to != Format::Gemini => {
                    splices.add_field(root.raw(), "model", &quote(name))
                }
                (Some(name), own) if !own.is_empty() => splices.replace(own, quote(name)),
                _ => {}
            }
            return Ok(Converted { body: splices.finish(), format: to, notes: Vec::new() });
        }
        if let Some(field) = self.conversation.options.server_held {
            return Err(ReadError::shape(
                field,
                "the server holds part of this history, so it cannot be converted",
            ));
        }
        // Another format has no way to keep a role that is not understood.
        let known = ["", "user", "assistant", "model", "system", "developer", "tool", "function"];
        let mut roles = self.format.list(root).items().map(|message| message.get("role").text());
        if let Some(at) = roles.position(|role| !known.contains(&&*role)) {
            let place = format!("{}[{at}].role", self.format.list_name());
            return Err(ReadError::shape(
                &place,
                "expected a role such as \"user\" or \"assistant\"",
            ));
        }
        Ok(write(self.conversation.clone(), Some(root), (self.format, to), model))
    }
}

/// Writes a recorded conversation, whose parts are spelt in format `from`, as a valid request.
pub(crate) fn render(
    conversation: Conversation<'_>,
    from: Format,
    to: Format,
    model: Option<&str>,
) -> Converted {
    write(conversation, None, (from, to), model)
}

fn write(
    mut conversation: Conversation<'_>,
    root: Option<Value<'_, '_>>,
    (from, to): (Format, Format),
    model: Option<&str>,
) -> Converted {
    let mut tally = Tally::default();
    if let Some(model) = model {
        conversation.model = Some(model.to_owned().into());
    }
    let lineage = Lineage::of(conversation.model.as_deref().unwrap_or_default());
    if from != to {
        for message in &mut conversation.messages {
            // Tools that join mid-history are defined from the start instead.
            for part in &mut message.parts {
                if let Content::Tools(tools) = &mut part.content {
                    conversation.tools.append(tools);
                }
            }
            *message = Message::new(
                message.role,
                portable(std::mem::take(&mut message.parts), message.role, to, &mut tally),
            );
        }
        conversation.messages.retain(|message| !message.parts.is_empty());
        conversation.system =
            portable(std::mem::take(&mut conversation.system), Role::System, to, &mut tally);
    } else if root.is_none() && to == Format::Anthropic {
        // A recording lacks the system prompt and the tools that these blocks depend on.
        for part in conversation.messages.iter_mut().flat_map(|message| &mut message.parts) {
            if let Content::Result(result) = &mut part.content {
                result.parts =
                    portable(std::mem::take(&mut result.parts), Role::Assistant, to, &mut tally);
            }
        }
        for message in conversation
            .messages
            .iter_mut()
            .filter(|message| lineage.binds_thinking() && message.has_thinking())
        {
            message.parts.retain(|part| !matches!(part.content, Content::Thinking { .. }));
            tally.add(THINKING);
        }
    }
    place_system(&mut conversation, to);
    repair(&mut conversation, to, lineage, &mut tally);
    invite_reply(&mut conversation.messages, to, &mut tally);
    let body = envelope::write(&conversation, root, to, lineage, &mut tally);
    Converted { body, format: to, notes: tally.notes() }
}

/// The parts without their first format's spelling, and without what format `to` cannot hold.
fn portable<'a>(parts: Vec<Part<'a>>, role: Role, to: Format, tally: &mut Tally) -> Vec<Part<'a>> {
    let note = |text: String| {
        Content::Text(
            if role == Role::User { host_note(&text) } else { format!("[{text}]") }.into(),
        )
    };
    let mut out = Vec::with_capacity(parts.len());
    for part in parts {
        out.push(Part::new(match part.content {
            Content::Text(text) => Content::Text(text),
            Content::Tools(_) => continue,
            Content::Label(_) => {
                tally.add("speakers' names and documents' titles or contexts left out");
                continue;
            }
            Content::Thinking { .. } => {
                tally.add(THINKING);
                continue;
            }
            Content::Result(mut result) => {
                result.parts = portable(result.parts, Role::Assistant, to, tally);
                Content::Result(result)
            }
            Content::Call(mut call) => {
                (call.signature, call.is_async) = ("".into(), false);
                Content::Call(call)
            }
            Content::Media(mut media) => {
                // Gemini's clients write the URL-safe alphabet.
                if media.data.contains(['-', '_']) {
                    media.data = media.data.replace('-', "+").replace('_', "/").into();
                }
                media.mime = media.mime.to_ascii_lowercase().replace("/jpg", "/jpeg").into();
                if takes(to, &media) {
                    Content::Media(media)
                } else if let Some(text) = plain_text(&media) {
                    note(text)
                } else {
                    tally.add(format!(
                        "{} attachments left out, which {to} cannot take",
                        media.mime
                    ));
                    note(format!("{} attachment left out", media.mime))
                }
            }
            Content::ToolReference(name) => note(format!("loaded tool {name}")),
            Content::Compaction { text, .. } if !text.is_empty() => note(text.into()),
            Content::Other { kind, .. } if part.raw.len() <= MAX_QUOTED_BLOCK => {
                tally.add(format!("`{kind}` blocks turned into text"));
                note(part.raw.into())
            }
            Content::Other { .. } | Content::Compaction { .. } => {
                tally.add("blocks left out that only their own provider can read");
                note("a block that only another provider can read was left out".into())
            }
        }));
    }
    out
}

fn plain_text(media: &Media<'_>) -> Option<String> {
    let data =
        Some(&*media.data).filter(|data| media.mime.starts_with("text/") && !data.is_empty())?;
    String::from_utf8(STANDARD.decode(data).ok()?).ok()
}

/// Whether `format` can carry `media`. A file id means nothing to another provider.
fn takes(format: Format, media: &Media<'_>) -> bool {
    let inline = !media.data.is_empty();
    let kind = match (format, &*media.mime) {
        (Format::Gemini, _) | (_, "image/png" | "image/jpeg" | "image/gif" | "image/webp") => true,
        (Format::OpenAiChat, "audio/wav" | "audio/x-wav" | "audio/mp3" | "audio/mpeg") => inline,
        (_, "application/pdf") => inline || format != Format::OpenAiChat,
        _ => false,
    };
    let is_upload = media.url.starts_with("https://generativelanguage.googleapis.com/");
    kind && (inline || (media.url.starts_with("http") && !is_upload))
}

fn place_system(conversation: &mut Conversation<'_>, to: Format) {
    let messages = &mut conversation.messages;
    if to == Format::OpenAiChat && !conversation.system.is_empty() {
        messages.insert(0, Message::new(Role::System, std::mem::take(&mut conversation.system)));
    } else if matches!(to, Format::Anthropic | Format::Gemini) {
        let leading = messages.iter().take_while(|message| message.role == Role::System).count();
        conversation.system.extend(messages.drain(..leading).flat_map(|message| message.parts));
        conversation
            .system
            .retain(|part| part.as_text().is_some_and(|text| !text.trim().is_empty()));
        for message in messages.iter_mut().filter(|message| message.role == Role::System) {
            *message = as_instructions(message);
        }
    }
}
