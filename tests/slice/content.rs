use ctxfold::slice::Kind;
use serde_json::json;

use crate::{assert_holds, lines, slicer, word};

fn chatter(count: usize) -> String {
    lines(count, |n| format!("checking {} with the usual settings", word(n)))
}

#[test]
fn a_text_that_fits_is_whole() {
    assert_eq!(slicer().slice("one\ntwo\n", 100).text, "1\tone\n2\ttwo\n");
    let tight = slicer().slice("one\ntwo\n", 4);
    assert_eq!((tight.text.as_str(), tight.whole), ("one\ntwo\n", true));
}

#[test]
fn failures_of_common_tools_survive_in_the_middle_of_a_log() {
    for failure in [
        "error[E0308]: mismatched types",
        "thread 'main' panicked at src/main.rs:2:5:",
        "main.c:4:9: error: 'x' undeclared",
        "/usr/bin/ld: undefined reference to `main'",
        "make: *** [Makefile:2: all] Error 1",
        "E       assert 1 == 2",
        "ZeroDivisionError: division by zero",
        "--- FAIL: TestSync (0.05s)",
        "sync.go:15:2: undefined: fetch",
        "src/a.ts(5,15): error TS2305: Module has no exported member",
        "  ● Cart › adds an item",
        "[ERROR] /src/App.java:[3,8] cannot find symbol",
        "Program.cs(7,13): error CS0103: The name 'x' does not exist",
        "java.lang.IllegalStateException: closed",
        "not ok 4 - reads the file",
        "npm ERR! missing script: build",
        "bash: cargo: command not found",
    ] {
        let log = format!("{0}{failure}\n    the detail\n{0}Done in 3s\n", chatter(300));
        let slice = slicer().slice(&log, 200);
        assert_holds(
            &slice.text,
            &[&format!("301\t{failure}\n302\t    the detail\n"), "Done in 3s"],
        );
    }
}

#[test]
fn a_failed_test_outranks_errors_that_passing_tests_log() {
    let noise = lines(300, |n| format!("ERROR could not reach {}", word(n)));
    let slice = slicer().slice(&format!("{noise}--- FAIL: TestSync (0.05s)\n{noise}"), 200);
    assert_holds(&slice.text, &["--- FAIL: TestSync"]);
}

#[test]
fn repeats_collapse_and_colour_goes() {
    let retries = lines(5000, |n| format!("\x1b[33mretry\x1b[0m\t{n} of host-a{n}f"));
    let slice = slicer().slice(&format!("start\n{retries}gave up\n"), 1000);
    assert_holds(&slice.text, &["retry\t4999 of host-a4999f [… 5000 like this]\n", "gave up"]);
    assert!(slice.tokens < 150 && !slice.text.contains('\x1b'), "{}", slice.text);
}

#[test]
fn one_line_among_repeats_is_found_by_its_number() {
    let log = lines(50_000, |n| format!("served request {n} quickly"));
    assert_holds(
        &slicer().query("request 31337").slice(&log, 100).text,
        &["31338\tserved request 31337 quickly"],
    );
}

#[test]
fn literals_patterns_and_ranges_are_shown() {
    let text = format!("{0}a.b(c)\n{0}id=4711\r\n{0}", chatter(200));
    let slicer = slicer().literal("a.b(").unwrap().regex(r"^id=\d+$").unwrap().lines(50..=51);
    assert_holds(
        &slicer.slice(&text, 120).text,
        &["201\ta.b(c)\n", "402\tid=4711", "50\tchecking", "51\tchecking"],
    );
}

#[test]
fn json_keeps_its_shape_and_matching_and_unusual_items() {
    let order =
        |n| json!({"id": n, "owner": word(n), "state": if n == 700 { "stuck" } else { "sent" }});
    let orders: Vec<_> = (0..1000).map(order).collect();
    let value = json!({"orders": orders, "next": "page-2"});
    for text in [value.to_string(), format!("{value:#}")] {
        let slice = slicer().query(&word(345)).slice(&text, 400);
        assert_eq!(slice.kind, Kind::Json);
        assert_holds(&slice.text, &["\"orders\"", "1000 items", "345,", "700,", "stuck", "page-2"]);
    }
    let slice = slicer().slice(&lines(1000, |n| order(n).to_string()), 300);
    assert_holds(&slice.text, &[&format!("701\t{}\n", order(700))]);
}

#[test]
fn a_table_keeps_its_header_and_unusual_rows() {
    for separator in [",", "\t"] {
        let rows = lines(2000, |n| {
            format!("{n},{},{}", word(n), if n == 900 { 987_654 } else { 10 + n % 80 })
        });
        let slice = slicer()
            .query(&word(1500))
            .slice(&format!("id,name,cost\n{rows}").replace(',', separator), 200);
        assert_eq!(slice.kind, Kind::Table);
        assert_holds(&slice.text.replace(separator, ","), &["id,name,cost\n", "987654", "1500,"]);
    }
}

#[test]
fn a_diff_names_every_file_and_keeps_the_matching_hunk() {
    let file = |n| {
        let added = lines(40, |line| {
            format!("+{}", if (n, line) == (6, 20) { "timeout".into() } else { word(line) })
        });
        format!("diff --git a/f{n} b/f{n}\n--- a/f{n}\n+++ b/f{n}\n@@ -{n},0 +{n},40 @@\n{added}")
    };
    let slice = slicer().query("timeout").slice(&(0..10).map(file).collect::<String>(), 500);
    assert_eq!((slice.kind, slice.text.matches("diff --git").count()), (Kind::Diff, 10));
    assert_holds(&slice.text, &["@@ -6,0", "+timeout"]);
}

#[test]
fn search_results_name_every_file() {
    let text = lines(600, |n| format!("src/{}.rs:{n}:    use it", word(n / 100)));
    let slice = slicer().slice(&text, 250);
    assert_eq!(
        (slice.kind, slice.text.matches("100 matches in this file").count()),
        (Kind::Search, 6)
    );
}

#[test]
fn markdown_gives_the_section_under_its_headings() {
    let section = |n| format!("## Part {n}\n\n{}```sh\n# not a heading\n```\n", chatter(30));
    let text = format!(
        "# Guide\n{}## Proxies\n\nSet the port.\nThen restart.\n{}",
        lines(5, section),
        lines(5, section)
    );
    let slice = slicer().query("proxy").slice(&text, 250);
    assert_eq!(slice.kind, Kind::Markdown);
    assert_holds(&slice.text, &["# Guide", "## Proxies", "Then restart.", "## Part 4"]);
    assert!(!slice.text.contains("not a heading"));
}

#[test]
fn one_enormous_line_is_cut_around_the_match() {
    let text = format!("{0} the 密码 is swordfish {0}", "日本語 text ".repeat(100_000));
    let slice = slicer().query("密码").slice(&text, 300);
    assert_holds(&slice.text, &["密码 is swordfish", " bytes]"]);
}
