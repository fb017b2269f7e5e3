//! A slice of any text keeps to its budget. The first line is a file's name and a query.
#![no_main]

use ctxfold::slice::Slicer;
use ctxfold::tokens::{Counter, Tokenizer};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let Some((first, text)) = text.split_once('\n') else { return };
    let (name, query) = first.split_once(' ').unwrap_or((first, ""));
    let slicer = Slicer::new(&Tokenizer::O200k).name(name).query(query);
    let budget = Tokenizer::O200k.count(text) * (first.len() % 8) / 8;
    assert!(Tokenizer::O200k.count(&slicer.slice(text, budget).text) <= budget);
});
