//! Formats, retries, streams and the key.

use std::time::Duration;

use ctxfold::client::{Client, ClientError};
use serde_json::json;

use crate::mock::{Mock, SILENCE, chat, reply};

const SOON: &str = "retry-after-ms: 1\r\n";

fn client(mock: &Mock, path: &str) -> Client {
    Client::new(&format!("{}{path}", mock.url), "small").unwrap().key("sk-secret\n")
}

#[test]
fn speaks_each_format_and_leaves_reasoning_out() {
    let text = |kind, text| json!({"type": kind, "text": text});
    let anthropic = json!({"content": [{"type": "thinking", "thinking": "hm"}, text("text", "Nile")],
        "stop_reason": "end_turn"});
    let responses = json!({"status": "completed", "error": null, "output": [
        {"type": "reasoning", "content": [text("reasoning_text", "hm")]},
        {"type": "message", "content": [text("output_text", "Nile")]}]});
    let bearer = "authorization: bearer sk-secret\n";
    for (path, answer, target, key, limit) in [
        ("", chat("Nile", "stop"), "/v1/chat/completions", bearer, "max_tokens"),
        ("/x/v2/?v=1", chat("Nile", "stop"), "/x/v2/chat/completions?v=1", bearer, "max_tokens"),
        (
            "/v1/messages",
            reply(200, "", anthropic),
            "/v1/messages",
            "x-api-key: sk-secret\n",
            "max_tokens",
        ),
        ("/v1/responses", reply(200, "", responses), "/v1/responses", bearer, "max_output_tokens"),
    ] {
        let mock = Mock::new(&[answer]);
        let completion = client(&mock, path).complete("A \"river\"?\n", 7).unwrap();
        assert_eq!((&*completion.text, completion.is_whole), ("Nile", true));
        let seen = &mock.seen()[0];
        assert!(seen.head.starts_with(&format!("post {target} ")), "{}", seen.head);
        assert!(seen.head.contains(key), "{}", seen.head);
        assert_eq!(seen.head.contains("anthropic-version"), target == "/v1/messages");
        assert_eq!(seen.body[limit], 7);
        assert!(ctxfold::check(&seen.body.to_string(), None, None).unwrap().is_empty());
    }
}

#[test]
fn retries_twice_what_will_pass_and_nothing_else() {
    let spent = r#"{"error":{"details":{"error_code":"enforced_spend_limit_reached"}}}"#;
    for (status, headers, body, requests) in [
        (408, SOON, "", 3),
        (409, SOON, "", 3),
        (429, "retry-after: 0.001\r\n", "", 3),
        (500, "retry-after: Thu, 01 Jan 2015 00:00:00 GMT\r\n", "", 3),
        (529, "retry-after-ms: 1\r\nretry-after: 9999\r\n", "", 3),
        (400, "retry-after-ms: 1\r\nx-should-retry: true\r\n", "", 3),
        (400, SOON, "", 1),
        (401, SOON, "", 1),
        (429, SOON, spent, 1),
        (503, "x-should-retry: false\r\n", "", 1),
        (429, "retry-after: 9999\r\n", "", 1),
        (429, "retry-after: Fri, 01 Jan 2100 00:00:00 GMT\r\n", "", 1),
    ] {
        let mock = Mock::new(&[reply(status, headers, body)]);
        let error = client(&mock, "").complete("Hi", 5).unwrap_err();
        assert!(matches!(error, ClientError::Refused { status: got, .. } if got == status));
        assert_eq!(mock.seen().len(), requests, "{status} {headers}");
    }
}

#[test]
fn recovers_from_a_hang_up_and_a_cut_body() {
    for broken in [String::new(), reply(200, "content-length: 99\r\n", "{")] {
        let mock = Mock::new(&[broken, chat("Nile", "stop")]);
        assert_eq!(client(&mock, "").complete("Hi", 5).unwrap().text, "Nile");
    }
}

#[test]
fn silence_and_nonsense_are_errors() {
    let ask = |answer: &str, timeout| {
        client(&Mock::new(&[answer]), "").timeout(timeout).complete("Hi", 5).unwrap_err()
    };
    assert!(matches!(ask(SILENCE, Duration::from_millis(200)), ClientError::Timeout));
    assert!(matches!(ask(&reply(200, "", "<html>"), Duration::MAX), ClientError::Reply(_)));
    assert!(matches!(ask(&reply(200, "", "{}"), Duration::MAX), ClientError::Reply(_)));
    let error = ask(&reply(200, "", r#"{"error":{"message":"No\ncredit"}}"#), Duration::MAX);
    assert!(error.to_string().ends_with("No credit"));
    assert!(matches!(Client::new("localhost:8080", "m"), Err(ClientError::Url)));
}

#[test]
fn the_key_is_neither_shown_nor_redirected() {
    let client_of = |answer: String| client(&Mock::new(&[answer]), "/v1?key=sk-secret");
    let refused = client_of(reply(401, "", r#"{"error":{"message":"Bad key sk-secret"}}"#));
    let error = refused.complete("Hi", 5).unwrap_err();
    let shown = format!("{error} {error:?} {refused:?}");
    assert!(shown.contains("Bad key") && !shown.contains("sk-secret"), "{shown}");

    let elsewhere = Mock::new(&[chat("Nile", "stop")]);
    for status in [302, 307] {
        let moved = client_of(reply(status, &format!("location: {}\r\n", elsewhere.url), ""));
        assert!(moved.complete("Hi", 5).unwrap_err().to_string().contains("redirect"));
    }
    assert!(elsewhere.seen().is_empty());
}

#[test]
fn a_stream_ends_whole_or_in_an_error() {
    let events = |body: &str| {
        let mock = Mock::new(&[reply(529, SOON, ""), reply(200, "", body)]);
        let events = client(&mock, "").stream("{}", &[("anthropic-beta", "x")]).unwrap();
        assert!(mock.seen()[1].head.contains("anthropic-beta: x"));
        let show = |event: Result<ctxfold::client::Event, ClientError>| match event {
            Ok(event) => format!("{}={}", event.name, event.data),
            Err(error) => error.to_string(),
        };
        events.map(show).collect::<Vec<_>>()
    };
    let stop = r#"{"type":"message_stop"}"#;
    let whole =
        events(&format!(": ping\r\n\r\nevent: a\r\ndata: {{\r\ndata:}}\r\n\r\ndata: {stop}\n\n"));
    assert_eq!(whole, ["a={\n}".to_owned(), format!("={stop}")]);
    assert_eq!(events("data: {}\n\ndata: [DONE]\n\n"), ["={}"]);
    assert!(events("data: {}\n\ndata: {\"cho")[1].contains("stopped short"));
    let failed =
        events("event: error\ndata: {\"error\":{\"message\":\"Overloaded\"}}\n\ndata: {}\n\n");
    assert!(failed.len() == 1 && failed[0].ends_with("Overloaded"), "{failed:?}");
}
