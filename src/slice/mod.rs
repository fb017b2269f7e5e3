//! Cuts one text to a token budget.
//!
//! A [`Slicer`] recognises what a text is (code, a log, JSON, a diff, ...), finds the parts that
//! match its query and returns them verbatim and numbered, with a mark for every gap.
//!
//! ```
//! use ctxfold::{slice::Slicer, tokens::Tokenizer};
//!
//! let code: String = (0..500).map(|n| format!("def step_{n}():\n    return {n}\n")).collect();
//! let slice = Slicer::new(&Tokenizer::O200k).query("step_250").slice(&code, 100);
//! assert!(slice.text.contains("501\tdef step_250():\n502\t    return 250\n"));
//! assert!(slice.tokens <= 100);
//! ```

mod document;
mod json;
mod kind;
mod layout;
mod lines;
mod log;
pub(crate) mod outline;
mod picker;
pub(crate) mod query;
mod render;
mod sections;
pub(crate) mod signature;
mod structured;
pub(crate) mod syntax;
mod table;

use std::ops::RangeInclusive;

use crate::tokens::Counter;
pub(crate) use document::Document;
pub use kind::Kind;
pub(crate) use lines::{is_failure, numbered_line, strip_colour};
use picker::Picker;
pub(crate) use query::Pattern;
pub use query::PatternError;
use query::{Asked, Hit, Query};

pub(crate) use signature::{is_compound, is_signature};

/// Cuts texts to a budget, keeping what matches a query.
pub struct Slicer<'a> {
    counter: &'a dyn Counter,
    query: Query,
    ranges: Vec<RangeInclusive<usize>>,
    name: String,
    fills: bool,
}

/// The part of a text that fits a budget.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Slice {
    /// Lines as `NUMBER<tab>TEXT`, gaps as `… lines 3-9`, and cuts within a line as `[… 80 bytes]`.
    /// A text that fits only without line numbers comes back without them.
    pub text: String,
    /// The count of `text`, which is never over the budget.
    pub tokens: usize,
    /// What the text was taken for.
    pub kind: Kind,
    /// Whether nothing was left out, apart from colour codes.
    pub whole: bool,
    /// False if the text had to be cut and nothing in it matches the query or the line ranges.
    pub matched: bool,
}

impl<'a> Slicer<'a> {
    /// A slicer that measures with `counter` and has no query yet.
    pub fn new(counter: &'a dyn Counter) -> Self {
        Self {
            counter,
            query: Query::default(),
            ranges: Vec::new(),
            name: String::new(),
            fills: false,
        }
    }

    /// Looks for names, words or a plain sentence. Each call adds to the query.
    pub fn query(mut self, words: &str) -> Self {
        self.query.add_words(words);
        self
    }

    /// Looks for lines that hold exactly `text`. They rank above matches of words.
    pub fn literal(self, text: &str) -> Result<Self, PatternError> {
        self.regex(&regex::escape(text))
    }

    /// Looks for lines that match `pattern`, in ripgrep's syntax. They rank above matches of words.
    pub fn regex(self, pattern: &str) -> Result<Self, PatternError> {
        Ok(self.pattern(Pattern::new(pattern)?))
    }

    pub(crate) fn pattern(mut self, pattern: Pattern) -> Self {
        self.query.patterns.push(pattern);
        self
    }

    /// Shows these lines, counted from 1, before anything else.
    pub fn lines(mut self, range: RangeInclusive<usize>) -> Self {
        self.ranges.push(range);
        self
    }

    /// Gives the file's name or path, as a hint for its language.
    pub fn name(mut self, name: &str) -> Self {
        name.clone_into(&mut self.name);
        self
    }

    /// Leaves no budget unused for the sake of a short slice, where the text takes the place of an
    /// original that the model asked for.
    pub(crate) fn filling(self) -> Self {
        Self { fills: true, ..self }
    }

    /// Cuts `text` to at most `budget` tokens. The same input always gives the same slice.
    pub fn slice(&self, text: &str, budget: usize) -> Slice {
        let text = strip_colour(text.strip_prefix('\u{feff}').unwrap_or(text));
        let document = Document::read(&text);
        let (kind, language) = kind::recognise(&self.name, &document);
        if let Some(tokens) = self.counter.count_up_to(&text, budget) {
            let mut numbered = String::new();
            render::part(&document, 0..document.len(), &mut numbered);
            return match self.counter.count_up_to(&numbered, budget) {
                Some(tokens) => Slice { text: numbered, tokens, kind, whole: true, matched: true },
                None => Slice { text: text.to_string(), tokens, kind, whole: true, matched: true },
            };
        }

        let mut picker = Picker::new(&document, self.counter, budget);
        for range in &self.ranges {
            picker.take_start(document.numbered(range));
        }
        let hits = self.query.find(&document, budget);
        picker
            .take_each(hits.iter().filter(|hit| hit.is_pattern).map(|hit| hit.row.clone()).take(3));
        // A text that defines what the query names is code, however it starts.
        let defines = |hit: &Hit| {
            layout::name_at(&document, &hit.row)
                .is_some_and(|name| self.query.asks_for(name) > Asked::Perhaps)
        };
        let is_asked_by_name = || hits.iter().take(1000).any(defines);
        let kind = if matches!(kind, Kind::Text | Kind::Table) && is_asked_by_name() {
            Kind::Code
        } else {
            kind
        };
        // What a command printed may report a failure whatever else it looks like.
        let is_output = self.name.is_empty() && !document.is_numbered();
        if is_output && !matches!(kind, Kind::Text | Kind::Json) {
            picker.within(if is_asked_by_name() { 15 } else { 40 }, log::keep_failures);
        }
        let mut outlined = |outline| structured::pick(&mut picker, outline, &self.query, &hits);
        match kind {
            Kind::Code => outlined(outline::of_code(&document, language)),
            Kind::Markdown => outlined(sections::of_markdown(&document)),
            Kind::Diff => outlined(sections::of_diff(&document)),
            Kind::Search => outlined(sections::of_search(&document)),
            Kind::Json => json::pick(&mut picker, &hits),
            Kind::Table => table::pick(&mut picker, &hits),
            Kind::Text => log::pick(&mut picker, &hits),
        }
        if self.fills {
            log::fill(&mut picker);
        }
        let is_asked = !self.query.is_empty() || !self.ranges.is_empty();
        let in_range = self.ranges.iter().any(|range| !document.numbered(range).is_empty());
        let matched = !is_asked || in_range || !hits.is_empty();
        let whole = picker.has(&(0..document.len()));
        let (text, tokens, complete) = picker.finish();
        Slice { text, tokens, kind, whole: whole && complete, matched }
    }
}
