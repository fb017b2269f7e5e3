//! Splits the material into lines, drops the outdated ones, and estimates what the rest are worth.
//!
//! Each mention of a line or a name adds to its *activation*, by who made the mention and how long
//! ago. What was mentioned often, lately, and by the agent itself is what it will need again.

use std::ops::Range;

use foldhash::HashMap;

use super::cues;
use super::gather::{CHANGED, FAILED, Group, Kind, Material, Passage, REPEATED, RUNNING};
use crate::budget::Segment;
use crate::slice::{is_failure, is_signature, numbered_line};

/// A longer line is split, at a sentence's end or between fields.
const LONGEST: usize = 320;

pub(crate) fn p(i: usize, default: f32) -> f32 {
    static P: std::sync::LazyLock<HashMap<usize, f32>> = std::sync::LazyLock::new(|| {
        std::env::var("P")
            .unwrap_or_default()
            .split(',')
            .filter_map(|kv| {
                let (k, v) = kv.split_once('=')?;
                Some((k.parse().ok()?, v.parse().ok()?))
            })
            .collect()
    });
    P.get(&i).copied().unwrap_or(default)
}

/// One line of a passage, or one piece of a long line.
pub(super) struct Line<'m> {
    pub text: &'m str,
    pub passage: u32,
    /// Its entry in [`Lines::texts`].
    key: u32,
    /// Whether the next piece continues the same line.
    pub continues: bool,
}

/// A name, a path or a distinct line, with all of its mentions added up.
#[derive(Clone, Copy, Default)]
struct Trace {
    activation: f32,
    /// The last passage that mentioned it, counted from 1.
    last: u32,
    mentions: u32,
    /// Whether the request holds it anyway.
    stays: bool,
}

impl Trace {
    fn mention(&mut self, passage: u32, weight: f32, stays: bool) {
        if self.last != passage + 1 {
            (self.last, self.mentions) = (passage + 1, self.mentions + 1);
            self.activation += weight;
        }
        self.stays |= stays;
    }
}

#[derive(Default)]
struct Text {
    trace: Trace,
    terms: Range<usize>,
    /// The mention that would be quoted.
    line: Option<usize>,
    /// The last passage that took it out of a file.
    removed: Option<u32>,
}

/// A line that could be quoted.
pub(super) struct Candidate {
    pub line: usize,
    /// Its worth apart from the names in it.
    pub worth: f32,
    pub terms: Range<usize>,
}

#[derive(Default)]
pub(super) struct Lines<'m> {
    pub all: Vec<Line<'m>>,
    pub candidates: Vec<Candidate>,
    /// The names in each distinct line, as indices into `term_worth`.
    pub terms: Vec<u32>,
    pub term_worth: Vec<f32>,
    texts: Vec<Text>,
    /// For each file, the passage that last replaced all of it.
    replaced: HashMap<usize, u32>,
    /// For each file, parts of lines that edits took out.
    fragments: HashMap<usize, Vec<(u32, &'m str)>>,
}

impl<'m> Lines<'m> {
    pub fn of(material: &'m Material<'_>) -> Self {
        let mut lines = Self::default();
        let mut keys: HashMap<&str, u32> = HashMap::default();
        let mut names: HashMap<&str, u32> = HashMap::default();
        let mut terms: Vec<Trace> = Vec::new();
        let mut heat = vec![0.0; material.groups.len()];
        for (passage, at) in material.passages.iter().zip(0..) {
            let (line_weight, term_weight) = weights(passage);
            let in_file = matches!(passage.kind, Kind::Shown { .. } | Kind::Written { .. });
            if matches!(passage.kind, Kind::Shown { whole: true } | Kind::Written { whole: true }) {
                lines.replaced.insert(passage.group, at);
            }
            if in_file {
                heat[passage.group] += (1.0 + passage.age as f32 / p(20, 4.0)).powf(-p(21, 1.0))
                    * if matches!(passage.kind, Kind::Shown { .. }) { 1.0 } else { p(22, 1.0) };
            }
            let stays = passage.stays || passage.kind == Kind::Typed && passage.text.len() < 1000;
            for (text, continues) in pieces(&passage.text, passage.kind) {
                let core = core(text, passage.kind);
                let key = *keys.entry(core).or_insert_with(|| {
                    let start = lines.terms.len();
                    lines.terms.extend(names_in(text).map(|name| {
                        *names.entry(name).or_insert_with(|| {
                            terms.push(Trace::default());
                            terms.len() as u32 - 1
                        })
                    }));
                    lines.texts.push(Text { terms: start..lines.terms.len(), ..Text::default() });
                    lines.texts.len() as u32 - 1
                });
                let entry = &mut lines.texts[key as usize];
                if passage.kind == Kind::Removed && entry.trace.mentions == 0 && core.len() > 2 {
                    lines.fragments.entry(passage.group).or_default().push((at, core));
                }
                entry.trace.mention(at, line_weight, stays);
                lines.terms[entry.terms.clone()]
                    .iter()
                    .for_each(|&term| terms[term as usize].mention(at, term_weight, stays));
                let from_file = |line: usize| {
                    material.groups[material.passages[lines.all[line].passage as usize].group]
                        .segment
                        == Segment::FileReads
                };
                match passage.kind {
                    Kind::Removed => (entry.removed, entry.line) = (Some(at), None),
                    Kind::Typed => {}
                    // A diff shows lines that are gone, and a file's own copy needs no prefix.
                    Kind::Output if entry.removed.is_some() && text.starts_with('-') => {}
                    Kind::Output if entry.line.is_some_and(from_file) => {}
                    _ => entry.line = Some(lines.all.len()),
                }
                lines.all.push(Line { text, passage: at, key, continues });
            }
        }
        let worth = |trace: &Trace| {
            if trace.stays { 0.0 } else { trace.activation.min(p(1, 8.0)).powf(p(2, 0.7)) }
        };
        lines.term_worth = terms.iter().map(worth).collect();
        lines.candidates = lines.candidates(material, &heat, &terms);
        lines
    }

    fn candidates(&self, material: &Material<'_>, heat: &[f32], terms: &[Trace]) -> Vec<Candidate> {
        let mut candidates = Vec::new();
        let mut notes = Notes::default();
        for (index, line) in self.all.iter().enumerate() {
            let text = &self.texts[line.key as usize];
            if text.line != Some(index)
                || text.trace.stays
                || line.text.trim().len() < 4
                || !self.holds(material, index)
            {
                continue;
            }
            let passage = &material.passages[line.passage as usize];
            let group = &material.groups[passage.group];
            let length = (line.text.trim().len() as f32 / p(23, 36.0)).min(1.0).powi(3);
            let related: f32 = self.terms[text.terms.clone()]
                .iter()
                .map(|&term| terms[term as usize].activation.min(p(24, 4.0)))
                .fold(0.0, f32::max);
            let own = text.trace.activation.min(p(3, 4.0)).powf(p(4, 1.0));
            let in_file = heat[passage.group].min(p(25, 3.0))
                * p(26, 0.1)
                * if is_signature(line.text) { 1.5 } else { 1.0 };
            let reuse = p(5, 3.0) * length * (own + in_file) * (1.0 + p(27, 0.2) * related);
            let worth = reuse + notes.worth(line, passage, group, text.trace.mentions);
            candidates.push(Candidate { line: index, worth, terms: text.terms.clone() });
        }
        candidates
    }

    /// Whether nothing later has outdated this line.
    pub fn holds(&self, material: &Material<'_>, index: usize) -> bool {
        let line = &self.all[index];
        let passage = &material.passages[line.passage as usize];
        let later = |at: &u32| *at > line.passage;
        let mut fragments = self
            .fragments
            .get(&passage.group)
            .into_iter()
            .flatten()
            .rev()
            .take_while(|(at, _)| later(at));
        passage.kind == Kind::Headline
            || !(self.texts[line.key as usize].removed.as_ref().is_some_and(later)
                || self.replaced.get(&passage.group).is_some_and(later)
                || fragments.any(|(_, fragment)| line.text.contains(fragment)))
    }
}

/// What one mention in `passage` adds to a line's activation, and to a name's.
fn weights(passage: &Passage<'_>) -> (f32, f32) {
    let (line, term) = match passage.kind {
        Kind::Headline => (p(6, 1.0), p(7, 1.5)),
        Kind::Input => (p(8, 0.3), p(9, 1.0)),
        Kind::Written { .. } | Kind::Removed => (p(10, 0.7), p(11, 1.0)),
        Kind::Typed | Kind::Said => (p(12, 0.1), p(13, 0.7)),
        Kind::Shown { .. } => (p(14, 0.5), p(15, 0.3)),
        Kind::Output => (p(16, 0.05), p(17, 0.15)),
    };
    let chosen_before = if passage.carried { p(28, 2.0) } else { 1.0 };
    let age = 1.0 + passage.age as f32 / 4.0;
    (chosen_before * line * age.powf(-p(18, 1.0)), chosen_before * term * age.powf(-p(19, 0.6)))
}

/// Values lines as notes for a hand-over: what was decided, found, changed and failed.
#[derive(Default)]
struct Notes {
    passage: u32,
    failures: f32,
    remarks: f32,
}

impl Notes {
    fn worth(
        &mut self,
        line: &Line<'_>,
        passage: &Passage<'_>,
        group: &Group,
        mentions: u32,
    ) -> f32 {
        let opens = self.passage != line.passage;
        if opens {
            *self = Self { passage: line.passage, ..Self::default() };
        }
        let has = |state| f32::from(group.states.contains(&state));
        let age = 1.0 + passage.age as f32 / 8.0;
        let (lasting, passing) = match passage.kind {
            Kind::Headline if group.segment == Segment::FileReads => {
                (p(30, 8.0) * has(CHANGED), 4.0)
            }
            Kind::Headline => {
                (0.0, (1.0 + 8.0 * has(FAILED) + 8.0 * has(RUNNING)) * (1.0 - has(REPEATED)))
            }
            Kind::Said => {
                let cues = cues::of(line.text);
                let prose = f32::from(cues::is_prose(line.text));
                let stated = f32::from(cues.value) * (0.5 + f32::from(cues.change));
                let notable = f32::from(cues.decision)
                    .max(0.6 * f32::from(cues.rule))
                    .max(0.4 * f32::from(cues.finding))
                    .max(0.7 * stated);
                (
                    p(31, 12.0) * notable * (0.4 + 0.6 * prose),
                    f32::from(opens) * (2.0 + p(32, 10.0) * f32::from(group.closes_turn))
                        + f32::from(group.closes_turn) * 2.0,
                )
            }
            Kind::Output | Kind::Shown { .. } if is_failure(line.text) => {
                self.failures += 1.0;
                (p(33, 14.0) / self.failures.powf(0.7), 4.0 * (1.0 - has(REPEATED)))
            }
            Kind::Output if mentions == 1 && cues::is_prose(line.text) => {
                let cues = cues::of(line.text);
                let notable = (f32::from(cues.value) * (0.5 + f32::from(cues.change)))
                    .max(0.5 * f32::from(cues.decision));
                self.remarks += notable;
                (p(34, 8.0) * notable / self.remarks.max(1.5), 0.0)
            }
            _ => (0.0, 0.0),
        };
        lasting * age.powf(-p(35, 0.15)) + passing / age
    }
}

/// The lines of a passage, the long ones in pieces, each with whether the next one continues it.
fn pieces(text: &str, kind: Kind) -> impl Iterator<Item = (&str, bool)> {
    let longest = if kind == Kind::Said { LONGEST / 2 } else { LONGEST };
    text.lines().flat_map(move |line| {
        let mut rest = Some(line);
        std::iter::from_fn(move || {
            let line = rest.take()?;
            if line.len() <= longest || kind == Kind::Headline {
                return Some((line, false));
            }
            let window = &line[..line.floor_char_boundary(LONGEST)];
            let sentence = window.match_indices([' ', '。']).find(|&(at, mark)| {
                at > 20 && (mark != " " || window[..at].ends_with(['.', '!', '?']))
            });
            let field = || {
                ["}, ", "},", ", ", ",", " "]
                    .iter()
                    .find_map(|mark| Some(window.rfind(mark).filter(|&at| at > 80)? + mark.len()))
            };
            let end = sentence
                .map(|(at, mark)| at + mark.len())
                .or_else(|| if window == line { None } else { field() });
            let (piece, after) = line.split_at(end.unwrap_or(window.len()));
            rest = Some(after).filter(|after| !after.is_empty());
            Some((piece, rest.is_some()))
        })
    })
}

/// A line without its indentation and, in output, without a diff's sign or a line number.
fn core(line: &str, kind: Kind) -> &str {
    match kind {
        Kind::Output => numbered_line(line)
            .map(|(_, code)| code)
            .or(line.strip_prefix(['+', '-']))
            .unwrap_or(line)
            .trim(),
        _ => line.trim(),
    }
}

/// The words of a line that must be repeated exactly: paths, identifiers, ids and hashes.
fn names_in(line: &str) -> impl Iterator<Item = &str> {
    let words =
        line.split(|c: char| !(c.is_ascii_alphanumeric() || matches!(c, '_' | '.' | '/' | '-')));
    words.filter(|word| word.len() >= 5).map(|word| word.trim_matches(['.', '-'])).filter(|word| {
        let mixed = |pair: &[u8]| {
            matches!(pair[0], b'_' | b'/' | b'.')
                || (pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase())
                || (pair[0].is_ascii_digit() != pair[1].is_ascii_digit()
                    && pair.iter().all(u8::is_ascii_alphanumeric))
        };
        (5..200).contains(&word.len()) && word.as_bytes().windows(2).any(mixed)
    })
}
