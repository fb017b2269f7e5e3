//! The SQLite file under other processes, sudden death and a full disk.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};

use ctxfold::archive::{Archive, Entry, SqliteArchive};

use crate::command::{ctxfold, handle, run, stdout};
use crate::{output, output_item, session};

const WRITER_FILE: &str = "CTXFOLD_TEST_WRITER_FILE";
const BATCH: usize = 8;

fn keys(batch: usize) -> Vec<String> {
    (0..BATCH).map(|entry| format!("{batch}/{entry}")).collect()
}

fn value(key: &str) -> String {
    format!("{key} ").repeat(2000)
}

/// The process that the tests below start: it writes batches until it cannot, and acknowledges each.
#[test]
#[ignore = "started by other tests"]
fn writer() {
    let Some(path) = std::env::var_os(WRITER_FILE) else { return };
    let archive = SqliteArchive::open(path).unwrap();
    for batch in 0..2000 {
        let entries: Vec<_> = keys(batch).iter().map(|key| Entry::new(key, value(key))).collect();
        match archive.put("", "c", &entries) {
            Ok(()) => println!("\nstored {batch}"),
            Err(error) => return println!("\nrefused {error}"),
        }
    }
}

fn writing(command: &mut Command, path: &Path) -> std::process::Child {
    command.args(["--exact", "durability::writer", "--ignored", "--nocapture"]);
    command.env(WRITER_FILE, path).stdout(Stdio::piped()).spawn().unwrap()
}

/// Every acknowledged batch is whole, the next is whole or absent, and the file takes writes.
fn check(path: &Path, acknowledged: usize) {
    let archive = SqliteArchive::open(path).unwrap();
    for batch in 0..=acknowledged {
        let found = archive.get("", &keys(batch)).unwrap();
        let whole = keys(batch).iter().map(|key| Some(value(key))).eq(found.iter().cloned());
        assert!(whole || (batch == acknowledged && found.iter().all(Option::is_none)), "{batch}");
    }
    archive.put("", "later", &[Entry::new("later", "value")]).unwrap();
    let verdict =
        rusqlite::Connection::open(path)
            .unwrap()
            .query_row("PRAGMA integrity_check", [], |row| row.get::<_, String>(0));
    assert_eq!(verdict.unwrap(), "ok");
}

#[test]
fn a_killed_process_loses_nothing_that_it_acknowledged() {
    for (before_kill, pause) in [(0, 0), (1, 100), (3, 400), (9, 900), (20, 1500), (70, 2500)] {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a.db");
        let mut child = writing(&mut Command::new(std::env::current_exe().unwrap()), &path);
        let lines = BufReader::new(child.stdout.take().unwrap()).lines();
        let mut stored = lines.filter(|line| line.as_ref().unwrap().starts_with("stored"));
        assert_eq!(stored.by_ref().take(before_kill).count(), before_kill);
        std::thread::sleep(std::time::Duration::from_micros(pause));
        child.kill().unwrap();
        assert!(!child.wait().unwrap().success());
        check(&path, before_kill + stored.count());
    }
}

/// Runs `program` where a write fails once a file has `blocks` blocks, as it does on a full disk.
#[cfg(unix)]
fn with_little_disk(program: impl AsRef<std::ffi::OsStr>, blocks: usize) -> Command {
    let mut command = Command::new("sh");
    command.args(["-c", &format!("trap '' XFSZ; ulimit -f {blocks}; exec \"$0\" \"$@\"")]);
    command.arg(program);
    command
}

#[cfg(unix)]
#[test]
fn a_full_disk_refuses_the_write_and_keeps_the_rest() {
    // The journal fills first at the smaller size, and the file itself at the larger.
    for blocks in [1000, 12_000] {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a.db");
        let child = writing(&mut with_little_disk(std::env::current_exe().unwrap(), blocks), &path);
        let said = stdout(child.wait_with_output().unwrap());
        assert!(said.contains("stored 0") && said.contains("refused"), "{said}");
        check(&path, said.matches("stored").count());
    }
}

#[cfg(unix)]
#[test]
fn on_a_full_disk_fit_prints_no_fold() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("in.json"), session("amber", 900)).unwrap();
    let mut fit = with_little_disk(env!("CARGO_BIN_EXE_ctxfold"), 300);
    fit.current_dir(&folder).args("fit in.json --budget 3k --archive a.db".split(' '));
    let ended = fit.output().unwrap();
    assert_eq!((ended.status.code(), ended.stdout.len()), (Some(2), 0));
    assert!(String::from_utf8_lossy(&ended.stderr).contains("the archive failed"));
    assert_eq!(run(folder.path(), "archive list --archive a.db --json").trim(), "[]");
}

#[test]
fn processes_share_one_new_file() {
    let folder = tempfile::tempdir().unwrap();
    let topics = ["amber", "basalt", "chalk", "flint"];
    for topic in topics {
        std::fs::write(folder.path().join(topic), session(topic, 40)).unwrap();
    }
    let start = |topic: &&str| {
        let mut fit = ctxfold(folder.path(), &format!("fit {topic} --budget 3k --archive a.db"));
        fit.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    };
    let children: Vec<_> = topics.repeat(3).iter().map(start).collect();
    let fitted: Vec<_> =
        children.into_iter().map(|child| stdout(child.wait_with_output().unwrap())).collect();
    assert_eq!(fitted[..8], fitted[4..]);
    for (topic, fitted) in topics.iter().zip(&fitted) {
        let recall = format!("recall {}.{} --archive a.db", handle(fitted), output_item(4));
        assert_eq!(run(folder.path(), &recall), output(topic, 4));
    }
}

#[cfg(unix)]
#[test]
fn only_the_owner_can_read_it() {
    use std::os::unix::fs::PermissionsExt;
    let folder = tempfile::tempdir().unwrap();
    let at = |name: &str| folder.path().join(name);
    std::fs::write(at("touched.db"), "").unwrap();
    std::fs::set_permissions(at("touched.db"), PermissionsExt::from_mode(0o664)).unwrap();
    let mode = |name: &str| std::fs::metadata(at(name)).unwrap().permissions().mode() & 0o777;
    for name in ["new/a.db", "touched.db"] {
        let archive = SqliteArchive::open(at(name)).unwrap();
        archive.put("", "c", &[Entry::new("key", "value")]).unwrap();
        assert_eq!(["", "-wal", "-shm"].map(|end| mode(&format!("{name}{end}"))), [0o600; 3]);
    }
    assert_eq!(mode("new"), 0o700);
}

#[test]
fn a_removed_conversation_leaves_no_text_in_the_file() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.db");
    let archive = SqliteArchive::open(&path).unwrap();
    for (name, text) in
        [("one", "first"), ("two", &"the vault opens at noon ".repeat(9)), ("three", "last")]
    {
        archive.put("", name, &[Entry::new(name, text)]).unwrap();
    }
    archive.remove("", "two").unwrap();
    drop(archive);
    let bytes = String::from_utf8_lossy(&std::fs::read(path).unwrap()).into_owned();
    assert!(bytes.contains("first") && !bytes.contains("vault opens"));
}
