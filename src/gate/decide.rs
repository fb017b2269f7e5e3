//! The gate: hooks, deny, ask, mode, allow, and then the host's callback.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex, PoisonError};

use serde_json::{Value, json};

use super::call::{Access, Finding, Standing};
use super::guards::projects_around;
use super::hooks::Setting;
use super::policy::Policy;
use super::weigh::weigh;
use super::{
    Approval, Call, Decision, Event, Hook, HookOutput, HostSettings, Mode, Places, Problem, Rule,
    Source, Verdict, absolute, resolved, saved,
};

type Classifier = dyn Fn(&Call<'_>) -> (Decision, String) + Send + Sync;
type Approver = dyn Fn(&Call<'_>, &Verdict) -> Approval + Send + Sync;

/// Decides tool calls. Its clones share the approvals that any of them saves.
///
/// ```
/// use ctxfold::gate::{Call, Decision, Gate, Places};
/// use serde_json::json;
///
/// let gate = Gate::new(&Places::new("."), false)
///     .with_rules(Decision::Allow, ["Bash(cargo test *)"])
///     .with_rules(Decision::Deny, ["Bash(git push *)"]);
/// let decide = |line| gate.decide(&Call::new("Bash", &json!({"command": line}))).decision;
///
/// assert_eq!(decide("cargo test 2>&1 | tail -n 5"), Decision::Allow);
/// assert_eq!(decide("cargo test && cargo publish"), Decision::Ask);
/// assert_eq!(decide("cargo test $(git -C .. push)"), Decision::Deny);
/// ```
#[derive(Clone)]
pub struct Gate {
    policy: Arc<Policy>,
    settings: Arc<HostSettings>,
    /// The settings that the gate was not given in full. While there are any, nothing runs unasked.
    problems: Arc<[Problem]>,
    notes: Arc<Vec<String>>,
    hooks: Arc<Vec<Hook>>,
    saved: Arc<Mutex<Vec<Rule>>>,
    mode: Mode,
    /// The modes of a subagent's parents, each of which must allow its calls too.
    parents: Vec<Mode>,
    session: (String, Option<PathBuf>),
    classifier: Option<Arc<Classifier>>,
    approver: Option<Arc<Approver>>,
    interrupt: Arc<AtomicBool>,
}

impl Gate {
    /// Reads the settings of `places`. Unless the project is `trusted`, its shared and local files
    /// give only their deny and ask rules.
    pub fn new(places: &Places, trusted: bool) -> Self {
        let all = HostSettings::load(places);
        let counts = |source| trusted || !matches!(source, Source::Project | Source::Local);
        let (settings, mut policy) = (all.only(counts), Policy::new(places));
        let mut rules = all.rules();
        rules.retain(|rule| rule.is_guard() || counts(rule.source));
        // Starting in a subfolder lifts none of a project's deny and ask rules.
        let own = resolved(&places.dir);
        for dir in projects_around(&places.dir, places).into_iter().filter(|it| resolved(it) != own)
        {
            let outer = HostSettings::load(&Places { dir, ..places.clone() });
            let outer = outer.only(|source| matches!(source, Source::Project | Source::Local));
            rules.extend(outer.rules().into_iter().filter(Rule::is_guard));
        }
        policy.add_rules(rules);
        let directories = settings.get("/permissions/additionalDirectories");
        for dir in directories.as_array().into_iter().flatten().filter_map(Value::as_str) {
            policy.add_directory(dir.as_ref());
        }
        let grants = ["/env", "/hooks", "/permissions/allow", "/permissions/defaultMode"];
        let untrusted = all.only(|source| !counts(source));
        let ignored = grants.iter().flat_map(|key| untrusted.each(key).map(move |it| (key, it.1)));
        let mut notes: Vec<_> = ignored
            .map(|(key, file)| {
                let name = key[1..].replace('/', ".");
                format!("{name} in {} is ignored: the project is not trusted", file.display())
            })
            .collect();
        let mode = settings.get("/permissions/defaultMode").as_str().map(str::parse::<Mode>);
        let mode = mode.and_then(|it| it.map_err(|why| notes.push(why.to_string())).ok());
        let is_managed_only = settings.is_managed("/allowManagedHooksOnly")
            || settings.get("/disableAllHooks") == true;
        let is_off = settings.is_managed("/disableAllHooks");
        let hooks = (settings.each("/hooks"))
            .filter(|(source, ..)| !is_off && (*source == Source::Managed || !is_managed_only))
            .flat_map(|(_, file, hooks)| Hook::all_in(hooks, file));
        let gate = Self {
            policy: policy.into(),
            problems: all.problems().iter().cloned().chain(all.misshapen()).collect(),
            notes: notes.into(),
            hooks: Arc::new(hooks.collect()),
            settings: settings.into(),
            saved: Arc::default(),
            mode: Mode::Default,
            parents: Vec::new(),
            session: Default::default(),
            classifier: None,
            approver: None,
            interrupt: Arc::default(),
        };
        gate.with_mode(mode.unwrap_or_default())
    }

    /// Overrides the settings' `defaultMode`. A mode that the settings disable gives the default.
    pub fn with_mode(mut self, mode: Mode) -> Self {
        let key = match mode {
            Mode::BypassPermissions => "/permissions/disableBypassPermissionsMode",
            Mode::Auto => "/permissions/disableAutoMode",
            _ => return Self { mode, ..self },
        };
        let off = self.settings.each(key).find(|(.., value)| *value == "disable");
        self.mode = off.map_or(mode, |(_, file, _)| {
            Arc::make_mut(&mut self.notes).push(format!("{} disables {mode}", file.display()));
            Mode::Default
        });
        self
    }

    /// Adds the host's own rules, such as its `allowed_tools` or `disallowed_tools`.
    pub fn with_rules(
        mut self,
        decision: Decision,
        rules: impl IntoIterator<Item = impl Into<String>>,
    ) -> Self {
        if decision != Decision::Allow || (self.parents.is_empty() && self.takes_allow_rules()) {
            let (policy, mut added) = (Arc::make_mut(&mut self.policy), Vec::new());
            added.extend(
                rules.into_iter().map(|it| Rule::of_host(decision, it.into(), &policy.places)),
            );
            policy.add_rules(added);
        }
        self
    }

    /// Adds a working directory.
    pub fn with_directory(mut self, dir: impl AsRef<Path>) -> Self {
        if self.parents.is_empty() {
            Arc::make_mut(&mut self.policy).add_directory(dir.as_ref());
        }
        self
    }

    /// Adds a hook, which runs after those before it.
    pub fn with_hook(mut self, mut hook: Hook) -> Self {
        hook.may_allow &= self.parents.is_empty();
        Arc::make_mut(&mut self.hooks).push(hook);
        self
    }

    /// Drops the hooks that the settings of `sources` define.
    #[cfg(feature = "cli")]
    pub(crate) fn without_hooks(mut self, sources: &[Source]) -> Self {
        let files = self.settings.files().filter(|(source, _)| sources.contains(source));
        let files: Vec<_> = files.map(|(_, file)| Some(file)).collect();
        Arc::make_mut(&mut self.hooks).retain(|hook| !files.contains(&hook.file.as_deref()));
        self
    }

    /// Sets what hooks get as `session_id` and `transcript_path`.
    pub fn with_session(self, id: impl Into<String>, transcript: Option<PathBuf>) -> Self {
        Self { session: (id.into(), transcript), ..self }
    }

    /// Kills a hook's command once `interrupt` is set. The hook then counts as failed.
    pub fn with_interrupt(self, interrupt: Arc<AtomicBool>) -> Self {
        Self { interrupt, ..self }
    }

    /// Sets what decides, in auto mode, the calls that no rule does. Without it they need approval.
    pub fn with_classifier(
        mut self,
        classify: impl Fn(&Call<'_>) -> (Decision, String) + Send + Sync + 'static,
    ) -> Self {
        if !self.parents.contains(&Mode::Auto) {
            self.classifier = Some(Arc::new(classify));
        }
        self
    }

    /// Sets who is asked about the calls that need approval.
    pub fn with_approver(
        self,
        approve: impl Fn(&Call<'_>, &Verdict) -> Approval + Send + Sync + 'static,
    ) -> Self {
        Self { approver: Some(Arc::new(approve)), ..self }
    }

    /// A gate that allows only what this one does, and that `mode` does too. It can be given more
    /// deny and ask rules; allow rules, working directories and a new hook's `allow` have no effect.
    pub fn subagent(&self, mode: Option<Mode>) -> Self {
        let mut child = self.clone();
        child.parents.push(self.mode);
        child.with_mode(mode.unwrap_or(self.mode))
    }

    /// The mode in force.
    pub fn mode(&self) -> Mode {
        self.mode
    }

    /// The settings that could not be read, and those that do not do what they seem to.
    pub fn warnings(&self) -> Vec<String> {
        let rules = self.policy.rules();
        let bypassed = (self.mode == Mode::BypassPermissions
            && rules.iter().any(|rule| !rule.is_guard()))
        .then(|| "an allow list restricts nothing under bypassPermissions; use dontAsk".into());
        let problems = self.problems.iter().map(Problem::to_string);
        let notes = problems.chain(self.notes.iter().cloned());
        notes.chain(self.policy.warnings.iter().cloned()).chain(bypassed).collect()
    }

    /// Whether a deny rule names all of `tool`, so that the model should not be offered it.
    pub fn removes(&self, tool: &str) -> bool {
        self.policy.whole(tool).is_some_and(|rule| rule.decision == Decision::Deny)
    }

    /// The variables that the settings give to commands, weakest first.
    pub(crate) fn env(&self) -> Vec<(String, String)> {
        let sets = self.settings.each("/env").filter_map(|(.., set)| set.as_object()).flatten();
        let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), Into::into);
        sets.filter(|(_, value)| !value.is_null())
            .map(|(name, it)| (name.clone(), text(it)))
            .collect()
    }

    /// Whether a search that was allowed may open `path`: no deny or ask rule covers reading it.
    pub fn may_read(&self, path: &Path) -> bool {
        let mut rules = self.policy.path_rules(Access::Read);
        let path = self.policy.places.dir.join(path);
        rules.next().is_none_or(|first| !first.rule().is_guard())
            || self.policy.path_guard(&[absolute(&path), resolved(&path)], Access::Read).is_none()
    }

    /// Runs the hooks of `event`. `fields` is an object with the event's own input.
    pub fn fire(&self, event: Event, fields: Value) -> HookOutput {
        self.run_hooks(event, fields).0
    }

    /// Decides `call`. The verdict is [`Decision::Ask`] only if there is no approver.
    pub fn decide(&self, call: &Call<'_>) -> Verdict {
        let (mut hooks, mut findings, mut updated_input) = Default::default();
        if self.hooks.iter().any(|hook| hook.event == Event::PreToolUse) {
            let cwd = call.cwd.unwrap_or(&self.policy.places.dir).to_string_lossy();
            let fields = json!({
                "tool_name": call.tool, "tool_input": call.input, "tool_use_id": call.id, "cwd": cwd,
            });
            let input: Value;
            (hooks, findings, input) = self.run_hooks(Event::PreToolUse, fields);
            updated_input = (input != *call.input).then_some(input);
        }
        let call = Call { input: updated_input.as_ref().unwrap_or(call.input), ..*call };
        let mut verdict = self.judge(&call, findings);
        (verdict.hooks, verdict.updated_input) = (hooks, updated_input.clone());
        if let (Decision::Ask, Some(approve)) = (verdict.decision, &self.approver) {
            (verdict.decision, verdict.reason) = match approve(&call, &verdict) {
                Approval::Deny(why) => (Decision::Deny, format!("the call was refused: {why}")),
                Approval::Always if !verdict.suggestions.is_empty() => {
                    (Decision::Allow, self.save(&mut verdict))
                }
                _ => (Decision::Allow, "the call was approved".into()),
            };
        }
        verdict
    }

    /// Returns what the hooks said, what that means for a tool call, and its input as they left it.
    fn run_hooks(&self, event: Event, mut fields: Value) -> (HookOutput, Vec<Finding>, Value) {
        let (dir, (id, transcript)) = (&self.policy.places.dir, &self.session);
        let mut input = json!({
            "session_id": id,
            "transcript_path": transcript.as_deref().map(Path::to_string_lossy).unwrap_or_default(),
            "cwd": dir.to_string_lossy(),
            "permission_mode": self.mode,
            "hook_event_name": event.to_string(),
        });
        for (key, value) in fields.as_object_mut().into_iter().flatten() {
            input[key] = value.take();
        }
        let (mut output, mut findings) = (HookOutput::default(), Vec::<Finding>::new());
        let env = self.env();
        for hook in self.hooks.iter().filter(|hook| hook.event == event) {
            if hook.condition.as_ref().is_some_and(|text| !self.meets(&input, text)) {
                continue;
            }
            let before = input["tool_input"].clone();
            let finding = hook.run(
                &mut input,
                &Setting { dir, env: &env, stop: &self.interrupt },
                &mut output,
            );
            if input["tool_input"] != before {
                // An earlier hook allowed another call than this.
                findings.retain(|finding| finding.standing != Standing::Allowed);
            }
            findings.extend(finding);
        }
        (output, findings, input["tool_input"].take())
    }

    /// Whether the rule `text` may cover some part of the call in `event`.
    fn meets(&self, event: &Value, text: &str) -> bool {
        let mut policy = Policy::new(&self.policy.places);
        policy.add_rules([Rule::of_host(Decision::Ask, text.into(), &policy.places)]);
        let call = Call::new(event["tool_name"].as_str().unwrap_or(""), &event["tool_input"]);
        let call = call.with_cwd(event["cwd"].as_str().unwrap_or("").as_ref());
        policy.judge(&call, false).iter().any(|finding| finding.rule.is_some())
    }

    /// Joins what the hooks found with what the rules and the modes say.
    fn judge(&self, call: &Call<'_>, mut findings: Vec<Finding>) -> Verdict {
        let modes = [&self.parents[..], &[self.mode]].concat();
        let vouched = findings.extract_if(.., |it| it.standing == Standing::Allowed).last();
        findings.extend(self.with_saved().judge(call, modes.contains(&Mode::Auto)));
        if let Some(hook) = vouched {
            findings.iter_mut().for_each(|finding| finding.settle(&hook));
        }
        findings.extend(self.problems.iter().map(|problem| {
            Finding::new(Standing::Asked, format!("deny rules may be missing: {problem}"))
        }));
        let classify = || self.classifier.as_ref().map(|classify| classify(call));
        let mut verdict = weigh(findings, &modes, classify);
        if !self.takes_allow_rules() {
            verdict.suggestions.clear();
        }
        verdict
    }

    fn takes_allow_rules(&self) -> bool {
        !self.settings.is_managed("/allowManagedPermissionRulesOnly")
    }

    fn with_saved(&self) -> Arc<Policy> {
        let saved = self.saved.lock().unwrap_or_else(PoisonError::into_inner);
        let mut policy = self.policy.clone();
        if !saved.is_empty() {
            Arc::make_mut(&mut policy).add_rules(saved.iter().cloned());
        }
        policy
    }

    /// Saves the verdict's suggestions, and says so. They hold for this session in any case.
    fn save(&self, verdict: &mut Verdict) -> String {
        let dir = &self.policy.places.dir;
        let file = dir.join(".claude/settings.local.json");
        let local = |text: &String| Rule {
            source: Source::Local,
            file: file.clone(),
            ..Rule::of_host(Decision::Allow, text.clone(), &self.policy.places)
        };
        verdict.rules = verdict.suggestions.iter().map(local).collect();
        self.saved.lock().unwrap_or_else(PoisonError::into_inner).extend(verdict.rules.clone());
        let rules = verdict.suggestions.join(", ");
        match saved::save_rules(dir, &file, &verdict.suggestions) {
            Ok(()) => format!("the call was approved, and {rules} saved in {}", file.display()),
            Err(problem) => {
                verdict.hooks.messages.push(format!("{rules} could not be saved: {problem}"));
                "the call was approved for this session".into()
            }
        }
    }
}

impl fmt::Debug for Gate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut gate = f.debug_struct("Gate");
        gate.field("mode", &self.mode).field("rules", &self.policy.rules());
        gate.field("hooks", &self.hooks).finish_non_exhaustive()
    }
}
