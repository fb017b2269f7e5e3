//! Answers a reply's calls: the gate, then the tool, then its hooks, then the window's share.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::PoisonError;

use serde_json::{Value, json};

use super::agent::{Agent, SHARE};
use super::run::{Halt, guarded};
use super::tools::{self, found_tools};
use super::{Block, Denial, Tool, ToolUse};
use crate::Recall;
use crate::conversation::Cut;
use crate::gate::{Call, Decision, Event};
use crate::slice::Slicer;
use crate::tokens::Counter;
use crate::tools::Deferral;
use crate::workspace::{Activity, Kind};

const MOST_AT_ONCE: usize = 8;
/// The bounds on the tokens in one result.
const RESULT_TOKENS: (usize, usize) = (300, 25_000);
/// Enough tokens for the mark above a slice.
const MARK: usize = 100;
/// The arguments that say what a call was looking for.
const PURPOSE: [&str; 3] = ["description", "pattern", "query"];

/// A call that the gate has let through, with the arguments that hooks left it.
struct Admitted<'t> {
    tool: &'t Tool,
    call: ToolUse,
    context: Vec<String>,
}

impl Agent<'_> {
    /// Gives each of `calls` a result, in order. Neighbours that only read run side by side.
    pub(super) fn answer_calls(
        &mut self,
        calls: &[ToolUse],
        faults: &BTreeMap<String, String>,
    ) -> Result<(), Halt> {
        let reads = |call: &ToolUse| self.tool(call).is_none_or(|tool| tool.is_read_only);
        let runs = calls.chunk_by(|one, next| reads(one) && reads(next));
        let batches: Vec<_> = runs.flat_map(|run| run.chunks(MOST_AT_ONCE)).collect();
        if !calls.iter().all(reads) {
            // After a power cut the session must still know of what may have been changed.
            self.session.iter().try_for_each(|session| session.sync())?;
        }
        for batch in batches {
            let admit = |call: &ToolUse| match faults.get(&call.id) {
                Some(fault) => Err(fault.clone()),
                None => self.admit(call),
            };
            let admitted: Vec<_> = batch.iter().map(admit).collect();
            let answers: Vec<_> = std::thread::scope(|scope| {
                let mut answers = admitted.into_iter().map(|it| || self.execute(it?));
                let first = answers.next();
                let others: Vec<_> = answers.map(|answer| scope.spawn(answer)).collect();
                let others = others
                    .into_iter()
                    .map(|it| it.join().unwrap_or(Err("A hook panicked.".into())));
                first.map(|answer| answer()).into_iter().chain(others).collect()
            });
            for (call, answer) in batch.iter().zip(answers) {
                self.tell(Block::result(call, answer))?;
            }
        }
        Ok(())
    }

    fn tool(&self, call: &ToolUse) -> Option<&Tool> {
        self.tools.iter().find(|tool| tool.alias() == call.name)
    }

    fn go_on(&self) -> Result<(), String> {
        self.run.stopped().map_or(Ok(()), |reason| Err(format!("The call was not run: {reason}.")))
    }

    fn admit(&self, call: &ToolUse) -> Result<Admitted<'_>, String> {
        self.go_on()?;
        let tool = self.tool(call);
        if tool.is_none() && !self.gate.removes(&call.name) {
            return Err(format!("There is no tool called {}.", call.name));
        }
        let name = tool.map_or(&call.name, |tool| &tool.name);
        let input = self.with_full_path(name, &call.input);
        let verdict = self.gate.decide(&Call::new(name, &input).with_id(&call.id));
        self.run.heed(&verdict.hooks);
        self.go_on()?;
        let reason = match (verdict.decision, tool) {
            (Decision::Allow, Some(tool)) => {
                let input = verdict.updated_input.unwrap_or(input);
                let call = ToolUse { input, ..call.clone() };
                return Ok(Admitted { tool, call, context: verdict.hooks.context });
            }
            (Decision::Ask, _) => {
                format!("it needs approval, and there is nobody to ask ({})", verdict.reason)
            }
            _ => verdict.reason,
        };
        let reason = self.client.hide_key(&reason).into_owned();
        let answer = format!("Permission denied: {reason}");
        let (tool_name, tool_use_id, tool_input) =
            (name.clone(), call.id.clone(), call.input.clone());
        self.run.tally().denials.push(Denial { tool_name, tool_use_id, tool_input, reason });
        Err(answer)
    }

    /// Hooks expect a file's path in full, and a model may start it with `~`.
    fn with_full_path(&self, tool: &str, input: &Value) -> Value {
        let field = if tool == "Grep" { "path" } else { "file_path" };
        let mut input = input.clone();
        if let ("Read" | "Write" | "Edit" | "Grep", Some(path)) = (tool, input[field].as_str()) {
            let home = self.window.settings().workspace.as_ref().and_then(|it| it.places.home());
            let full = match (Path::new(path).strip_prefix("~"), home) {
                (Ok(inside), Some(home)) => home.join(inside),
                _ => self.run.options.cwd.join(path),
            };
            input[field] = full.to_string_lossy().into();
        }
        input
    }

    /// The conversation of the archive that holds this agent's sliced results in full.
    pub(super) fn shelf(&self) -> String {
        let id = &self.run.id;
        self.parent.as_ref().map_or(id.clone(), |call| format!("{id}/{call}"))
    }

    fn execute(&self, Admitted { tool, call, mut context }: Admitted<'_>) -> Result<Value, String> {
        self.go_on()?;
        let output = guarded(|| (tool.handler)(self, &call));
        let (mut text, is_error) = match output
            .unwrap_or_else(|panic| Err(format!("The tool {panic}").into()))
        {
            Ok(message) if tool.name == Deferral::TOOL_NAME => return Ok(found_tools(&message)),
            Ok(text) => (text, false),
            Err(error) => (error.to_string(), true),
        };
        text = self.client.hide_key(&text).into();
        let input = json!({
            "tool_name": tool.name,
            "tool_input": call.input,
            "tool_use_id": call.id,
            "tool_response": text,
            "is_error": is_error,
        });
        let hooks = self.fire(Event::PostToolUse, input);
        if let Some(replaced) = &hooks.tool_output {
            text = self.client.hide_key(&tools::text_of(replaced)).into();
        }
        text = self.within_share(tool, &call, text);
        if !is_error && ["Read", "Write", "Edit"].contains(&&*tool.name) {
            context.extend(self.instructions_for(&call));
        }
        context.extend(hooks.context.into_iter().chain(hooks.blocked));
        for note in context {
            text.extend(["\n", self.reminder(&note).text().unwrap_or_default()]);
        }
        if is_error { Err(text) } else { Ok(text.into()) }
    }

    /// The rules and the subfolders' instructions that the call's file is the first to bring in.
    /// The window would add them only at its next fold.
    fn instructions_for(&self, call: &ToolUse) -> Vec<String> {
        let files = call.input["file_path"].as_str().into_iter().map(Into::into).collect();
        let activity = Activity { files, ..Activity::default() };
        let workspace = self.window.settings().workspace.as_ref();
        let loaded = workspace.and_then(|it| it.load_for(&activity).ok()).map(|state| state.loaded);
        let mut known = self.instructions.lock().unwrap_or_else(PoisonError::into_inner);
        let items = loaded.into_iter().flatten().filter(|item| {
            matches!(item.kind, Kind::Instructions | Kind::Import | Kind::Rule)
                && known.insert(item.path.clone())
        });
        items.map(|item| format!("Instructions in {}:\n{}", item.name, item.text)).collect()
    }

    /// The tokens that a slice may have, so that it fits with its mark.
    pub(super) fn slice_budget(&self) -> usize {
        (self.budget / SHARE).clamp(RESULT_TOKENS.0, RESULT_TOKENS.1) - MARK
    }

    pub(super) fn fits(&self, text: &str) -> bool {
        self.counter.count_up_to(text, self.slice_budget() + MARK).is_some()
    }

    /// `text` itself if it is short, or else a slice under the handle of the archived whole.
    fn within_share(&self, tool: &Tool, call: &ToolUse, text: String) -> String {
        if text.trim().is_empty() {
            return "[No output]".into();
        }
        // What was recalled has a budget of its own, and a skill is to be followed in full.
        if [Recall::TOOL_NAME, "Skill"].contains(&&*tool.name) || self.fits(&text) {
            return text;
        }
        // Where the archive fails, the history holds it all until the next fit reports why.
        let Ok(handle) = self.window.archive_text(&self.shelf(), &tool.name, &text) else {
            return text;
        };
        let purpose = PURPOSE.iter().filter_map(|&key| call.input[key].as_str());
        let slice = purpose
            .fold(Slicer::new(&self.counter), Slicer::query)
            .slice(&text, self.slice_budget());
        let recall =
            self.tools.iter().map(|tool| &*tool.name).find(|name| *name == Recall::TOOL_NAME);
        let what = format!("from {} lines, {} bytes", text.lines().count(), text.len());
        format!("{}\n{}", Cut::mark(&what, handle, recall), slice.text)
    }
}
