//! A proxy in front of a scripted upstream.

use std::sync::{Arc, Mutex};

use ctxfold::Format;
use tempfile::TempDir;
use ureq::http::Response;

use crate::history::session;
use crate::http::{Out, Proxy, Seen, client, serve};

pub const KEY: &str = "sk-test-0123456789";
pub const MESSAGES: &str = "/v1/messages";
/// Each format, with its path and a model.
pub const ROUTES: [(Format, &str, &str); 4] = [
    (Format::Anthropic, "/v1/messages?beta=true", "claude-sonnet-5-5"),
    (Format::OpenAiChat, "/v1/chat/completions", "gpt-4o"),
    (Format::OpenAiResponses, "/v1/responses", "gpt-4o"),
    (Format::Gemini, "/v1beta/models/gemini-3.8-flash:generateContent", "gemini-3.8-flash"),
];

pub fn request(format: Format, model: &str, steps: usize) -> String {
    ctxfold::convert(&session("Fix the build.", steps).to_string(), format, Some(model))
        .unwrap()
        .body
}

pub fn steps(steps: usize) -> String {
    session("Fix the build.", steps).to_string()
}

pub struct Rig {
    pub proxy: Proxy,
    pub upstream: String,
    pub home: TempDir,
    seen: Arc<Mutex<Vec<Seen>>>,
}

impl Rig {
    /// `answer` is told how many requests came before this one.
    pub fn new(
        args: &[&str],
        answer: impl Fn(usize, &Seen, &mut Out) + Send + Sync + 'static,
    ) -> Self {
        let seen = Arc::new(Mutex::new(Vec::new()));
        let all = seen.clone();
        let upstream = serve(move |request, out| {
            let mut all = all.lock().unwrap();
            let before = all.len();
            all.push(request.clone());
            drop(all);
            answer(before, &request, out);
        });
        let home = TempDir::new().unwrap();
        Self { proxy: Proxy::start(home.path(), &upstream, "0", args), upstream, home, seen }
    }

    /// With an upstream that takes everything.
    pub fn plain(args: &[&str]) -> Self {
        Self::new(args, |_, _, out| out.reply(200, "", "{}"))
    }

    pub fn send(&self, path: &str, headers: &[(&str, &str)], body: &[u8]) -> Response<ureq::Body> {
        let request = client().post(format!("{}{path}", self.proxy.url));
        headers
            .iter()
            .fold(request, |it, &(name, value)| it.header(name, value))
            .send(body)
            .unwrap()
    }

    pub fn post(&self, path: &str, body: &str) -> (u16, String) {
        let mut reply = self.send(path, &[("x-api-key", KEY)], body.as_bytes());
        (reply.status().as_u16(), reply.body_mut().read_to_string().unwrap())
    }

    pub fn seen(&self) -> Vec<Seen> {
        self.seen.lock().unwrap().clone()
    }

    pub fn last(&self) -> Seen {
        self.seen.lock().unwrap().last().unwrap().clone()
    }
}
