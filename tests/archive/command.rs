//! `fit --archive`, `recall` and `archive`.

use std::path::Path;
use std::process::{Command, Output};

use serde_json::Value;

use crate::{output, output_item, session};

/// The command, in `folder`, which is its data folder too.
pub fn ctxfold(folder: &Path, args: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_ctxfold"));
    command.current_dir(folder).env("XDG_DATA_HOME", folder).env("LOCALAPPDATA", folder);
    command.args(args.split(' '));
    command
}

pub fn stdout(output: Output) -> String {
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

pub fn run(folder: &Path, args: &str) -> String {
    stdout(ctxfold(folder, args).output().unwrap())
}

fn fail(folder: &Path, args: &str, code: i32) -> String {
    let output = ctxfold(folder, args).output().unwrap();
    assert_eq!(output.status.code(), Some(code), "{args}");
    String::from_utf8(output.stderr).unwrap()
}

/// The handle in a fitted request's record.
pub fn handle(fitted: &str) -> &str {
    &fitted.split_once("handle=\\\"").unwrap().1[..16]
}

fn fit(folder: &Path, topic: &str, args: &str) -> String {
    std::fs::write(folder.join("in.json"), session(topic, 40)).unwrap();
    run(folder, &format!("fit in.json --budget 3k {args}"))
}

fn list(folder: &Path) -> Vec<Value> {
    serde_json::from_str(&run(folder, "archive list --archive a.db --json")).unwrap()
}

#[test]
fn fit_recall_list_and_prune() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    let fitted = fit(folder, "amber", "--archive a.db");
    fit(folder, "basalt", "--archive a.db");
    let recall = format!("recall {}.{} --archive a.db", handle(&fitted), output_item(1));
    assert_eq!(run(folder, &recall), output("amber", 1));
    assert!(run(folder, "recall --query basalt2x --archive a.db").contains("seal basalt2x"));

    let listed = list(folder);
    assert_eq!(listed[0]["handle"], handle(&fitted));
    assert_eq!(listed[0]["title"], "Audit the shipments.");
    let amber = listed[0]["conversation"].as_str().unwrap();
    let within = format!("recall --query basalt2x --archive a.db --conversation {amber}");
    assert!(run(folder, &within).starts_with("Nothing"));

    assert!(run(folder, "archive prune --archive a.db --max-size 0B --dry-run").contains(amber));
    run(folder, "archive prune --archive a.db --older-than 1d");
    run(folder, "archive prune --archive a.db --older-than 0s --scope other");
    assert_eq!(list(folder).len(), 2);
    run(folder, &format!("archive prune --archive a.db --conversation {amber}"));
    assert_eq!(list(folder), listed[1..]);
    fail(folder, &recall, 1);
    assert!(fail(folder, &within, 1).contains("no conversation"));
}

#[test]
fn a_cap_makes_room_and_pruning_gives_it_back_to_the_disk() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    for topic in ["amber", "basalt", "chalk"] {
        fit(folder, topic, "--archive a.db");
    }
    let size = || std::fs::metadata(folder.join("a.db")).unwrap().len();
    let before = size();
    let fitted = fit(folder, "flint", "--archive a.db --archive-cap 1kB");
    assert_eq!(
        list(folder).iter().map(|row| &row["handle"]).collect::<Vec<_>>(),
        [handle(&fitted)]
    );
    assert!(size() < before);
}

#[test]
fn the_default_archive_is_in_the_data_folder() {
    let folder = tempfile::tempdir().unwrap();
    assert!(fail(folder.path(), "recall --query amber2x", 2).contains("no archive"));
    fit(folder.path(), "amber", "--archive ctxfold/archive.db");
    assert!(run(folder.path(), "recall --query amber2x").contains("seal amber2x"));
}

#[test]
fn mistakes_are_refused_and_change_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    fit(folder, "amber", "--archive a.db");
    assert!(fail(folder, "archive list --archive typo.db", 2).contains("typo.db"));
    assert!(!folder.join("typo.db").exists());
    for args in ["", " --older-than 30", " --max-size 5", " --max-size=-1MB"] {
        fail(folder, &format!("archive prune --archive a.db{args}"), 2);
    }
    assert_eq!(list(folder).len(), 1);

    let sql = |name, sql| rusqlite::Connection::open(folder.join(name)).unwrap().execute_batch(sql);
    sql("other.db", "CREATE TABLE notes (text)").unwrap();
    sql("a.db", "PRAGMA user_version = 99").unwrap();
    for (name, cause) in
        [("in.json", "not a database"), ("other.db", "other program"), ("a.db", "version 99")]
    {
        let before = std::fs::read(folder.join(name)).unwrap();
        let message = fail(folder, &format!("fit in.json --budget 3k --archive {name}"), 2);
        assert!(message.contains(name) && message.contains(cause), "{message}");
        assert_eq!(std::fs::read(folder.join(name)).unwrap(), before);
    }
}
