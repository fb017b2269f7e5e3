//! The client's side of a call: who may make one, reading it, and noticing a hang-up.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, HttpBody};
use axum::extract::{Request, State};
use axum::http::request::Parts;
use axum::http::uri::Authority;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::Response;
use futures_lite::{StreamExt, stream};
use tokio::sync::{OwnedSemaphorePermit, mpsc, oneshot};

use super::Running;
use super::call::{Call, Held};
use super::coding::Coding;
use super::refusal::Refusal;
use super::relay::Outlet;
use super::route::Route;
use super::upstream::Line;

/// How many pieces of a reply wait for a slow client before the upstream has to.
const PIECES_AHEAD: usize = 8;
/// How long a client may pause while it sends a body.
const PAUSE: Duration = Duration::from_secs(60);
/// What a body of unknown length is taken to need.
const USUAL_BODY: usize = 1 << 20;
/// For saying a size in bytes as tokens.
const BYTES_PER_TOKEN: usize = 4;

/// Dropped with the handler or the reply's body, which is how the server reports a hang-up.
struct HangUp(Line);

impl Drop for HangUp {
    fn drop(&mut self) {
        self.0.hang_up();
    }
}

pub(super) async fn handle(State(running): State<Arc<Running>>, request: Request) -> Response {
    let (mut head, body) = request.into_parts();
    let route = Route::of(&head);
    let format = route.as_ref().map(|route| route.format);
    let admitted = match (refusal(&head, running.on_loopback), route) {
        (Some(refusal), _) => Err(refusal),
        (None, Some(route)) => {
            plain(&running, &mut head.headers, body).await.map(|held| Ok((route, held)))
        }
        (None, None) => Ok(Err(body)),
    };
    let work = match admitted {
        Ok(work) => work,
        Err(refusal) => {
            running.log(&head, &format!("{} refused: {}", refusal.status.as_u16(), refusal.reason));
            return refusal.response(format);
        }
    };
    let hang_up = HangUp(running.proxy.upstream.line());
    let ((opening, opened), (pieces, rest)) = (oneshot::channel(), mpsc::channel(PIECES_AHEAD));
    let line = hang_up.0.clone();
    tokio::task::spawn_blocking(move || {
        let call = Call::new(&running, &head, line, Outlet::new(opening, pieces));
        match work {
            Ok((route, held)) => call.fit(&route, held),
            Err(body) => call.pass(body),
        }
    });
    match opened.await {
        Ok(Ok(reply)) => reply.map(|()| streamed(rest, hang_up)),
        Ok(Err(refusal)) => refusal.response(format),
        Err(_) => Refusal::new(StatusCode::BAD_GATEWAY, "the call failed").response(format),
    }
}

fn streamed(pieces: mpsc::Receiver<std::io::Result<Vec<u8>>>, hang_up: HangUp) -> Body {
    Body::from_stream(stream::unfold((pieces, hang_up), |(mut pieces, hang_up)| async {
        let piece = pieces.recv().await?;
        if piece.is_err() {
            // The server drops what it has not yet written when a body fails.
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
        Some((piece, (pieces, hang_up)))
    }))
}

fn refusal(head: &Parts, on_loopback: bool) -> Option<Refusal> {
    let has = |name| head.headers.contains_key(name);
    // A page whose own name has been pointed at this machine sends no `Origin` with a GET.
    let host = head.headers.get(header::HOST).map(|host| Authority::try_from(host.as_bytes()));
    let is_misnamed = host.is_some_and(|host| !host.is_ok_and(|host| is_own_name(host.host())));
    let path = head.uri.path().to_ascii_lowercase().replace("%2e", ".").replace("%2f", "/");
    let (status, reason) = if has("origin") || has("sec-fetch-site") {
        (StatusCode::FORBIDDEN, "requests from web pages are refused")
    } else if on_loopback && is_misnamed {
        (StatusCode::FORBIDDEN, "on loopback, call the proxy by its address or as localhost")
    } else if !path.starts_with('/') || path.split(['/', '\\']).any(|part| part == "..") {
        (StatusCode::BAD_REQUEST, "only paths under the upstream's URL are served")
    } else if head.headers.get("upgrade").is_some_and(|to| to != "h2c") {
        (StatusCode::UPGRADE_REQUIRED, "WebSockets are not served; use HTTP")
    } else {
        return None;
    };
    Some(Refusal::new(status, reason))
}

/// Whether `host` is a name that no web site can have.
fn is_own_name(host: &str) -> bool {
    let host = host.trim_matches(['[', ']']).to_ascii_lowercase();
    host.parse::<IpAddr>().is_ok()
        || matches!(host.rsplit('.').next(), Some("localhost" | "internal"))
}

/// Reads a body that is to be fitted and decompresses it. `headers` then describe the result.
async fn plain(running: &Running, headers: &mut HeaderMap, body: Body) -> Result<Held, Refusal> {
    let held = read(running, body).await?;
    let Some(coding) = Coding::of(headers)? else { return Ok(held) };
    let (packed, most) = (held.bytes, running.proxy.max_body);
    // Its size is not known yet. Waiting for more room while holding some could wait for ever.
    drop(held.room);
    let mut room = reserve(running, most).await;
    let decode = move || coding.decode(&packed, (most as u64).saturating_add(1));
    let decoded = tokio::task::spawn_blocking(decode).await.unwrap_or_else(|it| Err(it.into()));
    let bytes = decoded.map_err(|error| {
        Refusal::new(StatusCode::BAD_REQUEST, format!("the body cannot be decompressed: {error}"))
    })?;
    if bytes.len() > most {
        return Err(too_large(bytes.len(), most));
    }
    headers.remove(header::CONTENT_ENCODING);
    headers.remove(header::CONTENT_LENGTH);
    Ok(Held { room: room.as_mut().and_then(|room| room.split(bytes.len() / 1024)), bytes })
}

async fn reserve(running: &Running, bytes: usize) -> Option<OwnedSemaphorePermit> {
    let permits = u32::try_from(bytes / 1024).unwrap_or(u32::MAX);
    running.memory.clone().acquire_many_owned(permits).await.ok()
}

fn too_large(size: usize, most: usize) -> Refusal {
    let reason = format!("the body is over the limit of {most} bytes");
    Refusal::overflow(size.div_ceil(BYTES_PER_TOKEN), most / BYTES_PER_TOKEN, reason)
}

/// Reads a body as it comes, once there is memory for it.
async fn read(running: &Running, body: Body) -> Result<Held, Refusal> {
    let most = running.proxy.max_body;
    let declared = body.size_hint().exact().and_then(|size| usize::try_from(size).ok());
    let expected = declared.unwrap_or(USUAL_BODY).min(most);
    let room = reserve(running, expected).await;
    let (mut bytes, mut size) = (Vec::with_capacity(expected), 0);
    let mut pieces = body.into_data_stream();
    // A client that is still sending would see a broken pipe and not the refusal, so read on a bit.
    while size <= most.saturating_mul(2) {
        let piece = match tokio::time::timeout(PAUSE, pieces.next()).await {
            Ok(None) => break,
            Ok(Some(Ok(piece))) => piece,
            _ => return Err(Refusal::new(StatusCode::BAD_REQUEST, "the body stopped short")),
        };
        size += piece.len();
        if size <= most {
            bytes.extend_from_slice(&piece);
        }
    }
    if size > most {
        return Err(too_large(declared.unwrap_or(size), most));
    }
    Ok(Held { bytes, room })
}
