//! One call, on its own thread: fit, send, learn, and try again once if it was too long.

use std::io::{self, Cursor, Read};

use axum::body::{Body, BodyDataStream, Bytes, HttpBody};
use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use futures_lite::StreamExt;
use futures_lite::future::{block_on, poll_once};
use tokio::sync::OwnedSemaphorePermit;
use ureq::{AsSendBody, SendBody};

use super::Running;
use super::refusal::Refusal;
use super::relay::{Ending, Outlet, Reply};
use super::route::{Route, caller};
use super::upstream::{Line, passed_on};
use super::watch::Watch;
use crate::conversation::{Role, is_typed};
use crate::wire::Request;
use crate::{Error, Fitted, Format, Usage, Window};

/// A request's body, and its share of the memory for bodies.
pub(super) struct Held {
    pub bytes: Vec<u8>,
    pub room: Option<OwnedSemaphorePermit>,
}

pub(super) struct Call<'c> {
    running: &'c Running,
    head: &'c Parts,
    line: Line,
    outlet: Outlet,
    /// The parts of its line in the log.
    said: Vec<String>,
}

impl<'c> Call<'c> {
    pub fn new(running: &'c Running, head: &'c Parts, line: Line, outlet: Outlet) -> Self {
        Self { running, head, line, outlet, said: Vec::new() }
    }

    /// Passes on a request of any other endpoint, without holding its body.
    pub fn pass(mut self, body: Body) {
        self.said.push("passed through".into());
        if body.is_end_stream() && !self.head.headers.contains_key(header::CONTENT_LENGTH) {
            return self.untouched(());
        }
        self.untouched(SendBody::from_owned_reader(Upload(body.into_data_stream(), <_>::default())))
    }

    fn untouched(mut self, body: impl AsSendBody) {
        let ending = match self.send(passed_on(&self.head.headers), body) {
            Ok(reply) => reply.relay(&mut self.outlet, |_| ()),
            Err(refusal) => Ending::Refused(refusal),
        };
        self.end(ending);
    }

    pub fn fit(mut self, route: &Route, held: Held) {
        let window = self.window(route);
        let Ok(text) = str::from_utf8(&held.bytes) else {
            self.said.push("passed through untouched: the body is not UTF-8".into());
            return self.untouched(&held.bytes[..]);
        };
        let refusal = match self.fitted(&window, text) {
            Ok(fitted) => match self.exchange(&window, text, fitted) {
                Ok((fitted, reply)) => {
                    drop(held);
                    return self.answer(&window, &fitted, reply);
                }
                Err(refusal) => refusal,
            },
            Err(
                error @ (Error::TooLarge { needed, budget, .. }
                | Error::OverCap { tokens: needed, cap: budget, .. }),
            ) => Refusal::overflow(needed, budget, error),
            // The whole history would break the budget, the cached prefix and signed thinking.
            Err(Error::Archive(error)) => Refusal::new(StatusCode::SERVICE_UNAVAILABLE, error),
            Err(error) => {
                self.said.push(format!("passed through untouched: {error}"));
                return self.untouched(text);
            }
        };
        self.end(Ending::Refused(refusal));
    }

    fn window(&self, route: &Route) -> Window {
        let proxy = &self.running.proxy;
        let scope = match &*proxy.scope {
            scope if proxy.one_user => scope.into(),
            "" => caller(self.head),
            scope => format!("{scope}/{}", caller(self.head)),
        };
        let window = proxy.window.clone().format(route.format).scope(scope);
        match &route.model {
            Some(model) if window.settings().model.is_none() => window.model(model),
            _ => window,
        }
    }

    fn fitted(&self, window: &Window, text: &str) -> Result<Fitted, Error> {
        // A fit that waits for a model's summary must not keep a thread from the others.
        let mut fit = std::pin::pin!(window.fit_async(text));
        let at_once = self.running.fitters.install(|| block_on(poll_once(&mut fit)));
        at_once.unwrap_or_else(|| block_on(fit))
    }

    /// The reply to give the client, and the request that it answers.
    fn exchange(
        &mut self,
        window: &Window,
        text: &str,
        fitted: Fitted,
    ) -> Result<(Fitted, Reply), Refusal> {
        if !self.head.uri.path().ends_with("/compact") {
            ask_to_compact(text, &fitted, self.running.proxy.max_body)?;
        }
        let mut reply = self.send_fitted(&fitted)?;
        if !self.overflowed(window, &fitted, &mut reply) {
            return Ok((fitted, reply));
        }
        let smaller = self.fitted(window, text).ok().filter(|it| it.body() != fitted.body());
        let Some(smaller) = smaller else {
            self.said.push("overflowed, and cannot be made smaller".into());
            return Ok((fitted, reply));
        };
        self.said.push(format!("overflowed at {} tokens and refitted", fitted.tokens()));
        let is_open = self.outlet.status.is_some();
        match self.send_fitted(&smaller) {
            Ok(mut second) if !is_open || (second.status().is_success() && second.is_stream()) => {
                // There is no third try, but the client's next one starts from what is learned here.
                self.overflowed(window, &smaller, &mut second);
                Ok((smaller, second))
            }
            Err(refusal) if !is_open => Err(refusal),
            // A stream that has begun can only go on as one.
            _ => Ok((fitted, reply)),
        }
    }

    /// Whether `reply` refuses the request as too long, which the window then knows.
    fn overflowed(&mut self, window: &Window, fitted: &Fitted, reply: &mut Reply) -> bool {
        let error = match reply.status().as_u16() {
            400 | 413 | 422 | 500 => Some(reply.error()),
            200 if reply.is_stream() && fitted.format() == Format::OpenAiResponses => {
                reply.error_after_opening(&mut self.outlet)
            }
            _ => None,
        };
        let learned = error.map_or(Ok(false), |error| window.observe_error(fitted, &error));
        learned.map_err(|error| self.said.push(error.to_string())).unwrap_or(false)
    }

    fn answer(mut self, window: &Window, fitted: &Fitted, reply: Reply) {
        let (mut watch, mut learned) = (Watch::new(reply.is_stream(), reply.length()), None);
        // The correction is stored before the client can make its next call, here or elsewhere.
        let ending = reply.relay(&mut self.outlet, |piece| {
            watch.see(piece);
            if let (None, Some(usage)) = (&learned, watch.usage) {
                learned = Some(window.observe(fitted, usage));
            }
        });
        let fold = match fitted.fold() {
            None => "no".into(),
            Some(fold) => format!("{}#{}", if fold.is_new { "new" } else { "kept" }, fold.number),
        };
        let usage = watch.usage.map_or(String::new(), |Usage { input, cached, output }| {
            format!(" prompt={input} cached={cached} reply={output}")
        });
        let (before, after) = (fitted.original_tokens(), fitted.tokens());
        self.said.insert(0, format!("in={before} out={after} fold={fold}{usage}"));
        self.said.extend(learned.and_then(Result::err).map(|error| error.to_string()));
        if fitted.fold().is_none_or(|fold| fold.is_new) {
            self.said.extend_from_slice(fitted.notes());
        }
        self.end(ending);
    }

    fn send_fitted(&self, fitted: &Fitted) -> Result<Reply, Refusal> {
        let mut headers = passed_on(&self.head.headers);
        headers.remove(header::CONTENT_LENGTH);
        for &(name, value) in fitted.headers() {
            let sent = headers.get_all(name).iter().filter_map(|list| list.to_str().ok());
            let others = sent.flat_map(|list| list.split(',')).filter(|it| it.trim() != value);
            let list = others.chain([value]).collect::<Vec<_>>().join(",");
            headers.insert(name, list.parse().unwrap_or(HeaderValue::from_static(value)));
        }
        self.send(headers, fitted.body())
    }

    fn send(&self, headers: HeaderMap, body: impl AsSendBody) -> Result<Reply, Refusal> {
        let sent = self.running.proxy.upstream.send(&self.line, self.head, headers, body);
        sent.map(Reply::new).map_err(|reason| Refusal::new(StatusCode::BAD_GATEWAY, reason))
    }

    fn end(mut self, ending: Ending) {
        let mut status = self.outlet.status;
        match &ending {
            Ending::Whole(_) => self.running.proxy.upstream.release(&self.line),
            Ending::Cut(error) if !self.line.is_hung_up() => {
                self.said.push(format!("the upstream cut its reply short: {error}"))
            }
            Ending::Refused(refusal) if !self.line.is_hung_up() => {
                status = Some(refusal.status);
                self.said.push(format!("refused: {}", refusal.reason));
            }
            _ => self.said.push("the client hung up".into()),
        }
        let status = status.as_ref().map_or("-", StatusCode::as_str);
        self.running.log(self.head, &format!("{status} {}", self.said.join("; ")));
        self.outlet.close(ending);
    }
}

/// A client that is only ever told of small prompts never compacts, so its body grows without end.
/// Near the limit a step of its tool loop is refused as too long. A request that ends in words
/// still goes through, since the call for the client's summary is one.
fn ask_to_compact(text: &str, fitted: &Fitted, max_body: usize) -> Result<(), Refusal> {
    let is_step = |request: Request<'_>| {
        let messages = &request.conversation.messages;
        let mut new = messages.iter().rev().take_while(|message| message.role != Role::Assistant);
        new.clone().any(|message| message.has_result())
            && !new.any(is_typed)
            && !text.contains(r#""compaction_trigger""#)
    };
    if text.len() > max_body / 4 * 3
        && fitted.fold().is_some()
        && Request::parse(text, Some(fitted.format())).is_ok_and(is_step)
    {
        let reason = format!("the history nears the limit of {max_body} bytes; compact it");
        // Claude Code keeps as many recent tokens as it is told are too many, so name only a few.
        let tokens = fitted.original_tokens();
        return Err(Refusal::overflow(tokens, tokens.saturating_sub(fitted.budget() / 10), reason));
    }
    Ok(())
}

/// A request's body as it arrives.
struct Upload(BodyDataStream, Cursor<Bytes>);

impl Read for Upload {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            match self.1.read(buffer)? {
                0 if !buffer.is_empty() => match block_on(self.0.next()) {
                    Some(piece) => self.1 = Cursor::new(piece.map_err(io::Error::other)?),
                    None => return Ok(0),
                },
                read => return Ok(read),
            }
        }
    }
}
