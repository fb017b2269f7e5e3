use ctxfold::slice::Kind;

use crate::{assert_holds, lines, slicer, word};

/// Each fixture's extension, comment mark, and the lines of its `restock`. That function has a
/// line at the margin, so only a parse can tell where it ends.
#[rustfmt::skip]
const FIXTURES: [(&str, &str, usize, usize); 15] = [
    ("py", "#", 10, 15), ("rs", "//", 10, 15), ("js", "//", 8, 13), ("ts", "//", 8, 13),
    ("tsx", "//", 7, 13), ("go", "//", 11, 16), ("java", "//", 8, 13), ("c", "//", 11, 16),
    ("cpp", "//", 10, 15), ("cs", "//", 10, 16), ("kt", "//", 8, 13), ("rb", "#", 8, 13),
    ("php", "//", 10, 16), ("swift", "//", 8, 13), ("sh", "#", 7, 12),
];

fn functions(count: usize) -> String {
    lines(count, |n| {
        format!("def step_{0}(value):\n    total = value + {n}\n    return total\n", word(n))
    })
}

#[test]
fn every_language_gives_the_named_function_inside_an_outline() {
    for (extension, comment, first, last) in FIXTURES {
        let name = format!("shelf.{extension}");
        let code = std::fs::read_to_string(format!("tests/slice/fixtures/{name}.txt")).unwrap();
        // A long body, so that widening around the head cannot reach the end by chance.
        let filler = lines(40, |n| format!("{comment} note {n}"));
        let mut parts: Vec<_> = code.split_inclusive('\n').collect();
        parts.insert(last - 1, &filler);
        let text = lines(1, |_| parts.concat()) + &lines(300, |_| format!("{comment} restock it"));
        let slice = slicer().name(&name).query("restock").slice(&text, 480);
        let numbered: Vec<_> =
            text.lines().zip(1..).map(|(line, n)| format!("{n}\t{line}\n")).collect();
        assert_holds(
            &slice.text,
            &[&numbered[first - 1..last + 40].concat(), "Shelf", "unrelated"],
        );
    }
}

#[test]
fn a_definition_ranks_above_its_uses() {
    let uses = lines(200, |n| format!("def user_{n}():\n    return settle(settle({n}))"));
    let text = uses + "def settle(amount):\n    return -amount\n";
    let slice = slicer().query("where is settle defined?").slice(&text, 50);
    assert_eq!(slice.kind, Kind::Code);
    assert_holds(&slice.text, &["401\tdef settle(amount):\n402\t    return -amount\n"]);
}

#[test]
fn a_qualified_name_picks_its_own_class() {
    let text = lines(100, |n| format!("class Box{n}:\n    def open(self):\n        return {n}"));
    let slice = slicer().name("a.py").query("Box70.open").slice(&text, 60);
    assert_holds(
        &slice.text,
        &["211\tclass Box70:\n212\t    def open(self):\n213\t        return 70\n"],
    );
}

#[test]
fn a_sentence_finds_a_function_by_the_words_of_its_name() {
    let text = functions(200)
        + "def parseRetryHeader(response):\n    return response.wait\n"
        + &functions(200);
    let slice = slicer().query("how are the retry headers parsed").slice(&text, 120);
    assert_holds(
        &slice.text,
        &["def parseRetryHeader(response):\n802\t    return response.wait\n"],
    );
}

#[test]
fn a_match_in_a_long_function_comes_with_its_signatures() {
    let body = lines(400, |n| {
        format!("        total += {}", if n == 300 { "surcharge".into() } else { word(n) })
    });
    let text = format!("import os\n{}class Till:\n    def add_up(self):\n{body}", "\n".repeat(20));
    let slice = slicer().name("till.py").query("surcharge").slice(&text, 120);
    assert_holds(
        &slice.text,
        &["22\tclass Till:\n23\t    def add_up(self):\n", "324\t        total += surcharge\n"],
    );
}

#[test]
fn without_a_query_code_gives_its_outline() {
    let body = lines(30, |n| format!("    total += {n}"));
    let text = lines(20, |n| format!("def part_{n}():\n{body}"));
    let slice = slicer().name("a.py").slice(&text, 400);
    assert_eq!(slice.text.matches("\tdef part_").count(), 20, "{}", slice.text);
}

#[test]
fn broken_syntax_macros_and_unknown_languages_still_give_the_function() {
    let others = lines(200, |n| format!("fn other_{n}() {{\n    call({n});\n}}"));
    let body = lines(20, |n| format!("        step({n});"));
    let wanted = format!("    fn wanted() {{\n{body}        finish();\n    }}\n");
    for (name, text) in [
        ("a.rs", format!("   ) => 1, }} }}\n{others}impl ((( {{\n{wanted}{others}")),
        ("a.rs", format!("{others}only_on_unix! {{\n{wanted}}}\n{others}")),
        ("a.zig", format!("{others}{wanted}{others}")),
    ] {
        let slice = slicer().name(name).query("wanted").slice(&text, 220);
        assert_holds(&slice.text, &["fn wanted() {", "step(10);", "finish();"]);
    }
}

#[test]
fn text_at_the_margin_does_not_end_a_function() {
    let others = lines(200, |n| format!("fn other_{n}() {{\n    call({n});\n}}"));
    let table = lines(20, |n| format!("row {n}"));
    let wanted = format!("fn wanted() {{\n    check!(\"\n{table}\");\n    finish();\n}}\n");
    for name in ["a.rs", "a.zig"] {
        let slice =
            slicer().name(name).query("wanted").slice(&format!("{others}{wanted}{others}"), 200);
        assert_holds(&slice.text, &["fn wanted() {", "row 10", "finish();"]);
    }
}

#[test]
fn a_numbered_read_keeps_the_numbers_of_the_file() {
    let code = functions(200);
    let styles: [fn(usize, &str) -> String; 3] = [
        |n, line| format!("{n:6}→{line}\n"),
        |n, line| format!("{n}\t{line}\n"),
        |n, line| format!("{n:6}\t{line}\r\n"),
    ];
    for style in styles {
        let read: String = code.lines().zip(1001..).map(|(line, n)| style(n, line)).collect();
        let read = read + "\n<system-reminder>\nA note from the host.\n</system-reminder>\n";
        let slice = slicer().query("step_lkk").lines(1010..=1010).slice(&read, 100);
        assert_eq!(slice.kind, Kind::Code);
        let wanted = [
            "1401\tdef step_lkk(value):\n1402\t    total = value + 100\n1403\t    return total\n",
            "1010\t    total = value + 2\n",
            "-1800\n",
        ];
        assert_holds(&slice.text.replace('\r', ""), &wanted);
    }
}

#[test]
fn a_gap_across_two_numbered_files_names_the_lines_of_both() {
    let file = lines(100, |n| format!("{}\tentry {}", n + 1, word(n)));
    let slice = slicer().slice(&file.repeat(2), 60);
    assert_holds(&slice.text, &["-100, 1-"]);
}

#[test]
fn deep_nesting_falls_back_to_windows() {
    for (name, open) in
        [("a.js", "(["), ("a.py", "f("), ("a.cpp", "a<"), ("a.json", "["), ("a.md", "> - ")]
    {
        let text = format!("{}\nneedle = 1\n", open.repeat(50_000));
        assert_holds(&slicer().name(name).query("needle").slice(&text, 200).text, &["needle = 1"]);
    }
}
