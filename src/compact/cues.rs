//! Signs in a line that it records a rule, a decision, a finding or a value.
//!
//! The wording cues are English. In other languages a line is judged by its names and numbers.

use std::sync::LazyLock;

use aho_corasick::AhoCorasick;

use crate::slice::Pattern;

const RULES: &str = "never|always|must|don't|do not|should|only|avoid|make sure|remember|keep|\
    from now on|going forward|under no|not allowed|off limits|forbidden|required|no longer|ensure|prefer|stick";
const DECISIONS: &str = "decid|decision|chose|choos|going with|go with|went with|opt for|opting|opted|\
    settl|instead|rather than|will use|'ll use|let's use|we use|switch|stick|rul|reject|agreed|picked|\
    picking|prefer|in favo|the plan is|approach|trade-off|tradeoff|won't|will not|not going to|\
    'll keep|will keep|keeping|stays|adopt|abandon|dropp|better|safer|simpler|let's|conclu|standardi";
const FINDINGS: &str = "because|root cause|the cause|caused by|turns out|turned out|the problem|the issue|\
    the bug|the fix|doesn't work|does not work|didn't work|did not work|failed|fails|cannot|can't|\
    blocked|remaining|still need|next step|not yet|note|important|warning|caveat|since|so that";
const CHANGES: &str = "now|set to|changed|updated|raised|lowered|bumped|moved|increased|decreased|\
    reduced|renamed|replaced|reset|rotated|became|becomes|currently|current|new|latest|as of|revised|correction|actually|\
    no longer|limit|timeout|deadline|version|port";

const FAULTS: &str = "abort|expired|denied|refused|reject|invalid|unexpected|missing|mismatch|exceed|\
    timed out|unavailable|unreachable|corrupt|crash|killed|declined|not found|cannot|unable|fail";

/// What a line's wording shows.
#[derive(Clone, Copy, Default)]
pub(super) struct Cues {
    pub rule: bool,
    pub decision: bool,
    pub finding: bool,
    pub fault: bool,
    /// It gives a number or a name as the value of something.
    pub value: bool,
    /// It says that something has changed, or how it stands now.
    pub change: bool,
}

pub(super) fn of(line: &str) -> Cues {
    static WORDS: LazyLock<(Option<AhoCorasick>, Vec<usize>)> = LazyLock::new(|| {
        let lists = [RULES, DECISIONS, FINDINGS, CHANGES, FAULTS].into_iter().enumerate();
        let (kinds, words): (_, Vec<_>) =
            lists.flat_map(|(kind, list)| list.split('|').map(move |word| (kind, word))).unzip();
        (AhoCorasick::builder().ascii_case_insensitive(true).build(words).ok(), kinds)
    });
    let (words, kinds) = &*WORDS;
    let line = if line.contains('’') {
        line.replace('’', "'").into()
    } else {
        std::borrow::Cow::from(line)
    };
    let mut found = [false; 5];
    for hit in words.iter().flat_map(|words| words.find_overlapping_iter(&*line)) {
        let starts_word = line.as_bytes()[hit.start()] == b'\''
            || !line[..hit.start()].ends_with(char::is_alphanumeric);
        found[kinds[hit.pattern()]] |= starts_word;
    }
    // A list's own numbering is no value.
    let value = line
        .trim_start_matches(|c: char| !c.is_alphabetic())
        .contains(|c: char| c.is_ascii_digit());
    Cues {
        rule: found[0],
        decision: found[1],
        finding: found[2],
        value,
        change: found[3],
        fault: found[4],
    }
}

/// Whether a line reads as a sentence, and not as code, a path or a row of figures.
pub(super) fn is_prose(line: &str) -> bool {
    if line.ends_with([';', '{', ',', '(']) {
        return false;
    }
    let (mut plain, mut all) = (0, 0);
    for word in line.as_bytes().split(|&byte| byte <= b' ').filter(|word| !word.is_empty()) {
        let stops =
            word.iter().rev().take_while(|byte| matches!(byte, b',' | b'.' | b':' | b';')).count();
        let is_letter = |&byte: &u8| byte.is_ascii_alphabetic() || byte == b'\'' || byte > 127;
        plain += usize::from(word[..word.len() - stops].iter().all(is_letter));
        all += 1;
    }
    plain >= 3 && plain * 5 >= all * 3
}

/// Whether a line of output gives a setting or reports in words, though it is not a sentence.
pub(super) fn is_report(line: &str) -> bool {
    let words = || {
        line.split(' ')
            .filter(|word| word.len() > 2 && word.bytes().all(|byte| byte.is_ascii_alphabetic()))
    };
    line.len() < 160
        && !line.contains(['(', '{', '}', ';', '<', '|', '\t'])
        && (setting(line).is_some() || words().nth(2).is_some())
}

/// The name in a line such as `POOL_SIZE=16` or `staging region: eu-west`.
fn setting(line: &str) -> Option<&str> {
    let (name, value) = line.split_once('=').or_else(|| line.split_once(": "))?;
    let is_name = name.trim().contains([' ', '_']) && !name.contains(['/', ':']);
    (is_name && value.split_whitespace().count() == 1).then_some(name)
}

/// What stands before and after the value that a line gives: a setting's, or its last number.
pub(super) fn without_value(line: &str) -> Option<(&str, &str)> {
    setting(line).map(|name| (name, "")).or_else(|| {
        let (before, after) = line.split_at(line.rfind(|c: char| c.is_ascii_digit())? + 1);
        let before = before.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.' || c == ',');
        before.ends_with([' ', '=', ':']).then_some((before, after))
    })
}

/// Whether a sentence only announces the next step, which the calls after it show better.
pub(super) fn is_narration(sentence: &str) -> bool {
    let mut words = sentence
        .split_whitespace()
        .skip_while(|word| matches!(*word, "Now" | "Next" | "Next," | "Then" | "First" | "First,"));
    match (words.next().unwrap_or_default(), words.next().unwrap_or_default()) {
        ("Let" | "let", "me") | ("I'll" | "I’ll", _) | ("I", "need" | "should") => true,
        ("I'm" | "I’m", next) => next.ends_with("ing") || next == "now",
        _ => false,
    }
}

/// Whether a sentence opens by pointing at the one before it, and so says little alone.
pub(super) fn refers_back(sentence: &str) -> bool {
    let first = sentence.split([' ', '\'', '’']).next().unwrap_or_default();
    matches!(
        first,
        "That" | "This" | "These" | "Those" | "It" | "They" | "If" | "But" | "So" | "And"
    )
}

/// A pattern for the lines of a long message that lay down a rule.
pub(super) static RULE_LINES: LazyLock<Pattern> = LazyLock::new(|| {
    Pattern::new(&format!(r"(?i-u)\b({RULES})\b")).expect("a built-in pattern is valid")
});

/// Whether a shell command may write to the files that it names.
pub(super) fn may_rewrite(command: &str) -> bool {
    let signs = [
        "sed -i", "perl -", "> ", "tee ", "mv ", "rm ", "cp ", " -w ", "--write", "--fix", "fmt",
        "format", "checkout", "restore", ".write",
    ];
    signs.iter().any(|sign| command.contains(sign))
}
