//! Counting with a `tokenizer.json`.

use ctxfold::tokens::{Counter, TokenizerFile, TokenizerFileError};

/// Merges `a` with `b`, and asks for padding, truncation and markers around each sequence.
const JSON: &str = include_str!("tokenizer.json");

fn load(json: &str) -> TokenizerFile {
    TokenizerFile::from_bytes(json.as_bytes()).unwrap()
}

#[test]
fn only_the_text_is_counted() {
    let counts = ["", "ab", "ab ba abab bb", "<s>"].map(|text| load(JSON).count(text));
    assert_eq!(counts, [0, 1, 7, 3]);
}

#[test]
fn a_file_saved_on_windows_loads() {
    assert_eq!(load(&format!("\u{feff}{}", JSON.replace('\n', "\r\n"))).count("abab"), 2);
}

#[test]
fn different_files_have_different_names() {
    assert_eq!(load(JSON).name(), load(JSON).name());
    assert_ne!(load(JSON).name(), load(&JSON.replace(r#"["a b"]"#, "[]")).name());
}

#[test]
fn a_tokenizer_that_cannot_encode_is_refused() {
    let json = JSON.replace(r#""type": "BPE","#, r#""type": "WordLevel", "unk_token": "absent","#);
    assert!(TokenizerFile::from_bytes(json.as_bytes()).is_err());
    assert_eq!(load(&json.replace("absent", "a")).count("ab what"), 2);
}

#[test]
fn other_content_is_refused() {
    for bytes in [&b""[..], b"{}", b"[1]", b"\xff\x00", &JSON.as_bytes()[..200]] {
        assert!(matches!(TokenizerFile::from_bytes(bytes), Err(TokenizerFileError::Invalid(_))));
    }
    assert!(matches!(TokenizerFile::from_path("absent.json"), Err(TokenizerFileError::Read(_))));
}
