//! What the model sees, what the gate lets it do, and hooks.

use std::sync::Arc;

use ctxfold::gate::{Approval, Event, Hook};

use super::*;

#[test]
fn tools_shows_allowed_tools_approves_and_disallowed_tools_wins() {
    let rig = Rig::new(Format::Anthropic);
    let options = |disallowed: &[&str]| Options {
        tools: Some(vec![]),
        allowed_tools: names(&["mcp__s__echo", "Write"]),
        disallowed_tools: names(disallowed),
        permission_mode: Some(Mode::DontAsk),
        setting_sources: vec![],
        ..serving([echo()], rig.options())
    };
    let steps = [call("mcp__s__echo", json!({"a": 1})), write("f", "text")];
    let ran = rig.run(options(&[]), steps.clone());
    assert_each(&ran.results(), &[r#"{"a":1}"#, "no tool called Write"]);
    assert_eq!(rig.last_request()["tools"].as_array().unwrap().len(), 1);

    let ran = rig.run(options(&["mcp__s__echo"]), steps);
    assert_each(&ran.results(), &["error: Permission denied", "no tool called Write"]);
    assert_eq!(ran.outcome().permission_denials[0].tool_name, "mcp__s__echo");
    assert!(rig.last_request().get("tools").is_none() && !rig.has("f"));
}

#[test]
fn tools_can_choose_among_servers_tools_too() {
    let rig = Rig::new(Format::Anthropic);
    let other = Tool::new("other", "", json!({}), |_: Value| Ok("".into()));
    let options = Options { tools: Some(names(&["Grep", "mcp__s__echo"])), ..rig.options() };
    assert_eq!(
        rig.run(serving([echo(), other], options), []).init().tools,
        ["Grep", "mcp__s__echo"]
    );
}

#[test]
fn with_nobody_to_ask_a_call_is_denied_whatever_it_hints() {
    let rig = Rig::new(Format::OpenAiChat);
    let options = Options {
        allowed_tools: names(&["Bash(touch *)"]),
        disallowed_tools: names(&["Bash(touch b)"]),
        ..serving([echo().read_only()], rig.options())
    };
    let ran = rig.run(
        options,
        [call("mcp__s__echo", json!({})), bash("touch a"), bash("touch c && touch b")],
    );
    assert_each(&ran.results(), &["nobody to ask", "[No output]", "Bash(touch b)"]);
    assert_eq!(["a", "b", "c"].map(|name| rig.has(name)), [true, false, false]);
    assert_eq!(ran.outcome().permission_denials.len(), 2);
}

#[test]
fn the_callback_decides_what_no_rule_does() {
    let rig = Rig::new(Format::Anthropic);
    let options = Options {
        can_use_tool: Some(Arc::new(|call, _| match call.input["file_path"].as_str() {
            Some(path) if path.ends_with("/yes") => Approval::Once,
            Some(path) if path.ends_with("/no") => Approval::Deny("not that one".into()),
            _ => panic!("on purpose"),
        })),
        ..rig.options()
    };
    let ran = rig.run(options, ["yes", "no", "other"].map(|name| write(name, "text")));
    assert_each(&ran.results(), &["Wrote", "not that one", "no answer came"]);
    assert_eq!(["yes", "no", "other"].map(|name| rig.has(name)), [true, false, false]);
}

#[test]
fn hooks_change_the_input_the_output_and_the_ending() {
    let rig = Rig::new(Format::Anthropic);
    let saying = |event, output: Value| {
        Hook::callback(event, move |_| json!({"hookSpecificOutput": output}))
    };
    let hooks = vec![
        saying(Event::UserPromptSubmit, json!({"additionalContext": "It is Monday."})),
        saying(Event::PreToolUse, json!({"permissionDecision": "allow", "updatedInput": {"n": 2}})),
        Hook::callback(Event::PostToolUse, |input| {
            let output = format!("was {}", input["tool_response"].as_str().unwrap());
            json!({"hookSpecificOutput": {"updatedToolOutput": [{"type": "text", "text": output}]}})
        }),
        Hook::callback(Event::Stop, |input| match input["stop_hook_active"] == true {
            true => Value::Null,
            false => json!({"decision": "block", "reason": "Run the tests."}),
        }),
    ];
    let ran = rig.run(
        Options { hooks, ..serving([echo()], rig.options()) },
        [call("mcp__s__echo", json!({"n": 1}))],
    );
    assert_eq!((ran.results(), ran.outcome().num_turns), (names(&[r#"was {"n":2}"#]), 3));
    let sent = rig.last_request().to_string();
    assert!(sent.contains("<system-reminder>\\nIt is Monday.") && sent.contains("Run the tests."));
}

#[test]
fn a_hook_can_end_the_query_but_not_keep_it_for_ever() {
    let rig = Rig::new(Format::Anthropic);
    let ending = |event, output: Value| {
        let hooks = vec![Hook::callback(event, move |_| output.clone())];
        rig.run(Options { hooks, ..rig.free() }, []).outcome().errors.concat()
    };
    let block = json!({"decision": "block", "reason": "No."});
    rig.script([write("f", "text")]);
    let errors = [
        ending(Event::UserPromptSubmit, block.clone()),
        ending(Event::PreToolUse, json!({"continue": false, "stopReason": "Enough."})),
        ending(Event::Stop, block),
    ];
    assert_each(
        &errors,
        &["refused the prompt: No.", "stopped the query: Enough.", "keeps refusing"],
    );
    assert!(!rig.has("f"));
}
