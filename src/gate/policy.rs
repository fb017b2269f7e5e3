//! What the rules say of a tool, and of a path.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::call::{Access, Finding, Standing, quoted};
use super::paths::Names;
use super::pattern::{CommandPattern, wildcard};
use super::rule::{canonical, file_field, is_name};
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
    /// What is wrong with the rules that were added.
    pub warnings: Vec<String>,
    /// Each of these is made when a call first needs it.
    paths: OnceLock<Vec<PathRule>>,
    commands: OnceLock<Vec<(Rule, CommandPattern)>>,
    settings_paths: OnceLock<Vec<PathBuf>>,
}

impl Policy {
    pub fn new(places: &Places) -> Self {
        let places = Places { dir: absolute(&places.dir), ..places.clone() };
        let (paths, commands, settings_paths) = Default::default();
        let (rules, directories, warnings) = Default::default();
        let mut policy =
            Self { places, rules, directories, warnings, paths, commands, settings_paths };
        policy.add_directory(".".as_ref());
        policy
    }

    pub fn add_rules(&mut self, rules: impl IntoIterator<Item = Rule>) {
        for rule in rules {
            self.warnings.extend(rule.warning());
            if rule.is_guard() || !rule.is_malformed() {
                self.rules.push(rule);
            }
        }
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
        let names = Names::new(names);
        guards.find(|it| it.covers(&names)).map(PathRule::rule)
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
        findings.retain(|finding| guard.is_none() || finding.rule.as_ref() != guard);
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
        let mut findings: Vec<_> = readings.iter().map(|path| self.path(path, access)).collect();
        if let Some(allowance) = allow.map(|rule| Finding::by(rule, call.tool)) {
            findings.iter_mut().for_each(|finding| finding.settle(&allowance));
        }
        findings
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
        let both = Names::new(&names);
        let allow = || self.path_rules(access).find(|it| it.covers(&both));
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

/// The host of a URL that every parser reads the same way.
fn host(url: &str) -> Option<String> {
    let rest = url.strip_prefix("https://").or_else(|| url.strip_prefix("http://"))?;
    let authority = rest.split(['/', '?', '#']).next()?;
    let (host, port) = authority.split_once(':').unwrap_or((authority, ""));
    (is_name(host) && port.bytes().all(|byte| byte.is_ascii_digit()))
        .then(|| host.trim_end_matches('.').to_ascii_lowercase())
}
