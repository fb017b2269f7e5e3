use assert_cmd::cargo::cargo_bin_cmd;
use ctxfold::gate::Trust;
use serde_json::{Value, json};

use crate::project;
use crate::project::Project;

/// The exit code, standard output and standard error.
fn permit(it: &Project, args: &[&str], stdin: &str) -> (i32, String, String) {
    let mut command = cargo_bin_cmd!("ctxfold");
    command.env("HOME", &it.home).env_remove("CLAUDE_CONFIG_DIR").env_remove("CLAUDE_PROJECT_DIR");
    let output = command.current_dir(&it.dir).arg("permit").args(args).write_stdin(stdin).output();
    let (output, text) = (output.unwrap(), |bytes| String::from_utf8(bytes).unwrap());
    (output.status.code().unwrap(), text(output.stdout), text(output.stderr))
}

#[test]
fn it_prints_the_decision_and_then_the_reason() {
    let (_home, it) = project(json!({"allow": ["Bash(make *)"]}));
    it.write("more.json", "\u{feff}{\"permissions\":\r\n{\"deny\": [\"Bash(make clean)\"]}}\r\n");
    let run =
        |input| permit(&it, &["--settings", "more.json", "Bash", input], r#"{"command":"a"}"#);
    let reason =
        format!("`make clean` is denied by Bash(make clean) in {}/more.json", it.dir.display());
    assert_eq!(run(r#"{"command": "make clean"}"#), (0, format!("deny\n{reason}\n"), "".into()));
    assert!(run(r#"{"command": "make"}"#).1.starts_with("allow\n"));
    assert!(run("-").1.starts_with("ask\n"));
}

#[test]
fn it_warns_of_the_two_traps() {
    let (_home, it) = project(json!({"allow": ["mcp__*"]}));
    let (_, printed, warned) = permit(&it, &["mcp__shop__look", "{}"], "");
    assert!(
        printed.starts_with("ask\n") && warned.contains("mcp__* in") && warned.contains("ignored")
    );
    let (_, printed, warned) = permit(&it, &["--mode", "bypassPermissions", "Other", "{}"], "");
    assert!(printed.starts_with("allow\n") && warned.contains("restricts nothing"));
}

#[test]
fn bad_input_names_its_cause() {
    let (_home, it) = project(json!({}));
    it.write("bad.json", "{\n,}");
    for (args, cause) in [
        (&["Bash", "ls"][..], "INPUT_JSON is not JSON"),
        (&["Bash", "[]"], "not a JSON object"),
        (&["Bash"], "INPUT_JSON"),
        (&["--mode", "yolo", "Bash", "{}"], "acceptEdits"),
        (&["--settings", "none.json", "Bash", "{}"], "none.json"),
        (&["--settings", "bad.json", "Bash", "{}"], "line 2"),
        (&[], "the hook's event is not JSON"),
    ] {
        let (code, printed, error) = permit(&it, args, "");
        assert!(code == 2 && printed.is_empty() && error.contains(cause), "{args:?}: {error}");
    }
}

#[test]
fn a_projects_hooks_run_only_once_it_is_trusted() {
    let (_home, it) = project(json!({}));
    let hooks = json!({"PreToolUse": [{"hooks": [{"type": "command", "command": "exit 2"}]}]});
    it.write(".claude/settings.json", json!({"hooks": hooks}));
    let run = || permit(&it, &["Bash", r#"{"command": "ls"}"#], "").1;
    assert!(run().starts_with("allow\n"));
    Trust::of_user(&it.places()).unwrap().grant(&it.dir).unwrap();
    assert!(run().starts_with("deny\n"));
}

#[test]
fn as_a_hook_it_says_what_rules_decide_and_leaves_the_rest() {
    let rules =
        json!({"allow": ["Bash(a)", "Bash(b *)"], "ask": ["Bash(b c)"], "deny": ["Bash(d)"]});
    let (_home, it) = project(rules);
    for (mode, call, expected) in [
        ("default", "a && b x | head", json!("allow")),
        ("default", "a && d", json!("deny")),
        ("bypassPermissions", "sh -c d", json!("deny")),
        ("default", "a; b c", json!("ask")),
        ("default", "a && other", Value::Null),
        ("bypassPermissions", "other", Value::Null),
        ("plan", "a", Value::Null),
        ("plan", "Write plan.md", Value::Null),
        ("default", "Read a.txt", Value::Null),
    ] {
        let (tool, input) = it.call(call);
        let event = json!({
            "hook_event_name": "PreToolUse", "cwd": it.dir, "permission_mode": mode,
            "tool_name": tool, "tool_input": input,
        });
        let (code, printed, _) = permit(&it, &[], &event.to_string());
        let answer: Value = serde_json::from_str(&printed).unwrap_or_default();
        let decision = &answer["hookSpecificOutput"]["permissionDecision"];
        assert_eq!(
            (code, decision, printed.is_empty()),
            (0, &expected, expected.is_null()),
            "{call}"
        );
    }
}
