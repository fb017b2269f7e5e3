//! For any text and budget, a slice is within the budget and verbatim apart from its marks.

use ctxfold::slice::Slicer;
use ctxfold::tokens::{Counter, Tokenizer};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use regex::Regex;

/// A counter for which the whole costs more than its parts.
struct Superadditive;

impl Counter for Superadditive {
    fn count(&self, text: &str) -> usize {
        text.len() / 4 + text.lines().count().pow(2) / 8
    }

    fn name(&self) -> &str {
        "superadditive"
    }
}

#[rustfmt::skip]
const PIECES: [&str; 32] = [
    "\n", "\n", "\r\n", "    ", "\t", "def needle(x):\n", "fn main() {\n", "}\n", "class A:\n", "{",
    "}", "[", "]", ",", "\"key\": ", "\"", "\\", "error: boom\n", "## Title\n", "```\n", "a,b,c\n",
    "diff --git a/x b/x\n", "@@ -1 +1 @@\n", "a.rs:1:hit\n", "needle ", "日本語", "🦀", "é", "(", ")",
    "<|endoftext|>", "{\"a\":[1,{\"b\":\"é\"}]},",
];
const NAMES: [&str; 10] = ["", "", "", "a.py", "a.rs", "a.c", "a.ts", "a.md", "a.csv", "a.diff"];

fn texts() -> impl Strategy<Value = String> {
    let piece = prop_oneof![
        8 => (prop::sample::select(&PIECES[..]), prop_oneof![9 => 1..3_usize, 1 => 1..120_usize]).prop_map(|(piece, times)| piece.repeat(times)),
        // Anything but colour codes, a byte order mark, our own mark and hosts' line numbers.
        1 => "[^\x1b\u{feff}…0-9]{0,40}",
    ];
    let opening = prop::sample::select(&["", "", "[{\"a\":1},{\"needle\":[", "{\"a\":[1]}\n"][..]);
    (opening, prop::collection::vec(piece, 0..80))
        .prop_map(|(opening, pieces)| opening.to_owned() + &pieces.concat())
}

/// Checks that the lines and marks of `slice` account for each byte of `text`, in order.
fn assert_verbatim(text: &str, slice: &str, marks: &Regex) {
    let mut source = text.split_inclusive('\n').zip(1_usize..);
    for shown in slice.split_inclusive('\n') {
        let (mut line, number) = source.next().expect("a line that the text does not have");
        if let Some(range) = shown.strip_prefix("… line") {
            let ends: Vec<usize> = range
                .trim_matches(['s', ' ', '\n'])
                .split('-')
                .map(|end| end.parse().unwrap())
                .collect();
            assert_eq!(ends[0], number);
            assert_eq!(
                source.by_ref().take(ends[ends.len() - 1] - number).count(),
                ends[ends.len() - 1] - number
            );
            continue;
        }
        let shown = shown.strip_prefix(&format!("{number}\t")).expect("the line's own number");
        let mut hidden = marks
            .captures_iter(shown)
            .map(|mark| mark.get(1).map_or(0, |bytes| bytes.as_str().parse().unwrap()));
        for part in marks.split(shown) {
            line = line
                .strip_prefix(part)
                .unwrap_or_else(|| panic!("{part:?} does not start {line:?}"));
            line = &line[hidden.next().unwrap_or(0)..];
        }
        assert_eq!(line, "");
    }
    assert_eq!(source.next(), None);
}

#[test]
fn any_slice_is_within_budget_and_verbatim() {
    let marks =
        Regex::new(r"\[… (\d+) bytes\]| \[… \d+ (?:like this|items|keys|matches in this file)\]")
            .unwrap();
    let config = ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    };
    let budgets = prop_oneof![0..30_usize, 0..800_usize];
    let queries = prop::sample::select(&["", "needle", "the key error in main", "日本 🦀"][..]);
    let config = ProptestConfig { cases: config.cases * 2, ..config };
    proptest!(config, |(text in texts(), budget in budgets, query in queries, name in prop::sample::select(&NAMES[..]), exact: bool, extras: bool)| {
        let counter: &dyn Counter = if exact { &Tokenizer::O200k } else { &Superadditive };
        let mut slicer = Slicer::new(counter).query(query).name(name);
        if extras {
            slicer = slicer.regex(r"\W*").unwrap().lines(3..=5);
        }
        let slice = slicer.slice(&text, budget);
        prop_assert_eq!(slice.tokens, counter.count(&slice.text));
        prop_assert!(slice.tokens <= budget);
        prop_assert_eq!(&slice, &slicer.slice(&text, budget));
        if slice.text.is_empty() {
            prop_assert!(text.is_empty() || budget < 12);
        } else if slice.text != text {
            assert_verbatim(&text, &slice.text, &marks);
        }
    });
}
