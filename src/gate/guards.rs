//! The rules that hold wherever files are read or written without a tool call.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{PoisonError, RwLock};

use super::paths::Names;
use super::{Decision, HostSettings, PathRule, Places, Rule, absolute, resolved};

/// The rules that keep files from being read or written.
#[derive(Clone, Debug, Default)]
pub struct PathRules {
    reads: Vec<PathRule>,
    edits: Vec<PathRule>,
    asks: Vec<PathRule>,
    /// The folders whose settings have been taken up.
    projects: BTreeSet<PathBuf>,
}

impl PathRules {
    /// The `Read` and `Edit` deny rules of `settings`, which were loaded from `places`, and the
    /// `Read` ask rules that name files.
    pub fn new(settings: &HostSettings, places: &Places) -> Self {
        let mut rules = Self::default();
        rules.projects.insert(absolute(&places.dir));
        rules.add(settings.rules(), places);
        rules
    }

    pub(crate) fn add(&mut self, rules: impl IntoIterator<Item = Rule>, places: &Places) {
        for rule in rules {
            let list = match (rule.decision, rule.parts()) {
                (Decision::Deny, ("Read", _)) => &mut self.reads,
                (Decision::Deny, ("Edit", _)) => &mut self.edits,
                (Decision::Ask, ("Read", Some(files))) if !matches!(files, "" | "*") => {
                    &mut self.asks
                }
                _ => continue,
            };
            list.push(PathRule::new(rule, places));
        }
    }

    /// The rules of `places`, and those of each project that its folder is inside.
    pub fn around(places: &Places) -> Self {
        let mut rules = Self::new(&HostSettings::load(places), places);
        rules.add_projects_around(&places.dir, places);
        rules
    }

    /// Adds the rules of each project that holds `path`, or what it links to.
    pub fn add_projects_around(&mut self, path: &Path, places: &Places) {
        projects_around(path, places).iter().for_each(|dir| self.add_project(dir, places));
    }

    fn add_project(&mut self, dir: &Path, places: &Places) {
        if self.projects.insert(absolute(dir)) {
            let places = Places { dir: dir.into(), ..places.clone() };
            self.add(HostSettings::load(&places).rules(), &places);
        }
    }

    /// A test of what may be read unasked, for a walk that visits each folder before what is in it.
    /// It takes up the rules of the projects that it meets.
    pub fn into_filter(self, places: Places) -> impl Fn(&Path) -> bool + Send + Sync {
        let rules = RwLock::new(self);
        move |path| {
            if path.join(".claude").is_dir() {
                rules.write().unwrap_or_else(PoisonError::into_inner).add_project(path, &places);
            }
            rules.read().unwrap_or_else(PoisonError::into_inner).guards_read(path).is_none()
        }
    }

    /// The rule that denies reading `path`, if one does.
    pub fn denies_read(&self, path: &Path) -> Option<&Rule> {
        find(path, &self.reads, &[])
    }

    /// The rule that denies reading `path` or wants it approved, for where nobody can be asked.
    pub fn guards_read(&self, path: &Path) -> Option<&Rule> {
        find(path, &self.reads, &self.asks)
    }

    /// The rule that denies writing `path`, if one does. What may not be read may not be written.
    pub fn denies_edit(&self, path: &Path) -> Option<&Rule> {
        find(path, &self.reads, &self.edits)
    }
}

fn find<'r>(path: &Path, rules: &'r [PathRule], more: &'r [PathRule]) -> Option<&'r Rule> {
    let mut rules = rules.iter().chain(more).peekable();
    rules.peek()?;
    let names = Names::of(path);
    rules.find(|rule| rule.covers(&names)).map(PathRule::rule)
}

/// The folders with settings that hold `path` or what it links to. The home folder is no project.
pub(super) fn projects_around(path: &Path, places: &Places) -> BTreeSet<PathBuf> {
    let home = places.home().map(|home| resolved(&home));
    let names = [absolute(path), resolved(path)];
    let dirs = names.iter().flat_map(|name| name.ancestors());
    let is_project = |dir: &&Path| Some(*dir) != home.as_deref() && dir.join(".claude").is_dir();
    dirs.filter(is_project).map(Into::into).collect()
}
