//! Archives and recall, through the public API and the command.
//!
//! With the `postgres` feature, `CTXFOLD_TEST_POSTGRES` names a database to test in as well.
#![cfg(feature = "cli")]

mod command;
mod contract;
mod durability;
#[cfg(feature = "postgres")]
mod postgres;
mod recall;

use std::sync::Arc;

use ctxfold::Window;
use ctxfold::archive::{Archive, MemoryArchive, SqliteArchive};
use serde_json::{Value, json};

const BUDGET: usize = 3000;

/// Runs `test` on an empty archive of each kind.
fn each_archive(test: impl Fn(Arc<dyn Archive>)) {
    eprintln!("in memory");
    test(Arc::new(MemoryArchive::default()));
    eprintln!("in SQLite");
    let folder = tempfile::tempdir().unwrap();
    test(Arc::new(SqliteArchive::open(folder.path().join("archive.db")).unwrap()));
    #[cfg(feature = "postgres")]
    if let Some(schema) = postgres::Schema::new() {
        eprintln!("in PostgreSQL");
        test(Arc::new(schema.archive()));
    }
}

fn window(archive: &Arc<dyn Archive>) -> Window {
    Window::new().budget(BUDGET).archive(archive.clone())
}

/// What the tool printed at `step` of the session about `topic`.
fn output(topic: &str, step: usize) -> String {
    let row = |row: usize| format!("crate {row} of shipment {step} weighs {} kg\n", row * 7 + step);
    (0..12).map(row).collect::<String>() + &format!("seal {topic}{step}x was checked\n")
}

/// The item that holds [`output`] of `step`.
fn output_item(step: usize) -> usize {
    3 + 2 * step
}

/// Every session opens with the same words, as those of many hosts do.
fn messages(topic: &str, steps: usize) -> Vec<Value> {
    let mut messages = vec![json!({"role": "user", "content": "Audit the shipments."})];
    for step in 0..steps {
        let id = format!("call_{topic}_{step}");
        let arguments = json!({"command": format!("cd depot\nmanifest{step}q --all")}).to_string();
        let function = json!({"name": "shell", "arguments": arguments});
        let call = json!({"id": id, "type": "function", "function": function});
        messages.push(json!({"role": "assistant", "tool_calls": [call]}));
        messages.push(json!({"role": "tool", "tool_call_id": id, "content": output(topic, step)}));
    }
    messages
}

fn request(messages: &[Value]) -> String {
    json!({"model": "gpt-4o", "messages": messages}).to_string()
}

fn session(topic: &str, steps: usize) -> String {
    request(&messages(topic, steps))
}
