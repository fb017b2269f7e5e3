//! The terms under which entries are indexed.

use std::ops::Range;

use foldhash::HashMap;

use super::Entry;
use crate::search::{word_terms, words};

/// A longer term is encoded data, which would only swell the index.
const LONGEST_TERM: usize = 80;
/// Past this many distinct words a text is a table or a log, whose bare numbers would be most of the index.
const MOST_WITH_NUMBERS: usize = 100_000;

impl Entry<'_> {
    /// The distinct [search terms](crate::search::terms) of its texts.
    pub fn terms(&self) -> Vec<String> {
        Indexer::default().list(self).split_terminator(' ').map(Into::into).collect()
    }
}

/// Lists the terms of one entry after another. A history repeats its words, so each is split and
/// stemmed once.
#[derive(Default)]
pub(super) struct Indexer<'t> {
    /// For each word, the last entry that had it and its terms as a range of `ids`.
    words: HashMap<&'t str, (usize, Range<usize>)>,
    ids: Vec<usize>,
    known: HashMap<Box<str>, usize>,
    /// For each term, the last entry that had it and its place in `spellings`.
    terms: Vec<(usize, Range<usize>)>,
    spellings: String,
    entries: usize,
}

impl<'t> Indexer<'t> {
    /// The distinct terms of `entry`, with spaces between them.
    pub fn list(&mut self, entry: &Entry<'t>) -> String {
        self.entries += 1;
        let (mut list, mut distinct) = (String::new(), 0);
        for (_, word) in entry.texts.iter().flat_map(|text| unescaped_words(text)) {
            let is_bulk =
                distinct >= MOST_WITH_NUMBERS && word.bytes().all(|it| it.is_ascii_digit());
            if is_bulk || word.len() > 4 * LONGEST_TERM {
                continue;
            }
            let ids = match self.words.get_mut(word) {
                Some((last, _)) if *last == self.entries => continue,
                Some((last, ids)) => {
                    *last = self.entries;
                    ids.clone()
                }
                None => self.learn(word),
            };
            distinct += 1;
            for &id in &self.ids[ids] {
                let (last, spelling) = &mut self.terms[id];
                if std::mem::replace(last, self.entries) != self.entries {
                    list.extend([&self.spellings[spelling.clone()], " "]);
                }
            }
        }
        list.pop();
        list
    }

    fn learn(&mut self, word: &'t str) -> Range<usize> {
        let start = self.ids.len();
        word_terms(word, |term| {
            if (1..=LONGEST_TERM).contains(&term.len()) {
                self.ids.push(*self.known.entry(term.into()).or_insert_with(|| {
                    let at = self.spellings.len();
                    self.spellings.push_str(term);
                    self.terms.push((0, at..self.spellings.len()));
                    self.terms.len() - 1
                }));
            }
        });
        self.words.insert(word, (self.entries, start..self.ids.len()));
        start..self.ids.len()
    }
}

/// The words of `text`. In JSON an escaped line break joins the word after it, so a word behind a
/// backslash is given both with and without that letter.
pub(crate) fn unescaped_words(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let (mut words, mut bare) = (words(text), None);
    std::iter::from_fn(move || {
        bare.take().or_else(|| {
            let (at, word) = words.next()?;
            if text[..at].ends_with('\\') {
                let rest = word.strip_prefix(['n', 'r', 't']).filter(|rest| !rest.is_empty());
                bare = rest.map(|rest| (at + 1, rest));
            }
            Some((at, word))
        })
    })
}
