use std::time::Duration;

use ctxfold::gate::Decision::{Allow, Ask, Deny};
use ctxfold::gate::{Call, Event, Hook, Mode};
use serde_json::{Value, json};

use crate::project;

fn answering(specific: Value) -> Hook {
    Hook::callback(Event::PreToolUse, move |_| json!({"hookSpecificOutput": specific}))
}

#[test]
fn a_hooks_allow_beats_only_the_mode() {
    let (_home, it) = project(json!({"deny": ["Bash(danger)"], "ask": ["Bash(careful)"]}));
    let gate = it.gate().with_hook(answering(json!({"permissionDecision": "allow"})));
    it.expect(&gate, "other", Allow, "the PreToolUse hook of the host");
    it.expect(&gate, "danger", Deny, "Bash(danger)");
    it.expect(&gate, "careful", Ask, "Bash(careful)");
    it.expect(&gate, "Write .git/x", Ask, "protected");
    it.expect(&gate.with_mode(Mode::Plan), "Write x", Deny, "plan");
}

#[test]
fn a_rewritten_input_is_judged_again() {
    let (_home, it) = project(json!({"deny": ["Bash(danger)"]}));
    let allowing = it.gate().with_hook(answering(json!({"permissionDecision": "allow"})));
    for (command, expected) in [("danger", Deny), ("other", Ask), ("ls", Allow)] {
        let input = json!({"command": command});
        let gate = allowing.clone().with_hook(answering(json!({"updatedInput": input})));
        let verdict = gate.decide(&Call::new("Bash", &json!({"command": "pwd"})));
        assert_eq!((verdict.decision, verdict.updated_input), (expected, Some(input)));
    }
}

#[test]
fn a_command_answers_by_its_exit_code_and_output() {
    let (_home, it) = project(json!({}));
    for (line, expected, reason) in [
        ("echo no >&2; exit 2", Deny, ": no"),
        ("exit 1", Allow, "read-only"),
        ("echo fine", Allow, "read-only"),
        (r#"echo '{"hookSpecificOutput": {"permissionDecision": "ask"}}'"#, Ask, "hook"),
        (r#"echo '{"continue": false, "stopReason": "enough"}'"#, Deny, "enough"),
        (r#"echo '{"decision": "blo'"#, Ask, "not JSON"),
        ("kill -9 $$", Ask, "signal"),
        (
            r#"grep -q '"tool_input":{"command":"ls"}' && [ "$CLAUDE_PROJECT_DIR" = "$PWD" ] && exit 2"#,
            Deny,
            "",
        ),
    ] {
        it.expect(
            &it.gate().with_hook(Hook::command(Event::PreToolUse, line)),
            "ls",
            expected,
            reason,
        );
    }
    let slow = Hook::command(Event::PreToolUse, "sleep 600").timeout(Duration::from_millis(50));
    it.expect(
        &it.gate().with_mode(Mode::BypassPermissions).with_hook(slow),
        "ls",
        Ask,
        "no answer",
    );
}

#[test]
fn hooks_in_settings_run_for_their_tools() {
    let (_home, it) = project(json!({}));
    let block = json!({"type": "command", "command": "exit 2"});
    let conditional = json!({"type": "command", "command": "exit 2", "if": "Bash(ls *)"});
    let calls = ["pwd", "pwd && ls", "Read a.txt", "mcp__shop__look"];
    for (matcher, hook, expected) in [
        ("", &block, [Deny, Deny, Deny, Deny]),
        ("Edit|Read", &block, [Allow, Allow, Deny, Ask]),
        ("ash", &block, [Allow, Allow, Allow, Ask]),
        ("mcp__.*", &block, [Allow, Allow, Allow, Deny]),
        ("(", &block, [Ask, Ask, Ask, Ask]),
        ("*", &conditional, [Allow, Deny, Allow, Ask]),
        ("Bash", &json!({"type": "prompt", "prompt": "Safe?"}), [Ask, Ask, Allow, Ask]),
    ] {
        let hooks = json!({"PreToolUse": [{"matcher": matcher, "hooks": [hook]}]});
        it.write(".claude/settings.json", json!({"hooks": hooks}));
        assert_eq!(calls.map(|call| it.decide(&it.gate(), call).0), expected, "{matcher}");
    }
}

#[test]
fn other_events_give_context_and_can_block() {
    let (_home, it) = project(json!({}));
    let replace = |event: &Value| {
        let seen = [&event["session_id"], &event["hook_event_name"], &event["tool_response"]];
        json!({"hookSpecificOutput": {"updatedToolOutput": seen}})
    };
    let gate = (it.gate().with_session("one", None))
        .with_hook(Hook::command(Event::SessionStart, "echo resumed").matching("resume"))
        .with_hook(Hook::command(Event::Stop, "echo go on >&2; exit 2"))
        .with_hook(Hook::callback(Event::PostToolUse, replace));
    assert_eq!(gate.fire(Event::SessionStart, json!({"source": "resume"})).context, ["resumed"]);
    assert!(gate.fire(Event::SessionStart, json!({"source": "startup"})).context.is_empty());
    assert_eq!(gate.fire(Event::Stop, json!({})).blocked.as_deref(), Some("go on"));
    let output = gate.fire(Event::PostToolUse, json!({"tool_name": "Bash", "tool_response": 7}));
    assert_eq!(output.tool_output, Some(json!(["one", "PostToolUse", 7])));
}
