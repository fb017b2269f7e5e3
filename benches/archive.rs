//! What an archive adds to a fit, and how long a search of a million tokens takes.
//!
//! `cargo bench --bench archive [-- REQUEST.json]`; without a file, the project's own source
//! stands in for tool output. Contenders run in turn, and each figure is the least CPU time of
//! its runs, which leaves out waits for the disk.

use std::hint::black_box;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use ctxfold::archive::{Archive, MemoryArchive, SqliteArchive};
use ctxfold::{Recall, Window};
use serde_json::json;

const TOKENS: usize = 1_000_000;
const QUERY: &str = "why did parsing the request fail with an error";

unsafe extern "C" {
    /// The process's CPU time, which POSIX gives in microseconds.
    safe fn clock() -> std::ffi::c_long;
}

fn sources(folder: &Path, lines: &mut Vec<String>) {
    let mut paths: Vec<_> = folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    for path in paths {
        if path.is_dir() {
            sources(&path, lines);
        } else if let Ok(text) = std::fs::read_to_string(path) {
            lines.extend(text.lines().map(String::from));
        }
    }
}

/// Lines are numbered, so that no passage repeats.
fn session(tokens: usize) -> String {
    let mut lines = Vec::new();
    sources(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src"), &mut lines);
    let mut numbered = lines.iter().cycle().zip(1..).map(|(line, at)| format!("{at} {line}\n"));
    let mut messages = vec![json!({"role": "user", "content": "Review the code."})];
    let (mut size, counter) = (0, ctxfold::tokens::Tokenizer::O200k);
    while size < tokens {
        let (id, text): (_, String) =
            (format!("call_{size}"), numbered.by_ref().take(60).collect());
        size += ctxfold::tokens::Counter::count(&counter, &text);
        let function = json!({"name": "shell", "arguments": "{\"command\":\"more\"}"});
        let call = json!({"id": id, "type": "function", "function": function});
        messages.push(json!({"role": "assistant", "tool_calls": [call]}));
        messages.push(json!({"role": "tool", "tool_call_id": id, "content": text}));
    }
    json!({"model": "gpt-4o", "messages": messages}).to_string()
}

fn compare(job: &str, runs: usize, work: impl Fn(usize)) {
    let mut best = [Duration::MAX; 2];
    for which in (0..2).cycle().take(2 * runs) {
        let start = clock();
        work(which);
        best[which] = best[which].min(Duration::from_micros((clock() - start) as u64));
    }
    println!("{job:<44}{:>12.2?}{:>12.2?}", best[0], best[1]);
}

fn main() {
    let file = std::env::args().skip(1).find(|argument| !argument.starts_with('-'));
    let long = file.map_or_else(|| session(TOKENS), |file| std::fs::read_to_string(file).unwrap());
    let short = session(TOKENS / 5);
    let folder = tempfile::tempdir().unwrap();
    let window = |which: usize| {
        let path = tempfile::tempdir_in(&folder).unwrap().keep().join("archive.db");
        let archive: Arc<dyn Archive> = match which {
            0 => Arc::new(MemoryArchive::default()),
            _ => Arc::new(SqliteArchive::open(path).unwrap()),
        };
        Window::new().budget(32_000).archive(archive)
    };
    let (windows, steady) = ([0, 1].map(window), [0, 1].map(window));
    let fitted = windows.each_ref().map(|window| window.fit(&long).unwrap());
    let (tokens, search) = (fitted[0].original_tokens(), Recall::search(QUERY));
    println!("{:<44}{:>12}{:>12}", format!("{tokens} tokens"), "memory", "SQLite");
    compare("first fit, into a new archive", 5, |which| {
        black_box(window(which).fit(&long).unwrap());
    });
    compare("steady fit, of 200,000 tokens", 300, |which| {
        black_box(steady[which].fit(&short).unwrap());
    });
    compare("search, of the history in hand", 10, |which| {
        black_box(windows[which].recall(&long, &search).unwrap());
    });
    compare("search, from the fitted request", 10, |which| {
        black_box(windows[which].recall(fitted[which].body(), &search).unwrap());
    });
    compare("search, of the whole archive", 10, |which| {
        black_box(windows[which].search_archive(QUERY, None, None).unwrap());
    });
    compare("one item, by its handle", 10, |which| {
        let item = Recall::handle(fitted[which].fold().unwrap().handle.item(3));
        black_box(windows[which].recall_archived(&item).unwrap());
    });
}
