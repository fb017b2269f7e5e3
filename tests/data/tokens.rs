//! Counts of real text.

use std::collections::BTreeSet;

use ctxfold::tokens::{Counter, Tokenizer};
use serde_json::Value;

#[path = "../../benches/peers/src/inputs.rs"]
#[expect(dead_code)]
mod inputs;

#[test]
fn sessions_have_the_reference_count() {
    for path in crate::transcripts() {
        let text = inputs::session_text(&path);
        assert!(text.len() > 1000, "{}", path.display());
        let counts = [Tokenizer::O200k, Tokenizer::Cl100k].map(|exact| exact.count(&text));
        let references =
            [tiktoken_rs::o200k_base_singleton(), tiktoken_rs::cl100k_base_singleton()];
        let expected = references.map(|reference| reference.count_ordinary(&text));
        assert_eq!(counts, expected, "{}", path.display());
    }
}

/// Requests of nothing but text, long enough that a token of framing for each message is small.
#[test]
fn gemini_estimates_are_near_reported_counts() {
    let lines = std::fs::read_to_string(crate::data("usage/gemini.jsonl")).unwrap();
    let counts = lines.lines().filter_map(|line| {
        let record: Value = serde_json::from_str(line).unwrap();
        let (request, real) = (&record["request"], record["input_tokens"].as_u64()?);
        let messages =
            request["contents"].as_array()?.iter().chain(request.get("systemInstruction"));
        let parts = messages.flat_map(|message| message["parts"].as_array()).flatten();
        let count = |part: &Value| {
            let text = part["text"].as_str().filter(|_| part.get("thoughtSignature").is_none());
            text.map(|text| Tokenizer::Gemini.count(text))
        };
        let estimate = parts.map(count).sum::<Option<usize>>()?;
        let is_plain = request.get("tools").or(request.get("cachedContent")).is_none();
        (is_plain && real >= 50).then_some((estimate, real))
    });
    let error = |(estimate, real)| (estimate as f64 / real as f64 - 1.0).abs();
    let mut errors: Vec<_> = counts.collect::<BTreeSet<_>>().into_iter().map(error).collect();
    errors.sort_by(f64::total_cmp);
    let (median, worst) = (errors[errors.len() / 2], errors[errors.len() - 1]);
    println!("{} requests: median error {median:.3}, worst {worst:.3}", errors.len());
    assert!(errors.len() >= 10 && median < 0.03 && worst < Tokenizer::Gemini.margin());
}
