//! What the rules say of a tool, and of a path.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::call::{Access, Finding, Standing, quoted};
use super::pattern::{CommandPattern, wildcard};
use super::{Call, Decision, PathRule, Places, Rule, absolute, protected, resolved, shell};

/// Tools that touch nothing outside the conversation. A subagent's own calls are judged in turn.
const HARMLESS: [&str; 6] = ["Agent", "Skill", "TodoWrite", "ToolSearch", "recall", "tool_search"];
/// The length of the longest path that is judged, in bytes. No system opens a longer one.
const LONGEST_PATH: usize = 4096;

/// The rules and the working directories.
#[derive(Clone, Debug)]
pub(super) struct Policy {
    pub places: Places,
    /// Deny, ask, then allow, so that the first rule to match is the one that decides.
    rules: Vec<Rule>,
    directories: Vec<PathBuf>,
    /// Each of these is made when a call first needs it.
    paths: OnceLock<Vec<PathRule>>,
    commands: OnceLock<Vec<(Rule, CommandPattern)>>,
    settings_paths: OnceLock<Vec<PathBuf>>,
}

impl Policy {
    pub fn new(places: &Places) -> Self {
        let places = Places { dir: absolute(&places.dir), ..places.clone() };
        let (paths, commands, settings_paths) = Default::default();
        let (rules, directories) = Default::default();
        let mut policy = Self { places, rules, directories, paths, commands, settings_paths };
        policy.add_directory(".".as_ref());
        policy
    }

    pub fn add_rules(&mut self, rules: impl IntoIterator<Item = Rule>) {
        self.rules.extend(rules);
        self.rules.sort_by_key(|rule| rule.decision);
        (self.paths, self.commands) = Default::default();
    }

    pub fn add_directory(&mut self, dir: &Path) {
        let dir = self.places.dir.join(self.at_home(dir).as_deref().unwrap_or(dir));
        self.directories.extend([absolute(&dir), resolved(&dir)]);
    }

    pub fn rules(&self) -> &[Rule] {
        &self.rules
    }

    /// What `path` means if it starts with `~`.
    pub fn at_home(&self, path: &Path) -> Option<PathBuf> {
        let inside = path.strip_prefix("~").ok()?;
        Some(self.places.home()?.join(inside))
    }

    /// Whether removing `path` takes a working directory, the home folder or a top folder with it.
    pub fn is_vital(&self, path: &Path) -> bool {
        let mut vital = self.directories.iter().cloned().chain(self.places.home());
        path.components().count() <= 2 || vital.any(|dir| dir.starts_with(path))
    }

    /// The strongest rule that names all of `tool`.
    pub fn whole(&self, tool: &str) -> Option<&Rule> {
        self.rules.iter().find(|rule| rule.specifier().is_none() && rule.names(tool))
    }

    /// The `Bash(…)` rules.
    pub fn commands(&self) -> &[(Rule, CommandPattern)] {
        self.commands.get_or_init(|| {
            let scoped = self.rules.iter().filter(|rule| rule.names("Bash")).filter_map(|rule| {
                let pattern = CommandPattern::new(rule.specifier()?);
                Some((rule.clone(), if rule.is_guard() { pattern.respaced() } else { pattern }))
            });
            scoped.collect()
        })
    }

    /// The rules that bear on this kind of access to a path.
    pub fn path_rules(&self, access: Access) -> impl Iterator<Item = &PathRule> {
        let all = self.paths.get_or_init(|| {
            let rules = self.rules.iter().filter(|rule| rule.access().is_some());
            rules.map(|rule| PathRule::new(rule.clone(), &self.places)).collect()
        });
        // What may not be read may not be written.
        let is_deny = move |rule: &Rule| access == Access::Write && rule.decision == Decision::Deny;
        all.iter().filter(move |it| it.rule().access() == Some(access) || is_deny(it.rule()))
    }

    /// The first deny or ask rule that covers a path by one of its `names`.
    pub fn path_guard(&self, names: &[PathBuf; 2], access: Access) -> Option<&Rule> {
        let mut guards = self.path_rules(access).take_while(|it| it.rule().is_guard());
        guards.find(|it| it.covers_names(names)).map(PathRule::rule)
    }

    /// Judges every part of `call`. With `is_auto`, destructive commands are looked for.
    pub fn judge(&self, call: &Call<'_>, is_auto: bool) -> Vec<Finding> {
        let cwd = self.places.dir.join(call.cwd.unwrap_or("".as_ref()));
        let (tool, whole) = (call.tool, self.whole(call.tool));
        let allow = whole.filter(|rule| !rule.is_guard());
        let missing = |field| {
            vec![Finding::new(Standing::Denied, format!("the input of {tool} has no `{field}`"))]
        };
        let mut findings = match (tool, file_field(tool)) {
            ("Bash", _) => match call.input["command"].as_str() {
                Some(command) => {
                    shell::judge(self, command, &cwd, allow.filter(|_| !is_auto), is_auto)
                }
                None => missing("command"),
            },
            (_, Some((field, access))) => match call.input[field].as_str() {
                Some(path) => self.file(call, &cwd, path, access, allow),
                None if field == "path" && call.input[field].is_null() => {
                    self.file(call, &cwd, "", access, allow)
                }
                None => missing(field),
            },
            _ => vec![self.other(call)],
        };
        let guard = whole.filter(|rule| rule.is_guard());
        findings.splice(..0, guard.map(|rule| Finding::by(rule, tool)));
        let broken = self.rules.iter().find(|rule| rule.is_guard() && rule.is_malformed());
        findings.extend(broken.map(|rule| Finding::doubt(rule, tool)));
        findings
    }

    fn file(
        &self,
        call: &Call<'_>,
        cwd: &Path,
        path: &str,
        access: Access,
        allow: Option<&Rule>,
    ) -> Vec<Finding> {
        // Hosts differ in whether they expand `~`, and in whether `..` or a link comes first.
        let mut readings = vec![cwd.join(path), absolute(&cwd.join(path.trim()))];
        readings.extend(self.at_home(path.trim().as_ref()));
        if let ("Glob", Some(pattern)) = (call.tool, call.input["pattern"].as_str()) {
            let pattern = self.at_home(pattern.as_ref()).unwrap_or(pattern.into());
            readings.push(readings[0].join(pattern));
        }
        readings.dedup();
        let judge = |path: &PathBuf| match (self.path(path, access), allow) {
            (Finding { standing: Standing::Open | Standing::Edit, .. }, Some(rule)) => {
                Finding { access: Some(access), ..Finding::by(rule, call.tool) }
            }
            (finding, _) => finding,
        };
        readings.iter().map(judge).collect()
    }

    /// Judges reading or writing `path`, which is absolute and need not exist.
    pub fn path(&self, path: &Path, access: Access) -> Finding {
        if path.as_os_str().len() > LONGEST_PATH {
            return Finding::new(Standing::Denied, format!("a path is over {LONGEST_PATH} bytes"));
        }
        let names = [absolute(path), resolved(path)];
        let [shown, real] = names.each_ref().map(|name| name.to_string_lossy());
        let (verb, tool) = match access {
            Access::Read => ("reading", "Read"),
            Access::Write => ("writing", "Edit"),
        };
        let link = if shown == real { String::new() } else { format!(", or {},", quoted(&real)) };
        let subject = format!("{verb} {}{link}", quoted(&shown));
        let plain = |standing, why| Finding::new(standing, format!("{subject} {why}"));
        // A rule for all that is in a folder covers the folder.
        let within = || path.is_dir().then(|| names.each_ref().map(|name| name.join("\u{1}")));
        let guard = self.path_guard(&names, access).or_else(|| self.path_guard(&within()?, access));
        let is_inside =
            names.iter().all(|name| self.directories.iter().any(|dir| name.starts_with(dir)));
        let allow = || self.path_rules(access).find(|it| it.covers_names(&names));
        let finding = if let Some(rule) = guard {
            Finding::by(rule, &subject)
        } else if access == Access::Write && self.is_protected(&names) {
            plain(Standing::Protected, "changes a protected path")
        } else if let Some(allow) = allow() {
            Finding::by(allow.rule(), &subject)
        } else if is_inside && access == Access::Read {
            plain(Standing::Free, "stays in the working directories")
        } else {
            let is_literal = names[0].to_str().is_some_and(|name| {
                name.starts_with('/') && name.trim() == name && !name.contains(GLOB_SIGNS)
            });
            let suggestion = (is_literal && shown == real).then(|| format!("{tool}(/{shown})"));
            let finding = match is_inside {
                true => plain(Standing::Edit, "matches no allow rule"),
                false => plain(Standing::Open, "leaves the working directories"),
            };
            Finding { suggestion, ..finding }
        };
        Finding { access: Some(access), ..finding }
    }

    fn is_protected(&self, names: &[PathBuf; 2]) -> bool {
        let settings = self.settings_paths.get_or_init(|| protected::settings_paths(&self.places));
        names.iter().any(|name| protected::has_protected_name(name))
            || settings.iter().any(|path| names[1].starts_with(path))
    }

    /// Judges a tool that is neither the shell nor a file's.
    fn other(&self, call: &Call<'_>) -> Finding {
        let (tool, text) = (canonical(call.tool), |field: &str| call.input[field].as_str());
        let value = match tool {
            "Agent" => Some(text("subagent_type").unwrap_or("general-purpose").into()),
            "Skill" => text("skill").map(|name| name.trim().trim_start_matches('/').into()),
            "WebFetch" => text("url").and_then(host).map(|host| format!("domain:{host}")),
            _ => None,
        };
        let subject = value.as_ref().map_or(tool.into(), |value| format!("{tool}({value})"));
        let shown = quoted(&subject);
        for rule in self.rules.iter().filter(|rule| rule.names(tool)) {
            let covers = |pattern: &str, value: &str| {
                let pattern = pattern.trim_end_matches(" *").to_lowercase();
                wildcard(&pattern, &value.to_lowercase())
            };
            match (rule.specifier(), &value) {
                (Some(_), None) if rule.is_guard() => return Finding::doubt(rule, &shown),
                (Some(pattern), Some(value)) if covers(pattern, value) => {}
                (Some(_), _) => continue,
                (None, _) => {}
            }
            if rule.is_guard() || !HARMLESS.contains(&tool) {
                return Finding::by(rule, &shown);
            }
        }
        if HARMLESS.contains(&tool) {
            return Finding::new(Standing::Free, format!("{tool} needs no approval"));
        }
        let is_named = match tool.strip_prefix("mcp__") {
            Some(rest) => rest.contains("__"),
            None => tool != "WebFetch" || value.is_some(),
        };
        let finding = Finding::new(Standing::Open, format!("{shown} matches no allow rule"));
        Finding { suggestion: (is_named && is_name(tool)).then_some(subject), ..finding }
    }
}

const GLOB_SIGNS: [char; 5] = ['*', '?', '[', '{', '\\'];

fn is_name(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c))
}

fn canonical(tool: &str) -> &str {
    if tool == "Task" { "Agent" } else { tool }
}

/// The field that holds the path of a tool that reads or writes files.
fn file_field(tool: &str) -> Option<(&'static str, Access)> {
    match tool {
        "Read" => Some(("file_path", Access::Read)),
        "Grep" | "Glob" => Some(("path", Access::Read)),
        "Edit" | "MultiEdit" | "Write" => Some(("file_path", Access::Write)),
        "NotebookEdit" => Some(("notebook_path", Access::Write)),
        _ => None,
    }
}

/// The host of a URL that every parser reads the same way.
fn host(url: &str) -> Option<String> {
    let rest = url.strip_prefix("https://").or_else(|| url.strip_prefix("http://"))?;
    let authority = rest.split(['/', '?', '#']).next()?;
    let (host, port) = authority.split_once(':').unwrap_or((authority, ""));
    (is_name(host) && port.bytes().all(|byte| byte.is_ascii_digit()))
        .then(|| host.trim_end_matches('.').to_ascii_lowercase())
}

impl Rule {
    /// Whether it is a deny or an ask rule. Those are read widely, and allow rules narrowly.
    pub(super) fn is_guard(&self) -> bool {
        self.decision != Decision::Allow
    }

    fn specifier(&self) -> Option<&str> {
        self.parts().1.filter(|specifier| !matches!(*specifier, "" | "*"))
    }

    fn is_malformed(&self) -> bool {
        let name = self.parts().0;
        !name.is_empty() && !is_name(&name.replace('*', "_"))
    }

    fn names(&self, tool: &str) -> bool {
        let (name, tool) = (canonical(self.parts().0), canonical(tool));
        let is_server = name.strip_prefix("mcp__").is_some_and(|server| !server.contains("__"));
        if is_server && tool.strip_prefix(name).is_some_and(|rest| rest.starts_with("__")) {
            return true;
        }
        match (self.is_guard(), name.contains('*')) {
            (true, false) => name.eq_ignore_ascii_case(tool),
            (false, false) => name == tool,
            (is_guard, true) => (is_guard || names_server(name)) && wildcard(name, tool),
        }
    }

    /// The kind of access to paths that it is about.
    fn access(&self) -> Option<Access> {
        let is_scoped = self.specifier().is_some();
        let tools: &[&str] = match (self.is_guard(), is_scoped) {
            (true, true) => &["Read", "Edit", "Write", "MultiEdit", "NotebookEdit", "Grep", "Glob"],
            (false, false) => &[],
            _ => &["Read", "Edit"],
        };
        let tool = tools.iter().find(|tool| tool.eq_ignore_ascii_case(self.parts().0))?;
        file_field(tool).map(|(_, access)| access)
    }

    /// What is wrong with the rule, if it does not do what it seems to.
    pub(super) fn warning(&self) -> Option<String> {
        let (name, is_scoped) = (self.parts().0, self.specifier().is_some());
        let why = match self.is_guard() {
            true if self.is_malformed() => {
                "is not `Tool` or `Tool(…)`, so every call needs approval"
            }
            true => return None,
            false if self.is_malformed() => "is ignored: it is not `Tool` or `Tool(…)`",
            false if name.contains('*') && !names_server(name) => {
                "is ignored: an allow rule must name its tool or server, as in mcp__SERVER__*"
            }
            false if is_scoped && file_field(name).is_some() && self.access().is_none() => {
                "is ignored: paths are allowed by Read(…) and Edit(…)"
            }
            false => return None,
        };
        Some(format!("{self} {why}"))
    }
}

/// Whether a tool's pattern spells out an MCP server before its first `*`.
fn names_server(pattern: &str) -> bool {
    let server = pattern.strip_prefix("mcp__").and_then(|rest| rest.split_once("__"));
    server.is_some_and(|(server, _)| is_name(server))
}
