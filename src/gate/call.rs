//! A tool call, and what the gate makes of it.

use std::path::Path;

use serde_json::Value;

use super::{Decision, HookOutput, Rule};

/// A call that the model wants to make.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Call<'a> {
    /// The tool's name, such as `Bash` or `mcp__shop__look`.
    pub tool: &'a str,
    /// Its input.
    pub input: &'a Value,
    /// What hooks get as `tool_use_id`.
    pub id: &'a str,
    /// Where relative paths and the shell start; by default the project's folder.
    pub cwd: Option<&'a Path>,
}

impl<'a> Call<'a> {
    /// A call of `tool`.
    pub fn new(tool: &'a str, input: &'a Value) -> Self {
        Self { tool, input, id: "", cwd: None }
    }

    /// Names the call for hooks.
    pub fn with_id(self, id: &'a str) -> Self {
        Self { id, ..self }
    }

    /// Starts relative paths and the shell in `cwd`, which does not become a working directory.
    pub fn with_cwd(self, cwd: &'a Path) -> Self {
        Self { cwd: Some(cwd), ..self }
    }
}

/// The gate's answer. Run the tool only on [`Decision::Allow`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Verdict {
    /// What is to happen.
    pub decision: Decision,
    /// Why, on one line that names the rule and its file, the hook or the mode.
    pub reason: String,
    /// The rules that decided.
    pub rules: Vec<Rule>,
    /// The input as hooks rewrote it. This is what was judged, and what must be run.
    pub updated_input: Option<Value>,
    /// With [`Decision::Ask`], the rules that [`Approval::Always`] saves. There are none where no
    /// rule could allow the call.
    pub suggestions: Vec<String>,
    /// What else the `PreToolUse` hooks said.
    pub hooks: HookOutput,
    /// Whether rules made the decision, and not the mode.
    #[cfg_attr(not(feature = "cli"), expect(dead_code, reason = "only `permit` asks"))]
    pub(crate) is_firm: bool,
}

/// A person's answer about one call.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Approval {
    /// This call may run.
    Once,
    /// It may, and the verdict's suggestions are saved to `.claude/settings.local.json`.
    Always,
    /// It may not, for this reason.
    Deny(String),
}

/// How one part of a call stands with the rules, before the mode has its say.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Standing {
    /// A deny rule covers it.
    Denied,
    /// An ask rule covers it, or a deny or ask rule cannot be ruled out.
    Asked,
    /// Auto mode stops it.
    Destructive,
    /// It writes where no allow rule reaches.
    Protected,
    /// No rule decides it.
    Open,
    /// It is an edit in a working directory, which no rule decides.
    Edit,
    /// An allow rule covers it.
    Allowed,
    /// It needs no approval.
    Free,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Access {
    Read,
    Write,
}

/// What the rules say of one command, path or tool.
#[derive(Clone, Debug)]
pub(super) struct Finding {
    pub standing: Standing,
    pub reason: String,
    pub rule: Option<Rule>,
    /// Set if it is about a path.
    pub access: Option<Access>,
    /// An allow rule that would cover it and nothing else.
    pub suggestion: Option<String>,
}

impl Finding {
    pub fn new(standing: Standing, reason: impl Into<String>) -> Self {
        Self { standing, reason: reason.into(), rule: None, access: None, suggestion: None }
    }

    pub fn by(rule: &Rule, subject: &str) -> Self {
        let (standing, verb) = match rule.decision {
            Decision::Deny => (Standing::Denied, "is denied"),
            Decision::Ask => (Standing::Asked, "needs approval"),
            Decision::Allow => (Standing::Allowed, "is allowed"),
        };
        let reason = format!("{subject} {verb} by {rule}");
        Self { rule: Some(rule.clone()), ..Self::new(standing, reason) }
    }

    /// Becomes `allowance`, if no rule decides it.
    pub fn settle(&mut self, allowance: &Self) {
        if matches!(self.standing, Standing::Open | Standing::Edit) {
            *self = Self { access: self.access, ..allowance.clone() };
        }
    }

    /// `rule` may cover `subject`, and the call's text does not tell.
    pub fn doubt(rule: &Rule, subject: &str) -> Self {
        let reason = format!("{subject} cannot be checked against {rule}");
        Self { rule: Some(rule.clone()), ..Self::new(Standing::Asked, reason) }
    }
}

/// The start of `text` in backticks, with nothing in it that a terminal would act on.
pub(super) fn quoted(text: &str) -> String {
    const LONGEST: usize = 160;
    let start = &text[..text.floor_char_boundary(LONGEST)];
    format!("`{}{}`", start.replace(char::is_control, " "), if start == text { "" } else { "…" })
}
