//! Writes a request's tools in the deferred form that its provider takes.

use std::borrow::Cow;

use crate::conversation::{Family, Lineage, Tool};
use crate::json::{Document, Object, Splices, Value, array, quote};
use crate::tools::{Deferral, SEARCH_SCHEMA, search_description};
use crate::wire::{Format, Request};

const DECLARATIONS: [&str; 2] = ["functionDeclarations", "function_declarations"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Form {
    /// Deferred tools stay in `tools` with `defer_loading`, and a reference loads one.
    Anthropic,
    /// A `tool_search` tool that the client runs, whose output carries the definitions.
    Responses,
    /// Deferred tools are left out, and loaded ones are added at the end.
    Portable,
}

pub(super) struct Rewrite<'r, 'a> {
    pub form: Form,
    request: &'r Request<'a>,
    /// For each tool, whether it may be deferred.
    may_wait: Vec<bool>,
}

impl<'r, 'a> Rewrite<'r, 'a> {
    pub fn new(request: &'r Request<'a>, deferral: &Deferral, model: Lineage) -> Self {
        let form = match request.format {
            _ if deferral.portable => Form::Portable,
            Format::Anthropic if model.since(Family::Claude, 4, 5) => Form::Anthropic,
            Format::OpenAiResponses if model.since(Family::OpenAi, 5, 4) => Form::Responses,
            _ => Form::Portable,
        };
        let tools = &request.conversation.tools;
        let (recall, listed) =
            (crate::recall::name_in(tools), request.root().get("tools").exists());
        let candidates = deferral.candidates(&request.conversation).into_iter().zip(tools);
        let may_wait = candidates.map(|(may, tool)| may && listed && Some(&*tool.name) != recall);
        Self { form, request, may_wait: may_wait.collect() }
    }

    fn tools(&self) -> impl Iterator<Item = (&'r Tool<'a>, bool)> {
        self.request.conversation.tools.iter().zip(self.may_wait.iter().copied())
    }

    pub fn candidates(&self) -> impl Iterator<Item = &'r Tool<'a>> {
        self.tools().filter_map(|(tool, may_wait)| may_wait.then_some(tool))
    }

    pub fn candidate(&self, name: &str) -> Option<&'r Tool<'a>> {
        self.candidates().find(|tool| tool.name == name)
    }

    /// `target` with this request's tools, all deferred that may be but for `loaded`.
    pub fn with_tools(&self, target: &Request<'_>, loaded: &[&str]) -> String {
        let root = self.request.root();
        let choice = root.any(&["tool_choice", "toolConfig", "tool_config"]).raw();
        let chosen = self.candidates().filter(|tool| choice.contains(&quote(&tool.name)));
        let chosen = chosen.map(|tool| &*tool.name).filter(|name| !loaded.contains(name));
        let shown: Vec<_> = loaded.iter().copied().chain(chosen).collect();

        let mut list: Vec<Cow<str>> =
            self.tools().filter(|(_, waits)| !waits).map(|(tool, _)| tool.raw.into()).collect();
        list.push(self.search_tool().into());
        let shown_tools = shown.iter().filter_map(|name| self.candidate(name));
        list.extend(shown_tools.map(|tool| unmarked(tool.raw)));
        if self.form == Form::Anthropic {
            let waiting = self.candidates().filter(|tool| !shown.contains(&&*tool.name));
            list.extend(waiting.map(|tool| deferred(tool.raw).into()));
        }
        let tools = match self.request.format {
            Format::Gemini => gemini_tools(root.get("tools"), &list),
            _ => array(list),
        };
        let mut splices = Splices::new(target.root().raw());
        splices.replace(target.root().get("tools").raw(), tools);
        splices.finish()
    }

    fn search_tool(&self) -> String {
        let description = search_description(self.candidates().map(|tool| &*tool.name));
        if self.form == Form::Responses {
            let tool = Object::typed("tool_search").str("execution", "client");
            return tool.str("description", &description).raw("parameters", SEARCH_SCHEMA).end();
        }
        let tool = self.request.format.tool(Deferral::TOOL_NAME, &description, SEARCH_SCHEMA);
        // A deferred tool takes no cache mark, so the search tool takes it over.
        let marked = self.candidates().filter(|tool| tool.raw.contains(CACHE_MARK));
        let marks = marked.filter_map(|tool| {
            Some(Document::parse(tool.raw).ok()?.root().get(CACHE_MARK).raw())
                .filter(|it| !it.is_empty())
        });
        marks.last().map_or(tool.clone(), |mark| with_field(&tool, CACHE_MARK, mark))
    }
}

const CACHE_MARK: &str = "cache_control";

/// Gemini's tools with these declarations, and its own tools as they were.
fn gemini_tools(groups: Value<'_, '_>, list: &[Cow<'_, str>]) -> String {
    let groups = groups.items().chain(groups.is_object().then_some(groups));
    let mut own = Vec::new();
    for (key, value) in groups.flat_map(Value::fields) {
        if !DECLARATIONS.contains(&&*key) {
            own.push(Object::new().raw(&key, value.raw()).end());
        }
    }
    let is_function =
        |json: &&Cow<str>| Document::parse(json).is_ok_and(|it| it.root().get("name").exists());
    own.push(
        Object::new()
            .raw(DECLARATIONS[0], array(list.iter().filter(is_function).map(|it| &**it)))
            .end(),
    );
    array(own)
}

pub(super) fn deferred(definition: &str) -> String {
    with_field(&unmarked(definition), "defer_loading", "true")
}

fn with_field(object: &str, key: &str, json: &str) -> String {
    let mut splices = Splices::new(object);
    splices.add_field(object, key, json);
    splices.finish()
}

fn unmarked(definition: &str) -> Cow<'_, str> {
    let Some(Ok(document)) = definition.contains(CACHE_MARK).then(|| Document::parse(definition))
    else {
        return definition.into();
    };
    let fields = document.root().fields().filter(|(key, _)| key != CACHE_MARK);
    fields.fold(Object::new(), |object, (key, value)| object.raw(&key, value.raw())).end().into()
}
