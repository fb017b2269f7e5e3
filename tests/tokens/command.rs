//! `ctxfold count`.

use ctxfold::tokens::{Counter, Tokenizer};

const FOX: &str = "The quick brown fox jumps over the lazy dog.";

/// The exit code, output and report of a run in a folder of sample files.
fn count(args: &[&str], input: impl Into<Vec<u8>>) -> (i32, String, String) {
    let folder = tempfile::tempdir().unwrap();
    let tokenizer = include_str!("tokenizer.json");
    for (name, text) in [("fox", FOX), ("hi", "hi"), ("binary", "a\0"), ("t.json", tokenizer)] {
        std::fs::write(folder.path().join(name), text).unwrap();
    }
    let mut command = assert_cmd::cargo::cargo_bin_cmd!("ctxfold");
    let run = command.current_dir(&folder).arg("count").args(args).write_stdin(input).output();
    let (run, text) = (run.unwrap(), |bytes| String::from_utf8(bytes).unwrap());
    (run.status.code().unwrap(), text(run.stdout), text(run.stderr))
}

fn printed(output: &str) -> (i32, String, String) {
    (0, output.into(), String::new())
}

#[test]
fn prints_like_wc() {
    assert_eq!(count(&["fox"], ""), printed("10 fox\n"));
    assert_eq!(count(&["hi", "fox"], ""), printed(" 1 hi\n10 fox\n11 total\n"));
    assert_eq!(count(&["-"], FOX), printed("10 -\n"));
    assert_eq!(count(&[], FOX), printed("10\n"));
    assert_eq!(count(&[], ""), printed("0\n"));
}

#[test]
fn a_byte_order_mark_is_not_text() {
    assert_eq!(count(&[], format!("\u{feff}{FOX}")), printed("10\n"));
    let utf16 =
        format!("\u{feff}{FOX}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    assert_eq!(count(&[], utf16), printed("10\n"));
}

#[test]
fn a_large_input_has_the_librarys_count() {
    let text = crate::awkward::texts(2000).collect::<String>().replace('\0', "");
    let text = format!("start {text}");
    assert_eq!(count(&[], &*text), printed(&format!("{}\n", Tokenizer::O200k.count(&text))));
}

#[test]
fn an_estimate_says_so() {
    let (code, output, report) = count(&["--tokenizer", "claude-4.7"], FOX);
    assert_eq!((code, output), (0, format!("{}\n", Tokenizer::Claude47.count(FOX))));
    assert!(report.contains("estimate"), "{report}");
}

#[test]
fn a_model_chooses_its_tokenizer() {
    for (model, tokenizer) in [("gpt-4", "cl100k_base"), ("claude-sonnet-4-5", "claude-3")] {
        let text = "Größenordnung 上下文";
        assert_eq!(count(&["--model", model], text), count(&["--tokenizer", tokenizer], text));
        assert_ne!(count(&["--model", model], text), count(&[], text));
    }
    let (code, _, report) = count(&["--model", "mystery-9", "fox"], "");
    assert!(code == 2 && report.contains("--tokenizer"), "{report}");
}

#[test]
fn bad_files_are_named_and_the_others_counted() {
    let (code, output, report) = count(&["absent", "fox", "binary"], "");
    assert_eq!((code, &*output), (2, "10 fox\n10 total\n"));
    assert!(report.contains("absent: ") && report.contains("binary: binary, not text"), "{report}");
}

#[test]
fn an_unknown_tokenizer_lists_the_known() {
    let (code, output, report) = count(&["--tokenizer", "gpt2", "fox"], "");
    assert_eq!((code, &*output), (2, ""));
    assert!(report.contains("o200k_base, cl100k_base"), "{report}");
}

#[cfg(feature = "tokenizer-json")]
#[test]
fn a_tokenizer_can_be_a_file() {
    assert_eq!(count(&["--tokenizer", "t.json"], "abab b"), printed("3\n"));
    let (code, _, report) = count(&["--tokenizer", "fox"], "");
    assert!(code == 2 && report.contains("fox: not a usable tokenizer.json"), "{report}");
}
