//! The hook, with events in the shapes that Claude Code sends.

use std::io::Write;
use std::process::Stdio;

use ctxfold::tokens::{Counter, Tokenizer};
use serde_json::{Value, json};

use crate::history::{log, session};
use crate::http::ctxfold;
use crate::mcp::{Home, Server};

/// What the hook prints and what it reports. It always exits with 0.
fn run(home: &Home, event: &str) -> (String, String) {
    let mut command = ctxfold(home.0.path());
    command.arg("hook").stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let child = command.spawn().unwrap();
    child.stdin.as_ref().unwrap().write_all(event.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success());
    (String::from_utf8(output.stdout).unwrap(), String::from_utf8(output.stderr).unwrap())
}

fn event(home: &Home, name: &str, mut fields: Value) -> String {
    fields["hook_event_name"] = name.into();
    fields["session_id"] = "session-1".into();
    fields["cwd"] = json!(home.project());
    fields["transcript_path"] = json!(home.project().join("../transcript.jsonl"));
    fields.to_string()
}

fn used(home: &Home, tool: &str, input: Value, output: Value) -> String {
    let fields = json!({"tool_name": tool, "tool_input": input, "tool_response": output});
    event(home, "PostToolUse", fields)
}

fn specific(home: &Home, event: &str, key: &str) -> Value {
    let (printed, reported) = run(home, event);
    serde_json::from_str::<Value>(&printed).expect(&reported)["hookSpecificOutput"][key].take()
}

fn handle(text: &str) -> &str {
    &text.split_once("handle ").unwrap().1[..16]
}

fn original(home: &Home, handle: &str) -> String {
    let mut command = ctxfold(home.0.path());
    command.args(["recall", handle, "--scope"]).arg(home.project().canonicalize().unwrap());
    String::from_utf8(command.output().unwrap().stdout).unwrap()
}

fn long_log() -> String {
    log(1, 400) + "error: the lease on shard 9 has expired\n" + &log(2, 400)
}

fn bash(stdout: &str) -> Value {
    json!({"stdout": stdout, "stderr": "one warning", "interrupted": false, "isImage": false})
}

fn read(content: &str) -> Value {
    let file = json!({"filePath": "a.log", "content": content, "startLine": 1, "totalLines": 801});
    json!({"type": "text", "file": file})
}

#[test]
fn an_oversized_output_is_archived_and_sliced_in_its_own_shape() {
    let (home, text) = (Home::new(), long_log());
    let image = json!({"type": "image", "data": "AAAA"});
    for (tool, output, place) in [
        ("Bash", bash(&text), "/stdout"),
        ("Read", read(&text), "/file/content"),
        ("Grep", json!({"mode": "content", "content": text}), "/content"),
        ("WebFetch", json!({"code": 200, "result": text}), "/result"),
        ("mcp__ci__log", json!([image, {"type": "text", "text": text}]), "/1/text"),
    ] {
        let event = used(&home, tool, json!({}), output.clone());
        let mut updated = specific(&home, &event, "updatedToolOutput");
        let slice = std::mem::replace(updated.pointer_mut(place).unwrap(), text.clone().into());
        let slice = slice.as_str().unwrap();
        assert_eq!(updated, output);
        assert!(slice.contains("401\terror: the lease on shard 9"), "{slice}");
        assert!(Tokenizer::Claude47.count(slice) <= 4000);
        assert_eq!(original(&home, handle(slice)), text);
    }
}

#[test]
fn many_small_blocks_are_sliced_as_one() {
    let (home, text) = (Home::new(), long_log());
    let blocks = text.lines().map(|line| json!({"type": "text", "text": line})).collect();
    let updated =
        specific(&home, &used(&home, "mcp__ci__log", json!({}), blocks), "updatedToolOutput");
    assert_eq!(updated.as_array().unwrap().len(), 1);
    assert_eq!(original(&home, handle(updated[0]["text"].as_str().unwrap())), text.trim_end());
}

#[test]
fn an_output_that_the_host_put_in_a_file_is_sliced_whole() {
    let (home, mut output) = (Home::new(), bash(&log(1, 400)));
    output["persistedOutputPath"] = json!(home.write("../output.txt", &long_log()));
    let updated = specific(&home, &used(&home, "Bash", json!({}), output), "updatedToolOutput");
    assert!(updated.get("persistedOutputPath").is_none());
    assert_eq!(original(&home, handle(updated["stdout"].as_str().unwrap())), long_log());
}

#[test]
fn half_a_surrogate_pair_is_no_obstacle() {
    let home = Home::new();
    let event = used(&home, "Bash", json!({}), bash(&(long_log() + "HALF")));
    assert!(specific(&home, &event.replace("HALF", r"\ud83d"), "updatedToolOutput").is_object());
}

#[test]
fn what_is_small_or_was_asked_for_is_left_alone() {
    let (home, text) = (Home::new(), long_log());
    for event in [
        used(&home, "Bash", json!({"command": "ls"}), bash("a.log")),
        used(&home, "Read", json!({"file_path": "a.log", "offset": 1, "limit": 801}), read(&text)),
        used(&home, "Bash", json!({"command": "sed -n '1,801p' a.log"}), bash(&text)),
        used(&home, "mcp__plugin_ctxfold_ctxfold__slice", json!({}), json!(text)),
        used(&home, "Edit", json!({}), json!({"originalFile": text})),
        event(&home, "SessionStart", json!({"source": "startup"})),
    ] {
        assert_eq!(run(&home, &event), <_>::default());
    }
    assert_eq!(home.0.path().read_dir().unwrap().count(), 1, "no archive was made");
}

#[test]
fn a_failure_changes_nothing_and_blocks_nothing() {
    let home = Home::new();
    let no_transcript = event(&home, "PreCompact", json!({}));
    let fails = |event: &str| {
        let (printed, reported) = run(&home, event);
        assert!(printed.is_empty() && reported.starts_with("ctxfold: "), "{printed}{reported}");
    };
    ["", "{", "[]", "\0", &no_transcript].into_iter().for_each(fails);
    if cfg!(target_os = "linux") {
        home.write("../.local/share/ctxfold/archive.db", "This is no archive.");
        fails(&used(&home, "Bash", json!({}), bash(&long_log())));
    }
}

#[test]
fn recall_sees_only_its_own_project() {
    let home = Home::new();
    let (printed, _) = run(&home, &used(&home, "Bash", json!({}), bash(&long_log())));
    let by_handle = json!({"handle": handle(&printed), "lines": "401"});
    let by_words = json!({"query": "expired"});
    let mut own = home.server();
    let line = own.call("recall", by_handle.clone()).unwrap();
    assert_eq!(line, "error: the lease on shard 9 has expired\n");
    assert!(own.call("recall", by_words.clone()).unwrap().contains(line.trim()));
    let mut other = Server::start(home.0.path(), home.write("../other/a", "").parent().unwrap());
    assert!(other.call("recall", by_handle).is_err());
    assert!(!other.call("recall", by_words).unwrap().contains("shard"));
}

fn write_transcript(home: &Home, steps: usize) {
    let mut messages = session("Fix the build, and never touch vendor/.", steps)["messages"].take();
    messages[20]["content"][0]["content"] = "error[E0432]: unresolved import `lease::Pool`".into();
    let record = |(at, message): (usize, &Value)| {
        let (kind, parent) = (&message["role"], at.checked_sub(1).map(|at| at.to_string()));
        let uuid = at.to_string();
        format!(
            "{}\n",
            json!({"type": kind, "uuid": uuid, "parentUuid": parent, "message": message})
        )
    };
    let lines: String = messages.as_array().unwrap().iter().enumerate().map(record).collect();
    home.write("../transcript.jsonl", &lines);
}

#[test]
fn before_compaction_the_transcript_is_archived() {
    let home = Home::new();
    write_transcript(&home, 30);
    let (steering, _) = run(&home, &event(&home, "PreCompact", json!({"trigger": "auto"})));
    assert!(steering.contains("what was tried and failed"));
    assert_eq!(original(&home, &format!("{}.5", handle(&steering))), log(1, 20));
}

#[test]
fn after_compaction_state_and_evidence_come_back_within_the_limit() {
    let home = Home::new();
    let start = event(&home, "SessionStart", json!({"source": "compact"}));
    let context = || specific(&home, &start, "additionalContext").as_str().unwrap().to_owned();
    let done: String = (0..2000).map(|item| format!("- [x] Finished 🎉 item {item}\n")).collect();
    home.write("todo.md", &(done + "- [ ] Mend the lease\n"));
    home.write("MEMORY.md", "- The port is 5433\n");
    assert!(context().contains("- [ ] Mend the lease"), "even without a transcript");

    write_transcript(&home, 200);
    let context = context();
    assert!(context.encode_utf16().count() <= 10_000);
    for text in ["- [ ] Mend the lease", "The port is 5433", "never touch vendor/", "error[E0432]"]
    {
        assert!(context.contains(text), "{text} is not in {context}");
    }
    let handle = &context.split_once("handle=\"").unwrap().1[..16];
    assert!(original(&home, &format!("{handle}.21")).starts_with("error[E0432]"));
}
