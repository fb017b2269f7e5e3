//! Plans a fold. It sees no file, clock, socket or provider JSON.
//!
//! [`walk`] finds the fold point from token counts alone. [`Fold::layout`] then decides which
//! messages stay, and [`Fold::plan`] writes the record that stands for the others.

mod carried;
mod cues;
mod dates;
mod documents;
mod exchanges;
mod gather;
mod lines;
mod material;
mod notes;
mod pieces;
mod recent;
mod record;
mod rereads;
mod select;
mod shares;
#[cfg(test)]
mod training;
mod unwrap;
mod vocabulary;
mod walk;
mod words;
mod worth;

use std::collections::BTreeMap;

pub(crate) use documents::Document;
pub(crate) use walk::{Point, pinned, walk};

use crate::budget::{Limit, Meter, Segment};
use crate::conversation::{Cut, Handle, Message, Plan, Role, Stamp, Tool};
use crate::slice::Slicer;
use lines::Lines;
use material::Material;
use record::Record;
use shares::Shares;

/// The least room, beyond what is pinned, in which a fold can be made.
pub(crate) const MIN_ROOM: usize = 600;
/// The share of a fold that mid-history system messages may keep.
const SYSTEM_SHARE: f64 = 0.2;

/// Everything that one fold is a function of.
pub(crate) struct Fold<'f> {
    /// The originals, from the end of the head to the fold point.
    pub history: &'f [Message<'f>],
    pub costs: &'f [usize],
    pub pinned: &'f [bool],
    pub tools: &'f [Tool<'f>],
    /// The tokens for all that is not pinned.
    pub room: usize,
    pub budget: usize,
    pub handle: Handle,
    pub meter: &'f Meter,
    pub limits: &'f BTreeMap<Segment, Limit>,
    /// Durable state and attachments.
    pub documents: &'f [Document],
    /// The name of the request's recall tool, if it has one.
    pub recall_tool: Option<&'f str>,
    /// Whether the format loses the thinking in the messages that stay.
    pub strips_thinking: bool,
}

/// Which messages stay, and the room that is left for the record.
pub(crate) struct Layout {
    plan: Plan,
    /// In counted tokens, without the margin.
    room: usize,
    /// What the recent turns have spent, by segment.
    spent: BTreeMap<Segment, usize>,
}

impl Layout {
    /// How many messages the record stands for.
    pub fn replaces(&self) -> usize {
        self.plan.recent
    }

    /// The tokens that a model's summary can count on.
    pub fn summary_room(&self) -> usize {
        self.room / 8
    }
}

impl Fold<'_> {
    pub fn layout(&self) -> Layout {
        let recent = recent::choose(self);
        let mut plan = Plan {
            point: self.history.len(),
            recent: recent.start,
            cuts: recent.cuts,
            ..Plan::default()
        };
        let mut room = self.room.saturating_sub(recent.cost + self.new_turn_cost());
        // The first system message lays down rules and the newest ones amend them.
        let system: Vec<_> = (0..plan.recent)
            .filter(|&at| self.history[at].role == Role::System && !self.pinned[at])
            .collect();
        let mut spare = share(self.room, SYSTEM_SHARE).min(room.saturating_sub(MIN_ROOM));
        let mut seen = foldhash::HashSet::default();
        for &at in system.iter().take(1).chain(system.iter().skip(1).rev()) {
            if self.costs[at] <= spare
                && seen.insert(crate::conversation::Hasher::message(&self.history[at]))
            {
                (spare, room) = (spare - self.costs[at], room - self.costs[at]);
                plan.after.push(at);
            }
        }
        let mut in_exchange = false;
        for at in (0..plan.recent).filter(|&at| self.pinned[at]) {
            let message = &self.history[at];
            // A user's text stands ahead of the record, unless it answers a pinned reply.
            let alone = message.role == Role::User
                && !message.has_result()
                && !(in_exchange && self.pinned[at - 1]);
            in_exchange = message.role == Role::Assistant;
            if alone { plan.before.push(at) } else { plan.after.push(at) }
        }
        plan.after.sort_unstable();
        Layout {
            plan,
            room: self.meter.within(room.saturating_sub(self.meter.frame().bound)),
            spent: recent.spent,
        }
    }

    fn new_turn_cost(&self) -> usize {
        let needed = self.strips_thinking && !self.history.is_empty();
        if needed { (self.meter.frame() + self.meter.text(Plan::NEW_TURN)).bound } else { 0 }
    }

    /// Writes the record. `summary` is a model's prose about the messages that go.
    pub fn plan(&self, layout: Layout, summary: Option<&str>) -> Plan {
        let Layout { mut plan, room, spent } = layout;
        if plan.recent == 0 && self.documents.is_empty() {
            return plan;
        }
        let material = Material::gather(self, &plan);
        let stamp = Stamp { handle: self.handle, replaces: plan.recent, kept: plan.after.len() };
        let mut record = Record::new(stamp, &material, self);
        let count = |text: &str| self.meter.counter.count(text);
        let lines = Lines::of(&material);
        let slicer = self.slicer();
        let mut room_left = room.saturating_sub(record.overhead(&count));
        // Token counts do not quite add up, so the parts are fitted again until the whole does.
        loop {
            let shares = Shares::new(self, &material, summary, &lines, &spent, room_left);
            let (on_documents, on_words, on_summary);
            (record.documents, on_documents) = documents::fit(self, &material, &shares, &slicer);
            (record.words, on_words) = words::fit(self, &material, shares.of(Segment::User));
            ((record.steps, record.summary), on_summary) =
                record::fit_summary(self, &material, summary, shares.of(Segment::Summary));
            let used = on_documents + on_words + on_summary;
            let mut picks = select::pick(
                &material,
                &lines,
                &shares.pools(room_left.saturating_sub(used)),
                &*self.meter.counter,
            );
            loop {
                plan.record = record.render(&lines, &picks);
                let Some(mut excess) =
                    count(&plan.record).checked_sub(room).filter(|&over| over > 0)
                else {
                    plan.notes.extend(material.lost.map(|handle| format!("the originals behind handle {handle} are unrecoverable; its lines were carried forward")));
                    return plan;
                };
                if picks.is_empty() && room_left == 0 {
                    return plan;
                } else if picks.is_empty() {
                    room_left = room_left.saturating_sub(excess.max(room_left / 20));
                    break;
                }
                while excess > 0
                    && let Some(pick) = picks.pop()
                {
                    excess = excess.saturating_sub(pick.cost);
                }
            }
        }
    }

    /// A slicer that looks for what the agent is working on.
    fn slicer(&self) -> Slicer<'_> {
        Slicer::new(&*self.meter.counter).query(&recent::focus(self.history)).filling()
    }

    /// `text` within `tokens`, under a mark that says how to get all of it.
    fn cut(&self, slicer: &Slicer<'_>, text: &str, handle: Handle, tokens: usize) -> String {
        let mark = Cut::mark(
            &format!("from {} lines, {} bytes", text.lines().count(), text.len()),
            handle,
            self.recall_tool,
        );
        let mut room = tokens.saturating_sub(self.meter.counter.count(&mark) + 1);
        loop {
            let cut = format!("{mark}\n{}", slicer.slice(text, room).text);
            match self.meter.counter.count(&cut).saturating_sub(tokens) {
                over if over > 0 && room > 0 => room = room.saturating_sub(over),
                _ => return cut.trim_end().into(),
            }
        }
    }
}

fn share(tokens: usize, share: f64) -> usize {
    (tokens as f64 * share) as usize
}
