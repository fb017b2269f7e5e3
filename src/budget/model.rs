//! What is known about each model: limits, counter and prices.

use crate::conversation::{Family, Lineage};
use crate::tokens::Tokenizer;

const TABLE: &str = include_str!("models.tsv");

/// Output tokens set aside when a request names no limit of its own.
const DEFAULT_RESERVE: usize = 16_384;

/// A model's size limits, in tokens.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Capacity {
    /// Input and output together.
    pub window: usize,
    /// The most input.
    pub input: usize,
    /// The most output.
    pub output: usize,
}

impl Capacity {
    /// The output to set aside for a request that asks for `max_output`.
    pub(crate) fn reserve(self, max_output: Option<usize>) -> usize {
        max_output.unwrap_or(DEFAULT_RESERVE.min(self.window / 4)).min(self.output)
    }
}

/// A model's prices.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Prices {
    /// US dollars per million input tokens.
    pub input: f64,
    /// US dollars per million output tokens.
    pub output: f64,
    /// The price of a cached token, as a multiple of `input`.
    pub cache_read: f64,
    /// The price of writing a token to the cache, as a multiple of `input`.
    pub cache_write: f64,
}

/// A model, looked up by the name that requests use.
#[derive(Clone, Debug, PartialEq)]
pub struct Model {
    name: String,
    lineage: Lineage,
    tokenizer: Tokenizer,
    listed: Option<(Capacity, Prices)>,
}

impl Model {
    /// The model called `name`, if the table lists it or the name shows its tokenizer.
    /// Dates, `-preview` and a gateway's prefix such as `anthropic/` are understood.
    pub fn named(name: &str) -> Option<Self> {
        Some(Self::guess(name)).filter(|model| model.lineage.family != Family::Unknown)
    }

    /// Any name gives a model; one that says nothing is counted as o200k_base, with a margin.
    pub(crate) fn guess(name: &str) -> Self {
        let lineage = Lineage::of(name);
        let id = Lineage::id(name);
        let row = TABLE.lines().find(|row| row.split('\t').next() == Some(&id)).and_then(parse_row);
        let tokenizer = match lineage.family {
            Family::Claude if lineage.before(4, 7) => Tokenizer::Claude3,
            Family::Claude => Tokenizer::Claude47,
            Family::Gemini => Tokenizer::Gemini,
            Family::OpenAi if lineage.before(4, 1) && !id.contains("4o") => Tokenizer::Cl100k,
            _ => Tokenizer::O200k,
        };
        Self {
            name: name.into(),
            lineage,
            tokenizer: row.map_or(tokenizer, |row| row.0),
            listed: row.map(|row| (row.1, row.2)),
        }
    }

    /// The name as it was given.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The tokenizer that counts, or estimates, this model's tokens.
    pub fn tokenizer(&self) -> Tokenizer {
        self.tokenizer
    }

    /// The model's limits, if the table lists it.
    pub fn capacity(&self) -> Option<Capacity> {
        self.listed.map(|listed| listed.0)
    }

    /// The model's prices, if the table lists it.
    pub fn prices(&self) -> Option<Prices> {
        self.listed.map(|listed| listed.1)
    }

    pub(crate) fn lineage(&self) -> Lineage {
        self.lineage
    }
}

fn parse_row(row: &str) -> Option<(Tokenizer, Capacity, Prices)> {
    let cells: Vec<&str> = row.split('\t').collect();
    let size = |column: usize| cells.get(column)?.parse().ok();
    let price = |column: usize| cells.get(column)?.parse().ok();
    Some((
        cells.get(4)?.parse().ok()?,
        Capacity { window: size(1)?, input: size(2)?, output: size(3)? },
        Prices {
            input: price(5)?,
            output: price(6)?,
            cache_read: price(7)?,
            cache_write: price(8)?,
        },
    ))
}
