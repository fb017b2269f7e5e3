//! What one line of tool output is, judged cheaply and on its own.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::bytes::Regex;

/// Compiles a pattern that is written in this module's source.
fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("a built-in pattern is valid")
}

/// Removes a terminal's colour, cursor and hyperlink codes, and nothing else.
pub(crate) fn strip_colour(text: &str) -> Cow<'_, str> {
    static CODES: LazyLock<regex::Regex> = LazyLock::new(|| {
        let source =
            r"\x1b(\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(\x07|\x1b\\)|[()][0-9A-B]|[78=>M])";
        regex::Regex::new(source).expect("a built-in pattern is valid")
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
    static REPORT: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r#"(?x-u)
            (^|\\n|[\s\[(|])(?i:error|fatal|panic|failure|exception)(\[[\w-]+\]|\ \(?[A-Z]*\d+\)?)?(:(\s|$)|\])
            | (^|\\n|[\s\[(|=])(ERROR|FATAL|CRITICAL|SEVERE|PANIC|FAIL|FAILED|FAILURES?|ERR!)($|[\s:\]!|)])
            | (^|[\s.])[A-Z]\w*(Error|Exception|Failure)(\ \[\w+\])?:\ \S
            | ^([\w.]+\.)?[A-Z]\w*(Error|Exception|Interrupt)\s*$
            | ^\s*(not\ ok\ |(?u:[✗✘✕✖×❌⨯●])\ |\(fail\)|Caused\ by:|Exception\ in\ thread)
            | ^E\ \ +\S | \ \ error\ \  | ^\s*(?i:error)\ [a-zA-Z@] | ^make.*\*\*\*
            | ^(\w+:\ )?\S+\.\w+:\d+:\d+:\ [a-zA-Z"]
            | Traceback\ \(most | panicked\ at | undefined\ (reference|symbol) | Segmentation\ fault
            | \b[1-9]\d*\ (\w+\ )?(failed|failing|failures?|errors?)\b
            | (?i:(level|severity|status)"?[=:]\ ?"?(error|fatal|failed)\b)
            | (?i:\b(failures|errors|failed):\ [1-9])
            | (?i:\b(build|tests?|command|compilation|assertion|job|step|check)\ (.+\ )?failed\b)
            | (^\s*|[:\]]\ )(?i:failed\ to|unable\ to|could\ not|cannot\ find)\ \w
            | (?i:exit(ed)?(\ with)?\ (code|status):?\ [1-9]|timed\ out\ after)
            | (?i::\ (command\ )?not\ found|no\ such\ file\ or|permission\ denied|connection\ refused)
            "#,
        )
    });
    static HARMLESS: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r#"(?x-u)
            ^\s*(//|/\*|\*\ |(raise|throw|except|catch|return|if|let|const|def|fn|pub|case)\b)
            | ^\s*((?u:[✓✔√])|ok\ |PASS|---\ PASS) | (\.\.\.\ ok|\ PASSED(\ .*)?)\s*$
            | ^\s*(\}\ ?catch|(console|log|logger|logging|self|this)\.\w+\(|e?print\w*!?\(|echo\ )
            | ^\s*(export|public|private|internal|static|readonly|func|function|var)\ | /\*\ ERROR
            | ^\s+([\w.]+\ :?=\ )?[\w.:]+!?\(\w*\(?" | ^\s+[\w.]+\ :?=\ | ^\s+\w.*\);\s*$
            | :\d+:\ (warning|note|help|info):
            | ^\s+\w+:\ .*[,;{]\s*$ | \((\w+:\ \w+,\ )*error:\ \w+[,)]
            "#,
        )
    });
    REPORT.is_match(line.as_bytes()) && !HARMLESS.is_match(line.as_bytes())
}

/// Whether a failure is a test runner's or a compiler's own, and not an error that a program
/// logged on its way, as passing tests often do.
pub(super) fn is_verdict(failure: &str) -> bool {
    static VERDICT: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?x-u)
            ^\s*(---\ FAIL|FAIL(ED)?:?\s|not\ ok|\(fail\)|(?u:[✗✘✕✖×●])|E\ \ |panic:|error\[) | FAILED
            | ^\S+\.\w+[:(]\d+[:,\d)]*\ | panicked\ at | ^[\w.]*(Error|Exception):\ | FATAL
            ",
        )
    });
    VERDICT.is_match(failure.as_bytes())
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
