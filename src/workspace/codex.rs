//! Codex's chain of AGENTS.md files, and its configuration.

use std::path::Path;

use serde_json::Value;

use super::loader::{Loader, Origin};
use super::{Kind, Problem, Source, servers, shrink};
use crate::gate::read_text;

const NAMES: [&str; 2] = ["AGENTS.override.md", "AGENTS.md"];
/// The bytes that a project's files share, unless the configuration says otherwise.
const PROJECT_BYTES: u64 = 32_768;

pub(super) fn load(loader: &mut Loader<'_>) {
    let mut config = Value::Null;
    if let Some(home) = loader.places.user_dir(".codex", "CODEX_HOME") {
        let file = home.join("config.toml");
        config = read_toml(&file).map_err(|it| loader.state.problems.push(it)).unwrap_or_default();
        servers::add(loader, &config["mcp_servers"], Source::User, &file, None);
        first_of(loader, &NAMES, Origin(Source::User, &home), usize::MAX);
    }
    let fallbacks = config["project_doc_fallback_filenames"].as_array().into_iter().flatten();
    let names: Vec<_> = NAMES.into_iter().chain(fallbacks.filter_map(Value::as_str)).collect();
    let mut room = config["project_doc_max_bytes"].as_u64().unwrap_or(PROJECT_BYTES) as usize;
    for dir in loader.repository().iter().rev() {
        room -= first_of(loader, &names, Origin(Source::Project, dir), room);
    }
}

/// Loads the first of `names` that has any text, up to `room` bytes, and returns the bytes taken.
fn first_of(loader: &mut Loader<'_>, names: &[&str], origin: Origin<'_>, room: usize) -> usize {
    for path in names.iter().map(|name| origin.1.join(name)) {
        if let Some(text) = loader.read(&path, origin).filter(|text| !text.trim().is_empty()) {
            let start = shrink::start(loader, &path, &text, room, "Codex reads no more");
            loader.add(Kind::Instructions, origin.0, &path, &start, true);
            return text.len().min(room);
        }
    }
    0
}

fn read_toml(path: &Path) -> Result<Value, Problem> {
    let text = read_text(path)?.unwrap_or_default();
    // The parser's own message quotes the line, which may hold a secret.
    toml::from_str(&text).map_err(|error| {
        let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
        Problem::new(path, format!("not TOML at line {}", before.matches('\n').count() + 1))
    })
}
