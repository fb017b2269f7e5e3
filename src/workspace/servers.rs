//! The MCP servers that a workspace configures.

use std::fmt;
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::Value;

use super::Source;
use super::loader::Loader;
use super::skills::Plugin;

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
            add(loader, servers, Source::User, &file, Some(plugin));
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
        let transport = match entry["type"].as_str() {
            Some("sse") => "sse",
            _ if entry["url"].is_string() => "http",
            _ => "stdio",
        };
        loader.state.servers.push(Server {
            name,
            source,
            path: file.into(),
            transport,
            entry: entry.clone(),
            dir: loader.dir.clone(),
            plugin_root: plugin.map(|plugin| plugin.root.clone()),
        });
    }
}
