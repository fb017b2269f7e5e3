//! Reads a language's rules, and applies them to one node.
//!
//! tree-sitter's own query language is not used: it is compiled anew in every process, and it
//! visits every node. A rule is looked up by the node's kind. docs/slicing.md has the format.

use foldhash::HashMap;
use tree_sitter::Node;

use super::Language;
use crate::slice::outline::Role;

pub(super) enum Rule {
    /// The node defines the name at `path`, if the condition holds.
    Defines { role: Role, path: &'static str, condition: Option<&'static str> },
    /// The node is part of the definition inside it, like a decorator or `export`.
    Wraps,
    /// The grammar does not look inside the node.
    Opaque,
}

/// The rules for each kind of node, by the kind's id.
pub(super) fn compile(
    language: &Language,
    grammar: &tree_sitter::Language,
) -> HashMap<u16, Vec<Rule>> {
    let mut rules = HashMap::<_, Vec<_>>::default();
    for words in language.rules() {
        let defines =
            |role| Rule::Defines { role, path: words[2], condition: words.get(4).copied() };
        let rule = match words[..] {
            ["type", _, _, ..] => defines(Role::Type),
            ["function", _, _, ..] => defines(Role::Function),
            ["value", _, _, ..] => defines(Role::Value),
            ["wrapper", _] => Rule::Wraps,
            ["opaque", _] => Rule::Opaque,
            _ => continue,
        };
        rules.entry(grammar.id_for_node_kind(words[1], true)).or_default().push(rule);
    }
    // Shared rules may name kinds that this grammar lacks, which all have id 0.
    rules.remove(&0);
    rules
}

/// Whether `node` has the child `PATH`, or for `PATH=KIND|KIND` has it with one of those kinds.
pub(super) fn holds(node: Node, condition: &str) -> bool {
    match condition.split_once('=') {
        Some((path, kinds)) => follow(node, path)
            .is_some_and(|child| kinds.split('|').any(|kind| kind == child.kind())),
        None => follow(node, condition).is_some(),
    }
}

/// The name at `path`, out of any declarators and qualifiers around it.
pub(super) fn name<'t>(node: Node<'t>, path: &str) -> Option<Node<'t>> {
    let inner = |node: &Node<'t>| {
        let by_field = ["declarator", "name", "property"]
            .iter()
            .find_map(|field| node.child_by_field_name(field));
        by_field.or_else(|| node.named_child(0).filter(|_| node.kind().ends_with("_declarator")))
    };
    std::iter::successors(follow(node, path), inner).take(16).last()
}

/// Follows steps such as `declarator/name`. Each is a field, or else a child's kind.
fn follow<'t>(node: Node<'t>, path: &str) -> Option<Node<'t>> {
    path.split('/').try_fold(node, |node, step| {
        node.child_by_field_name(step)
            .or_else(|| node.children(&mut node.walk()).take(32).find(|child| child.kind() == step))
    })
}
