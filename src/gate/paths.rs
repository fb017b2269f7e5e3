//! The path patterns of `Read(…)` and `Edit(…)` rules.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};
use std::sync::{PoisonError, RwLock};

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::{Decision, HostSettings, Places, Rule, Source};

/// One rule's path pattern, in gitignore syntax.
#[derive(Clone, Debug)]
pub struct PathRule {
    rule: Rule,
    /// The folder that the pattern starts from, as it is written and with its links followed.
    bases: [PathBuf; 2],
    /// `None` covers everything under the base.
    pattern: Option<Gitignore>,
}

impl PathRule {
    /// Reads the pattern of `rule`, whichever tool it names. With none, it covers every path.
    pub fn new(rule: Rule, places: &Places) -> Self {
        let pattern = rule.parts().1.filter(|pattern| !matches!(*pattern, "" | "*"));
        let (base, pattern) = match pattern {
            Some(pattern) => anchor(pattern, &rule, places),
            None => (PathBuf::new(), String::new()),
        };
        // The pattern's plain start joins the base, so that a link in it is followed too.
        let parts: Vec<_> = pattern.split('/').filter(|part| !part.is_empty()).collect();
        let plain = parts.iter().take_while(|part| !part.contains(['*', '?', '[', '{', '\\']));
        let (start, rest) = parts.split_at(plain.count());
        let base = normal(&base.join(start.join("/")));
        let pattern = (!rest.is_empty()).then(|| rest.join("/"));
        let pattern = pattern.map(|it| compile(&cased(it.as_ref(), &rule).to_string_lossy()));
        let bases = [resolved(&base), base].map(|base| cased(&base, &rule).into_owned());
        Self { bases, pattern, rule }
    }

    /// The rule as it is written.
    pub fn rule(&self) -> &Rule {
        &self.rule
    }

    /// Whether the rule covers `path`, which need not exist. Of a link and its target, an allow
    /// rule must cover both, and any other rule either.
    pub fn matches(&self, path: &Path) -> bool {
        self.covers_names(&[absolute(path), resolved(path)])
    }

    pub(super) fn covers_names(&self, names: &[PathBuf; 2]) -> bool {
        let names = &names[..if names[0] == names[1] { 1 } else { 2 }];
        let covers = |path: &PathBuf| {
            let path = cased(path, &self.rule);
            self.bases.iter().filter_map(|base| path.strip_prefix(base).ok()).any(|inside| {
                self.pattern.as_ref().is_none_or(|pattern| {
                    !inside.as_os_str().is_empty()
                        && pattern.matched_path_or_any_parents(inside, false).is_ignore()
                })
            })
        };
        match self.rule.decision {
            Decision::Allow => names.iter().all(covers),
            _ => names.iter().any(covers),
        }
    }
}

/// `path` as `rule` compares it. Many file systems ignore letter case, so deny and ask rules do.
fn cased<'a>(path: &'a Path, rule: &Rule) -> Cow<'a, Path> {
    match rule.decision {
        Decision::Allow => path.into(),
        _ => PathBuf::from(path.to_string_lossy().to_lowercase()).into(),
    }
}

/// The folder that `pattern` starts from, and the pattern from there.
fn anchor(pattern: &str, rule: &Rule, places: &Places) -> (PathBuf, String) {
    if let Some(rest) = pattern.strip_prefix("//") {
        return (absolute("/".as_ref()), rest.into());
    }
    if let (Some(rest), Some(home)) = (pattern.strip_prefix("~/"), places.home()) {
        return (home, rest.into());
    }
    if let Some(rest) = pattern.strip_prefix('/') {
        return (rule.root.clone(), rest.into());
    }
    let rest = pattern.strip_prefix("./").unwrap_or(pattern);
    let name = rest.trim_end_matches("/**").trim_end_matches('/');
    let at_any_depth = match rule.decision {
        Decision::Allow => !pattern.contains('/'),
        _ => !name.contains('/') && name != "..",
    };
    // An enclosing project's rule keeps the meaning that it has there.
    let is_projects = matches!(rule.source, Source::Project | Source::Local);
    let base = if is_projects { &rule.root } else { &places.dir };
    (absolute(base), if at_any_depth { format!("**/{rest}") } else { rest.into() })
}

/// A pattern that is no valid glob stands for itself.
fn compile(pattern: &str) -> Gitignore {
    let build = |pattern: &str| {
        let mut builder = GitignoreBuilder::new(".");
        builder.case_insensitive(cfg!(any(windows, target_os = "macos")))?;
        builder.add_line(None, &format!("/{pattern}"))?.build()
    };
    let literal = || globset::escape(pattern).replace("[*]", "*");
    build(pattern).or_else(|_| build(&literal())).unwrap_or_else(|_| Gitignore::empty())
}

/// The deny rules that keep files from being read or written.
#[derive(Clone, Debug, Default)]
pub struct PathRules(Vec<PathRule>);

impl PathRules {
    /// The `Read` and `Edit` deny rules of `settings`, which were loaded from `places`.
    pub fn new(settings: &HostSettings, places: &Places) -> Self {
        let mut rules = Self::default();
        rules.add(settings.rules(), places);
        rules
    }

    pub(crate) fn add(&mut self, rules: impl IntoIterator<Item = Rule>, places: &Places) {
        let denies = |rule: &Rule| {
            rule.decision == Decision::Deny && matches!(rule.parts().0, "Read" | "Edit")
        };
        self.0.extend(rules.into_iter().filter(denies).map(|rule| PathRule::new(rule, places)));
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

    /// Adds the rules of the project in `dir`, if it has any.
    fn add_project(&mut self, dir: &Path, places: &Places) {
        if dir.join(".claude").is_dir() {
            let places = Places { dir: dir.into(), ..places.clone() };
            self.0.extend(Self::new(&HostSettings::load(&places), &places).0);
        }
    }

    /// A test of what may be read, for a walk that visits each folder before what is in it. It takes
    /// up the rules of the projects that it meets.
    pub fn into_filter(self, places: Places) -> impl Fn(&Path) -> bool + Send + Sync {
        let rules = RwLock::new(self);
        move |path| {
            if path.join(".claude").is_dir() {
                rules.write().unwrap_or_else(PoisonError::into_inner).add_project(path, &places);
            }
            rules.read().unwrap_or_else(PoisonError::into_inner).denies_read(path).is_none()
        }
    }

    /// The rule that denies reading `path`, if one does.
    pub fn denies_read(&self, path: &Path) -> Option<&Rule> {
        self.find(path, &["Read"])
    }

    /// The rule that denies writing `path`, if one does. What may not be read may not be written.
    pub fn denies_edit(&self, path: &Path) -> Option<&Rule> {
        self.find(path, &["Read", "Edit"])
    }

    fn find(&self, path: &Path, tools: &[&str]) -> Option<&Rule> {
        let mut rules = self.0.iter().filter(|it| tools.contains(&it.rule.parts().0)).peekable();
        rules.peek()?;
        let names = [absolute(path), resolved(path)];
        rules.find(|rule| rule.covers_names(&names)).map(PathRule::rule)
    }
}

/// The folders with settings that hold `path` or what it links to. The home folder is no project.
pub(super) fn projects_around(path: &Path, places: &Places) -> BTreeSet<PathBuf> {
    let home = places.home().map(|home| resolved(&home));
    let names = [absolute(path), resolved(path)];
    let dirs = names.iter().flat_map(|name| name.ancestors());
    let is_project = |dir: &&Path| Some(*dir) != home.as_deref() && dir.join(".claude").is_dir();
    dirs.filter(is_project).map(Into::into).collect()
}

/// `path` from the root, without `.` and `..`. Links are not followed.
pub(crate) fn absolute(path: &Path) -> PathBuf {
    normal(&std::path::absolute(path).unwrap_or_else(|_| path.into()))
}

fn normal(path: &Path) -> PathBuf {
    path.components().fold(PathBuf::new(), |mut path, part| {
        if part == Component::ParentDir {
            path.pop();
        } else {
            path.push(part);
        }
        path
    })
}

/// `path` with its links followed, as far as it exists. A link to nothing yet is followed too.
pub(crate) fn resolved(path: &Path) -> PathBuf {
    const MOST_LINKS: usize = 40;
    let mut path = std::path::absolute(path).unwrap_or_else(|_| path.into());
    if let Ok(real) = path.canonicalize() {
        return real;
    }
    'links: for _ in 0..MOST_LINKS {
        let (mut real, mut rest) = (PathBuf::new(), path.components());
        while let Some(part) = rest.next() {
            if part == Component::ParentDir {
                real.pop();
                continue;
            }
            real.push(part);
            if let Ok(target) = real.read_link() {
                path = real.with_file_name("").join(target).components().chain(rest).collect();
                continue 'links;
            }
        }
        // The system's own spelling of what exists, so that it compares equal to other paths.
        let known = real.ancestors().find(|known| known.exists());
        let spelled = |known: &Path| {
            Some(normal(&known.canonicalize().ok()?.join(real.strip_prefix(known).ok()?)))
        };
        return known.and_then(spelled).unwrap_or(real);
    }
    path
}
