//! Slices of real tool output.

use std::collections::BTreeSet;

use ctxfold::slice::Slicer;
use ctxfold::tokens::{Counter, Tokenizer};
use regex::Regex;
use serde_json::Value;

const BUDGET: usize = 500;

/// How each tool in the sessions states what failed: the test, or the diagnostic itself. An exit
/// code or a closing "FAIL" does not count. The patterns are model-written.
const DIAGNOSTICS: &str = r"(?mx)
    ---\ FAIL:\ \S+                           # go test
    | ^\S+\.go:\d+:\d+:\ .{1,80}              # go build, go vet, golangci-lint
    | ^\S+\(\d+,\d+\):\ error\ TS\d+.{1,60}   # tsc
    | ^\ \ [×✖]\ .{1,80}                      # biome
    | ^E\ {3}\S.{1,80} | ^FAILED\ \S+         # pytest
    | ^\(fail\)\ .{1,60} | ^\ FAIL\ \ .{1,60} # bun test, vitest
    | ^error\[E\d+\].{1,60}                   # rustc
    | ^\w*Error:\ .{1,60}                     # node, python
";

/// Every distinct tool result in the sessions.
fn tool_results() -> BTreeSet<String> {
    fn collect(value: &Value, results: &mut BTreeSet<String>) {
        let kind = value["type"].as_str().or(value["role"].as_str()).unwrap_or_default();
        let result = match kind {
            "tool_result" | "tool" | "toolResult" => &value["content"],
            "function_call_output" | "custom_tool_call_output" => &value["output"],
            _ => &value["functionResponse"]["response"]["output"],
        };
        match (result, value) {
            (Value::String(text), _) => drop(results.insert(text.clone())),
            (Value::Array(blocks), _) => {
                results
                    .extend(blocks.iter().filter_map(|block| Some(block["text"].as_str()?.into())));
            }
            (_, Value::Array(items)) => items.iter().for_each(|item| collect(item, results)),
            (_, Value::Object(map)) => map.values().for_each(|item| collect(item, results)),
            _ => {}
        }
    }
    let mut results = BTreeSet::new();
    for path in super::transcripts() {
        let bytes = std::fs::read(path).unwrap();
        for record in serde_json::Deserializer::from_slice(&bytes).into_iter() {
            collect(&record.unwrap(), &mut results);
        }
    }
    results
}

#[test]
fn a_small_slice_of_a_failing_run_holds_its_first_failure() {
    let counter = Tokenizer::O200k;
    let (diagnostics, colour) =
        (Regex::new(DIAGNOSTICS).unwrap(), Regex::new(r"\x1b\[[\d;]*[A-Za-z]").unwrap());
    let (mut runs, mut sliced, mut ends) = (0, 0, 0);
    let (mut all, mut all_sliced, mut all_ends) = (0, 0, 0);
    for output in tool_results() {
        let plain = colour.replace_all(&output, "");
        let Some(failure) = diagnostics.find(&plain).filter(|_| counter.count(&plain) > BUDGET)
        else {
            continue;
        };
        let failure = failure.as_str().trim();
        let slice = Slicer::new(&counter).slice(&output, BUDGET);
        let head_and_tail =
            [counter.prefix(&plain, BUDGET / 2), counter.suffix(&plain, BUDGET / 2)];
        runs += 1;
        sliced += usize::from(slice.text.contains(failure));
        ends += usize::from(head_and_tail.iter().any(|end| end.contains(failure)));
        for other in
            BTreeSet::from_iter(diagnostics.find_iter(&plain).map(|found| found.as_str().trim()))
        {
            all += 1;
            all_sliced += usize::from(slice.text.contains(other));
            all_ends += usize::from(head_and_tail.iter().any(|end| end.contains(other)));
        }
        if !slice.text.contains(failure) {
            println!("missed in {:?}: {failure}", slice.kind);
        }
    }
    println!("of {runs} failing runs, the slice holds {sliced} and head-and-tail {ends}");
    println!(
        "of their {all} diagnostics, the slice holds {all_sliced} and head-and-tail {all_ends}"
    );
    assert!(runs >= 30 && sliced * 100 >= runs * 95);
}

#[test]
fn every_tool_result_is_cut_to_its_budget_and_keeps_something() {
    let counter = Tokenizer::O200k;
    let slicer = Slicer::new(&counter).query("why does the session test fail to parse its config");
    for output in tool_results().iter().filter(|output| output.len() > 1000) {
        let slice = slicer.slice(output, 200);
        assert!(counter.count(&slice.text) <= 200, "{}", slice.text);
        assert!(slice.tokens > 40, "{:?} kept only {}", slice.kind, slice.text);
    }
}
