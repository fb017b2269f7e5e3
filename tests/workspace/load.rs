use ctxfold::gate::{Decision, HostSettings};
use ctxfold::workspace::{Activity, Agent, Kind, Source};
use serde_json::json;

use crate::tree::{START, Tree, loaded};
use crate::{assert_holds, problems};

#[test]
fn claude_codes_order() {
    let tree = Tree::full();
    tree.write("managed/CLAUDE.md", "MARK-managed");
    let state = tree.workspace(START).with_user().load().unwrap();
    assert_eq!(
        loaded(&state).join(" "),
        "managed user user-import user-rule above-git root cwd hop-1 hop-2 hop-3 hop-4 \
         second-import dot-claude rule-a rule-b rule-z local memory skill-user-review \
         skill-deploy skill-when skill-root command skill-plugin"
    );
    assert_holds(
        &problems(&state),
        &["two.md: imports @one.md, which makes a cycle", "@five.md", "outside.md: leads outside"],
    );
    assert_eq!(loaded(&tree.workspace(START).sources([]).load().unwrap()), ["managed"]);
}

#[test]
fn codexs_order_and_limit() {
    let tree = Tree::full();
    let codex = tree.workspace(START).with_user().agent(Agent::Codex);
    assert_eq!(
        loaded(&codex.load().unwrap()).join(" "),
        "codex-user agents-root fallback agents-override"
    );
    tree.write("work/repo/AGENTS.md", &"é".repeat(20_000));
    let state = codex.load().unwrap();
    assert_holds(&state.loaded[1].text, &["cut after 32768 of 40000 bytes"]);
    assert_holds(&state.loaded[3].text, &["cut after 0 of", "AGENTS.override.md"]);
}

#[test]
fn the_default_reads_nothing_in_the_home_folder() {
    let tree = Tree::new(&[
        ("home/CLAUDE.md", "MARK-home"),
        ("home/.claude/CLAUDE.md", "MARK-user"),
        ("home/.claude/skills/a/SKILL.md", "MARK-skill"),
        ("home/app/AGENTS.md", "MARK-project @~/CLAUDE.md"),
    ]);
    assert_eq!(loaded(&tree.workspace("home/app").load().unwrap()), ["project"]);
}

#[test]
fn activity_loads_what_waits() {
    let tree = Tree::full();
    let workspace = tree.workspace(START).with_user();
    let start = workspace.load().unwrap();
    let topic = start.on_demand.iter().find(|item| item.kind == Kind::MemoryTopic).unwrap();
    let files = vec!["src/app.ts".into(), topic.path.clone()];
    let activity = Activity { files, skills: vec!["deploy".into(), "kit:pack".into()] };
    assert_eq!(
        loaded(&workspace.load_for(&activity).unwrap())[loaded(&start).len()..].join(" "),
        "body-deploy body-plugin nested rule-scoped memory-topic"
    );
}

#[test]
fn notes_need_no_repository() {
    let tree = Tree::new(&[
        ("ToDo.MD", "MARK-todo"),
        ("MEMORY.md", "MARK-memory"),
        ("systems/db/schema.md", "MARK-system"),
        ("docs/a.md", "MARK-included"),
        ("docs/deep/b.md", "MARK-deeper"),
    ]);
    let state = tree.workspace("").include("docs/*.md").include("none/*").load().unwrap();
    assert_eq!(loaded(&state), ["memory", "todo", "system", "included"]);
    assert_eq!(problems(&state), "none/*: matches no file\n");
    assert!(tree.workspace("absent").load().is_err());
}

#[test]
fn files_read_the_same_as_people_save_them() {
    for scope in [
        "paths: **/*.ts",
        "paths:\n  - **/*.ts",
        "paths: [\"**/*.ts\"]",
        "paths: a/*, **/*.{js,ts}",
    ] {
        let rule = format!("---\n{scope}\n---\nMARK-rule\nmore\n");
        for text in [rule.clone(), format!("\u{feff}\n{rule}").replace('\n', "\r\n")] {
            let tree = Tree::new(&[(".claude/rules/r.MD", &text)]);
            assert_eq!(tree.workspace("").load().unwrap().loaded, []);
            let activity = Activity { files: vec!["src/a.ts".into()], skills: Vec::new() };
            let state = tree.workspace("").load_for(&activity).unwrap();
            assert_eq!((&*state.loaded[0].text, &*problems(&state)), ("MARK-rule\nmore", ""));
        }
    }
}

#[test]
fn faults_are_named_and_stop_nothing() {
    let tree = Tree::new(&[
        ("CLAUDE.md", "MARK-main @gone.md, ask @alice about @types/node, then @large.md @ok.md."),
        ("large.md", &"x".repeat(5 << 20)),
        ("ok.md", "MARK-ok"),
        (".claude/rules/bad.md", "---\npaths: [unclosed\n---\nMARK-rule"),
    ]);
    let state = tree.workspace("").load().unwrap();
    assert_eq!(loaded(&state), ["main", "ok", "rule"]);
    assert_eq!(state.problems.len(), 3);
    assert_holds(&problems(&state), &["@gone.md", "large.md: larger", "bad.md: its front matter"]);
}

#[test]
fn settings_merge_by_precedence() {
    let file = |model: &str| json!({"model": model, "permissions": {"allow": [model]}}).to_string();
    let tree = Tree::new(&[
        ("home/.claude/settings.json", &file("user")),
        ("app/.claude/settings.json", &file("project")),
        ("app/.claude/settings.local.json", &file("local")),
    ]);
    let places = tree.workspace("app").with_user().places;
    assert_eq!(HostSettings::load(&places).get("/model"), "local");
    tree.write("managed/managed-settings.json", &file("managed"));
    let settings = HostSettings::load(&places);
    assert_eq!(settings.get("/model"), "managed");
    assert_eq!(settings.get("/permissions/allow"), json!(["user", "project", "local", "managed"]));
    let rule = settings.rules().pop().unwrap();
    assert_eq!((rule.decision, rule.source), (Decision::Allow, Source::User));
    assert_eq!(rule.file, tree.root.join("home/.claude/settings.json"));
}

#[test]
fn a_todo_list_sheds_finished_items_first() {
    let todo = "# Plan\n\nSome prose, long enough to be worth leaving out of the shortest form.\n\n\
        - [x] gone, with a title that is longer than the mark which stands for it\n  its detail\n\
        - [X] parent\n  - [ ] child\n  - [x] sibling\n- [ ] open\n\n```\n- [x] code\n```";
    let forms = Tree::new(&[("todo.md", todo)]).workspace("").load().unwrap().loaded[0].shorter();
    assert_holds(&forms[0], &["[2 finished items left out; read todo.md]", "prose", "[x] code"]);
    assert_eq!(
        forms[1],
        "[2 finished items and all prose left out; read todo.md]\n# Plan\n- [X] parent\n  - [ ] child\n- [ ] open\n"
    );
}
