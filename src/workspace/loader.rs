//! The one door through which a workspace's files are read.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::{Activity, Item, Kind, Problem, Source, State, Workspace};
use crate::gate::{
    Decision, HostSettings, PathRules, Places, Rule, absolute, read_json, read_text, resolved,
};

/// The most files that are taken from one folder or glob.
const MOST_FILES: usize = 10_000;
/// Configuration, which may hold secrets and so is never loaded as text.
const CONFIGURATION: [&str; 7] = [
    ".mcp.json",
    ".claude.json",
    ".credentials.json",
    ".claude/settings.json",
    ".claude/settings.local.json",
    ".codex/config.toml",
    ".codex/auth.json",
];

/// Whose file is read, and the folder that a project's links must stay in.
#[derive(Clone, Copy)]
pub(super) struct Origin<'p>(pub Source, pub &'p Path);

pub(super) struct Loader<'w> {
    pub workspace: &'w Workspace,
    pub places: Places,
    pub dir: PathBuf,
    pub skills_invoked: &'w [String],
    /// The files in play, as they were named and with their links followed, and their lower case.
    pub in_play: BTreeMap<PathBuf, String>,
    pub state: State,
    /// Path-scoped rules that apply, which follow what opens the session.
    pub scoped: Vec<Item>,
    /// The topic files of the memory read so far.
    pub topics: Vec<(Source, PathBuf)>,
    /// The real path of each file that has been taken.
    seen: BTreeSet<PathBuf>,
    settings_files: Vec<PathBuf>,
}

impl<'w> Loader<'w> {
    pub fn new(workspace: &'w Workspace, activity: &'w Activity) -> Result<Self, Problem> {
        let given = &workspace.places.dir;
        given.read_dir().map_err(|error| Problem::new(given, error))?;
        let dir = resolved(given);
        let places = Places { dir: dir.clone(), ..workspace.places.clone() };
        let settings = HostSettings::load(&places);
        let files = activity.files.iter().collect::<BTreeSet<_>>().into_iter();
        let names = |path: PathBuf| [absolute(&path), resolved(&path)];
        let with_lower = |path: PathBuf| (path.clone(), path.to_string_lossy().to_lowercase());
        let mut rules = PathRules::new(&settings, &places);
        rules.add_projects_around(&dir, &places);
        let denial = |text: &String| Rule::of_host(Decision::Deny, text.clone(), &places);
        rules.add(workspace.deny.iter().map(denial), &places);
        Ok(Self {
            workspace,
            in_play: files.flat_map(|file| names(dir.join(file))).map(with_lower).collect(),
            skills_invoked: &activity.skills,
            settings_files: settings.files().map(|(_, file)| resolved(file)).collect(),
            state: State {
                dir: dir.clone(),
                problems: settings.problems().to_vec(),
                rules,
                settings,
                ..State::default()
            },
            scoped: Vec::new(),
            topics: Vec::new(),
            seen: BTreeSet::new(),
            places,
            dir,
        })
    }

    pub fn report(&mut self, path: &Path, cause: impl Display) {
        self.state.problems.push(Problem::new(path, cause));
    }

    fn reported<T>(&mut self, result: Result<Option<T>, Problem>) -> Option<T> {
        result.map_err(|problem| self.state.problems.push(problem)).ok()?
    }

    /// The workspace and the folders above it, innermost first. The home folder is the user's.
    pub fn ancestors(&self) -> Vec<PathBuf> {
        let unread = self.places.home().filter(|_| !self.places.reads(Source::User));
        let unread = unread.map(|home| resolved(&home)).filter(|home| *home != self.dir);
        self.dir.ancestors().filter(|dir| Some(*dir) != unread.as_deref()).map(Into::into).collect()
    }

    /// The folders from the workspace up to its repository's root; outside one, the workspace.
    pub fn repository(&self) -> Vec<PathBuf> {
        let mut dirs = self.ancestors();
        dirs.truncate(dirs.iter().position(|dir| dir.join(".git").exists()).unwrap_or(0) + 1);
        dirs
    }

    fn stays_inside(&self, path: &Path, Origin(source, bound): Origin<'_>) -> Result<(), Problem> {
        let real = resolved(path);
        let inside = matches!(source, Source::User | Source::Managed)
            // The host may name a place outside, but a link in the project is still the project's.
            || (source == Source::Host && !path.starts_with(&self.dir))
            || real.starts_with(bound)
            || real.starts_with(&self.dir)
            || self.workspace.allow.iter().any(|allowed| real.starts_with(resolved(allowed)));
        if inside { Ok(()) } else { Err(Problem::new(path, "leads outside the workspace")) }
    }

    /// Whether the text of `path` may be shown.
    pub fn admits(&self, path: &Path, origin: Origin<'_>) -> Result<(), Problem> {
        self.stays_inside(path, origin)?;
        let (real, rules) = (resolved(path), &self.state.rules);
        // An ask rule does not stop the files that every session loads, unless links lead to them.
        let rule = if real == path { rules.denies_read(path) } else { rules.guards_read(path) };
        if let Some(rule) = rule {
            return Err(Problem::new(path, rule.denial()));
        }
        if CONFIGURATION.iter().any(|name| real.ends_with(name) || path.ends_with(name))
            || self.settings_files.contains(&real)
        {
            return Err(Problem::new(path, "is configuration, which may hold secrets"));
        }
        Ok(())
    }

    pub fn has_read(&self, path: &Path) -> bool {
        self.seen.contains(&resolved(path))
    }

    /// The text of `path`, unless it is absent, taken already, or refused, which is reported.
    pub fn read(&mut self, path: &Path, origin: Origin<'_>) -> Option<String> {
        if !self.places.reads(origin.0) || path.symlink_metadata().is_err() {
            return None;
        }
        if self.has_read(path) {
            return None;
        }
        let text = self.admits(path, origin).and_then(|()| read_text(path));
        if text == Ok(None) {
            self.report(path, "links to a file that does not exist");
        }
        let text = self.reported(text)?;
        self.seen.insert(resolved(path));
        Some(text)
    }

    /// A JSON configuration file, or null. Nothing in it but names is ever shown.
    pub fn configuration(&mut self, path: &Path, source: Source) -> Value {
        if !self.places.reads(source) || !path.exists() {
            return Value::Null;
        }
        let json =
            self.stays_inside(path, Origin(source, &self.dir)).and_then(|()| read_json(path));
        self.reported(json).unwrap_or_default()
    }

    /// The files under `folder` that `wanted` takes, in path order. Hidden ones are left out.
    pub fn files(
        &mut self,
        folder: &Path,
        origin: Origin<'_>,
        depth: Option<usize>,
        wanted: impl Fn(&Path) -> bool,
    ) -> Vec<PathBuf> {
        let mut found = Vec::new();
        if self.places.reads(origin.0) && folder.is_dir() {
            let mut folders = vec![(folder.to_owned(), 1)];
            let mut visited = BTreeSet::new();
            while let Some((folder, level)) = folders.pop().filter(|_| found.len() <= MOST_FILES) {
                let listed = self.stays_inside(&folder, origin).and_then(|()| {
                    folder.read_dir().map(Some).map_err(|error| Problem::new(&folder, error))
                });
                let entries = self.reported(listed).filter(|_| visited.insert(resolved(&folder)));
                for entry in entries.into_iter().flatten().flatten() {
                    let path = entry.path();
                    if entry.file_name().as_encoded_bytes().starts_with(b".") {
                    } else if !path.is_dir() {
                        found.extend(wanted(&path).then_some(path));
                    } else if depth.is_none_or(|depth| level < depth) {
                        folders.push((path, level + 1));
                    }
                }
            }
        }
        found.sort();
        if found.len() > MOST_FILES {
            self.report(folder, format!("only {MOST_FILES} of its files are read"));
            found.truncate(MOST_FILES);
        }
        found
    }

    /// Adds a text that is not blank to what is loaded, or else to what waits until it is needed.
    pub fn add(&mut self, kind: Kind, source: Source, path: &Path, text: &str, loaded: bool) {
        let text = text.trim_start_matches('\n').trim_end().to_owned();
        let name = path.strip_prefix(&self.dir).unwrap_or(path).display().to_string();
        let list = if loaded { &mut self.state.loaded } else { &mut self.state.on_demand };
        if !text.is_empty() {
            list.push(Item { kind, source, path: path.into(), name, text });
        }
    }
}

pub(super) fn is_markdown(path: &Path) -> bool {
    path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("md"))
}

/// The entries of `dir` that are called `name` in any letter case.
pub(super) fn any_case(dir: &Path, name: &str) -> Vec<PathBuf> {
    let entries = dir.read_dir().into_iter().flatten().flatten();
    let named = entries.filter(|entry| entry.file_name().eq_ignore_ascii_case(name));
    named.map(|entry| entry.path()).collect::<BTreeSet<_>>().into_iter().collect()
}
