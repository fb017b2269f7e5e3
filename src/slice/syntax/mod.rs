//! Finds definitions with tree-sitter. What each language calls them is in `languages/*.rules`.

mod language;
#[cfg(feature = "syntax")]
mod rules;
#[cfg(feature = "syntax")]
mod walk;

pub(crate) use language::Language;
#[cfg(feature = "syntax")]
pub(super) use walk::parse;

use super::document::Span;
use super::outline::Definition;

/// What a parse found.
pub(super) struct Parsed {
    pub definitions: Vec<Definition>,
    /// Syntax errors, which may hide definitions or distort them.
    pub errors: Vec<Span>,
    /// What was not looked into, such as the bodies of macros.
    pub opaque: Vec<Span>,
}

#[cfg(not(feature = "syntax"))]
pub(super) fn parse(_: &Language, _: &super::Document) -> Option<Parsed> {
    None
}
