//! Ranks tools by the words of a query, with no model.
//!
//! The score is BM25 over a tool's fields. Each word of the query counts once for a tool: as
//! itself or, at a discount, as a synonym, as a word with the same start, or as part of a name
//! that runs its words together.

use std::sync::LazyLock;

use foldhash::{HashMap, HashSet};

use super::Definition;
use super::catalog::split_name;
use super::vocabulary::{FILLER, SYNONYMS};
use crate::json::{Document, Value};
use crate::search::{Index, IndexBuilder, terms};

/// The weights of the name, the description, the parameters and the server.
const FIELDS: [f32; 4] = [2.0, 1.0, 0.3, 1.0];
const AS_SYNONYM: f32 = 0.5;
const AS_RELATIVE: f32 = 0.5;
const IN_NAME: f32 = 0.7;
const AS_FILLER: f32 = 0.3;
/// A shorter term is the start or a part of too many others.
const SHORTEST: usize = 4;
/// Terms that share this long a start are taken to be related.
const SHARED_START: usize = 6;
/// A term of a name may be several words from this length on.
const SHORTEST_COMPOUND: usize = 7;

static SYNONYM_TERMS: LazyLock<HashMap<String, Vec<String>>> = LazyLock::new(|| {
    let mut all: HashMap<_, Vec<_>> = HashMap::default();
    for group in SYNONYMS.lines().map(terms) {
        for term in &group {
            all.entry(term.clone())
                .or_default()
                .extend(group.iter().filter(|it| *it != term).cloned());
        }
    }
    all
});
static FILLER_TERMS: LazyLock<HashSet<String>> =
    LazyLock::new(|| terms(FILLER).into_iter().collect());

#[derive(Clone)]
pub(super) struct Words {
    index: Index,
    /// Every term, in order.
    terms: Vec<String>,
    /// The long terms of names, a line each.
    compounds: String,
    /// How many tools have the name of an earlier one.
    repeats: usize,
}

impl Words {
    pub fn new(tools: &[Definition]) -> Self {
        let mut builder = IndexBuilder::new(FIELDS);
        let mut compounds = Vec::new();
        for Definition { name, description, schema, server } in tools {
            let (prefix, name) = split_name(name);
            let mut parameters = String::new();
            if let Ok(schema) = Document::parse(schema) {
                describe(schema.root(), &mut parameters);
            }
            builder.add([
                name,
                description,
                &parameters,
                if prefix.is_empty() { server } else { prefix },
            ]);
            let parts = name.split(|c: char| !c.is_alphabetic());
            let joined = parts.filter(|it| {
                it.len() >= SHORTEST_COMPOUND && !it.chars().skip(1).any(char::is_uppercase)
            });
            compounds.extend(joined.flat_map(terms));
        }
        let index = builder.build();
        let mut terms: Vec<_> = index.terms().map(String::from).collect();
        terms.sort_unstable();
        compounds.sort_unstable();
        compounds.dedup();
        let names: HashSet<_> = tools.iter().map(|tool| &tool.name).collect();
        Self { index, terms, compounds: compounds.join("\n"), repeats: tools.len() - names.len() }
    }

    /// The best tools, and enough of them that `limit` differ in name.
    pub fn rank(&self, query: &str, limit: usize) -> Vec<usize> {
        let mut words = terms(query);
        words.sort_unstable();
        words.dedup();
        let readings = words.iter().map(|term| self.readings(term));
        let found = self.index.search_readings(readings, limit.saturating_add(self.repeats));
        found.into_iter().map(|found| found.document).collect()
    }

    /// The terms that `term` may stand for, each with its weight.
    fn readings<'t>(&'t self, term: &'t str) -> Vec<(&'t str, f32)> {
        if FILLER_TERMS.contains(term) {
            return vec![(term, AS_FILLER)];
        }
        let mut readings = vec![(term, 1.0)];
        readings
            .extend(SYNONYM_TERMS.get(term).into_iter().flatten().map(|it| (&**it, AS_SYNONYM)));
        if term.len() >= SHORTEST && term.bytes().all(|byte| byte.is_ascii_lowercase()) {
            let start = &term[..term.len().min(SHARED_START)];
            let from = self.terms.partition_point(|known| **known < *start);
            let longer = self.terms[from..].iter().take_while(|known| known.starts_with(start));
            let shorter = (SHORTEST..start.len()).map(|length| &term[..length]);
            let related = longer.map(String::as_str).chain(shorter).filter(|known| *known != term);
            readings.extend(related.map(|known| (known, AS_RELATIVE)));
            for at in memchr::memmem::find_iter(self.compounds.as_bytes(), term) {
                let line = self.compounds[..at].rfind('\n').map_or(0, |newline| newline + 1);
                readings.extend(self.compounds[line..].lines().next().map(|it| (it, IN_NAME)));
            }
        }
        readings
    }
}

/// Adds the names, descriptions and allowed values in a schema to `text`.
fn describe(schema: Value<'_, '_>, text: &mut String) {
    schema.items().for_each(|item| describe(item, text));
    for (key, value) in schema.fields() {
        match &*key {
            "description" => text.extend([&value.text(), " "]),
            "enum" => value.items().for_each(|item| text.extend([&item.text(), " "])),
            "properties" => value.fields().for_each(|(name, property)| {
                text.extend([&name, " "]);
                describe(property, text);
            }),
            _ => describe(value, text),
        }
    }
}
