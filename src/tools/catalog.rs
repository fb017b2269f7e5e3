//! Tool definitions in any spelling, and the ways to look one up.

use std::sync::{Arc, OnceLock};

use foldhash::{HashMap, HashSet};
use regex::{Regex, RegexBuilder};

use super::rank::Words;
use crate::conversation::Tool;
use crate::json::{Document, SyntaxError, Value};
use crate::wire::Format;

const SCHEMA_KEYS: &[&str] = &["inputSchema", "input_schema", "parameters", "parametersJsonSchema"];
const LIST_KEYS: &[&str] = &["tools", "functionDeclarations", "function_declarations", "result"];

/// One tool.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Definition {
    /// What the model calls it.
    pub name: String,
    /// What it does.
    pub description: String,
    /// The JSON schema of its parameters; empty if it has none.
    pub schema: String,
    /// The server that offers it, if its name does not say.
    pub server: String,
}

impl Definition {
    /// The definition as JSON; for Gemini, one element of `functionDeclarations`.
    pub fn json(&self, format: Format) -> String {
        let schema = if self.schema.is_empty() { r#"{"type":"object"}"# } else { &self.schema };
        format.tool(&self.name, &self.description, schema)
    }

    pub(crate) fn of(tool: &Tool<'_>) -> Self {
        let (name, description) = (tool.name.to_string(), tool.description.to_string());
        Self {
            name,
            description,
            schema: tool.schema.clone().unwrap_or_default(),
            ..Self::default()
        }
    }
}

/// The server and the tool in a name such as `mcp__github__get_issue`.
pub(super) fn split_name(name: &str) -> (&str, &str) {
    name.strip_prefix("mcp__").and_then(|rest| rest.split_once("__")).unwrap_or(("", name))
}

/// Orders tools by how well they suit a query. Implement it to bring embeddings or a model.
pub trait Ranker: Send + Sync {
    /// The positions in `tools` of the best `limit` for `query`, best first.
    fn rank(&self, query: &str, tools: &[Definition], limit: usize) -> Vec<usize>;
}

/// Text that is not a list of tools.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum CatalogError {
    /// It is not JSON.
    #[error(transparent)]
    Syntax(#[from] SyntaxError),
    /// The value at this place is neither a tool nor a list of them.
    #[error("{0}: expected a tool with a `name`, or a list of tools")]
    Shape(String),
}

/// Tools that can be searched. The first search builds the index.
#[derive(Clone)]
pub struct Catalog {
    tools: Vec<Definition>,
    /// The tools under each name in lower case, with and without its server.
    names: HashMap<String, Vec<usize>>,
    words: OnceLock<Words>,
    ranker: Option<Arc<dyn Ranker>>,
}

impl Catalog {
    /// A catalog of `tools`.
    pub fn new(tools: Vec<Definition>) -> Self {
        let mut names: HashMap<_, Vec<_>> = HashMap::default();
        for spelling in [|name| name, |name| split_name(name).1] as [fn(&str) -> &str; 2] {
            for (at, tool) in tools.iter().enumerate() {
                names.entry(spelling(&tool.name).to_lowercase()).or_default().push(at);
            }
        }
        Self { tools, names, words: OnceLock::new(), ranker: None }
    }

    /// Reads MCP's or any provider's definitions: a list of them, a `tools/list` reply, a whole
    /// request, or an object with a list for each server.
    pub fn from_json(text: &str) -> Result<Self, CatalogError> {
        let document = Document::parse(text.trim_start_matches('\u{feff}'))?;
        let mut tools = Vec::new();
        collect(document.root(), "$", "", &mut tools)?;
        Ok(Self::new(tools))
    }

    /// Ranks words with `ranker`. Names and patterns are still matched first.
    pub fn ranker(mut self, ranker: Arc<dyn Ranker>) -> Self {
        self.ranker = Some(ranker);
        self
    }

    /// Every tool, in the order given.
    pub fn tools(&self) -> &[Definition] {
        &self.tools
    }

    /// The best `limit` tools for `query`, best first, and of those that share a name only one.
    ///
    /// A query is words, in which a tool's exact name comes first; `select:a,b` for those tools
    /// alone; a glob such as `mcp__github__*`; or a regular expression such as `/^(get|list)_/`.
    pub fn search(&self, query: &str, limit: usize) -> Vec<&Definition> {
        let query = query.trim();
        let found = match (query.strip_prefix("select:"), pattern(query)) {
            (Some(names), _) => names.split([',', ' ']).flat_map(|name| self.named(name)).collect(),
            (None, Some((pattern, is_glob))) => self.matching(&pattern, is_glob, limit),
            (None, None) => Vec::new(),
        };
        let is_settled = !found.is_empty()
            || query.starts_with("select:")
            || query.starts_with('/') && query.ends_with('/');
        let found = if is_settled { found } else { self.ranked(query, limit) };
        let mut seen = HashSet::default();
        let tools = found.into_iter().filter_map(|at| self.tools.get(at));
        tools.filter(|tool| seen.insert(&tool.name)).take(limit).collect()
    }

    /// The tools called `name`, those in its own letter case first.
    fn named(&self, name: &str) -> Vec<usize> {
        let mut found = self.names.get(&name.to_lowercase()).cloned().unwrap_or_default();
        found.sort_by_key(|&at| self.tools[at].name != name);
        found
    }

    fn matching(&self, pattern: &Regex, is_glob: bool, limit: usize) -> Vec<usize> {
        let all = || self.tools.iter().zip(0..);
        let by_name = all().filter(|(tool, _)| {
            pattern.is_match(&tool.name) || pattern.is_match(split_name(&tool.name).1)
        });
        let by_text = all().filter(|(tool, _)| !is_glob && pattern.is_match(&tool.description));
        let mut seen = HashSet::default();
        let found = by_name.chain(by_text).filter(|(tool, _)| seen.insert(&tool.name));
        found.map(|(_, at)| at).take(limit).collect()
    }

    fn ranked(&self, query: &str, limit: usize) -> Vec<usize> {
        // Among other words, only what is spelt like an identifier is taken for a name.
        let words = query.split(|c: char| !c.is_alphanumeric() && !matches!(c, '_' | '-'));
        let names = [query].into_iter().chain(words.filter(|word| word.contains(['_', '-'])));
        let mut found: Vec<_> = names.flat_map(|name| self.named(name)).collect();
        found.extend(match &self.ranker {
            Some(ranker) => ranker.rank(query, &self.tools, limit),
            None => self.words.get_or_init(|| Words::new(&self.tools)).rank(query, limit),
        });
        found
    }
}

/// The pattern that `query` is, if it is one, and whether it is a glob.
fn pattern(query: &str) -> Option<(Regex, bool)> {
    let is_word = !query.contains(char::is_whitespace);
    let (source, is_glob) = match query.strip_prefix('/').and_then(|rest| rest.strip_suffix('/')) {
        Some(source) => (source.into(), false),
        None if is_word && (query.contains(".*") || query.contains(['^', '$', '|', '[', '\\'])) => {
            (query.into(), false)
        }
        None if is_word && query.contains('*') => (glob_source(query), true),
        None => return None,
    };
    Some((RegexBuilder::new(&source).case_insensitive(true).build().ok()?, is_glob))
}

/// A regular expression for a name in which `*` stands for anything.
pub(super) fn glob_source(glob: &str) -> String {
    format!("^{}$", regex::escape(glob).replace(r"\*", ".*"))
}

/// Whether `tool` is one such as `{"type": "web_search"}` or `{"googleSearch": {}}`.
fn is_providers_own(tool: Value<'_, '_>) -> bool {
    let is_switch = tool.fields().count() == 1 && tool.fields().all(|(_, value)| value.is_object());
    (is_switch || tool.get("type").is_string()) && !tool.any(&["description", "function"]).exists()
}

fn collect(
    value: Value<'_, '_>,
    place: &str,
    server: &str,
    tools: &mut Vec<Definition>,
) -> Result<(), CatalogError> {
    let (list, tool) = (value.any(LIST_KEYS), value.any(&["function", "custom"]).or(value));
    let own = value.get("server").or(if list.exists() { value.get("name") } else { list }).text();
    let server = if own.is_empty() { server } else { &own };
    if value.is_array() {
        let mut items = value.items().enumerate();
        items.try_for_each(|(at, item)| collect(item, &format!("{place}[{at}]"), server, tools))
    } else if list.exists() {
        collect(list, place, server, tools)
    } else if let Some(name) = tool.get("name").str().filter(|name| !name.is_empty()) {
        tools.push(Definition {
            name: name.into(),
            description: tool.get("description").text().into(),
            schema: tool.any(SCHEMA_KEYS).raw().into(),
            server: server.into(),
        });
        Ok(())
    } else if is_providers_own(value) && place.ends_with(']') {
        Ok(())
    } else if value.is_object() && !place.ends_with(']') {
        value
            .fields()
            .try_for_each(|(key, list)| collect(list, &format!("{place}.{key}"), &key, tools))
    } else {
        Err(CatalogError::Shape(place.into()))
    }
}
