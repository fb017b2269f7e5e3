use super::*;

const QUICK: [&str; 5] = ["eval", "later-use", SESSION, "--budget=8k", "--cost-calls=2"];

#[test]
fn all_three_evaluations_run_on_the_samples() {
    for budget in ["8k", "16k"] {
        let report = json_of(&["eval", "later-use", "corpora", "--budget", budget]);
        for key in ["later_terms", "later_lines", "user_words"] {
            assert!((0.1..=1.0).contains(&report[key].as_f64().unwrap()), "{key}");
        }
    }
    assert!(stdout(&["eval", "cost", "corpora", "--budget=8k,16k"]).contains('$'));
    assert!(stdout(&["eval", "needles", "corpora", "--budget=8k"]).contains("10 folds, fed back"));
}

#[test]
fn what_cannot_be_measured_is_refused() {
    assert!(complaint(&["eval", "later-use", SESSION, "--budget=1m"]).contains("lower --budget"));
    assert!(complaint(&["eval", "needles", "--length=8k"]).contains("needs no fold"));
    assert!(complaint(&["eval", "needles", "--length=999m"]).contains("20,000,000"));
    assert!(complaint(&["eval", "cost", "Cargo.toml"]).contains("Cargo.toml"));
}

#[cfg(unix)]
#[test]
fn a_broken_command_is_reported_and_the_run_goes_on() {
    let broken = [
        ("echo broke >&2; exit 3", "3: broke"),
        ("sleep 600 | cat", "no answer"),
        ("echo rubbish", "not a request"),
        ("true", "not a request"),
        (r"printf '\377'", "UTF-8"),
    ];
    let commands = broken.iter().flat_map(|(line, _)| ["--command", line]);
    let args: Vec<_> =
        QUICK.into_iter().chain(commands).chain(["--timeout=2", "--compactor=none"]).collect();
    let report = json_of(&args);
    assert_eq!(report["results"][0]["later_terms"], 1.0);
    for (result, (_, cause)) in report["results"].as_array().unwrap()[1..].iter().zip(broken) {
        assert!(result["failure"].as_str().unwrap().contains(cause), "{result}");
        assert_eq!((&result["later_terms"], &result["cost"]), (&json!(0.0), &Value::Null));
    }
}

#[cfg(unix)]
#[test]
fn ctxfold_scores_the_same_as_an_outside_command() {
    let line = format!(
        "'{}' fit - --budget $CTXFOLD_BUDGET --to $CTXFOLD_FORMAT",
        env!("CARGO_BIN_EXE_ctxfold")
    );
    let report = json_of(
        &[&QUICK[..], &["--compactor=ctxfold", "--command", &line, "--name=ctxfold"]].concat(),
    );
    assert_eq!(report["results"][0], report["results"][1]);
}

#[test]
fn explain_shows_each_edit_with_its_reason() {
    let diff = stdout(&["fit", SESSION, "--budget=16k", "--explain"]);
    let hunks: Vec<_> = diff.lines().filter(|line| line.starts_with("@@")).collect();
    assert!(hunks[0].starts_with("@@ messages[0..") && hunks[0].contains("folded to fit 16000"));
    assert!(
        diff.contains("\n-user: Customers are disputing") && diff.contains("\n+<ctxfold-record ")
    );
    assert!(hunks.iter().all(|hunk| !hunk.contains("mended")), "{hunks:?}");
    assert_eq!(stdout(&["fit", SESSION, "--budget=150k", "--explain"]), "");
}

#[test]
fn explain_shows_a_cut_and_a_repair() {
    let log: String = (0..3000).map(|line| format!("step {line} is done\n")).collect();
    let call =
        json!({ "id": "1", "type": "function", "function": { "name": "run", "arguments": "{}" } });
    let mut messages = json!([
        { "role": "user", "content": "Run it." },
        { "role": "assistant", "tool_calls": [call] },
        { "role": "tool", "tool_call_id": "1", "content": log },
    ]);
    let explain = |messages: &Value| {
        let request = json!({ "model": "gpt-4o", "messages": messages }).to_string();
        ctxfold::Window::new().budget(2000).fit(&request).unwrap().explain(&request).unwrap()
    };
    let cut = explain(&messages).pop().unwrap();
    assert!(cut.place == "messages[2]" && cut.reason.starts_with("cut "), "{cut}");
    assert!(cut.diff.contains("\n-step 1500 is done\n"));
    messages[2] = json!({ "role": "user", "content": "Never mind." });
    assert!(explain(&messages)[0].reason.starts_with("mended"));
}
