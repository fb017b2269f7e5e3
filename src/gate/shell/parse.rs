//! Finds the simple commands and the redirects in a command line.
//!
//! The grammar is made for highlighting, and in places reads text otherwise than Bash does. So its
//! tree is checked against the text: words must end where Bash ends them, and only blanks may lie
//! between nodes.

use std::ops::Range;

use tree_sitter::{Node, Parser};

use super::word::{Word, among};
use crate::gate::call::Access;

/// The most characters that are parsed, as in Claude Code.
const LONGEST: usize = 10_000;
/// The most bytes in which commands are guessed at. A guess only turns an ask into a deny.
const LONGEST_GUESS: usize = 32 << 10;
/// The deepest tree that is walked. Each `&&` of a chain adds a level.
const DEEPEST: usize = 400;

pub(super) const KEYWORDS: &str =
    "! { } [[ ]] case coproc do done elif else esac fi for function if select then until while";

#[derive(Default)]
pub(super) struct Script {
    /// The words of each simple command, assignments included.
    pub commands: Vec<Vec<Word>>,
    pub redirects: Vec<(Word, Access)>,
    /// Whether a here-document feeds some command.
    pub has_document: bool,
    /// What in it no `Bash(…)` rule can vouch for.
    pub opaque: Option<&'static str>,
    /// Why `commands` may not be all that it runs.
    pub unparsed: Option<&'static str>,
}

pub(super) fn parse(text: &str) -> Script {
    let mut reader = Reader { text, script: Script::default() };
    match tree(text) {
        Ok(tree) => {
            let root = tree.root_node();
            reader.expect(!root.has_error());
            reader.gap(0..root.start_byte(), true);
            reader.gap(root.end_byte()..text.len(), true);
            reader.walk(root, 0);
        }
        Err(why) => reader.script.unparsed = Some(why),
    }
    if reader.script.unparsed.is_some() {
        reader.script.commands.extend(guesses(&text[..text.floor_char_boundary(LONGEST_GUESS)]));
    }
    reader.script
}

fn tree(text: &str) -> Result<tree_sitter::Tree, &'static str> {
    if text.chars().nth(LONGEST).is_some() {
        return Err("it has over 10,000 characters");
    }
    if text.contains(|c: char| c.is_control() && !matches!(c, '\t' | '\n')) {
        return Err("it holds a control character");
    }
    if text.contains("$\\\n") {
        return Err("a line break splits an expansion");
    }
    // To Bash all that is not ASCII is part of a word. The grammar takes some of it as blanks, and
    // its scanner can crash on the rest.
    // It also loses a lone `-` before a here-document.
    let text = text.replace(" - <<", " % <<");
    let ascii: Vec<_> =
        text.bytes().map(|byte| if byte.is_ascii() { byte } else { b'%' }).collect();
    let mut parser = Parser::new();
    let tree = parser.set_language(&tree_sitter_bash::LANGUAGE.into()).ok();
    tree.and_then(|()| parser.parse(ascii, None)).ok_or("the parser failed")
}

/// What a text that cannot be parsed seems to run, for deny rules to look at.
fn guesses(text: &str) -> Vec<Vec<Word>> {
    let bare = text.replace("\\\n", "").replace(['\\', '\'', '"'], "");
    let pieces = bare.split([';', '&', '|', '\n', '(', ')', '`']).map(|piece| {
        let words = piece.split_whitespace().skip_while(|word| among(KEYWORDS, word));
        words.map(Word::known).collect::<Vec<_>>()
    });
    pieces.filter(|words| !words.is_empty()).collect()
}

struct Reader<'a> {
    text: &'a str,
    script: Script,
}

impl<'a> Reader<'a> {
    fn slice(&self, range: Range<usize>) -> &'a str {
        self.text.get(range).unwrap_or("\0")
    }

    fn expect(&mut self, holds: bool) {
        if !holds {
            self.script.unparsed.get_or_insert("its syntax is wrong or unusual");
        }
    }

    fn opaque(&mut self, what: &'static str) {
        self.script.opaque.get_or_insert(what);
    }

    /// Checks the text between two nodes.
    fn gap(&mut self, range: Range<usize>, may_break: bool) {
        let gap = if range.is_empty() { "" } else { self.slice(range) };
        let joined = gap.replace("\\\n", "");
        let is_blank = |c| matches!(c, ' ' | '\t') || (c == '\n' && may_break);
        self.expect(joined.chars().all(is_blank) && joined.is_empty() == gap.is_empty());
    }

    /// Checks that text which the grammar takes as plain runs no command.
    fn plain(&mut self, range: Range<usize>) {
        let text = self.slice(range).replace(r"\\", "").replace(r"\$", "").replace(r"\`", "");
        self.expect(!["`", "$(", "${", "$["].iter().any(|start| text.contains(start)));
    }

    fn word(&mut self, node: Node<'_>) -> Word {
        let (range, raw) = (node.byte_range(), self.slice(node.byte_range()));
        let (before, after) = (self.slice(0..range.start), self.slice(range.end..self.text.len()));
        let ends = |c| " \t\n;&|<>()`".contains(c);
        self.expect(before.is_empty() || before.ends_with(ends));
        self.expect(after.is_empty() || after.starts_with(ends) || after.starts_with("\\\n"));
        self.expect(
            !after.starts_with(['(']) && !after.starts_with("<(") && !after.starts_with(">("),
        );
        let is_descriptor = raw.bytes().all(|byte| byte.is_ascii_digit()) || raw.starts_with('{');
        self.expect(!(is_descriptor && after.starts_with(['<', '>'])));
        if let Some(message) = message(raw) {
            return Word { raw: raw.into(), ..Word::known(message) };
        }
        let word = Word::read(raw);
        self.expect(word.is_some() && !raw.starts_with('#'));
        word.unwrap_or_else(|| Word::known(raw))
    }

    fn walk(&mut self, node: Node<'_>, depth: usize) {
        let (kind, text) = (node.kind(), self.slice(node.byte_range()));
        if depth > DEEPEST {
            self.script.unparsed = Some("it nests or chains over 400 deep");
            return;
        }
        let children: Vec<_> = node.children(&mut node.walk()).collect();
        match kind {
            "string" if message(text).is_some() => return,
            "comment" => {
                let before = self.slice(0..node.start_byte());
                return self.expect(before.is_empty() || before.ends_with([' ', '\t', '\n', ';']));
            }
            "raw_string" if node.parent().is_none_or(|it| it.kind() != "expansion") => return,
            "ansi_c_string" => return self.expect(!text.ends_with(r"\'")),
            "heredoc_redirect" => return self.document(node, &children, depth),
            "``" => self.expect(false),
            "&" => self.opaque("a command in the background"),
            "word" | "regex" | "extglob_pattern" => {
                self.expect(!["\n", "<(", ">("].iter().any(|sign| text.contains(sign)));
                self.plain(node.byte_range());
            }
            "raw_string" | "string_content" | "heredoc_content" => self.plain(node.byte_range()),
            "command_substitution" => {
                let is_quoted = node.parent().is_some_and(|parent| parent.kind() == "string");
                // Backticks take away one level of escapes, and end even at a quoted backtick.
                let inside = text.trim().strip_suffix('`').and_then(|it| it.split_once('`'));
                self.expect(inside.is_none_or(|(_, it)| !it.contains(['\\', '`', '#'])));
                if !is_quoted || inside.is_some() {
                    self.opaque("a command's output");
                }
            }
            "test_command" => {
                self.expect(text.starts_with("[[") || !has_operator(node, depth));
                self.opaque("a test in brackets");
            }
            "variable_assignment" if node.parent().is_some_and(|it| it.kind() == "command") => {}
            _ if !node.is_named() || among(PLAIN_NODES, kind) => {}
            _ => self.opaque(describe(kind)),
        }
        // Claude Code asks about this, and the gate is never the looser of the two.
        if kind == "string" && text.contains("\n#") {
            self.opaque("a quoted line that starts with `#`");
        }
        let mut at = node.start_byte();
        for (index, child) in children.iter().enumerate() {
            match kind {
                "string" | "heredoc_body" => self.plain(at..child.start_byte().max(at)),
                _ => self.gap(at..child.start_byte(), may_break(kind, &children[..index])),
            }
            at = child.end_byte();
            self.walk(*child, depth + 1);
        }
        match kind {
            "heredoc_body" => self.plain(at..node.end_byte()),
            _ if children.is_empty() && kind != "program" => {}
            _ => self.gap(at..node.end_byte(), may_break(kind, &children)),
        }
        match kind {
            "command" | "declaration_command" | "unset_command" => self.command(&children),
            "file_redirect" => self.redirect(&children),
            _ => {}
        }
    }

    fn command(&mut self, children: &[Node<'_>]) {
        let is_word = |node: &&Node<'_>| !node.kind().ends_with("_redirect");
        let words: Vec<_> = children.iter().filter(is_word).map(|node| self.word(*node)).collect();
        self.expect(words.first().is_some_and(|name| !among(KEYWORDS, &name.raw)));
        self.script.commands.push(words);
    }

    /// The grammar gives a redirect the words that follow its target, which are the command's.
    fn add_arguments(&mut self, nodes: &[Node<'_>]) {
        let words: Vec<_> = nodes.iter().map(|node| self.word(*node)).collect();
        self.expect(words.iter().all(Word::is_known));
        if !words.is_empty() {
            self.opaque("words after a redirect");
            match self.script.commands.last_mut() {
                Some(command) => command.extend(words),
                None => self.expect(false),
            }
        }
    }

    fn redirect(&mut self, children: &[Node<'_>]) {
        let at = children.iter().position(|node| !node.is_named()).unwrap_or(children.len());
        match &children[at..] {
            [operator, rest @ ..] if operator.kind().ends_with('-') => self.add_arguments(rest),
            [operator, target, rest @ ..] => {
                let (operator, word) = (operator.kind(), self.word(*target));
                // To Bash, the `-` of `>& -x` closes a descriptor, and `x` is the next word.
                self.expect(
                    !operator.ends_with('&') || word.raw == "-" || !word.raw.starts_with('-'),
                );
                // To Zsh, `>!` is one operator.
                self.expect(!word.raw.starts_with('!'));
                let is_descriptor = word.raw == "-" || word.raw.parse::<u8>().is_ok();
                if !(operator.ends_with('&') && is_descriptor && !word.raw.starts_with('+')) {
                    let reads = operator.starts_with('<');
                    let access = if reads { Access::Read } else { Access::Write };
                    self.script.redirects.push((word, access));
                }
                self.add_arguments(rest);
            }
            _ => self.expect(false),
        }
    }

    /// Walks a here-document, and checks that it ends where Bash ends it.
    fn document(&mut self, node: Node<'_>, children: &[Node<'_>], depth: usize) {
        self.script.has_document = true;
        let find = |kind| children.iter().find(|child| child.kind() == kind);
        let (Some(start), Some(end)) = (find("heredoc_start"), find("heredoc_end")) else {
            return self.expect(false);
        };
        let mark = self.slice(start.byte_range());
        let name =
            ["'", "\""].iter().find_map(|quote| mark.strip_prefix(quote)?.strip_suffix(quote));
        let (is_quoted, name) = (name.is_some(), name.unwrap_or(mark));
        let rest = self.slice(start.end_byte()..self.text.len());
        let (line, body) = rest.split_once('\n').unwrap_or((rest, ""));
        let indent: &[char] = if find("<<-").is_some() { &['\t'] } else { &[] };
        let lines = body.split('\n').take_while(|line| line.trim_start_matches(indent) != name);
        let length: usize = lines.map(|line| line.len() + 1).sum();
        let last = body.get(length..).and_then(|rest| rest.split('\n').next()).unwrap_or("\0");
        let line_end = start.end_byte() + line.len();
        self.expect(is_mark(name) && end.end_byte() == line_end + 1 + length + last.len());
        self.expect(!line.contains("<<") && (line.is_empty() || line.starts_with(' ')));
        if !is_quoted {
            self.opaque("a here-document whose end mark is not quoted");
            self.expect(!self.slice(line_end..end.start_byte()).contains("\\\n"));
        }
        let mut at = node.start_byte();
        for child in children.iter().take_while(|child| child.start_byte() < line_end) {
            self.gap(at..child.start_byte(), false);
            at = child.end_byte();
            if child.start_byte() >= start.end_byte() {
                self.walk(*child, depth + 1);
            }
        }
        self.expect(at <= line_end);
        self.gap(at..line_end, false);
        let arguments: Vec<_> = node.children_by_field_name("argument", &mut node.walk()).collect();
        self.add_arguments(&arguments);
        if let (Some(body), false) = (find("heredoc_body"), is_quoted) {
            self.plain(line_end..body.start_byte().max(line_end));
            self.walk(*body, depth + 1);
        }
    }
}

/// The nodes whose meaning is all in the commands and redirects that they hold.
const PLAIN_NODES: &str = "program list pipeline negated_command redirected_statement command \
    command_name concatenation string number file_redirect file_descriptor herestring_redirect \
    variable_name if_statement elif_clause else_clause";

fn describe(kind: &str) -> &'static str {
    match kind {
        "subshell" | "compound_statement" => "a group of commands",
        "function_definition" => "a function",
        "for_statement" | "c_style_for_statement" | "while_statement" => "a loop",
        "simple_expansion" | "expansion" => "a variable",
        "variable_assignment" | "variable_assignments" | "declaration_command" => "an assignment",
        _ => "syntax whose effect is known only when it runs",
    }
}

/// Whether a line may end in a node of this kind, after the children `before`.
fn may_break(kind: &str, before: &[Node<'_>]) -> bool {
    const ONE_LINE: &str = "command redirected_statement file_redirect herestring_redirect \
        negated_command concatenation variable_assignment variable_assignments unset_command \
        declaration_command test_command unary_expression binary_expression simple_expansion";
    match kind {
        "list" | "pipeline" => before.last().is_some_and(|it| !it.is_named() || it.is_extra()),
        _ => !among(ONE_LINE, kind),
    }
}

/// Whether a test has an operator that, between single brackets, is the shell's own.
fn has_operator(node: Node<'_>, depth: usize) -> bool {
    let is_operator = |child: Node<'_>| match child.kind() {
        kind if kind.ends_with("y_expression") => has_operator(child, depth + 1),
        "regex" | "parenthesized_expression" => true,
        kind => kind.contains(['|', '&', '<', '>']),
    };
    depth > DEEPEST || node.children(&mut node.walk()).any(is_operator)
}

fn is_mark(name: &str) -> bool {
    !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

/// The text of `"$(cat <<'EOF' … EOF)"`, which is how agents write a commit message.
fn message(word: &str) -> Option<&str> {
    let (name, rest) = word.strip_prefix("\"$(cat <<'")?.split_once("'\n")?;
    let body = rest.strip_suffix(")\"")?.trim_end_matches(' ').strip_suffix('\n')?;
    let body = body.strip_suffix(name)?.strip_suffix('\n')?;
    // Old versions of Bash end the substitution at a bracket in the text, and expand what follows.
    let may_escape = body.contains(')') && body.contains(['$', '`', '"']);
    let ends_early = body.lines().any(|line| line.trim_start().starts_with(name));
    (is_mark(name) && !may_escape && !ends_early).then(|| body.trim_end_matches('\n'))
}
