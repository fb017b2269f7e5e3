//! Times `fit` beside its floor, parsing the JSON, and beside a peer.
//!
//! `cargo bench --bench fit -- [SESSION…]` takes each session alone, then joins them all into a
//! history of a million tokens. `PEER` names a shell command that reads a Chat request, fits it to
//! 32,000 tokens, and writes `{"seconds": …}` to standard error.

use std::hint::black_box;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use ctxfold::transcript::{Input, View};
use ctxfold::{Format, Window};
use serde_json::{Value, json};

const ROUNDS: usize = 7;
const BUDGET: usize = 32_000;

/// The fastest of several runs, in milliseconds.
fn fastest<T>(mut run: impl FnMut(usize) -> T) -> f64 {
    let time = |round| {
        let start = Instant::now();
        black_box(run(round));
        start.elapsed().as_secs_f64() * 1e3
    };
    (0..ROUNDS).map(time).fold(f64::MAX, f64::min)
}

/// A session's Chat messages, without the ones that hold media, which the peer does not take.
fn messages(path: &str) -> Vec<Value> {
    let text = std::fs::read_to_string(path).unwrap();
    let request = Input::read(&text, View::Whole).unwrap().request(Some(Format::OpenAiChat), None);
    let mut request: Value = serde_json::from_str(&request.unwrap().body).unwrap();
    let is_text = |message: &Value| {
        message["content"]
            .as_array()
            .is_none_or(|parts| parts.iter().all(|part| part["type"] == "text"))
    };
    request["messages"].as_array_mut().unwrap().drain(..).filter(is_text).collect()
}

fn request(messages: &[Value]) -> String {
    json!({"model": "gpt-4o", "messages": messages}).to_string()
}

fn compare(name: &str, session: &Path, chat: &Path) {
    let ours = fastest(|_| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_ctxfold"));
        assert!(
            command
                .arg("fit")
                .arg(session)
                .args(["--budget", "32k"])
                .output()
                .unwrap()
                .status
                .success()
        );
    });
    let request = std::fs::read_to_string(chat).unwrap();
    let cold = fastest(|_| Window::new().budget(BUDGET).fit(&request).unwrap());
    print!("{name}: whole command {ours:.1} ms, a new window {cold:.1} ms");
    if let Ok(peer) = std::env::var("PEER") {
        let run = |_| {
            let input = std::fs::File::open(chat).unwrap();
            let output = Command::new("sh")
                .args(["-c", &peer])
                .stdin(input)
                .stdout(Stdio::null())
                .stderr(Stdio::piped())
                .output()
                .unwrap();
            serde_json::from_slice::<Value>(&output.stderr).unwrap()["seconds"].as_f64().unwrap()
                * 1e3
        };
        let theirs = (0..3).map(run).fold(f64::MAX, f64::min);
        print!(
            ", peer's own timing {theirs:.1} ms, {:.1}x and {:.1}x",
            theirs / ours,
            theirs / cold
        );
    }
    println!();
}

fn main() {
    let mut paths: Vec<String> =
        std::env::args().skip(1).filter(|arg| !arg.starts_with("--")).collect();
    if paths.is_empty() {
        paths.push(concat!(env!("CARGO_MANIFEST_DIR"), "/corpora/session.jsonl").into());
    }
    let chat = tempfile::NamedTempFile::new().unwrap();
    let (window, mut history, mut tokens) = (Window::new().budget(BUDGET), Vec::new(), 0);
    for path in &paths {
        std::fs::write(&chat, request(&messages(path))).unwrap();
        compare(path, Path::new(path), chat.path());
    }
    for path in paths.iter().cycle() {
        let more = messages(path);
        tokens += window.fit(&request(&more)).unwrap().original_tokens();
        history.extend(more);
        if tokens >= 1_000_000 {
            break;
        }
    }
    std::fs::write(&chat, request(&history)).unwrap();
    compare(&format!("{tokens} tokens"), chat.path(), chat.path());

    let mut grow = |round: usize| {
        history.extend([
            json!({"role": "assistant", "content": "Done."}),
            json!({"role": "user", "content": format!("Go on with {round}.")}),
        ]);
        request(&history)
    };
    window.fit(&grow(ROUNDS)).unwrap();
    let turns: Vec<String> = (0..ROUNDS).map(grow).collect();
    let again = fastest(|round| window.fit(&turns[round]).unwrap());
    let parse = fastest(|round| serde_json::from_str::<Value>(&turns[round]).unwrap());
    println!(
        "one more turn: {again:.1} ms, parsing alone {parse:.1} ms, {:.2}x its time",
        again / parse
    );
}
