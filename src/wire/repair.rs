//! Mends a history that its provider would refuse, and says what it did.
//!
//! Only the messages at fault are rewritten; the others keep their JSON.

use foldhash::HashSet;

use super::check::anthropic::{
    has_server_tool, is_plain_id, is_refused_by, opens_with_thinking, stranded_server_calls,
    system_is_placed, turn_without_thinking,
};
use super::check::needs_no_call;
use super::{Format, Request, gemini, responses};
use crate::conversation::{
    Call, Calls, Content, Conversation, Lineage, Message, Part, Role, Tally, Thinking, ToolResult,
    host_note, joined,
};

/// OpenAI refuses longer call ids.
const MAX_ID: usize = 40;

impl Request<'_> {
    /// The request with its history mended, and what was changed.
    pub fn repaired(&self, model: Option<&str>) -> (String, Vec<String>) {
        let (mut conversation, mut tally) = (self.conversation.clone(), Tally::default());
        let system: Vec<_> = conversation.messages.drain(..self.loose_system()).collect();
        let model = self.lineage(model);
        repair(&mut conversation, self.format, model, &mut tally);
        let is_prefilled =
            self.conversation.messages.last().is_some_and(|it| it.role == Role::Assistant);
        if !(is_prefilled && model.takes_prefill()) {
            invite_reply(&mut conversation.messages, self.format, &mut tally);
        }
        let messages = system
            .iter()
            .chain(&conversation.messages)
            .flat_map(|message| self.format.write(message));
        (self.with_messages(messages), tally.notes())
    }
}

pub(super) fn repair(
    conversation: &mut Conversation<'_>,
    format: Format,
    model: Lineage,
    tally: &mut Tally,
) {
    let messages = &mut conversation.messages;
    drop_empty(messages, format, tally);
    *messages = pair(std::mem::take(messages), format, tally);
    if matches!(format, Format::OpenAiChat | Format::OpenAiResponses) || messages.is_empty() {
        return;
    }
    for at in (0..messages.len()).rev() {
        if messages[at].role == Role::System
            && (is_refused_by(&messages[at], model) || !system_is_placed(messages, at))
        {
            messages[at] = as_instructions(&messages[at]);
            tally.add("system messages moved into the user's turn");
        }
    }
    if messages[0].role != Role::User && !messages[0].has_compaction() {
        messages.insert(0, Message::text(Role::User, host_note("The history starts here.")));
        tally.add("user turns added because the history started with the assistant");
    }
    if conversation.options.thinking == Thinking::Required
        && let Some(opening) = turn_without_thinking(messages)
    {
        // The model thinks again after this note, so on later calls it keeps its place.
        let thinks = (opening..messages.len()).find(|&at| {
            messages[at - 1].role != Role::Assistant && opens_with_thinking(&messages[at])
        });
        add_turn(messages, thinks.unwrap_or(messages.len()), tally);
    }
    // This comes last, since the turns that were added can strand a call too.
    for (at, part) in stranded_server_calls(messages).into_iter().rev() {
        messages[at].parts.remove(part);
        messages[at].raw = "";
        tally.add("calls of the provider's own tools dropped because they have no result");
    }
}

/// Adds a user's turn to a history that ends with the model's, where the provider needs one.
pub(super) fn invite_reply(messages: &mut Vec<Message<'_>>, format: Format, tally: &mut Tally) {
    let has_ended = messages.last().is_some_and(|last| match format {
        // A turn that the provider paused in its own tools is sent back as it is.
        Format::Anthropic => last.role == Role::Assistant && !has_server_tool(last),
        Format::Gemini => last.role == Role::Assistant,
        Format::OpenAiChat | Format::OpenAiResponses => false,
    });
    if has_ended {
        add_turn(messages, messages.len(), tally);
    }
}

/// Adds a user's turn at `end`, ahead of any system messages that stand before it.
fn add_turn(messages: &mut Vec<Message<'_>>, end: usize, tally: &mut Tally) {
    let last = messages[..end].iter().rposition(|message| message.role != Role::System);
    messages.insert(last.map_or(0, |at| at + 1), Message::text(Role::User, host_note("Continue.")));
    tally.add("user turns added so that the model can reply");
}

/// A system message for a place where the provider takes none.
pub(super) fn as_instructions(message: &Message<'_>) -> Message<'static> {
    Message::text(
        Role::User,
        format!("<system-instructions>\n{}\n</system-instructions>", joined(&message.parts)),
    )
}

fn drop_empty(messages: &mut Vec<Message<'_>>, format: Format, tally: &mut Tally) {
    let strict = matches!(format, Format::Anthropic | Format::Gemini);
    let is_void = |part: &Part| match &part.content {
        Content::Text(text) => text.trim().is_empty(),
        Content::Thinking { opaque, .. } => format == Format::Anthropic && opaque.is_empty(),
        _ => false,
    };
    messages.retain_mut(|message| {
        let sets_effort = message.role == Role::System && message.raw.contains("\"output_config\"");
        if sets_effort || (!strict && !message.raw.is_empty()) {
            return true;
        }
        for part in &mut message.parts {
            if let (Content::Result(result), "") = (&mut part.content, part.raw) {
                result.parts.retain(|part| format != Format::Anthropic || !is_void(part));
            }
        }
        if message.parts.iter().any(is_void) {
            message.parts.retain(|part| !is_void(part));
            message.raw = "";
            tally.add("messages that lost blank text or unsigned thinking");
        } else if message.parts.is_empty() {
            tally.add("empty messages dropped");
        }
        !message.parts.is_empty()
    });
}

/// Puts the results of each reply's calls directly after it.
fn pair<'a>(mut messages: Vec<Message<'a>>, format: Format, tally: &mut Tally) -> Vec<Message<'a>> {
    let calls = Calls::of(&messages);
    let mut ids = Ids { format, used: HashSet::default() };
    let mut out: Vec<Message<'a>> = Vec::with_capacity(messages.len());
    let mut at = 0;
    while at < messages.len() {
        let end = at
            + messages[at..].iter().take_while(|message| message.role == Role::Assistant).count();
        if end == at {
            out.extend(without_results(&messages, at, &calls, format, tally));
            at += 1;
            continue;
        }
        let (mut results, mut in_place) = (Vec::new(), true);
        for from in at..end {
            for index in 0..messages[from].parts.len() {
                let place = calls.result_place((from, index));
                let found = place.map(|(message, part)| messages[message].parts[part].clone());
                let Some(result) =
                    answer(&mut messages[from], index, found, results.is_empty(), &mut ids, tally)
                else {
                    continue;
                };
                in_place &=
                    !result.raw.is_empty() && place.is_some_and(|(message, _)| message == end);
                results.push(result);
            }
        }
        push_reply(&messages[at..end], !results.is_empty(), format, &mut out, tally);
        at = end;
        let is_result = |part: &&Part| matches!(part.content, Content::Result(_));
        let leads = |next: &Message| {
            next.parts.iter().take_while(is_result).count() == results.len()
                && next.parts.iter().filter(is_result).count() == results.len()
        };
        if !results.is_empty() && in_place && messages.get(end).is_some_and(leads) {
            out.push(messages[end].clone());
            at += 1;
        } else if !results.is_empty() {
            // Chat and Responses give each result a message of its own, so these may not have moved.
            let following = messages[end..].iter().flat_map(|message| &message.parts);
            let in_order = following.take_while(is_result).count();
            if in_order < results.iter().filter(|result| !result.raw.is_empty()).count() {
                tally.add("replies whose tool results were moved to follow them");
            }
            out.push(Message::new(Role::User, results));
        }
    }
    out
}

/// The result for part `index` of `reply`, if that is a call. Mends the call's id and signature.
fn answer<'a>(
    reply: &mut Message<'a>,
    index: usize,
    found: Option<Part<'a>>,
    first: bool,
    ids: &mut Ids,
    tally: &mut Tally,
) -> Option<Part<'a>> {
    let part = &mut reply.parts[index];
    let call = match &mut part.content {
        Content::Call(call) if !call.is_async => call,
        _ => return None,
    };
    let mut result = found.unwrap_or_else(|| {
        tally.add("tool calls without a result, answered as interrupted");
        Part::new(Content::Result(ToolResult {
            parts: vec![Part::text(
                "No result was recorded: the call was interrupted or is still running.",
            )],
            is_error: true,
            call_type: responses::call_type(part.raw),
            ..ToolResult::default()
        }))
    });
    let renamed = ids.make_usable(call, part.raw, tally);
    if let Content::Result(answer) = &mut result.content
        && (renamed || result.raw.is_empty())
    {
        (answer.id, answer.name, result.raw) = (call.id.clone(), call.name.clone(), "");
    }
    let unsigned = ids.format == Format::Gemini && first && call.signature.is_empty();
    if unsigned {
        if !part.raw.is_empty() {
            tally.add("function calls marked as having no thought signature");
        }
        call.signature = gemini::NO_SIGNATURE.into();
    }
    if renamed || unsigned {
        (part.raw, reply.raw) = ("", "");
    }
    Some(result)
}

/// Adds a run of assistant messages: as they are for Responses, elsewhere as one if they make calls.
fn push_reply<'a>(
    mut run: &[Message<'a>],
    calls: bool,
    format: Format,
    out: &mut Vec<Message<'a>>,
    tally: &mut Tally,
) {
    if format == Format::OpenAiResponses {
        while let [rest @ .., last] = run
            && last.has_thinking()
        {
            tally.add("reasoning items dropped because nothing followed them");
            run = rest;
        }
    }
    if format != Format::OpenAiResponses && run.len() > 1 && calls {
        out.push(Message::new(
            Role::Assistant,
            run.iter().flat_map(|message| message.parts.clone()).collect(),
        ));
    } else {
        out.extend_from_slice(run);
    }
}

/// What is left of a message once its results have moved to their calls. A result that came late
/// by design stays, if it is still in its own format. Any other becomes text.
fn without_results<'a>(
    messages: &[Message<'a>],
    at: usize,
    calls: &Calls,
    format: Format,
    tally: &mut Tally,
) -> Option<Message<'a>> {
    let message = &messages[at];
    if !message.has_result() {
        return Some(message.clone());
    }
    let (mut late, mut parts) = (Vec::new(), Vec::new());
    for (index, part) in message.parts.iter().enumerate() {
        let (place, call) = ((at, index), calls.call(messages, (at, index)));
        let is_first = calls.call_place(place).and_then(|it| calls.result_place(it)) == Some(place);
        match &part.content {
            Content::Result(_) if is_first && call.is_some_and(|call| !call.is_async) => {}
            Content::Result(result)
                if !part.raw.is_empty() && (call.is_some() || needs_no_call(result, format)) =>
            {
                late.push(part.clone())
            }
            Content::Result(result) => {
                let (change, heading) = match call {
                    Some(call) => {
                        ("later results of a call", format!("A later result of {}", call.id))
                    }
                    None => (
                        "tool results without a call",
                        "A tool result whose call is missing".into(),
                    ),
                };
                tally.add(format!("{change}, kept as notes"));
                parts
                    .push(Part::text(host_note(&format!("{heading}:\n{}", joined(&result.parts)))));
                parts.extend(
                    result
                        .parts
                        .iter()
                        .filter(|part| matches!(part.content, Content::Media(_)))
                        .cloned(),
                );
            }
            _ => parts.push(part.clone()),
        }
    }
    late.append(&mut parts);
    (!late.is_empty()).then(|| Message::new(message.role, late))
}

struct Ids {
    format: Format,
    used: HashSet<String>,
}

impl Ids {
    /// Gives `call` a new id if the provider would refuse its own, and says whether it did.
    fn make_usable(&mut self, call: &mut Call<'_>, raw: &str, tally: &mut Tally) -> bool {
        let fresh = self.used.insert(call.id.to_string());
        let usable = match self.format {
            Format::Anthropic => fresh && is_plain_id(&call.id),
            Format::Gemini => true,
            _ => !raw.is_empty() || (fresh && (1..=MAX_ID).contains(&call.id.len())),
        };
        if !usable {
            let mut names = (self.used.len()..).map(|number| format!("call_{number}"));
            call.id = names.find(|name| self.used.insert(name.clone())).unwrap_or_default().into();
            tally.add("tool call ids replaced because they were missing, repeated or malformed");
        }
        !usable
    }
}
