//! Compares what a workspace loads with what the real clients send to a mock.
//!
//! Run `npm install` in this folder first. Each client runs in a network namespace that has only
//! loopback, so this needs Linux, `unshare` and `ip`.

#[path = "../workspace/tree.rs"]
mod tree;

use std::process::Command;

use ctxfold::workspace::{Activity, Agent};
use tree::{START, Tree, loaded, marks};

/// The marks in the last request of a session in which the model reads `src/app.ts`.
fn sent(client: &str, tree: &Tree) -> Vec<String> {
    let start = tree.root.join(START);
    let output = Command::new("unshare")
        .args(["-rn", "sh", "-c", r#"ip link set lo up && exec timeout 120 node "$@""#, "sh"])
        .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/clients/capture.mjs"))
        .arg(client)
        .args([&start, &start.join("src/app.ts")])
        .env_clear()
        .env("PATH", std::env::var_os("PATH").unwrap())
        .env("HOME", tree.root.join("home"))
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let mut sent = marks(&String::from_utf8(output.stdout).unwrap());
    assert!(!sent.is_empty());
    // Claude Code takes a folder's rules in the file system's order, and we in path order.
    let is_rule = |mark: &String| ["rule-a", "rule-b", "rule-z"].contains(&&**mark);
    sent.chunk_by_mut(|a, b| is_rule(a) && is_rule(b)).for_each(|rules| rules.sort());
    sent
}

fn compare(client: &str, agent: Agent, tree: &Tree) {
    let activity = Activity { files: vec!["src/app.ts".into()], skills: Vec::new() };
    let state = tree.workspace(START).with_user().agent(agent).load_for(&activity).unwrap();
    assert_eq!(loaded(&state), sent(client, tree));
}

#[test]
fn claude_code() {
    compare("claude", Agent::ClaudeCode, &Tree::full());
}

#[test]
fn claude_code_with_agents_files_alone() {
    let tree = Tree::full();
    for file in [
        "../../../CLAUDE.md",
        "../../CLAUDE.md",
        "CLAUDE.md",
        ".claude/CLAUDE.md",
        "CLAUDE.local.md",
        "src/CLAUDE.md",
    ] {
        std::fs::remove_file(tree.root.join(START).join(file)).unwrap();
    }
    compare("claude", Agent::ClaudeCode, &tree);
}

#[test]
fn claude_code_with_both_kinds_of_file() {
    let tree = Tree::full();
    let both = r#"{"pluginConfigs":{"agents-md@builtin":{"options":{"instructionFiles":"claude-md-and-agents-md"}}}}"#;
    tree.write("home/.claude/settings.json", both);
    std::fs::remove_file(tree.root.join(START).join(".claude/rules/excluded.md")).unwrap();
    compare("claude", Agent::ClaudeCode, &tree);
}

#[test]
fn codex() {
    compare("codex", Agent::Codex, &Tree::full());
}
