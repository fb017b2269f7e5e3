//! Fits the weights in `worth.rs` to what agents went on to use in recorded sessions.
//!
//! ```sh
//! SESSIONS="a.jsonl b.jsonl" cargo test --lib fit_weights -- --ignored --nocapture
//! ```

use std::collections::BTreeMap;

use foldhash::HashSet;

use super::Fold;
use super::lines::Lines;
use super::material::Material;
use super::pieces::names;
use super::worth::{Signals, chance};
use crate::budget::Meter;
use crate::conversation::{Handle, Message, Part, Plan, Role, Steps};
use crate::json::Document;
use crate::transcript::{Input, View};
use crate::wire::{Format, Request};

/// A fold is tried at every so many replies, with this many of them kept as recent.
const STRIDE: usize = 5;
const RECENT: usize = 5;
/// How many tool calls a fold has to serve.
const HORIZON: usize = 50;
/// One in this many of the unused names and lines stands for the rest.
const THINNING: usize = 25;

struct Example<const N: usize> {
    signals: [f32; N],
    used: bool,
    weight: f32,
}

/// The names and the lines in the next calls that nothing showed again first.
fn used(future: &[Message<'_>]) -> [HashSet<String>; 2] {
    let (mut found, mut shown, mut calls) =
        ([HashSet::default(), HashSet::default()], String::new(), 0);
    for message in future {
        shown.extend(
            message.leaves().filter_map(Part::as_text).filter(|_| message.role != Role::Assistant),
        );
        let mut note = |_: &str, text: std::borrow::Cow<str>| {
            let lines = text.lines().map(|line| line.trim().trim_start_matches(['+', '-']).trim());
            found[0].extend(names(&text).filter(|name| !shown.contains(name)).map(String::from));
            found[1].extend(lines.filter(|line| !shown.contains(line)).map(String::from));
        };
        for arguments in message.calls().filter_map(|call| Document::parse(&call.arguments).ok()) {
            arguments.root().leaves("", &mut note);
            calls += 1;
        }
        if calls >= HORIZON {
            break;
        }
    }
    found
}

/// Adds one fold's examples. A fold that needs hundreds of lines must not drown the others.
fn add<const N: usize>(
    examples: &mut Vec<Example<N>>,
    labels: Vec<(usize, bool)>,
    signals: impl Fn(usize) -> [f32; N],
) {
    let hit = 20.0 / (3.0 + labels.iter().filter(|label| label.1).count() as f32);
    let offset = examples.len();
    for (_, &(index, used)) in labels
        .iter()
        .enumerate()
        .filter(|(at, label)| label.1 || (at + offset).is_multiple_of(THINNING))
    {
        examples.push(Example {
            signals: signals(index),
            used,
            weight: if used { hit } else { THINNING as f32 },
        });
    }
}

/// Logistic regression by Newton's method, with a little ridge.
fn regress<const N: usize>(examples: &[Example<N>]) -> [f32; N] {
    let mut weights = [0.0; N];
    for _ in 0..16 {
        let mut system: Vec<Vec<f64>> = (0..N)
            .map(|row| {
                (0..=N)
                    .map(|column| {
                        if column == N {
                            -f64::from(weights[row])
                        } else {
                            f64::from(row == column)
                        }
                    })
                    .collect()
            })
            .collect();
        for Example { signals, used, weight } in examples {
            let guess = chance(signals, &weights);
            for (row, signal) in
                system.iter_mut().zip(signals).filter(|(_, signal)| **signal != 0.0)
            {
                let curve = weight * guess * (1.0 - guess) * signal;
                row.iter_mut()
                    .zip(signals)
                    .for_each(|(cell, other)| *cell += f64::from(curve * other));
                row[N] += f64::from(weight * (f32::from(*used) - guess) * signal);
            }
        }
        for at in 0..N {
            let pivot = system[at].clone();
            for row in (0..N).filter(|&row| row != at) {
                let factor = system[row][at] / pivot[at];
                system[row]
                    .iter_mut()
                    .zip(&pivot)
                    .for_each(|(cell, above)| *cell -= factor * above);
            }
        }
        weights = std::array::from_fn(|at| weights[at] + (system[at][N] / system[at][at]) as f32);
    }
    weights
}

#[test]
#[ignore = "prints new weights from the sessions in SESSIONS"]
fn fit_weights() {
    let (mut name_examples, mut line_examples) = (Vec::new(), Vec::new());
    let (meter, limits) =
        (Meter::new(None, Format::OpenAiChat, None, Default::default()), BTreeMap::new());
    for path in std::env::var("SESSIONS").unwrap().split_whitespace() {
        let text = std::fs::read_to_string(path).unwrap();
        let json = Input::read(&text, View::Whole)
            .unwrap()
            .request(Some(Format::OpenAiChat), None)
            .unwrap()
            .body;
        let messages = Request::parse(&json, None).unwrap().conversation.messages;
        let steps = Steps::of(&messages);
        let replies: Vec<_> = (0..messages.len()).filter(|&gap| steps.starts_reply(gap)).collect();
        for span in replies.windows(RECENT + 1).step_by(STRIDE) {
            let (history, future) = messages.split_at(span[RECENT]);
            let (handle, meter, limits) = (Handle::of(0), &meter, &limits);
            let fold = Fold {
                history,
                costs: &[],
                pinned: &[],
                tools: &[],
                room: 0,
                budget: 0,
                handle,
                meter,
                limits,
                documents: &[],
                recall_tool: None,
                strips_thinking: false,
            };
            let material = Material::gather(&fold, &Plan { recent: span[0], ..Plan::default() });
            let (lines, [used_names, used_lines]) = (Lines::trace(&material), used(future));
            let signals = Signals::of(&material, &lines);
            let absent = lines.names.iter().enumerate().filter(|(_, name)| !name.1.stays);
            add(
                &mut name_examples,
                absent.map(|(at, name)| (at, used_names.contains(name.0))).collect(),
                |at| signals.name(at),
            );
            let long = lines
                .quotable(&material)
                .map(|at| (at, lines.all[at].text.trim()))
                .filter(|(_, line)| line.len() >= 24);
            add(
                &mut line_examples,
                long.map(|(at, line)| (at, used_lines.contains(line))).collect(),
                |at| signals.line(at),
            );
        }
    }
    assert!(name_examples.iter().any(|example| example.used), "the sessions reuse nothing");
    println!("names: {:.2?}\nlines: {:.2?}", regress(&name_examples), regress(&line_examples));
}
