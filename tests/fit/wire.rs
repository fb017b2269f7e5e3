//! Provider rules, repairs and conversions.

mod blocks;
mod images;
mod repairs;

use ctxfold::{Error, Format, Window, check, convert};
use serde_json::{Value, json};

use crate::script::*;

/// Each case breaks one rule in a valid request: a JSON pointer, its new value, and the place reported.
fn broken() -> Vec<(Format, &'static str, Value, &'static str)> {
    let mark = |ttl| json!({"type": "text", "text": "Rules.", "cache_control": {"type": "ephemeral", "ttl": ttl}});
    let result = json!({"type": "tool_result", "tool_use_id": "call_1_0"});
    vec![
        (Format::Anthropic, "/messages/2/content/0/tool_use_id", json!("other"), "messages[1]"),
        (
            Format::Anthropic,
            "/messages/2/content",
            json!([{"type": "text", "text": "Hi"}, result]),
            "messages[2]",
        ),
        (Format::Anthropic, "/messages/0/content", json!(" \n"), "messages[0]"),
        (Format::Anthropic, "/messages/0/role", json!("system"), "messages[0]"),
        (Format::Anthropic, "/messages/4/role", json!("assistant"), "messages[3]"),
        (Format::Anthropic, "/thinking/type", json!("enabled"), "messages[1]"),
        (Format::Anthropic, "/system", json!(vec![mark("5m"); 5]), "cache_control"),
        (Format::Anthropic, "/system", json!([mark("5m"), mark("1h")]), "cache_control"),
        (Format::OpenAiChat, "/messages/3/tool_call_id", json!("other"), "messages[2]"),
        (Format::OpenAiChat, "/messages/1/role", json!("human"), "messages[1]"),
        (
            Format::OpenAiChat,
            "/messages/3/content",
            json!([{"type": "image_url", "image_url": {"url": "x"}}]),
            "messages[3]",
        ),
        (Format::OpenAiResponses, "/input/2/call_id", json!("other"), "input[1]"),
        (Format::OpenAiResponses, "/input/0", json!({"type": "compaction_trigger"}), "input[0]"),
        (Format::Gemini, "/contents/2/parts", json!([{"text": "Hi"}]), "contents[1]"),
        (Format::Gemini, "/contents/0/role", json!("assistant"), "contents[0]"),
        (Format::Gemini, "/contents/3/parts/0/thoughtSignature", Value::Null, "contents[3]"),
    ]
}

#[test]
fn each_broken_rule_is_reported_at_its_place_and_never_sent() {
    for (format, pointer, value, place) in broken() {
        let mut request = Script::new("Go").work(2).request(format);
        *request.pointer_mut(pointer).unwrap() = value;
        let model = if format == Format::Gemini {
            "gemini-3-flash"
        } else {
            request["model"].as_str().unwrap()
        };
        let found = check(&request.to_string(), Some(format), Some(model)).unwrap();
        assert_eq!(found.first().map(|first| &*first.place), Some(place), "{pointer}");
        match Window::for_model(model).unwrap().format(format).fit(&request.to_string()) {
            Ok(fitted) => assert_eq!(
                (
                    check(fitted.body(), Some(format), Some(model)).unwrap(),
                    fitted.notes().is_empty()
                ),
                (vec![], false),
                "{pointer}"
            ),
            Err(error) => assert!(matches!(error, Error::Invalid(_)), "{pointer}: {error}"),
        }
    }
}

#[test]
fn a_repair_reports_itself_loses_no_text_and_leaves_other_messages_alone() {
    for format in Format::ALL {
        let mut request = Script::new("Go")
            .call("a", json!({}), "FIRST")
            .call("b", json!({}), "SECOND")
            .work(1)
            .request(format);
        let key = list_key(&request);
        // Without these two, the first call has no result and the second result no call.
        let at = list(&request)
            .iter()
            .position(|message| message.to_string().contains("FIRST"))
            .unwrap();
        request[key].as_array_mut().unwrap().drain(at..at + 2);
        let fitted = fit(&request, 10_000);
        assert_valid(&fitted);
        assert!(
            fitted.notes().len() == 2 && fitted.body().contains("SECOND"),
            "{:?}",
            fitted.notes()
        );
        assert!(list(&body(&fitted)).ends_with(&list(&request)[at + 1..]));
    }
}

#[test]
fn unknown_fields_and_blocks_survive_a_fold_byte_for_byte() {
    let odd = r#"{ "role" : "user", "x":1e400, "content":[{"type":"hologram","n":123456789012345678901234567890,"s":"\ud83d \u00e9\/"}] }"#;
    let request = Script::new("Go").work(30).request(Format::Anthropic).to_string();
    let request =
        format!("{},{odd}], \"later\" : [NaN, -Infinity]}}", request.strip_suffix("]}").unwrap());
    let fitted = Window::new().budget(6000).fit(&request).unwrap();
    assert!(
        fitted.fold().is_some()
            && fitted.body().ends_with(&format!("{odd}], \"later\" : [NaN, -Infinity]}}"))
    );
}

#[test]
fn escapes_are_counted_as_the_text_that_they_stand_for() {
    let tokens = |content: &str| {
        Window::new()
            .budget(99)
            .fit(&format!(r#"[{{"role":"user","content":"{content}"}}]"#))
            .unwrap()
            .tokens()
    };
    assert_eq!(tokens(r"\u4e0a\u4e0b\u6587 \ud83d\ude42 \ud83d x"), tokens("上下文 🙂 \u{fffd} x"));
}

#[test]
fn a_history_that_the_server_holds_is_reported_and_not_counted() {
    for request in [
        json!({"model": "gpt-5", "previous_response_id": "r", "input": "Hi"}),
        json!({"cachedContent": "c", "contents": []}),
    ] {
        assert!(matches!(
            Window::new().budget(999).fit(&request.to_string()),
            Err(Error::ServerHeld { .. })
        ));
    }
}

#[test]
fn tools_and_settings_carry_over_and_the_rest_is_reported() {
    let request = json!({"model": "gpt-4o", "max_tokens": 50, "temperature": 0.5, "stop": "END", "seed": 1, "tool_choice": "required",
        "tools": [{"type": "function", "function": {"name": "look", "description": "Looks.", "parameters": {"type": "object"}}}],
        "messages": [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Hi"}]});
    let converted =
        convert(&request.to_string(), Format::Anthropic, Some("claude-haiku-4-5")).unwrap();
    let expected = json!({"model": "claude-haiku-4-5", "max_tokens": 50, "temperature": 0.5, "stop_sequences": ["END"], "tool_choice": {"type": "any"},
        "tools": [{"name": "look", "description": "Looks.", "input_schema": {"type": "object"}}],
        "system": [{"type": "text", "text": "Be brief."}], "messages": [{"role": "user", "content": [{"type": "text", "text": "Hi"}]}]});
    assert_eq!(serde_json::from_str::<Value>(&converted.body).unwrap(), expected);
    assert!(converted.notes.len() == 1 && converted.notes[0].contains("`seed`"));
}

#[test]
fn a_bare_list_and_a_bare_string_keep_their_form_when_folded() {
    for format in Format::ALL {
        let fitted = fit(&Script::new("Go").work(30).messages(format, 0..31).into(), 4000);
        assert!(fitted.format() == format && fitted.fold().is_some() && body(&fitted).is_array());
    }
    assert_valid(&fit(&json!({"model": "gpt-5", "input": log(1, 900)}), 2000));
}

#[test]
fn like_calls_with_signatures_of_different_sizes_are_each_counted_in_full() {
    let request = |signature: String| {
        let call =
            json!({"functionCall": {"name": "roll", "args": {}}, "thoughtSignature": signature});
        let result = json!({"functionResponse": {"name": "roll", "response": {"roll": 4}}});
        let turns = [("user", json!({"text": "Roll"})), ("model", call), ("user", result)];
        let contents = turns.map(|(role, part)| json!({"role": role, "parts": [part]}));
        json!({ "contents": contents }).to_string()
    };
    let (window, long) = (Window::new().budget(9000), request("c2ln".repeat(2000)));
    let short = window.fit(&request("c2ln".into())).unwrap().tokens();
    let alone = Window::new().budget(9000).fit(&long).unwrap().tokens();
    assert!(alone > short + 500);
    assert_eq!(window.fit(&long).unwrap().tokens(), alone);
}

#[test]
fn a_role_that_is_not_understood_is_not_converted_to_the_users() {
    let list = r#"[{"role":"user","content":"Hi"},{"role":"Assistant","content":"Hello"}]"#;
    let error = convert(list, Format::Gemini, None).unwrap_err().to_string();
    assert!(error.starts_with("messages[1].role: expected a role"), "{error}");
}

#[test]
fn a_conversion_names_its_model_and_keeps_settings_within_range() {
    let request = json!({"model": "gpt-4o", "temperature": 1.8, "messages": [{"role": "user", "content": "Hi"}]});
    for (to, model, temperature) in [
        (Format::OpenAiChat, "gpt-4.1", json!(1.8)),
        (Format::Anthropic, "claude-haiku-4-5", json!(1)),
    ] {
        let converted = convert(&request.to_string(), to, Some(model)).unwrap();
        let body: Value = serde_json::from_str(&converted.body).unwrap();
        assert_eq!((&body["model"], &body["temperature"]), (&json!(model), &temperature));
        assert_eq!(converted.notes.len(), usize::from(to == Format::Anthropic));
    }
}
