//! `ctxfold workspace`.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Serialize;

use super::counter::CounterArgs;
use super::table::table;
use super::{Failure, io};
use crate::tokens::Counter;
use crate::tools::{Catalog, Deferral};
use crate::workspace::{Activity, Agent, Item, Kind, Problem, Server, Source, State, Workspace};

/// How long one MCP server has to list its tools.
const SERVER_TIMEOUT: Duration = Duration::from_secs(30);
/// An item of fewer tokens is not worth advice, unless the total is over the budget.
const LARGE: usize = 1000;
const MOST_ADVICE: usize = 3;

/// Show what an agent started in a folder loads, and what that costs
#[derive(clap::Args)]
pub struct Args {
    /// The folder in which the agent starts
    #[arg(default_value = ".")]
    dir: PathBuf,
    /// Exit with code 1 if more tokens than this are loaded
    #[arg(short, long, value_name = "N", value_parser = io::size)]
    budget: Option<usize>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Find instructions as this agent does
    #[arg(long, value_name = "claude-code|codex", value_parser = named::<Agent>)]
    agent: Option<Agent>,
    /// Whose files to read; managed policy always loads
    #[arg(long, value_delimiter = ',', value_parser = named::<Source>, default_value = "user,project,local")]
    sources: Vec<Source>,
    /// Load the files that match this glob too
    #[arg(long, value_name = "GLOB")]
    include: Vec<String>,
    /// Let the project's imports and links reach this place outside the folder
    #[arg(long, value_name = "PATH")]
    allow: Vec<PathBuf>,
    /// Add what loads once this file has been read
    #[arg(long, value_name = "FILE")]
    file: Vec<PathBuf>,
    /// Add the body of this skill
    #[arg(long, value_name = "NAME")]
    skill: Vec<String>,
    /// Start the MCP servers to measure their tools; this runs the commands that they name
    #[arg(long)]
    start_servers: bool,
    #[command(flatten)]
    counter: CounterArgs,
}

fn named<T: serde::de::DeserializeOwned>(name: &str) -> Result<T, serde_json::Error> {
    serde_json::from_value(name.trim().to_lowercase().into())
}

#[derive(Serialize)]
struct Report<'s> {
    total_tokens: usize,
    tokenizer: &'s str,
    loaded: Vec<Row<'s>>,
    on_demand: Vec<Row<'s>>,
    servers: Vec<ServerRow<'s>>,
    settings: Vec<&'s Path>,
    problems: Vec<Problem>,
    advice: Vec<String>,
}

#[derive(Serialize)]
struct Row<'s> {
    name: &'s str,
    path: &'s Path,
    kind: Kind,
    source: Source,
    tokens: usize,
}

#[derive(Serialize)]
struct ServerRow<'s> {
    #[serde(flatten)]
    server: &'s Server,
    tools: Option<usize>,
    tokens: Option<usize>,
}

pub fn run(args: Args) -> Result<(), Failure> {
    let counter = args.counter.counter()?;
    let workspace = Workspace {
        agent: args.agent,
        include: args.include,
        allow: args.allow,
        ..Workspace::new(args.dir).sources(args.sources)
    };
    let activity = Activity { files: args.file, skills: args.skill };
    let state = workspace.load_for(&activity).map_err(Failure::input)?;
    let mut report = Report::new(&state, &*counter, args.start_servers);
    let total = report.total_tokens;
    let exceeded = args.budget.filter(|&budget| total > budget);
    report.advise(if exceeded.is_some() { 0 } else { LARGE });
    if args.json { io::print_json(&report) } else { io::print(&report.text()) }?;
    exceeded.map_or(Ok(()), |budget| {
        let [total, budget] = [total, budget].map(io::grouped);
        Err(Failure::refused(format!("{total} tokens are loaded, but the budget is {budget}")))
    })
}

impl<'s> Report<'s> {
    fn new(state: &'s State, counter: &'s dyn Counter, start_servers: bool) -> Self {
        let row = |Item { kind, source, path, name, text }: &'s Item| Row {
            name,
            path,
            kind: *kind,
            source: *source,
            tokens: counter.count(text),
        };
        let loaded: Vec<_> = state.loaded.iter().map(row).collect();
        let mut problems = state.problems.clone();
        let measure = |server: &Server| {
            let catalog = Catalog::from_json(&server.tools(SERVER_TIMEOUT)?)
                .map_err(|error| Problem::new(&server.path, format!("{}: {error}", server.name)))?;
            let tools = catalog.tools().iter().map(|tool| tool.json(crate::Format::Anthropic));
            Ok((tools.len(), tools.map(|json| counter.count(&json)).sum()))
        };
        let mut servers = Vec::new();
        for server in &state.servers {
            let measured = start_servers.then(|| measure(server).map_err(|it| problems.push(it)));
            let (tools, tokens) = measured.and_then(Result::ok).unzip();
            servers.push(ServerRow { server, tools, tokens });
        }
        let tokens = loaded.iter().map(|row| row.tokens);
        Self {
            total_tokens: tokens.chain(servers.iter().filter_map(|row| row.tokens)).sum(),
            tokenizer: counter.name(),
            on_demand: state.on_demand.iter().map(row).collect(),
            settings: state.settings.files().map(|(_, file)| file).collect(),
            advice: Vec::new(),
            loaded,
            servers,
            problems,
        }
    }

    /// Says how to shrink the largest items, of those with at least `least` tokens.
    fn advise(&mut self, least: usize) {
        let (skills, files): (Vec<_>, Vec<_>) =
            self.loaded.iter().partition(|row| row.kind == Kind::SkillListing);
        let mut sizes: Vec<_> =
            files.iter().map(|row| (row.tokens, row.name, remedy(row.kind))).collect();
        let listing = skills.iter().map(|row| row.tokens).sum();
        sizes.push((listing, "the skill listing", remedy(Kind::SkillListing)));
        let tools = self.servers.iter().filter_map(|row| row.tokens).sum();
        let defer = tools > Deferral::default().threshold;
        let advice =
            if defer { "defer them behind a search tool" } else { "turn off idle servers" };
        sizes.push((tools, "MCP tool definitions", advice));
        sizes.retain(|size| size.0 >= least.max(1));
        sizes.sort_by_key(|size| std::cmp::Reverse(size.0));
        self.advice.extend(sizes.into_iter().take(MOST_ADVICE).map(|(tokens, name, remedy)| {
            format!("{name} ({} tokens): {remedy}", io::grouped(tokens))
        }));
    }

    fn text(&self) -> String {
        let files = |title, rows: &[Row<'_>]| {
            let cells = |row: &Row<'_>| {
                [row.name.into(), word(row.kind), word(row.source), io::grouped(row.tokens)]
            };
            table([title, "Kind", "Source", "Tokens"], rows.iter().map(cells))
        };
        let servers = self.servers.iter().map(|ServerRow { server, tools, tokens }| {
            let [tools, tokens] = [tools, tokens].map(|it| it.map(io::grouped).unwrap_or_default());
            let file = server.path.display().to_string();
            [server.name.clone(), server.transport.into(), file, tools, tokens]
        });
        let lines = |title, lines: Vec<String>| table([title], lines.into_iter().map(|it| [it]));
        let unmeasured = self.servers.iter().any(|row| row.tokens.is_none());
        [
            format!(
                "{} tokens at the start ({})\n",
                io::grouped(self.total_tokens),
                self.tokenizer
            ),
            files("Loaded", &self.loaded),
            files("On demand", &self.on_demand),
            table(["MCP server", "Transport", "From", "Tools", "Tokens"], servers),
            if unmeasured {
                "Servers count only once --start-servers measures them.\n"
            } else {
                ""
            }
            .into(),
            lines("Settings", self.settings.iter().map(|it| it.display().to_string()).collect()),
            lines("Problems", self.problems.iter().map(ToString::to_string).collect()),
            lines("Advice", self.advice.clone()),
        ]
        .concat()
    }
}

/// A variant's name as the JSON has it.
fn word(variant: impl Serialize) -> String {
    serde_json::json!(variant).as_str().unwrap_or_default().replace('_', " ")
}

fn remedy(kind: Kind) -> &'static str {
    match kind {
        Kind::Instructions => "move procedures into skills, and what suits one folder into it",
        Kind::Import => "name the file without @, so that it is read only when needed",
        Kind::Rule => "give it `paths:` front matter, or split it",
        Kind::Memory => "keep it an index, and move the detail into topic files",
        Kind::SkillListing => "shorten descriptions, or set `disable-model-invocation: true`",
        Kind::Skill => "move reference material into files beside it",
        Kind::Todo => "move finished items to another file",
        Kind::MemoryTopic | Kind::Note => "split it, or cut what no longer holds",
    }
}
