//! Claude Code's chain of instruction files and rules.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use globset::{Glob, GlobSet};
use ignore::gitignore::GitignoreBuilder;
use serde_json::Value;

use super::loader::{Loader, Origin, is_markdown};
use super::{Kind, Source, markdown};
use crate::gate::{absolute, needle, resolved};

const MOST_HOPS: usize = 4;
const CLAUDE_FILES: [&str; 3] = ["CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md"];
const AGENTS_SETTING: &str = "/pluginConfigs/agents-md@builtin/options/instructionFiles";

/// Loads what opens a session: managed policy, the user's files, then each folder from the top.
pub(super) fn instructions(loader: &mut Loader<'_>) {
    let mut chain = Chain::new(loader, false);
    for (source, dir) in chain.personal() {
        chain.file(&dir.join("CLAUDE.md"), Kind::Instructions, Origin(source, &dir));
        chain.rules(&dir.join("rules"), Origin(source, &dir));
    }
    for dir in chain.loader.ancestors().iter().rev() {
        chain.folder(dir);
    }
}

/// Loads what the files in play call for: their folders' instructions, and path-scoped rules.
pub(super) fn in_play(loader: &mut Loader<'_>) {
    let below = |dir: &&Path| dir.starts_with(&loader.dir) && *dir != loader.dir;
    let folders = loader.in_play.keys().flat_map(|file| file.ancestors().skip(1).filter(below));
    let folders: BTreeSet<PathBuf> = folders.map(Into::into).collect();
    let mut chain = Chain::new(loader, true);
    for dir in &folders {
        chain.folder(dir);
    }
    // Scoped rules were read with their folders, and enter the context only now.
    let scoped = std::mem::take(&mut loader.scoped);
    loader.state.loaded.extend(scoped);
}

struct Chain<'l, 'w> {
    loader: &'l mut Loader<'w>,
    excluded: GlobSet,
    reads_agents: bool,
    /// Whether the folders are below the workspace.
    nested: bool,
    /// The file being read and those that import it, by their real paths.
    importers: Vec<PathBuf>,
}

impl<'l, 'w> Chain<'l, 'w> {
    fn new(loader: &'l mut Loader<'w>, nested: bool) -> Self {
        let settings = &loader.state.settings;
        let excluded = settings.get("/claudeMdExcludes");
        let excluded = globs(&excluded).into_iter().filter_map(|glob| Glob::new(glob).ok());
        let excluded = GlobSet::new(excluded).unwrap_or_default();
        let user = loader.places.claude_dir().map(|dir| resolved(&dir.join("CLAUDE.md")));
        let has_claude = |dir: &PathBuf| {
            let mut files = CLAUDE_FILES.iter().map(|name| dir.join(name));
            files.any(|file| file.is_file() && Some(&file) != user.as_ref())
        };
        let reads_agents = settings.get(AGENTS_SETTING) == "claude-md-and-agents-md"
            || !loader.ancestors().iter().any(has_claude);
        Self { loader, excluded, reads_agents, nested, importers: Vec::new() }
    }

    fn personal(&self) -> Vec<(Source, PathBuf)> {
        let user = self.loader.places.claude_dir().map(|dir| (Source::User, dir));
        [(Source::Managed, self.loader.places.managed_dir())].into_iter().chain(user).collect()
    }

    fn folder(&mut self, dir: &Path) {
        let project = Origin(Source::Project, dir);
        self.file(&dir.join("CLAUDE.md"), Kind::Instructions, project);
        self.file(&dir.join(".claude/CLAUDE.md"), Kind::Instructions, project);
        self.rules(&dir.join(".claude/rules"), project);
        self.file(&dir.join("CLAUDE.local.md"), Kind::Instructions, Origin(Source::Local, dir));
        let overriding = Some(dir.join("AGENTS.override.md"))
            .filter(|file| self.loader.workspace.agent.is_none() && file.is_file());
        let agents = overriding.unwrap_or_else(|| dir.join("AGENTS.md"));
        if self.reads_agents {
            self.file(&agents, Kind::Instructions, project);
        } else if !self.nested && agents.is_file() && !self.loader.has_read(&agents) {
            self.loader.report(&agents, "left out, as Claude Code does where there is a CLAUDE.md");
        }
    }

    fn rules(&mut self, folder: &Path, origin: Origin<'_>) {
        for path in self.loader.files(folder, origin, None, is_markdown) {
            self.file(&path, Kind::Rule, origin);
        }
    }

    /// Loads one file, then what it imports.
    fn file(&mut self, path: &Path, kind: Kind, origin: Origin<'_>) {
        if origin.0 != Source::Managed && self.excluded.is_match(path) {
            return;
        }
        let Some(text) = self.loader.read(path, origin) else { return };
        if kind == Kind::Import && !is_markdown(path) {
            return self.loader.add(kind, origin.0, path, &text, true);
        }
        let (fields, body) = markdown::front_matter(&text);
        // A rule whose scope cannot be read holds everywhere, rather than nowhere.
        let fields = fields.map_err(|cause| self.loader.report(path, cause)).unwrap_or_default();
        let body = markdown::without_comments(body);
        let scope = if kind == Kind::Rule { globs(&fields["paths"]) } else { Vec::new() };
        let applies = scope.is_empty() || self.is_in_play(&scope, path, origin);
        let start = self.loader.state.loaded.len();
        self.loader.add(kind, origin.0, path, &body, applies);
        if applies {
            self.importers.push(resolved(path));
            for name in markdown::imports(&body) {
                self.import(path, &name, origin.0);
            }
            self.importers.pop();
        }
        if !scope.is_empty() {
            self.loader.scoped.extend(self.loader.state.loaded.drain(start..));
        }
    }

    fn import(&mut self, importer: &Path, name: &str, source: Source) {
        let path = match (name.strip_prefix("~/"), self.loader.places.home()) {
            (Some(rest), Some(home)) => home.join(rest),
            _ => importer.with_file_name(name),
        };
        let (path, dir) = (absolute(&path), self.loader.dir.clone());
        let cause = if !path.is_file() {
            // Most words after an @ are people, packages and decorators.
            let names_file = name.starts_with(['.', '~', '/'])
                || is_markdown(&path)
                || (name.contains('/') && path.extension().is_some());
            if !names_file {
                return;
            }
            "which is not a file"
        } else if self.importers.contains(&resolved(&path)) {
            "which makes a cycle"
        } else if self.importers.len() > MOST_HOPS && !self.loader.has_read(&path) {
            "which is more than four imports deep"
        } else if let Some(rule) = self.loader.state.rules.guards_read(&path) {
            return self.loader.report(&path, rule.denial());
        } else {
            return self.file(&path, Kind::Import, Origin(source, &dir));
        };
        self.loader.report(importer, format!("imports @{name}, {cause}"));
    }

    fn is_in_play(&mut self, scope: &[&str], rule: &Path, Origin(source, dir): Origin<'_>) -> bool {
        let mut builder = GitignoreBuilder::new(".");
        for glob in scope {
            if let Err(error) = builder.add_line(None, glob.trim_start_matches("./")) {
                self.loader.report(rule, error);
            }
        }
        let base = if source == Source::Project { dir } else { &self.loader.dir };
        let needles: Vec<_> =
            scope.iter().map(|glob| needle(glob.trim_start_matches("./"))).collect();
        let is_close = |lower: &String| needles.iter().any(|needle| lower.contains(needle));
        let close = self.loader.in_play.iter().filter(|(_, lower)| is_close(lower));
        let mut files = close.filter_map(|(file, _)| file.strip_prefix(base).ok()).peekable();
        files.peek().is_some()
            && builder.build().is_ok_and(|scope| {
                files.any(|file| scope.matched_path_or_any_parents(file, false).is_ignore())
            })
    }
}

/// The globs in a list, or in one string with commas between them.
fn globs(value: &Value) -> Vec<&str> {
    let mut depth = 0;
    let separates = |c: char| {
        depth += i32::from(c == '{') - i32::from(c == '}');
        c == ',' && depth == 0
    };
    let globs: Vec<_> = match value {
        Value::Array(list) => list.iter().filter_map(Value::as_str).collect(),
        _ => value.as_str().unwrap_or_default().split(separates).collect(),
    };
    globs.into_iter().map(str::trim).filter(|glob| !glob.is_empty()).collect()
}
