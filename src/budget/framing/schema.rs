//! JSON schemas, as the providers' prompts need them.

use crate::conversation::Tool;
use crate::json::{Document, Object, Value};

const DEEPEST: usize = 48;
const MOST_REFERENCES: usize = 2000;

/// A walk down a schema that follows its references. A few of those can stand for a tree of any
/// size, so the walk has an allowance.
pub(super) struct Walk<'d, 'a> {
    root: Value<'d, 'a>,
    /// The schemas that the walk is inside.
    path: Vec<&'a str>,
    references: usize,
    bytes: usize,
}

impl<'d, 'a> Walk<'d, 'a> {
    pub fn new(root: Value<'d, 'a>) -> Self {
        let bytes = 8 * root.raw().len() + (64 << 10);
        Self { root, path: Vec::new(), references: MOST_REFERENCES, bytes }
    }

    /// Visits what `node` stands for. Gives `None` for a cycle, or past the allowance.
    pub fn enter<T>(
        &mut self,
        node: Value<'d, 'a>,
        visit: impl FnOnce(&mut Self, Value<'d, 'a>) -> T,
    ) -> Option<T> {
        let node = match node.get("$ref").str() {
            Some(pointer) => self.follow(&pointer)?,
            None => node,
        };
        if self.path.len() == DEEPEST {
            return None;
        }
        self.path.push(node.raw());
        let visited = visit(self, node);
        self.path.pop();
        Some(visited)
    }

    fn follow(&mut self, pointer: &str) -> Option<Value<'d, 'a>> {
        self.references = self.references.checked_sub(1)?;
        let target = pointer.split('/').skip(1).fold(self.root, |node, key| node.get(key));
        self.bytes = self.bytes.checked_sub(target.raw().len())?;
        (!self.path.iter().any(|&outer| std::ptr::eq(outer, target.raw()))).then_some(target)
    }
}

/// The schemas that `node` combines.
pub(super) fn branches<'d, 'a>(node: Value<'d, 'a>) -> impl Iterator<Item = Value<'d, 'a>> {
    node.any(&["anyOf", "oneOf", "allOf", "any_of"]).items()
}

/// Calls `read` with the root of `json`, which is absent if that is not JSON.
pub(super) fn parsed<T>(json: &str, read: impl FnOnce(Value<'_, '_>) -> T) -> Option<T> {
    Document::parse(json).ok().map(|document| read(document.root()))
}

/// A definition as JSON with [`spaced`] punctuation.
pub(super) fn as_json(tool: &Tool<'_>) -> String {
    let named = Object::new().str("description", &tool.description).str("name", &tool.name);
    spaced(&named.raw("parameters", tool.schema.as_deref().unwrap_or("{}")).end())
}

/// Compact JSON with a space after each comma and colon, as Python writes it.
pub(super) fn spaced(compact: &str) -> String {
    let mut out = String::with_capacity(compact.len() + compact.len() / 4);
    let (mut quoted, mut escaped) = (false, false);
    for character in compact.chars() {
        out.push(character);
        match character {
            '"' if !escaped => quoted = !quoted,
            ',' | ':' if !quoted => out.push(' '),
            _ => {}
        }
        escaped = character == '\\' && !escaped;
    }
    out
}
