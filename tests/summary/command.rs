//! `fit --summary-endpoint`.

use std::path::Path;
use std::process::Command;

use crate::mock::{Mock, SILENCE, chat, reply};
use crate::{log, session};

/// The standard output and error of a fit that succeeds.
fn fit(folder: &Path, url: &str, args: &[&str], variables: &[(&str, &str)]) -> (String, String) {
    std::fs::write(folder.join("in.json"), session(40, log)).unwrap();
    let output = Command::new(env!("CARGO_BIN_EXE_ctxfold"))
        .current_dir(folder)
        .env_clear()
        .envs(variables.iter().copied())
        .args(["fit", "in.json", "--budget", "8k", "--summary-model", "small"])
        .args(["--summary-endpoint", url])
        .args(args)
        .output()
        .unwrap();
    let report = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.success(), "{report}");
    (String::from_utf8(output.stdout).unwrap(), report)
}

#[test]
fn a_second_process_takes_the_summary_from_the_archive() {
    let folder = tempfile::tempdir().unwrap();
    let mock = Mock::new(&[chat("Linking is open.", "stop"), chat("Something else.", "stop")]);
    let run = || fit(folder.path(), &mock.url, &["--archive", "a.db"], &[]).0;
    let first = run();
    assert!(first.contains("Linking is open."));
    assert_eq!((run(), mock.seen().len()), (first, 1));
}

#[test]
fn faults_are_reported_and_stay_out_of_the_fold() {
    let folder = tempfile::tempdir().unwrap();
    for (answer, timeout, cause) in [
        (reply(500, "retry-after: 0\r\n", "BROKEN"), "60s", "status 500"),
        (chat("BROKEN off", "length"), "60s", "did not finish"),
        (chat("", "stop"), "60s", "empty"),
        (SILENCE.into(), "0.3s", "without a model's summary"),
    ] {
        let mock = Mock::new(&[answer]);
        let (fitted, report) = fit(folder.path(), &mock.url, &["--summary-timeout", timeout], &[]);
        assert!(report.contains(cause), "{report}");
        assert!(fitted.contains("Never push.") && !fitted.contains("BROKEN"));
    }
}

#[test]
fn a_provider_s_key_goes_only_to_its_own_server() {
    let folder = tempfile::tempdir().unwrap();
    let mock = Mock::new(&[chat("Linking is open.", "stop")]);
    let sent = |variables: &[(&str, &str)]| {
        fit(folder.path(), &mock.url, &[], variables);
        mock.seen().pop().unwrap().head
    };
    let key = ("OPENAI_API_KEY", "sk-openai");
    assert!(!sent(&[key, ("ANTHROPIC_API_KEY", "sk-ant")]).contains("sk-"));
    assert!(sent(&[key, ("OPENAI_BASE_URL", &mock.url)]).contains("bearer sk-openai"));
    assert!(sent(&[key, ("CTXFOLD_API_KEY", "sk-own")]).contains("bearer sk-own"));
}
