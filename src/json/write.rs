//! Writing JSON out of pieces that are JSON already.

use std::borrow::Cow;
use std::ops::Range;

/// `text` as a JSON string.
pub(crate) fn quote(text: &str) -> String {
    serde_json::to_string(text).unwrap_or_default()
}

/// An array of JSON texts.
pub(crate) fn array<'j>(items: impl IntoIterator<Item = impl Into<Cow<'j, str>>>) -> String {
    with_array(String::new(), items)
}

fn with_array<'j>(
    mut out: String,
    items: impl IntoIterator<Item = impl Into<Cow<'j, str>>>,
) -> String {
    out.push('[');
    let start = out.len();
    for item in items {
        if out.len() > start {
            out.push(',');
        }
        out = append(out, item.into());
    }
    out + "]"
}

/// A large text keeps its own buffer, or each level around it would take that much new memory.
fn append(start: String, rest: Cow<'_, str>) -> String {
    match rest {
        Cow::Owned(mut rest) if rest.len() > start.capacity().max(1 << 16) => {
            rest.insert_str(0, &start);
            rest
        }
        rest => start + &rest,
    }
}

/// An object being written.
#[must_use]
pub(crate) struct Object(String);

impl Object {
    pub fn new() -> Self {
        Self(String::from("{"))
    }

    /// An object whose first field is `type`.
    pub fn typed(name: &str) -> Self {
        Self::new().str("type", name)
    }

    /// Adds a field whose value is JSON already.
    pub fn raw<'j>(mut self, key: &str, json: impl Into<Cow<'j, str>>) -> Self {
        let comma = if self.0.len() > 1 { "," } else { "" };
        self.0.extend([comma, &quote(key), ":"]);
        Self(append(self.0, json.into()))
    }

    /// Adds a field whose value is an array of JSON texts.
    pub fn list<'j>(
        self,
        key: &str,
        items: impl IntoIterator<Item = impl Into<Cow<'j, str>>>,
    ) -> Self {
        Self(with_array(self.raw(key, "").0, items))
    }

    /// Adds the field if there is a value for it.
    pub fn maybe<'j>(self, key: &str, json: Option<impl Into<Cow<'j, str>>>) -> Self {
        match json {
            Some(json) => self.raw(key, json),
            None => self,
        }
    }

    pub fn str(self, key: &str, text: &str) -> Self {
        self.raw(key, quote(text))
    }

    pub fn end(self) -> String {
        self.0 + "}"
    }
}

/// Replacements in one JSON text. Each names its place by a slice of that text.
pub(crate) struct Splices<'a> {
    source: &'a str,
    edits: Vec<(Range<usize>, String)>,
}

impl<'a> Splices<'a> {
    pub fn new(source: &'a str) -> Self {
        Self { source, edits: Vec::new() }
    }

    fn range(&self, slice: &str) -> Option<Range<usize>> {
        let start = (slice.as_ptr() as usize).checked_sub(self.source.as_ptr() as usize)?;
        (start + slice.len() <= self.source.len()).then_some(start..start + slice.len())
    }

    /// Puts `json` in the place of `value`.
    pub fn replace(&mut self, value: &str, json: String) {
        self.edits.extend(self.range(value).map(|range| (range, json)));
    }

    /// Adds a field at the end of `object`.
    pub fn add_field(&mut self, object: &str, key: &str, json: &str) {
        let Some(inner) = object.strip_suffix('}') else { return };
        let comma = if inner.trim_end() == "{" { "" } else { "," };
        self.replace(&object[inner.len()..inner.len()], format!("{comma}{}:{json}", quote(key)));
    }

    /// Takes `element` out of its array.
    pub fn remove(&mut self, element: &str) {
        self.replace(element, String::new());
    }

    pub fn finish(mut self) -> String {
        self.edits.sort_by_key(|(range, _)| range.start);
        let mut out = String::new();
        let mut from = 0;
        for (range, json) in &self.edits {
            let Some(kept) = self.source.get(from..range.start) else { continue };
            out.extend([kept, json]);
            from = range.end;
            if json.is_empty() {
                // A removed element takes one comma with it: the next, or else the one before.
                match self.source[from..].trim_start().strip_prefix(',') {
                    Some(rest) => from = self.source.len() - rest.len(),
                    None => out.truncate(out.trim_end().trim_end_matches(',').len()),
                }
            }
        }
        out + &self.source[from..]
    }
}
