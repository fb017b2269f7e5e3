//! A plain HTTP server on loopback, and the proxy as a process.

#![allow(dead_code, reason = "the tests, the agents' runs and the benchmark each use a part")]

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;

use serde_json::Value;

pub const BINARY: &str = env!("CARGO_BIN_EXE_ctxfold");
/// Ends a test that would otherwise hang. No test measures time.
pub const PATIENCE: Duration = Duration::from_secs(60);

/// A request as it arrived.
#[derive(Clone, Debug)]
pub struct Seen {
    pub method: String,
    pub path: String,
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

impl Seen {
    fn read(from: &mut impl BufRead) -> Option<Self> {
        let first = line(from)?;
        let mut words = first.split(' ').map(String::from);
        let (method, path) = (words.next()?, words.next()?);
        let mut seen = Self { method, path, headers: Vec::new(), body: Vec::new() };
        while let Some((name, value)) = line(from)?.split_once(':') {
            seen.headers.push((name.to_lowercase(), value.trim().into()));
        }
        let length = seen.header("content-length").map_or(0, |length| length.parse().unwrap());
        seen.body.reserve(length as usize);
        from.take(length).read_to_end(&mut seen.body).ok()?;
        while seen.header("transfer-encoding").is_some() {
            let size = u64::from_str_radix(&line(from)?, 16).ok()?;
            from.take(size).read_to_end(&mut seen.body).ok()?;
            line(from)?;
            if size == 0 {
                break;
            }
        }
        Some(seen)
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|header| header.0 == name).map(|header| &*header.1)
    }

    pub fn text(&self) -> &str {
        str::from_utf8(&self.body).unwrap()
    }

    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap()
    }
}

fn line(from: &mut impl BufRead) -> Option<String> {
    let mut line = String::new();
    (from.read_line(&mut line).ok()? > 0).then(|| line.trim_end().into())
}

/// The server's end of a connection. Writing to a client that has left is no fault.
pub struct Out(pub TcpStream);

impl Out {
    pub fn raw(&mut self, text: &str) {
        let _ = self.0.write_all(text.as_bytes());
    }

    /// A whole reply. Each of `headers` ends with CRLF.
    pub fn reply(&mut self, status: u16, headers: &str, body: &str) {
        let length = body.len();
        self.raw(&format!(
            "HTTP/1.1 {status} X\r\n{headers}content-length: {length}\r\n\r\n{body}"
        ));
    }

    pub fn open_stream(&mut self) {
        self.raw("HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\n");
        self.raw("transfer-encoding: chunked\r\n\r\n");
    }

    /// One piece of a stream. An empty one ends it.
    pub fn piece(&mut self, text: &str) {
        self.raw(&format!("{:x}\r\n{text}\r\n", text.len()));
    }

    pub fn stream(&mut self, events: &[Value]) {
        self.open_stream();
        events.iter().for_each(|json| self.piece(&event(json)));
        self.piece("");
    }

    pub fn cut(&mut self) {
        let _ = self.0.shutdown(std::net::Shutdown::Both);
    }
}

pub fn event(json: &Value) -> String {
    format!("event: {}\ndata: {json}\n\n", json["type"].as_str().unwrap_or("message"))
}

/// Serves on a free port until the process ends, and returns its URL.
pub fn serve(answer: impl Fn(Seen, &mut Out) + Send + Sync + 'static) -> String {
    let (listener, answer) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::new(answer));
    let url = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for socket in listener.incoming().flatten() {
            let answer = answer.clone();
            std::thread::spawn(move || {
                socket.set_nodelay(true).unwrap();
                let (mut from, mut out) =
                    (BufReader::new(socket.try_clone().unwrap()), Out(socket));
                while let Some(seen) = Seen::read(&mut from) {
                    answer(seen, &mut out);
                }
            });
        }
    });
    url
}

pub fn client() -> ureq::Agent {
    let config = ureq::Agent::config_builder().http_status_as_error(false).proxy(None);
    config.max_redirects(0).timeout_global(Some(PATIENCE)).build().new_agent()
}

/// The command, with `home` as all that it knows of its user.
pub fn ctxfold(home: &Path) -> Command {
    let mut command = Command::new(BINARY);
    command.env_clear().env("HOME", home);
    command
}

/// A running `ctxfold proxy`, which is killed when this is dropped.
pub struct Proxy {
    pub child: Child,
    pub url: String,
    log: Mutex<mpsc::Receiver<String>>,
}

impl Proxy {
    pub fn start(home: &Path, upstream: &str, listen: &str, args: &[&str]) -> Self {
        let mut command = ctxfold(home);
        command.args(["proxy", "--upstream", upstream, "--listen", listen]).args(args);
        let mut child = command.stderr(Stdio::piped()).spawn().unwrap();
        let ((lines, log), stderr) = (mpsc::channel(), child.stderr.take().unwrap());
        std::thread::spawn(move || {
            BufReader::new(stderr).lines().map_while(Result::ok).try_for_each(|it| lines.send(it))
        });
        let mut proxy = Self { child, url: String::new(), log: Mutex::new(log) };
        let first = proxy.logged();
        proxy.url = first.strip_prefix("ctxfold: listening on ").expect(&first).into();
        proxy
    }

    pub fn address(&self) -> &str {
        self.url.trim_start_matches("http://")
    }

    /// Waits for the log's next line.
    pub fn logged(&self) -> String {
        self.log.lock().unwrap().recv_timeout(PATIENCE).unwrap()
    }

    /// Kills the process, and returns the rest of its log.
    pub fn kill(&mut self) -> Vec<String> {
        let _ = self.child.kill();
        let _ = self.child.wait();
        self.log.lock().map(|log| log.iter().collect()).unwrap_or_default()
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.kill();
    }
}
