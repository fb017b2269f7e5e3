//! Runs the manual's commands, and compares their output wherever a page shows it.
#![cfg(unix)]

use std::fs;
use std::path::Path;
use std::process::Command;

/// A command that holds one of these needs a server, or a file of the reader's own.
const OUTSIDE: [&str; 9] = [
    "--upstream",
    "-endpoint",
    "ctxfold run",
    "SESSIONS",
    "~/",
    "path/to",
    "_pydecimal",
    "5f0c1e9a",
    "--scope",
];

/// Each command of a page, with the lines that follow it.
fn examples(page: &str) -> Vec<(String, String)> {
    let mut all: Vec<(String, String)> = Vec::new();
    for block in page.replace("\\\n", "").replace("|\n  ", "| ").split("```").skip(1).step_by(2) {
        let (kind, lines) = block.split_once('\n').unwrap();
        for line in lines.lines() {
            match (kind, line.strip_prefix("$ ")) {
                ("console", Some(command)) => all.push((command.into(), String::new())),
                ("console", None) => all.last_mut().unwrap().1 += &format!("{line}\n"),
                ("sh", _) if line.starts_with("ctxfold ") => all.push((line.into(), String::new())),
                _ => {}
            }
        }
    }
    all.retain(|(command, _)| !OUTSIDE.iter().any(|sign| command.contains(sign)));
    all
}

#[test]
fn the_commands_in_the_manual_do_what_it_shows() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let binaries = Path::new(env!("CARGO_BIN_EXE_ctxfold")).parent().unwrap();
    let path = format!("{}:{}", binaries.display(), std::env::var("PATH").unwrap());
    let mut ran = 0;
    for page in fs::read_dir(root.join("docs")).unwrap().map(|entry| entry.unwrap().path()) {
        let temporary = tempfile::tempdir().unwrap();
        let dir = temporary.path().canonicalize().unwrap();
        std::os::unix::fs::symlink(root.join("corpora"), dir.join("corpora")).unwrap();
        for (command, shown) in examples(&fs::read_to_string(&page).unwrap()) {
            if let Some(file) = command.strip_prefix("cat ").map(|name| dir.join(name)) {
                fs::create_dir_all(file.parent().unwrap()).unwrap();
                fs::write(file, shown).unwrap();
                continue;
            }
            let mut shell = Command::new("sh");
            shell.args(["-c", &command]).current_dir(&dir).env_clear();
            let output = shell.env("PATH", &path).env("HOME", dir.join("home")).output().unwrap();
            let printed = String::from_utf8_lossy(&output.stdout);
            if shown.is_empty() {
                assert!(output.status.success(), "{command}: {output:?}");
            } else {
                assert_eq!(printed.replace(dir.to_str().unwrap(), "/srv/app"), shown, "{command}");
            }
            ran += 1;
        }
    }
    assert!(ran >= 12, "{ran}");
}
