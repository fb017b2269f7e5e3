//! Claude Code's settings files, merged by precedence.

use std::fmt;
use std::path::{Path, PathBuf};

use regex::Regex;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Problem, absolute, read_json, read_text};

/// Whose file something comes from, weakest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Source {
    /// The user's home folder.
    User,
    /// The project's shared files.
    Project,
    /// The project's files that are not checked in.
    Local,
    /// A file that the host names.
    Host,
    /// The organisation's policy, which always loads.
    Managed,
}

/// Where settings are looked for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Places {
    /// The folder in which the agent starts.
    pub dir: PathBuf,
    /// Which of the user's, the project's and the local files are read.
    pub sources: Vec<Source>,
    /// The home folder; by default this user's.
    pub home: Option<PathBuf>,
    /// The folder of managed policy; by default the system's.
    pub managed: Option<PathBuf>,
    /// A further settings file, which only managed policy overrides.
    pub settings_file: Option<PathBuf>,
}

impl Default for Places {
    fn default() -> Self {
        Self::new(".")
    }
}

impl Places {
    /// The project in `dir` alone: nothing in the home folder is read.
    pub fn new(dir: impl Into<PathBuf>) -> Self {
        let sources = vec![Source::Project, Source::Local];
        Self { dir: dir.into(), sources, home: None, managed: None, settings_file: None }
    }

    /// Reads the user's files too.
    pub fn with_user(mut self) -> Self {
        self.sources.push(Source::User);
        self
    }

    pub(crate) fn reads(&self, source: Source) -> bool {
        source >= Source::Host || self.sources.contains(&source)
    }

    pub(crate) fn home(&self) -> Option<PathBuf> {
        self.home.clone().or_else(std::env::home_dir).map(|home| absolute(&home))
    }

    /// A host's folder `name` in the home folder, or where the environment's `variable` moves it.
    /// `None` unless the user's files are read.
    pub(crate) fn user_dir(&self, name: &str, variable: &str) -> Option<PathBuf> {
        let moved = std::env::var_os(variable).filter(|dir| self.home.is_none() && !dir.is_empty());
        let dir = moved.map(|dir| absolute(dir.as_ref())).or_else(|| Some(self.home()?.join(name)));
        dir.filter(|_| self.reads(Source::User))
    }

    pub(crate) fn claude_dir(&self) -> Option<PathBuf> {
        self.user_dir(".claude", "CLAUDE_CONFIG_DIR")
    }

    pub(crate) fn managed_dir(&self) -> PathBuf {
        let system = match std::env::consts::OS {
            "macos" => "/Library/Application Support/ClaudeCode",
            "windows" => r"C:\Program Files\ClaudeCode",
            _ => "/etc/claude-code",
        };
        absolute(self.managed.as_deref().unwrap_or(system.as_ref()))
    }
}

/// What a permission rule says, strongest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Decision {
    /// The call is refused.
    Deny,
    /// A person must approve it.
    Ask,
    /// It goes ahead.
    Allow,
}

/// A permission rule as it is written, and where.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Rule {
    /// The list that it stands in.
    pub decision: Decision,
    /// Its text, such as `Read(./.env)`.
    pub text: String,
    /// Whose rule it is.
    pub source: Source,
    /// The settings file. It is empty for a rule from the host's options.
    pub file: PathBuf,
    /// The folder that a leading `/` in its path stands for.
    pub root: PathBuf,
}

impl Rule {
    /// A rule that is in no file.
    pub(crate) fn of_host(decision: Decision, text: String, places: &Places) -> Self {
        Self {
            decision,
            text,
            source: Source::Host,
            file: PathBuf::new(),
            root: places.dir.clone(),
        }
    }

    /// Why a file that the rule covers was left alone.
    pub(crate) fn denial(&self) -> String {
        match self.decision {
            Decision::Ask => format!("needs approval under {self}, and there is nobody to ask"),
            _ => format!("denied by {self}"),
        }
    }

    /// The tool's name, and what stands in brackets after it.
    pub fn parts(&self) -> (&str, Option<&str>) {
        let text = self.text.trim();
        match text.strip_suffix(')').and_then(|text| text.split_once('(')) {
            Some((tool, specifier)) => (tool.trim(), Some(specifier.trim())),
            None => (text, None),
        }
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.file.as_os_str().is_empty() {
            true => write!(f, "{} in the host's options", self.text),
            false => write!(f, "{} in {}", self.text, self.file.display()),
        }
    }
}

#[derive(Clone)]
struct Layer {
    source: Source,
    file: PathBuf,
    root: PathBuf,
    json: Value,
}

/// The settings that hold in one folder. They may hold secrets, so `Debug` shows only their files.
#[derive(Clone, Default)]
pub struct HostSettings {
    /// Weakest first.
    layers: Vec<Layer>,
    problems: Vec<Problem>,
}

impl HostSettings {
    /// Reads every settings file of `places`. Of one that is not JSON, only the deny rules hold.
    pub fn load(places: &Places) -> Self {
        let (dir, managed) = (absolute(&places.dir), places.managed_dir());
        let mut files = Vec::new();
        files.extend(places.claude_dir().map(|dir| (Source::User, dir.join("settings.json"), dir)));
        files.push((Source::Project, dir.join(".claude/settings.json"), dir.clone()));
        files.push((Source::Local, dir.join(".claude/settings.local.json"), dir.clone()));
        files.extend(
            places
                .settings_file
                .as_deref()
                .map(absolute)
                .map(|file| (Source::Host, file.clone(), file.parent().unwrap_or(&dir).to_owned())),
        );
        let mut policy: Vec<_> = (managed.join("managed-settings.d").read_dir().into_iter())
            .flat_map(|entries| entries.flatten().map(|entry| entry.path()))
            .filter(|file| file.extension().is_some_and(|ending| ending == "json"))
            .collect();
        policy.sort();
        policy.insert(0, managed.join("managed-settings.json"));
        files.extend(policy.into_iter().map(|file| (Source::Managed, file, dir.clone())));

        let mut settings = Self::default();
        for (source, file, root) in files.into_iter().filter(|file| places.reads(file.0)) {
            let json = match read_json(&file) {
                Ok(Some(json)) => {
                    settings.problems.extend(repeated_key(&file));
                    json
                }
                Ok(None) if source == Source::Host => {
                    settings.problems.push(Problem::new(&file, "no such file"));
                    continue;
                }
                Ok(None) => continue,
                Err(problem) => {
                    settings.problems.push(problem);
                    deny_rules_in(&read_text(&file).ok().flatten().unwrap_or_default())
                }
            };
            settings.layers.push(Layer { source, file, root, json });
        }
        settings
    }

    /// The value at a JSON pointer such as `/permissions/defaultMode`, or null. Lists and objects
    /// merge; otherwise the strongest file wins.
    pub fn get(&self, pointer: &str) -> Value {
        self.each(pointer).map(|(.., value)| value).fold(Value::Null, merge)
    }

    /// Each file's value at `pointer`, weakest first.
    pub(crate) fn each(&self, pointer: &str) -> impl Iterator<Item = (Source, &Path, &Value)> {
        self.layers.iter().filter_map(|it| Some((it.source, &*it.file, it.json.pointer(pointer)?)))
    }

    /// Whether managed policy turns on the switch at `pointer`.
    pub(super) fn is_managed(&self, pointer: &str) -> bool {
        self.each(pointer).any(|(source, _, value)| source == Source::Managed && *value == true)
    }

    /// The settings of some sources.
    #[cfg(feature = "gate")]
    pub(super) fn only(&self, keeps: impl Fn(Source) -> bool) -> Self {
        let layers = self.layers.iter().filter(|layer| keeps(layer.source)).cloned().collect();
        Self { layers, problems: Vec::new() }
    }

    /// The files that hold deny or ask rules where [`rules`](Self::rules) does not find them.
    #[cfg(feature = "gate")]
    pub(super) fn misshapen(&self) -> impl Iterator<Item = Problem> {
        fn near<'a>(object: &'a Value, names: &[&str]) -> Vec<(&'a str, &'a Value)> {
            let fields = object.as_object().into_iter().flatten();
            let is_near = |key: &str| names.contains(&&*key.trim().to_lowercase());
            fields.filter(|(key, _)| is_near(key)).map(|(key, value)| (&**key, value)).collect()
        }
        let is_list = |value: &Value| match value {
            Value::Array(items) => items.iter().all(Value::is_string),
            _ => value.is_string() || value.is_null(),
        };
        self.layers.iter().filter_map(move |Layer { file, json, .. }| {
            let mut outer = near(json, &["permissions", "permission", "deny", "ask"]).into_iter();
            let mut inner = near(&json["permissions"], &["deny", "ask"]).into_iter();
            let (key, _) = outer
                .find(|(key, it)| *key != "permissions" || !(it.is_object() || it.is_null()))
                .or_else(|| {
                    inner.find(|(key, it)| !matches!(*key, "deny" | "ask") || !is_list(it))
                })?;
            let form = r#"{"permissions": {"deny": ["RULE"], "ask": ["RULE"]}}"#;
            Some(Problem::new(file, format!("`{key}` does not fit the form {form}")))
        })
    }

    /// Every permission rule: deny, ask, then allow, each from the strongest file down.
    pub fn rules(&self) -> Vec<Rule> {
        let managed_only = self.is_managed("/allowManagedPermissionRulesOnly");
        let mut rules = Vec::new();
        for (decision, key) in
            [(Decision::Deny, "deny"), (Decision::Ask, "ask"), (Decision::Allow, "allow")]
        {
            for Layer { source, file, root, json } in self.layers.iter().rev() {
                if managed_only && decision == Decision::Allow && *source != Source::Managed {
                    continue;
                }
                let list = &json["permissions"][key];
                let list = list.as_array().map_or(std::slice::from_ref(list), Vec::as_slice);
                rules.extend(list.iter().filter_map(Value::as_str).map(|text| Rule {
                    decision,
                    text: text.into(),
                    source: *source,
                    file: file.clone(),
                    root: root.clone(),
                }));
            }
        }
        rules
    }

    /// The files that were read, strongest first.
    pub fn files(&self) -> impl Iterator<Item = (Source, &Path)> {
        self.layers.iter().rev().map(|layer| (layer.source, &*layer.file))
    }

    /// The files that could not be read as settings.
    pub fn problems(&self) -> &[Problem] {
        &self.problems
    }
}

impl fmt::Debug for HostSettings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.files()).finish()
    }
}

fn merge(weaker: Value, stronger: &Value) -> Value {
    match (weaker, stronger) {
        (Value::Array(mut list), Value::Array(more)) => {
            list.extend(more.iter().cloned());
            list.into()
        }
        (Value::Object(mut object), Value::Object(more)) => {
            for (key, value) in more {
                let slot = object.entry(key).or_insert(Value::Null);
                *slot = merge(slot.take(), value);
            }
            object.into()
        }
        _ => stronger.clone(),
    }
}

/// Of a key that stands twice only the last counts, which would drop rules or hooks unseen.
fn repeated_key(file: &Path) -> Option<Problem> {
    let text = read_text(file).ok()??;
    let document = crate::json::Document::parse(&text).ok()?;
    let root = document.root();
    let places = [(root, "permissions"), (root, "hooks"), (root.get("hooks"), "PreToolUse")];
    let lists = ["deny", "ask"].map(|key| (root.get("permissions"), key));
    let mut places = places.into_iter().chain(lists);
    let (_, key) = places.find(|(it, key)| it.fields().filter(|it| it.0 == *key).count() > 1)?;
    Some(Problem::new(file, format!("`{key}` stands twice, and only the last counts")))
}

/// The deny list of a text that is not JSON, so that a stray comma does not open what it closed.
fn deny_rules_in(text: &str) -> Value {
    let (mut denies, mut rules) = (false, Vec::new());
    let string = Regex::new(r#""((?:[^"\\\n]|\\.)*)"(\s*:)?"#).expect("the pattern is valid");
    for found in string.captures_iter(text) {
        match found.get(2) {
            Some(_) => denies = &found[1] == "deny",
            None if denies => rules.push(found[1].to_owned()),
            None => {}
        }
    }
    json!({"permissions": {"deny": rules}})
}
