//! What the proxy does to requests, and what it learns from replies.

use ctxfold::{Format, Window};
use serde_json::{Value, json};

use crate::history::session;
use crate::http::{Proxy, client, event};
use crate::rig::{KEY, MESSAGES, ROUTES, Rig, request, steps};

const RECORD: &str = "<ctxfold-record";

fn figure(line: &str, name: &str) -> usize {
    let value = line.split([' ', ';']).find_map(|word| word.strip_prefix(name)?.strip_prefix('='));
    value.expect(line).parse().unwrap()
}

#[test]
fn fits_every_format_as_the_library_does() {
    let rig = Rig::plain(&["--budget", "6k"]);
    for (format, path, model) in ROUTES {
        let short = format!(" {}\n", request(format, model, 2));
        assert_eq!(rig.post(path, &short), (200, "{}".into()));
        assert_eq!((rig.last().text(), &*rig.last().path), (&*short, path));
        assert!(rig.proxy.logged().contains("fold=no"));

        let long = request(format, model, 60);
        rig.post(path, &long);
        let fitted = Window::for_model(model).unwrap().budget(6000).fit(&long).unwrap();
        assert!(fitted.body().contains(RECORD));
        assert_eq!(rig.last().text(), fitted.body(), "{format}");
        let line = rig.proxy.logged();
        assert_eq!(figure(&line, "in"), fitted.original_tokens());
        assert_eq!(figure(&line, "out"), fitted.tokens());
        assert!(!line.contains("fold=no"));
    }
}

#[test]
fn passes_other_endpoints_through() {
    let rig =
        Rig::new(&["--budget", "6k"], |_, _, out| out.reply(201, "request-id: r1\r\n", "made"));
    for path in ["/v1/messages/count_tokens", "/v1/threads/t/messages", "/v1/files?purpose=a%20b"] {
        let headers = [("anthropic-beta", "one,two"), ("x-api-key", KEY)];
        let reply = rig.send(path, &headers, steps(60).as_bytes());
        assert_eq!(reply.status(), 201);
        assert_eq!(reply.headers()["request-id"], "r1");
        let seen = rig.last();
        assert_eq!((seen.text(), &*seen.path), (&*steps(60), path));
        assert!(headers.iter().all(|&(name, value)| seen.header(name) == Some(value)));
        assert_eq!(seen.header("host"), rig.upstream.strip_prefix("http://"));
    }
    let url = format!("{}/v1/models", rig.proxy.url);
    assert_eq!(client().get(&url).call().unwrap().body_mut().read_to_string().unwrap(), "made");
    assert_eq!((&*rig.last().method, rig.last().header("transfer-encoding")), ("GET", None));
    assert_eq!(client().head(&url).call().unwrap().status(), 201);
    let upload: Vec<u8> = (0..=255).cycle().take(300_000).collect();
    client().put(&url).send(ureq::SendBody::from_reader(&mut &upload[..])).unwrap();
    assert_eq!(rig.last().body, upload);
}

#[test]
fn joins_the_path_to_the_upstreams() {
    let rig = Rig::plain(&[]);
    let proxy = Proxy::start(rig.home.path(), &format!("{}/api/v1/", rig.upstream), "0", &[]);
    for path in ["/models", "/v1/models"] {
        client().get(format!("{}{path}", proxy.url)).call().unwrap();
        assert_eq!(rig.last().path, "/api/v1/models");
    }
}

#[test]
fn what_cannot_be_read_goes_through_untouched() {
    let rig = Rig::plain(&["--budget", "6k"]);
    let held = br#"{"model":"gpt-4o","previous_response_id":"r","input":"Go on"}"#;
    for body in [&b"{\"input\": ["[..], b"", b"\x1f\x8b\xff", b"{\"input\":7}", held] {
        assert_eq!(rig.send("/v1/responses", &[], body).status(), 200);
        assert_eq!(rig.last().body, body);
        assert!(rig.proxy.logged().contains("passed through untouched: "));
    }
}

#[test]
fn what_cannot_fit_gets_the_providers_own_overflow() {
    let rig = Rig::plain(&["--budget", "100"]);
    for (format, path, model) in ROUTES {
        let (status, body) = rig.post(path, &request(format, model, 3));
        let error = &serde_json::from_str::<Value>(&body).unwrap()["error"];
        let (field, value, opening) = match format {
            Format::Anthropic => ("type", "invalid_request_error", "prompt is too long: "),
            Format::Gemini => ("status", "INVALID_ARGUMENT", "The input token count ("),
            _ => ("code", "context_length_exceeded", "This model's maximum context length is 100"),
        };
        assert_eq!((status, error[field].as_str()), (400, Some(value)));
        assert!(error["message"].as_str().unwrap().starts_with(opening), "{body}");
    }
    assert!(rig.seen().is_empty());
}

#[test]
fn learns_from_usage_in_every_form() {
    let start = json!({"type": "message_start", "message": {"usage": {"input_tokens": 7000}}});
    let delta = json!({"type": "message_delta", "usage": {"output_tokens": 9}});
    let usage = json!({"input_tokens": 7000, "output_tokens": 9});
    let chat = json!({"usage": {"prompt_tokens": 7000, "completion_tokens": 9}});
    let gemini = json!({"usageMetadata": {"promptTokenCount": 7000, "candidatesTokenCount": 9}});
    let replies = [
        (0, event(&start) + &event(&delta)),
        (0, json!({"type": "message", "usage": usage}).to_string()),
        (1, format!("data: {{\"usage\":null}}\n\ndata: {chat}\n\ndata: [DONE]\n\n")),
        (2, event(&json!({"type": "response.completed", "response": {"usage": usage}}))),
        (3, format!("data: {gemini}\r\n\r\n")),
        (3, format!("[{{}},\n{gemini}]")),
    ];
    for (route, reply) in replies {
        let ((format, path, model), sent) = (ROUTES[route], reply.clone());
        let rig = Rig::new(&["--budget", "8k"], move |_, _, out| {
            if sent.starts_with(['{', '[']) {
                return out.reply(200, "", &sent);
            }
            out.open_stream();
            sent.as_bytes().chunks(7).for_each(|piece| out.piece(str::from_utf8(piece).unwrap()));
            out.piece("");
        });
        assert_eq!(rig.post(path, &request(format, model, 7)), (200, reply));
        let line = rig.proxy.logged();
        assert_eq!((figure(&line, "prompt"), figure(&line, "reply")), (7000, 9));
        let next = request(format, model, 13);
        assert!(
            Window::for_model(model).unwrap().budget(8000).fit(&next).unwrap().fold().is_none()
        );
        rig.post(path, &next);
        assert!(rig.last().text().contains(RECORD), "{format}");
    }
}

#[test]
fn usage_that_counts_the_providers_own_rounds_does_not_end_the_conversation() {
    let reply = r#"{"usage":{"input_tokens":900000,"output_tokens":1}}"#;
    let rig = Rig::new(&["--budget", "8k"], |_, _, out| out.reply(200, "", reply));
    (1..6).for_each(|count| assert_eq!(rig.post(MESSAGES, &steps(count)).0, 200));
}

#[test]
fn adds_its_beta_to_the_clients() {
    let rig = Rig::plain(&["--budget", "6k"]);
    let mut request = session("Fix the build.", 2);
    request["thinking"] =
        json!({"type": "adaptive", "block_binding": {"prefix_mismatch_behavior": "drop_block"}});
    rig.send(MESSAGES, &[("anthropic-beta", "one,two")], request.to_string().as_bytes());
    let betas = "one,two,thinking-binding-controls-2026-08-01";
    assert_eq!(rig.last().header("anthropic-beta"), Some(betas));
}

#[test]
fn reads_the_workspace_and_sends_the_same_bytes_after_a_restart() {
    let project = tempfile::tempdir().unwrap();
    let todo = project.path().join("todo.md");
    std::fs::write(&todo, "- [ ] Mend the lease\n").unwrap();
    let args = ["--budget", "6k", "--workspace", project.path().to_str().unwrap()];
    let mut rig = Rig::plain(&args);
    rig.post(MESSAGES, &steps(40));
    rig.proxy.kill();
    std::fs::write(&todo, "- [ ] Something else\n").unwrap();
    rig.proxy = Proxy::start(rig.home.path(), &rig.upstream, "0", &args);
    rig.post(MESSAGES, &steps(40));
    assert!(rig.last().text().contains("Mend the lease"));
    assert_eq!(rig.seen()[0].text(), rig.last().text());
}

#[test]
fn near_the_size_limit_the_client_is_made_to_compact_and_can() {
    let rig = Rig::plain(&["--budget", "6k", "--max-body", "100KB"]);
    assert!(steps(50).len() < 75_000 && (75_001..99_000).contains(&steps(70).len()));
    assert_eq!(rig.post(MESSAGES, &steps(50)).0, 200);
    for count in [70, 100] {
        let (status, body) = rig.post(MESSAGES, &steps(count));
        assert!(status == 400 && body.contains("prompt is too long"), "{body}");
    }
    assert_eq!(rig.seen().len(), 1);

    let mut asking = session("Fix the build.", 70);
    let words = json!({"role": "user", "content": "Summarise the conversation so far."});
    asking["messages"].as_array_mut().unwrap().push(words.clone());
    assert_eq!(rig.post(MESSAGES, &asking.to_string()).0, 200);
    assert!(rig.last().text().contains(RECORD));
    assert_eq!(rig.last().json()["messages"].as_array().unwrap().last(), Some(&words));

    let after = session("This session is being continued from a previous one.", 1).to_string();
    rig.post(MESSAGES, &after);
    assert_eq!(rig.last().text(), after);
}

#[test]
fn conversations_at_once_stay_apart() {
    let rig = Rig::new(&["--budget", "4k"], |_, seen, out| out.reply(200, "", seen.text()));
    let converse = |number: usize| {
        for count in [1, 12, 13, 24] {
            let task = format!("Fix build number {number}.");
            let (status, echo) = rig.post(MESSAGES, &session(&task, count).to_string());
            assert_eq!((status, echo.matches("Fix build number").count()), (200, 1));
            assert!(echo.contains(&task));
        }
    };
    std::thread::scope(|scope| (0..16).for_each(|it| drop(scope.spawn(move || converse(it)))));
}
