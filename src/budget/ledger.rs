//! The account of where a request's tokens go.

use std::collections::BTreeMap;

use serde::Serialize;

use super::{Cost, Meter, Segment};
use crate::conversation::{
    Action, Calls, Content, Conversation, Message, Part, Role, Tool, Voice, joined, voices,
};
use crate::wire::Format;

const LARGEST: usize = 10;
const PREVIEW_CHARS: usize = 60;

/// Where a request's tokens go.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Ledger {
    /// The model that the count is for.
    pub model: String,
    /// The counter's name.
    pub counter: String,
    /// Whether the count of text is an estimate. Framing and media always are.
    pub estimated: bool,
    /// The input's tokens: the sum of `segments`.
    pub total_tokens: usize,
    /// The total with its margins, which is what a budget is held against.
    pub upper_bound: usize,
    /// The tokens set aside for the reply.
    pub reserved_output: usize,
    /// The tokens of each segment that has any.
    pub segments: BTreeMap<Segment, usize>,
    /// Tool definitions by MCP server, then by tool. Other tools stand under `host`.
    pub tool_definitions: BTreeMap<String, BTreeMap<String, usize>>,
    /// Results, file reads included, by tool.
    pub tool_results: BTreeMap<String, usize>,
    /// The ten largest items.
    pub largest: Vec<Item>,
    /// Files that were read more than once, the costliest first.
    pub rereads: Vec<Reread>,
    /// The field that points at history held by the server, which is not in these counts.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub server_held: Option<&'static str>,
}

/// One part of a request.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Item {
    /// A path such as `messages[3]`.
    pub place: String,
    /// What kind of content it is.
    pub segment: Segment,
    /// The tool that it defines, calls or comes from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool: Option<String>,
    /// Its size.
    pub tokens: usize,
    /// Its first words, if they were asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub preview: Option<String>,
}

/// A file that was read more than once.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Reread {
    /// The path, as the calls give it.
    pub path: String,
    /// How many times it was read.
    pub reads: usize,
    /// The tokens of all reads but the first.
    pub tokens: usize,
}

/// One line of the account.
#[derive(Clone, Debug)]
pub(crate) struct Entry<'c> {
    /// The index of its message; `None` for the system prompt and the tools.
    pub message: Option<usize>,
    pub segment: Segment,
    pub cost: Cost,
    pub tool: Option<&'c str>,
    /// The file that a result shows.
    pub path: Option<String>,
    pub part: Option<&'c Part<'c>>,
}

fn entry<'c>(
    message: Option<usize>,
    segment: Segment,
    cost: Cost,
    part: Option<&'c Part<'c>>,
) -> Entry<'c> {
    Entry { message, segment, cost, tool: None, path: None, part }
}

fn definition<'c>(message: Option<usize>, tool: &'c Tool<'c>, meter: &Meter) -> Entry<'c> {
    Entry {
        tool: Some(&tool.name),
        ..entry(message, Segment::ToolDefinitions, meter.tool(tool), None)
    }
}

/// The lines of the account. They add up to [`Meter::total`].
pub(crate) fn entries<'c>(conversation: &'c Conversation<'c>, meter: &Meter) -> Vec<Entry<'c>> {
    let mut all = vec![
        entry(None, Segment::System, meter.envelope(conversation), None),
        entry(None, Segment::ToolDefinitions, meter.tool_preamble(conversation), None),
    ];
    all.extend(
        conversation
            .system
            .iter()
            .map(|part| entry(None, Segment::System, meter.part(part), Some(part))),
    );
    all.extend(
        conversation
            .tools
            .iter()
            .filter(|tool| !tool.deferred)
            .map(|tool| definition(None, tool, meter)),
    );
    let messages =
        message_entries(&conversation.messages, conversation.head(), &conversation.tools, meter);
    let ignored = Some(conversation.ignored());
    all.extend(messages.into_iter().filter(|entry| entry.message >= ignored));
    all
}

/// The lines for `messages`, the first `head` of which open the request.
pub(crate) fn message_entries<'c>(
    messages: &'c [Message<'c>],
    head: usize,
    tools: &'c [Tool<'c>],
    meter: &Meter,
) -> Vec<Entry<'c>> {
    let (mut all, calls) = (Vec::new(), Calls::of(messages));
    let loaded = Meter::loaded(tools);
    for (at, message) in messages.iter().enumerate() {
        let (place, first) = (Some(at), all.len());
        for (index, part) in message.parts.iter().enumerate() {
            let whole =
                entry(place, segment(message, part, at < head), Cost::default(), Some(part));
            match &part.content {
                Content::Tools(tools) => {
                    all.extend(tools.iter().map(|tool| definition(place, tool, meter)))
                }
                Content::Call(call) => {
                    all.push(Entry { tool: Some(&call.name), cost: meter.part(part), ..whole })
                }
                Content::Result(result) => {
                    let call = calls.call(messages, (at, index));
                    let path = call.and_then(|call| Some(Action::of(call).shows()?.0.to_owned()));
                    let segment =
                        if path.is_some() { Segment::FileReads } else { Segment::ToolResults };
                    let whole = Entry {
                        segment,
                        path,
                        tool: call.map(|call| &*call.name),
                        cost: meter.part(part),
                        ..whole
                    };
                    let media = result
                        .parts
                        .iter()
                        .filter(|part| matches!(part.content, Content::Media(_)));
                    split(whole, media.map(|part| (Segment::Media, meter.part(part))), &mut all);
                }
                Content::Text(text) if message.role == Role::User => {
                    let others = voices(text)
                        .into_iter()
                        .skip(1)
                        .map(|(voice, span)| (voice.into(), meter.text(span)));
                    split(Entry { cost: meter.part(part), ..whole }, others, &mut all);
                }
                _ => all.push(Entry { cost: meter.part(part), ..whole }),
            }
        }
        match all.get_mut(first) {
            Some(opening) => opening.cost = opening.cost + meter.frame_of(message),
            None => all.push(entry(place, Segment::Host, meter.frame_of(message), None)),
        }
        all.extend(loaded(message).into_iter().map(|tool| definition(place, tool, meter)));
    }
    all
}

/// Adds `whole`, with the shares of it that belong to other segments as entries of their own.
fn split<'c>(
    whole: Entry<'c>,
    shares: impl Iterator<Item = (Segment, Cost)>,
    all: &mut Vec<Entry<'c>>,
) {
    let at = all.len();
    all.push(whole.clone());
    for (segment, share) in shares {
        let rest = &mut all[at].cost;
        let cost =
            Cost { tokens: share.tokens.min(rest.tokens), bound: share.bound.min(rest.bound) };
        *rest = Cost { tokens: rest.tokens - cost.tokens, bound: rest.bound - cost.bound };
        all.push(Entry { segment, cost, path: None, ..whole.clone() });
    }
}

fn segment(message: &Message<'_>, part: &Part<'_>, in_head: bool) -> Segment {
    match (&part.content, message.role) {
        (Content::Thinking { .. }, _) => Segment::Thinking,
        (Content::Media(_), _) => Segment::Media,
        (Content::Compaction { .. }, _) => Segment::Summary,
        (Content::Call(_), _) => Segment::ToolCalls,
        (_, Role::System) if in_head => Segment::System,
        (_, Role::System) => Segment::Instructions,
        (Content::Text(_), Role::Assistant) => Segment::Assistant,
        (Content::Text(text), _) => {
            voices(text).first().map_or(Segment::User, |span| span.0.into())
        }
        _ => Segment::ToolResults,
    }
}

impl From<Voice> for Segment {
    fn from(voice: Voice) -> Self {
        match voice {
            Voice::User => Self::User,
            Voice::Instructions => Self::Instructions,
            Voice::Summary | Voice::Record => Self::Summary,
            Voice::Host => Self::Host,
        }
    }
}

impl Ledger {
    pub(crate) fn new(
        conversation: &Conversation<'_>,
        entries: &[Entry<'_>],
        meter: &Meter,
        format: Format,
        previews: bool,
    ) -> Self {
        let total: Cost = entries.iter().map(|entry| entry.cost).sum();
        let mut ledger = Self {
            model: meter.model.name().into(),
            counter: meter.counter.name().into(),
            estimated: meter.margin > 0.0,
            total_tokens: total.tokens,
            upper_bound: total.bound,
            reserved_output: conversation.options.max_output.unwrap_or(0),
            segments: BTreeMap::new(),
            tool_definitions: BTreeMap::new(),
            tool_results: BTreeMap::new(),
            largest: largest(entries, format, previews),
            rereads: rereads(entries),
            server_held: conversation.options.server_held,
        };
        for entry in entries.iter().filter(|entry| entry.cost.tokens > 0) {
            *ledger.segments.entry(entry.segment).or_default() += entry.cost.tokens;
            let by_tool = match (entry.segment, entry.tool) {
                (Segment::ToolDefinitions, Some(tool)) => {
                    ledger.tool_definitions.entry(server(tool).into()).or_default()
                }
                (Segment::ToolResults | Segment::FileReads, Some(_)) => &mut ledger.tool_results,
                _ => continue,
            };
            *by_tool.entry(entry.tool.unwrap_or_default().into()).or_default() += entry.cost.tokens;
        }
        ledger
    }
}

/// The MCP server in a name such as `mcp__github__get_issue`.
fn server(tool: &str) -> &str {
    tool.strip_prefix("mcp__").and_then(|rest| rest.split("__").next()).unwrap_or("host")
}

fn largest(entries: &[Entry<'_>], format: Format, previews: bool) -> Vec<Item> {
    let mut sorted: Vec<_> =
        entries.iter().filter(|entry| entry.part.is_some() || entry.tool.is_some()).collect();
    sorted.sort_by_key(|entry| std::cmp::Reverse(entry.cost.tokens));
    let item = |entry: &Entry<'_>| Item {
        place: match entry.message {
            Some(at) => format!("{}[{at}]", format.list_name()),
            None => if entry.segment == Segment::System { "system" } else { "tools" }.into(),
        },
        segment: entry.segment,
        tool: entry.tool.map(Into::into),
        tokens: entry.cost.tokens,
        preview: entry.part.filter(|_| previews).map(preview),
    };
    sorted.into_iter().take(LARGEST).map(item).collect()
}

fn preview(part: &Part<'_>) -> String {
    let text = match &part.content {
        Content::Text(text) | Content::Thinking { text, .. } => (&**text).into(),
        Content::Call(call) => (&*call.arguments).into(),
        Content::Result(result) => joined(&result.parts),
        _ => "".into(),
    };
    let words = text.split_whitespace().flat_map(|word| word.chars().chain([' ']));
    words.filter(|c| !c.is_control()).take(PREVIEW_CHARS).collect()
}

fn rereads(entries: &[Entry<'_>]) -> Vec<Reread> {
    let mut files: BTreeMap<&str, (usize, usize)> = BTreeMap::new();
    for (path, entry) in entries.iter().filter_map(|entry| Some((entry.path.as_deref()?, entry))) {
        let (reads, tokens) = files.entry(path).or_default();
        *tokens += if *reads > 0 { entry.cost.tokens } else { 0 };
        *reads += 1;
    }
    let repeated = files.into_iter().filter(|(_, (reads, _))| *reads > 1);
    let mut all: Vec<_> = repeated
        .map(|(path, (reads, tokens))| Reread { path: path.into(), reads, tokens })
        .collect();
    all.sort_by_key(|reread| std::cmp::Reverse(reread.tokens));
    all
}
