//! `fit`, `check`, `inspect` and `recall` as a user runs them.

use assert_cmd::cargo::cargo_bin_cmd;
use ctxfold::Format;
use serde_json::{Value, json};

use crate::script::*;

/// The exit code, standard output and standard error.
fn run(args: &[&str], input: impl Into<Vec<u8>>) -> (i32, String, String) {
    let output = cargo_bin_cmd!("ctxfold").args(args).write_stdin(input).output().unwrap();
    (
        output.status.code().unwrap(),
        String::from_utf8(output.stdout).unwrap(),
        String::from_utf8(output.stderr).unwrap(),
    )
}

#[test]
fn a_fit_in_any_format_passes_check_and_its_handles_recall_from_the_input() {
    let request = Script::new("Go")
        .run("first", "FIRST RESULT")
        .work(30)
        .request(Format::OpenAiChat)
        .to_string();
    for to in Format::ALL {
        let (code, fitted, _) = run(&["fit", "-", "--budget", "4k", "--to", to.name()], &*request);
        assert_eq!((code, run(&["check", "-"], &*fitted).0), (0, 0));
        assert_eq!(run(&["fit", "-", "--budget", "4k"], &*fitted).1, fitted);
        let handle = format!("{}.3", &fitted.split("handle=\\\"").nth(1).unwrap()[..16]);
        assert_eq!(run(&["recall", &handle, "--from", "-"], &*request).1, "FIRST RESULT");
    }
    assert_eq!(run(&["recall", "0123456789abcdef", "--from", "-"], &*request).0, 1);
}

#[test]
fn what_does_not_fit_or_is_not_valid_exits_with_1() {
    let script = Script { system: log(1, 500), ..Script::new("Go") };
    let (code, out, error) =
        run(&["fit", "-", "--budget", "1k"], script.request(Format::Anthropic).to_string());
    assert!(
        code == 1
            && out.is_empty()
            && error.contains("system prompt")
            && error.contains("--budget"),
        "{error}"
    );
    let (code, out, _) =
        run(&["check", "-"], r#"[{"role":"tool","tool_call_id":"x","content":""}]"#);
    assert_eq!((code, &*out), (1, "messages[0]: tool result `x` answers no call\n"));
}

#[test]
fn bad_input_gets_the_file_the_place_the_cause_and_exit_code_2() {
    let deep = "[".repeat(100_000);
    let cases: [(&[u8], &str); 7] = [
        (b"", "line 1, column 1: the input is empty"),
        (
            b"{\n \"messages\": [\n  {\"role\": \"user\", \"content\": \"Hi\"},\n  {\"role\": \"us",
            "line 4, column 15: the JSON stops before its end",
        ),
        (b"\x7fELF\0\0", "binary"),
        (
            br#"{"messages":[{"role":"user","content":7}]}"#,
            "messages[0].content: expected a string or an array",
        ),
        (br#"{"messages":[{"content":"Hi"}]}"#, "messages[0].role"),
        (br#"{"name":"package"}"#, "top level: expected a request"),
        (deep.as_bytes(), "limit of 512"),
    ];
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("input.json");
    for (bytes, cause) in cases {
        std::fs::write(&path, bytes).unwrap();
        for command in ["fit", "check", "inspect"] {
            let (code, _, error) = run(&[command, path.to_str().unwrap()], "");
            assert!(code == 2 && error.contains("input.json") && error.contains(cause), "{error}");
        }
        assert_eq!(std::fs::read(&path).unwrap(), bytes);
    }
}

#[test]
fn inspect_shows_rereads_and_no_text_unless_asked() {
    let read = json!({"file_path": "/src/a.rs"});
    let script =
        Script::new("SECRET").call("Read", read.clone(), "SECRET").call("Read", read, "SECRET");
    let request = script.request(Format::Anthropic).to_string();
    let (_, table, _) = run(&["inspect", "-"], &*request);
    assert!(
        table.contains("file_reads")
            && table.contains('█')
            && table.contains("/src/a.rs")
            && !table.contains("SECRET")
    );
    assert!(run(&["inspect", "-", "--text"], &*request).1.contains("SECRET"));
    let report: Value =
        serde_json::from_str(&run(&["inspect", "-", "--json"], &*request).1).unwrap();
    let sum: u64 = report["segments"]
        .as_object()
        .unwrap()
        .values()
        .map(|tokens| tokens.as_u64().unwrap())
        .sum();
    assert!(
        report["total_tokens"] == sum
            && report["rereads"][0]["reads"] == 2
            && !report.to_string().contains("SECRET")
    );
}

#[test]
fn inspect_totals_a_folder_and_passes_over_other_json() {
    let folder = tempfile::tempdir().unwrap();
    let request = Script::new("Go").work(2).request(Format::OpenAiChat);
    for (name, value) in
        [("a.json", &request), ("copy.JSON", &request), ("settings.json", &json!({}))]
    {
        std::fs::write(folder.path().join(name), value.to_string()).unwrap();
    }
    let (code, out, error) = run(&["inspect", folder.path().to_str().unwrap(), "--json"], "");
    let report: Value = serde_json::from_str(&out).unwrap();
    assert!(
        code == 0
            && error.contains("settings.json")
            && report["files"].as_array().unwrap().len() == 2
    );
    assert_eq!(report["total_tokens"], report["files"][0]["total_tokens"]);
}

#[test]
fn a_broken_request_is_not_taken_for_one_message_a_line() {
    let broken =
        "{\"system\":\"Be brief\",\"messages\":[\n{\"role\":\"user\",\"content\":\"a\"},\n]}\n";
    let (code, _, error) = run(&["fit", "-", "--budget", "2k"], broken);
    assert!(code == 2 && error.contains("line 3, column 1"), "{error}");
}

#[test]
fn bytes_that_are_not_utf8_are_reported() {
    let request = b"[{\"role\":\"user\",\"content\":\"Caf\xe9\"}]";
    let (code, _, notes) = run(&["fit", "-", "--budget", "2k"], request);
    assert!(code == 0 && notes.contains("not UTF-8"), "{notes}");
}
