//! The subagents that `.claude/agents` defines.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::Value;

use super::loader::{Loader, Origin, is_markdown};
use super::{Activity, Problem, Source, Workspace, markdown, skills};

/// An agent that another can hand a task to. What is `None` is as its parent has it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Subagent {
    /// When to use it, for its parent to read.
    pub description: String,
    /// Its system prompt.
    pub prompt: String,
    /// Which of its parent's tools it has.
    pub tools: Option<Vec<String>>,
    /// Deny rules on top of its parent's.
    pub disallowed_tools: Vec<String>,
    /// A permission mode by name, such as `plan`. It can only take rights away.
    pub permission_mode: Option<String>,
    /// Another model at the same endpoint.
    pub model: Option<String>,
    /// The most input tokens in its window.
    pub budget: Option<usize>,
    /// The most replies that it may give.
    pub max_turns: Option<usize>,
}

impl Workspace {
    /// The subagents by name, and the files that were left out. On a clash, managed policy wins
    /// over the project, and the project over the user.
    pub fn subagents(&self) -> Result<(BTreeMap<String, Subagent>, Vec<Problem>), Problem> {
        let activity = Activity::default();
        let mut loader = Loader::new(self, &activity)?;
        loader.state.problems.clear();
        let mut homes = skills::homes(&loader);
        homes.sort_by_key(|(source, _)| *source == Source::User);
        let mut found = BTreeMap::new();
        for (source, home) in &homes {
            let origin = Origin(*source, home.parent().unwrap_or(home));
            for path in loader.files(&home.join("agents"), origin, None, is_markdown) {
                match loader.read(&path, origin).map(|text| read(&path, &text)) {
                    Some(Ok((name, subagent))) => drop(found.entry(name).or_insert(subagent)),
                    // Its limits may be what could not be read, so it does not run without them.
                    Some(Err(cause)) => loader.report(&path, cause),
                    None => {}
                }
            }
        }
        Ok((found, loader.state.problems))
    }
}

fn read(path: &Path, text: &str) -> Result<(String, Subagent), String> {
    let (fields, prompt) = markdown::front_matter(text);
    let fields = fields?;
    let field = |name: &str| {
        let plain = |key: &str| key.replace(['-', '_'], "");
        let mut all = fields.as_object().into_iter().flatten();
        all.find(|(key, _)| plain(key).eq_ignore_ascii_case(name)).map(|(_, value)| value)
    };
    let text = |name| field(name).and_then(scalar).filter(|text| !text.is_empty());
    let number = |name| {
        let parsed = text(name).map(|text| text.parse()).transpose();
        parsed.map_err(|_| format!("its {name} is not a whole number"))
    };
    // An alias names a class of model, which means nothing to an endpoint.
    let is_alias = |model: &str| {
        ["inherit", "fable", "opus", "sonnet", "haiku"].contains(&&*model.to_lowercase())
    };
    let subagent = Subagent {
        description: text("description").ok_or("its front matter has no description")?,
        prompt: prompt.trim().into(),
        tools: field("tools").map(list),
        disallowed_tools: field("disallowedTools").map(list).unwrap_or_default(),
        permission_mode: text("permissionMode"),
        model: text("model").filter(|model| !is_alias(model)),
        budget: number("budget")?,
        max_turns: number("maxTurns")?,
    };
    let stem = || path.file_stem().unwrap_or_default().to_string_lossy().into();
    Ok((text("name").unwrap_or_else(stem), subagent))
}

fn scalar(value: &Value) -> Option<String> {
    (!value.is_null()).then(|| value.as_str().map_or(value.to_string(), |text| text.trim().into()))
}

fn list(value: &Value) -> Vec<String> {
    let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    items.iter().filter_map(scalar).flat_map(|text| split_rules(&text)).collect()
}

/// Splits a list such as `Read, Bash(git log *)` at commas and spaces outside brackets.
pub(crate) fn split_rules(text: &str) -> Vec<String> {
    let mut depth = 0usize;
    let parts = text.split(|c: char| {
        depth = (depth + usize::from(c == '(')).saturating_sub(usize::from(c == ')'));
        depth == 0 && (c == ',' || c.is_whitespace())
    });
    parts.filter(|part| !part.is_empty()).map(Into::into).collect()
}
