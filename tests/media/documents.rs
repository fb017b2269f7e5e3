use miniz_oxide::deflate::compress_to_vec_zlib;
use serde_json::{Value, json};

use crate::{base64, file, price};

fn stream(dictionary: &str, content: &[u8]) -> Vec<u8> {
    let head = format!("1 0 obj\n<<{dictionary}/Filter/FlateDecode>>\nstream\n");
    [head.as_bytes(), &compress_to_vec_zlib(content, 1), b"\nendstream\nendobj\n"].concat()
}

/// A PDF whose pages are in a compressed object stream, and each draw `content`.
fn pdf(pages: usize, content: &[u8]) -> Vec<u8> {
    let objects = format!("<</Type/Pages>>{}", "<</Type /Page>>".repeat(pages));
    let objects = stream("/Type/ObjStm/N 4", objects.as_bytes());
    [b"%PDF-1.7\n", &objects[..], &stream("", content).repeat(pages), b"%%EOF\n"].concat()
}

fn document(model: &str, pdf: &[u8]) -> usize {
    file(model, "application/pdf", &base64(pdf))
}

#[test]
fn a_pdf_costs_by_its_pages_and_its_text() {
    let (blank, full) = (pdf(7, b""), pdf(7, "BT (four) Tj ET ".repeat(500).as_bytes()));
    assert_eq!(document("gemini-2.5-flash", &full), 7 * 258);
    assert_eq!(document("claude-sonnet-4-5", &blank), 7 * 1590);
    let text = document("claude-sonnet-4-5", &full) - 7 * 1590;
    assert!((3500..4500).contains(&text), "{text}");
}

#[test]
fn a_damaged_pdf_still_has_a_price() {
    let whole = pdf(3, b"BT [(a\\051b) -3 <0041>] TJ ET");
    for at in 4..whole.len() {
        let mut changed = whole.clone();
        changed[at] ^= 0x55;
        for damaged in [&whole[..at], &changed] {
            assert!((1590..10_000).contains(&document("claude-sonnet-4-5", damaged)), "{at}");
        }
    }
}

#[test]
fn a_decompression_bomb_is_not_read_to_its_end() {
    // Read in full, it would be 100 million tokens.
    let bomb = pdf(200, &[b"BT (", &vec![b'a'; 2 << 20][..]].concat());
    assert!(document("claude-sonnet-4-5", &bomb) < 25_000_000);
}

#[test]
fn sound_costs_by_its_duration() {
    let wave = |rate: u32| {
        let header =
            [&b"RIFF\0\0\0\0WAVEfmt \x10\0\0\0\x01\0\x01\0\0\0\0\0"[..], &rate.to_le_bytes()];
        [header.concat(), vec![0; 10 * rate as usize]].concat()
    };
    // 417 frames of 24 ms, at 128 kbit/s.
    let mp3 = [&b"\xff\xfb\x94\0"[..], &[0; 380]].concat().repeat(417);
    for sound in [wave(8000), wave(96_000), mp3] {
        let tokens = file("gemini-2.5-flash", "audio/wav", &base64(&sound));
        assert!((320..325).contains(&tokens), "{tokens}");
    }
}

#[test]
fn responses_media_is_priced_in_each_of_its_shapes() {
    let mp3 = base64(&[&b"\xff\xfb\x94\0"[..], &[0; 380]].concat().repeat(417));
    for (block, tokens) in [
        (json!({"type": "input_audio", "input_audio": {"format": "mp3", "data": mp3}}), 102),
        (json!({"type": "input_audio", "audio_url": format!("data:audio/mpeg;base64,{mp3}")}), 102),
        (json!({"type": "input_file", "file_data": base64(&pdf(7, b""))}), 7 * 33),
    ] {
        let see = json!({"type": "input_text", "text": "See"});
        let request = json!({"input": [{"role": "user", "content": [see, block]}]});
        assert_eq!(price("gpt-5.5", request).0, tokens);
    }
}

#[test]
fn gemini_takes_its_resolution_from_the_part_or_else_from_the_request() {
    let tokens = |level: &str, part: &Value| {
        let config = json!({"mediaResolution": format!("MEDIA_RESOLUTION_{level}")});
        price(
            "gemini-3-flash",
            json!({"generationConfig": config, "contents": [{"parts": [{"text": "See"}, part]}]}),
        )
        .0
    };
    let mut pages =
        json!({"inlineData": {"mimeType": "application/pdf", "data": base64(&pdf(7, b""))}});
    assert_eq!((tokens("UNSPECIFIED", &pages), tokens("HIGH", &pages)), (7 * 520, 7 * 1092));
    pages["mediaResolution"] = json!({"level": "MEDIA_RESOLUTION_LOW"});
    assert_eq!(tokens("HIGH", &pages), 7 * 266);

    let mut minute = json!({"fileData": {"mimeType": "video/mp4", "fileUri": "files/a"}});
    assert_eq!((tokens("LOW", &minute), tokens("HIGH", &minute)), (60 * 91, 60 * 289));
    minute["videoMetadata"] = json!({"fps": 5});
    assert_eq!(tokens("HIGH", &minute), 60 * (5 * 264 + 25));

    let image = json!({"fileData": {"mimeType": "image/png", "fileUri": "a"}, "mediaResolution": {"numTokens": 2500}});
    assert_eq!(tokens("LOW", &image), 2500);
}
