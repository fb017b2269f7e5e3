//! Bash.
#![cfg(unix)]

use super::*;

#[test]
fn a_command_gives_its_output_in_order_and_its_status() {
    let rig = Rig::new(Format::Anthropic);
    let steps = [
        bash("echo 1; echo 2 >/dev/stderr; pwd"),
        bash("echo no; exit 3"),
        bash("cat"),
        bash("if"),
        bash("printf 'a\\xff'"),
    ];
    let results = rig.run(rig.free(), steps).results();
    assert_eq!(results[0], format!("1\n2\n{}\n", rig.cwd.display()));
    assert_each(
        &results[1..],
        &["error: Exit code 3\nno\n", "[No output]", "syntax error", "a\u{fffd}"],
    );
}

#[test]
fn nothing_outlives_its_call() {
    let rig = Rig::new(Format::Anthropic);
    let slow = json!({"command": "echo begun; sleep 300 & echo $! > one; wait", "timeout": 1500});
    let results =
        rig.run(rig.free(), [call("Bash", slow), bash("sleep 300 & echo $! > two")]).results();
    assert_eq!(results, ["error: The command was killed after 1.5s.\nbegun\n", "[No output]"]);
    assert_ends(&rig, "one");
    assert_ends(&rig, "two");
}

#[test]
fn a_long_output_is_sliced_and_can_be_recalled() {
    let rig = Rig::new(Format::Anthropic);
    rig.script([bash("seq -f 'line %g' 1 200000; echo 'error: disk full'; seq 5000")]);
    let mut messages = Vec::new();
    for message in query("Go.", rig.free()).unwrap() {
        if let Some((_, rest)) = json!(message).to_string().split_once("original: handle ") {
            rig.script([call("recall", json!({"handle": rest[..16], "lines": "123456"}))]);
        }
        messages.push(message);
    }
    let results = Ran(messages).results();
    assert_each(&results, &["error: disk full", "line 123456"]);
    assert!(results[0].len() < 20_000 && !results[0].contains("line 123456"));
}

#[test]
fn endless_output_stops_the_command() {
    let rig = Rig::new(Format::Anthropic);
    let results = rig.run(rig.free(), [bash("yes $(seq 500)")]).results();
    assert_each(&results, &["killed for printing too much"]);
}

#[test]
fn the_settings_give_commands_and_hooks_variables_once_they_are_trusted() {
    for (trusted, expected) in [(true, "<8080 own>"), (false, "< own>")] {
        let rig = Rig::new(Format::Anthropic);
        let hook = json!([{"hooks": [{"type": "command", "command": "echo $PORT >hooked"}]}]);
        let settings = json!({"env": {"PORT": 8080, "STAGE": "shared"}, "hooks": {"Stop": hook}});
        rig.write(".claude/settings.json", settings.to_string());
        let env = [("STAGE".into(), "own".into())].into();
        let ran =
            rig.run(Options { trusted, env, ..rig.free() }, [bash(r#"echo "<$PORT $STAGE>""#)]);
        assert_each(&ran.results(), &[expected]);
        assert_eq!(ran.notices().contains("env in"), !trusted);
        assert_eq!(rig.has("hooked") && rig.read("hooked") == "8080\n", trusted);
    }
}
