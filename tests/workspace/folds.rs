use ctxfold::{Fitted, Window};
use serde_json::{Value, json};

use crate::assert_holds;
use crate::tree::{Tree, marks};

fn user(text: &str) -> Value {
    json!({"role": "user", "content": text})
}

fn step(id: &str, tool: &str, input: Value, output: &str) -> [Value; 2] {
    let thinking = json!({"type": "thinking", "thinking": "hm", "signature": format!("sig-{id}")});
    let call = json!({"type": "tool_use", "id": id, "name": tool, "input": input});
    let result = json!({"type": "tool_result", "tool_use_id": id, "content": output});
    [
        json!({"role": "assistant", "content": [thinking, call]}),
        json!({"role": "user", "content": [result]}),
    ]
}

fn work(number: usize) -> [Value; 2] {
    let output: String = (0..60).map(|line| format!("test {number}_{line} passed\n")).collect();
    step(&format!("t{number}"), "Bash", json!({"command": format!("make {number}")}), &output)
}

fn window(tree: &Tree) -> Window {
    Window::new().budget(8000).workspace(tree.workspace(""))
}

fn fit(window: &Window, messages: &[Value]) -> Fitted {
    let thinking = json!({"type": "adaptive"});
    let request = json!({"model": "claude-sonnet-5-5", "max_tokens": 1000, "thinking": thinking, "messages": messages});
    window.fit(&request.to_string()).unwrap()
}

fn messages(fitted: &Fitted) -> Vec<Value> {
    serde_json::from_str::<Value>(fitted.body()).unwrap()["messages"].as_array().unwrap().clone()
}

/// The first folded request, once `history` has been followed by enough work.
fn folded(window: &Window, mut history: Vec<Value>) -> String {
    history.extend((0..30).flat_map(work));
    let fitted = fit(window, &history);
    assert!(fitted.fold().is_some());
    fitted.into_body()
}

#[test]
fn the_todo_list_is_current_and_single_through_ten_folds() {
    for keeps_fitted in [false, true] {
        let todo = |number| format!("- [ ] MARK-todo-{number} must be fixed in src/main.rs\n");
        let tree = Tree::new(&[("todo.md", &todo(0))]);
        let (window, mut history) = (window(&tree), vec![user("Work through the list.")]);
        let (mut previous, mut folds, mut shown) = (messages(&fit(&window, &history)), 0, 0);
        for number in 1..400 {
            history.extend(work(number));
            tree.write("todo.md", &todo(number));
            let fitted = fit(&window, &history);
            let now = messages(&fitted);
            if !now.starts_with(&previous) {
                assert!(fitted.fold().is_some_and(|fold| fold.is_new));
                (folds, shown) = (folds + 1, number);
                assert_eq!(marks(fitted.body()), [format!("todo-{number}")]);
            }
            assert_eq!(marks(&now[0].to_string()), [format!("todo-{shown}")]);
            if keeps_fitted {
                history = now.clone();
            }
            if shown == number {
                let path = json!({"file_path": tree.root.join("todo.md")});
                history.extend(step(&format!("r{number}"), "Read", path, &todo(number)));
            }
            previous = now;
            if folds == 10 {
                break;
            }
        }
        assert_eq!(folds, 10);
    }
}

#[test]
fn a_fold_replaces_a_recent_stale_read() {
    let tree = Tree::new(&[("todo.md", "- [ ] MARK-new")]);
    let (window, mut history) = (window(&tree), vec![user("Go.")]);
    for number in 0.. {
        let path = json!({"file_path": tree.root.join("todo.md")});
        history.extend(step(
            &format!("r{number}"),
            "Read",
            path,
            &format!("- [ ] MARK-old-{number}"),
        ));
        history.extend(work(number));
        let fitted = fit(&window, &history);
        if fitted.fold().is_some() {
            return assert_eq!(marks(fitted.body()), ["new"]);
        }
    }
}

#[test]
fn conversations_that_open_alike_keep_their_own_readings() {
    let tree = Tree::new(&[]);
    let (window, mut histories) = (window(&tree), Vec::new());
    // The last conversation is even answered as the first was.
    for (name, reply) in [("a", 1), ("b", 2), ("c", 1)] {
        tree.write("todo.md", &format!("MARK-{name}"));
        let mut history = vec![user("Continue.")];
        assert_eq!(marks(fit(&window, &history).body()), [name]);
        tree.write("todo.md", "MARK-later");
        history.extend(work(reply));
        let second = fit(&window, &history);
        assert_eq!(marks(second.body()), [name]);
        assert!(second.body().contains("sig-t"));
        history.extend(work(9));
        histories.push((name, history));
        for (name, history) in histories.iter().rev().take(2) {
            assert_eq!(marks(fit(&window, history).body()), [*name]);
        }
    }
}

#[test]
fn a_new_process_reads_the_files_and_drops_earlier_thinking() {
    let tree = Tree::new(&[("todo.md", "MARK-old")]);
    let mut history = vec![user("Go.")];
    fit(&window(&tree), &history);
    history.extend(work(1));
    tree.write("todo.md", "MARK-new");
    let restarted = window(&tree);
    let first = fit(&restarted, &history);
    tree.write("todo.md", "MARK-newer");
    assert_eq!(fit(&restarted, &history).body(), first.body());
    history.extend(work(2));
    let body = fit(&restarted, &history).into_body();
    assert_eq!(marks(&body), ["new"]);
    assert!(!body.contains("sig-t1") && body.contains("sig-t2"));
}

#[test]
fn what_the_host_sent_is_not_repeated_and_is_replaced_once_stale() {
    let claude = "<system-reminder>\nContents of ROOT/CLAUDE.md (project instructions):\n\nMARK-one\nMARK-two\n</system-reminder>";
    let codex =
        "# AGENTS.md instructions for ROOT\n\n<INSTRUCTIONS>\nMARK-one\nMARK-two\n</INSTRUCTIONS>";
    for (file, sent, edited) in
        [("CLAUDE.md", claude, "MARK-one"), ("AGENTS.md", codex, "MARK-new")]
    {
        let tree = Tree::new(&[(file, "MARK-one\r\nMARK-two\r\n")]);
        let history = vec![user(&sent.replace("ROOT", tree.root.to_str().unwrap())), user("Go.")];
        assert_eq!(messages(&fit(&window(&tree), &history)), history);
        assert_eq!(marks(&folded(&window(&tree), history.clone())), ["one", "two"]);
        tree.write(file, edited);
        assert_eq!(marks(&folded(&window(&tree), history)), marks(edited));
    }
}

#[test]
fn a_fold_brings_back_scoped_rules_and_invoked_skills() {
    let tree = Tree::new(&[
        (".claude/rules/ts.md", "---\npaths: '*.ts'\n---\nMARK-ts"),
        (".claude/rules/css.md", "---\npaths: '*.css'\n---\nMARK-css"),
        (".claude/skills/ship/SKILL.md", "---\ndescription: MARK-listed\n---\nMARK-body"),
    ]);
    let mut history = vec![user("Go.")];
    assert_eq!(marks(fit(&window(&tree), &history).body()), ["listed"]);
    history.extend(step("a", "Read", json!({"file_path": "src/a.ts"}), "export {};"));
    history.extend(step("b", "Skill", json!({"skill": "ship"}), "Launching"));
    assert_eq!(marks(&folded(&window(&tree), history.clone())), ["body", "ts", "listed"]);
    for denied in [2, 4] {
        history[denied]["content"][0]["is_error"] = json!(true);
    }
    assert_eq!(marks(&folded(&window(&tree), history)), ["listed"]);
}

#[test]
fn over_their_share_files_shrink_in_steps() {
    let lines = |count, line: &dyn Fn(usize) -> String| {
        (0..count).map(|n| line(n) + "\n").collect::<String>()
    };
    let done = lines(600, &|n| format!("- [x] finished task {n}"));
    let open = lines(20, &|n| format!("- [ ] open task {n}"));
    let rules = lines(110, &|n| format!("Rule {n}: never touch table t{n}."));
    let notes = format!("# Queue\n{}## Retries\n", lines(600, &|n| format!("Fact {n}.")));
    let tree = Tree::new(&[
        ("todo.md", &(done + &open)),
        ("CLAUDE.md", &rules),
        ("systems/queue.md", &notes),
    ]);
    let fitted = fit(&window(&tree).budget(10_000), &[user("Go.")]);
    let record = messages(&fitted)[0]["content"][0]["text"].as_str().unwrap().to_owned();
    let outline = "[Headings only; read systems/queue.md]\n# Queue\n## Retries";
    assert_holds(&record, &["[600 finished items left out", open.trim(), rules.trim(), outline]);
}

#[test]
fn problems_reach_the_host() {
    let tree = Tree::new(&[("CLAUDE.md", "See @gone.md")]);
    assert_holds(&fit(&window(&tree), &[user("Go.")]).notes().concat(), &["@gone.md"]);
}
