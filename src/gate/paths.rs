//! The path patterns of `Read(…)` and `Edit(…)` rules.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::names::{absolute, normal, resolved};
use super::{Decision, Places, Rule, Source};

/// One rule's path pattern, in gitignore syntax.
#[derive(Clone, Debug)]
pub struct PathRule {
    rule: Rule,
    /// The folder that the pattern starts from, as it is written and with its links followed.
    bases: [PathBuf; 2],
    /// `None` covers everything under the base.
    pattern: Option<Pattern>,
}

/// A glob that is compiled only once a path comes close to it.
#[derive(Clone, Debug)]
struct Pattern {
    glob: String,
    needle: String,
    compiled: OnceLock<Gitignore>,
}

impl Pattern {
    fn new(glob: String) -> Self {
        Self { needle: needle(&glob), glob, compiled: OnceLock::new() }
    }

    fn matches(&self, inside: &Path) -> bool {
        let compiled = self.compiled.get_or_init(|| compile(&self.glob));
        !inside.as_os_str().is_empty()
            && compiled.matched_path_or_any_parents(inside, false).is_ignore()
    }
}

/// A text that every path which `glob` matches holds, in lower case.
pub(crate) fn needle(glob: &str) -> String {
    let start = glob.split(['[', '{', '\\']).next().unwrap_or_default();
    let plain = start.split(|c: char| "*?/!".contains(c) || !c.is_ascii_graphic());
    plain.max_by_key(|piece| piece.len()).unwrap_or_default().to_ascii_lowercase()
}

/// A path as it is written and, if that differs, with its links followed. Each name stands beside
/// its lower case, which deny and ask rules compare since many file systems ignore case.
pub(super) struct Names(Vec<(PathBuf, String)>);

impl Names {
    pub fn new(names: &[PathBuf; 2]) -> Self {
        let distinct = &names[..if names[0] == names[1] { 1 } else { 2 }];
        Self(distinct.iter().map(|name| (name.clone(), lower(name))).collect())
    }

    pub fn of(path: &Path) -> Self {
        Self::new(&[absolute(path), resolved(path)])
    }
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
        let cased = |path: PathBuf| match rule.decision {
            Decision::Allow => path,
            _ => lower(&path).into(),
        };
        let pattern = pattern.map(|it| Pattern::new(cased(it.into()).to_string_lossy().into()));
        let bases = [resolved(&base), base].map(cased);
        Self { bases, pattern, rule }
    }

    /// The rule as it is written.
    pub fn rule(&self) -> &Rule {
        &self.rule
    }

    /// Whether the rule covers `path`, which need not exist. Of a link and its target, an allow
    /// rule must cover both, and any other rule either.
    pub fn matches(&self, path: &Path) -> bool {
        self.covers(&Names::of(path))
    }

    pub(super) fn covers(&self, Names(names): &Names) -> bool {
        let is_allow = self.rule.decision == Decision::Allow;
        let covers = |(name, lower): &(PathBuf, String)| {
            let path = if is_allow { name } else { Path::new(lower) };
            let mut insides = self.bases.iter().filter_map(|base| path.strip_prefix(base).ok());
            match &self.pattern {
                None => insides.next().is_some(),
                Some(pattern) => {
                    lower.contains(&pattern.needle) && insides.any(|inside| pattern.matches(inside))
                }
            }
        };
        if is_allow { names.iter().all(covers) } else { names.iter().any(covers) }
    }
}

fn lower(path: &Path) -> String {
    path.to_string_lossy().to_lowercase()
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
