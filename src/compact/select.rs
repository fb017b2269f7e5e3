//! Picks lines greedily by worth per token. A name counts only the first time that it is picked.

use std::collections::BinaryHeap;

use foldhash::HashMap;

use super::lines::{Candidate, Lines};
use super::material::{Kind, Material};
use super::record;
use super::shares::Pool;
use crate::budget::Segment;
use crate::tokens::Counter;

/// The tags around a quote.
const QUOTE_TOKENS: usize = 5;
/// How much of a heading and its tags counts against the first line, since later ones share them.
const OPENING_SHARE: f32 = 0.7;
/// The search ends after this many lines in a row that do not fit.
const MISSES: usize = 200;

#[derive(Clone, Copy)]
pub(super) struct Pick {
    pub line: usize,
    /// What it added, with the heading and the tags that it brought.
    pub cost: usize,
}

#[derive(Clone, Copy, Default)]
struct Opened {
    heading: bool,
    quote: bool,
    /// The tokens of the short heading, once counted.
    tokens: Option<usize>,
}

struct Picker<'p> {
    material: &'p Material<'p>,
    lines: &'p Lines<'p>,
    counter: &'p dyn Counter,
    name_worth: Vec<f32>,
    groups: Vec<Opened>,
    /// Each candidate's own tokens, once counted.
    tokens: Vec<Option<u32>>,
    taken: Vec<bool>,
    spent: HashMap<Segment, usize>,
    picks: Vec<Pick>,
}

/// The picks, best first.
pub(super) fn pick(
    material: &Material<'_>,
    lines: &Lines<'_>,
    pools: &[Pool],
    counter: &dyn Counter,
) -> Vec<Pick> {
    let mut picker = Picker {
        material,
        lines,
        counter,
        name_worth: lines.name_worth.clone(),
        groups: vec![Opened::default(); material.groups.len()],
        tokens: vec![None; lines.candidates.len()],
        taken: vec![false; lines.all.len() + 1],
        spent: HashMap::default(),
        picks: Vec::new(),
    };
    // What one pool leaves goes to the next.
    pools.iter().fold(0, |left, pool| picker.fill(pool, pool.tokens + left));
    picker.picks
}

/// A ratio as a key for the heap. The bits of a float that is not negative sort as it does.
fn key(worth: f32, tokens: f32) -> u32 {
    (worth / tokens).to_bits()
}

impl Picker<'_> {
    fn worth(&self, candidate: &Candidate) -> f32 {
        candidate.worth
            + self.lines.held[candidate.terms.clone()]
                .iter()
                .map(|&term| self.name_worth[term as usize])
                .sum::<f32>()
    }

    /// The candidate's group, and whether it is that group's heading.
    fn place(&self, candidate: &Candidate) -> (usize, bool) {
        let passage = &self.material.passages[self.lines.all[candidate.line].passage as usize];
        (passage.group, passage.kind == Kind::Headline)
    }

    fn segment(&self, candidate: &Candidate) -> Segment {
        match self.place(candidate) {
            (group, true) if self.material.groups[group].segment == Segment::ToolResults => {
                Segment::ToolCalls
            }
            (group, _) => self.material.groups[group].segment,
        }
    }

    /// The tokens of the line itself, and of the heading and tags that it would be first to need.
    fn cost(&mut self, index: usize) -> (usize, usize) {
        let candidate = &self.lines.candidates[index];
        let (at, is_heading) = self.place(candidate);
        let (group, opened) = (&self.material.groups[at], &mut self.groups[at]);
        let short = *opened
            .tokens
            .get_or_insert_with(|| self.counter.count(&record::heading(group, false)));
        let own = *self.tokens[index].get_or_insert_with(|| {
            let text = if is_heading {
                record::heading(group, true)
            } else {
                format!("{}\n", self.lines.all[candidate.line].text)
            };
            self.counter.count(&text) as u32
        }) as usize;
        let heading = if opened.heading { 0 } else { short };
        if is_heading {
            return (own.saturating_sub(short) + heading, 0);
        }
        let adjoins =
            self.taken[candidate.line + 1] || self.taken[candidate.line.saturating_sub(1)];
        (own + usize::from(!adjoins), heading + if opened.quote { 0 } else { QUOTE_TOKENS })
    }

    fn fill(&mut self, pool: &Pool, mut room: usize) -> usize {
        let candidates = &self.lines.candidates;
        // A first guess that errs high, so that most lines are never counted.
        let hope = |(index, candidate): (usize, &Candidate)| {
            let tokens = 1.0 + self.lines.all[candidate.line].text.trim().len() as f32 / 5.0;
            let open =
                !self.taken[candidate.line] && pool.caps.contains_key(&self.segment(candidate));
            open.then(|| (key(self.worth(candidate), tokens), index))
        };
        let mut heap: BinaryHeap<_> = candidates.iter().enumerate().filter_map(hope).collect();
        let mut waiting: HashMap<usize, Vec<(u32, usize)>> = HashMap::default();
        let mut misses = 0;
        while misses < MISSES
            && let Some((hoped, index)) = heap.pop()
        {
            let candidate = &candidates[index];
            if self.taken[candidate.line] {
                continue;
            }
            let ((own, opening), (group, is_heading)) = (self.cost(index), self.place(candidate));
            let tokens = own as f32 + opening as f32 * OPENING_SHARE;
            let ratio = key(self.worth(candidate), tokens.max(1.0));
            if ratio < hoped && heap.peek().is_some_and(|next| ratio < next.0) {
                heap.push((ratio, index));
                if opening > 0 {
                    waiting.entry(group).or_default().push((hoped, index));
                }
                continue;
            }
            let (cost, segment) = (own + opening, self.segment(candidate));
            let spent = self.spent.entry(segment).or_default();
            if cost > room || *spent + cost > pool.caps[&segment] {
                misses += usize::from(cost > room);
                continue;
            }
            if !self.lines.holds(self.material, candidate.line) {
                continue;
            }
            (*spent, room, misses) = (*spent + cost, room - cost, 0);
            self.taken[candidate.line] = true;
            self.groups[group].heading = true;
            self.groups[group].quote |= !is_heading;
            self.lines.held[candidate.terms.clone()]
                .iter()
                .for_each(|&term| self.name_worth[term as usize] = 0.0);
            self.picks.push(Pick { line: candidate.line, cost });
            heap.extend(waiting.remove(&group).unwrap_or_default());
        }
        room
    }
}
