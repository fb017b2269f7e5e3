//! SWE-agent: a trajectory whose `history` is nearly Chat Completions.

use super::Source;
use super::recording::{Recording, detached, mark_as_host};
use crate::conversation::{Content, Role};
use crate::json::{Document, Value};
use crate::wire::{Format, ReadError, chat, each};

pub(super) fn read<'a>(root: Value<'_, 'a>) -> Result<Recording<'a>, ReadError> {
    let mut recording = Recording::new(Source::SweAgent, Format::OpenAiChat);
    let history = root.get("history");
    let mut replied = false;
    for (value, message) in history.items().zip(each("history", history, chat::message)?) {
        let mut message = detached(message);
        if let Some(id) = value.get("tool_call_ids").items().next()
            && let Some(Content::Result(result)) =
                message.parts.first_mut().map(|part| &mut part.content)
        {
            result.id = id.text();
        }
        // Without function calling, what the environment answers comes in the user role.
        if replied {
            mark_as_host(&mut message);
        }
        replied |= message.role == Role::Assistant;
        recording.push(message, "");
    }
    let config = root.get("replay_config");
    let config = config.str().unwrap_or(config.raw().into());
    let name = |config: Document| {
        Some(config.root().get("agent").get("model").get("name").str()?.into_owned().into())
    };
    recording.conversation.model = Document::parse(&config).ok().and_then(name);
    Ok(recording)
}
