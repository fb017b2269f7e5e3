//! Values lines as notes for a hand-over: what was decided, found, changed and failed.
//!
//! An agent rarely types such a line again, so the chance of reuse says nothing about it.

use foldhash::HashMap;

use super::cues;
use super::lines::Lines;
use super::material::{CHANGED, FAILED, Kind, Material, REPEATED, RUNNING};
use super::vocabulary::Spread;
use crate::budget::Segment;
use crate::slice::is_failure;

/// The best note is worth as much as a name with this chance of being needed.
const NOTE_WORTH: f32 = 0.15;
/// The same for a line that only says what was going on.
const PASSING_WORTH: f32 = 0.05;
/// How much more a sentence counts if the agent said it, since no tool can show it again.
const SPOKEN: f32 = 1.6;

/// The worth of each of the `quotable` lines, which are in order, on the scale of a chance.
pub(super) fn worths(material: &Material<'_>, lines: &Lines<'_>, quotable: &[usize]) -> Vec<f32> {
    let mut notes = Notes { spread: Spread::of(lines), passage: 0, seen: Seen::default() };
    let mut worths: Vec<_> =
        quotable.iter().map(|&line| notes.worth(material, lines, line)).collect();
    // A sentence that is said again with another value is news, and the first would mislead alone.
    let mut latest = HashMap::default();
    for (at, &line) in quotable.iter().enumerate() {
        let wording = (worths[at] > 0.0).then(|| cues::without_value(lines.all[line].text));
        if let Some(earlier) = wording.flatten().and_then(|wording| latest.insert(wording, at)) {
            worths[at] = (2.0 * worths[at]).max(worths[earlier]);
            worths[earlier] /= 3.0;
        }
    }
    worths
}

struct Notes {
    spread: Spread,
    passage: u32,
    seen: Seen,
}

/// What has passed in the current passage, whose later notes count for less.
#[derive(Default)]
struct Seen {
    failures: f32,
    remarks: f32,
    /// Whether a reply's first whole sentence has.
    opening: bool,
}

impl Notes {
    fn worth(&mut self, material: &Material<'_>, lines: &Lines<'_>, index: usize) -> f32 {
        let line = &lines.all[index];
        let passage = &material.passages[line.passage as usize];
        let group = &material.groups[passage.group];
        if self.passage != line.passage {
            (self.passage, self.seen) = (line.passage, Seen::default());
        }
        let has = |state| f32::from(group.states.contains(&state));
        // In a file, a log's lines start at the margin; code and comments that mention errors do not.
        let at_margin = !line.text.starts_with([' ', '\t', '/', '#', '-']);
        // What lasts counts the same at any age; what passes fades.
        let (lasting, passing) = match passage.kind {
            Kind::Headline if group.segment == Segment::FileReads => (0.3 * has(CHANGED), 0.2),
            Kind::Headline => {
                (0.0, (0.05 + 0.4 * has(FAILED) + 0.4 * has(RUNNING)) * (1.0 - has(REPEATED)))
            }
            Kind::Said => {
                // A title, or a line that only introduces the next, says little alone.
                let whole = cues::is_prose(line.text)
                    && !line.text.trim_end().ends_with(':')
                    && !line.text.starts_with('#');
                let opens = f32::from(whole && !self.seen.opening);
                self.seen.opening |= whole;
                let reports = f32::from(group.closes_turn);
                (
                    self.remark(line.text) * if whole { SPOKEN } else { 0.2 },
                    opens * (0.1 + 0.5 * reports) + 0.1 * reports,
                )
            }
            Kind::Output | Kind::Shown { .. }
                if (passage.kind == Kind::Output || at_margin) && is_failure(line.text) =>
            {
                let worth = 0.1 + 0.9 * self.spread.novelty(line.text);
                self.seen.failures += worth;
                (worth / self.seen.failures.max(1.0), 0.2 * (1.0 - has(REPEATED)))
            }
            Kind::Output
                if lines.texts[line.key as usize].trace.mentions == 1
                    && stands_out(lines, index) =>
            {
                let prose = cues::is_prose(line.text);
                let states = prose || at_margin && cues::is_report(line.text);
                (
                    if states {
                        self.remark(line.text) * if prose { 1.0 } else { 0.8 }
                    } else {
                        0.0
                    },
                    0.0,
                )
            }
            // Among a file's lines only a report of a fault is news, as in a log.
            Kind::Shown { .. }
                if at_margin
                    && stands_out(lines, index)
                    && cues::is_prose(line.text)
                    && cues::of(line.text).fault =>
            {
                (self.remark(line.text), 0.0)
            }
            _ => (0.0, 0.0),
        };
        NOTE_WORTH * lasting + PASSING_WORTH * passing / (1.0 + passage.age as f32 / 8.0)
    }

    /// A sentence counts for what it says that is new, and more if it is worded as a note.
    fn remark(&mut self, sentence: &str) -> f32 {
        let cues = cues::of(sentence);
        let stated = f32::from(cues.value) * (0.6 + 0.4 * f32::from(cues.change));
        let worded = f32::from(cues.decision || cues.fault)
            .max(0.5 * f32::from(cues.rule || cues.finding))
            .max(stated);
        let idle = cues::is_narration(sentence) && !cues.decision
            || cues::refers_back(sentence) && !cues.value && !cues.finding;
        // The items of a report's lists and tables restate what the calls before them show.
        let listed = sentence.contains(['*', '|', '`']) && !cues.decision && !cues.fault;
        let weight = if idle { 0.35 } else { 1.0 } * if listed { 0.4 } else { 1.0 };
        let least = if worded > 0.9 { 0.1 } else { 0.02 };
        let news = least + (1.0 - least) * self.spread.novelty(sentence);
        let worth = weight * (0.4 + 0.6 * worded) * news;
        self.seen.remarks += worth;
        worth / self.seen.remarks.max(1.0).powf(0.7)
    }
}

/// Whether a line does not open as its neighbours do, as the lines of a log do.
fn stands_out(lines: &Lines<'_>, index: usize) -> bool {
    let line = &lines.all[index];
    let opening = |at: usize| {
        lines
            .all
            .get(at)
            .filter(|other| other.passage == line.passage)
            .map(|other| other.text.split_whitespace().next())
    };
    let own = opening(index);
    own != opening(index + 1) || own != opening(index.wrapping_sub(1))
}
