//! Ranks the passages of a history for a query.

use aho_corasick::{AhoCorasick, MatchKind};
use foldhash::{HashMap, HashSet};

use super::{NO_MATCH, Readable};
use crate::archive::unescaped_words;
use crate::search::{IndexBuilder, terms, word_terms};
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
        (rest, line) = (after, line + memchr::memchr_iter(b'\n', text.as_bytes()).count());
        (!text.is_empty()).then_some(passage)
    })
}

/// Tells which words hold a term of a query. Indexing those alone ranks as indexing all would.
struct Sieve<'t> {
    terms: HashSet<String>,
    /// How each term starts. A word with none of these need not be stemmed.
    openings: Option<AhoCorasick>,
    known: HashMap<&'t str, bool>,
}

impl<'t> Sieve<'t> {
    fn new(query: &str) -> Self {
        let terms: HashSet<_> = terms(query).into_iter().filter(|term| !term.is_empty()).collect();
        // Stemming may change the last two letters.
        let openings =
            terms.iter().map(|term| &term.as_bytes()[..term.len().saturating_sub(2).clamp(1, 3)]);
        let mut builder = AhoCorasick::builder();
        builder.ascii_case_insensitive(true).match_kind(MatchKind::LeftmostFirst);
        let openings = builder.build(openings).ok();
        Self { terms, openings, known: HashMap::default() }
    }

    /// Puts the words of `text` that hold a term in `matching`, and counts all of its words.
    fn sift(&mut self, text: &'t str, matching: &mut String) -> usize {
        let opening = |from: usize| match &self.openings {
            Some(all) => all.find(&text[from..]).map_or(usize::MAX, |found| from + found.start()),
            None => from,
        };
        let (mut length, mut next, is_ascii) = (0, opening(0), text.is_ascii());
        for (at, word) in unescaped_words(text) {
            length += 1;
            if next < at {
                next = opening(at);
            }
            let holds = || {
                let mut found = false;
                word_terms(word, |term| found |= self.terms.contains(term));
                found
            };
            let may_hold = next < at + word.len() || !(is_ascii || word.is_ascii());
            if may_hold && *self.known.entry(word).or_insert_with(holds) {
                matching.extend([word, " "]);
            }
        }
        length
    }
}

/// The best passages within `budget`, best first, each under the handle of its item.
pub(crate) fn search(
    items: &[Readable<'_>],
    query: &str,
    budget: usize,
    counter: &dyn Counter,
) -> String {
    // Newest first, so that of equal passages the newest is kept and ranks higher.
    let mut seen = HashSet::default();
    let originals = items.iter().rev().filter(|item| !super::tool::is_recall(&item.source));
    let passages: Vec<_> = originals
        .flat_map(split)
        .filter(|passage| seen.insert((passage.item.conversation, passage.text)))
        .collect();
    let mut index = IndexBuilder::new([1.0]);
    let (mut sieve, mut matching) = (Sieve::new(query), String::new());
    for passage in &passages {
        matching.clear();
        let length = sieve.sift(passage.text, &mut matching);
        index.add_excerpt([&matching], [length]);
    }
    let (mut out, mut used) = (String::new(), 0);
    for hit in index.build().search(query, MOST_HITS) {
        let Passage { item, line, text } = &passages[hit.document];
        let block = format!(
            "[{} {}, from line {line}{}]\n{}\n\n",
            item.handle,
            item.source,
            item.conversation.map(|name| format!(", conversation {name}")).unwrap_or_default(),
            text.trim_end()
        );
        match counter.count_up_to(&block, budget.saturating_sub(used + 1)) {
            Some(tokens) => (out, used) = (out + &block, used + tokens + 1),
            None if out.is_empty() => return counter.prefix(&block, budget).into(),
            None => break,
        }
    }
    counter.prefix(if out.is_empty() { NO_MATCH } else { out.trim_end() }, budget).into()
}
