//! What a query is given, and why one may not start.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use serde_json::{Map, Value};

use super::{McpServer, Subagent};
use crate::archive::{Archive, ArchiveError};
use crate::client::Client;
use crate::gate::{Approval, Call, Decision, Hook, Mode, Problem, Source, Verdict};
use crate::{Format, Window};

/// Decides a call that needs approval, given the gate's verdict on it.
pub type CanUseTool = Arc<dyn Fn(&Call<'_>, &Verdict) -> Approval + Send + Sync>;
/// Decides a call in [`Mode::Auto`], and says why.
pub type Classifier = Arc<dyn Fn(&Call<'_>) -> (Decision, String) + Send + Sync>;

/// The options of a [`query`](super::query). Write those that differ, then `..Options::new(client)`.
#[derive(Clone)]
pub struct Options {
    /// The model and its endpoint, which speaks Anthropic Messages or Chat Completions.
    pub client: Client,
    /// The budget, and any pins, attachments, summariser or deferral. The host sets its workspace's
    /// places, and makes the session's id its scope.
    pub window: Window,
    /// The folder to work in.
    pub cwd: PathBuf,
    /// Replaces the host's short system prompt.
    pub system_prompt: Option<String>,
    /// The most replies; by default there is no limit.
    pub max_turns: Option<usize>,
    /// The most tokens in one reply. The default is 16,000, or a quarter of a budget that is small.
    pub max_tokens: Option<usize>,
    /// Further fields of each request, such as `thinking`. A null removes one of the host's.
    pub extra_body: Map<String, Value>,
    /// Streams [`Message::StreamEvent`](super::Message::StreamEvent)s too.
    pub include_partial_messages: bool,

    /// The built-in tools that the model sees; by default all. It sees every server's tools too,
    /// unless this names some as `mcp__server` or `mcp__server__tool`.
    pub tools: Option<Vec<String>>,
    /// MCP servers by name. They win over those of the settings.
    pub mcp_servers: BTreeMap<String, McpServer>,
    /// Subagents by name. They win over those in `.claude/agents`.
    pub agents: BTreeMap<String, Subagent>,
    /// Variables that commands and servers get, over those of the settings' `env` and this
    /// process's own less its API keys.
    pub env: BTreeMap<String, String>,

    /// Allow rules. They spare a call its approval, and show or hide nothing.
    pub allowed_tools: Vec<String>,
    /// Deny rules. A bare name also takes the tool out of the request.
    pub disallowed_tools: Vec<String>,
    /// By default the settings' `defaultMode`.
    pub permission_mode: Option<Mode>,
    /// Asked about one call at a time. Without it, a call that needs approval is denied.
    pub can_use_tool: Option<CanUseTool>,
    /// The classifier of [`Mode::Auto`].
    pub classifier: Option<Classifier>,
    /// Hooks, besides those of the settings.
    pub hooks: Vec<Hook>,
    /// Folders that count as working directories besides `cwd`.
    pub additional_directories: Vec<PathBuf>,

    /// Whose settings, instructions, skills, subagents and servers load: by default the project's
    /// shared and local ones, and nothing from the home folder. Managed policy always loads.
    pub setting_sources: Vec<Source>,
    /// A further settings file, which only managed policy overrides.
    pub settings: Option<PathBuf>,
    /// Whether the project's own files may start servers, run hooks and allow calls.
    pub trusted: bool,

    /// The folder in which the session is saved; by default it is not.
    pub session_dir: Option<PathBuf>,
    /// The id of a session in `session_dir` to go on with.
    pub resume: Option<String>,
    /// Holds folded originals and long outputs: by default `archive.db` in `session_dir`, or else
    /// the window's own archive.
    pub archive: Option<Arc<dyn Archive>>,
}

impl Options {
    /// The defaults, for the model behind `client`.
    pub fn new(client: Client) -> Self {
        Self {
            client,
            window: Window::new(),
            cwd: ".".into(),
            system_prompt: None,
            max_turns: None,
            max_tokens: None,
            extra_body: Map::new(),
            include_partial_messages: false,
            tools: None,
            mcp_servers: BTreeMap::new(),
            agents: BTreeMap::new(),
            env: BTreeMap::new(),
            allowed_tools: Vec::new(),
            disallowed_tools: Vec::new(),
            permission_mode: None,
            can_use_tool: None,
            classifier: None,
            hooks: Vec::new(),
            additional_directories: Vec::new(),
            setting_sources: vec![Source::Project, Source::Local],
            settings: None,
            trusted: false,
            session_dir: None,
            resume: None,
            archive: None,
        }
    }
}

/// Why a query did not start.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum HostError {
    /// There is nothing to ask.
    #[error("the prompt is blank")]
    BlankPrompt,
    /// The client speaks a format that the loop does not.
    #[error("the host speaks anthropic and openai-chat, not {0}")]
    Format(Format),
    /// [`Options::tools`] holds something other than a tool's name.
    #[error("`{0}` is neither one of {names} nor an mcp__ name", names = super::tools::NAMES.join(", "))]
    UnknownTool(String),
    /// [`Options::resume`] names nothing that was saved.
    #[error("there is no saved session `{0}`")]
    NoSession(String),
    /// The folder, the settings or the session cannot be used.
    #[error(transparent)]
    File(#[from] Problem),
    /// The window has no budget, or settings that contradict each other.
    #[error(transparent)]
    Window(#[from] crate::Error),
    /// The archive cannot be opened.
    #[error(transparent)]
    Archive(#[from] ArchiveError),
}
