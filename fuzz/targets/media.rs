//! Any bytes can be priced as a PDF, a sound or an image.
#![no_main]

use base64::prelude::{BASE64_STANDARD, Engine};
use ctxfold::Window;
use ctxfold::transcript::{Input, View};
use serde_json::json;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let data = BASE64_STANDARD.encode(bytes);
    let parts = ["application/pdf", "audio/wav", "image/png", "video/mp4"]
        .map(|mime| json!({"inlineData": {"mimeType": mime, "data": data}}));
    let model = ["gemini-3-flash", "claude-sonnet-5-5", "gpt-4o", "gpt-5.5"][bytes.len() % 4];
    let request = json!({"contents": [{"role": "user", "parts": parts}]}).to_string();
    let input = Input::read(&request, View::Whole).unwrap();
    let ledger = Window::new().model(model).inspect(&input, false).ledger;
    assert!(ledger.total_tokens <= ledger.upper_bound);
});
