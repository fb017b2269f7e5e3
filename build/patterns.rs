//! Compiles the patterns that judge a log's lines.
//!
//! `opening`, `report` and `step` are one pattern in parts: its automaton would be six times as large.

use regex_automata::dfa::{StartKind, dense};
use regex_automata::nfa::thompson;
use regex_automata::util::syntax;

pub const FOLDER: &str = "src/slice/patterns";

pub fn lay_out() {
    let mut builder = dense::Builder::new();
    builder.configure(dense::Config::new().start_kind(StartKind::Unanchored));
    builder.syntax(syntax::Config::new().utf8(false)).thompson(thompson::Config::new().utf8(false));
    let is_big = std::env::var("CARGO_CFG_TARGET_ENDIAN").is_ok_and(|order| order == "big");
    for name in ["opening", "report", "step", "harmless", "verdict"] {
        let source =
            std::fs::read_to_string(format!("{FOLDER}/{name}.regex")).expect("it is there");
        let automaton = builder.build(&source).expect("the pattern is valid");
        let (bytes, padding) = if is_big {
            automaton.to_bytes_big_endian()
        } else {
            automaton.to_bytes_little_endian()
        };
        super::write(&format!("{name}.dfa"), bytes.into_iter().skip(padding));
    }
}
