//! Shares the record's room among its parts, by the host's limits and the defaults.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::lines::Lines;
use super::material::Material;
use super::{Fold, documents, record, share, words};
use crate::budget::{Claim, Limit, Segment, allocate};

/// The parts that are written whole, and the share that each gets ahead of single lines.
const PARTS: [(Segment, f64); 4] = [
    (Segment::Instructions, 0.3),
    (Segment::Attachments, 0.25),
    (Segment::User, 0.25),
    (Segment::Summary, 0.2),
];
/// The share that the user's words get if it takes that much to keep the short ones whole.
const MOST_FOR_WORDS: f64 = 0.75;
/// The segments whose lines compete one by one.
const BY_LINE: [Segment; 6] = [
    Segment::Assistant,
    Segment::ToolCalls,
    Segment::ToolResults,
    Segment::FileReads,
    Segment::Host,
    Segment::Summary,
];

/// Tokens for which the lines of some segments compete, each up to its cap.
pub(super) struct Pool {
    pub tokens: usize,
    pub caps: BTreeMap<Segment, usize>,
}

pub(super) struct Shares {
    parts: BTreeMap<Segment, usize>,
    /// The limits on the segments that go by line, less what the recent turns have spent.
    limits: Vec<(Segment, Limit)>,
}

impl Shares {
    pub fn new(
        fold: &Fold<'_>,
        material: &Material<'_>,
        summary: Option<&str>,
        lines: &Lines<'_>,
        spent: &BTreeMap<Segment, usize>,
        room: usize,
    ) -> Self {
        let limit = |segment| {
            let Limit { floor, cap, priority } =
                fold.limits.get(&segment).copied().unwrap_or_default();
            let left = |tokens: usize| {
                fold.meter.within(tokens.saturating_sub(spent.get(&segment).copied().unwrap_or(0)))
            };
            Limit { floor: left(floor), cap: cap.map(left), priority: priority.saturating_mul(2) }
        };
        let mut claims = Vec::new();
        for (segment, usual) in PARTS {
            let (want, needed) = match segment {
                Segment::User => words::want(fold, material),
                Segment::Summary => (record::fit_summary(fold, material, summary, usize::MAX).1, 0),
                _ => (documents::want(fold, material, segment), 0),
            };
            let limit = limit(segment);
            let want = want.min(limit.cap.unwrap_or(usize::MAX));
            let first = want.min(
                share(room, usual).max(needed.min(share(room, MOST_FOR_WORDS))).max(limit.floor),
            );
            // Up to its share a part comes before lines of its own priority, and beyond it after.
            claims.push(Claim {
                want: first,
                limit: Limit { priority: limit.priority.saturating_add(1), ..limit },
            });
            claims.push(Claim {
                want: want - first,
                limit: Limit { priority: limit.priority.saturating_sub(1), ..Limit::default() },
            });
        }
        let limits = BY_LINE.map(|segment| (segment, limit(segment))).to_vec();
        let mut wants: BTreeMap<Segment, usize> = BTreeMap::new();
        for line in lines.candidates.iter().map(|candidate| &lines.all[candidate.line]) {
            let group = &material.groups[material.passages[line.passage as usize].group];
            *wants.entry(group.segment).or_default() += line.text.len() / 3 + 4;
        }
        claims.extend(limits.iter().map(|&(segment, limit)| Claim {
            want: wants.get(&segment).copied().unwrap_or(0),
            limit,
        }));
        let given = allocate(room, &claims);
        let parts = PARTS
            .iter()
            .zip(given.chunks(2))
            .map(|(part, given)| (part.0, given.iter().sum()))
            .collect();
        Self { parts, limits }
    }

    pub fn of(&self, segment: Segment) -> usize {
        self.parts.get(&segment).copied().unwrap_or(0)
    }

    /// Pools for the `room` that the whole parts left: one for each floor, then one for each
    /// priority. Each passes what it leaves to the next.
    pub fn pools(&self, mut room: usize) -> Vec<Pool> {
        let mut limits = self.limits.clone();
        limits.sort_by_key(|(_, limit)| Reverse(limit.priority));
        let mut pools = Vec::new();
        for (segment, limit) in limits.iter().filter(|(_, limit)| limit.floor > 0) {
            let tokens = limit.floor.min(room);
            room -= tokens;
            pools.push(Pool { tokens, caps: [(*segment, limit.floor)].into() });
        }
        for equals in limits.chunk_by(|a, b| a.1.priority == b.1.priority) {
            let caps = equals
                .iter()
                .map(|(segment, limit)| (*segment, limit.cap.unwrap_or(usize::MAX)))
                .collect();
            pools.push(Pool { tokens: std::mem::take(&mut room), caps });
        }
        pools
    }
}
