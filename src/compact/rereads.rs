//! Among the recent turns, a second read of a file becomes a reference or a difference.
//!
//! Both reads are among the turns that stay, so the text referred to is always in the request.

use std::ops::Range;

use foldhash::HashMap;
use similar::TextDiff;

use super::Fold;
use crate::conversation::{Action, Call, Calls, Content, Cut, Part, items};
use crate::slice::numbered_line;

/// Longer reads are not compared, since a difference can take quadratic time.
const MAX_LINES: usize = 4000;

struct Read<'f> {
    text: &'f str,
    message: usize,
    leaf: usize,
    item: usize,
}

/// The earliest read so far for each way of asking, while steps are added from last to first.
#[derive(Default)]
pub(super) struct Rereads<'f> {
    later: HashMap<(&'f str, &'f str), Read<'f>>,
    /// How many items come before the steps that were added.
    items_before: Option<usize>,
}

impl<'f> Rereads<'f> {
    /// Adds `step` before the others. Returns the cuts that its reads allow in later steps, each
    /// with the tokens that it saves and the tokens that it replaces. The last step is never cut.
    pub fn before(
        &mut self,
        fold: &Fold<'f>,
        step: Range<usize>,
        last: bool,
    ) -> Vec<(Cut, usize, usize)> {
        let messages = &fold.history[step.clone()];
        let through = self.items_before.unwrap_or_else(|| items(fold.history).count());
        let before = *self.items_before.insert(through - items(messages).count());
        let (calls, mut cuts, mut reads) = (Calls::of(messages), Vec::new(), Vec::new());
        for (number, (at, index), part) in items(messages).filter(|_| !last) {
            let Content::Result(result) = &part.content else { continue };
            let Some(call) =
                calls.call(messages, (at, index)).filter(|call| Action::of(call).shows().is_some())
            else {
                continue;
            };
            let [Part { content: Content::Text(text), .. }] = &result.parts[..] else { continue };
            let key = (&*call.name, &*call.arguments);
            cuts.extend(
                self.later.remove(&key).and_then(|later| shorten(fold, call, text, &later)),
            );
            let leaf = messages[at].parts[..index].iter().flat_map(Part::leaves).count();
            if !fold.pinned[step.start + at] {
                reads.push((
                    key,
                    Read { text, message: step.start + at, leaf, item: before + number },
                ));
            }
        }
        self.later.extend(reads);
        cuts
    }
}

fn shorten(
    fold: &Fold<'_>,
    call: &Call<'_>,
    earlier: &str,
    later: &Read<'_>,
) -> Option<(Cut, usize, usize)> {
    let mark = |what: &str| {
        Cut::mark(
            &format!("a read that {what} the previous {} call with these arguments", call.name),
            fold.handle.item(later.item),
            fold.recall_tool,
        )
    };
    let plain = |text: &str| -> Option<String> {
        let lines = text.lines().map(|line| numbered_line(line).map_or(line, |(_, code)| code));
        (text.lines().count() <= MAX_LINES).then(|| lines.flat_map(|line| [line, "\n"]).collect())
    };
    let text = if earlier == later.text {
        mark("gave the same as")
    } else {
        let (old, new) = (plain(earlier)?, plain(later.text)?);
        let difference =
            TextDiff::from_lines(&old, &new).unified_diff().context_radius(2).to_string();
        format!("{}\n{difference}", mark("differs as follows from"))
    };
    let (whole, short) = (fold.meter.text(later.text).bound, fold.meter.text(&text).bound);
    (short * 2 < whole)
        .then(|| (Cut { message: later.message, leaf: later.leaf, text }, whole - short, whole))
}
