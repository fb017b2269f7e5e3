//! Whole-request counts against what providers reported. `--nocapture` prints the figures.

use ctxfold::Window;
use ctxfold::transcript::{Input, View};
use serde_json::Value;

use crate::data;

/// Our estimate and bound, and the provider's count.
#[derive(Clone, Copy)]
struct Sample {
    tokens: f64,
    bound: f64,
    real: f64,
}

fn measure(window: &Window, text: &str, real: f64) -> Sample {
    let ledger = window.inspect(&Input::read(text, View::AfterCompaction).unwrap(), false).ledger;
    Sample { tokens: ledger.total_tokens as f64, bound: ledger.upper_bound as f64, real }
}

fn percentile(values: impl Iterator<Item = f64>, rank: usize) -> f64 {
    let mut values: Vec<_> = values.collect();
    values.sort_by(f64::total_cmp);
    values[(values.len() - 1) * rank / 100]
}

/// Prints a row of figures. Returns the median error in percent, and how many exceed the bound.
fn summarise(name: &str, samples: &[Sample]) -> (f64, usize) {
    let errors = || samples.iter().map(|one| 100.0 * (one.tokens / one.real - 1.0).abs());
    let spare = percentile(samples.iter().map(|one| 100.0 * (one.bound / one.real - 1.0)), 50);
    let over = samples.iter().filter(|one| one.real > one.bound).count();
    let (median, high) = (percentile(errors(), 50), percentile(errors(), 90));
    println!("| {name} | {} | {median:.1}% | {high:.1}% | {over} | {spare:.1}% |", samples.len());
    (median, over)
}

#[test]
fn recorded_requests_are_counted_within_the_targets() {
    let targets =
        [("openai-chat", 1.0), ("openai-responses", 1.0), ("anthropic", 3.0), ("gemini", 5.0)];
    let results = targets.map(|(format, target)| {
        let mut halves = [Vec::new(), Vec::new()];
        for line in std::fs::read_to_string(data(&format!("usage/{format}.jsonl"))).unwrap().lines()
        {
            let row: Value = serde_json::from_str(line).unwrap();
            let mut request = row["request"].clone();
            request["model"] = row["model"].clone();
            let window = Window::new().format(format.parse().unwrap());
            let sample =
                measure(&window, &request.to_string(), row["input_tokens"].as_f64().unwrap());
            let source = row["source"].as_str().unwrap();
            if sample.real > sample.bound {
                println!("{source}: {} exceeds {}", sample.real, sample.bound);
            }
            // The figures in the code were fitted to the even half of the cassettes.
            let cassette = source.split('#').next().unwrap();
            halves[cassette.bytes().map(usize::from).sum::<usize>() % 2].push(sample);
        }
        summarise(&format!("{format}, fitted"), &halves[0]);
        (format, target, summarise(&format!("{format}, held out"), &halves[1]), halves[1].len())
    });
    for (format, target, (median, _), _) in results {
        assert!(median <= target, "{format}: the median error is {median}%");
    }
    let over: usize = results.iter().map(|(_, _, (_, over), _)| over).sum();
    let all: usize = results.iter().map(|(.., all)| all).sum();
    assert!(over * 100 <= all, "{over} of {all} counts exceed the bound");
}

/// Where each call's reply starts in a Claude Code session, and the input that it was billed for,
/// up to the first compaction.
fn calls(session: &str) -> Vec<(usize, f64)> {
    let (mut calls, mut last, mut offset) = (Vec::new(), Value::Null, 0);
    for line in session.split_inclusive('\n') {
        let record: Value = serde_json::from_str(line).unwrap_or_default();
        let message = &record["message"];
        if record["subtype"] == "compact_boundary" {
            break;
        }
        let input = ["input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"];
        let input: f64 = input.iter().filter_map(|key| message["usage"][key].as_f64()).sum();
        if input > 0.0 && record["isSidechain"] != true && message["id"] != last {
            calls.push((offset, input));
            last = message["id"].clone();
        }
        offset += line.len();
    }
    calls
}

/// A session does not record its system prompt and tools, so the ledger takes them from the first
/// call's usage. All that the history grew by after that call is our own count.
#[test]
fn long_contexts_are_counted_within_the_target() {
    let measured = |name: &str| {
        let path = data(&format!("transcripts/claude-code/{name}.jsonl"));
        let session = std::fs::read_to_string(path).unwrap();
        let calls = calls(&session);
        // A fall means that the host dropped history which the file still holds.
        let rising = calls.chunk_by(|a, b| b.1 > 0.9 * a.1).next().unwrap();
        let picked = rising[1..].iter().rev().step_by(rising.len().div_ceil(8));
        let samples: Vec<_> =
            picked.map(|&(end, real)| measure(&Window::new(), &session[..end], real)).collect();
        summarise(&format!("{name}, to {} tokens", samples[0].real), &samples);
        samples
    };
    summarise("fitted", &["02", "04", "06", "08", "12"].map(measured).concat());
    let held_out = ["01", "03", "05", "07", "09", "10", "11"].map(measured).concat();
    let (median, _) = summarise("held out", &held_out);
    assert!(median <= 3.0, "the median error is {median}%");
}
