//! What a request's path and headers say: its format, its model and its caller.

use axum::http::Method;
use axum::http::request::Parts;
use sha2::{Digest, Sha256};

use crate::Format;

/// How the names of the headers that carry a key end, at providers and at gateways.
const KEY_HEADERS: [&str; 5] =
    ["authorization", "api-key", "apikey", "subscription-key", "virtual-key"];
const KEY_PARAMETERS: [&str; 3] = ["key=", "api-key=", "access_token="];

/// An endpoint whose requests are fitted.
pub(super) struct Route {
    pub format: Format,
    /// Gemini names the model in the path alone.
    pub model: Option<String>,
}

impl Route {
    pub fn of(head: &Parts) -> Option<Self> {
        let path = head.uri.path().trim_end_matches('/');
        let (before, last) = path.rsplit_once('/').filter(|_| head.method == Method::POST)?;
        let last = last.replace("%3A", ":");
        let (format, model) = match (last.as_str(), last.split_once(':')) {
            ("messages", _) if !before.contains("/threads/") => (Format::Anthropic, None),
            ("completions", _) if before.ends_with("/chat") => (Format::OpenAiChat, None),
            ("responses", _) => (Format::OpenAiResponses, None),
            ("compact", _) if before.ends_with("/responses") => (Format::OpenAiResponses, None),
            (_, Some((model, "generateContent" | "streamGenerateContent"))) => {
                (Format::Gemini, Some(model.to_owned()).filter(|model| !model.is_empty()))
            }
            _ => return None,
        };
        Some(Self { format, model })
    }
}

/// A name for whoever holds the request's keys, from which they cannot be read back.
pub(super) fn caller(head: &Parts) -> String {
    let headers = (head.headers.iter())
        .filter(|(name, _)| KEY_HEADERS.iter().any(|ending| name.as_str().ends_with(ending)))
        .map(|(name, value)| [name.as_str().as_bytes(), value.as_bytes()].join(&b':'));
    let parameters = (head.uri.query().unwrap_or_default().split('&'))
        .filter(|pair| KEY_PARAMETERS.iter().any(|name| pair.starts_with(name)));
    let mut keys: Vec<Vec<u8>> = headers.chain(parameters.map(Into::into)).collect();
    keys.sort();
    let digest = Sha256::new().chain_update("ctxfold caller\n").chain_update(keys.join(&b'\n'));
    digest.finalize()[..16].iter().fold("key-".into(), |name, byte| format!("{name}{byte:02x}"))
}
