//! Starts an MCP server to ask for its tools.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::{Problem, Server};

const PROTOCOL: &str = "2025-06-18";
/// The most bytes that are read from one server.
const MOST_BYTES: u64 = 64 << 20;
const MOST_PAGES: usize = 1000;

/// No failure quotes the server or its configuration, since either may hold a secret.
type Outcome<T> = Result<T, String>;

impl Server {
    /// Starts the server, or connects to it, and returns its tool definitions as a JSON array.
    /// This runs whatever command the configuration names.
    pub fn tools(&self, timeout: Duration) -> Result<String, Problem> {
        let deadline = Instant::now() + timeout;
        let listed = match self.transport {
            "stdio" => self.over_stdio(deadline),
            #[cfg(feature = "client")]
            "http" => self.over_http(deadline),
            other => Err(format!("cannot be measured over {other}")),
        };
        listed.map_err(|cause| Problem::new(&self.path, format!("server {} {cause}", self.name)))
    }

    fn over_stdio(&self, deadline: Instant) -> Outcome<String> {
        let mut child = Command::new(self.command())
            .args(self.args())
            .envs(self.env())
            .current_dir(&self.dir)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .map_err(|error| format!("did not start: {}", error.kind()))?;
        let (sender, lines) = mpsc::channel();
        let listed = child.stdin.take().zip(child.stdout.take()).map(|(mut input, output)| {
            std::thread::spawn(move || {
                let mut lines = BufReader::new(output.take(MOST_BYTES)).lines();
                lines.try_for_each(|line| sender.send(line.ok()?).ok())
            });
            list(|message| {
                writeln!(input, "{message}").map_err(|_| "stopped before it answered")?;
                while message.get("id").is_some() {
                    let left = deadline.checked_duration_since(Instant::now()).ok_or(LATE)?;
                    let line = lines.recv_timeout(left).map_err(|error| match error {
                        mpsc::RecvTimeoutError::Timeout => LATE,
                        mpsc::RecvTimeoutError::Disconnected => "stopped before it answered",
                    })?;
                    if let Some(reply) = reply_to(message, &line) {
                        return Ok(reply);
                    }
                }
                Ok(Value::Null)
            })
        });
        let _ = child.kill().and_then(|()| child.wait());
        listed.unwrap_or(Err("has no standard streams".into()))
    }

    #[cfg(feature = "client")]
    fn over_http(&self, deadline: Instant) -> Outcome<String> {
        let mut session = None;
        list(|message| {
            let left = deadline.checked_duration_since(Instant::now()).ok_or(LATE)?;
            let request = ureq::post(self.url()).config();
            let mut request = (request.timeout_global(Some(left)).max_redirects(0).build())
                .header("accept", "application/json, text/event-stream")
                .header("mcp-protocol-version", PROTOCOL)
                .content_type("application/json");
            for (name, value) in self.headers() {
                request = request.header(name, value);
            }
            if let Some(session) = &session {
                request = request.header("mcp-session-id", session);
            }
            let mut response = request.send(message.to_string()).map_err(|error| match error {
                ureq::Error::StatusCode(status) => format!("answered with status {status}"),
                ureq::Error::Timeout(_) => LATE.into(),
                _ => "could not be reached".into(),
            })?;
            session = response.headers().get("mcp-session-id").cloned().or(session.take());
            let body = response.body_mut().with_config().limit(MOST_BYTES).read_to_string();
            let body = body.map_err(|_| "broke off its answer")?;
            let events = body.lines().filter_map(|line| line.strip_prefix("data:"));
            let mut texts = [&*body].into_iter().chain(events);
            Ok(texts.find_map(|text| reply_to(message, text)).unwrap_or_default())
        })
    }
}

const LATE: &str = "did not answer in time";

fn reply_to(message: &Value, text: &str) -> Option<Value> {
    let reply: Value = serde_json::from_str(text).ok()?;
    (reply["id"] == message["id"] && reply.get("method").is_none()).then_some(reply)
}

/// Opens a session through `send`, and gathers every page of its tools.
fn list(mut send: impl FnMut(&Value) -> Outcome<Value>) -> Outcome<String> {
    let client = json!({"name": "ctxfold", "version": env!("CARGO_PKG_VERSION")});
    let params = json!({"protocolVersion": PROTOCOL, "capabilities": {}, "clientInfo": client});
    send(&json!({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": params}))?;
    send(&json!({"jsonrpc": "2.0", "method": "notifications/initialized"}))?;
    let (mut tools, mut params) = (Vec::new(), json!({}));
    for id in 1..=MOST_PAGES {
        let reply =
            send(&json!({"jsonrpc": "2.0", "id": id, "method": "tools/list", "params": params}))?;
        tools.extend_from_slice(
            reply["result"]["tools"].as_array().ok_or("did not list its tools")?,
        );
        match reply["result"]["nextCursor"].as_str() {
            Some(cursor) => params = json!({"cursor": cursor}),
            None => return Ok(Value::from(tools).to_string()),
        }
    }
    Err(format!("has more than {MOST_PAGES} pages of tools"))
}
