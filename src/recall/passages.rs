//! Ranks the passages of a history for a query.

use foldhash::HashSet;

use super::Readable;
use crate::conversation::Handle;
use crate::search::IndexBuilder;
use crate::tokens::Counter;

/// About how long a passage is.
const PASSAGE_BYTES: usize = 500;
const MOST_HITS: usize = 50;

struct Passage<'t> {
    item: &'t Readable<'t>,
    line: usize,
    text: &'t str,
}

/// Splits at the end of a line, or in one enormous line at a space or a comma.
fn split<'t>(item: &'t Readable<'t>) -> impl Iterator<Item = Passage<'t>> {
    let (mut rest, mut line) = (&*item.text, 1);
    std::iter::from_fn(move || {
        let (least, most) =
            (rest.ceil_char_boundary(PASSAGE_BYTES), rest.ceil_char_boundary(2 * PASSAGE_BYTES));
        let slack = &rest[least..most];
        let gap = slack
            .find('\n')
            .or_else(|| slack.find("\\n").map(|at| at + 1))
            .or_else(|| slack.rfind([' ', ',']).filter(|_| most < rest.len()));
        let (text, after) = rest.split_at(gap.map_or(most, |at| least + at + 1));
        let passage = Passage { item, line, text };
        (rest, line) = (after, line + text.matches('\n').count());
        (!text.is_empty()).then_some(passage)
    })
}

/// The best passages within `budget`, best first, each under the handle of its item.
pub(super) fn search(
    items: &[Readable<'_>],
    query: &str,
    whole: Handle,
    budget: usize,
    counter: &dyn Counter,
) -> String {
    // Newest first, so that of equal passages the newest is kept and ranks higher.
    let mut seen = HashSet::default();
    let originals = items.iter().rev().filter(|item| !super::tool::is_recall(&item.source));
    let passages: Vec<_> =
        originals.flat_map(split).filter(|passage| seen.insert(passage.text)).collect();
    let mut index = IndexBuilder::new([1.0]);
    for passage in &passages {
        // In a call's arguments, an escaped line break would join the word after it.
        index.add([&passage.text.replace("\\n", " ").replace("\\t", " ")]);
    }
    let (mut out, mut used) = (String::new(), 0);
    for hit in index.build().search(query, MOST_HITS) {
        let Passage { item, line, text } = &passages[hit.document];
        let block = format!(
            "[{} {}, from line {line}]\n{}\n\n",
            whole.item(item.number),
            item.source,
            text.trim_end()
        );
        match counter.count_up_to(&block, budget.saturating_sub(used + 1)) {
            Some(tokens) => (out, used) = (out + &block, used + tokens + 1),
            None if out.is_empty() => return counter.prefix(&block, budget).into(),
            None => break,
        }
    }
    counter
        .prefix(
            if out.is_empty() { "Nothing in the originals matches." } else { out.trim_end() },
            budget,
        )
        .into()
}
