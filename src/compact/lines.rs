//! The material's lines and names: who mentioned each and when, and which lines still hold.

use std::ops::Range;

use foldhash::HashMap;

use super::material::{Kind, Material};
use super::notes;
use super::pieces::{core, ends, lasts, names, parts, pieces};
use super::worth::{Mention, Signals, Trace};
use crate::budget::Segment;

/// What a line of full length is worth beside a name. A much shorter one is easy to guess.
const LINE_WORTH: f32 = 1.5;
const FULL_LINE: f32 = 32.0;
/// A shorter line stands in too many places to show where an edit was made.
const DISTINCTIVE: usize = 12;

/// One line of a passage, or one piece of a long line.
pub(super) struct Line<'m> {
    pub text: &'m str,
    pub passage: u32,
    /// Its entry in [`Lines::texts`].
    pub key: u32,
    /// Sorts a file's lines as they stand in it: text from an edit takes the place of what it
    /// replaced. Otherwise the line's own index.
    pub place: u32,
    /// Whether the next piece continues the same line.
    pub continues: bool,
    /// Whether lines just before it were passed over.
    pub after_gap: bool,
}

/// A distinct line.
#[derive(Default)]
pub(super) struct Text {
    pub trace: Trace,
    /// Its names, as a range of [`Lines::terms`].
    pub terms: Range<usize>,
    /// Those and the names within them, as a range of [`Lines::held`].
    held: Range<usize>,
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
    /// A range of [`Lines::held`].
    pub terms: Range<usize>,
}

#[derive(Default)]
pub(super) struct Lines<'m> {
    pub all: Vec<Line<'m>>,
    pub texts: Vec<Text>,
    /// The names in each distinct line, as indices into `names` and `name_worth`.
    pub terms: Vec<u32>,
    pub held: Vec<u32>,
    pub names: Vec<(&'m str, Trace)>,
    pub name_worth: Vec<f32>,
    pub candidates: Vec<Candidate>,
    /// For each file, the passage that last replaced all of it.
    replaced: HashMap<usize, u32>,
    /// For each file, parts of lines that edits took out.
    fragments: HashMap<usize, Vec<(u32, &'m str)>>,
}

impl<'m> Lines<'m> {
    pub fn of(material: &'m Material<'_>) -> Self {
        let mut lines = Self::trace(material);
        let quotable: Vec<usize> = lines.quotable(material).collect();
        let reuse = || {
            let signals = Signals::of(material, &lines);
            let length = |line: usize| {
                (lines.all[line].text.trim().len() as f32 / FULL_LINE).min(1.0).powi(4)
            };
            let of_lines =
                quotable.iter().map(|&line| LINE_WORTH * length(line) * signals.line_worth(line));
            (
                (0..lines.names.len()).map(|name| signals.name_worth(name)).collect(),
                of_lines.collect::<Vec<_>>(),
            )
        };
        let noted = || notes::worths(material, &lines, &quotable);
        let ((name_worth, reuse), noted) = both(quotable.len(), reuse, noted);
        let candidate = |(at, &line): (usize, &usize)| {
            let terms = lines.texts[lines.all[line].key as usize].held.clone();
            Candidate { line, worth: reuse[at] + noted[at], terms }
        };
        let candidates = quotable.iter().enumerate().map(candidate).collect();
        (lines.name_worth, lines.candidates) = (name_worth, candidates);
        lines
    }

    /// Splits every passage, and adds up the mentions of each distinct line and name.
    pub fn trace(material: &'m Material<'_>) -> Self {
        let mut lines = Self::default();
        let expected = material
            .passages
            .iter()
            .map(|it| it.text.len() / if it.dormant { 400 } else { 64 })
            .sum::<usize>();
        let table = |size| HashMap::with_capacity_and_hasher(size, Default::default());
        let (mut keys, mut known) = (table(expected), table(expected / 2));
        lines.all.reserve(2 * expected);
        lines.texts.reserve(expected);
        // The place of the last line that was known already, in the passage or in what it replaces.
        let mut anchor = None;
        for (passage, at) in material.passages.iter().zip(0..) {
            if matches!(passage.kind, Kind::Shown { whole: true } | Kind::Written { whole: true }) {
                lines.replaced.insert(passage.group, at);
            }
            let mention = Mention::in_passage(passage, at);
            let in_part = matches!(
                passage.kind,
                Kind::Removed | Kind::Written { whole: false } | Kind::Shown { whole: false }
            );
            anchor = anchor.filter(|_| passage.kind == Kind::Written { whole: false });
            let mut after_gap = false;
            for (text, continues) in pieces(&passage.text, passage.kind) {
                if passage.dormant && !lasts(text, passage.kind) {
                    after_gap = true;
                    continue;
                }
                let core = core(text, passage.kind);
                let key = *keys.entry(core).or_insert_with(|| lines.add_text(text, &mut known));
                let entry = &mut lines.texts[key as usize];
                if passage.kind == Kind::Removed && entry.trace.mentions == 0 && core.len() > 2 {
                    lines.fragments.entry(passage.group).or_default().push((at, core));
                }
                entry.trace.add(&mention);
                for &name in &lines.terms[entry.terms.clone()] {
                    lines.names[name as usize].1.add(&mention);
                }
                let source =
                    |line: usize| material.passages[lines.all[line].passage as usize].group;
                let group = |line: usize| &material.groups[source(line)];
                let known = entry.line.filter(|&line| {
                    in_part && core.len() >= DISTINCTIVE && source(line) == passage.group
                });
                anchor = known.map(|line| lines.all[line].place).or(anchor);
                let place = anchor.unwrap_or(lines.all.len() as u32);
                match passage.kind {
                    Kind::Removed => (entry.removed, entry.line) = (Some(at), None),
                    Kind::Typed => {}
                    // A diff shows lines that are gone, and a file's own copy needs no prefix.
                    Kind::Output if entry.removed.is_some() && text.starts_with('-') => {}
                    Kind::Output
                        if entry
                            .line
                            .is_some_and(|line| group(line).segment == Segment::FileReads) => {}
                    _ => entry.line = Some(lines.all.len()),
                }
                let after_gap = std::mem::take(&mut after_gap);
                lines.all.push(Line { text, passage: at, key, place, continues, after_gap });
            }
        }
        lines.nest(&known);
        lines
    }

    /// Lets each line stand for the known names that its names start or end with, as a full path
    /// stands for a relative one.
    fn nest(&mut self, known: &HashMap<&str, u32>) {
        let (mut inner, mut bounds) = (Vec::new(), vec![0]);
        for at in 0..self.names.len() {
            let (name, Trace { stays, .. }) = self.names[at];
            for &end in ends(name).filter_map(|end| known.get(end)) {
                self.names[end as usize].1.stays |= stays;
                inner.push(end);
            }
            bounds.push(inner.len());
        }
        for text in &mut self.texts {
            let (start, terms) = (self.held.len(), &self.terms[text.terms.clone()]);
            self.held.extend(terms);
            for &term in terms {
                for &name in &inner[bounds[term as usize]..bounds[term as usize + 1]] {
                    add_once(&mut self.held, start, name);
                }
            }
            text.held = start..self.held.len();
        }
    }

    fn add_text(&mut self, text: &'m str, known: &mut HashMap<&'m str, u32>) -> u32 {
        let start = self.terms.len();
        for name in names(text).flat_map(|name| parts(name).chain([name])) {
            let index = *known.entry(name).or_insert_with(|| {
                self.names.push((name, Trace::default()));
                self.names.len() as u32 - 1
            });
            add_once(&mut self.terms, start, index);
        }
        self.texts.push(Text { terms: start..self.terms.len(), ..Text::default() });
        self.texts.len() as u32 - 1
    }

    /// The newest mention of each line that the request lacks and that was not replaced.
    pub fn quotable(&self, material: &Material<'_>) -> impl Iterator<Item = usize> {
        (0..self.all.len()).filter(|&index| {
            let (line, text) = (&self.all[index], &self.texts[self.all[index].key as usize]);
            text.line == Some(index)
                && !text.trace.stays
                && line.text.trim().len() >= 4
                && !self.is_replaced(material, index)
        })
    }

    /// Whether an edit took this whole line out, or a newer text of its file lacks it.
    fn is_replaced(&self, material: &Material<'_>, index: usize) -> bool {
        let line = &self.all[index];
        let passage = &material.passages[line.passage as usize];
        let times =
            [self.texts[line.key as usize].removed, self.replaced.get(&passage.group).copied()];
        passage.kind != Kind::Headline && times.iter().any(|at| *at > Some(line.passage))
    }

    /// Whether nothing later has outdated this line. This searches every later edit of its file,
    /// so it is asked only of lines that are about to be shown.
    pub fn holds(&self, material: &Material<'_>, index: usize) -> bool {
        let line = &self.all[index];
        let passage = &material.passages[line.passage as usize];
        let fragments =
            self.fragments.get(&passage.group).filter(|_| passage.kind != Kind::Headline);
        let mut later =
            fragments.into_iter().flatten().rev().take_while(|(at, _)| *at > line.passage);
        !self.is_replaced(material, index)
            && !later.any(|(_, fragment)| line.text.contains(fragment))
    }
}

/// Adds `name` to the list that begins at `start`, unless it is among the last few there.
fn add_once(names: &mut Vec<u32>, start: usize, name: u32) {
    if !names[start..].iter().rev().take(32).any(|&other| other == name) {
        names.push(name);
    }
}

/// Does two jobs over `size` lines, side by side if that is worth waking a thread for.
fn both<A: Send, B: Send>(
    size: usize,
    first: impl FnOnce() -> A + Send,
    second: impl FnOnce() -> B + Send,
) -> (A, B) {
    if size > 2000 {
        #[cfg(feature = "parallel")]
        return crate::threads::in_pool(|| rayon::join(first, second));
    }
    (first(), second())
}
