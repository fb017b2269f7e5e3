//! Defers tool definitions behind one search tool, and answers that tool.

mod rewrite;

use std::sync::Arc;

use super::plan::Halt;
use super::{Error, Fitted, Window};
use crate::budget::{Cost, Meter};
use crate::conversation::{Content, Message, Part, Plan, Role, Stamp, Tool, ToolResult};
use crate::json::{Document, Object, array};
use crate::tools::{Catalog, Deferral, Definition, Loads, Ranker, loaded_text};
use crate::wire::{Format, Request};
use rewrite::{Form, Rewrite};

const USUAL_LIMIT: usize = 5;
const LARGEST_LIMIT: usize = 20;
/// A tenth of the budget, up to a limit, is held back for used tools that a fold would unload.
const CARRIED_SHARE: usize = 10;
const MOST_CARRIED: usize = 10_000;

/// The answer to the model's call of the search tool.
#[derive(Clone, Debug)]
pub struct FoundTools {
    names: Vec<String>,
    /// Their definitions, as the request has them.
    definitions: Vec<String>,
    form: Form,
    format: Format,
}

impl FoundTools {
    /// The tools that were found, best first.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// The answer as text, for a host that writes the result itself. It loads the tools in the
    /// portable way, which costs the cached prefix; [`message`](Self::message) spares it if it can.
    pub fn text(&self) -> String {
        loaded_text(&self.names)
    }

    /// The message that answers the call with this id, as JSON in the request's format.
    pub fn message(&self, call_id: &str) -> String {
        match self.form {
            Form::Anthropic if !self.names.is_empty() => {
                let reference =
                    |name: &String| Object::typed("tool_reference").str("tool_name", name).end();
                let result = Object::typed("tool_result")
                    .str("tool_use_id", call_id)
                    .raw("content", array(self.names.iter().map(reference)));
                Object::new().str("role", "user").raw("content", array([result.end()])).end()
            }
            Form::Responses => Object::typed("tool_search_output")
                .str("call_id", call_id)
                .str("execution", "client")
                .str("status", "completed")
                .raw("tools", array(self.definitions.iter().map(|it| rewrite::deferred(it))))
                .end(),
            _ => {
                let (id, name) = (call_id.into(), Deferral::TOOL_NAME.into());
                let parts = vec![Part::text(self.text())];
                let result = Content::Result(ToolResult { id, name, parts, ..Default::default() });
                self.format.write(&Message::new(Role::User, vec![Part::new(result)])).concat()
            }
        }
    }
}

impl Window {
    /// Defers tool definitions behind one search tool, once they are over the threshold.
    ///
    /// The host goes on giving [`fit`](Self::fit) all of its tools, and must answer each call of
    /// [`Deferral::TOOL_NAME`] with [`search_tools`](Self::search_tools).
    pub fn defer_tools(mut self, deferral: Deferral) -> Self {
        self.settings.deferral = Some(deferral);
        self
    }

    /// Answers the model's call of the search tool. `request` is the host's own, with all of its
    /// tools. An `Err` is worded for the model, as an error result.
    pub fn search_tools(&self, request: &str, arguments: &str) -> Result<FoundTools, String> {
        self.find_tools(request, arguments, None)
    }

    /// As [`search_tools`](Self::search_tools), with the host's own ranker.
    pub fn search_tools_with(
        &self,
        request: &str,
        arguments: &str,
        ranker: Arc<dyn Ranker>,
    ) -> Result<FoundTools, String> {
        self.find_tools(request, arguments, Some(ranker))
    }

    fn find_tools(
        &self,
        request: &str,
        arguments: &str,
        ranker: Option<Arc<dyn Ranker>>,
    ) -> Result<FoundTools, String> {
        let arguments = Document::parse(arguments)
            .map_err(|error| format!("The arguments are not JSON: {error}"))?;
        let query = arguments.root().get("query").text();
        if query.trim().is_empty() {
            return Err("Give a query.".into());
        }
        let usual = if query.starts_with("select:") { LARGEST_LIMIT } else { USUAL_LIMIT };
        let limit = arguments.root().get("limit").count().unwrap_or(usual).clamp(1, LARGEST_LIMIT);
        let request = Request::parse(request.trim_start_matches('\u{feff}'), self.settings.format)
            .map_err(|error| error.to_string())?;
        let rewrite = self.rewrite(&request, &self.meter_for(&request));
        let catalog = Catalog::new(rewrite.candidates().map(Definition::of).collect());
        let catalog = ranker.into_iter().fold(catalog, Catalog::ranker);
        let names: Vec<_> =
            catalog.search(&query, limit).iter().map(|it| it.name.clone()).collect();
        let raw = |name: &String| Some(rewrite.candidate(name)?.raw.into());
        let definitions = names.iter().filter_map(raw).collect();
        Ok(FoundTools { names, definitions, form: rewrite.form, format: request.format })
    }

    fn meter_for(&self, request: &Request<'_>) -> Meter {
        self.meter(request.conversation.model.as_deref(), request.format)
    }

    fn rewrite<'r, 'a>(&self, request: &'r Request<'a>, meter: &Meter) -> Rewrite<'r, 'a> {
        Rewrite::new(request, &self.settings.deferral.clone().unwrap_or_default(), meter.lineage())
    }

    /// Defers the tools of `text`, and has `fit` fit the result with a window that defers nothing.
    pub(super) fn fit_deferring(
        &self,
        text: &str,
        fit: impl Fn(&Self, &str) -> Result<Fitted, Halt>,
    ) -> Result<Fitted, Halt> {
        let mut plain = self.clone();
        let threshold = plain.settings.deferral.take().map_or(usize::MAX, |it| it.threshold);
        let request = Request::parse(text.trim_start_matches('\u{feff}'), self.settings.format)?;
        let (conversation, meter) = (&request.conversation, self.meter_for(&request));
        let rewrite = self.rewrite(&request, &meter);
        let tax: Cost = conversation.tools.iter().map(|tool| meter.tool(tool)).sum();
        // A request that has a tool search already is the host's own affair, or was deferred here.
        let searches = |tool: &Tool<'_>| tool.deferred || tool.name == Deferral::TOOL_NAME;
        if tax.tokens <= threshold
            || rewrite.candidates().next().is_none()
            || conversation.tools.iter().any(searches)
        {
            return fit(&plain, text);
        }

        let mut loads =
            self.folded_loads(&request)?.map_or_else(Loads::default, |(loads, _)| loads);
        loads.0.iter_mut().for_each(|load| load.at = 0);
        loads.read(&conversation.messages[conversation.head()..]);
        let shown =
            || loads.0.iter().filter(|it| !it.native && rewrite.candidate(&it.name).is_some());
        let mut names: Vec<_> = shown().map(|load| &*load.name).collect();
        let mut deferred = rewrite.with_tools(&request, &names);
        // Thinking is bound to the tools that were loaded when it was produced.
        let changed = shown().map(|load| load.at + 1).max();
        if let Some(made_at) = changed.filter(|_| meter.lineage().binds_thinking()) {
            let stale = Plan { made_at, ..Plan::default() };
            deferred =
                Request::parse(&deferred, Some(request.format))?.apply(&stale, meter.lineage());
        }
        let budget = self.settings.budget_for(&meter.model, conversation.options.max_output)?;
        let held_back = match rewrite.form {
            Form::Portable => 0,
            _ => MOST_CARRIED.min(budget / CARRIED_SHARE),
        };
        plain.settings.budget = Some(budget - held_back);
        let mut fitted = fit(&plain, &deferred)?;
        fitted.budget += held_back;
        fitted.before = cost(&request, &meter);
        if !loads.0.iter().any(|load| load.native) {
            return Ok(fitted);
        }

        // A fold unloads the tools whose references it drops. Those used by then move to `tools`,
        // the most recently used first, and nothing after the fold changes that choice.
        let result = Request::parse(&fitted.body, Some(request.format))?;
        let Some((Loads(mut dropped), replaced)) = self.folded_loads(&result)? else {
            return Ok(fitted);
        };
        dropped.retain(|load| load.native && load.at < replaced && load.used.is_some());
        dropped.sort_by_key(|load| std::cmp::Reverse(load.used));
        let mut room = held_back;
        for tool in dropped.iter().filter_map(|load| rewrite.candidate(&load.name)) {
            if let Some(left) = room.checked_sub(meter.tool(tool).bound) {
                room = left;
                names.push(&tool.name);
            }
        }
        let body = rewrite.with_tools(&result, &names);
        fitted.after = cost(&Request::parse(&body, Some(request.format))?, &meter);
        fitted.body = body;
        Ok(fitted)
    }

    /// The loads in the originals of the fold that `request` holds, and how many messages it replaces.
    fn folded_loads(&self, request: &Request<'_>) -> Result<Option<(Loads, usize)>, Error> {
        let history = &request.conversation.messages[request.conversation.head()..];
        let Some((_, stamp)) = Stamp::find(history) else { return Ok(None) };
        let Some((format, list)) = self.originals(stamp.handle)? else { return Ok(None) };
        let mut loads = Loads::default();
        loads.read(&Request::parse(&list, Some(format))?.conversation.messages);
        Ok(Some((loads, stamp.replaces)))
    }
}

fn cost(request: &Request<'_>, meter: &Meter) -> Cost {
    let messages = meter.messages(&request.conversation);
    meter.fixed(&request.conversation) + messages.iter().map(|weight| weight.1).sum()
}
