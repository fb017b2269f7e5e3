//! MCP's streamable HTTP, over the blocking client that calls the model.

use std::collections::HashMap;
use std::io::{self, Cursor, Read};
use std::sync::Arc;

use futures_channel::oneshot;
use futures_lite::stream::{self, Boxed, StreamExt};
use rmcp::model::{ClientJsonRpcMessage, ServerJsonRpcMessage};
use rmcp::transport::streamable_http_client::{
    HttpStatusError, StreamableHttpClient, StreamableHttpError, StreamableHttpPostResponse,
};
use sse_stream::{Sse, SseStream};
use ureq::Body;
use ureq::http::{HeaderName, HeaderValue, Method, Request, Response, Uri};

use super::{CALL_LIMIT, MOST_BYTES};

const SESSION: &str = "mcp-session-id";

type Headers = HashMap<HeaderName, HeaderValue>;
type Answer<T> = Result<T, StreamableHttpError<io::Error>>;
type Events = Boxed<Result<Sse, sse_stream::Error>>;

/// Follows no redirect, so the configured headers go nowhere else.
#[derive(Clone)]
pub(super) struct Http {
    agent: ureq::Agent,
    url: Uri,
}

impl Http {
    pub fn new(url: Uri) -> Self {
        let config = crate::client::config(&url).timeout_global(Some(CALL_LIMIT));
        Self { agent: config.build().new_agent(), url }
    }

    async fn send(
        &self,
        method: Method,
        session: Option<Arc<str>>,
        headers: Headers,
        body: Option<String>,
    ) -> io::Result<Response<Body>> {
        let mut request = Request::builder().method(method).uri(&self.url);
        request = request.header("accept", "application/json, text/event-stream");
        request = session.iter().fold(request, |request, id| request.header(SESSION, &**id));
        request = headers.into_iter().fold(request, |request, (name, it)| request.header(name, it));
        let agent = self.agent.clone();
        aside(move || {
            let sent = match body {
                Some(body) => request
                    .header("content-type", "application/json")
                    .body(body)
                    .map(|it| agent.run(it)),
                None => request.body(()).map(|it| agent.run(it)),
            };
            sent.map_err(io::Error::other)?.map_err(ureq::Error::into_io)
        })
        .await
    }
}

impl StreamableHttpClient for Http {
    type Error = io::Error;

    async fn post_message(
        &self,
        _: Arc<str>,
        message: ClientJsonRpcMessage,
        session: Option<Arc<str>>,
        _: Option<String>,
        headers: Headers,
    ) -> Answer<StreamableHttpPostResponse> {
        let (had_session, json) = (session.is_some(), serde_json::to_string(&message)?);
        let (head, body) =
            self.send(Method::POST, session, headers, Some(json)).await?.into_parts();
        let session = head.headers.get(SESSION).and_then(|id| id.to_str().ok()).map(Into::into);
        let is_taken = head.status.is_success();
        if had_session && head.status == 404 {
            return Err(StreamableHttpError::SessionExpired);
        } else if is_taken && !matches!(message, ClientJsonRpcMessage::Request(_)) {
            return Ok(StreamableHttpPostResponse::Accepted);
        } else if is_taken && body.mime_type() == Some("text/event-stream") {
            return Ok(StreamableHttpPostResponse::Sse(events(body), session));
        }
        let read = || {
            body.into_with_config().limit(MOST_BYTES).read_to_vec().map_err(ureq::Error::into_io)
        };
        match serde_json::from_slice(&aside(read).await?) {
            // An error without an id would be taken for no request's answer.
            Ok(ServerJsonRpcMessage::Error(error)) if error.id.is_some() => {
                Ok(StreamableHttpPostResponse::Json(ServerJsonRpcMessage::Error(error), session))
            }
            answer if is_taken => Ok(StreamableHttpPostResponse::Json(answer?, session)),
            _ => Err(HttpStatusError::new(head.status.as_u16(), None).into()),
        }
    }

    async fn delete_session(
        &self,
        _: Arc<str>,
        session: Arc<str>,
        _: Option<String>,
        headers: Headers,
    ) -> Answer<()> {
        Ok(self.send(Method::DELETE, Some(session), headers, None).await.map(drop)?)
    }

    /// Resumes an answer that broke off. The host has no use for a stream of notifications.
    async fn get_stream(
        &self,
        _: Arc<str>,
        session: Option<Arc<str>>,
        last_event: Option<String>,
        _: Option<String>,
        mut headers: Headers,
    ) -> Answer<Events> {
        let last_event = last_event.and_then(|id| id.parse().ok());
        let last_event = last_event.ok_or(StreamableHttpError::ServerDoesNotSupportSse)?;
        headers.insert(HeaderName::from_static("last-event-id"), last_event);
        match self.send(Method::GET, session, headers, None).await? {
            response if response.status().is_success() => Ok(events(response.into_body())),
            _ => Err(StreamableHttpError::ServerDoesNotSupportSse),
        }
    }
}

fn events(body: Body) -> Events {
    let reader = body.into_with_config().limit(MOST_BYTES).reader();
    let chunks = stream::try_unfold(reader, |mut reader| {
        aside(move || {
            let mut chunk = vec![0; 1 << 16];
            let length = reader.read(&mut chunk)?;
            chunk.truncate(length);
            Ok((length > 0).then(|| (Cursor::new(chunk), reader)))
        })
    });
    SseStream::from_bytes_stream(chunks).boxed()
}

/// Does blocking `work` on a thread that the runtime does not wait for when it ends.
async fn aside<T: Send + 'static>(
    work: impl FnOnce() -> io::Result<T> + Send + 'static,
) -> io::Result<T> {
    let (sender, receiver) = oneshot::channel();
    std::thread::spawn(move || drop(sender.send(work())));
    receiver.await.map_err(io::Error::other)?
}
