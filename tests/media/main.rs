//! Media is priced by what it shows, not by the length of its base64.

mod documents;
mod images;

use base64::prelude::{BASE64_STANDARD, Engine};
use ctxfold::Window;
use ctxfold::budget::Segment;
use ctxfold::transcript::{Input, View};
use serde_json::{Value, json};

fn base64(bytes: &[u8]) -> String {
    BASE64_STANDARD.encode(bytes)
}

/// The tokens of `request` that are media, and all of its tokens.
fn price(model: &str, mut request: Value) -> (usize, usize) {
    request["model"] = model.into();
    let text = request.to_string();
    let ledger = Window::new().inspect(&Input::read(&text, View::Whole).unwrap(), false).ledger;
    assert!(ledger.upper_bound >= ledger.total_tokens);
    (ledger.segments.get(&Segment::Media).copied().unwrap_or(0), ledger.total_tokens)
}

/// The price of one file, sent to `model` in its provider's own format.
fn file(model: &str, mime: &str, data: &str) -> usize {
    let user =
        |block| json!([{"role": "user", "content": [{"type": "text", "text": "See"}, block]}]);
    let (image, url) = (mime.starts_with("image/"), format!("data:{mime};base64,{data}"));
    let request = if model.starts_with("gemini") {
        let parts = json!([{"text": "See"}, {"inlineData": {"mimeType": mime, "data": data}}]);
        json!({"contents": [{"role": "user", "parts": parts}]})
    } else if model.starts_with("claude") {
        let source = json!({"type": "base64", "media_type": mime, "data": data});
        json!({"messages": user(json!({"type": if image { "image" } else { "document" }, "source": source}))})
    } else {
        json!({"messages": user(json!({"type": "image_url", "image_url": {"url": url}}))})
    };
    price(model, request).0
}
