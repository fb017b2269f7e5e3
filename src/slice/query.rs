//! Finds and ranks the rows of a document that match a query.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use regex::bytes::{Regex, RegexBuilder};

use super::document::{Document, Span};
use super::is_compound;
use crate::search::{is_stop_word, rarity, word_terms, words};

/// Bounds the words remembered, and the rows kept for terms that are everywhere.
const MEMORY: usize = 1 << 16;
/// A query of more words than this is a description, in which a word may be a name by chance.
const SHORT: usize = 12;

/// A regular expression or literal that cannot be searched for.
#[derive(Debug, thiserror::Error)]
#[error("cannot search for `{pattern}`: {reason}")]
pub struct PatternError {
    pattern: String,
    reason: regex::Error,
}

/// A regular expression over lines. Its clones share what it has compiled.
#[derive(Clone)]
pub(crate) struct Pattern(Arc<Regex>);

impl Pattern {
    pub fn new(pattern: &str) -> Result<Self, PatternError> {
        let built = RegexBuilder::new(pattern).multi_line(true).crlf(true).build();
        Ok(Self(built.map_err(|reason| PatternError { pattern: pattern.into(), reason })?.into()))
    }
}

#[derive(Default)]
pub(crate) struct Query {
    /// The words as given, in lower case.
    phrase: String,
    /// The words as written, which may be names.
    names: HashSet<String>,
    /// The same split only at spaces, for names such as `empty?` and `do-build`.
    spelled: HashSet<String>,
    terms: HashMap<String, usize>,
    /// Which pairs of bytes start a term. A word without one need not be stemmed.
    openings: Vec<bool>,
    pub patterns: Vec<Pattern>,
}

/// How surely a query asks for a definition, from least to most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Asked {
    No,
    /// The name is a word of a sentence, perhaps by chance.
    Perhaps,
    InOtherCase,
    /// The name is a part of a longer one, as `quantize` is of `Decimal.quantize`.
    InPart,
    Exactly,
}

/// A row that matches.
pub(crate) struct Hit {
    pub row: Span,
    /// Where its rarest match starts.
    pub at: usize,
    pub score: f32,
    pub is_pattern: bool,
}

impl Query {
    pub fn add_words(&mut self, text: &str) {
        self.phrase = text.trim().to_lowercase();
        let bare =
            text.split_whitespace().map(|word| word.trim_matches(['`', '"', '\'', ',', '(', ')']));
        self.spelled.extend(bare.map(str::to_owned));
        let only_stop_words = words(text).all(|(_, word)| is_stop_word(&word.to_lowercase()));
        // After a dot, a stop word is a name, as in `Promise.then`.
        let dotted = words(text).filter(|(at, _)| text[..*at].ends_with('.'));
        let dotted: HashSet<_> = dotted.map(|(_, word)| word).collect();
        for (_, word) in words(text) {
            let lower = word.to_lowercase();
            if only_stop_words {
                self.add_term(&lower);
            } else if is_stop_word(&lower) && !dotted.contains(word) {
                self.spelled.remove(word);
                continue;
            }
            self.names.insert(word.to_owned());
            word_terms(word, |term| self.add_term(term));
        }
    }

    fn add_term(&mut self, term: &str) {
        let next = self.terms.len();
        self.terms.entry(term.to_owned()).or_insert(next);
        self.openings.resize(1 << 14, false);
        match *term.as_bytes() {
            [first, second, ..] => self.openings[pair(first, second)] = true,
            [only] => (0..128).for_each(|second| self.openings[pair(only, second)] = true),
            [] => {}
        }
    }

    fn may_match(&self, word: &str) -> bool {
        let opens = |two: &[u8]| self.openings[pair(two[0], two[1])];
        !self.terms.is_empty()
            && (word.len() == 1 || !word.is_ascii() || word.as_bytes().windows(2).any(opens))
    }

    /// The query's terms that `word` holds.
    fn terms_in(&self, word: &str) -> Vec<usize> {
        let mut found = Vec::new();
        if self.may_match(word) {
            word_terms(word, |term| found.extend(self.terms.get(term)));
            if found.is_empty() {
                found.extend(self.terms.get(&word.to_lowercase()));
            }
        }
        found
    }

    /// Whether there is nothing to look for.
    pub fn is_empty(&self) -> bool {
        self.terms.is_empty() && self.patterns.is_empty()
    }

    /// The words of `text` that hold a term, up to a number for each term, with spaces between.
    #[cfg(feature = "map")]
    pub fn matching_words(&self, text: &str) -> String {
        let mut known = HashMap::<&str, Vec<usize>>::default();
        let mut counts = vec![0; self.terms.len()];
        let mut found = String::new();
        let text = if self.terms.is_empty() { "" } else { text };
        for (_, word) in words(text).filter(|(_, word)| self.may_match(word)) {
            let terms = known.entry(word).or_insert_with(|| self.terms_in(word));
            if terms.iter().any(|&term| counts[term] < 32) {
                terms.iter().for_each(|&term| counts[term] += 1);
                found.extend([word, " "]);
            }
        }
        found
    }

    /// Whether the query holds `word` as it is written.
    pub fn mentions(&self, word: &str) -> bool {
        self.names.contains(word)
    }

    /// How surely the query asks for the definition called `name`.
    pub fn asks_for(&self, name: &str) -> Asked {
        // Spaces do not count, so that `operator ==` is `operator==`.
        let letters = |text| {
            str::bytes(text).filter(|&byte| byte != b' ').map(|byte| byte.to_ascii_lowercase())
        };
        let is_spelled = self.spelled.contains(name);
        if name.is_empty() {
            Asked::No
        } else if !is_spelled && !self.mentions(name) {
            match letters(&self.phrase).eq(letters(name)) {
                true if name.contains(|c: char| c.is_ascii_punctuation() && c != '_') => {
                    Asked::Exactly
                }
                true => Asked::InOtherCase,
                false => Asked::No,
            }
        } else if self.names.len() > SHORT {
            if is_compound(name) { Asked::Perhaps } else { Asked::No }
        } else if self.names.len() > 2 && !is_compound(name) {
            Asked::Perhaps
        } else if is_spelled {
            Asked::Exactly
        } else {
            Asked::InPart
        }
    }

    /// How well the words of `name` match, from 0 to 1.
    pub fn overlap(&self, name: &str) -> f32 {
        let (mut all, mut matching) = (0.0, 0.0);
        if words(name).any(|(_, word)| self.may_match(word)) {
            for term in crate::search::terms(name) {
                all += 1.0;
                matching += f32::from(self.terms.contains_key(&term));
            }
        }
        matching / f32::max(all, 1.0)
    }

    /// The matching rows, best first; of equals, the first in the text.
    pub fn find(&self, document: &Document, budget: usize) -> Vec<Hit> {
        let enough = budget.clamp(1000, MEMORY * 4);
        let mut hits = self.find_words(document, enough);
        let scores: HashMap<_, _> = hits.iter().map(|hit| (hit.row.start, hit.score)).collect();
        let best = hits.iter().map(|hit| hit.score).fold(1.0, f32::max);
        for Pattern(regex) in &self.patterns {
            let (mut from, mut rows) = (0, Vec::new());
            while from < document.len() && rows.len() < enough {
                let Some(found) = regex.find_at(document.text().as_bytes(), from) else {
                    break;
                };
                let at = document.text().floor_char_boundary(found.start());
                let row = document.row_around(at);
                from = row.end.max(found.end()).max(from + 1);
                rows.push((row, at));
            }
            let base = best * (2.0 + 1.0 / rows.len() as f32);
            hits.extend(rows.into_iter().map(|(row, at)| {
                let score = base + scores.get(&row.start).unwrap_or(&0.0);
                Hit { row, at, score, is_pattern: true }
            }));
        }
        hits.sort_by(|a, b| b.score.total_cmp(&a.score));
        hits
    }

    /// Scores rows by the rarity of their terms. Of rows with the same terms, keeps `enough`.
    fn find_words(&self, document: &Document, enough: usize) -> Vec<Hit> {
        if self.terms.is_empty() {
            return Vec::new();
        }
        let mut known = HashMap::<&str, Vec<usize>>::default();
        let mut holders = vec![0; self.terms.len()];
        let mut alike = HashMap::<u64, usize>::default();
        let (mut rows, mut kept, mut found) = (0, Vec::new(), Vec::new());
        for row in document.rows_from(0) {
            rows += 1;
            found.clear();
            for (at, word) in words(document.get(&row)).filter(|(_, word)| self.may_match(word)) {
                let terms = known.entry(word).or_insert_with(|| self.terms_in(word));
                found.extend(terms.iter().map(|&term| (term, row.start + at)));
            }
            if known.len() > MEMORY {
                known.clear();
            }
            if found.is_empty() {
                continue;
            }
            found.sort_unstable();
            found.dedup_by_key(|(term, _)| *term);
            found.iter().for_each(|&(term, _)| holders[term] += 1);
            let mut is_new = || {
                let key = found.iter().fold(0_u64, |key, &(term, _)| {
                    key.wrapping_mul(1_000_003).wrapping_add(term as u64 + 1)
                });
                *alike.entry(key).and_modify(|count| *count += 1).or_insert(1) <= enough
            };
            if found.iter().any(|&(term, _)| holders[term] <= enough / 8)
                || (kept.len() < MEMORY + enough && is_new())
            {
                kept.push((row, found.clone()));
            }
        }
        let score = |(row, found): (Span, Vec<(usize, usize)>)| {
            let mut score: f32 = found.iter().map(|&(term, _)| rarity(holders[term], rows)).sum();
            if self.names.len() <= SHORT && document.get(&row).to_lowercase().contains(&self.phrase)
            {
                score *= 1.5;
            }
            let at = found
                .iter()
                .min_by_key(|&&(term, _)| holders[term])
                .map_or(row.start, |rarest| rarest.1);
            Hit { row: document.row_around(at), at, score, is_pattern: false }
        };
        kept.into_iter().map(score).collect()
    }
}

/// An index for two bytes that ignores the case of letters.
fn pair(first: u8, second: u8) -> usize {
    (usize::from(first & 0x7f | 0x20) << 7) | usize::from(second & 0x7f | 0x20)
}
