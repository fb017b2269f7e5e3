//! Hands a reply to the client, piece by piece as it comes.

use std::io::{self, BufRead, BufReader, Cursor, Read};

use axum::http::{Response, StatusCode, header};
use tokio::sync::{mpsc, oneshot};

use super::refusal::Refusal;
use super::upstream::passed_on;
use super::watch::data;
use crate::json::Document;

const PIECE: usize = 16 << 10;
/// The most that is read of an error, or of one event, before it is passed on.
const MOST_HELD: u64 = 4 << 20;

/// The upstream's reply.
pub(super) struct Reply {
    head: Response<()>,
    /// What has been read and not yet passed on.
    held: Vec<u8>,
    /// What ended that reading, to be passed on after it.
    fault: Option<io::Error>,
    body: BufReader<ureq::BodyReader<'static>>,
}

impl Reply {
    pub fn new(reply: Response<ureq::Body>) -> Self {
        let (theirs, body) = reply.into_parts();
        let mut head = Response::new(());
        (*head.status_mut(), *head.headers_mut()) = (theirs.status, passed_on(&theirs.headers));
        let body = BufReader::with_capacity(PIECE, body.into_reader());
        let mut reply = Self { head, held: Vec::new(), fault: None, body };
        if reply.is_stream() {
            reply.head.headers_mut().remove(header::CONTENT_LENGTH);
        }
        reply
    }

    pub fn status(&self) -> StatusCode {
        self.head.status()
    }

    pub fn is_stream(&self) -> bool {
        let kind = self.head.headers().get(header::CONTENT_TYPE);
        kind.is_some_and(|kind| {
            kind.as_bytes().to_ascii_lowercase().starts_with(b"text/event-stream")
        })
    }

    pub fn length(&self) -> Option<usize> {
        self.head.headers().get(header::CONTENT_LENGTH)?.to_str().ok()?.parse().ok()
    }

    /// The body of an error, which is held back until the reply is relayed.
    pub fn error(&mut self) -> String {
        self.fault = self.body.by_ref().take(MOST_HELD).read_to_end(&mut self.held).err();
        String::from_utf8_lossy(&self.held).into()
    }

    /// Relays the events that open a stream of the Responses API. If an error comes before any
    /// output, as an overflow may, this holds it back and returns it.
    pub fn error_after_opening(&mut self, outlet: &mut Outlet) -> Option<String> {
        outlet.open(self);
        loop {
            let start = self.held.len();
            let mut line = self.body.by_ref().take(MOST_HELD.saturating_sub(start as u64));
            match line.read_until(b'\n', &mut self.held) {
                Ok(1..) if self.held[start..].trim_ascii().is_empty() => {}
                Ok(1..) => continue,
                ended => {
                    self.fault = ended.err();
                    return None;
                }
            }
            if let Some(json) = data(&self.held).next() {
                let json = str::from_utf8(json).ok()?;
                match &*Document::parse(json).ok()?.root().get("type").text() {
                    "response.created" | "response.queued" | "response.in_progress" => {}
                    "error" | "response.failed" => return Some(json.into()),
                    _ => return None,
                }
            }
            outlet.send(Ok(std::mem::take(&mut self.held))).then_some(())?;
        }
    }

    /// Relays the rest. `see` gets each piece before the client does, and at the end an empty one.
    pub fn relay(self, outlet: &mut Outlet, mut see: impl FnMut(&[u8])) -> Ending {
        outlet.open(&self);
        let (length, mut sent) = (self.length(), 0);
        let left = if self.fault.is_some() { 0 } else { u64::MAX };
        let mut body = Cursor::new(self.held).chain(self.body.take(left));
        let fault = loop {
            let piece = match body.fill_buf() {
                Ok([]) => break self.fault,
                Ok(piece) => piece.to_vec(),
                Err(error) => break Some(error),
            };
            body.consume(piece.len());
            see(&piece);
            sent += piece.len();
            if length == Some(sent) {
                // Reading the end frees the connection, before a client that has it all can leave.
                let _ = body.fill_buf();
                return Ending::Whole(piece);
            }
            if !outlet.send(Ok(piece)) {
                return Ending::Broken;
            }
        };
        see(&[]);
        fault.map_or(Ending::Whole(Vec::new()), Ending::Cut)
    }
}

/// How a reply ended. The client has not been told yet.
pub(super) enum Ending {
    /// With its last bytes, if those tell the client that it is whole.
    Whole(Vec<u8>),
    Cut(io::Error),
    /// The client took no more.
    Broken,
    Refused(Refusal),
}

/// The way back to the client.
pub(super) struct Outlet {
    opening: Option<oneshot::Sender<Result<Response<()>, Refusal>>>,
    pieces: mpsc::Sender<io::Result<Vec<u8>>>,
    /// The status that the client was given.
    pub status: Option<StatusCode>,
}

impl Outlet {
    pub fn new(
        opening: oneshot::Sender<Result<Response<()>, Refusal>>,
        pieces: mpsc::Sender<io::Result<Vec<u8>>>,
    ) -> Self {
        Self { opening: Some(opening), pieces, status: None }
    }

    fn open(&mut self, reply: &Reply) {
        if let Some(opening) = self.opening.take() {
            self.status = Some(reply.status());
            let _ = opening.send(Ok(reply.head.clone()));
        }
    }

    fn send(&self, piece: io::Result<Vec<u8>>) -> bool {
        self.pieces.blocking_send(piece).is_ok()
    }

    /// A reply that was cut breaks the client's connection, so that it never looks whole.
    pub fn close(mut self, ending: Ending) {
        match (ending, self.opening.take()) {
            (Ending::Refused(refusal), Some(opening)) => drop(opening.send(Err(refusal))),
            (Ending::Whole(last), _) if !last.is_empty() => drop(self.send(Ok(last))),
            (Ending::Cut(error), _) => drop(self.send(Err(error))),
            _ => {}
        }
    }
}
