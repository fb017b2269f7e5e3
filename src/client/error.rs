//! Why a call to a model failed.

use serde_json::Value;

use crate::wire::Format;

/// The most of a server's words that a message repeats.
const MESSAGE_CHARS: usize = 300;

/// Why a [`Client`](super::Client) has no reply to give.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ClientError {
    /// The address is not a web URL.
    #[error("the endpoint must be a URL that starts with http:// or https://")]
    Url,
    /// The client does not speak this format.
    #[error("the client speaks anthropic, openai-chat and openai-responses, not {0}")]
    Format(Format),
    /// The server could not be reached, or hung up.
    #[error("the connection to {host} failed: {cause}")]
    Connection {
        /// The server's name and port.
        host: String,
        /// What went wrong.
        cause: String,
    },
    /// The call took longer than the client's timeout.
    #[error("the model did not answer in time")]
    Timeout,
    /// The server refused the request, or reported an error after a status of 200.
    #[error("the server gave an error (status {status}): {}", message(.body))]
    Refused {
        /// The HTTP status.
        status: u16,
        /// The error as it came, less the key, for [`observe_error`](crate::Window::observe_error).
        body: String,
    },
    /// The reply is not what the format describes.
    #[error("the reply cannot be read: {0}")]
    Reply(&'static str),
}

/// The server's own message, on one line and without control codes.
fn message(body: &str) -> String {
    let json: Value = serde_json::from_str(body).unwrap_or_default();
    let places = ["/error/message", "/response/error/message", "/error", "/message"];
    let text = places.iter().find_map(|place| json.pointer(place)?.as_str()).unwrap_or(body);
    text.trim().chars().take(MESSAGE_CHARS).map(|c| if c.is_control() { ' ' } else { c }).collect()
}

/// Whether a reply or an event of any format reports an error.
pub(super) fn is_error(json: &Value) -> bool {
    !json["error"].is_null() || matches!(json["type"].as_str(), Some("error" | "response.failed"))
}
