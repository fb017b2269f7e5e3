//! Read, Write, Edit, Grep and Skill.

use super::*;

#[test]
fn an_edit_changes_no_other_byte() {
    let rig = Rig::new(Format::Anthropic);
    let cases = [
        ("\u{feff}a\r\nb\r\nc\r\n", "a\nb", "x\ny\nz", "\u{feff}x\r\ny\r\nz\r\nc\r\n"),
        ("a\r\nb\nc\r\nd", "b", "1\n2", "a\r\n1\n2\nc\r\nd"),
        ("a\r\nb\r\nc", "\nb\n", "\n", "a\r\nc"),
        ("a\r\nb", "b", "b\r\né", "a\r\nb\r\né"),
        ("a\r\r\nb $1\n", "$1", "$0", "a\r\r\nb $0\n"),
    ];
    for (before, old, new, after) in cases {
        rig.write("f", before);
        assert_each(&rig.run(rig.free(), [edit("f", old, new)]).results(), &["in 1 place."]);
        assert_eq!(rig.read("f"), after);
    }
}

#[test]
fn an_unclear_edit_leaves_the_file_alone() {
    let rig = Rig::new(Format::Anthropic);
    rig.write("f", "aaa b b");
    rig.write("latin", b"caf\xe9 a");
    let all = json!({"file_path": "f", "old_string": "b", "new_string": "c", "replace_all": true});
    let steps = [
        edit("f", "aa", "x"),
        edit("f", "z", "x"),
        edit("f", "", "x"),
        edit("latin", " a", "b"),
        call("Edit", all),
    ];
    let expected = ["more than once", "not in the file", "is empty", "not UTF-8", "in 2 places"];
    assert_each(&rig.run(rig.free(), steps).results(), &expected);
    assert_eq!(rig.read("f"), "aaa c c");
    assert_eq!(std::fs::read(rig.cwd.join("latin")).unwrap(), b"caf\xe9 a");
}

#[cfg(unix)]
#[test]
fn a_write_keeps_the_bom_the_line_ends_the_mode_and_the_link() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let rig = Rig::new(Format::Anthropic);
    rig.write("real", "\u{feff}old\r\n");
    std::fs::set_permissions(rig.cwd.join("real"), PermissionsExt::from_mode(0o750)).unwrap();
    symlink("real", rig.cwd.join("link")).unwrap();
    let ran =
        rig.run(rig.free(), [read("link"), write("link", "a\nb\n"), write("new/deep", "c\n")]);
    assert_eq!(ran.results()[0], "1\told\n");
    assert_eq!([rig.read("real"), rig.read("new/deep")], ["\u{feff}a\r\nb\r\n", "c\n"]);
    assert_eq!(rig.cwd.join("real").metadata().unwrap().permissions().mode() & 0o777, 0o750);
    assert!(rig.cwd.join("link").is_symlink());
    assert_eq!(rig.cwd.read_dir().unwrap().count(), 3);
}

#[test]
fn a_write_replaces_nothing_that_the_model_has_not_seen() {
    let rig = Rig::new(Format::Anthropic);
    rig.write("f", "mine\n");
    rig.write("env", format!("KEY={KEY}\n"));
    let steps = [
        write("f", "x"),
        read("f"),
        bash("echo more >> f"),
        write("f", "x"),
        read("env"),
        write("env", "KEY=[key]"),
    ];
    let expected = ["Read it first", "mine", "", "Read it first", "KEY=[key]", "Use Edit"];
    assert_each(&rig.run(rig.free(), steps).results(), &expected);
    assert_eq!([rig.read("f"), rig.read("env")], ["mine\nmore\n".into(), format!("KEY={KEY}\n")]);
}

#[test]
fn a_long_file_is_sliced_and_a_range_is_exact() {
    let rig = Rig::new(Format::Anthropic);
    rig.write(
        "a.py",
        (0..5000).map(|n| format!("def step_{n}():\r\n    return {n}\r\n")).collect::<String>(),
    );
    rig.write("binary", b"\x00\x01");
    rig.write("empty", "");
    let part = |more: Value| {
        let mut input = json!({"file_path": "a.py"});
        input.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        call("Read", input)
    };
    let steps = [
        part(json!({"query": "step_2500", "offset": null})),
        part(json!({"offset": 3, "limit": 2})),
        part(json!({"offset": 7000, "limit": usize::MAX})),
        part(json!({"offset": 20_000})),
        read("binary"),
        read("empty"),
        read("."),
    ];
    let results = rig.run(rig.free(), steps).results();
    let expected = [
        "5002\t    return 2500\n",
        "",
        "7001\tdef step_3500",
        "has 10000 lines",
        "binary, not text",
        "has 0 lines",
        "not a regular file",
    ];
    assert_each(&results, &expected);
    assert!(results[0].starts_with("[Part of 10000 lines"));
    assert_eq!(results[1], "3\tdef step_1():\n4\t    return 1\n");
}

#[cfg(unix)]
#[test]
fn grep_obeys_read_rules_and_ignore_files() {
    let rig = Rig::new(Format::Anthropic);
    rig.write(
        ".claude/settings.json",
        r#"{"permissions":{"deny":["Read(.env)"],"ask":["Read(asked/**)"]}}"#,
    );
    for name in
        [".env", "asked/a.txt", "private/b.txt", "built.txt", ".git/config", ".ci/run", "src/c.txt"]
    {
        rig.write(name, "\u{feff}above\r\nToken\r\nbelow\r\n");
    }
    rig.write(".gitignore", "built.txt\n");
    std::os::unix::fs::symlink(".env", rig.cwd.join("link.txt")).unwrap();
    let searches = [
        json!({"pattern": "^token$", "-i": true}),
        json!({"pattern": "Token", "glob": "*.txt", "-C": 1}),
        json!({"pattern": "e", "path": "src/c.txt", "output_mode": "count"}),
        json!({"pattern": "Token", "path": "link.txt"}),
        json!({"pattern": "("}),
    ];
    let options = Options { disallowed_tools: names(&["Read(private/**)"]), ..rig.options() };
    let results = rig.run(options, searches.map(|input| call("Grep", input))).results();
    let found = [
        ".ci/run:2:Token\nsrc/c.txt:2:Token\n",
        "src/c.txt-1-above\nsrc/c.txt:2:Token\nsrc/c.txt-3-below\n",
        "src/c.txt:3\n",
    ];
    assert_eq!(results[..3], found);
    assert_each(&results[3..], &["Read(.env)", "unclosed group"]);
}

#[test]
fn a_skill_is_listed_and_loads_when_it_is_called() {
    let rig = Rig::new(Format::OpenAiChat);
    rig.write(
        ".claude/skills/ship/SKILL.md",
        "---\ndescription: Ships: fast\n---\nTag $ARGUMENTS first.",
    );
    rig.write(".claude/skills/own/SKILL.md", "---\ndisable-model-invocation: true\n---\nHidden.");
    let steps = [
        call("Skill", json!({"skill": "ship", "args": "v2"})),
        call("Skill", json!({"skill": "own"})),
    ];
    let ran = rig.run(rig.options(), steps);
    assert_eq!(ran.init().skills, ["ship"]);
    assert_each(&ran.results(), &["Tag v2 first.", "error: There is no skill `own`"]);
    let first = rig.model.log().requests[0].to_string();
    assert!(first.contains("Ships: fast") && !first.contains("Tag "));
}

#[test]
fn a_file_brings_in_the_rules_that_cover_it_once() {
    let rig = Rig::new(Format::Anthropic);
    rig.write("CLAUDE.md", "Everywhere.");
    rig.write("db/CLAUDE.md", "Never drop a table.");
    rig.write(".claude/rules/sql.md", "---\npaths: '**/*.sql'\n---\nUse capitals.");
    rig.write("db/a.sql", "select 1");
    let ran = rig.run(rig.free(), [write("a.txt", "a"), read("db/a.sql"), write("db/b.sql", "b")]);
    assert_each(&ran.results(), &["Wrote", "Instructions in db/CLAUDE.md", "Wrote"]);
    let sent = rig.last_request().to_string();
    let texts = ["Everywhere.", "Never drop a table.", "Use capitals."];
    assert_eq!(texts.map(|text| sent.matches(text).count()), [1; 3]);
}

#[test]
fn a_part_of_a_file_does_not_allow_replacing_it() {
    let rig = Rig::new(Format::Anthropic);
    let long: String = (0..5000).map(|n| format!("line {n} of the ledger\n")).collect();
    rig.write("f", &long);
    let past_the_end = call("Read", json!({"file_path": "f", "offset": 99999}));
    let ran = rig.run(rig.free(), [read("f"), past_the_end, write("f", "x")]);
    assert_each(&ran.results(), &["Part of 5000", "has 5000 lines", "or use Edit"]);
    assert_eq!(rig.read("f"), long);
}

#[test]
fn a_search_finds_what_was_sliced_from_a_result() {
    let rig = Rig::new(Format::Anthropic);
    rig.write("f", (0..4000).map(|n| format!("row {n} PAYROLL{n}\n")).collect::<String>());
    let search = call("recall", json!({"query": "PAYROLL2345"}));
    let results = rig.run(rig.free(), [bash("cat f"), search]).results();
    assert!(!results[0].contains("row 2345") && results[1].contains("row 2345 PAYROLL2345"));
}

#[test]
fn hooks_and_tools_get_a_path_in_full() {
    use ctxfold::gate::{Event, Hook};
    let rig = Rig::new(Format::Anthropic);
    let guarded = rig.cwd.join("migrations");
    let guard = Hook::callback(Event::PreToolUse, move |event| {
        let path = PathBuf::from(event["tool_input"]["file_path"].as_str().unwrap());
        if path.starts_with(&guarded) {
            json!({"decision": "block", "reason": "no"})
        } else {
            json!({})
        }
    });
    let workspace = ctxfold::workspace::Workspace::new(&rig.cwd).home(&rig.home);
    let window = Window::new().budget(WINDOW).workspace(workspace);
    let options = Options { hooks: vec![guard], window, ..rig.free() };
    rig.run(options, [write("migrations/1.sql", "x"), write("~/note", "y")]);
    assert!(!rig.has("migrations") && !rig.has("~") && rig.home.join("note").exists());
}

#[test]
fn an_import_obeys_the_hosts_own_deny_rules() {
    let rig = Rig::new(Format::Anthropic);
    rig.write("CLAUDE.md", "Be brief. @secret.txt");
    rig.write("secret.txt", "The vault opens at noon.");
    rig.run(Options { disallowed_tools: names(&["Read(secret.txt)"]), ..rig.options() }, []);
    let sent = rig.last_request().to_string();
    assert!(sent.contains("Be brief.") && !sent.contains("vault opens"));
}
