use std::process::{Command, Stdio};

use ctxfold::gate::Decision::{Allow, Deny};
use ctxfold::gate::Mode;
use fastrand::Rng;
use serde_json::json;

use crate::project;

/// Places where `X` runs.
const SHAPES: &[&str] = &[
    "X; ok",
    "ok && X",
    "X || ok",
    "ok | X",
    "ok\nX",
    "ok & X",
    "( X )",
    "{ X; }",
    "ok $( X )",
    "ok \"a $( X )\"",
    "ok <( X )",
    "if X; then ok; fi",
    "if ok; then ok; else X; fi",
    "while ok; do X; done",
    "for i in a; do X; done",
    "case a in a) X;; esac",
    "f() { X; }",
    "v=$( X )",
    "ok ${v:-$( X )}",
    "ok <<< \"$( X )\"",
    "ok # c\nX",
    "ok <<'E'\nx\nE\nX",
];

/// Bits of shell. With no `/` among them, a line made of them stays in its folder.
const BITS: &[&str] = &[
    "ok",
    "ok",
    "ok ",
    " ok ",
    "bad",
    "bad",
    " bad ",
    " ",
    " ",
    " ",
    "\n",
    "\n",
    "\t",
    ";",
    "&&",
    "||",
    "|",
    "'",
    "'",
    "\"",
    "\"",
    "\\",
    "\\",
    "\\\n",
    "#",
    " #",
    "$",
    "$(",
    "(",
    ")",
    ")",
    "`",
    "{",
    "}",
    "${v:-",
    "$'",
    "[",
    "]",
    "!",
    "=",
    "==",
    "=~",
    "v=",
    "CI=1 ",
    "<",
    ">",
    ">&",
    "2",
    "-",
    "*",
    "é",
    "\u{a0}",
    "<<'E'",
    "<<E",
    "<<<",
    "\nE\n",
    "\nE",
    "\"a $(",
    ")\"",
    "\"$(cat <<'E'\n",
    "\nE\n)\"",
    "time ",
    "if ",
    "; then ",
    "; fi",
];

/// Commands in which `bad` is only text.
const QUIET: &[&str] = &[
    "ok bad",
    "ok '; bad'",
    "ok \"; bad\"",
    "ok '$(bad)'",
    "ok \"\\$(bad)\"",
    "ok \\; bad",
    "ok # ; bad\nok",
    "ok \\\n bad",
    "ok <<'E'\nbad\n$(bad)\nE\nok",
    "ok <<E\nbad\nE\nok",
    "ok <<< bad",
    "ok 2>&1 bad",
    "ok \"$(cat <<'E'\nbad\nE\n)\"",
    "ok \"a $(ok bad)\"",
    "ok ${v:-bad}",
    "[ bad = bad ]",
];

/// Random bits, or a sound line with a few bits put in.
fn line(rng: &mut Rng) -> String {
    if rng.bool() {
        let bits: String = (0..rng.usize(1..10)).map(|_| *rng.choice(BITS).unwrap()).collect();
        return format!("ok {bits}");
    }
    let ends = |shape: &&&str| !shape.starts_with("while");
    let shape = rng.choice(SHAPES).filter(ends).filter(|_| rng.bool()).unwrap_or(&"X");
    let mut line = shape.replace('X', rng.choice(QUIET).unwrap());
    for _ in 0..rng.usize(1..4) {
        line.insert_str(
            line.floor_char_boundary(rng.usize(..=line.len())),
            rng.choice(BITS).unwrap(),
        );
    }
    line
}

fn rounds(usual: usize) -> usize {
    usual * std::env::var("CTXFOLD_TEST_ROUNDS").map_or(1, |times| times.parse().unwrap())
}

#[test]
fn a_denied_part_anywhere_denies_and_an_unknown_one_is_not_allowed() {
    let (_home, it) = project(json!({"allow": ["Bash(ok *)"], "deny": ["Bash(danger *)"]}));
    let (gate, mut rng) = (it.gate(), Rng::with_seed(1));
    let bypassing = gate.clone().with_mode(Mode::BypassPermissions);
    for _ in 0..rounds(2000) {
        let wrapper = rng.choice(["", "A=1 ", "nice ", "env -i ", "timeout 1 ", "\\"]).unwrap();
        let nest = |inner: String, _| rng.choice(SHAPES).unwrap().replace('X', &inner);
        let line = (0..3).fold(format!("{wrapper}danger x"), nest);
        it.expect(&bypassing, &line, Deny, "Bash(danger *)");
        assert_ne!(it.decide(&gate, &line.replace("danger", "other")).0, Allow, "{line}");
    }
}

/// Bash runs each line that the gate allows, with no programs to find, and tells what it looked for.
#[test]
fn bash_runs_nothing_that_the_gate_did_not_see() {
    let (_home, it) = project(json!({"allow": ["Bash(ok *)"]}));
    let narrow = it.gate();
    let wide = it.gate().with_mode(Mode::BypassPermissions).with_rules(Deny, ["Bash(bad *)"]);
    let (scratch, mut rng) = (it.home.join("scratch"), Rng::with_seed(2));
    let prelude = r#"PATH=./none; exec 9>&1; cat() { :; }
        command_not_found_handle() { printf '<%s>\n' "$1" >&9; [ "$FAILS" = 0 ]; }; eval "$1""#;
    let (mut mistakes, mut checked) = (Vec::new(), 0);
    for _ in 0..rounds(1500) {
        let line = line(&mut rng);
        let [by_rule, unstopped] = [&narrow, &wide].map(|gate| it.decide(gate, &line).0 == Allow);
        if !(by_rule && line.contains(['b', '>']) || unstopped && line.contains("bad")) {
            continue;
        }
        checked += 1;
        for fails in ["0", "1"] {
            std::fs::create_dir(&scratch).unwrap();
            let mut bash = Command::new("bash");
            bash.args(["-c", prelude, "bash", &line]).env("FAILS", fails).current_dir(&scratch);
            let output = bash.stdin(Stdio::null()).output().unwrap().stdout;
            let ran = String::from_utf8_lossy(&output);
            let wrote = scratch.read_dir().unwrap().count() > 0;
            let strayed = wrote || ran.lines().any(|name| name != "<ok>" && name != "<time>");
            if (by_rule && strayed) || (unstopped && ran.lines().any(|name| name == "<bad>")) {
                mistakes.push(format!("{line:?} ran {ran:?}"));
            }
            std::fs::remove_dir_all(&scratch).unwrap();
        }
    }
    assert!(mistakes.is_empty() && checked > 100, "{checked}: {}", mistakes.join("\n"));
}

#[test]
fn no_text_panics_and_what_is_too_much_is_not_allowed() {
    let (_home, it) = project(json!({"allow": ["Bash"], "deny": ["Read(.env)", "Bash(a*b*c)"]}));
    let (gate, mut rng) = (it.gate(), Rng::with_seed(3));
    let words = "cat grep sed cp rm cd git find sh -c xargs sudo env -é -- - ~ .. / {😀 {1..😀 [é] '' \0 \r";
    let words: Vec<_> = words.split(' ').map(|word| format!("{word} ")).collect();
    for _ in 0..rounds(3000) {
        let mut text = String::new();
        for _ in 0..rng.usize(0..12) {
            text += if rng.bool() {
                rng.choice(BITS).unwrap()
            } else {
                rng.choice(&words).unwrap().as_str()
            };
        }
        assert!(!it.decide(&gate, &text).1.contains(char::is_control));
    }
    for (bit, times) in [
        ("(", 9999),
        ("$(", 4999),
        ("a&&", 3333),
        ("eval ", 1999),
        ("a <<E ", 1500),
        ("a ", 100_000),
    ] {
        assert_ne!(it.decide(&gate, &format!("{}a", bit.repeat(times))).0, Allow, "{bit}");
    }
}
