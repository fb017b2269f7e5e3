//! The permission gate, and `ctxfold permit`.

#![cfg(unix)]

mod hooks;
mod permit;
mod project;
mod properties;
mod rules;
#[expect(dead_code, reason = "the SDK's decisions are for the parity test")]
mod table;

use ctxfold::gate::{Decision, Gate};
use serde_json::{Value, json};
use tempfile::TempDir;

use project::Project;

/// A project whose shared settings have these permissions.
fn project(permissions: Value) -> (TempDir, Project) {
    let home = TempDir::new().unwrap();
    let project = Project::in_home(home.path());
    project.write(".claude/settings.json", json!({"permissions": permissions}));
    (home, project)
}

impl Project {
    fn gate(&self) -> Gate {
        Gate::new(&self.places(), true)
    }

    #[track_caller]
    fn expect(&self, gate: &Gate, call: &str, decision: Decision, reason: &str) {
        let found = self.decide(gate, call);
        assert!(found.0 == decision && found.1.contains(reason), "{call}: {found:?}");
    }
}

#[test]
fn the_tables_hold() {
    let tables = [include_str!("shell.txt"), include_str!("../parity/cases.txt")];
    let sessions = tables.into_iter().flat_map(table::sessions);
    let mistakes: Vec<_> = sessions.flat_map(|it| it.mistakes(&project(json!({})).1)).collect();
    assert!(mistakes.is_empty(), "{}", mistakes.join("\n"));
}
