//! Narrows a search to the entries that are worth reading.

use foldhash::{HashMap, HashSet};

use super::{ArchiveError, Store};
use crate::search::{rarity, terms};

const MOST_TERMS: usize = 64;
/// A term with more holders than this says little, and only its newest count.
const MOST_HOLDERS: usize = 2000;
const MOST_ENTRIES: usize = 200;
const MOST_CONVERSATIONS: usize = 12;

/// The entries that an index offers for a query.
#[derive(Default)]
pub(crate) struct Candidates {
    /// The best first.
    pub conversations: Vec<String>,
    pub keys: HashSet<String>,
}

impl Store {
    /// The entries that hold the most and the rarest terms of `query`; `None` without an index.
    pub fn candidates(
        &self,
        conversation: Option<&str>,
        query: &str,
    ) -> Result<Option<Candidates>, ArchiveError> {
        let (mut terms, mut seen) = (terms(query), HashSet::default());
        terms.retain(|term| !term.is_empty() && seen.insert(term.clone()));
        // Each entry's score, and its place among the newest.
        let mut scores = HashMap::<_, (f32, usize)>::default();
        for term in terms.iter().take(MOST_TERMS) {
            let holders = self.archive.holders(&self.scope, conversation, term, MOST_HOLDERS)?;
            let Some(holders) = holders else { return Ok(None) };
            let weight = rarity(holders.len(), 2 * MOST_HOLDERS);
            for (age, holder) in holders.into_iter().enumerate() {
                scores.entry(holder).or_insert((0.0, age)).0 += weight;
            }
        }
        let mut ranked: Vec<_> = scores.into_iter().collect();
        ranked.sort_unstable_by(|(a, (a_score, a_age)), (b, (b_score, b_age))| {
            b_score.total_cmp(a_score).then((a_age, a).cmp(&(b_age, b)))
        });
        let mut best = Candidates::default();
        for ((conversation, key), _) in ranked.into_iter().take(MOST_ENTRIES) {
            if best.conversations.len() < MOST_CONVERSATIONS
                && !best.conversations.contains(&conversation)
            {
                best.conversations.push(conversation);
            }
            best.keys.insert(key);
        }
        Ok(Some(best))
    }
}
