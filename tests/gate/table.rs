//! Reads a table of cases.
//!
//! `== MODE RULES…` starts a session with some of the sets of rules that `NAME = JSON` lines give.
//! Each case is a decision and a call. `deny/ask` is a case where the gate denies and the Claude
//! Agent SDK asks, and `  # ` then starts the reason.

use std::collections::HashMap;

use ctxfold::gate::{Decision, Gate, Mode};
use serde_json::{Value, json};

use crate::project::{Project, decision};

pub struct Case {
    pub call: &'static str,
    pub ours: Decision,
    pub theirs: Decision,
}

pub struct Session {
    pub mode: Mode,
    pub permissions: Vec<(&'static str, Value)>,
    pub cases: Vec<Case>,
}

pub fn sessions(table: &'static str) -> Vec<Session> {
    let (mut sets, mut sessions) = (HashMap::<_, Value>::new(), Vec::new());
    for entry in table.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        let (first, rest) = entry.split_once(' ').unwrap();
        if let Some(json) = rest.strip_prefix("= ") {
            sets.insert(first, serde_json::from_str(json).expect(entry));
        } else if first == "==" {
            let mut words = rest.split(' ');
            let mode = words.next().unwrap().parse().unwrap();
            let files = [
                "../.claude/settings.json",
                ".claude/settings.local.json",
                ".claude/settings.json",
            ];
            let permissions = files.into_iter().zip(words.map(|name| sets[name].clone())).collect();
            sessions.push(Session { mode, permissions, cases: Vec::new() });
        } else {
            let (ours, theirs) = first.split_once('/').unwrap_or((first, first));
            let (ours, theirs) = (decision(ours), decision(theirs));
            let (call, why) = rest.split_once("  # ").unwrap_or((rest, ""));
            assert!(ours == theirs || (ours < theirs && !why.is_empty()), "{entry}");
            sessions.last_mut().unwrap().cases.push(Case { call: call.trim(), ours, theirs });
        }
    }
    sessions
}

impl Session {
    /// Writes the user's, the local and the project's settings, in that order, and returns the
    /// cases that the gate decides otherwise than the table.
    pub fn mistakes(&self, project: &Project) -> Vec<String> {
        for (file, permissions) in &self.permissions {
            project.write(file, json!({"permissions": permissions}));
        }
        let gate = Gate::new(&project.places(), true).with_mode(self.mode);
        let wrong = self.cases.iter().filter_map(|case| {
            let (decision, reason) = project.decide(&gate, case.call);
            (decision != case.ours)
                .then(|| format!("{}: {}: {decision:?}: {reason}", self.mode, case.call))
        });
        wrong.collect()
    }
}
