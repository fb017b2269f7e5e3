//! What one line of tool output is, judged cheaply and on its own.

use std::borrow::Cow;
use std::sync::LazyLock;

use memchr::memmem;
use regex::Regex;
use regex_automata::Input;
use regex_automata::dfa::Automaton;
use regex_automata::dfa::dense::DFA;
use regex_automata::util::wire::AlignAs;

/// Whether `$line` matches a file in `patterns`. The build compiles those, since doing so here would
/// take longer than most slices and folds.
macro_rules! is_match {
    ($name:literal, $line:expr) => {{
        static BYTES: &AlignAs<[u8], u32> = &AlignAs {
            _align: [],
            bytes: *include_bytes!(concat!(env!("OUT_DIR"), "/", $name, ".dfa")),
        };
        static AUTOMATON: LazyLock<DFA<&[u32]>> =
            LazyLock::new(|| DFA::from_bytes(&BYTES.bytes).expect("the build wrote it").0);
        matches!(AUTOMATON.try_search_fwd(&Input::new($line).earliest(true)), Ok(Some(_)))
    }};
}

/// Removes a terminal's colour, cursor and hyperlink codes, and nothing else.
pub(crate) fn strip_colour(text: &str) -> Cow<'_, str> {
    static CODES: LazyLock<Regex> = LazyLock::new(|| {
        let source =
            r"\x1b(\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(\x07|\x1b\\)|[()][0-9A-B]|[78=>M])";
        Regex::new(source).expect("a built-in pattern is valid")
    });
    if text.contains('\x1b') { CODES.replace_all(text, "") } else { text.into() }
}

/// The number and text of a line as hosts, `cat -n` and `nl` print it: `  12→text`, `12<tab>text`.
pub(crate) fn numbered_line(line: &str) -> Option<(usize, &str)> {
    let line = line.trim_start_matches(' ');
    let (digits, rest) = line.split_at(line.bytes().take_while(u8::is_ascii_digit).count());
    Some((digits.parse().ok()?, rest.strip_prefix(['→', '\t'])?))
}

/// Whether a line of a log reports an error or a failure. Code that handles errors does not.
pub(crate) fn is_failure(line: &str) -> bool {
    static ENDINGS: LazyLock<[memmem::Finder<'_>; 2]> =
        LazyLock::new(|| ["ailed", "AILED"].map(memmem::Finder::new));
    let says_failed = || ENDINGS.iter().any(|ending| ending.find(line.as_bytes()).is_some());
    (is_match!("opening", line)
        || is_match!("report", line)
        || says_failed() && is_match!("step", line))
        && !is_match!("harmless", line)
}

/// Whether a failure is a test runner's or a compiler's own, and not an error that a program
/// logged on its way, as passing tests often do.
pub(super) fn is_verdict(failure: &str) -> bool {
    is_match!("verdict", failure)
}

/// A hash that is equal for lines that differ only in numbers, ids and spacing.
pub(super) fn shape(line: &str) -> u64 {
    let mix =
        |hash: u64, value: u64| (hash.rotate_left(5) ^ value).wrapping_mul(0x517c_c1b7_2722_0a95);
    let (mut hash, mut word, mut has_digit) = (0, 0, false);
    for byte in line.bytes().chain([b' ']) {
        if byte.is_ascii_alphanumeric() {
            has_digit |= byte.is_ascii_digit();
            word = mix(word, byte.into());
        } else if word != 0 || !byte.is_ascii_whitespace() {
            let separator = if byte.is_ascii_whitespace() { b' ' } else { byte };
            hash = mix(mix(hash, if has_digit { 1 } else { word }), separator.into());
            (word, has_digit) = (0, false);
        }
    }
    hash
}

/// The width of the white space that a line starts with.
pub(super) fn indent(line: &str) -> usize {
    let width = |byte| match byte {
        b' ' => Some(1),
        b'\t' => Some(8),
        _ => None,
    };
    line.bytes().map_while(width).sum()
}
