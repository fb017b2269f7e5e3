//! The one server that the proxy talks to.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderValue, Request, Response, Uri, header};
use ureq::{Agent, AsSendBody, Body};

use crate::client;

/// How long the upstream may stay silent. A reply that is not streamed can take most of this.
const SILENCE: Duration = Duration::from_secs(3600);
const MOST_IDLE: usize = 64;
/// Headers about one connection, which a proxy does not pass on.
const OWN_HEADERS: [&str; 11] = [
    "connection",
    "expect",
    "host",
    "keep-alive",
    "proxy-authenticate",
    "proxy-authorization",
    "proxy-connection",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
];

/// An address that cannot be a proxy's upstream.
#[derive(Debug, thiserror::Error)]
#[error("the upstream must be an http:// or https:// URL without a password or a query")]
pub struct UpstreamError(());

pub(super) struct Upstream {
    base: Uri,
    config: ureq::config::Config,
    /// Each has one connection, so that one call can be ended without harm to another.
    idle: Mutex<Vec<Agent>>,
}

/// One call's way to the upstream.
#[derive(Clone)]
pub(super) struct Line(Arc<Mutex<Option<Agent>>>);

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Line {
    /// Ends the call, even while its thread waits for the upstream. No harm once it is over.
    pub fn hang_up(&self) {
        if let Some(agent) = lock(&self.0).take() {
            agent.shutdown();
        }
    }

    pub fn is_hung_up(&self) -> bool {
        lock(&self.0).is_none()
    }
}

impl Upstream {
    pub fn new(url: &str) -> Result<Self, UpstreamError> {
        let is_plain = |url: &Uri| {
            url.query().is_none() && url.authority().is_some_and(|it| !it.as_str().contains('@'))
        };
        let base = client::parse(url).ok().filter(is_plain).ok_or(UpstreamError(()))?;
        let config = client::config(&base)
            .user_agent("")
            .accept("")
            .allow_non_standard_methods(true)
            .timeout_per_read(Some(SILENCE))
            .timeout_per_write(Some(SILENCE))
            .input_buffer_size(64 << 10)
            .output_buffer_size(64 << 10)
            .build();
        Ok(Self { base, config, idle: Mutex::default() })
    }

    pub fn line(&self) -> Line {
        let agent = lock(&self.idle).pop().unwrap_or_else(|| self.config.new_agent());
        Line(Arc::new(Mutex::new(Some(agent))))
    }

    /// Keeps the connection of a call that is over for the next one.
    pub fn release(&self, line: &Line) {
        let (agent, mut idle) = (lock(&line.0).take(), lock(&self.idle));
        if idle.len() < MOST_IDLE {
            idle.extend(agent);
        }
    }

    /// Sends the client's request with `headers` and `body`. The error never holds the URL, whose
    /// query may be a key.
    pub fn send(
        &self,
        line: &Line,
        head: &Parts,
        mut headers: HeaderMap,
        body: impl AsSendBody,
    ) -> Result<Response<Body>, String> {
        let agent = lock(&line.0).clone().ok_or("the client hung up")?;
        // A compressed stream could be neither read for its usage nor passed on event by event.
        headers.insert(header::ACCEPT_ENCODING, HeaderValue::from_static("identity"));
        let mut request = Request::new(body);
        *request.uri_mut() = self.url(&head.uri).ok_or("the path is not valid")?;
        *request.method_mut() = head.method.clone();
        *request.headers_mut() = headers;
        agent.run(request).map_err(|error| match error {
            ureq::Error::BadUri(_) | ureq::Error::Http(_) => "the path is not valid".into(),
            error => format!("the upstream did not answer: {error}"),
        })
    }

    fn url(&self, asked: &Uri) -> Option<Uri> {
        let (base, rest) = (self.base.path().trim_end_matches('/'), asked.path_and_query()?);
        // Some clients add the API's version to their base URL, and some expect it there.
        let version = rest.path().split('/').nth(1).filter(|first| first.starts_with("v1"));
        let base = version.and_then(|it| base.strip_suffix(it)?.strip_suffix('/')).unwrap_or(base);
        let url = axum::http::uri::Builder::from(self.base.clone());
        url.path_and_query(format!("{base}{rest}")).build().ok()
    }
}

/// The headers that are meant for the other end.
pub(super) fn passed_on(headers: &HeaderMap) -> HeaderMap {
    let listed = headers.get_all(header::CONNECTION).iter().filter_map(|list| list.to_str().ok());
    let mut kept = headers.clone();
    for name in listed.flat_map(|list| list.split(',')).map(str::trim).chain(OWN_HEADERS) {
        kept.remove(name);
    }
    kept
}
