//! Learning from usage and from overflow errors.

use ctxfold::{Format, Usage, Window};

use crate::script::*;

#[test]
fn reported_usage_keeps_a_heavier_tokenizer_within_the_budget_and_moves_no_earlier_fold() {
    let (script, window) = (Script::new("Go").work(90), Window::new().budget(10_000));
    let mut sent = Vec::new();
    for end in script.calls() {
        let request = script.up_to(Format::OpenAiChat, end).to_string();
        let fitted = window.fit(&request).unwrap();
        let real = fitted.tokens() * 13 / 10;
        // Only the newest turn is ever unmeasured.
        assert!(real <= 10_000 + 250, "{real}");
        window.observe(&fitted, Usage { input: real, ..Usage::default() }).unwrap();
        sent.push((request, fitted.into_body()));
    }
    assert!(sent.iter().all(|(request, body)| window.fit(request).unwrap().body() == body));
}

#[test]
fn absurd_usage_neither_exceeds_the_budget_nor_ends_the_conversation() {
    let (script, window) = (Script::new("Go").work(60), Window::new().budget(6000));
    for end in script.calls() {
        let fitted = window.fit(&script.up_to(Format::Anthropic, end).to_string()).unwrap();
        assert!(fitted.tokens() <= 6000);
        window
            .observe(
                &fitted,
                Usage { input: if end < 40 { 1 } else { usize::MAX }, ..Usage::default() },
            )
            .unwrap();
    }
}

#[test]
fn each_providers_overflow_leads_to_a_smaller_refit_that_lasts() {
    let errors = [
        r#"{"type":"error","error":{"type":"invalid_request_error","message":"prompt is too long: 12000 tokens > 9000 maximum"}}"#,
        r#"{"error":{"code":"context_length_exceeded","message":"This model's maximum context length is 9000 tokens. However, your messages resulted in 12000 tokens."}}"#,
        r#"{"type":"response.failed","response":{"error":{"code":"context_length_exceeded","message":"Too long."}}}"#,
        r#"{"error":{"code":400,"message":"The input token count (12000) exceeds the maximum number of tokens allowed (9000)."}}"#,
    ];
    let script = Script::new("Go").work(60);
    for (format, error) in Format::ALL.into_iter().zip(errors) {
        let (window, request) =
            (Window::new().budget(100_000), script.up_to(format, 40).to_string());
        let first = window.fit(&request).unwrap();
        assert!(!window.observe_error(&first, r#"{"error":{"message":"Overloaded"}}"#).unwrap());
        assert!(window.observe_error(&first, error).unwrap());
        let limit = first.tokens() * 85 / 100;
        assert!(window.fit(&request).unwrap().tokens() < limit);
        assert!(window.fit(&script.request(format).to_string()).unwrap().tokens() < limit);
    }
}

#[test]
fn usage_is_read_from_every_providers_reply() {
    for reply in [
        r#"{"type":"message_start","message":{"usage":{"input_tokens":10,"cache_creation_input_tokens":30,"cache_read_input_tokens":60,"output_tokens":7}}}"#,
        r#"{"usage":{"input_tokens":999,"output_tokens":7,"iterations":[{"type":"compaction","input_tokens":959},{"type":"message","input_tokens":40,"cache_read_input_tokens":60}]}}"#,
        r#"{"usage":{"prompt_tokens":100,"prompt_tokens_details":{"cached_tokens":60},"completion_tokens":7}}"#,
        r#"{"response":{"usage":{"input_tokens":100,"input_tokens_details":{"cached_tokens":60},"output_tokens":7}}}"#,
        r#"{"usageMetadata":{"promptTokenCount":100,"cachedContentTokenCount":60,"candidatesTokenCount":3,"thoughtsTokenCount":4}}"#,
    ] {
        assert_eq!(
            Usage::from_json(reply),
            Some(Usage { input: 100, cached: 60, output: 7 }),
            "{reply}"
        );
    }
}
