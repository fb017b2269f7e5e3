//! Texts to count, for both benchmarks.

use std::collections::HashSet;
use std::path::Path;

use serde_json::Value;

/// A megabyte each of the texts on which byte-pair encoders do worst.
pub fn hard() -> [(&'static str, String); 5] {
    const LEN: usize = 1_000_000;
    const BASE64: &str = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789+/";
    let random = |alphabet: &str| {
        let mut random = fastrand::Rng::with_seed(1);
        (0..LEN).map(|_| char::from(alphabet.as_bytes()[random.usize(..alphabet.len())])).collect()
    };
    [
        ("one letter", "a".repeat(LEN)),
        ("spaces", " ".repeat(LEN)),
        ("digits", random(&BASE64[52..62])),
        ("base64", random(BASE64)),
        ("random letters", random(&BASE64[..26])),
    ]
}

/// The text of a file, or of the source files and recorded sessions under a folder.
pub fn read(path: &Path) -> String {
    let Ok(entries) = path.read_dir() else { return std::fs::read_to_string(path).unwrap() };
    let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    let texts = paths.iter().map(|path| match path.extension().and_then(|end| end.to_str()) {
        Some("json" | "jsonl" | "traj") => session_text(path),
        Some("rs") | None => read(path),
        Some(_) => String::new(),
    });
    texts.collect()
}

/// The strings of a recorded session.
pub fn session_text(path: &Path) -> String {
    let (json, mut seen, mut text) = (std::fs::read(path).unwrap(), HashSet::new(), String::new());
    for record in serde_json::Deserializer::from_slice(&json).into_iter().map_while(Result::ok) {
        add_strings(record, &mut seen, &mut text);
    }
    text
}

/// `text` in calls of about `size` bytes.
pub fn calls(mut text: &str, size: usize) -> Vec<&str> {
    let mut calls = Vec::new();
    while !text.is_empty() {
        let (call, rest) = text.split_at(text.ceil_char_boundary(size));
        calls.push(call);
        text = rest;
    }
    calls
}

/// Takes each string once, as hosts record many twice. One without a space is an id or media.
fn add_strings(value: Value, seen: &mut HashSet<String>, text: &mut String) {
    match value {
        Value::String(string) if string.contains(' ') && seen.insert(string.clone()) => {
            text.extend([&string, "\n"]);
        }
        Value::Array(items) => items.into_iter().for_each(|item| add_strings(item, seen, text)),
        Value::Object(map) => map.into_values().for_each(|item| add_strings(item, seen, text)),
        _ => {}
    }
}
