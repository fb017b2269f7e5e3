//! Posts a request, and tries again when the fault will pass.

use std::time::{Duration, Instant, SystemTime};

use backon::{BackoffBuilder, ExponentialBuilder};
use ureq::Body;
use ureq::http::{HeaderMap, Response};

use super::error::is_error;
use super::{Client, ClientError, Events};
use crate::wire::Format;

/// The most bytes in a reply or a stream.
pub(super) const MOST_BYTES: u64 = 256 << 20;
const ANTHROPIC_VERSION: (&str, &str) = ("anthropic-version", "2023-06-01");
/// A server that asks for a longer wait than this has refused.
const LONGEST_WAIT: Duration = Duration::from_secs(60);

/// A failed attempt.
struct Fault {
    error: ClientError,
    will_pass: bool,
    /// The wait that the server asked for.
    wait: Option<Duration>,
}

impl Client {
    /// Posts the JSON `body` and returns the reply's. `headers` are sent as well, such as those of
    /// [`Fitted::headers`](crate::Fitted::headers).
    pub fn post(&self, body: &str, headers: &[(&str, &str)]) -> Result<String, ClientError> {
        let reply = self.send(body, headers, read)?;
        match serde_json::from_str(&reply) {
            Err(_) => Err(ClientError::Reply("it is not JSON")),
            Ok(json) if is_error(&json) => Err(self.refused(200, &reply)),
            Ok(_) => Ok(reply),
        }
    }

    /// Posts a `body` that has `"stream":true`, and returns the events as they arrive. Once the
    /// stream has begun, nothing is tried again.
    pub fn stream(&self, body: &str, headers: &[(&str, &str)]) -> Result<Events, ClientError> {
        Ok(Events::new(self.clone(), self.send(body, headers, Ok)?))
    }

    fn send<T>(
        &self,
        body: &str,
        headers: &[(&str, &str)],
        take: impl Fn(Body) -> Result<T, ureq::Error>,
    ) -> Result<T, ClientError> {
        let start = Instant::now();
        let left = || self.timeout.saturating_sub(start.elapsed());
        let mut delays = ExponentialBuilder::new()
            .with_min_delay(Duration::from_millis(500))
            .with_max_delay(Duration::from_secs(8))
            .with_max_times(self.retries)
            .with_jitter()
            .build();
        loop {
            let fault = match self.attempt(body, headers, left()) {
                Ok(reply) if reply.status().is_success() => match take(reply.into_body()) {
                    Ok(taken) => return Ok(taken),
                    Err(error) => self.broken(error),
                },
                Ok(reply) => self.rejected(reply),
                Err(error) => self.broken(error),
            };
            let wait = delays.next().map(|delay| fault.wait.unwrap_or(delay));
            match wait.filter(|&wait| fault.will_pass && wait <= LONGEST_WAIT && wait < left()) {
                Some(wait) => std::thread::sleep(wait),
                None => return Err(fault.error),
            }
        }
    }

    fn attempt(
        &self,
        body: &str,
        headers: &[(&str, &str)],
        timeout: Duration,
    ) -> Result<Response<Body>, ureq::Error> {
        let mut request = self.agent.post(&self.url).content_type("application/json");
        let (anthropic, (version, date)) = (self.format == Format::Anthropic, ANTHROPIC_VERSION);
        if anthropic && !headers.iter().any(|(name, _)| name.eq_ignore_ascii_case(version)) {
            request = request.header(version, date);
        }
        request = match &self.key {
            Some(key) if anthropic => request.header("x-api-key", key),
            Some(key) => request.header("authorization", format!("Bearer {key}")),
            None => request,
        };
        for &(name, value) in headers {
            request = request.header(name, value);
        }
        request.config().timeout_global(Some(timeout)).build().send(body)
    }

    fn broken(&self, error: ureq::Error) -> Fault {
        use ureq::Error::{ConnectionFailed, HostNotFound, Io, Protocol, Timeout};
        let will_pass =
            matches!(error, Io(_) | ConnectionFailed | HostNotFound | Protocol(_) | Timeout(_));
        Fault { error: self.failed(error), will_pass, wait: None }
    }

    fn rejected(&self, reply: Response<Body>) -> Fault {
        let (head, body) = reply.into_parts();
        let (status, body) = (head.status.as_u16(), read(body).unwrap_or_default());
        let will_pass = match header(&head.headers, "x-should-retry") {
            _ if body.contains("enforced_spend_limit_reached") => false,
            Some(said @ ("true" | "false")) => said == "true",
            _ => matches!(status, 408 | 409 | 429 | 500..),
        };
        let body = if head.status.is_redirection() { "a redirect is not followed" } else { &body };
        Fault { error: self.refused(status, body), will_pass, wait: asked_wait(&head.headers) }
    }

    pub(super) fn refused(&self, status: u16, body: &str) -> ClientError {
        ClientError::Refused { status, body: self.redact(body) }
    }

    pub(super) fn failed(&self, error: ureq::Error) -> ClientError {
        match error {
            ureq::Error::Timeout(stage) if stage != ureq::Timeout::Connect => ClientError::Timeout,
            ureq::Error::BadUri(_) => ClientError::Url,
            error => ClientError::Connection {
                host: self.host().into(),
                cause: self.redact(&error.to_string()),
            },
        }
    }
}

fn read(body: Body) -> Result<String, ureq::Error> {
    body.into_with_config().limit(MOST_BYTES).lossy_utf8(true).read_to_string()
}

fn header<'h>(headers: &'h HeaderMap, name: &str) -> Option<&'h str> {
    headers.get(name)?.to_str().ok().map(str::trim)
}

fn asked_wait(headers: &HeaderMap) -> Option<Duration> {
    let number = |name, per_second: f64| {
        Duration::try_from_secs_f64(header(headers, name)?.parse::<f64>().ok()? / per_second).ok()
    };
    number("retry-after-ms", 1000.0).or_else(|| number("retry-after", 1.0)).or_else(|| {
        let date = httpdate::parse_http_date(header(headers, "retry-after")?).ok()?;
        Some(date.duration_since(SystemTime::now()).unwrap_or_default())
    })
}
