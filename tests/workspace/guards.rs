use ctxfold::gate::{HostSettings, PathRule};
use serde_json::json;

use crate::tree::{Tree, loaded};
use crate::{assert_holds, problems};

#[test]
fn patterns_follow_the_hosts_rules() {
    for (list, pattern, path, expected) in [
        ("deny", ".env", "app/a/b/.env", true),
        ("deny", "./.env", "app/.env", true),
        ("deny", ".env", "app/.env.example", false),
        ("deny", ".env", "other/.env", false),
        ("deny", "*.pem", "app/a/../key.pem", true),
        ("deny", "secrets", "app/secrets/a/b", true),
        ("deny", "secrets/", "app/secrets/a", true),
        ("deny", "src/**", "app/vendor/src/a", true),
        ("allow", "src/**", "app/vendor/src/a", false),
        ("allow", "src/**", "app/src/a/b", true),
        ("allow", "src/*.ts", "app/src/a/b.ts", false),
        ("allow", "*.ts", "app/src/a/b.ts", true),
        ("deny", "/docs/*.md", "app/docs/a.md", true),
        ("deny", "/docs/*.md", "app/x/docs/a.md", false),
        ("deny", "../other/**", "other/a", true),
        ("deny", "~/.ssh/**", "home/.ssh/id", true),
        ("deny", "/ROOT/other/*", "other/a", true),
        ("deny", "//**/*.key", "other/a.key", true),
        ("deny", "#a[", "app/#a[", true),
        ("deny", "*", "other/a", true),
        ("deny", "*.PEM", "app/Key.pem", true),
        ("deny", "*.{pem,certificate}", "app/a.pem", true),
        ("deny", "*.[abcdefp]em", "app/a.pem", true),
        ("deny", "geheim-Ä?/**", "app/GEHEIM-ä1/a", true),
        ("allow", "*.TS", "app/a.TS", true),
    ] {
        let tree = Tree::new(&[]);
        let rule = format!("Read({})", pattern.replace("ROOT", tree.root.to_str().unwrap()));
        tree.write(
            "app/.claude/settings.json",
            &json!({"permissions": {list: [rule]}}).to_string(),
        );
        let places = tree.workspace("app").places;
        let rule = PathRule::new(HostSettings::load(&places).rules().remove(0), &places);
        assert_eq!(rule.matches(&tree.root.join(path)), expected, "{list} {pattern} {path}");
    }
}

#[test]
fn deny_rules_hold_even_in_broken_settings() {
    for end in ["]}}", ",]}}"] {
        let settings = format!(r#"{{"permissions":{{"deny":["Read(private*)"{end}"#);
        let tree = Tree::new(&[
            (".claude/settings.json", &settings),
            ("CLAUDE.md", "MARK-main @private.md @.claude/settings.json"),
            ("private.md", "MARK-import"),
            ("systems/private.md", "MARK-note"),
            ("private/a.md", "MARK-included"),
        ]);
        let state = tree.workspace("").include("private/*").load().unwrap();
        assert_eq!((loaded(&state), state.loaded.len()), (vec!["main".into()], 1));
        assert_holds(
            &problems(&state),
            &["private.md: denied by Read(private*)", "may hold secrets"],
        );
        assert_eq!(problems(&state).contains("not JSON"), end.starts_with(','));
    }
}

#[cfg(unix)]
#[test]
fn links_stay_inside_unless_allowed() {
    let tree = Tree::new(&[
        ("out/notes.md", "MARK-outside"),
        ("app/.claude/settings.json", r#"{"permissions":{"deny":["Read(.env)"]}}"#),
        ("app/.env", "MARK-secret"),
        ("app/AGENTS.md", "MARK-main"),
    ]);
    for (target, link) in [
        ("AGENTS.md", "CLAUDE.md"),
        (".env", "CLAUDE.local.md"),
        ("../out/notes.md", "todo.md"),
        ("../out", "systems"),
        ("../out/new.md", "MEMORY.md"),
        (".", ".claude/rules"),
    ] {
        std::os::unix::fs::symlink(target, tree.root.join("app").join(link)).unwrap();
    }
    let workspace = tree.workspace("app").include("systems/*");
    assert_eq!(loaded(&workspace.load().unwrap()), ["main"]);
    assert!(workspace.add_todo("x").is_err() && workspace.remember("x").is_err());
    assert_eq!(tree.root.join("out").read_dir().unwrap().count(), 1);
    assert_eq!(
        loaded(&workspace.allow(tree.root.join("out")).load().unwrap()),
        ["main", "outside"]
    );
}

#[cfg(unix)]
#[test]
fn an_ask_rule_stops_imports_and_links_but_not_the_usual_files() {
    let tree = Tree::new(&[
        (".claude/settings.json", r#"{"permissions":{"ask":["Read", "Read(*.md)"]}}"#),
        ("CLAUDE.md", "MARK-main @private.md @open.txt"),
        ("private.md", "MARK-secret"),
        ("open.txt", "MARK-open"),
    ]);
    std::os::unix::fs::symlink("private.md", tree.root.join("todo.md")).unwrap();
    let state = tree.workspace("").load().unwrap();
    assert_eq!(loaded(&state), ["main", "open"]);
    assert_holds(&problems(&state), &["private.md: needs approval", "todo.md: needs approval"]);
}
