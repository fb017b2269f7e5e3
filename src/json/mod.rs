//! JSON that remembers where each value stands in its source.
//!
//! Edits are splices into the original bytes, so untouched parts of a request never change. The
//! parser also takes what Python and JavaScript write and strict parsers refuse: `NaN`,
//! `Infinity`, half a surrogate pair, and numbers of any size.

mod parse;
mod string;
mod write;

use std::borrow::Cow;

pub use parse::SyntaxError;
pub(crate) use write::{Object, Splices, array, quote};

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
enum Kind {
    Object,
    Array,
    /// A string with no escape in it.
    Plain,
    Escaped,
    Scalar,
}

/// One value. Its children follow it directly, and `next` is the node after the last of them.
#[derive(Clone, Copy, Debug)]
struct Node {
    start: u32,
    end: u32,
    next: u32,
    kind: Kind,
}

/// A parsed JSON text.
pub(crate) struct Document<'a> {
    text: &'a str,
    nodes: Vec<Node>,
}

impl<'a> Document<'a> {
    pub fn root(&self) -> Value<'_, 'a> {
        Value { document: self, index: 0 }
    }
}

/// A place in a [`Document`]. Looking up what is not there gives an absent value, not an error.
#[derive(Clone, Copy)]
pub(crate) struct Value<'d, 'a> {
    document: &'d Document<'a>,
    index: usize,
}

impl<'d, 'a> Value<'d, 'a> {
    fn kind(self) -> Option<Kind> {
        self.document.nodes.get(self.index).map(|node| node.kind)
    }

    fn absent(self) -> Self {
        Self { index: usize::MAX, ..self }
    }

    /// The value's own bytes in the source; empty if it is absent.
    pub fn raw(self) -> &'a str {
        let node = self.document.nodes.get(self.index);
        node.map_or("", |node| &self.document.text[node.start as usize..node.end as usize])
    }

    /// Whether the value is there and is not `null`.
    pub fn exists(self) -> bool {
        !matches!(self.raw(), "" | "null")
    }

    /// This value if it exists, else `other`.
    pub fn or(self, other: Self) -> Self {
        if self.exists() { self } else { other }
    }

    pub fn is_object(self) -> bool {
        self.kind() == Some(Kind::Object)
    }

    pub fn is_array(self) -> bool {
        self.kind() == Some(Kind::Array)
    }

    pub fn is_string(self) -> bool {
        matches!(self.kind(), Some(Kind::Plain | Kind::Escaped))
    }

    pub fn is_true(self) -> bool {
        self.raw() == "true"
    }

    pub fn str(self) -> Option<Cow<'a, str>> {
        let inner = || &self.raw()[1..self.raw().len() - 1];
        match self.kind()? {
            Kind::Plain => Some(Cow::Borrowed(inner())),
            Kind::Escaped => Some(Cow::Owned(string::unescape(inner()))),
            _ => None,
        }
    }

    /// The string, or an empty one for any other value.
    pub fn text(self) -> Cow<'a, str> {
        self.str().unwrap_or_default()
    }

    pub fn count(self) -> Option<usize> {
        self.raw().parse::<f64>().ok().filter(|n| (0.0..1e15).contains(n)).map(|n| n as usize)
    }

    fn children(self, of: Kind) -> impl Iterator<Item = Self> + Clone + use<'d, 'a> {
        let nodes = &self.document.nodes;
        let end = if self.kind() == Some(of) { nodes[self.index].next as usize } else { 0 };
        let mut index = self.index.saturating_add(1);
        std::iter::from_fn(move || {
            let child = (index < end).then_some(Self { index, ..self })?;
            index = nodes[index].next as usize;
            Some(child)
        })
    }

    /// The elements of an array; none for any other value.
    pub fn items(self) -> impl Iterator<Item = Self> + Clone + use<'d, 'a> {
        self.children(Kind::Array)
    }

    /// The keys and values of an object; none for any other value.
    pub fn fields(self) -> impl Iterator<Item = (Cow<'a, str>, Self)> + use<'d, 'a> {
        let mut children = self.children(Kind::Object);
        std::iter::from_fn(move || Some((children.next()?.text(), children.next()?)))
    }

    /// A field of an object. Of a repeated key the last wins, as in Python and JavaScript.
    pub fn get(self, key: &str) -> Self {
        let mut found = self.absent();
        let mut children = self.children(Kind::Object);
        while let (Some(name), Some(value)) = (children.next(), children.next()) {
            let Node { start, end, kind, .. } = self.document.nodes[name.index];
            let inner = &self.document.text.as_bytes()[start as usize + 1..end as usize - 1];
            if inner == key.as_bytes() || (kind == Kind::Escaped && name.text() == key) {
                found = value;
            }
        }
        found
    }

    /// The first of `keys` that exists.
    pub fn any(self, keys: &[&str]) -> Self {
        keys.iter().map(|key| self.get(key)).find(|value| value.exists()).unwrap_or(self.absent())
    }

    /// Calls `visit` with the text of every string and scalar in this value, and its nearest key.
    pub fn leaves(self, key: &str, visit: &mut impl FnMut(&str, Cow<'a, str>)) {
        match self.kind() {
            Some(Kind::Array) => self.items().for_each(|item| item.leaves(key, visit)),
            Some(Kind::Object) => self.fields().for_each(|(key, value)| value.leaves(&key, visit)),
            Some(_) => visit(key, self.str().unwrap_or(self.raw().into())),
            None => {}
        }
    }

    /// One spelling of the value, however its writer spaced and escaped it.
    pub fn compact(self) -> String {
        let mut out = String::with_capacity(self.raw().len());
        self.write_compact(&mut out);
        out
    }

    fn write_compact(self, out: &mut String) {
        let raw = self.raw();
        match self.kind() {
            Some(kind @ (Kind::Object | Kind::Array)) => {
                out.push_str(&raw[..1]);
                for (index, child) in self.children(kind).enumerate() {
                    if index > 0 {
                        out.push(if kind == Kind::Object && index % 2 == 1 { ':' } else { ',' });
                    }
                    child.write_compact(out);
                }
                out.push_str(&raw[raw.len() - 1..]);
            }
            Some(Kind::Escaped) if raw.contains("\\u") || raw.contains("\\/") => {
                out.push_str(&quote(&self.text()));
            }
            Some(Kind::Scalar) if raw == "NaN" || raw.ends_with("Infinity") => out.push_str("null"),
            Some(_) => out.push_str(raw),
            None => out.push_str("null"),
        }
    }
}
