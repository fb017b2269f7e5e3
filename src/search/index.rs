//! BM25 over documents with weighted fields.

use foldhash::HashMap;

use super::{terms, word_terms, words};

/// How soon more uses of a term stop adding to a score.
const SATURATION: f32 = 1.2;
/// How much a long field is discounted.
const LENGTH_DISCOUNT: f32 = 0.75;

/// Collects documents of `FIELDS` fields each for an [`Index`].
#[derive(Debug)]
pub struct IndexBuilder<const FIELDS: usize> {
    weights: [f32; FIELDS],
    ids: HashMap<String, usize>,
    /// The terms of each word seen, because stemming is most of the work.
    known_words: HashMap<String, Vec<usize>>,
    /// For each term, the documents that hold it and how often in each field.
    uses: Vec<Vec<(usize, [f32; FIELDS])>>,
    lengths: Vec<[f32; FIELDS]>,
}

/// Ranks documents against a query. The same documents and query give the same order.
#[derive(Clone, Debug, Default)]
pub struct Index {
    ids: HashMap<String, usize>,
    scores: Vec<Vec<Match>>,
    len: usize,
}

/// A document that shares a term with the query.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Match {
    /// The document's position in the order of adding.
    pub document: usize,
    /// Higher is better. Comparable only within one search.
    pub score: f32,
}

impl<const FIELDS: usize> IndexBuilder<FIELDS> {
    /// Starts an index in which a term counts by the weight of the field that holds it.
    pub fn new(weights: [f32; FIELDS]) -> Self {
        let (ids, known_words) = Default::default();
        Self { weights, ids, known_words, uses: Vec::new(), lengths: Vec::new() }
    }

    /// Adds a document and returns its position.
    pub fn add(&mut self, fields: [&str; FIELDS]) -> usize {
        let document = self.lengths.len();
        let mut lengths = [0.0; FIELDS];
        for (field, text) in fields.into_iter().enumerate() {
            for (_, word) in words(text) {
                if !self.known_words.contains_key(word) {
                    self.learn(word);
                }
                for &id in &self.known_words[word] {
                    let uses = &mut self.uses[id];
                    let earlier = uses.pop_if(|(last, _)| *last == document);
                    let mut counts = earlier.map_or([0.0; FIELDS], |(_, counts)| counts);
                    counts[field] += 1.0;
                    lengths[field] += 1.0;
                    uses.push((document, counts));
                }
            }
        }
        self.lengths.push(lengths);
        document
    }

    /// Adds a document of which only the words that can match are given, with each field's real
    /// length in any unit.
    pub(crate) fn add_excerpt(&mut self, fields: [&str; FIELDS], lengths: [usize; FIELDS]) {
        let document = self.add(fields);
        self.lengths[document] = lengths.map(|length| length.max(1) as f32);
    }

    fn learn(&mut self, word: &str) {
        let mut ids = Vec::new();
        word_terms(word, |term| {
            let next = self.ids.len();
            ids.push(*self.ids.entry(term.to_owned()).or_insert(next));
        });
        self.uses.resize_with(self.ids.len(), Vec::new);
        self.known_words.insert(word.to_owned(), ids);
    }

    /// Scores every term in every document, so that a search only adds.
    pub fn build(self) -> Index {
        let len = self.lengths.len();
        let average: [f32; FIELDS] = std::array::from_fn(|field| {
            self.lengths.iter().map(|lengths| lengths[field]).sum::<f32>().max(1.0) / len as f32
        });
        let score_term = |uses: Vec<(usize, [f32; FIELDS])>| {
            let rarity = rarity(uses.len(), len);
            let score_use = |(document, counts): (usize, [f32; FIELDS])| {
                let in_field = |field: usize| {
                    let length = self.lengths[document][field] / average[field];
                    self.weights[field] * counts[field] / (1.0 + LENGTH_DISCOUNT * (length - 1.0))
                };
                let count: f32 = (0..FIELDS).map(in_field).sum();
                Match {
                    document,
                    score: rarity * count * (SATURATION + 1.0) / (count + SATURATION),
                }
            };
            uses.into_iter().map(score_use).collect()
        };
        Index { scores: self.uses.into_iter().map(score_term).collect(), ids: self.ids, len }
    }
}

impl Index {
    /// The best `limit` documents for `query`, best first; of equals, the one added first.
    pub fn search(&self, query: &str, limit: usize) -> Vec<Match> {
        let mut ids: Vec<_> = terms(query).iter().filter_map(|term| self.ids.get(term)).collect();
        ids.sort_unstable();
        ids.dedup();
        let mut totals = vec![0.0; self.len];
        for found in ids.into_iter().flat_map(|&id| &self.scores[id]) {
            totals[found.document] += found.score;
        }
        best(totals, limit)
    }

    /// As [`search`](Self::search), for a query in which each word has several readings: terms with
    /// their weights, the word's own first. A document scores a word by its best reading.
    pub(crate) fn search_readings<'t>(
        &self,
        words: impl Iterator<Item = Vec<(&'t str, f32)>>,
        limit: usize,
    ) -> Vec<Match> {
        let holders = |term: &str| self.ids.get(term).map_or(&[][..], |&id| &self.scores[id]);
        let (mut totals, mut word) = (vec![0.0; self.len], vec![0.0_f32; self.len]);
        for readings in words {
            let own = rarity(readings.first().map_or(0, |first| holders(first.0).len()), self.len);
            for (term, weight) in readings {
                // A rare reading of a common word says no more than the word does.
                let holders = holders(term);
                let weight = weight * (own / rarity(holders.len(), self.len)).min(1.0);
                for found in holders {
                    let score = &mut word[found.document];
                    *score = score.max(weight * found.score);
                }
            }
            for (total, score) in totals.iter_mut().zip(&mut word) {
                *total += std::mem::take(score);
            }
        }
        best(totals, limit)
    }

    /// Every term that some document holds, in no order.
    pub(crate) fn terms(&self) -> impl Iterator<Item = &str> {
        self.ids.keys().map(String::as_str)
    }
}

fn best(totals: Vec<f32>, limit: usize) -> Vec<Match> {
    let scored = totals.into_iter().enumerate().filter(|&(_, score)| score > 0.0);
    let mut found: Vec<_> = scored.map(|(document, score)| Match { document, score }).collect();
    let order =
        |a: &Match, b: &Match| b.score.total_cmp(&a.score).then(a.document.cmp(&b.document));
    if limit < found.len() {
        found.select_nth_unstable_by(limit, order);
        found.truncate(limit);
    }
    found.sort_unstable_by(order);
    found
}

/// The weight of a term that `holders` of `total` documents hold: BM25's inverse frequency.
pub(crate) fn rarity(holders: usize, total: usize) -> f32 {
    (1.0 + (total.saturating_sub(holders) as f32 + 0.5) / (holders as f32 + 0.5)).ln()
}
