//! The sessions that hosts record, with their oddities.

use ctxfold::budget::Segment;
use ctxfold::transcript::{Input, Source, View};
use ctxfold::{Format, Totals, Window};
use serde_json::{Value, json};

use crate::script::list;

fn lines(records: &[Value]) -> String {
    records.iter().map(|record| format!("{record}\n")).collect()
}

/// The session as Chat messages, each as its role and the start of its text or its calls' names.
fn outline(text: &str, view: View) -> Vec<String> {
    let input = Input::read(text, view).unwrap();
    for format in Format::ALL {
        assert_eq!(
            ctxfold::check(&input.request(Some(format), None).unwrap().body, Some(format), None)
                .unwrap(),
            []
        );
    }
    let request: Value =
        serde_json::from_str(&input.request(Some(Format::OpenAiChat), None).unwrap().body).unwrap();
    let one = |message: &Value| {
        let calls = message["tool_calls"]
            .as_array()
            .into_iter()
            .flatten()
            .map(|call| call["function"]["name"].as_str().unwrap());
        let text = message["content"].as_str().map(|text| &text[..text.len().min(12)]);
        format!(
            "{} {}",
            message["role"].as_str().unwrap(),
            text.into_iter().chain(calls).collect::<Vec<_>>().join("+")
        )
    };
    list(&request).iter().map(one).collect()
}

fn claude_code() -> String {
    let user = |uuid: &str, content: Value| json!({"type": "user", "uuid": uuid, "cwd": "/work", "message": {"role": "user", "content": content}});
    let call = |id: &str| {
        let usage =
            json!({"input_tokens": 1000, "cache_read_input_tokens": 19_000, "output_tokens": 5});
        let content = json!([{"type": "tool_use", "id": id, "name": id, "input": {}}]);
        json!({"type": "assistant", "uuid": id, "message": {"id": "m1", "model": "claude-opus-4-6", "role": "assistant", "usage": usage, "content": content}})
    };
    lines(&[
        json!({"type": "file-history-snapshot"}),
        user("1", json!("Start")),
        call("a"),
        user("2", json!([{"type": "tool_result", "tool_use_id": "a", "content": "A"}])),
        call("b"),
        json!({"type": "user", "uuid": "s", "isSidechain": true, "message": {"role": "user", "content": "Aside"}}),
        json!({"type": "system", "subtype": "compact_boundary", "uuid": "3"}),
        json!({"type": "user", "uuid": "4", "isCompactSummary": true, "message": {"role": "user", "content": "This session is being continued from a previous one."}}),
        json!({"type": "attachment", "uuid": "5", "attachment": {"type": "queued_command", "prompt": "Next"}}),
    ])
}

#[test]
fn claude_code_replies_are_joined_and_billed_once() {
    let text = claude_code();
    assert_eq!(
        outline(&text, View::Whole),
        [
            "user Start",
            "assistant a+b",
            "tool A",
            "tool No result wa",
            "user This session",
            "user Next"
        ]
    );
    assert_eq!(outline(&text, View::AfterCompaction), ["user This session", "user Next"]);
    let input = Input::read(&text, View::Whole).unwrap();
    assert!(input.notes().iter().any(|note| note.contains("subagents: 1")));
    assert!(input.request(None, None).unwrap().notes[0].contains("without a result"));
    let report = Window::new().inspect(&input, false);
    assert_eq!(
        (report.source, report.billed.calls, report.billed.input_tokens),
        (Source::ClaudeCode, 1, 20_000)
    );
    assert!((19_950..20_000).contains(&report.ledger.segments[&Segment::Unrecorded]));
}

#[test]
fn a_message_that_two_files_hold_counts_once() {
    let (text, mut totals) = (claude_code(), Totals::default());
    let resumed = text.clone()
        + &lines(&[
            json!({"type": "user", "uuid": "9", "message": {"role": "user", "content": "More"}}),
        ]);
    let reports = [&text, &resumed]
        .map(|text| Window::new().inspect(&Input::read(text, View::Whole).unwrap(), false));
    reports.iter().for_each(|report| totals.add(report));
    assert_eq!(totals.segments[&Segment::User], reports[1].ledger.segments[&Segment::User]);
    assert_eq!(
        (totals.billed_by_project["/work"].calls, totals.billed_by_model["claude-opus-4-6"].calls),
        (1, 1)
    );
}

#[test]
fn a_session_reads_the_same_however_it_was_saved_and_bad_lines_are_named() {
    let clean = claude_code();
    let expected = outline(&clean, View::Whole);
    for text in [
        format!("\u{feff}{clean}"),
        clean.replace('\n', "\r\n\r\n"),
        clean.replacen("}\n{", "}{", 2),
        format!("{clean}{{\"type\":\"assis"),
        format!("[\n{}]", clean.trim_end().replace('\n', ",\n")),
        format!("rubbish\n{clean}"),
    ] {
        assert_eq!(outline(&text, View::Whole), expected);
    }
    let torn = format!("{{\"a\n{clean}{{\"type\":\"assis");
    let input = Input::read(&torn, View::Whole).unwrap();
    assert!(
        input.notes()[0].starts_with("line 1 skipped")
            && input.notes()[1].starts_with("line 11 skipped: it is unfinished")
    );
}

#[test]
fn codex_events_are_not_messages_and_compaction_replaces_the_history() {
    let user = |text| json!({"type": "message", "role": "user", "content": [{"type": "input_text", "text": text}]});
    let item = |payload| json!({"type": "response_item", "payload": payload});
    let text = lines(&[
        json!({"type": "session_meta", "payload": {"id": "s", "base_instructions": {"text": "Base"}}}),
        item(user("Start")),
        json!({"type": "event_msg", "payload": {"type": "user_message", "message": "Start"}}),
        json!({"type": "event_msg", "payload": {"type": "token_count", "info": null}}),
        item(
            json!({"type": "reasoning", "summary": [], "content": null, "encrypted_content": "abc"}),
        ),
        item(
            json!({"type": "custom_tool_call", "name": "patch", "input": "free text", "call_id": "c"}),
        ),
        json!({"type": "compacted", "payload": {"message": "", "replacement_history": [user("Kept")]}}),
        item(user("Next")),
    ]);
    assert_eq!(
        outline(&text, View::Whole),
        ["system Base", "user Start", "assistant patch", "tool No result wa", "user Next"]
    );
    assert_eq!(outline(&text, View::AfterCompaction), ["system Base", "user Kept", "user Next"]);
    assert!(
        Input::read(&text, View::Whole)
            .unwrap()
            .request(None, None)
            .unwrap()
            .body
            .contains("custom_tool_call_output")
    );
}

#[test]
fn gemini_cli_keeps_the_last_version_of_a_message_in_both_layouts() {
    let result =
        json!([{"functionResponse": {"id": "c", "name": "ls", "response": {"output": "a.txt"}}}]);
    let user = json!({"id": "1", "type": "user", "content": [{"text": "Start"}]});
    let reply = json!({"id": "2", "type": "gemini", "content": "Looking", "toolCalls": [{"id": "c", "name": "ls", "args": {}, "result": result}]});
    let patched = lines(&[
        json!({"sessionId": "s", "projectHash": "p"}),
        user.clone(),
        json!({"id": "2", "type": "gemini", "content": ""}),
        json!({"$set": {"lastUpdated": 1}}),
        reply.clone(),
    ]);
    for text in [patched, format!("{:#}", json!({"sessionId": "s", "messages": [user, reply]}))] {
        assert_eq!(
            outline(&text, View::Whole),
            ["user Start", "assistant Looking+ls", "tool a.txt"]
        );
    }
}

#[test]
fn pi_keeps_the_entries_that_its_compaction_kept() {
    let message = |message| json!({"type": "message", "message": message});
    let text = lines(&[
        json!({"type": "session", "cwd": "/work"}),
        message(json!({"role": "user", "content": "Old"})),
        message(
            json!({"role": "assistant", "api": "anthropic-messages", "content": [{"type": "toolCall", "id": "c", "name": "ls", "arguments": {}}]}),
        ),
        message(
            json!({"role": "toolResult", "toolCallId": "c", "content": [{"type": "text", "text": "a.txt"}]}),
        ),
        json!({"type": "compaction", "summary": "So far", "firstKeptEntryIndex": 2}),
        message(json!({"role": "bashExecution", "command": "ls", "output": "x"})),
    ]);
    assert_eq!(
        outline(&text, View::Whole),
        ["user Old", "assistant ls", "tool a.txt", "user The conversa", "user <ctxfold-not"]
    );
    assert_eq!(
        outline(&text, View::AfterCompaction),
        ["user The conversa", "assistant ls", "tool a.txt", "user <ctxfold-not"]
    );
}

#[test]
fn swe_agent_and_message_lines_are_read() {
    let call = json!({"role": "assistant", "content": "", "tool_calls": [{"id": "c", "function": {"name": "ls", "arguments": "{}"}}]});
    let (user, result) = (
        json!({"role": "user", "content": "Start"}),
        json!({"role": "tool", "content": "a.txt", "tool_call_id": "c"}),
    );
    let trajectory = json!({"trajectory": [], "history": [user, call, {"role": "tool", "content": "a.txt", "tool_call_ids": ["c"]}]});
    assert_eq!(
        outline(&trajectory.to_string(), View::Whole),
        ["user Start", "assistant ls", "tool a.txt"]
    );
    assert_eq!(outline(&lines(&[user, call, result]), View::Whole)[2], "tool a.txt");
}
