//! Recognises the head of a definition in any common language, without a parse.

/// Whether a line looks like the head of a definition.
pub(crate) fn is_signature(line: &str) -> bool {
    defined_name(line).is_some()
}

/// The name that a line seems to define.
pub(crate) fn defined_name(line: &str) -> Option<&str> {
    let mut rest = line.trim();
    let mut has_modifier = false;
    loop {
        let (word, after) = identifier(rest);
        if is_modifier(word) && (after.starts_with(' ') || word == "pub") {
            let after = skip_group(skip_group(after, '(', ')').trim_start(), '"', '"');
            (rest, has_modifier) = (after.trim_start(), true);
        } else if is_keyword(word) && after.starts_with([' ', '<', '*', '!']) {
            return after_keyword(word, after)
                .or_else(|| typed_function(rest, false).filter(|_| word == "struct"));
        } else if matches!(word, "const" | "let" | "var" | "val") && after.starts_with(' ') {
            let (name, value) = identifier(after.trim_start());
            if value.starts_with([' ', ':']) && value.trim_start().starts_with(['=', ':']) {
                let value = value.split_once("= ")?.1.trim_start_matches("async ");
                let is_arrow = value.starts_with(['(', '<'])
                    && (value.contains("=>") || value.ends_with(['(', '<', '{']));
                return (is_arrow || value.starts_with("function")).then_some(name);
            }
            rest = after.trim_start();
        } else if word.is_empty() || is_statement(rest) {
            return None;
        } else {
            return typed_function(rest, has_modifier || !line.starts_with([' ', '\t']));
        }
    }
}

/// The name in `fn name(`, `func (r *T) name(`, `def self.name` or `class Name:`.
fn after_keyword<'a>(keyword: &str, rest: &'a str) -> Option<&'a str> {
    let rest = skip_group(rest.trim_start_matches([' ', '*', '!']), '<', '>').trim_start();
    let rest = if keyword == "func" { skip_group(rest, '(', ')').trim_start() } else { rest };
    let (mut name, mut after) = identifier(rest);
    while let Some(member) = after.strip_prefix('.').or(after.strip_prefix("::")) {
        (name, after) = identifier(member);
    }
    let (next, _) = identifier(after.trim_start());
    // What follows tells a definition from a sentence that starts with the same word.
    let goes_on = after.is_empty()
        || after.trim_start().starts_with(['(', '<', '{', ':', '=', '[', '?', '!'])
        || after == ";"
        || matches!(
            next,
            "extends" | "implements" | "for" | "struct" | "interface" | "func" | "where" | "final"
        );
    (goes_on && !name.is_empty()).then_some(name)
}

/// The name in `int name(int a) {`. Without the brace, only a `likely` line with a type counts.
fn typed_function(line: &str, likely: bool) -> Option<&str> {
    let opens = line.ends_with('{');
    if !(opens || likely && line.ends_with([')', ',', '('])) {
        return None;
    }
    let (before, parameters) = line.split_once('(')?;
    let is_type = |c: char| is_name_char(c) || " \t*&:<>,[]~?".contains(c);
    let kind = before.trim_end().trim_end_matches(is_name_char);
    let name = &before.trim_end()[kind.len()..];
    let is_call = parameters.contains("=>")
        || parameters.contains("function")
        || parameters.contains("func(");
    let is_prose = !opens && (kind.is_empty() || before.ends_with(' ') || kind.contains(": "));
    let is_closed = !opens || parameters.contains(')');
    (before.chars().all(is_type) && is_closed && !is_call && !is_prose && !name.is_empty())
        .then_some(name)
}

/// Whether a name is made of several words, and so is unlikely to be a plain word by chance.
pub(crate) fn is_compound(name: &str) -> bool {
    name.trim_matches('_').contains('_') || name.chars().skip(1).any(char::is_uppercase)
}

fn is_name_char(c: char) -> bool {
    c.is_alphanumeric() || c == '_' || c == '$'
}

fn identifier(text: &str) -> (&str, &str) {
    text.split_at(text.find(|c| !is_name_char(c)).unwrap_or(text.len()))
}

/// What follows a leading bracketed group, or all of `text` if it has none.
fn skip_group(text: &str, open: char, close: char) -> &str {
    let Some(inner) = text.strip_prefix(open) else { return text };
    let mut depth = 1;
    let closes = |c| {
        depth += if c == close { -1 } else { i32::from(c == open) };
        depth == 0
    };
    inner.split_once(closes).map_or(text, |(_, rest)| rest)
}

#[rustfmt::skip]
fn is_modifier(word: &str) -> bool {
    matches!(word,
        "pub" | "export" | "default" | "async" | "static" | "public" | "private" | "protected"
        | "internal" | "abstract" | "final" | "override" | "open" | "unsafe" | "extern" | "inline"
        | "virtual" | "sealed" | "partial" | "data" | "suspend" | "declare" | "mutating" | "local"
        | "fileprivate" | "typedef")
}

#[rustfmt::skip]
fn is_keyword(word: &str) -> bool {
    matches!(word,
        "fn" | "def" | "defp" | "func" | "fun" | "function" | "sub" | "class" | "struct" | "enum"
        | "union" | "trait" | "impl" | "interface" | "type" | "module" | "mod" | "namespace"
        | "object" | "protocol" | "extension" | "record" | "macro_rules" | "defmodule")
}

/// Whether `code` starts with a word that opens a statement.
#[rustfmt::skip]
pub(super) fn is_statement(code: &str) -> bool {
    matches!(identifier(code).0,
        "if" | "else" | "elif" | "elseif" | "for" | "foreach" | "while" | "do" | "switch" | "match"
        | "when" | "case" | "catch" | "try" | "return" | "throw" | "raise" | "new" | "await" | "go"
        | "defer" | "using" | "with" | "lock" | "synchronized" | "guard" | "assert" | "import"
        | "from" | "func" | "function" | "yield" | "at")
}
