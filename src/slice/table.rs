//! Slices tables, and finds the records that stand out among many.

use std::collections::BTreeMap;

use super::document::Span;
use super::picker::Picker;
use super::query::Hit;

/// A field with more values than this is an id or a measure, not a category.
const CATEGORIES: usize = 12;
/// Fields past this many are not compared.
const FIELDS: usize = 256;

/// Shows the header, matching and unusual rows, and both ends.
pub(super) fn pick(picker: &mut Picker, hits: &[Hit]) {
    let document = picker.document;
    picker.within(40, |picker| picker.take_while_room(document.rows_from(0).take(2)));
    picker.within(75, |picker| picker.take_each(hits.iter().map(|hit| hit.row.clone())));
    let separator = separator(document.text()).unwrap_or(',');
    let mut survey = Survey::default();
    for (row, line) in document.lines().skip(1).filter(|(_, line)| !line.is_empty()) {
        survey.add(&row, cells(line, separator).enumerate());
    }
    picker.within(60, |picker| picker.take_each(survey.unusual()));
    picker.within(50, |picker| picker.take_while_room(document.rows_backwards().take(2)));
    picker.widen();
}

/// The character that splits nearly all of the first lines into the same number of cells.
pub(super) fn separator(text: &str) -> Option<char> {
    let lines: Vec<_> = text[..text.floor_char_boundary(1 << 15)].lines().take(40).collect();
    ['\t', ',', '|', ';'].into_iter().find(|&separator| {
        let width = |line: &&str| cells(line, separator).count();
        let usual = lines.get(lines.len() / 2).map_or(0, width);
        let regular = lines.iter().filter(|line| width(line) == usual).count();
        usual >= 3 && lines.len() >= 4 && regular * 10 >= lines.len() * 9
    })
}

fn cells(line: &str, separator: char) -> impl Iterator<Item = &str> {
    let mut quoted = false;
    let splits = move |c| {
        quoted ^= c == '"';
        c == separator && !quoted
    };
    line.split(splits).map(str::trim)
}

/// Counts the values of each field over many records, in bounded memory.
#[derive(Default)]
pub(super) struct Survey<'a, Key> {
    records: usize,
    fields: BTreeMap<Key, Field<'a>>,
}

#[derive(Default)]
struct Field<'a> {
    values: Tally<&'a str>,
    /// Numbers by their sign and count of digits; other values by whether they are empty.
    sizes: Tally<(bool, usize)>,
}

/// Each value with its count and its first record, up to one more than [`CATEGORIES`].
type Tally<Value> = Vec<(Value, usize, Span)>;

fn tally<Value: PartialEq>(tally: &mut Tally<Value>, value: Value, record: &Span) {
    if tally.len() <= CATEGORIES {
        match tally.iter_mut().find(|(known, ..)| *known == value) {
            Some((_, count, _)) => *count += 1,
            None => tally.push((value, 1, record.clone())),
        }
    }
}

impl<'a, Key: Ord> Survey<'a, Key> {
    pub fn add(&mut self, record: &Span, fields: impl Iterator<Item = (Key, &'a str)>) {
        self.records += 1;
        for (key, value) in fields {
            if self.fields.len() < FIELDS || self.fields.contains_key(&key) {
                let field = self.fields.entry(key).or_default();
                let digits =
                    value.trim_start_matches('-').bytes().take_while(u8::is_ascii_digit).count();
                let is_odd = value.starts_with('-') || matches!(value, "" | "null");
                tally(&mut field.values, value, record);
                tally(&mut field.sizes, (is_odd, digits), record);
            }
        }
    }

    /// One record for each rare field, value or magnitude, the rarest first.
    pub fn unusual(&self) -> Vec<Span> {
        fn counts<Value>(tally: &Tally<Value>) -> impl Iterator<Item = (usize, Span)> {
            let categories = tally.iter().filter(|_| tally.len() <= CATEGORIES);
            categories.map(|(_, count, record)| (*count, record.clone()))
        }
        let all = self
            .fields
            .values()
            .flat_map(|field| counts(&field.values).chain(counts(&field.sizes)));
        let mut rare: Vec<_> = all.filter(|(count, _)| count * 20 <= self.records).collect();
        rare.sort_by_key(|(count, record)| (*count, record.start));
        rare.dedup();
        rare.into_iter().map(|(_, record)| record).collect()
    }
}
