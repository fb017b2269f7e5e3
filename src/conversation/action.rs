//! What a tool call does, read from the shape of its arguments.
//!
//! Hosts name their tools differently but their parameters much alike, so the shapes work for
//! hosts that are not known here too.

use super::Call;
use crate::json::{Document, Value};

const PATH: &[&str] =
    &["file_path", "path", "filePath", "absolute_path", "notebook_path", "target_file", "filename"];
const OLD: &[&str] = &["old_string", "oldText", "old_str", "old_text", "oldString"];
const NEW: &[&str] = &["new_string", "newText", "new_str", "new_text", "newString"];
const RANGE: &[&str] = &["offset", "limit", "view_range", "start_line", "end_line", "head", "tail"];

/// A change to one file.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Effect {
    pub path: String,
    /// The text that goes; `None` if the whole file is replaced.
    pub old: Option<String>,
    pub new: String,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Action {
    /// Shows one file, or a part of it.
    Read {
        path: String,
        whole: bool,
    },
    Change(Vec<Effect>),
    /// Runs a shell command. `reads` is the file that it only prints.
    Run {
        command: String,
        reads: Option<(String, bool)>,
    },
    /// Replaces the plan: each step with its state.
    Plan(Vec<(String, String)>),
    /// Adds one step to the plan. Its id comes in the result.
    AddStep(String),
    /// Changes the state of the step with this id.
    MoveStep {
        id: String,
        state: String,
    },
    Other,
}

impl Action {
    pub fn of(call: &Call<'_>) -> Self {
        let Ok(document) = Document::parse(&call.arguments) else {
            return patch(&call.arguments).unwrap_or(Self::Other);
        };
        let arguments = document.root();
        let path = arguments.any(PATH).text().into_owned();
        let command = arguments.any(&["command", "cmd"]);
        let commands: Vec<_> = arguments.get("commands").items().filter_map(Value::str).collect();
        if let Some(change) = patch(&arguments.any(&["input", "patch"]).text()) {
            change
        } else if let Some(change) = operation(arguments, &path) {
            change
        } else if !commands.is_empty() {
            let command = commands.join("\n");
            Self::Run { reads: shell_read(&command), command }
        } else if !path.is_empty() {
            on_file(&call.name, path, arguments)
        } else if command.exists() {
            let command = shell_text(command);
            patch(&command).unwrap_or_else(|| Self::Run { reads: shell_read(&command), command })
        } else if let (Some(id), Some(state)) =
            (arguments.get("taskId").str(), arguments.get("status").str())
        {
            Self::MoveStep { id: id.into(), state: state.into() }
        } else if call.name == "TaskCreate" {
            Self::AddStep(arguments.get("subject").text().into())
        } else {
            plan(arguments.any(&["todos", "plan"]))
        }
    }

    /// The file that the result shows, and whether all of it was asked for.
    pub fn shows(&self) -> Option<(&str, bool)> {
        match self {
            Self::Read { path, whole } | Self::Run { reads: Some((path, whole)), .. } => {
                Some((path, *whole))
            }
            _ => None,
        }
    }
}

fn on_file(tool: &str, path: String, arguments: Value<'_, '_>) -> Action {
    let edit = |edit: Value<'_, '_>| {
        let (old, new) = (edit.any(OLD), edit.any(NEW));
        let effect =
            || Effect { path: path.clone(), old: Some(old.text().into()), new: new.text().into() };
        (old.is_string() || new.is_string()).then(effect)
    };
    let edits: Vec<_> =
        arguments.get("edits").items().chain([arguments]).filter_map(edit).collect();
    let verb = format!("{tool} {}", arguments.get("command").text()).to_ascii_lowercase();
    if !edits.is_empty() {
        Action::Change(edits)
    } else if let Some(new) = arguments.any(&["content", "file_text", "contents"]).str() {
        let old = verb.contains("append").then(String::new);
        Action::Change(vec![Effect { path, old, new: new.into() }])
    } else if ["read", "view", "open"].iter().any(|word| verb.contains(word)) {
        Action::Read { path, whole: !arguments.any(RANGE).exists() }
    } else {
        Action::Other
    }
}

fn plan(steps: Value<'_, '_>) -> Action {
    let step = |step: Value<'_, '_>| {
        let text = step.any(&["content", "step", "description", "title"]).str()?;
        Some((step.get("status").text().into(), text.into()))
    };
    let parsed: Option<Vec<_>> = steps.items().map(step).collect();
    parsed.filter(|_| steps.is_array()).map_or(Action::Other, Action::Plan)
}

/// A command given as a string, or as words such as `["bash", "-lc", "ls"]`.
fn shell_text(command: Value<'_, '_>) -> String {
    let words: Vec<_> = command.items().map(Value::text).collect();
    match &words[..] {
        [] => command.text().into(),
        [_, flag, script] if flag.starts_with('-') && flag.ends_with('c') => script.to_string(),
        _ => words.join(" "),
    }
}

/// The file that `command` only prints, and whether it prints all of it.
fn shell_read(command: &str) -> Option<(String, bool)> {
    if command.contains(['\n', ';', '&', '>', '<', '$', '*', '`']) {
        return None;
    }
    let pager = |words: &[&str]| match words {
        ["cat" | "nl", ..] => Some(true),
        ["head" | "tail", ..] | ["sed", "-n", ..] => Some(false),
        _ => None,
    };
    let stages: Vec<Vec<&str>> =
        command.split('|').map(|stage| stage.split_whitespace().collect()).collect();
    let whole = stages.iter().try_fold(true, |whole, stage| Some(pager(stage)? && whole))?;
    let is_file = |word: &&str| {
        !word.starts_with('-')
            && !word.trim_end_matches('p').split(',').all(|n| n.parse::<u32>().is_ok())
    };
    let files: Vec<_> =
        stages[0][1..].iter().map(|word| word.trim_matches(['\'', '"'])).filter(is_file).collect();
    (files.len() == 1).then(|| (files[0].into(), whole))
}

/// One file's part of a patch, as OpenAI's own `apply_patch` tool gives it.
fn operation(arguments: Value<'_, '_>, path: &str) -> Option<Action> {
    let verb = match &*arguments.get("type").text() {
        "create_file" => "Add",
        "update_file" => "Update",
        "delete_file" => "Delete",
        _ => return None,
    };
    patch(&format!("*** Begin Patch\n*** {verb} File: {path}\n{}", arguments.get("diff").text()))
}

/// The changes in Codex's patch format: one effect for each hunk.
fn patch(text: &str) -> Option<Action> {
    let (_, body) = text.split_once("*** Begin Patch\n")?;
    let mut effects: Vec<Effect> = Vec::new();
    for line in body.lines() {
        if let Some((verb, path)) =
            line.strip_prefix("*** ").and_then(|rest| rest.split_once(" File: "))
        {
            effects.push(Effect {
                path: path.into(),
                old: (verb == "Update").then(String::new),
                new: String::new(),
            });
        } else if let Some(effect) = effects.last_mut() {
            let (sign, content) = line.split_at_checked(1).unwrap_or((" ", line));
            if matches!(sign, "-" | " ")
                && let Some(old) = &mut effect.old
            {
                old.extend([content, "\n"]);
            }
            if matches!(sign, "+" | " ") {
                effect.new.extend([content, "\n"]);
            }
            if sign == "@" && effect.old.as_ref().is_some_and(|old| !old.is_empty()) {
                let path = effect.path.clone();
                effects.push(Effect { path, old: Some(String::new()), new: String::new() });
            }
        }
    }
    (!effects.is_empty()).then_some(Action::Change(effects))
}
