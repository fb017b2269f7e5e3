//! Parses within fixed limits, and collects the definitions of the tree.

use std::cell::Cell;
use std::ops::ControlFlow;

use foldhash::HashMap;
use tree_sitter::{Node, ParseOptions, ParseState, Parser, Tree};

use super::rules::{self, Rule};
use super::{Language, Parsed};
use crate::slice::document::{Document, Span};
use crate::slice::outline::{Definition, MOST, Role};

/// The largest text that is parsed. A tree takes some thirty times the memory of its text.
const LARGEST: usize = 4 << 20;
/// Nodes deeper than this are not searched for definitions.
const DEEPEST: usize = 128;
/// The most steps that a parse may take. Each can cost a few hundred bytes.
const STEPS: usize = 1_200_000;
/// Text with more brackets than this open at once is not parsed.
const BRACKETS: usize = 2000;
/// The parser is fed this many bytes at a time, so that reading the same text again shows.
const CHUNK: usize = 1024;

/// The definitions of `document`, or `None` if there is no grammar or the parse passes a limit.
pub(in crate::slice) fn parse(language: &Language, document: &Document) -> Option<Parsed> {
    let grammar = (language.grammar)()?;
    let tree = bounded_tree(&grammar, document.text().as_bytes())?;
    let parsed = collect(&tree, &rules::compile(language, &grammar), document);
    // Freeing a large tree takes a tenth of the time of the parse, and nobody need wait for it.
    if cfg!(feature = "parallel") && document.len() > 1 << 17 {
        let _ = std::thread::Builder::new().spawn(move || drop(tree));
    }
    Some(parsed)
}

fn collect(tree: &Tree, rules: &HashMap<u16, Vec<Rule>>, document: &Document) -> Parsed {
    let mut parsed = Parsed { definitions: Vec::new(), errors: Vec::new(), opaque: Vec::new() };
    let mut cursor = tree.walk();
    // For each node above the cursor: whether it is in a function, and the span that it wraps.
    let mut above: Vec<(bool, Option<Span>)> = Vec::new();
    while parsed.definitions.len() < MOST {
        let node = cursor.node();
        let (mut is_local, wrapper) = above.last().cloned().unwrap_or_default();
        let mut wraps = None;
        // Most nodes are parts of one line of a function, which define nothing worth showing.
        let mut descend =
            !is_local || node.start_position().row < node.end_position().row || node.has_error();
        if node.is_error() || node.is_missing() || above.len() == DEEPEST {
            parsed.errors.push(node.start_byte()..node.end_byte() + 1);
        }
        for rule in rules.get(&node.kind_id()).into_iter().flatten() {
            match *rule {
                Rule::Wraps => {
                    (wraps, descend) = (wrapper.clone().or(Some(node.byte_range())), true)
                }
                Rule::Opaque if !descend => {}
                Rule::Opaque => {
                    parsed.opaque.push(node.byte_range());
                    descend = false;
                }
                Rule::Defines { role: Role::Value, .. } if is_local => {}
                Rule::Defines { role, path, condition } => {
                    if condition.is_none_or(|condition| rules::holds(node, condition))
                        && let Some(name) = rules::name(node, path)
                    {
                        parsed.definitions.extend(define(document, role, node, name, wrapper));
                        is_local = role != Role::Type;
                        break;
                    }
                }
            }
        }
        if descend && above.len() < DEEPEST && cursor.goto_first_child() {
            above.push((is_local, wraps));
            continue;
        }
        while !cursor.goto_next_sibling() {
            if !cursor.goto_parent() {
                return parsed;
            }
            above.pop();
        }
    }
    parsed
}

/// Parses `text`, giving up after a number of steps and reads, and so the same on any machine.
fn bounded_tree(grammar: &tree_sitter::Language, text: &[u8]) -> Option<Tree> {
    if text.len() > LARGEST || is_too_nested(text) {
        return None;
    }
    let mut parser = Parser::new();
    parser.set_language(grammar).ok()?;
    let reads_left = Cell::new(4096 + text.len() / 16);
    let mut read = |at: usize, _| {
        reads_left.set(reads_left.get().saturating_sub(1));
        let rest = text.get(at..).filter(|_| reads_left.get() > 0).unwrap_or_default();
        &rest[..rest.len().min(CHUNK)]
    };
    // The parser reports every hundred steps, and real code takes about one step a byte or fewer.
    let mut reports_left = (200 + text.len() / 32).min(STEPS / 100);
    let mut progress = |_: &ParseState| {
        reports_left = reports_left.saturating_sub(1);
        if reports_left == 0 || reads_left.get() == 0 {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    };
    let options = ParseOptions::new().progress_callback(&mut progress);
    parser.parse_with_options(&mut read, None, Some(options)).filter(|_| reads_left.get() > 0)
}

fn is_too_nested(text: &[u8]) -> bool {
    let count = |[a, b, c]: [u8; 3], block: &[u8]| memchr::memchr3_iter(a, b, c, block).count();
    let mut open = 0;
    text.chunks(CHUNK).any(|block| {
        open = (open + count(*b"([{", block)).saturating_sub(count(*b")]}", block));
        open > BRACKETS
    })
}

fn define(
    document: &Document,
    role: Role,
    node: Node,
    name: Node,
    wrapper: Option<Span>,
) -> Option<Definition> {
    let text = document.text();
    let mut span = node.byte_range();
    if let Some(wrapper) = wrapper {
        // A wrapper may hold several definitions, as in `let a = 1, b = 2`.
        let is_near = |gap: Span| text.get(gap).is_some_and(|gap| gap.len() < 4096);
        span.start = if is_near(wrapper.start..span.start) { wrapper.start } else { span.start };
    }
    let name = Some(name.byte_range())
        .filter(|name| text.get(name.clone()).is_some_and(|name| !name.is_empty()))?;
    span.end = span.start + text.get(span.clone())?.trim_end().len();
    let body = node.child_by_field_name("body").map_or(name.end, |body| body.start_byte());
    let signature = text.get(name.end..body).map_or("", str::trim_end);
    let is_short = signature.len() < 400 && signature.matches('\n').count() < 4;
    let head = name.start..name.end + if is_short { signature.len() } else { 0 };
    Some(Definition::new(role, name, document.whole_lines(head), document.whole_lines(span)))
}
