//! Answers the events of Claude Code's hooks. Nothing here starts a runtime or a thread pool.

mod compaction;
mod output;

use std::path::Path;

use serde_json::{Value, json};

use super::Project;
use crate::gate::Problem;
use crate::json;

/// What a mark calls the MCP server's tool. Its full name depends on how it was installed.
const RECALL_TOOL: &str = "ctxfold recall";

/// Why an event has no answer. The agent should go on as if there were no hook.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum HookError {
    /// The event is not JSON.
    #[error("the event is not JSON: {0}")]
    Json(#[from] json::SyntaxError),
    /// The event lacks a field.
    #[error("the event has no `{0}`")]
    Missing(&'static str),
    /// The transcript or the workspace cannot be read.
    #[error(transparent)]
    File(#[from] Problem),
    /// The transcript is not a session, or the archive failed.
    #[error(transparent)]
    Window(#[from] crate::Error),
}

/// One event that calls for an answer.
pub struct Hook {
    event: Value,
    task: Task,
}

enum Task {
    Slice(output::Oversized),
    Steer,
    Restore,
}

impl Hook {
    /// Reads an event. `None` if there is nothing to do, as for a tool's output of no more than
    /// `budget` tokens.
    pub fn read(event: &str, budget: usize) -> Result<Option<Self>, HookError> {
        // JavaScript can cut a string inside a surrogate pair, which serde_json would refuse.
        let event = owned(json::Document::parse(event)?.root());
        let task = match field(&event, "hook_event_name")? {
            "PostToolUse" => output::Oversized::find(&event, budget).map(Task::Slice),
            "PreCompact" => Some(Task::Steer),
            "SessionStart" if event["source"] == "compact" => Some(Task::Restore),
            _ => None,
        };
        Ok(task.map(|task| Self { event, task }))
    }

    /// The folder that the agent was in.
    pub fn dir(&self) -> Option<&Path> {
        self.event["cwd"].as_str().map(Path::new)
    }

    /// What to print. Whatever it leaves out is in the project's archive by then.
    pub fn answer(self, project: &Project) -> Result<String, HookError> {
        let Self { event, task } = self;
        let session = field(&event, "session_id")?;
        let transcript = || field(&event, "transcript_path").map(Path::new);
        let (key, value) = match task {
            Task::Steer => return compaction::steer(project, session, transcript()?),
            Task::Slice(output) => ("updatedToolOutput", output.slice(project, session, &event)?),
            Task::Restore => match compaction::restore(project, session, transcript().ok())? {
                context if context.is_empty() => return Ok(context),
                context => ("additionalContext", context.into()),
            },
        };
        let output = json!({"hookEventName": event["hook_event_name"], key: value});
        Ok(json!({"hookSpecificOutput": output}).to_string())
    }
}

fn field<'e>(event: &'e Value, key: &'static str) -> Result<&'e str, HookError> {
    event[key].as_str().ok_or(HookError::Missing(key))
}

fn owned(value: json::Value<'_, '_>) -> Value {
    match value.str() {
        Some(text) => text.into(),
        None if value.is_array() => value.items().map(owned).collect(),
        None if value.is_object() => value.fields().map(|(key, it)| (key, owned(it))).collect(),
        None => serde_json::from_str(value.raw()).unwrap_or_default(),
    }
}
