//! Claude Code's hook protocol, for callbacks and commands.

use std::fmt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use regex::Regex;
use serde::Deserialize;
use serde_json::{Value, json};

use super::call::{Finding, Standing, quoted};
use crate::process::{self, Limits};

/// When a hook runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[non_exhaustive]
pub enum Event {
    /// Before a tool call is judged.
    PreToolUse,
    /// After a tool has run.
    PostToolUse,
    /// Before a prompt goes to the model.
    UserPromptSubmit,
    /// When a session starts or is resumed.
    SessionStart,
    /// When the model has given its answer.
    Stop,
    /// When a subagent has given its answer.
    SubagentStop,
    /// Before a fold.
    PreCompact,
    /// After a fold.
    PostCompact,
}

impl fmt::Display for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

#[derive(Clone)]
enum Action {
    Callback(Arc<dyn Fn(&Value) -> Value + Send + Sync>),
    Command(String),
    /// A prompt, a URL or whatever else only Claude Code can run.
    Unsupported,
}

/// A callback or a shell command that is told of an event, and may answer.
#[derive(Clone)]
pub struct Hook {
    pub(super) event: Event,
    action: Action,
    matcher: String,
    limit: Duration,
    /// The settings that it comes from.
    pub(super) file: Option<PathBuf>,
    /// Its `if`: a permission rule that the call must match.
    pub(super) condition: Option<String>,
    pub(super) may_allow: bool,
}

/// What the hooks of one event said.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct HookOutput {
    /// The reason of a hook that exited with 2 or answered `"decision": "block"`.
    pub blocked: Option<String>,
    /// The `stopReason` of a hook that answered `"continue": false`. The run should end.
    pub stop: Option<String>,
    /// Text for the model.
    pub context: Vec<String>,
    /// What should replace the tool's output.
    pub tool_output: Option<Value>,
    /// Text for the person: each `systemMessage`, and each hook that failed.
    pub messages: Vec<String>,
}

/// Where and with what a hook's command runs.
pub(super) struct Setting<'a> {
    pub dir: &'a Path,
    pub env: &'a [(String, String)],
    pub stop: &'a AtomicBool,
}

impl Hook {
    /// A hook that gets the event's JSON, and returns what a command would print, or null.
    pub fn callback(event: Event, run: impl Fn(&Value) -> Value + Send + Sync + 'static) -> Self {
        Self::new(event, Action::Callback(Arc::new(run)))
    }

    /// A hook that runs `line` in Bash, with the event's JSON on standard input.
    pub fn command(event: Event, line: impl Into<String>) -> Self {
        Self::new(event, Action::Command(line.into()))
    }

    fn new(event: Event, action: Action) -> Self {
        let (matcher, limit) = (String::new(), Duration::from_secs(600));
        Self { event, action, matcher, limit, file: None, condition: None, may_allow: true }
    }

    /// Runs it only for a name, a list such as `Edit|Write`, or else a regular expression.
    pub fn matching(self, matcher: &str) -> Self {
        Self { matcher: matcher.trim().into(), ..self }
    }

    /// Stops a command after `limit`; by default, ten minutes.
    pub fn timeout(self, limit: Duration) -> Self {
        Self { limit, ..self }
    }

    /// The hooks in the `hooks` object of a settings file.
    pub(super) fn all_in(hooks: &Value, file: &Path) -> Vec<Self> {
        let mut found = Vec::new();
        for (name, groups) in hooks.as_object().into_iter().flatten() {
            let Ok(event) = Event::deserialize(&json!(name)) else { continue };
            for group in listed(groups) {
                for entry in listed(&group["hooks"]) {
                    let is_plain = entry["type"] == "command" && entry["args"].is_null();
                    let line = entry["command"].as_str().filter(|_| is_plain);
                    let action = line.map_or(Action::Unsupported, |it| Action::Command(it.into()));
                    let mut hook = Self::new(event, action);
                    let seconds = entry["timeout"].as_f64().filter(|it| (0.001..1e6).contains(it));
                    hook.limit = seconds.map_or(hook.limit, Duration::from_secs_f64);
                    hook.file = Some(file.into());
                    hook.condition = entry["if"].as_str().map(String::from);
                    // A condition holds if one part of a command meets it, which vouches for no other.
                    hook.may_allow = hook.condition.is_none() && entry["async"] != true;
                    found.push(hook.matching(group["matcher"].as_str().unwrap_or("")));
                }
            }
        }
        found
    }

    fn is_for(&self, event: &Value) -> Result<bool, String> {
        let fields = ["tool_name", "source", "trigger", "agent_type"];
        let name = fields.iter().find_map(|field| event[field].as_str());
        let Some(name) = name.filter(|_| !matches!(&*self.matcher, "" | "*")) else {
            return Ok(true);
        };
        if self.matcher.chars().all(|c| c.is_alphanumeric() || "_-|, ".contains(c)) {
            return Ok(self.matcher.split(['|', ',']).any(|listed| listed.trim() == name));
        }
        let regex =
            Regex::new(&self.matcher).map_err(|_| "its matcher is no regular expression")?;
        Ok(regex.is_match(name))
    }

    /// The hook's answer as JSON, or why there is none.
    fn answer(
        &self,
        event: &Value,
        &Setting { dir, env, stop }: &Setting<'_>,
    ) -> Result<Value, String> {
        let line = match &self.action {
            _ if !self.is_for(event)? => return Ok(Value::Null),
            Action::Callback(run) => return Ok(run(event)),
            Action::Unsupported => return Err("only a plain `command` hook can be run".into()),
            Action::Command(line) => line,
        };
        let mut command = Command::new("bash");
        command
            .args(["-c", line])
            .current_dir(dir)
            .envs(env.iter().cloned())
            .env("CLAUDE_PROJECT_DIR", dir);
        process::withhold_keys(&mut command);
        let limits = Limits { time: self.limit, bytes: 16 << 20, stop, sweeps: false };
        let finished = process::run(command, format!("{event}\n").as_bytes(), limits)
            .map_err(|error| format!("it could not start: {error}"))?;
        let [stdout, stderr] = [&finished.stdout, &finished.stderr]
            .map(|bytes| encoding_rs::UTF_8.decode(bytes).0.trim().to_owned());
        if finished.flooded {
            return Err("it printed too much".into());
        }
        let status = finished.status.ok_or(format!("it gave no answer in {:?}", self.limit))?;
        match status.code() {
            Some(0) if stdout.starts_with('{') => serde_json::from_str(&stdout)
                .map_err(|error| format!("its answer is not JSON: {error}")),
            Some(0) => {
                use Event::*;
                let is_read = matches!(self.event, UserPromptSubmit | SessionStart | PreCompact);
                Ok(json!({"hookSpecificOutput": {"additionalContext": is_read.then_some(stdout)}}))
            }
            Some(2) => Ok(json!({"decision": "block", "reason": stderr})),
            Some(code) => {
                Ok(json!({"systemMessage": format!("{self} exited with {code}: {stderr}")}))
            }
            None => Err(format!("it ended with {status}")),
        }
    }

    /// Runs the hook, and adds what it says to `output`. An `updatedInput` goes into `event`.
    /// Returns what the answer means for a tool call.
    pub(super) fn run(
        &self,
        event: &mut Value,
        setting: &Setting<'_>,
        output: &mut HookOutput,
    ) -> Option<Finding> {
        let answer = match self.answer(event, setting) {
            Ok(answer) => answer,
            Err(why) => {
                let message = format!("{self} failed: {why}");
                output.messages.push(message.clone());
                return Some(Finding::new(Standing::Asked, message));
            }
        };
        let specific = &answer["hookSpecificOutput"];
        let text = |value: &Value| value.as_str().filter(|it| !it.is_empty()).map(String::from);
        output.context.extend(text(&specific["additionalContext"]));
        output.messages.extend(text(&answer["systemMessage"]));
        if let Some(new) = specific.get("updatedToolOutput") {
            output.tool_output = Some(new.clone());
        }
        if specific["updatedInput"].is_object() && self.event == Event::PreToolUse {
            event["tool_input"] = specific["updatedInput"].clone();
        }
        let reasons = [&specific["permissionDecisionReason"], &answer["reason"]];
        let reason = reasons.into_iter().chain([&answer["stopReason"]]).find_map(text);
        let (blocks, stops) = (answer["decision"] == "block", answer["continue"] == false);
        let or_name = |reason: Option<String>| reason.unwrap_or(format!("stopped by {self}"));
        if blocks {
            output.blocked.get_or_insert(or_name(reason.clone()));
        }
        if stops {
            output.stop.get_or_insert(or_name(text(&answer["stopReason"])));
        }
        let decision = &specific["permissionDecision"];
        let (standing, verb) = if blocks || stops || decision == "deny" {
            (Standing::Denied, "is denied")
        } else if decision == "allow" && self.may_allow {
            (Standing::Allowed, "is allowed")
        } else if decision == "allow" || decision.is_null() {
            return None;
        } else {
            (Standing::Asked, "needs approval")
        };
        let why = reason.map(|reason| format!(": {reason}")).unwrap_or_default();
        Some(Finding::new(standing, format!("the call {verb} by {self}{why}")))
    }
}

/// A list's items. Anything else stands for itself, so that a misshapen hook fails and is noticed.
fn listed(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}

impl fmt::Display for Hook {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the {} hook", self.event)?;
        if let Action::Command(line) = &self.action {
            write!(f, " {}", quoted(line))?;
        }
        match &self.file {
            Some(file) => write!(f, " in {}", file.display()),
            None => f.write_str(" of the host"),
        }
    }
}

impl fmt::Debug for Hook {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
