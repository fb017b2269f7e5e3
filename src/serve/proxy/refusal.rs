//! The proxy's own errors, each in the form that its provider gives them.

use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde_json::json;

use crate::Format;

pub(super) struct Refusal {
    pub status: StatusCode,
    pub reason: String,
    /// For an overflow, the tokens that are needed and the most that are allowed.
    overflow: Option<(usize, usize)>,
}

impl Refusal {
    pub fn new(status: StatusCode, reason: impl ToString) -> Self {
        Self { status, reason: reason.to_string(), overflow: None }
    }

    /// The error on which clients shorten their history.
    pub fn overflow(tokens: usize, most: usize, reason: impl ToString) -> Self {
        Self { overflow: Some((tokens, most)), ..Self::new(StatusCode::BAD_REQUEST, reason) }
    }

    pub fn response(&self, format: Option<Format>) -> Response {
        let format = format.unwrap_or(Format::Anthropic);
        let reason = &self.reason;
        let message = match (self.overflow, format) {
            (None, _) => format!("ctxfold: {reason}"),
            (Some((tokens, most)), Format::Anthropic) => {
                format!("prompt is too long: {tokens} tokens > {most} maximum (ctxfold: {reason})")
            }
            (Some((tokens, most)), Format::Gemini) => format!(
                "The input token count ({tokens}) exceeds the maximum number of tokens allowed \
                 ({most}). (ctxfold: {reason})"
            ),
            (Some((tokens, most)), _) => format!(
                "This model's maximum context length is {most} tokens. However, your messages \
                 resulted in {tokens} tokens. (ctxfold: {reason})"
            ),
        };
        let (kind, status) = match self.status.is_server_error() {
            true => ("api_error", "UNAVAILABLE"),
            false => ("invalid_request_error", "INVALID_ARGUMENT"),
        };
        let body = match format {
            Format::Anthropic => {
                json!({"type": "error", "error": {"type": kind, "message": message}})
            }
            Format::Gemini => {
                json!({"error": {"code": self.status.as_u16(), "message": message, "status": status}})
            }
            _ => json!({"error": {
                "message": message,
                "type": kind,
                "param": self.overflow.map(|_| format.list_name()),
                "code": self.overflow.map(|_| "context_length_exceeded"),
            }}),
        };
        (self.status, [(header::CONTENT_TYPE, "application/json")], body.to_string())
            .into_response()
    }
}
