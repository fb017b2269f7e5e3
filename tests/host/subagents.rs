//! Subagents.

use ctxfold::host::Subagent;

use super::*;

fn hand_to(name: &str) -> Step {
    call("Agent", json!({"subagent_type": name, "prompt": "Look into it."}))
}

fn with(subagent: Subagent, options: Options) -> Options {
    Options { agents: [("aide".into(), subagent)].into(), ..options }
}

#[test]
fn a_subagent_has_its_own_window_and_returns_only_its_answer() {
    for format in FORMATS {
        let rig = Rig::new(format);
        let aide = Subagent {
            prompt: "You are the aide.".into(),
            budget: Some(4000),
            ..Subagent::default()
        };
        let work =
            (0..30).map(|n| call("mcp__s__echo", json!({"n": format!("detail{n} ").repeat(50)})));
        let steps = [hand_to("aide")].into_iter().chain(work).chain([say("It is fine.")]);
        let ran = rig.run(with(aide, serving([echo()], rig.free())), steps);
        assert_eq!((ran.outcome().num_turns, ran.outcome().usage.output), (2, 330));
        assert_eq!(ran.results().last().unwrap(), "It is fine.");
        assert!(!rig.last_request().to_string().contains("detail"));

        let own = rig.model.log().requests[1].to_string();
        assert!(
            own.contains("You are the aide.")
                && !own.contains("\"Go.\"")
                && !own.contains("\"Agent\"")
        );
        assert!(rig.model.log().largest <= 4000);
        let fold = ran.0.iter().map(|it| json!(it)).find(|it| it["subtype"] == "compact_boundary");
        assert_eq!(fold.unwrap()["parent_tool_use_id"], "call_0_0");
    }
}

#[test]
fn a_subagent_has_no_right_that_its_parent_lacks() {
    let rig = Rig::new(Format::Anthropic);
    let aide = Subagent {
        tools: Some(names(&["Bash", "Write"])),
        permission_mode: Some("bypassPermissions".into()),
        ..Subagent::default()
    };
    let options = Options { tools: Some(names(&["Agent", "Read", "Write"])), ..rig.options() };
    let ran = rig.run(
        with(aide, options),
        [hand_to("aide"), write("a", "text"), bash("touch b"), read("a"), hand_to("aide")],
    );
    let expected = [
        "nobody to ask",
        "no tool called Bash",
        "no tool called Read",
        "no tool called Agent",
        "Done.",
    ];
    assert_each(&ran.results(), &expected);
    assert!(!rig.has("a") && !rig.has("b") && ran.outcome().permission_denials.len() == 1);
}

#[test]
fn a_file_defines_a_subagent_and_its_limits() {
    let rig = Rig::new(Format::Anthropic);
    let file = "\u{feff}---\r\nname: reviewer\r\ndescription: Reviews: with care\r\ntools: Read, Bash, Edit(src/**)\r\n\
        disallowedTools: Bash(touch *)\r\nmodel: claude-haiku-5-5\r\nmaxTurns: 1\r\n---\r\nBe strict.\r\n";
    rig.write(".claude/agents/any.md", file);
    rig.write(".claude/agents/broken.md", "---\ndescription: B\ntools: [Read\n---\nText");
    rig.write(".claude/agents/odd.md", "---\ndescription: O\npermissionMode: plna\n---\nText");
    let ran = rig
        .run(rig.free(), [hand_to("reviewer"), bash("touch a"), hand_to("broken"), hand_to("odd")]);
    let expected = [
        "Bash(touch *)",
        "error: The subagent stopped: no answer within 1 turns",
        "no subagent",
        "no subagent",
    ];
    assert_each(&ran.results(), &expected);
    assert_eq!(ran.init().agents, ["reviewer"]);
    assert_each(
        &vec![ran.notices(); 3],
        &["broken.md: its front matter", "odd was left out", "`Edit(src/**)`"],
    );

    let own = rig.model.log().requests[1].clone();
    let tools: Vec<_> = own["tools"].as_array().unwrap().iter().map(|it| &it["name"]).collect();
    assert_eq!(tools, ["Read", "Bash", "recall"]);
    assert!(
        own["model"] == "claude-haiku-5-5"
            && own["system"].as_str().unwrap().starts_with("Be strict.\n")
    );
}

#[test]
fn the_key_in_a_subagents_file_is_hidden() {
    let rig = Rig::new(Format::Anthropic);
    rig.write(
        ".claude/agents/aide.md",
        format!("---\nname: aide\ndescription: {KEY}\n---\nUse {KEY}."),
    );
    rig.run(rig.free(), [hand_to("aide")]);
    let requests = json!(rig.model.log().requests).to_string();
    assert!(requests.contains("Use [key].") && !requests.contains(KEY));
}
