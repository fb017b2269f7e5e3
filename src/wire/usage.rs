//! What providers say about size: usage in replies, and overflow errors.

use crate::json::{Document, Value};

/// The tokens that a provider reports for one call.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize)]
pub struct Usage {
    /// The whole prompt, cached or not.
    pub input: usize,
    /// The part of `input` that was read from the cache.
    pub cached: usize,
    /// The reply, reasoning included.
    pub output: usize,
}

impl Usage {
    /// Reads any provider's reply, stream event or bare usage object.
    pub fn from_json(json: &str) -> Option<Self> {
        Self::read(Document::parse(json).ok()?.root())
    }

    pub(crate) fn read(reply: Value<'_, '_>) -> Option<Self> {
        let reply = reply.any(&["message", "response"]).or(reply);
        let usage = reply.any(&["usage", "usageMetadata", "usage_metadata"]).or(reply);
        // A call that looped on the server adds up its rounds; the last one is the context's size.
        let rounds = usage.get("iterations").items();
        let last = rounds
            .filter(|round| matches!(&*round.get("type").text(), "message" | "fallback_message"))
            .last()
            .unwrap_or(usage);
        let count = |holder: Value, keys: &[&str]| holder.any(keys).count().unwrap_or(0);
        let read = count(last, &["cache_read_input_tokens"]);
        let details = usage.any(&["prompt_tokens_details", "input_tokens_details"]).or(usage);
        // Gateways give Anthropic's cache fields beside a total that already holds them.
        let whole = last.any(&["prompt_tokens", "promptTokenCount", "prompt_token_count"]).count();
        let input = whole.unwrap_or_else(|| {
            count(last, &["input_tokens"]) + count(last, &["cache_creation_input_tokens"]) + read
        });
        let cached = read.max(count(
            details,
            &[
                "cached_tokens",
                "cached_input_tokens",
                "cachedContentTokenCount",
                "cached_content_token_count",
            ],
        ));
        let output = count(
            usage,
            &[
                "output_tokens",
                "completion_tokens",
                "candidatesTokenCount",
                "candidates_token_count",
            ],
        ) + count(usage, &["thoughtsTokenCount", "thoughts_token_count"]);
        (input > 0).then_some(Self { input, cached, output })
    }
}

/// A provider's refusal of a request as too long.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Overflow {
    /// The limit as a share of what was sent, if the error gives both.
    pub share: Option<f64>,
}

const OVERFLOW_SIGNS: &[&str] = &[
    "prompt is too long",
    "exceed context limit",
    "context_length_exceeded",
    "maximum context length",
    "exceeds the maximum number of tokens",
    "exceed_context_size_error",
    "exceeds the context window",
    "input is too long",
    "maximum prompt length",
    // Pictures can pass Anthropic's limit on bytes long before the one on tokens.
    "request_too_large",
];

/// Recognises an overflow in an error's body or message.
pub(crate) fn overflow(error: &str) -> Option<Overflow> {
    let lower = error.to_ascii_lowercase();
    if !OVERFLOW_SIGNS.iter().any(|sign| lower.contains(sign)) {
        return None;
    }
    let document = Document::parse(error).ok();
    let root = document.as_ref().map(Document::root);
    let message = root
        .and_then(|root| root.get("response").or(root).get("error").or(root).get("message").str());
    let message = message.as_deref().unwrap_or(error);
    let words = message.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    let numbers: Vec<f64> = words
        .filter_map(|word| word.parse::<u32>().ok())
        .filter(|&n| n > 999)
        .map(f64::from)
        .collect();
    // Both figures may include the reply's tokens, which a smaller prompt does not change.
    let reply =
        [" in the completion", " for the completion", " in the output"].iter().find_map(|words| {
            message.split_once(words)?.0.rsplit([' ', '(']).next()?.parse::<f64>().ok()
        });
    let reply = reply.unwrap_or(0.0);
    let share = match numbers[..] {
        [input, output, limit, ..] if error.contains("exceed context limit") => {
            Some((limit - output) / input)
        }
        [one, other, ..] => Some((one.min(other) - reply) / (one.max(other) - reply).max(1.0)),
        _ => None,
    };
    Some(Overflow { share: share.filter(|&share| share > 0.0) })
}
