use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use ctxfold::gate::Decision::{Allow, Ask, Deny};
use ctxfold::gate::{Approval, Call, Event, Gate, Hook, Mode, Trust};
use serde_json::{Value, json};

use crate::project;

#[test]
fn rules_merge_and_name_their_files() {
    let (_home, it) = project(json!({"allow": ["Bash(a *)"], "ask": ["Bash(a ask)"]}));
    let settings = |list: &str, rule: &str| json!({"permissions": {list: [rule]}});
    it.write("../.claude/settings.json", settings("deny", "Bash(a user)"));
    it.write(".claude/settings.local.json", settings("allow", "Bash(a user)"));
    it.write("../managed/managed-settings.json", settings("deny", "Bash(a managed)"));
    let gate = it.gate().with_rules(Deny, ["Bash(a option)"]);
    let of = |rule, file| format!("{rule} in {}", it.home.join(file).display());
    it.expect(&gate, "a b", Allow, &of("Bash(a *)", "project/.claude/settings.json"));
    it.expect(&gate, "a ask", Ask, &of("Bash(a ask)", "project/.claude/settings.json"));
    it.expect(&gate, "a user", Deny, &of("Bash(a user)", ".claude/settings.json"));
    it.expect(&gate, "a managed", Deny, &of("Bash(a managed)", "managed/managed-settings.json"));
    it.expect(&gate, "a option", Deny, "Bash(a option) in the host's options");
    it.expect(&gate, "b", Ask, "`b` matches no allow rule, and the mode is default");
}

#[test]
fn managed_policy_limits_the_rest() {
    let (_home, it) = project(json!({"allow": ["Bash(a)"], "defaultMode": "bypassPermissions"}));
    let policy = json!({
        "allowManagedPermissionRulesOnly": true,
        "permissions": {"allow": ["Bash(c)"], "disableBypassPermissionsMode": "disable"},
    });
    it.write("../managed/managed-settings.json", policy);
    let gate = it.gate().with_mode(Mode::BypassPermissions).with_rules(Allow, ["Bash(b)"]);
    assert_eq!(["a", "b", "c"].map(|call| it.decide(&gate, call).0), [Ask, Ask, Allow]);
}

#[test]
fn an_untrusted_project_can_only_narrow() {
    for file in [".claude/settings.json", ".claude/settings.local.json"] {
        let (_home, it) = project(json!({}));
        let hook =
            |line| json!({"PreToolUse": [{"hooks": [{"type": "command", "command": line}]}]});
        let permissions = json!({
            "allow": ["Bash"], "deny": ["Read(a.txt)"],
            "defaultMode": "bypassPermissions", "additionalDirectories": [".."],
        });
        it.write(file, json!({"permissions": permissions, "hooks": hook("touch ran")}));
        let gate = Gate::new(&it.places(), false);
        let calls = ["other", "Read ../other/o.txt", "Read a.txt"];
        assert_eq!(calls.map(|call| it.decide(&gate, call).0), [Ask, Ask, Deny]);
        assert!(!it.dir.join("ran").exists() && gate.warnings()[0].contains("not trusted"));
        assert_eq!(calls.map(|call| it.decide(&it.gate(), call).0), [Allow, Allow, Deny]);
        assert!(it.dir.join("ran").exists());

        it.write("../.claude/settings.json", json!({"hooks": hook("exit 2")}));
        it.write(file, json!({"disableAllHooks": true}));
        it.expect(&Gate::new(&it.places(), false), "ls", Deny, "exit 2");
    }
}

#[test]
fn trust_is_kept_by_folder() {
    let (_home, it) = project(json!({}));
    let trust = Trust::of_user(&it.places()).unwrap();
    assert!(!trust.holds(&it.dir));
    trust.grant(&it.dir.join("notes/up")).unwrap();
    assert!(trust.holds(&it.dir) && !trust.holds(&it.dir.join("src")) && !trust.holds(&it.home));
    let gate = it.gate().with_rules(Allow, ["Write"]);
    it.expect(&gate, "Write ../.claude/ctxfold/trusted.json", Ask, "protected");
}

#[test]
fn settings_that_cannot_be_read_allow_nothing() {
    for (text, cause) in [
        (r#"{"permissions": {"deny": ["Bash(danger)",]}}"#, "line 1 column 42"),
        (r#"{"permissions": {"Deny": ["Bash(danger)"]}}"#, "`Deny`"),
        (r#"{"permissions": {"deny": [["Bash(danger)"]]}}"#, "`deny`"),
        (r#"{"permissions": {"deny": ["Bash(danger)"], "deny": []}}"#, "twice"),
        (r#"{"deny": ["Bash(danger)"]}"#, "`deny`"),
        (r#"{"permissions": {"deny": ["Bash(danger"]}}"#, "Bash(danger in"),
        (r#"{"permissions": {"deny": ["Bash(a), Bash(danger)"]}}"#, "Bash(a), Bash(danger) in"),
        ("\0", "binary"),
    ] {
        let (_home, it) = project(json!({}));
        it.write(".claude/settings.json", text);
        let gate = it.gate().with_mode(Mode::BypassPermissions);
        it.expect(&gate, "ls", Ask, cause);
        assert!(it.decide(&gate, "danger").0 != Allow && gate.warnings()[0].contains(cause));
    }
}

#[test]
fn settings_stay_protected_behind_a_link() {
    let (_home, it) = project(json!({}));
    std::os::unix::fs::symlink("../a.json", it.dir.join(".claude/settings.local.json")).unwrap();
    let gate = it.gate().with_mode(Mode::AcceptEdits);
    it.expect(&gate, "Write a.json", Ask, "protected");
    it.expect(&gate, "Write .claude/worktrees/one/a.rs", Allow, "acceptEdits");
}

#[test]
fn other_tools_are_matched_by_name_and_specifier() {
    let (_home, it) = project(json!({
        "allow": ["WebFetch(domain:docs.test)", "WebFetch(domain:*.wide.test)", "Glob", "Task", "*"],
        "deny": ["WebFetch(domain:bad.wide.test)", "Agent(Explore)", "Skill(ship *)", "websearch"],
        "ask": ["Mail(to:all)"],
    }));
    for (tool, input, expected) in [
        ("WebFetch", json!({"url": "https://Docs.test:8443/a"}), Allow),
        ("WebFetch", json!({"url": "https://a.wide.test"}), Allow),
        ("WebFetch", json!({"url": "https://bad.wide.test./"}), Deny),
        ("WebFetch", json!({"url": "https://docs.test.other.test/"}), Ask),
        ("WebFetch", json!({"url": "https://docs.test:1@other.test/"}), Ask),
        ("WebFetch", json!({"url": "https://other.test\\.wide.test/"}), Ask),
        ("Task", json!({"subagent_type": "explore"}), Deny),
        ("Agent", json!({"subagent_type": "review"}), Allow),
        ("Skill", json!({"skill": "ship"}), Deny),
        ("WebSearch", json!({}), Deny),
        ("TodoWrite", json!({}), Allow),
        ("Mail", json!({}), Ask),
        ("Unknown", json!({}), Ask),
        ("Bash", json!({"command": ["ls"]}), Deny),
        ("Edit", json!({}), Deny),
        ("Grep", json!({"pattern": "x"}), Allow),
        ("Read", json!({"file_path": "~/other/o.txt"}), Ask),
        ("Read", json!({"file_path": "a/".repeat(3000)}), Deny),
    ] {
        assert_eq!(it.gate().decide(&Call::new(tool, &input)).decision, expected, "{tool} {input}");
    }
}

#[test]
fn a_bare_deny_removes_its_tool_and_a_search_skips_denied_files() {
    let (_home, it) = project(json!({"deny": ["mcp__shop", "Write", "Bash(a)", "Read(.env)"]}));
    let gate = it.gate().with_rules(Allow, ["mcp__shop__look"]).with_directory("../other");
    let tools = ["mcp__shop__look", "Write", "mcp__shopping__look", "Bash", "Edit"];
    assert_eq!(tools.map(|tool| gate.removes(tool)), [true, true, false, false, false]);
    it.expect(&gate, "mcp__shop__look", Deny, "mcp__shop in");
    it.expect(&gate, "Read out/o.txt", Allow, "working directories");
    let paths = ["a.txt", "src/.env", "to-env"];
    assert_eq!(paths.map(|path| gate.may_read(&it.dir.join(path))), [true, false, false]);
}

#[test]
fn an_approval_is_saved_for_just_that_call() {
    let (_home, it) = project(json!({"ask": ["Bash(careful)"]}));
    it.write(".claude/settings.local.json", json!({"env": {"A": "1"}}));
    let asked = Arc::new(AtomicUsize::new(0));
    let count = asked.clone();
    let gate = it.gate().with_approver(move |_, _| {
        count.fetch_add(1, Ordering::Relaxed);
        Approval::Always
    });
    let calls =
        ["ls && make 'a b'", "Write new.txt", "make *", "careful", "make $x", "Write .git/x"];
    for call in calls.iter().chain(&calls) {
        it.expect(&gate.clone(), call, Allow, "");
    }
    assert_eq!(asked.load(Ordering::Relaxed), 10);
    let saved = std::fs::read_to_string(it.dir.join(".claude/settings.local.json")).unwrap();
    let rules = ["Bash(make 'a b')".into(), format!("Edit(/{}/new.txt)", it.dir.display())];
    let expected = json!({"env": {"A": "1"}, "permissions": {"allow": rules}});
    assert_eq!(serde_json::from_str::<Value>(&saved).unwrap(), expected);
    it.expect(&it.gate(), "make 'a b'", Allow, "settings.local.json");
    it.expect(&gate.with_mode(Mode::DontAsk), "other", Deny, "dontAsk");
    let refusing = it.gate().with_approver(|_, _| Approval::Deny("not today".into()));
    it.expect(&refusing, "other", Deny, "not today");
}

#[test]
fn an_approval_is_not_saved_through_a_link() {
    let (_home, it) = project(json!({}));
    let users = it.home.join(".claude/settings.json");
    std::os::unix::fs::symlink(&users, it.dir.join(".claude/settings.local.json")).unwrap();
    it.expect(&it.gate().with_approver(|_, _| Approval::Always), "make", Allow, "this session");
    assert!(!users.exists());
}

#[test]
fn the_classifier_decides_only_what_is_open() {
    let (_home, it) = project(json!({"ask": ["Bash(careful)"], "defaultMode": "auto"}));
    let gate = it.gate().with_classifier(|call| match call.input["command"] == "other" {
        true => (Deny, "it is unknown".into()),
        false => (Allow, "it is fine".into()),
    });
    it.expect(&gate, "make", Allow, "it is fine");
    it.expect(&gate, "other", Deny, "it is unknown");
    it.expect(&gate, "careful", Ask, "Bash(careful)");
    it.expect(&gate, "git push -f", Deny, "force push");
    for (branch, expected) in [("main", Deny), ("feature", Allow)] {
        it.write(".git/HEAD", format!("ref: refs/heads/{branch}\n"));
        it.expect(&gate, "git push -u origin HEAD", expected, "");
    }
}

#[test]
fn a_subagent_has_no_more_rights_than_its_parent() {
    let (_home, it) = project(json!({"allow": ["Bash(a)"], "ask": ["Bash(b)"]}));
    let modes = ["default", "acceptEdits", "plan", "dontAsk", "bypassPermissions", "auto"];
    let modes = modes.map(|name| name.parse::<Mode>().unwrap());
    let allow = json!({"hookSpecificOutput": {"permissionDecision": "allow"}});
    let hook = Hook::callback(Event::PreToolUse, move |_| allow.clone());
    for (outer, inner) in modes.into_iter().flat_map(|outer| modes.map(|inner| (outer, inner))) {
        let parent = it.gate().with_mode(outer);
        let child = parent.subagent(Some(inner)).with_rules(Allow, ["Bash", "Write"]);
        let child = child.with_directory("..").with_hook(hook.clone());
        let child = child.with_classifier(|_| (Allow, String::new()));
        for call in ["a", "b", "c", "ls", "rm -r src", "Write x", "Read ../other/o.txt"] {
            let limit = it.decide(&parent, call).0;
            assert!(it.decide(&child, call).0 <= limit, "{outer} {inner} {call}");
            assert_eq!(it.decide(&parent.subagent(None), call).0, limit);
        }
    }
    it.expect(&it.gate().subagent(None).with_rules(Deny, ["Bash"]), "a", Deny, "options");
}

#[test]
fn a_subfolder_keeps_the_projects_deny_rules_and_git_does_not_get_round_them() {
    use ctxfold::gate::{Call, Decision};
    let rules = json!({"deny": ["Read(./app/.env)"], "allow": ["Bash(git diff *)"]});
    let (_home, project) = project(rules);
    project.write("app/.env", "SECRET=1");
    let mut places = project.places();
    places.dir.push("app");
    let inside = Gate::new(&places, true);
    let read = inside.decide(&Call::new("Read", &json!({"file_path": ".env"})));
    assert_eq!(read.decision, Decision::Deny);
    for (command, allowed) in [
        ("git diff HEAD", true),
        ("git diff old app", false),
        ("git diff --no-index old .", false),
        ("git diff --output=.git/config", false),
    ] {
        let verdict = project.gate().decide(&Call::new("Bash", &json!({ "command": command })));
        assert_eq!(verdict.decision == Decision::Allow, allowed, "{command}");
    }
}
