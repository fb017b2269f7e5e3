//! A blocking client for Anthropic's API and for servers that speak OpenAI's.
//!
//! ```no_run
//! use ctxfold::client::Client;
//!
//! let client = Client::new("https://api.anthropic.com", "claude-haiku-5-5")?.key_from_env();
//! println!("{}", client.complete("Name three rivers.", 100)?.text);
//! # Ok::<(), ctxfold::client::ClientError>(())
//! ```

mod completion;
mod error;
mod events;
mod send;

use std::borrow::Cow;
use std::fmt;
use std::net::IpAddr;
use std::time::Duration;

use ureq::http::Uri;

pub use completion::Completion;
pub use error::ClientError;
pub use events::{Event, Events};

use crate::conversation::{Family, Lineage};
use crate::wire::Format;

/// Where each format is served, below the API's version.
const PATHS: [(Format, &str); 3] = [
    (Format::Anthropic, "/messages"),
    (Format::OpenAiChat, "/chat/completions"),
    (Format::OpenAiResponses, "/responses"),
];
const ANTHROPIC_HOST: &str = "api.anthropic.com";
const OPENAI_HOST: &str = "api.openai.com";

/// One model at one endpoint. Clones share their connections.
///
/// It follows no redirect, and its key appears in no error and no debug output.
#[derive(Clone)]
pub struct Client {
    agent: ureq::Agent,
    url: Uri,
    format: Format,
    model: String,
    key: Option<String>,
    timeout: Duration,
    retries: usize,
}

impl Client {
    /// A client for `model` at `url`, a base such as `http://localhost:8080/v1` or a whole
    /// endpoint. An endpoint's path gives its format. A base is taken to serve Chat Completions,
    /// unless it is Anthropic's own.
    pub fn new(url: &str, model: &str) -> Result<Self, ClientError> {
        let uri = parse(url)?;
        let named = PATHS.iter().find(|(_, path)| uri.path().trim_end_matches('/').ends_with(path));
        let format = match named {
            Some(&(format, _)) => format,
            None if uri.host() == Some(ANTHROPIC_HOST) => Format::Anthropic,
            None => Format::OpenAiChat,
        };
        Self::with_format(url, model, format)
    }

    /// A client that speaks `format` to the server at `url`.
    pub fn with_format(url: &str, model: &str, format: Format) -> Result<Self, ClientError> {
        let url = endpoint(&parse(url)?, format)?;
        let config = config(&url).user_agent(concat!("ctxfold/", env!("CARGO_PKG_VERSION")));
        let (agent, timeout) = (config.build().new_agent(), Duration::from_secs(600));
        Ok(Self { agent, url, format, model: model.into(), key: None, timeout, retries: 2 })
    }

    /// Sends `key` with every request.
    pub fn key(mut self, key: &str) -> Self {
        self.key = Some(key.trim().to_owned()).filter(|key| !key.is_empty());
        self
    }

    /// Takes the key from `CTXFOLD_API_KEY`, or else from `ANTHROPIC_API_KEY` or `OPENAI_API_KEY`.
    /// Those two go only to their own provider, or to the server that `ANTHROPIC_BASE_URL` or
    /// `OPENAI_BASE_URL` names.
    pub fn key_from_env(self) -> Self {
        let variable = |name: &str| std::env::var(name).ok().filter(|text| !text.trim().is_empty());
        let (vendor, host) = match self.format {
            Format::Anthropic => ("ANTHROPIC", ANTHROPIC_HOST),
            _ => ("OPENAI", OPENAI_HOST),
        };
        let homes = [Some(format!("https://{host}")), variable(&format!("{vendor}_BASE_URL"))];
        let at_home = homes.iter().filter_map(|home| parse(home.as_ref()?).ok()).any(|home| {
            home.scheme() == self.url.scheme() && home.authority() == self.url.authority()
        });
        let own = || variable(&format!("{vendor}_API_KEY")).filter(|_| at_home);
        match variable("CTXFOLD_API_KEY").or_else(own) {
            Some(key) => self.key(&key),
            None => self,
        }
    }

    /// Bounds one call, with its retries and its whole reply. The default is ten minutes.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = timeout.min(Duration::from_secs(u32::MAX.into()));
        self
    }

    /// Sets how often a call is tried again after a passing fault. The default is twice.
    pub fn retries(mut self, retries: usize) -> Self {
        self.retries = retries;
        self
    }

    /// A client for another `model` at the same endpoint.
    pub fn with_model(mut self, model: &str) -> Self {
        model.clone_into(&mut self.model);
        self
    }

    /// The format of the requests that the endpoint takes.
    pub fn format(&self) -> Format {
        self.format
    }

    /// The model's name.
    pub fn model(&self) -> &str {
        &self.model
    }

    /// The field of a request that limits the tokens of its reply.
    pub fn output_limit_field(&self) -> &'static str {
        match self.format {
            Format::OpenAiResponses => "max_output_tokens",
            // OpenAI's models refuse the older name, and some other servers know no other.
            Format::OpenAiChat if Lineage::of(&self.model).family == Family::OpenAi => {
                "max_completion_tokens"
            }
            _ => "max_tokens",
        }
    }

    /// `text` with `[key]` in place of the key. A key of under 16 bytes is taken for a stand-in, as
    /// local servers have, and left alone.
    pub fn hide_key<'t>(&self, text: &'t str) -> Cow<'t, str> {
        match &self.key {
            Some(key) if key.len() >= 16 && text.contains(key) => self.redact(text).into(),
            _ => text.into(),
        }
    }

    /// The server's name, without the parts of a URL that can hold a secret.
    fn host(&self) -> &str {
        self.url.authority().and_then(|all| all.as_str().rsplit('@').next()).unwrap_or_default()
    }

    /// Some servers repeat a key that they refuse.
    fn redact(&self, text: &str) -> String {
        self.key.as_ref().map_or_else(|| text.into(), |key| text.replace(key, "[key]"))
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Client")
            .field("host", &self.host())
            .field("format", &self.format)
            .field("model", &self.model)
            .finish_non_exhaustive()
    }
}

/// How to reach the server at `url`: with no redirects, and directly if it is on this machine.
pub(crate) fn config(url: &Uri) -> ureq::config::ConfigBuilder<ureq::typestate::AgentScope> {
    let config = ureq::Agent::config_builder()
        .http_status_as_error(false)
        .max_redirects(0)
        .max_redirects_will_error(false)
        .timeout_connect(Some(Duration::from_secs(10)));
    if is_local(url) { config.proxy(None) } else { config }
}

pub(crate) fn parse(url: &str) -> Result<Uri, ClientError> {
    let is_web = |uri: &Uri| matches!(uri.scheme_str(), Some("http" | "https"));
    url.trim().parse().ok().filter(is_web).ok_or(ClientError::Url)
}

fn endpoint(url: &Uri, format: Format) -> Result<Uri, ClientError> {
    let (_, tail) =
        PATHS.iter().find(|(known, _)| *known == format).ok_or(ClientError::Format(format))?;
    let given = url.path().trim_end_matches('/');
    // Anthropic's base URLs end before the version, and OpenAI's after it.
    let lacks_version =
        given.is_empty() || (format == Format::Anthropic && !given.ends_with("/v1"));
    let path = match PATHS.iter().find_map(|(_, path)| given.strip_suffix(path)) {
        Some(base) => format!("{base}{tail}"),
        None if lacks_version => format!("{given}/v1{tail}"),
        None => format!("{given}{tail}"),
    };
    let query = url.query().map(|query| format!("?{query}")).unwrap_or_default();
    let built = ureq::http::uri::Builder::from(url.clone()).path_and_query(path + &query).build();
    built.map_err(|_| ClientError::Url)
}

fn is_local(url: &Uri) -> bool {
    let host = url.host().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
}
