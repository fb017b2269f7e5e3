//! Chooses the recent turns that stay verbatim, and cuts the last one if it cannot.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;

use super::rereads::Rereads;
use super::walk::kept_images;
use super::{Fold, MIN_ROOM, share};
use crate::budget::{Claim, Limit, Segment, allocate, message_entries};
use crate::conversation::{
    Action, Content, Cut, Message, Part, Role, Stamp, Steps, is_typed, items,
};

/// The share of the budget that recent turns get at least, where they fit.
const TARGET: f64 = 0.15;
/// The share of the fold that they may take to reach it.
const MOST: f64 = 0.55;
/// The share of the fold that a last step is cut to, when the record needs room too.
const CUT_TO: f64 = 0.6;
/// Enough tokens for the mark that a cut leaves.
const MARK: usize = 90;

#[derive(Default)]
pub(super) struct Recent {
    pub start: usize,
    pub cuts: Vec<Cut>,
    pub cost: usize,
    pub spent: BTreeMap<Segment, usize>,
}

impl Recent {
    fn add(&mut self, spent: impl IntoIterator<Item = (Segment, usize)>) {
        for (segment, cost) in spent {
            *self.spent.entry(segment).or_default() += cost;
            self.cost += cost;
        }
    }
}

pub(super) fn choose(fold: &Fold<'_>) -> Recent {
    let (history, end) = (fold.history, fold.history.len());
    let steps = Steps::of(history);
    // An earlier record never stays: records do not nest.
    let first = Stamp::find(history).map(|(at, _)| at + 1);
    let starts = (first.unwrap_or(0)..end).rev().filter(|&gap| gap == 0 || steps.starts_reply(gap));
    let target = share(fold.budget, TARGET);
    let most = share(fold.room, MOST).max((target + target / 3).min(share(fold.room, 0.8)));
    let mut recent = Recent { start: end, ..Recent::default() };
    let (mut rereads, mut replaced) = (Rereads::default(), 0);
    let images_in = |range: Range<usize>, pinned: bool| -> usize {
        range.filter(|&at| fold.pinned[at] == pinned).map(|at| history[at].images()).sum()
    };
    let (in_last_step, in_all) = kept_images(fold.meter.most_images(), images_in(0..end, true));
    let mut images = 0;
    for start in starts {
        let (step, last) = (start..recent.start, recent.start == end);
        let spent = spent(fold, step.clone());
        let cost: usize = spent.values().sum();
        let capped = spent.iter().any(|(segment, cost)| {
            cap(fold, *segment) < cost + recent.spent.get(segment).unwrap_or(&0)
        });
        let alone = start == 0 && fold.documents.is_empty();
        let for_record = if alone { 0 } else { (fold.room / 8).max(MIN_ROOM * 2 / 3) };
        let room = fold.room.saturating_sub(for_record + fold.new_turn_cost());
        images += images_in(step.clone(), false);
        let (is_large, excess) = (capped || cost > room, images.saturating_sub(in_last_step));
        if last && (is_large || excess > 0) {
            let allowance =
                if alone || !is_large { room } else { share(fold.room, CUT_TO).min(room) };
            return cut_step(fold, step, (cost, excess), allowance).unwrap_or(recent);
        }
        if !last && (images > in_all || repeats_document(fold, &history[step.clone()])) {
            break;
        }
        let cuts = rereads.before(fold, step, last);
        let saved: usize = cuts.iter().map(|(_, saved, _)| saved).sum();
        if !last && (capped || recent.cost + cost > most.min(room) + saved) {
            break;
        }
        recent.start = start;
        recent.add(spent);
        for (cut, saved, whole) in cuts {
            recent.cuts.push(cut);
            (recent.cost, replaced) = (recent.cost - saved, replaced + whole - saved);
        }
        if recent.cost >= target + replaced {
            break;
        }
    }
    recent
}

/// Whether `step` reads a file that the fold gives afresh, so that it would stand twice.
fn repeats_document(fold: &Fold<'_>, step: &[Message<'_>]) -> bool {
    let paths = || fold.documents.iter().filter_map(|document| document.path.as_ref());
    let is_given =
        |read: &str| paths().any(|it| Path::new(it).ends_with(read.trim_start_matches("./")));
    let mut actions = step.iter().flat_map(Message::calls).map(Action::of);
    paths().next().is_some() && actions.any(|it| it.shows().is_some_and(|(path, _)| is_given(path)))
}

fn cap(fold: &Fold<'_>, segment: Segment) -> usize {
    fold.limits.get(&segment).and_then(|limit| limit.cap).unwrap_or(usize::MAX)
}

/// What `step` costs once it is kept, by segment. Pinned messages are paid for already.
fn spent(fold: &Fold<'_>, step: Range<usize>) -> BTreeMap<Segment, usize> {
    let mut spent = BTreeMap::new();
    for entry in message_entries(&fold.history[step.clone()], 0, fold.tools, fold.meter) {
        let stripped = fold.strips_thinking && entry.segment == Segment::Thinking;
        // The message's framing is booked on its first part, and outlives that part.
        let (segment, cost) = if stripped {
            (
                Segment::Assistant,
                entry.cost.bound - entry.part.map_or(0, |part| fold.meter.part(part).bound),
            )
        } else {
            (entry.segment, entry.cost.bound)
        };
        if !entry.message.is_some_and(|at| fold.pinned[step.start + at]) {
            *spent.entry(segment).or_default() += cost;
        }
    }
    spent
}

/// A text or a piece of media that can be cut.
struct Leaf<'f> {
    message: usize,
    index: usize,
    item: usize,
    part: &'f Part<'f>,
    segment: Segment,
    cost: usize,
}

fn leaves<'f>(fold: &Fold<'f>, step: Range<usize>) -> Vec<Leaf<'f>> {
    let first_item = items(&fold.history[..step.start]).count();
    let messages = &fold.history[step.clone()];
    let entries = message_entries(messages, 0, fold.tools, fold.meter);
    let mut entries = entries.iter();
    let (mut leaves, mut index) = (Vec::new(), 0);
    for (number, (at, position), top) in items(messages) {
        index = if position == 0 { 0 } else { index };
        let booked = entries.find(|entry| entry.part.is_some_and(|part| std::ptr::eq(part, top)));
        for part in top.leaves() {
            let segment = match &part.content {
                Content::Text(_) => booked.map(|entry| entry.segment),
                Content::Media(_) => Some(Segment::Media),
                _ => None,
            };
            if let Some(segment) = segment.filter(|_| !fold.pinned[step.start + at]) {
                let cost = fold.meter.part(part).bound;
                leaves.push(Leaf {
                    message: step.start + at,
                    index,
                    item: first_item + number,
                    part,
                    segment,
                    cost,
                });
            }
            index += 1;
        }
    }
    leaves
}

/// The last step within `allowance` and without its first `excess` images, or `None` if what cannot
/// be cut is too large by itself.
fn cut_step(
    fold: &Fold<'_>,
    step: Range<usize>,
    (cost, excess): (usize, usize),
    allowance: usize,
) -> Option<Recent> {
    let mut leaves = leaves(fold, step.clone());
    let fixed = cost.saturating_sub(leaves.iter().map(|leaf| leaf.cost).sum());
    // At a price that no room can meet, an image gives way to its mark.
    let images = leaves.iter_mut().filter(|leaf| leaf.part.is_image());
    images.take(excess).for_each(|leaf| leaf.cost = allowance + 1);
    let mark = fold.meter.counted(MARK).bound;
    // A picture is kept whole or not at all, but the mark in its place may cost more than it did.
    let least =
        |leaf: &Leaf| if leaf.segment == Segment::Media { mark } else { leaf.cost.min(mark) };
    let room =
        allowance.checked_sub(fixed).filter(|&room| room >= leaves.iter().map(least).sum())?;
    let mut claims: Vec<_> = leaves
        .iter()
        .map(|leaf| {
            let among = leaves.iter().filter(|other| other.segment == leaf.segment);
            let cap = fold
                .limits
                .get(&leaf.segment)
                .and_then(|limit| limit.cap)
                .map(|cap| (cap / among.count()).max(least(leaf)));
            let priority = i32::from(leaf.segment == Segment::User);
            Claim {
                want: leaf.cost.max(least(leaf)),
                limit: Limit { floor: least(leaf), cap, priority },
            }
        })
        .collect();
    for ((claim, given), leaf) in allocate(room, &claims).into_iter().enumerate().zip(&leaves) {
        if leaf.segment == Segment::Media {
            claims[claim].want = if given < leaf.cost { mark } else { claims[claim].want };
            claims[claim].limit.floor = claims[claim].want;
        }
    }
    let mut recent = Recent { start: step.start, cost: fixed, ..Recent::default() };
    let slicer = fold.slicer();
    for (leaf, given) in leaves.iter().zip(allocate(room, &claims)) {
        let handle = fold.handle.item(leaf.item);
        let text = match &leaf.part.content {
            _ if given >= leaf.cost => None,
            Content::Media(media) => Some(Cut::mark(
                &media.mime.chars().take(24).collect::<String>(),
                handle,
                fold.recall_tool,
            )),
            _ => leaf
                .part
                .as_text()
                .map(|text| fold.cut(&slicer, text, handle, fold.meter.within(given))),
        };
        recent.add([(
            leaf.segment,
            text.as_ref().map_or(leaf.cost, |text| fold.meter.text(text).bound),
        )]);
        recent.cuts.extend(text.map(|text| Cut { message: leaf.message, leaf: leaf.index, text }));
    }
    Some(recent)
}

/// The words that say what the agent is after: its last reply, and the user's last request.
pub(super) fn focus(history: &[Message<'_>]) -> String {
    let reply = history.iter().rev().skip_while(|message| message.role != Role::Assistant);
    let reply = reply.take_while(|message| message.role == Role::Assistant);
    let mut focus = String::new();
    for message in reply.chain(history.iter().rfind(|message| is_typed(message))) {
        let arguments = message.calls().map(|call| &*call.arguments);
        for text in message.parts.iter().filter_map(Part::as_text).chain(arguments).take(8) {
            focus.extend([&text[..text.floor_char_boundary(500)], "\n"]);
        }
    }
    focus
}
