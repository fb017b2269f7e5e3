//! Counts equal tiktoken's, and a prefix or suffix keeps to its limit.
#![no_main]

use ctxfold::tokens::{Counter, Tokenizer};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let text = &*String::from_utf8_lossy(bytes);
    let pairs = [
        (Tokenizer::O200k, tiktoken_rs::o200k_base_singleton()),
        (Tokenizer::Cl100k, tiktoken_rs::cl100k_base_singleton()),
    ];
    for (ours, theirs) in pairs {
        let count = ours.count(text);
        assert_eq!(count, theirs.encode_ordinary(text).len());
        assert_eq!(ours.count_up_to(text, count), Some(count));
        for part in [ours.prefix(text, count / 2), ours.suffix(text, count / 2)] {
            assert!(ours.count(part) <= count / 2);
        }
    }
});
