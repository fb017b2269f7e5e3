//! The gate judges any command, and allows none with a denied line before it. Nothing is run.
#![no_main]

use std::sync::LazyLock;

use ctxfold::gate::{Call, Decision, Gate, Mode, Places};
use serde_json::json;

static DIR: LazyLock<tempfile::TempDir> = LazyLock::new(|| tempfile::tempdir().unwrap());
static GATE: LazyLock<Gate> = LazyLock::new(|| {
    Gate::new(&Places::new(DIR.path()), true)
        .with_rules(Decision::Allow, ["Bash(git *)", "Bash(npm test:*)"])
        .with_rules(Decision::Deny, ["Bash(launch *)", "Read(.env)"])
});

libfuzzer_sys::fuzz_target!(|command: &str| {
    let gate = GATE.clone().with_mode([Mode::AcceptEdits, Mode::Auto][command.len() % 2]);
    let decide = |command: &str| gate.decide(&Call::new("Bash", &json!({ "command": command })));
    decide(command);
    assert_ne!(decide(&format!("launch it\n{command}")).decision, Decision::Allow);
});
