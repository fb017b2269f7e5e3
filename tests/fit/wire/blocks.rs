//! The less common blocks and items in the providers' request types.

use ctxfold::{Error, Format, Recall, Usage, Window, check, convert};
use serde_json::{Value, json};

use crate::script::*;

pub(super) fn user(content: impl Into<Value>) -> Value {
    json!({"role": "user", "content": content.into()})
}

pub(super) fn reply(content: impl Into<Value>) -> Value {
    json!({"role": "assistant", "content": content.into()})
}

pub(super) fn uses(id: &str) -> Value {
    json!({"type": "tool_use", "id": id, "name": "job", "input": {}})
}

pub(super) fn result(id: &str, content: impl Into<Value>) -> Value {
    json!({"type": "tool_result", "tool_use_id": id, "content": content.into()})
}

/// A request that opens with the user's task and goes on with `more`.
pub(super) fn request(format: Format, more: &[Value]) -> Value {
    extended(Script::new("Go").request(format), more.to_vec())
}

fn work(format: Format, rounds: std::ops::Range<usize>) -> Vec<Value> {
    Script::new("Go").work(rounds.end).messages(format, rounds.start + 1..rounds.end + 1)
}

pub(super) fn assert_untouched(request: &Value) {
    assert_eq!(check(&request.to_string(), None, None).unwrap(), []);
    assert_eq!(fit(request, 100_000).body(), request.to_string());
}

fn converted(request: &Value, to: Format) -> Value {
    let body = convert(&request.to_string(), to, None).unwrap().body;
    assert_eq!(check(&body, Some(to), None).unwrap(), []);
    serde_json::from_str(&body).unwrap()
}

/// Each of OpenAI's own tools that the host runs, as a call and its output.
fn own_tools(text: &str) -> [[Value; 2]; 4] {
    let local =
        json!({"type": "local_shell_call", "call_id": "c", "action": {"command": ["make"]}});
    let run = json!({"stdout": text, "stderr": "", "outcome": {"type": "exit", "exit_code": 0}});
    let change = json!({"type": "update_file", "path": "a.rs", "diff": "@@\n-old\n+new\n"});
    [
        [
            json!({"type": "shell_call", "call_id": "c", "action": {"commands": ["make"]}}),
            json!({"type": "shell_call_output", "call_id": "c", "output": [run]}),
        ],
        [
            json!({"type": "apply_patch_call", "call_id": "c", "operation": change}),
            json!({"type": "apply_patch_call_output", "call_id": "c", "status": "failed", "output": text}),
        ],
        [local.clone(), json!({"type": "function_call_output", "call_id": "c", "output": text})],
        [local, json!({"type": "local_shell_call_output", "id": "c", "output": text})],
    ]
}

#[test]
fn the_output_of_openais_own_tools_is_cut_in_place_recalled_and_converted() {
    let text = log(1, 900);
    for pair in own_tools(&text) {
        let request = request(Format::OpenAiResponses, &pair);
        assert_untouched(&request);
        let fitted = fit(&request, 4000);
        assert_valid(&fitted);
        let last = list(&body(&fitted)).last().unwrap().clone();
        assert!(last["type"] == pair[1]["type"] && text_of(&last).contains("[ctxfold cut "));
        let item = Recall::handle(fitted.fold().unwrap().handle.item(3));
        assert_eq!(Window::new().budget(4000).recall(&request.to_string(), &item).unwrap(), text);
        assert_eq!(converted(&request, Format::OpenAiChat)["messages"][3]["content"], text);
    }
}

#[test]
fn an_interrupted_call_is_answered_in_its_own_form() {
    for [call, output] in &own_tools("")[..3] {
        let fitted = body(&fit(&request(Format::OpenAiResponses, std::slice::from_ref(call)), 999));
        assert_eq!(fitted["input"][2]["type"], output["type"]);
        assert_eq!(fitted["input"][2]["output"].is_array(), output["output"].is_array());
    }
    let legacy = json!({"role": "assistant", "function_call": {"name": "job", "arguments": "{}"}});
    let answer = &body(&fit(&request(Format::OpenAiChat, &[legacy]), 999))["messages"][3];
    assert_eq!((&answer["role"], &answer["name"]), (&json!("function"), &json!("job")));
}

#[test]
fn an_item_reference_is_history_on_the_server() {
    let output = json!({"type": "function_call_output", "call_id": "c", "output": "Done"});
    for reference in [json!({"type": "item_reference", "id": "fc_1"}), json!({"id": "fc_1"})] {
        let request = request(Format::OpenAiResponses, &[reference, output.clone()]).to_string();
        assert_eq!(check(&request, None, None).unwrap(), []);
        assert!(matches!(Window::new().fit(&request), Err(Error::ServerHeld { .. })));
    }
}

#[test]
fn a_result_may_come_late_and_is_never_parted_from_its_call() {
    let with_status = |status: &str, text: &str| json!({"type": "tool_result", "tool_use_id": "slow", "status": status, "content": text});
    let call = json!({"type": "function_call", "call_id": "slow", "name": "job", "arguments": "{}", "async": true});
    for (format, start, end) in [
        (
            Format::Anthropic,
            vec![reply([uses("slow")]), user([with_status("running", "Started")])],
            user([with_status("completed", "LATE")]),
        ),
        (
            Format::OpenAiResponses,
            vec![call, reply("Started"), user("Meanwhile")],
            json!({"type": "function_call_output", "call_id": "slow", "output": "LATE"}),
        ),
    ] {
        let pending = extended(request(format, &start), work(format, 0..12));
        let whole = extended(pending.clone(), [vec![end.clone()], work(format, 12..13)].concat());
        assert_untouched(&pending);
        assert_untouched(&whole);
        for budget in (2000..6000).step_by(500) {
            assert_valid(&fit(&whole, budget));
        }
        // A repair elsewhere leaves it in its place, and a conversion keeps its words.
        let mended =
            body(&fit(&extended(whole.clone(), work(format, 13..14)[..1].to_vec()), 99_000));
        assert_eq!(list(&mended)[list(&pending).len()], end);
        assert!(converted(&whole, Format::OpenAiChat).to_string().contains("LATE"));
    }
}

#[test]
fn a_programs_calls_stay_with_the_program() {
    let format = Format::OpenAiResponses;
    let mut items = work(format, 0..20);
    for item in &mut items {
        item["caller"] = json!({"type": "program", "caller_id": "p"});
    }
    items
        .insert(0, json!({"type": "program", "call_id": "p", "code": "run()", "fingerprint": "f"}));
    for budget in [2000, 4000, 6000] {
        let fitted = body(&fit(&request(format, &items), budget));
        let has = |key: &str| list(&fitted).iter().any(|item| item.get(key).is_some());
        assert_eq!(has("caller"), has("fingerprint"), "{budget}");
    }
}

#[test]
fn what_the_provider_takes_is_not_a_violation() {
    let loose = json!({"type": "function_call_output", "name": "notify", "output": "Done"});
    assert_untouched(&request(Format::OpenAiResponses, &[loose]));
    let found = result("a", [json!({"type": "tool_reference", "tool_name": "remote"})]);
    let mut searching = request(Format::Anthropic, &[reply([uses("a")]), user([found])]);
    searching["tools"] = json!([{"type": "mcp_toolset", "mcp_server_name": "tracker"}]);
    searching["top_p"] = json!(0.99);
    assert_untouched(&searching);
}

#[test]
fn every_text_that_the_model_reads_is_counted() {
    let text = log(1, 300);
    let tool = json!({"name": "big", "description": text, "input_schema": {"type": "object"}});
    let addition =
        json!({"type": "tool_addition", "tool": {"type": "tool_definition", "definition": tool}});
    let found = json!({"tool_references": [{"type": "tool_reference", "tool_name": "big"}]});
    let found = json!({"type": "tool_search_tool_result", "tool_use_id": "s", "content": found});
    let summary = json!({"type": "compaction", "content": "So far", "tool_changes": [addition]});
    let with_tools = |more: &[Value], tools: Value| {
        let mut request = request(Format::Anthropic, more);
        request["tools"] = tools;
        request
    };
    let source = json!({"type": "text", "media_type": "text/plain", "data": "Short"});
    let document = json!({"type": "document", "source": source, "context": text});
    let mut deferred = tool.clone();
    deferred["defer_loading"] = true.into();
    for request in [
        request(Format::Anthropic, &[json!({"role": "system", "content": [addition]})]),
        request(Format::Anthropic, &[reply([summary]), user("On")]),
        request(Format::Anthropic, &[user([document.clone()])]),
        request(Format::Anthropic, &[reply([uses("a")]), user([result("a", [document])])]),
        request(Format::OpenAiChat, &[json!({"role": "user", "name": text, "content": "On"})]),
        with_tools(
            &[reply([found]), user("On")],
            json!([{"name": "small", "input_schema": {}}, deferred]),
        ),
        with_tools(
            &[],
            json!([{"name": "a", "input_schema": {}, "input_examples": [{"log": text}]}]),
        ),
        request(Format::OpenAiChat, &[json!({"role": "assistant", "refusal": text}), user("On")]),
        json!({"contents": [{"parts": [{"text": "Go"}]}], "config": {"system_instruction": {"text": text}}}),
    ] {
        let fitted = fit(&request, 100_000);
        assert!(fitted.tokens() > 3000, "{}: {:.300}", fitted.tokens(), fitted.body());
        assert_eq!(fitted.body(), request.to_string());
    }
}

#[test]
fn a_search_result_is_cut_within_its_block() {
    let texts = json!([{"type": "text", "text": log(1, 900)}]);
    for block in [
        json!({"type": "search_result", "source": "wiki", "title": "Leases", "content": texts}),
        json!({"type": "document", "title": "Leases", "source": {"type": "content", "content": texts}}),
    ] {
        let more = [reply([uses("a")]), user([result("a", [block.clone()])])];
        let fitted = fit(&request(Format::Anthropic, &more), 4000);
        assert_valid(&fitted);
        let kept = list(&body(&fitted)).last().unwrap()["content"][0]["content"][0].clone();
        assert_eq!((&kept["type"], &kept["title"]), (&block["type"], &block["title"]));
        assert!(text_of(&kept).contains("[ctxfold cut "));
    }
}

#[test]
fn a_cache_mark_counts_at_any_depth() {
    let text = json!({"type": "text", "text": "A", "cache_control": {"type": "ephemeral"}});
    let block =
        json!({"type": "search_result", "source": "s", "title": "t", "content": vec![text; 5]});
    let request = request(Format::Anthropic, &[reply([uses("a")]), user([result("a", [block])])]);
    assert_eq!(check(&request.to_string(), None, None).unwrap()[0].place, "cache_control");
}

#[test]
fn every_function_carries_over_with_a_schema_that_others_take() {
    let tools = |request: &Value| converted(request, Format::Anthropic)["tools"].clone();
    let tool = |name: &str, schema: &Value| json!({"name": name, "description": "", "input_schema": schema});
    let schema =
        json!({"type": "object", "properties": {"type": {"type": "string", "enum": ["STRING"]}}});
    let mut responses = request(Format::OpenAiResponses, &[]);
    responses["tools"] = json!([
        {"type": "namespace", "name": "crm", "description": "Sales", "tools": [{"type": "function", "name": "find", "parameters": schema}]},
        {"type": "function", "name": "ping"},
    ]);
    let none = json!({"type": "object", "properties": {}});
    assert_eq!(tools(&responses), json!([tool("find", &schema), tool("ping", &none)]));
    let mut gemini = request(Format::Gemini, &[]);
    let capitals =
        json!({"type": "OBJECT", "properties": {"type": {"type": "STRING", "enum": ["STRING"]}}});
    gemini["tools"] = json!([{"functionDeclarations": [{"name": "find", "parameters": capitals}]}]);
    assert_eq!(tools(&gemini), json!([tool("find", &schema)]));
}

#[test]
fn media_that_another_provider_would_refuse_is_left_out() {
    let upload = "https://generativelanguage.googleapis.com/v1beta/files/a";
    let parts = json!([
        {"inlineData": {"mimeType": "image/heic", "data": "AAAA"}},
        {"inlineData": {"mimeType": "audio/flac", "data": "AAAA"}},
        {"fileData": {"mimeType": "image/png", "fileUri": upload}},
    ]);
    let chat = converted(&json!({"contents": [{"parts": parts}]}), Format::OpenAiChat);
    assert_eq!(text_of(&chat).matches("attachment left out").count(), 3);
}

#[test]
fn usage_is_neither_counted_twice_nor_taken_from_a_declined_round() {
    for usage in [
        json!({"prompt_tokens": 100, "prompt_tokens_details": {"cached_tokens": 60}, "cache_read_input_tokens": 60, "cache_creation_input_tokens": 30}),
        json!({"iterations": [{"type": "message", "input_tokens": 9}, {"type": "fallback_message", "input_tokens": 40, "cache_read_input_tokens": 60}]}),
    ] {
        let read = Usage::from_json(&usage.to_string());
        assert_eq!(read, Some(Usage { input: 100, cached: 60, output: 0 }));
    }
}

#[test]
fn a_refit_leaves_room_for_the_reply_and_follows_any_wording() {
    let request = Script::new("Go").work(40).request(Format::OpenAiChat).to_string();
    for (error, percent) in [
        (
            "This model's maximum context length is 20000 tokens. However, you requested 28000 tokens (12000 in the messages, 16000 in the completion).",
            33,
        ),
        ("Your input exceeds the context window of this model.", 80),
        ("Input is too long for requested model.", 80),
        (r#"{"error":{"type":"request_too_large","message":"Too many bytes"}}"#, 80),
    ] {
        let window = Window::new();
        let first = window.fit(&request).unwrap();
        assert!(window.observe_error(&first, error).unwrap(), "{error}");
        let most = first.ledger().upper_bound * percent / 100;
        assert!(
            (most * 9 / 10..=most + 1).contains(&window.fit(&request).unwrap().budget()),
            "{error}"
        );
    }
}

#[test]
fn a_models_name_gives_its_own_window() {
    let window = |name| Some(ctxfold::budget::Model::named(name)?.capacity()?.window);
    assert_eq!(window("ft:gpt-4o-mini-2024-07-18:org::id"), Some(128_000));
    assert_eq!(window("gemini-2.5-pro-preview-tts"), None);
}

#[test]
fn a_fold_keeps_every_change_of_settings_and_never_two_in_a_row() {
    let format = Format::OpenAiResponses;
    let updates = ["high", "low"]
        .map(|it| json!({"type": "configuration_update", "reasoning": {"effort": it}}));
    let more = [
        work(format, 0..2),
        updates[..1].to_vec(),
        work(format, 2..4),
        updates[1..].to_vec(),
        work(format, 4..40),
    ];
    let fitted = body(&fit(&request(format, &more.concat()), 4000));
    let places = updates.map(|update| list(&fitted).iter().position(|it| *it == update).unwrap());
    assert!(places[0] + 1 < places[1] && list(&fitted).len() < 30);
}

#[test]
fn a_fold_leaves_no_citation_of_a_document_that_went() {
    let citation = json!({"type": "char_location", "document_index": 0, "cited_text": "A"});
    let cites = json!({"type": "text", "text": "It says so.", "citations": [citation]});
    let more = [reply([cites, uses("a")]), user([result("a", log(1, 900))])];
    let fitted = fit(
        &extended(request(Format::Anthropic, &work(Format::Anthropic, 0..5)), more.to_vec()),
        5000,
    );
    let fitted = body(&fitted);
    let kept = &list(&fitted)[list(&fitted).len() - 2]["content"][0];
    assert_eq!(*kept, json!({"type": "text", "text": "It says so.", "citations": null}));
}
