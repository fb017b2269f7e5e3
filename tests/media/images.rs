use serde_json::json;

use crate::{base64, file, price};

/// A PNG's header, and `bytes` of noise where its pixels would be.
fn png(width: u32, height: u32, bytes: usize) -> String {
    let mut file = b"\x89PNG\r\n\x1a\n\0\0\0\x0dIHDR".to_vec();
    file.extend([width.to_be_bytes(), height.to_be_bytes()].concat());
    let mut random = fastrand::Rng::with_seed(1);
    file.extend((0..bytes).map(|_| random.u8(..)));
    base64(&file)
}

#[test]
fn documented_examples_come_out() {
    for (model, width, height, tokens) in [
        ("claude-opus-4-7", 1920, 1080, 2691),
        ("claude-sonnet-4-5", 1920, 1080, 1560),
        ("gpt-4o", 1024, 1024, 765),
        ("gpt-4o", 2048, 4096, 1105),
        ("gpt-5", 1024, 1024, 630),
        ("gpt-5.4", 1024, 1024, 1229),
        ("gemini-2.0-flash", 384, 384, 258),
    ] {
        assert_eq!(file(model, "image/png", &png(width, height, 40)), tokens, "{model}");
    }
}

#[test]
fn tiny_and_huge_images_stay_within_the_providers_limits() {
    for (model, tiny, most) in
        [("claude-opus-4-7", 1, 4784), ("gpt-4o", 255, 1445), ("gpt-5.4", 2, 3000)]
    {
        assert_eq!(file(model, "image/png", &png(1, 1, 400_000)), tiny, "{model}");
        for (width, height) in [(30_000, 30_000), (u32::MAX, u32::MAX), (u32::MAX, 1), (0, 0)] {
            let tokens = file(model, "image/png", &png(width, height, 40));
            assert!((tiny..=most).contains(&tokens), "{model} {width}x{height}: {tokens}");
        }
    }
}

#[test]
fn a_large_file_costs_its_dimensions_in_every_block_shape() {
    let data = png(1024, 1024, 400_000);
    let url = format!("data:image/png;base64,{data}");
    let claude = json!({"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": data}});
    let input = json!({"type": "input_image", "image_url": url});
    let inline = json!({"inlineData": {"mimeType": "image/png", "data": data}});
    let user = |block| json!({"messages": [{"role": "user", "content": [block]}]});
    let parts = |part| json!({"contents": [{"role": "user", "parts": [part]}]});
    let item = |item| json!({"input": [item]});
    let result = json!({"type": "tool_result", "tool_use_id": "a", "content": [claude]});
    let screenshot = json!({"type": "computer_screenshot", "image_url": url});
    for (model, tokens, request) in [
        ("claude-opus-4-7", 1369, user(claude)),
        ("claude-opus-4-7", 1369, user(result)),
        ("gpt-4o", 765, user(json!({"type": "image_url", "image_url": {"url": url}}))),
        ("gpt-4o", 765, user(json!({"type": "image_url", "image_url": url}))),
        (
            "gpt-4o",
            85,
            user(json!({"type": "image_url", "image_url": {"url": url, "detail": "low"}})),
        ),
        ("gpt-4o", 765, item(json!({"role": "user", "content": [input]}))),
        (
            "gpt-4o",
            765,
            item(json!({"type": "function_call_output", "call_id": "a", "output": [input]})),
        ),
        (
            "gpt-4o",
            765,
            item(json!({"type": "computer_call_output", "call_id": "a", "output": screenshot})),
        ),
        ("gpt-4o", 765, item(json!({"type": "image_generation_call", "id": "a", "result": data}))),
        (
            "gemini-3-flash",
            1089,
            parts(json!({"functionResponse": {"name": "a", "response": {}, "parts": [inline]}})),
        ),
        (
            "gemini-3-flash",
            1089,
            parts(json!({"inline_data": {"mime_type": "image/png", "data": data}})),
        ),
        ("gemini-3-flash", 1089, parts(inline)),
    ] {
        let total = price(model, request).1;
        assert!((tokens..tokens + 60).contains(&total), "{model}: {total}, not {tokens}");
    }
}

#[test]
fn the_dimensions_are_found_in_wrapped_redacted_and_padded_files() {
    let whole = png(280, 280, 4000);
    let lines: Vec<_> = whole.as_bytes().chunks(19).map(String::from_utf8_lossy).collect();
    let mut jpeg = b"\xff\xd8\xff\xe1\xff\xff".to_vec();
    jpeg.resize(4 + 0xffff, 0);
    jpeg.extend(b"\xff\xc0\0\x11\x08\x01\x18\x01\x18\x03\0\0\0\0\0\0\0\0\0");
    for data in [lines.join("\r\n"), format!("{}[REDACTED]é", &whole[..101]), base64(&jpeg)] {
        assert_eq!(file("claude-opus-4-7", "image/png", &data), 100);
    }
}
