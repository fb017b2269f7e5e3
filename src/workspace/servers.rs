//! The MCP servers that a workspace configures.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};

use regex::{Captures, Regex};
use serde::Serialize;
use serde_json::Value;

use super::loader::Loader;
use super::skills::Plugin;
use super::{Problem, Source};
use crate::gate::read_json;

/// A configured MCP server. Its command, address and environment may hold secrets, and are neither
/// shown nor serialised.
#[derive(Clone, Serialize)]
pub struct Server {
    /// Its name in the configuration.
    pub name: String,
    /// Whose configuration that is.
    pub source: Source,
    /// The configuration file.
    pub path: PathBuf,
    /// `stdio`, `http` or `sse`.
    pub transport: &'static str,
    #[serde(skip)]
    pub(super) entry: Value,
    #[serde(skip)]
    pub(super) dir: PathBuf,
    #[serde(skip)]
    pub(super) plugin_root: Option<PathBuf>,
}

/// In all that these return, `${NAME}` and `${NAME:-default}` are filled in from the environment.
impl Server {
    /// The servers in a file of the form of `.mcp.json`, to be started in `dir`.
    pub fn read(file: &Path, dir: &Path) -> Result<Vec<Self>, Problem> {
        let json = read_json(file)?.ok_or_else(|| Problem::new(file, "no such file, or empty"))?;
        let servers = json["mcpServers"].as_object();
        let servers = servers.ok_or_else(|| Problem::new(file, "it has no `mcpServers` object"))?;
        let on = servers.iter().filter(|(_, entry)| entry["enabled"] != false);
        Ok(on
            .map(|(name, entry)| Self::new(name.clone(), entry, Source::Host, file, dir))
            .collect())
    }

    fn new(name: String, entry: &Value, source: Source, file: &Path, dir: &Path) -> Self {
        let transport = match entry["type"].as_str() {
            Some("sse") => "sse",
            _ if entry["url"].is_string() => "http",
            _ => "stdio",
        };
        let (path, entry, dir) = (file.into(), entry.clone(), dir.into());
        Self { name, source, path, transport, entry, dir, plugin_root: None }
    }

    /// The program of a `stdio` server.
    pub fn command(&self) -> String {
        self.expand(&self.entry["command"])
    }

    /// The arguments of that program.
    pub fn args(&self) -> Vec<String> {
        self.entry["args"].as_array().into_iter().flatten().map(|it| self.expand(it)).collect()
    }

    /// The variables that are added to its environment.
    pub fn env(&self) -> BTreeMap<String, String> {
        self.pairs("env").collect()
    }

    /// The address of any other server.
    pub fn url(&self) -> String {
        self.expand(&self.entry["url"])
    }

    /// The headers that are sent to that address.
    pub fn headers(&self) -> BTreeMap<String, String> {
        self.pairs("headers").chain(self.pairs("http_headers")).collect()
    }

    fn expand(&self, value: &Value) -> String {
        let variable = Regex::new(r"\$\{(\w+)(?::-([^}]*))?\}").expect("the pattern is valid");
        let fill = |found: &Captures<'_>| match (&found[1], &self.plugin_root) {
            ("CLAUDE_PLUGIN_ROOT", Some(root)) => root.display().to_string(),
            (name, _) => std::env::var(name)
                .unwrap_or_else(|_| found.get(2).map_or(&found[0], |it| it.as_str()).into()),
        };
        value.as_str().map_or(value.to_string(), |text| variable.replace_all(text, fill).into())
    }

    fn pairs(&self, key: &str) -> impl Iterator<Item = (String, String)> {
        let pairs = self.entry[key].as_object().into_iter().flatten();
        pairs.map(|(name, value)| (name.clone(), self.expand(value)))
    }
}

impl fmt::Debug for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { name, path, .. } = self;
        f.debug_struct("Server").field("name", name).field("path", path).finish_non_exhaustive()
    }
}

/// Lists Claude Code's servers, strongest first: managed, local, project, user, plugins.
pub(super) fn for_claude(loader: &mut Loader<'_>, plugins: &[Plugin]) {
    let from_file = |loader: &mut Loader<'_>, file: PathBuf, source| {
        let json = loader.configuration(&file, source);
        add(loader, &json["mcpServers"], source, &file, None);
    };
    from_file(loader, loader.places.managed_dir().join("managed-mcp.json"), Source::Managed);
    let home = loader.places.user_dir("", "CLAUDE_CONFIG_DIR");
    let file = home.map(|home| home.join(".claude.json")).unwrap_or_default();
    let user = loader.configuration(&file, Source::User);
    for dir in loader.repository().into_iter().filter(|_| user.is_object()) {
        let local = &user["projects"][&*dir.to_string_lossy()]["mcpServers"];
        add(loader, local, Source::Local, &file, None);
    }
    from_file(loader, loader.dir.join(".mcp.json"), Source::Project);
    add(loader, &user["mcpServers"], Source::User, &file, None);
    for plugin in plugins {
        let file = plugin.root.join(".mcp.json");
        let json = loader.configuration(&file, Source::User);
        for servers in [json.get("mcpServers").unwrap_or(&json), &plugin.manifest["mcpServers"]] {
            add(loader, servers, plugin.enabled_by, &file, Some(plugin));
        }
    }
}

/// Adds each of `servers` that is switched on and whose name is still free.
pub(super) fn add(
    loader: &mut Loader<'_>,
    servers: &Value,
    source: Source,
    file: &Path,
    plugin: Option<&Plugin>,
) {
    let disabled = loader.state.settings.get("/disabledMcpjsonServers");
    for (name, entry) in servers.as_object().into_iter().flatten() {
        let name = plugin.map_or(name.clone(), |plugin| format!("plugin:{}:{name}", plugin.name));
        let is_listed = disabled.as_array().is_some_and(|names| names.iter().any(|it| *it == name));
        let is_off = entry["enabled"] == false || (source == Source::Project && is_listed);
        if is_off
            || !loader.places.reads(source)
            || loader.state.servers.iter().any(|server| server.name == name)
        {
            continue;
        }
        let plugin_root = plugin.map(|plugin| plugin.root.clone());
        let server = Server::new(name, entry, source, file, &loader.dir);
        loader.state.servers.push(Server { plugin_root, ..server });
    }
}
