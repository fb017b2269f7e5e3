//! Every operation but counting and fitting, behind one entry.

use std::num::NonZeroUsize;
use std::ops::RangeInclusive;
use std::path::PathBuf;

use ctxfold::gate::{PathRules, Places};
use ctxfold::map::Mapper;
use ctxfold::slice::Slicer;
use ctxfold::tokens::Counter;
use ctxfold::tools::Catalog;
use ctxfold::workspace::{Activity, Item, Workspace};
use ctxfold::{Format, Recall};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::bridge::Bridge;
use crate::evaluate::Evaluation;
use crate::failure::options;
use crate::input::Source;
use crate::{Engine, Failure, Host, counter};

/// Long texts and requests travel beside the call, so that they are not escaped twice.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
enum Call {
    Read {
        source: Source,
        to: Option<Format>,
        model: Option<String>,
    },
    Check {
        format: Option<Format>,
        model: Option<String>,
    },
    Inspect {
        source: Source,
        previews: Option<bool>,
    },
    Slice(Slice),
    Map(Map),
    Recall(Lookup),
    RecallTool {
        format: Format,
    },
    /// The texts are the model's arguments and the request.
    AnswerRecall {
        bridged: bool,
    },
    AnswerToolSearch {
        call_id: String,
    },
    Workspace(Load),
    AddTodo {
        workspace: Workspace,
    },
    TickTodo {
        workspace: Workspace,
    },
    Remember {
        workspace: Workspace,
    },
    Hook {
        arguments: Vec<String>,
    },
    Evaluate(Evaluation),
}

impl Engine {
    /// Runs the operation that `call` names, and returns its result as JSON.
    pub fn call(
        &self,
        call: &str,
        texts: &[String],
        host: Option<Host>,
    ) -> Result<String, Failure> {
        let text = |at: usize| texts.get(at).map_or("", String::as_str);
        let window = &self.window;
        let written = |path: Result<PathBuf, _>| match path {
            Ok(path) => Ok(json!(path.to_string_lossy())),
            Err(error) => Err(Failure::workspace(error)),
        };
        let result = match options(serde_json::from_str(call)?)? {
            Call::Read { source, to, model } => {
                return source.read(texts, |input| {
                    let request = input.request(to, model.as_deref())?;
                    let notes = json!([input.notes(), &request.notes].concat());
                    let (body, format) = (request.body, request.format);
                    let body = body.trim_start_matches('\u{feff}');
                    Ok(format!(r#"{{"body":{body},"format":"{format}","notes":{notes}}}"#))
                });
            }
            Call::Check { format, model } => {
                let request = text(0).trim_start_matches('\u{feff}');
                json!(ctxfold::check(request, format, model.as_deref())?)
            }
            Call::Inspect { source, previews } => {
                source.read(texts, |it| Ok(json!(window.inspect(&it, previews == Some(true)))))?
            }
            Call::Slice(slice) => slice.run(text(0))?,
            Call::Map(map) => map.run()?,
            Call::Recall(lookup) => lookup.run(self, texts.first())?.into(),
            Call::RecallTool { format } => return Ok(Recall::tool(format)),
            Call::AnswerRecall { bridged } => {
                let answer = if bridged {
                    let bridge = Bridge::new(text(1), window.settings().model.as_deref())?;
                    let window = window.clone().format(Format::Anthropic);
                    window.recall_tool(&bridge.request(false), text(0))
                } else {
                    window.recall_tool(text(1), text(0))
                };
                json!({"is_error": answer.is_err(), "text": answer.unwrap_or_else(|why| why)})
            }
            Call::AnswerToolSearch { call_id } => {
                let found = window.search_tools(text(1), text(0)).map_err(Failure::input)?;
                return Ok(found.message(&call_id));
            }
            Call::Workspace(load) => load.run()?,
            Call::AddTodo { workspace } => written(workspace.add_todo(text(0)))?,
            Call::TickTodo { workspace } => written(workspace.tick_todo(text(0)))?,
            Call::Remember { workspace } => written(workspace.remember(text(0)))?,
            Call::Hook { arguments } => {
                ctxfold::cli::answer_hook(arguments, text(0)).map_err(Failure::input)?.into()
            }
            Call::Evaluate(evaluation) => evaluation.run(texts, host)?,
        };
        Ok(result.to_string())
    }
}

/// The first and the last line, counted from 1.
#[derive(Deserialize)]
struct Lines(NonZeroUsize, NonZeroUsize);

impl Lines {
    fn range(&self) -> Result<RangeInclusive<usize>, Failure> {
        match *self {
            Self(first, last) if first <= last => Ok(first.get()..=last.get()),
            Self(first, last) => Err(Failure::settings(format!("lines: {first} is after {last}"))),
        }
    }
}

/// The count that stays within `budget` even if an estimate is low by its whole margin.
fn room(budget: usize, counter: &dyn Counter) -> usize {
    (budget as f64 / (1.0 + counter.margin())) as usize
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Slice {
    budget: usize,
    query: Option<String>,
    literal: Option<String>,
    regex: Option<String>,
    lines: Option<Lines>,
    name: Option<String>,
    model: Option<String>,
    tokenizer: Option<String>,
}

impl Slice {
    fn run(self, text: &str) -> Result<Value, Failure> {
        let counter = counter(self.model.as_deref(), self.tokenizer.as_deref())?;
        let mut slicer = Slicer::new(&*counter).name(self.name.as_deref().unwrap_or_default());
        if let Some(words) = &self.query {
            slicer = slicer.query(words);
        }
        if let Some(lines) = &self.lines {
            slicer = slicer.lines(lines.range()?);
        }
        if let Some(literal) = &self.literal {
            slicer = slicer.literal(literal).map_err(Failure::settings)?;
        }
        if let Some(pattern) = &self.regex {
            slicer = slicer.regex(pattern).map_err(Failure::settings)?;
        }
        let slice = slicer.slice(text, room(self.budget, &*counter));
        Ok(json!({
            "text": slice.text,
            "tokens": slice.tokens,
            "kind": format!("{:?}", slice.kind).to_lowercase(),
            "whole": slice.whole,
            "matched": slice.matched,
        }))
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Map {
    dir: PathBuf,
    budget: usize,
    query: Option<String>,
    model: Option<String>,
    tokenizer: Option<String>,
}

impl Map {
    fn run(self) -> Result<Value, Failure> {
        let counter = counter(self.model.as_deref(), self.tokenizer.as_deref())?;
        let places = Places::new(&self.dir);
        let allowed = PathRules::around(&places).into_filter(places);
        let mapper = Mapper::new(&*counter).filter(allowed);
        let mapper = self.query.iter().fold(mapper, |mapper, words| mapper.query(words));
        let map = mapper.map(&self.dir, room(self.budget, &*counter)).map_err(Failure::input)?;
        Ok(json!({
            "text": map.text,
            "tokens": map.tokens,
            "files": map.files,
            "unreadable": map.unreadable,
        }))
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Lookup {
    handle: Option<String>,
    query: Option<String>,
    lines: Option<Lines>,
    budget: Option<usize>,
}

impl Lookup {
    fn run(
        self,
        Engine { window, .. }: &Engine,
        request: Option<&String>,
    ) -> Result<String, Failure> {
        let recall = Recall {
            handle: self.handle.map(|it| it.parse()).transpose().map_err(Failure::settings)?,
            lines: self.lines.as_ref().map(Lines::range).transpose()?,
            query: self.query,
            budget: self.budget,
        };
        Ok(match (request, recall.handle, &recall.query) {
            (_, None, None) => return Err(Failure::settings("give a handle or a query")),
            (Some(request), ..) => window.recall(request, &recall),
            (None, Some(_), _) => window.recall_archived(&recall),
            (None, None, Some(query)) => window.search_archive(query, None, recall.budget),
        }?)
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Load {
    workspace: Workspace,
    #[serde(default)]
    files: Vec<PathBuf>,
    #[serde(default)]
    skills: Vec<String>,
    model: Option<String>,
    tokenizer: Option<String>,
}

impl Load {
    fn run(self) -> Result<Value, Failure> {
        let counter = counter(self.model.as_deref(), self.tokenizer.as_deref())?;
        let activity = Activity { files: self.files, skills: self.skills };
        let state = self.workspace.load_for(&activity).map_err(Failure::workspace)?;
        let item = |item: &Item| {
            json!({
                "name": item.name,
                "path": item.path.to_string_lossy(),
                "kind": item.kind,
                "source": item.source,
                "text": item.text,
                "tokens": counter.count(&item.text),
            })
        };
        Ok(json!({
            "loaded": state.loaded.iter().map(item).collect::<Value>(),
            "on_demand": state.on_demand.iter().map(item).collect::<Value>(),
            "problems": state.problems.iter().map(ToString::to_string).collect::<Value>(),
        }))
    }
}

/// Tool definitions with their search index.
pub struct Tools(Catalog);

impl Tools {
    /// Reads a list of definitions, an MCP `tools/list` reply or a whole request.
    pub fn new(json: &str) -> Result<Self, Failure> {
        Catalog::from_json(json).map(Self).map_err(Failure::input)
    }

    /// The names of the best matches, best first.
    pub fn search(&self, query: &str, limit: usize) -> Vec<String> {
        self.0.search(query, limit).into_iter().map(|tool| tool.name.clone()).collect()
    }
}
