//! Which definitions wait behind the search tool, and which the history has called for.

use std::collections::BTreeMap;

use foldhash::HashSet;
use regex::RegexSet;
use serde::{Deserialize, Serialize};

use super::catalog::{glob_source, split_name};
use crate::conversation::{Content, Conversation, Message, Part, Tool};
use crate::json::Document;

/// The JSON schema of the search tool's arguments.
pub(crate) const SEARCH_SCHEMA: &str = r#"{"type":"object","properties":{"query":{"type":"string","description":"Words for what you need, select:name1,name2, or a pattern such as *issue*"},"limit":{"type":"integer","description":"Default 5"}},"required":["query"]}"#;
/// The most bytes that the search tool's description spends on what there is to find.
const OVERVIEW_BYTES: usize = 700;
/// How many tools stay loaded that a search found and the model has not called.
const MOST_UNUSED: usize = 25;
const LOADED: &str = "Loaded tools: ";

/// When and how tool definitions are deferred behind one search tool.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Deferral {
    /// Definitions of up to this many tokens in all are left as they are.
    pub threshold: usize,
    /// The names of tools that always load; `*` stands for anything.
    pub always_load: Vec<String>,
    /// Use the portable form even where the provider has its own.
    pub portable: bool,
}

impl Default for Deferral {
    fn default() -> Self {
        Self { threshold: 10_000, always_load: Vec::new(), portable: false }
    }
}

impl Deferral {
    /// The name of the tool that the host must answer.
    pub const TOOL_NAME: &str = "tool_search";

    /// Defers only definitions of more than this many tokens in all.
    pub fn threshold(mut self, tokens: usize) -> Self {
        self.threshold = tokens;
        self
    }

    /// Never defers the tools called `name`, in which `*` stands for anything.
    pub fn always_load(mut self, name: impl Into<String>) -> Self {
        self.always_load.push(name.into());
        self
    }

    /// Uses the portable form even where the provider has its own, as a gateway may need.
    pub fn portable(mut self) -> Self {
        self.portable = true;
        self
    }

    /// For each tool, whether it may be deferred. A provider's own tools have no schema, and stay.
    pub(crate) fn candidates(&self, conversation: &Conversation<'_>) -> Vec<bool> {
        let always = RegexSet::new(self.always_load.iter().map(|glob| glob_source(glob)));
        let always = always.unwrap_or_default();
        let may_wait = |tool: &Tool<'_>| {
            tool.schema.is_some() && !always.is_match(&tool.name) && !is_marked(tool.raw)
        };
        conversation.tools.iter().map(may_wait).collect()
    }
}

/// Whether a definition itself asks to be loaded always.
fn is_marked(definition: &str) -> bool {
    (definition.contains("defer_loading") || definition.contains("alwaysLoad"))
        && Document::parse(definition).is_ok_and(|document| {
            let root = document.root();
            root.get("defer_loading").raw() == "false"
                || root.get("_meta").get("anthropic/alwaysLoad").is_true()
        })
}

/// Tells the model what the search tool does, and roughly what it can find.
pub(crate) fn search_description<'n>(names: impl Iterator<Item = &'n str>) -> String {
    let (mut servers, mut loose) = (BTreeMap::<_, usize>::new(), Vec::new());
    for name in names {
        match split_name(name) {
            ("", _) => loose.push(name.to_owned()),
            (server, _) => *servers.entry(server).or_default() += 1,
        }
    }
    let count = servers.values().sum::<usize>() + loose.len();
    let mut all: Vec<_> = servers.iter().map(|(name, tools)| format!("{name} ({tools})")).collect();
    all.extend(loose);
    // Neighbours are alike, so an even sample says more than the first few.
    let step = all.iter().map(|name| name.len() + 2).sum::<usize>().div_ceil(OVERVIEW_BYTES).max(1);
    let sample: Vec<_> = all.into_iter().step_by(step).collect();
    format!(
        "Finds and loads tools, which can then be called. {count} are not shown until you search for them, such as: {}.",
        sample.join(", ")
    )
}

/// The search tool's answer in the portable form, which [`Loads`] reads back.
pub(crate) fn loaded_text(names: &[String]) -> String {
    match names {
        [] => "No tool matches. Try other words.".into(),
        _ => format!("{LOADED}{}; call them directly.", names.join(", ")),
    }
}

/// A tool that a history has found or called.
pub(crate) struct Load {
    pub name: String,
    /// The message that first did.
    pub at: usize,
    /// The last message that called it.
    pub used: Option<usize>,
    /// Whether that first message put its definition in the context, in the provider's own way.
    pub native: bool,
}

/// The tools that a history has found or called, in the order in which it did.
#[derive(Default)]
pub(crate) struct Loads(pub Vec<Load>);

impl Loads {
    /// Adds those of `history`, which follows whatever was read before.
    pub fn read(&mut self, history: &[Message<'_>]) {
        let mut searches = HashSet::default();
        for (at, message) in history.iter().enumerate() {
            for part in &message.parts {
                match &part.content {
                    Content::Call(call) if call.name == Deferral::TOOL_NAME => {
                        searches.insert(&*call.id);
                    }
                    Content::Call(call) => self.add(&call.name, at, false).used = Some(at),
                    // Only the search tool's own results count: any other could be made to say so.
                    Content::Result(result)
                        if result.name == Deferral::TOOL_NAME
                            || (result.name.is_empty() && searches.remove(&*result.id)) =>
                    {
                        let texts = result.parts.iter().filter_map(Part::as_text);
                        let lists =
                            texts.filter_map(|text| text.split_once(LOADED)?.1.split_once(';'));
                        self.found(lists.flat_map(|(names, _)| names.split(", ")), at);
                    }
                    _ => {}
                }
                for name in native_loads(part) {
                    self.add(&name, at, true);
                }
            }
        }
    }

    fn add(&mut self, name: &str, at: usize, native: bool) -> &mut Load {
        let index = self.0.iter().position(|load| load.name == name).unwrap_or_else(|| {
            self.0.push(Load { name: name.into(), at, used: None, native });
            self.0.len() - 1
        });
        &mut self.0[index]
    }

    /// A search changes the tools anyway, so that is when the oldest unused ones go.
    fn found<'n>(&mut self, names: impl Iterator<Item = &'n str>, at: usize) {
        let names: HashSet<_> = names.inspect(|name| _ = self.add(name, at, false)).collect();
        let is_idle = |load: &Load| !load.native && load.used.is_none();
        let mut excess = self.0.iter().filter(|it| is_idle(it)).count().saturating_sub(MOST_UNUSED);
        self.0.retain(|load| {
            let goes = excess > 0 && is_idle(load) && !names.contains(&*load.name);
            excess -= usize::from(goes);
            !goes
        });
    }
}

/// The tools that `part` puts in the context in a provider's own way.
fn native_loads(part: &Part<'_>) -> Vec<String> {
    let names = |leaf: &Part<'_>| match &leaf.content {
        Content::ToolReference(name) => vec![name.to_string()],
        Content::Other { kind, .. } if kind == "tool_search_output" => {
            let Ok(item) = Document::parse(leaf.raw) else { return Vec::new() };
            item.root().get("tools").items().map(|tool| tool.get("name").text().into()).collect()
        }
        _ => Vec::new(),
    };
    part.leaves().iter().flat_map(names).collect()
}
