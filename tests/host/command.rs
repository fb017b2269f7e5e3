//! `ctxfold run`.
#![cfg(unix)]

use std::process::{Child, Command, Output, Stdio};

use super::*;

fn command(rig: &Rig, program: &str) -> Command {
    let mut command = Command::new(program);
    command.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).env("HOME", &rig.home);
    command.env("CTXFOLD_API_KEY", KEY).current_dir(&rig.cwd);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

/// Its standard input stays open, so a read of it would never return.
fn start(rig: &Rig, arguments: &[&str]) -> Child {
    let mut command = command(rig, env!("CARGO_BIN_EXE_ctxfold"));
    command.args(["run", "Go.", "--endpoint", &rig.model.url, "--model", rig.model.name]);
    command.args(arguments).spawn().unwrap()
}

fn finish(mut child: Child) -> (Option<i32>, String, String) {
    let _open = child.stdin.take();
    let Output { status, stdout, stderr } = child.wait_with_output().unwrap();
    (status.code(), String::from_utf8(stdout).unwrap(), String::from_utf8(stderr).unwrap())
}

fn lines(stdout: &str) -> Vec<Value> {
    stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn the_answer_goes_to_standard_output_and_nobody_is_asked() {
    let rig = Rig::new(Format::OpenAiChat);
    rig.write("f", "\x1b]0;title\x07\u{202e}text");
    rig.script([read("f"), write("g", "text"), say("I may not.")]);
    let (code, stdout, stderr) =
        finish(start(&rig, &["--tools", "Read, Write", "--setting-sources", ""]));
    assert_eq!((code, &*stdout), (Some(0), "I may not.\n"), "{stderr}");
    let expected = [
        "tools: Read, Write",
        "call: Read",
        "\\u202etext",
        "call: Write",
        "nobody to ask",
        "success: turns 3, denials 1",
    ];
    assert_each(&stderr.lines().map(Into::into).collect::<Vec<_>>(), &expected);
    assert!(!stderr.contains(['\x1b', '\x07']) && !rig.has("g"));
}

#[test]
fn json_has_the_sdks_shapes_and_a_command_has_no_key() {
    let rig = Rig::new(Format::Anthropic);
    rig.script([bash("env")]);
    let (code, stdout, _) = finish(start(
        &rig,
        &["--json", "--max-turns", "1", "--allowed-tools", "Bash(env),Read", "--no-session"],
    ));
    let [init, reply, result, end] = &lines(&stdout)[..] else { panic!("{stdout}") };
    assert_eq!((&init["type"], &init["permissionMode"]), (&json!("system"), &json!("default")));
    assert_eq!(
        reply["message"]["content"][1],
        json!({"type": "tool_use", "id": "call_0_0", "name": "Bash", "input": {"command": "env"}})
    );
    let env = result["message"]["content"][0]["content"].as_str().unwrap();
    assert!(env.contains("HOME=") && !env.contains("API_KEY"), "{env}");
    assert_eq!(
        (code, &end["subtype"], &end["usage"]["output_tokens"]),
        (Some(1), &json!("error_max_turns"), &json!(10))
    );
    assert_eq!(rig.home.read_dir().unwrap().count(), 0);
}

#[test]
fn a_session_resumes_after_ctrl_c_or_a_crash_in_a_call() {
    for (signal, code, result) in
        [("-INT", Some(1), "was interrupted"), ("-KILL", None, "ended before this call returned")]
    {
        let rig = Rig::new(Format::Anthropic);
        rig.script([bash(
            "echo $$ > new; mv new pid; while [ ! -e over ] && [ -e pid ]; do sleep 0.05; done",
        )]);
        let child = start(&rig, &["--json", "--permission-mode", "bypassPermissions"]);
        eventually(|| rig.has("pid"));
        assert!(
            Command::new("kill")
                .args([signal, &child.id().to_string()])
                .status()
                .unwrap()
                .success()
        );
        let (ended, stdout, _) = finish(child);
        assert_eq!(ended, code);
        if code.is_none() {
            rig.write("over", "");
        }
        assert_ends(&rig, "pid");

        let id = lines(&stdout)[0]["session_id"].as_str().unwrap().to_owned();
        assert_eq!(finish(start(&rig, &["--resume", &id])).1, "Done.\n");
        assert!(
            rig.last_request().to_string().contains(result)
                && rig.model.log().rejections.is_empty()
        );
    }
}

/// `script` gives the command a terminal.
#[cfg(target_os = "linux")]
#[test]
fn at_a_terminal_the_person_decides_and_sees_no_escape() {
    use std::io::Write;
    let rig = Rig::new(Format::Anthropic);
    rig.write(".claude/settings.json", r#"{"permissions":{"allow":["Bash(touch c)"]}}"#);
    rig.script([
        bash("touch a #\r\x1b[2Kls"),
        bash("touch b"),
        bash("touch c"),
        bash("touch d"),
        bash("touch d"),
    ]);
    let line = format!(
        "'{}' run Go. --endpoint {} --model {}",
        env!("CARGO_BIN_EXE_ctxfold"),
        rig.model.url,
        rig.model.name
    );
    let mut child = command(&rig, "script").args(["-qec", &line, "/dev/null"]).spawn().unwrap();
    child.stdin.as_mut().unwrap().write_all(b"y\nuse ls\ny\na\n").unwrap();
    let (code, shown, _) = finish(child);
    assert_eq!(
        (code, ["a", "b", "c", "d"].map(|name| rig.has(name))),
        (Some(0), [false, true, true, true]),
        "{shown}"
    );
    assert!(
        shown.contains("| command: touch a #\\u000d\\u001b[2Kls") && !shown.contains('\x1b'),
        "{shown}"
    );
    assert!(
        rig.last_request().to_string().contains("use ls")
            && rig.read(".claude/settings.local.json").contains("touch d")
    );

    rig.script([bash("rm c && touch c"), bash("touch c")]);
    let (_, stdout, _) = finish(start(&rig, &["--json"]));
    assert_eq!(lines(&stdout).last().unwrap()["permission_denials"].as_array().unwrap().len(), 1);
}

#[test]
fn bad_usage_says_what_to_do() {
    let rig = Rig::new(Format::Anthropic);
    let run = |arguments: &[&str]| {
        let (code, _, stderr) = finish(
            command(&rig, env!("CARGO_BIN_EXE_ctxfold"))
                .args(["run", "Go."])
                .args(arguments)
                .spawn()
                .unwrap(),
        );
        assert_eq!(code, Some(2));
        stderr
    };
    let local = ["--model", "local", "--endpoint", &rig.model.url];
    let errors = [
        run(&[]),
        run(&local[..2]),
        run(&local),
        run(&[&local[..], &["--budget", "8k", "--resume", "abc"]].concat()),
    ];
    assert_each(
        &errors,
        &["--model", "give --endpoint", "give --budget", "no saved session `abc`"],
    );
}
