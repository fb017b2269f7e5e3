//! `ctxfold run`.

mod ask;
mod show;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::ValueEnum;

use super::window::WindowArgs;
use super::{Failure, archive, io};
use crate::Format;
use crate::budget::Model;
use crate::client::Client;
use crate::gate::{Mode, Source};
use crate::host::{HostError, Interrupt, McpServer, Message, Options, query};
use crate::workspace::{Server, split_rules};

/// Run an agent on a prompt, asking at the terminal when a call needs approval
#[derive(clap::Args)]
#[command(
    mut_arg("model", |it| it.required(true).help("The model")),
    mut_arg("workspace", |it| it.visible_alias("cwd").help("The folder to work in [default: .]")),
    mut_arg("defer_tools", |it| it.help("Defer servers' tools behind a search, however few they are")),
    mut_arg("scope", |it| it.hide(true))
)]
pub struct Args {
    /// What to do; - reads it from standard input
    prompt: String,
    /// An Anthropic or OpenAI-compatible endpoint [default: the model's provider]
    #[arg(long, value_name = "URL")]
    endpoint: Option<String>,
    /// What the endpoint speaks: anthropic or openai-chat [default: as its path says, else openai-chat]
    #[arg(long, value_name = "FORMAT")]
    format: Option<Format>,
    /// Print each message as a line of JSON
    #[arg(long)]
    json: bool,
    /// Print the parts of each reply too, as they arrive
    #[arg(long, requires = "json")]
    include_partial_messages: bool,
    /// Replace the system prompt
    #[arg(long, value_name = "TEXT")]
    system_prompt: Option<String>,
    /// Stop after this many replies
    #[arg(long, value_name = "N")]
    max_turns: Option<usize>,
    /// The most tokens in one reply
    #[arg(long, value_name = "N", value_parser = io::size)]
    max_tokens: Option<usize>,
    /// Further fields of each request, such as '{"thinking":{"type":"adaptive"}}'
    #[arg(long, value_name = "JSON", value_parser = |json: &str| serde_json::from_str::<Fields>(json))]
    extra_body: Option<Fields>,
    /// The built-in tools that the model sees, such as Read,Grep; "" for none [default: all]
    #[arg(long, value_name = "NAMES")]
    tools: Option<Vec<String>>,
    /// Calls that need no approval, such as "Edit,Bash(git diff *)"
    #[arg(long, value_name = "RULES", alias = "allowedTools")]
    allowed_tools: Vec<String>,
    /// Calls that are denied; a bare name removes the tool
    #[arg(long, value_name = "RULES", alias = "disallowedTools")]
    disallowed_tools: Vec<String>,
    /// default, acceptEdits, plan, dontAsk, auto or bypassPermissions
    #[arg(long, value_name = "MODE", visible_alias = "mode")]
    permission_mode: Option<Mode>,
    /// A further working directory
    #[arg(long, value_name = "DIR")]
    add_dir: Vec<PathBuf>,
    /// A file of MCP servers, in the form of .mcp.json
    #[arg(long, value_name = "FILE")]
    mcp_config: Vec<PathBuf>,
    /// A further settings file
    #[arg(long, value_name = "FILE")]
    settings: Option<PathBuf>,
    /// Whose settings and instructions load; "" for none
    #[arg(long, value_name = "LIST", value_delimiter = ',', default_value = "user,project,local")]
    setting_sources: Vec<Whose>,
    /// For this run, let the project's files start servers, run hooks and allow calls
    #[arg(long)]
    trust: bool,
    /// Go on with the session that has this id
    #[arg(long, value_name = "ID")]
    resume: Option<String>,
    /// Where sessions are saved [default: in the user's data folder]
    #[arg(long, value_name = "DIR")]
    session_dir: Option<PathBuf>,
    /// Save neither the session nor its originals
    #[arg(long, conflicts_with_all = ["resume", "session_dir"])]
    no_session: bool,
    #[command(flatten, next_help_heading = "The window")]
    window: Box<WindowArgs>,
}

type Fields = serde_json::Map<String, serde_json::Value>;

#[derive(Clone, Copy, ValueEnum)]
enum Whose {
    User,
    Project,
    Local,
    #[value(alias = "", hide = true)]
    None,
}

pub fn run(args: Args) -> Result<(), Failure> {
    let stdin = Path::new("-");
    let prompt = match &*args.prompt {
        "-" => io::text(&io::read(stdin)?, stdin)?.replace("\r\n", "\n"),
        prompt => prompt.into(),
    };
    let mut options = args.options()?;
    options.trusted = args.trust || ask::trust(&options);
    options.can_use_tool = ask::can_ask().then(|| Arc::new(ask::approval) as _);
    let is_saved = options.session_dir.is_some();

    let messages = query(&prompt, options).map_err(|error| match error {
        HostError::Window(error) => error.into(),
        error => Failure::input(show::plain(&error.to_string())),
    })?;
    stop_on_signal(messages.interrupt()).map_err(Failure::input)?;
    let mut outcome = Err(Failure::refused("the agent ended without a result"));
    for message in messages {
        if args.json { show::json(&message) } else { show::text(&message, is_saved) }?;
        if let Message::Result(result) = message {
            let failure = || Failure::refused(show::plain(&result.errors.join("; ")));
            outcome = if result.is_error { Err(failure()) } else { Ok(()) };
        }
    }
    outcome
}

impl Args {
    fn options(&self) -> Result<Options, Failure> {
        let (mut window, archive) = (self.window.window()?, &self.window.archive);
        if !archive.scope().is_empty() {
            return Err(Failure::input("--scope does not apply: a session's id is its scope"));
        }
        if let Some(deferral) = window.settings().deferral.clone() {
            window = window.defer_tools(deferral.threshold(0));
        }
        let cwd =
            window.settings().workspace.as_ref().map_or(".".into(), |it| it.places.dir.clone());
        let mut servers = Vec::new();
        for file in &self.mcp_config {
            servers.extend(Server::read(file, &cwd).map_err(Failure::input)?);
        }
        let session_dir = match (&self.session_dir, archive::data_folder()) {
            _ if self.no_session => None,
            (Some(dir), _) => Some(dir.clone()),
            (None, Some(data)) => Some(data.join("sessions")),
            (None, None) => {
                return Err(Failure::input("there is no home folder; give --session-dir"));
            }
        };
        let is_shared = archive.is_named() || (session_dir.is_some() && self.session_dir.is_none());
        if !is_shared && self.window.archive_cap.is_some() {
            return Err(Failure::input("with these options, --archive-cap needs --archive"));
        }
        let rules = |lists: &[String]| lists.iter().flat_map(|list| split_rules(list)).collect();
        let source = |whose: &Whose| match whose {
            Whose::User => Some(Source::User),
            Whose::Project => Some(Source::Project),
            Whose::Local => Some(Source::Local),
            Whose::None => None,
        };
        Ok(Options {
            window,
            cwd,
            system_prompt: self.system_prompt.clone(),
            max_turns: self.max_turns,
            max_tokens: self.max_tokens,
            extra_body: self.extra_body.clone().unwrap_or_default(),
            include_partial_messages: self.include_partial_messages,
            tools: self.tools.as_deref().map(rules),
            mcp_servers: servers.iter().map(|it| (it.name.clone(), McpServer::from(it))).collect(),
            allowed_tools: rules(&self.allowed_tools),
            disallowed_tools: rules(&self.disallowed_tools),
            permission_mode: self.permission_mode,
            additional_directories: self
                .add_dir
                .iter()
                .map(|dir| crate::gate::absolute(dir))
                .collect(),
            setting_sources: self.setting_sources.iter().filter_map(source).collect(),
            settings: self.settings.clone(),
            session_dir,
            resume: self.resume.clone(),
            archive: is_shared.then(|| archive.capped(self.window.archive_cap)).transpose()?,
            ..Options::new(self.client()?)
        })
    }

    fn client(&self) -> Result<Client, Failure> {
        let model = self.window.counter.model.as_deref().unwrap_or_default();
        let (url, format) = match &self.endpoint {
            Some(url) => (url.clone(), self.format),
            None => {
                let (variable, usual, format) = provider(model).ok_or_else(|| {
                    Failure::input(format!(
                        "the provider of `{model}` is not known; give --endpoint"
                    ))
                })?;
                let set = std::env::var(variable).ok().filter(|url| !url.trim().is_empty());
                (set.unwrap_or(usual.into()), self.format.or(Some(format)))
            }
        };
        let client = format
            .map_or_else(|| Client::new(&url, model), |it| Client::with_format(&url, model, it));
        Ok(client.map_err(Failure::input)?.key_from_env())
    }
}

/// The variable that moves the endpoint of `model`'s provider, that endpoint, and its format.
fn provider(model: &str) -> Option<(&'static str, &'static str, Format)> {
    use crate::conversation::Family;
    match Model::named(model)?.lineage().family {
        Family::Claude => {
            Some(("ANTHROPIC_BASE_URL", "https://api.anthropic.com", Format::Anthropic))
        }
        Family::OpenAi => {
            Some(("OPENAI_BASE_URL", "https://api.openai.com/v1", Format::OpenAiChat))
        }
        _ => None,
    }
}

/// Commands run in groups of their own, which no signal to this process would reach.
fn stop_on_signal(interrupt: Interrupt) -> std::io::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let mut asked = Box::pin(async move {
        super::signal::stop_requested().await;
        interrupt.trigger();
        // A second Ctrl-C ends the process, and is not looked at until its children have had to end.
        std::thread::sleep(std::time::Duration::from_secs(4));
        std::future::pending::<()>().await
    });
    // The first poll sets the handlers, which must be there before any command is.
    runtime.block_on(futures_lite::future::poll_once(&mut asked));
    std::thread::spawn(move || runtime.block_on(asked));
    Ok(())
}
