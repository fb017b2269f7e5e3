//! Values lines as notes for a hand-over: what was decided, found, changed and failed.
//!
//! An agent rarely types such a line again, so the chance of reuse says nothing about it.

use super::cues;
use super::gather::{CHANGED, FAILED, Kind, Material, REPEATED, RUNNING};
use super::lines::Lines;
use super::vocabulary::Spread;
use crate::budget::Segment;
use crate::slice::is_failure;

/// The best note is worth as much as a name with this chance of being needed.
const NOTE_WORTH: f32 = 0.12;

pub(super) struct Notes {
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
    pub fn new(lines: &Lines<'_>) -> Self {
        Self { spread: Spread::of(lines), passage: 0, seen: Seen::default() }
    }

    /// The worth of line `index`, on the scale of a chance. Lines must come in order.
    pub fn worth(&mut self, material: &Material<'_>, lines: &Lines<'_>, index: usize) -> f32 {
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
                    self.remark(line.text) * if whole { 1.0 } else { 0.2 },
                    opens * (0.1 + 0.5 * reports) + 0.1 * reports,
                )
            }
            Kind::Output | Kind::Shown { .. }
                if (passage.kind == Kind::Output || at_margin) && is_failure(line.text) =>
            {
                let worth = 0.3 + 0.7 * self.spread.novelty(line.text);
                self.seen.failures += worth;
                (worth / self.seen.failures.max(1.0), 0.2 * (1.0 - has(REPEATED)))
            }
            Kind::Output
                if lines.texts[line.key as usize].trace.mentions == 1
                    && stands_out(lines, index) =>
            {
                (self.remark(line.text), 0.0)
            }
            // Among a file's lines only a report of a fault is news, as in a log.
            Kind::Shown { .. }
                if at_margin && stands_out(lines, index) && cues::of(line.text).fault =>
            {
                (self.remark(line.text), 0.0)
            }
            _ => (0.0, 0.0),
        };
        NOTE_WORTH * (lasting + passing / (1.0 + passage.age as f32 / 8.0))
    }

    /// A sentence counts for what it says that is new, and more if it is worded as a note.
    fn remark(&mut self, sentence: &str) -> f32 {
        let cues = cues::of(sentence);
        let stated = f32::from(cues.value) * (0.6 + 0.4 * f32::from(cues.change));
        let worded = f32::from(cues.decision || cues.fault)
            .max(0.5 * f32::from(cues.rule || cues.finding))
            .max(stated);
        let worth = (0.4 + 0.6 * worded) * (0.1 + 0.9 * self.spread.novelty(sentence));
        self.seen.remarks += worth;
        worth / self.seen.remarks.max(1.0).powf(0.7)
    }
}

/// Whether a line is a sentence that does not open as its neighbours do, as the lines of a log do.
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
    (own != opening(index + 1) || own != opening(index.wrapping_sub(1)))
        && cues::is_prose(line.text)
}
