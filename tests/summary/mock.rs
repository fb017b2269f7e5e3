//! An HTTP server that gives scripted replies and records what it was sent.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

#[derive(Clone)]
pub struct Seen {
    /// The request line and the headers, in lower case.
    pub head: String,
    pub body: Value,
}

pub struct Mock {
    pub url: String,
    seen: Arc<Mutex<Vec<Seen>>>,
}

/// A reply that never comes.
pub const SILENCE: &str = "silence";

impl Mock {
    /// Gives `replies` in turn, then the last one again.
    pub fn new(replies: &[impl ToString]) -> Self {
        let replies: Vec<_> = replies.iter().map(ToString::to_string).collect();
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let seen = Arc::<Mutex<Vec<Seen>>>::default();
        let record = seen.clone();
        std::thread::spawn(move || {
            let mut waiting = Vec::new();
            for (turn, stream) in listener.incoming().enumerate() {
                let mut stream = BufReader::new(stream.unwrap());
                let Some(request) = read(&mut stream) else { continue };
                record.lock().unwrap().push(request);
                match &*replies[turn.min(replies.len() - 1)] {
                    SILENCE => waiting.push(stream),
                    reply => drop(stream.get_mut().write_all(reply.as_bytes())),
                }
            }
        });
        Self { url, seen }
    }

    pub fn seen(&self) -> Vec<Seen> {
        self.seen.lock().unwrap().clone()
    }
}

fn read(stream: &mut impl BufRead) -> Option<Seen> {
    let lines = stream.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty());
    let head: String = lines.map(|line| line.to_lowercase() + "\n").collect();
    let length =
        head.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok())?;
    let body = serde_json::from_reader(Read::take(stream, length)).ok()?;
    Some(Seen { head, body })
}

/// `headers` each end with CRLF. The body ends where the connection does.
pub fn reply(status: u16, headers: &str, body: impl std::fmt::Display) -> String {
    format!("HTTP/1.1 {status} Mock\r\nconnection: close\r\n{headers}\r\n{body}")
}

pub fn chat(text: &str, finish: &str) -> String {
    let choice =
        json!({"message": {"role": "assistant", "content": text}, "finish_reason": finish});
    reply(200, "", json!({"choices": [choice], "usage": {"prompt_tokens": 9}}))
}
