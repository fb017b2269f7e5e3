//! The MCP server's tools. Their errors are worded for the model.

use std::path::PathBuf;

use serde::Deserialize;
use serde_json::{Value, from_value};

use crate::gate::{PathRules, read_up_to, resolved};
use crate::map::Mapper;
use crate::serve::Project;
use crate::slice::Slicer;
use crate::tokens::Tokenizer;
use crate::workspace::{Agent, Kind, Source};
use crate::{Error, Recall};

/// The client's model is not known, and this tokenizer gives the highest counts.
const COUNTER: Tokenizer = Tokenizer::Claude47;
const USUAL_BUDGET: usize = 2000;
/// Claude Code refuses a result of over 25,000 tokens.
const BUDGETS: (usize, usize) = (100, 20_000);
const LIST_BUDGET: usize = 4000;
const LARGEST_FILE: u64 = 256 << 20;

type Answer = Result<String, Box<dyn std::error::Error + Send + Sync>>;

pub(super) struct Definition {
    pub name: &'static str,
    pub description: &'static str,
    pub schema: &'static str,
    pub writes: bool,
    pub run: fn(&Project, Value) -> Answer,
}

pub(super) const TOOLS: [Definition; 5] = [
    Definition {
        name: "slice",
        description: "Read only what matters in a large file: what matches the query, else an outline.",
        schema: r#"{"type":"object","properties":{"path":{"type":"string"},"query":{"type":"string"},"lines":{"type":"string","description":"Such as 40-80"},"budget":{"type":"integer","description":"Tokens"}},"required":["path"]}"#,
        writes: false,
        run: slice,
    },
    Definition {
        name: "map",
        description: "Outline the project or a folder: files and definitions, best matches first.",
        schema: r#"{"type":"object","properties":{"path":{"type":"string"},"query":{"type":"string"},"budget":{"type":"integer","description":"Tokens"}}}"#,
        writes: false,
        run: map,
    },
    Definition {
        name: Recall::TOOL_NAME,
        description: Recall::TOOL_DESCRIPTION,
        schema: Recall::TOOL_SCHEMA,
        writes: false,
        run: recall,
    },
    Definition {
        name: "todo",
        description: "Show the todo list, which outlasts compaction. Can add an item or tick one.",
        schema: r#"{"type":"object","properties":{"add":{"type":"string"},"tick":{"type":"string"}}}"#,
        writes: true,
        run: todo,
    },
    Definition {
        name: "memory",
        description: "Show the project's memory, or add a fact for later sessions.",
        schema: r#"{"type":"object","properties":{"add":{"type":"string"}}}"#,
        writes: true,
        run: memory,
    },
];

/// A path in the project that may be read, with its links followed, and the rules around it.
fn confined(project: &Project, path: &str) -> Result<(PathBuf, PathRules), String> {
    let (named, places) = (project.dir.join(path), &project.workspace.places);
    let real = resolved(&named);
    if !real.starts_with(&project.dir) {
        return Err(format!("{path} is outside the workspace"));
    }
    let mut rules = PathRules::around(places);
    rules.add_projects_around(&named, places);
    match rules.guards_read(&named).map(|rule| rule.denial()) {
        Some(denial) => Err(format!("{path}: {denial}")),
        None => Ok((real, rules)),
    }
}

fn budget(asked: Option<usize>) -> usize {
    asked.unwrap_or(USUAL_BUDGET).clamp(BUDGETS.0, BUDGETS.1)
}

/// Some models fill every optional argument, with a blank or with null.
fn given(text: &Option<String>) -> Option<&str> {
    text.as_deref().filter(|text| !text.trim().is_empty())
}

fn slice(project: &Project, arguments: Value) -> Answer {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Arguments {
        path: String,
        query: Option<String>,
        lines: Option<String>,
        budget: Option<usize>,
    }
    let Arguments { path, query, lines, budget: asked } = from_value(arguments)?;
    let text = read_up_to(&confined(project, &path)?.0, LARGEST_FILE)?;
    let text = text.ok_or_else(|| format!("{path} does not exist"))?;
    let mut slicer = Slicer::new(&COUNTER).name(&path).query(given(&query).unwrap_or_default());
    if let Some(lines) = given(&lines) {
        slicer = slicer.lines(Recall::parse_lines(lines)?);
    }
    let slice = slicer.slice(&text, budget(asked));
    let note = if slice.matched { "" } else { "[Nothing matches; this is an overview]\n" };
    Ok(or_else(format!("{note}{}", slice.text), "The file is empty."))
}

fn map(project: &Project, arguments: Value) -> Answer {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Arguments {
        path: Option<String>,
        query: Option<String>,
        budget: Option<usize>,
    }
    let Arguments { path, query, budget: asked } = from_value(arguments)?;
    let (root, rules) = confined(project, given(&path).unwrap_or("."))?;
    let mapper = Mapper::new(&COUNTER)
        .query(given(&query).unwrap_or_default())
        .filter(rules.into_filter(project.workspace.places.clone()));
    Ok(or_else(mapper.map(root, budget(asked))?.text, "There are no text files to show."))
}

fn recall(project: &Project, arguments: Value) -> Answer {
    let recall = Recall::from_arguments(&arguments.to_string())?;
    let found = match (recall.handle, &recall.query) {
        (None, Some(query)) => project.window.search_archive(query, None, recall.budget),
        _ => project.window.recall_archived(&recall),
    };
    match found {
        Err(Error::NotFound(handle)) => Err(format!("this project has no handle {handle}").into()),
        found => Ok(or_else(found?, "Nothing is there.")),
    }
}

fn todo(project: &Project, arguments: Value) -> Answer {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Arguments {
        add: Option<String>,
        tick: Option<String>,
    }
    let Arguments { add, tick } = from_value(arguments)?;
    // Only a tick can fail for its text, and then nothing has been changed.
    given(&tick).map(|item| project.workspace.tick_todo(item)).transpose()?;
    given(&add).map(|item| project.workspace.add_todo(item)).transpose()?;
    Ok(or_else(shown(project, Kind::Todo)?, "The todo list is empty."))
}

fn memory(project: &Project, arguments: Value) -> Answer {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Arguments {
        add: Option<String>,
    }
    let Arguments { add } = from_value(arguments)?;
    let Some(note) = given(&add) else {
        return Ok(or_else(shown(project, Kind::Memory)?, "The memory is empty."));
    };
    // Claude Code's own memory is in the home folder, outside the workspace. Codex has none.
    let file = project.workspace.clone().agent(Agent::Codex).remember(note)?;
    Ok(format!("Saved in {}.", file.strip_prefix(&project.dir).unwrap_or(&file).display()))
}

/// The project's own files of one kind, each in the longest form that is not too long.
fn shown(project: &Project, kind: Kind) -> Answer {
    let loaded = project.workspace.load()?.loaded;
    let items = loaded.iter().filter(|item| item.kind == kind && item.source == Source::Project);
    let texts = items.map(|item| {
        let slice = |text: &str| Slicer::new(&COUNTER).name(&item.name).slice(text, LIST_BUDGET);
        let mut forms = [item.text.clone()].into_iter().chain(item.shorter());
        forms.find(|form| slice(form).whole).unwrap_or_else(|| slice(&item.text).text)
    });
    Ok(texts.collect::<Vec<_>>().join("\n\n"))
}

fn or_else(text: String, otherwise: &str) -> String {
    if text.trim().is_empty() { otherwise.into() } else { text }
}
