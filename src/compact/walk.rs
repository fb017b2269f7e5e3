//! Finds the fold point by adding up tokens and images, and nothing else.
//!
//! A point depends only on what comes before it, so a history that grows keeps its points and the
//! fitted prefix stays as it was.

use super::{MIN_ROOM, share};
use crate::conversation::{Content, Message, Part, Role, Steps};

/// How much of the room beyond the pinned part a fold fills.
const LOW_MARK: f64 = 0.55;
/// A last step up to this share of the room stays whole, and raises the low mark to make that so.
const LARGEST_STEP: f64 = 0.8;
/// The share that the record gets beside such a step, as far as the highest mark allows.
const BESIDE_STEP: f64 = 0.3;
const HIGHEST_MARK: f64 = 0.95;

/// The end of a request that would exceed its budget.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Point {
    /// The number of messages in that request.
    pub at: usize,
    /// The budget that held there.
    pub budget: usize,
    /// The tokens that no fold may cut.
    pub pinned: usize,
    /// The tokens that the fold may spend beyond those.
    pub room: usize,
    /// How many folds there have been, this one included.
    pub number: usize,
}

/// The last fold point. `fixed` is what stands outside the history, `opening` what stands in it
/// only until the first fold, and `budget_at` gives the budget for a request of so many messages.
pub(crate) fn walk(
    history: &[Message<'_>],
    costs: &[usize],
    is_pinned: &[bool],
    (fixed, opening): (usize, usize),
    most_images: usize,
    budget_at: impl Fn(usize) -> usize,
) -> Option<Point> {
    let steps = Steps::of(history);
    let (mut total, mut pinned, mut step) = (fixed + opening, fixed, 0);
    let (mut images, mut pinned_images, mut step_images) = (0, 0, 0);
    let mut last: Option<Point> = None;
    for at in 1..=history.len() {
        let (cost, shown) = (costs[at - 1], history[at - 1].images());
        if steps.starts_reply(at - 1) {
            (step, step_images) = (0, 0);
        }
        (total, images) = (total + cost, images + shown);
        if is_pinned[at - 1] {
            (pinned, pinned_images) = (pinned + cost, pinned_images + shown);
        } else {
            (step, step_images) = (step + cost, step_images + shown);
        }
        let budget = budget_at(at);
        let is_over = total > budget || images > most_images.max(pinned_images);
        if is_over && (steps.ends_request(at) || at == history.len()) {
            let room = low_mark(budget.saturating_sub(pinned), step);
            last = Some(Point {
                at,
                budget,
                pinned,
                room,
                number: last.map_or(1, |last| last.number + 1),
            });
            total = pinned + room;
            let (in_last_step, in_all) = kept_images(most_images, pinned_images);
            images = images.min(pinned_images + step_images.min(in_last_step).max(in_all));
        }
    }
    last
}

/// How many images a fold keeps beside the `pinned` ones: in its last step, and otherwise in all.
pub(super) fn kept_images(most: usize, pinned: usize) -> (usize, usize) {
    let free = most.saturating_sub(pinned);
    (free, free / 2)
}

fn low_mark(room: usize, last_step: usize) -> usize {
    let whole = Some(last_step).filter(|&step| step <= share(room, LARGEST_STEP));
    let with_step =
        whole.map_or(0, |step| (step + share(room, BESIDE_STEP)).min(share(room, HIGHEST_MARK)));
    share(room, LOW_MARK).max(with_step).max(room.min(MIN_ROOM))
}

/// Which messages no fold may drop: those that change the tool set, and those that hold one of
/// `pins`, each with the call or the results that belong to it.
pub(crate) fn pinned(history: &[Message<'_>], pins: &[String]) -> Vec<bool> {
    let holds = |text: &str| pins.iter().any(|pin| text.contains(pin));
    let is_pinned = |message: &Message<'_>| {
        let sets_tools = message.role == Role::System
            && message
                .has(|content| matches!(content, Content::Tools(_) | Content::ToolReference(_)));
        // A record repeats pinned words, and must not be pinned for it.
        let texts = || {
            message
                .leaves()
                .filter_map(Part::as_text)
                .filter(|text| crate::conversation::Stamp::parse(text).is_none())
        };
        sets_tools
            || (!pins.is_empty()
                && (texts().any(holds) || message.calls().any(|call| holds(&call.arguments))))
    };
    let mut pinned: Vec<bool> = history.iter().map(is_pinned).collect();
    if pinned.contains(&true) {
        let steps = Steps::of(history);
        let mut start = 0;
        for end in
            (1..=history.len()).filter(|&gap| steps.ends_request(gap) || gap == history.len())
        {
            let binds = |at: usize| {
                pinned[at] && (history[at].role == Role::Assistant || history[at].has_result())
            };
            if (start..end).any(binds) {
                pinned[start..end].fill(true);
            }
            start = end;
        }
    }
    pinned
}
