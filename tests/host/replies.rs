//! The loop, and all that a model or its server can get wrong.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use ctxfold::client::Client;
use ctxfold::host::{Ending, HostError};

use super::*;

fn cut(text: &str, calls: &[(&str, &str)]) -> Step {
    let calls = calls.iter().map(|&(name, input)| (name.into(), input.into())).collect();
    Step::Reply { text: text.into(), calls, is_cut: true }
}

fn chunks(deltas: Value) -> Step {
    let event = |delta| format!("data: {}\r\n\r\n", json!({"choices": [{"delta": delta}]}));
    Step::Events(
        deltas.as_array().unwrap().iter().map(event).collect::<String>() + "data: [DONE]\n\n",
    )
}

#[test]
fn a_call_and_an_answer_are_two_turns() {
    for format in FORMATS {
        let rig = Rig::new(format);
        let steps = [call("mcp__s__echo", json!({"word": "größe"})), say("It is größe.")];
        let ran = rig.run(serving([echo()], Options { tools: Some(vec![]), ..rig.free() }), steps);
        assert_eq!(ran.kinds(), ["init", "assistant", "user", "assistant", "success"]);
        assert_eq!(ran.init().tools, ["mcp__s__echo"]);
        assert_eq!(ran.results(), [r#"{"word":"größe"}"#]);
        let outcome = ran.outcome();
        assert_eq!(
            (outcome.num_turns, &*outcome.result, outcome.usage.output),
            (2, "It is größe.", 20)
        );
        assert!(outcome.usage.input > rig.model.log().largest);
    }
}

#[test]
fn the_last_turn_is_answered_and_no_other_is_asked_for() {
    let rig = Rig::new(Format::Anthropic);
    let options = serving([echo()], Options { max_turns: Some(2), ..rig.free() });
    let ran = rig.run(options, vec![call("mcp__s__echo", json!({})); 3]);
    assert_eq!((ran.outcome().subtype, ran.outcome().num_turns), (Ending::ErrorMaxTurns, 2));
    assert_eq!((ran.results().len(), rig.model.log().requests.len()), (2, 2));
}

#[test]
fn events_are_streamed_on_request() {
    let rig = Rig::new(Format::OpenAiChat);
    let ran = rig.run(Options { include_partial_messages: true, ..rig.options() }, [say("Hello")]);
    let parts = ran.0.iter().filter_map(|message| match message {
        Message::StreamEvent { event, .. } => event["choices"][0]["delta"]["content"].as_str(),
        _ => None,
    });
    assert_eq!(parts.collect::<Vec<_>>(), ["He", "llo"]);
}

#[test]
fn a_failing_tool_gives_an_error_and_the_loop_goes_on() {
    let rig = Rig::new(Format::Anthropic);
    let tools = [
        Tool::new("fails", "", json!({}), |_: Value| Err("no stock".into())),
        Tool::new("panics", "", json!(null), |_: Value| panic!("on purpose")),
        Tool::new("silent", "", json!({}), |_: Value| Ok(" ".into())),
    ];
    let names = ["mcp__s__fails", "mcp__s__panics", "mcp__s__silent", "Read", "no such.tool"];
    let ran = rig.run(serving(tools, rig.free()), [calls(names.map(|name| (name, json!({}))))]);
    let expected = [
        "error: no stock",
        "panicked: on purpose",
        "[No output]",
        "`file_path`",
        "no tool called no_such_tool",
    ];
    assert_each(&ran.results(), &expected);
    assert_eq!(ran.outcome().subtype, Ending::Success);
}

#[test]
fn broken_or_cut_arguments_never_run() {
    for format in FORMATS {
        let rig = Rig::new(format);
        let broken = [r#"{"a":"#, "[1]", ""].map(|input| ("mcp__s__echo".into(), input.into()));
        let steps = [
            Step::Reply { text: " \n".into(), calls: broken.into(), is_cut: false },
            cut(
                "",
                &[("mcp__s__echo", r#"{"b":1}"#), ("Write", r#"{"file_path":"a","content":"ha"}"#)],
            ),
        ];
        let ran = rig.run(serving([echo()], rig.free()), steps);
        let expected = [
            "not a JSON object (EOF",
            "not a JSON object",
            "{}",
            r#"{"b":1}"#,
            "ran out of tokens",
        ];
        assert_each(&ran.results(), &expected);
        assert!(!rig.has("a") && !ran.outcome().is_error);
    }
}

#[test]
fn a_cut_answer_is_continued_but_not_for_ever() {
    for format in FORMATS {
        let rig = Rig::new(format);
        let ran = rig.run(rig.options(), [cut("One, ", &[]), cut("", &[]), say("two.")]);
        assert_eq!((&*ran.outcome().result, ran.outcome().is_error), ("One, two.", false));
        let ran = rig.run(rig.options(), vec![cut("la", &[]); 9]);
        assert_eq!(ran.outcome().errors, ["4 replies in a row ran out of tokens"]);
        assert_eq!(ran.outcome().result, "lalalala");
    }
}

#[test]
fn a_dropped_stream_is_asked_for_again_and_its_half_call_never_runs() {
    let rig = Rig::new(Format::OpenAiChat);
    let half = json!({"index": 0, "id": "a", "function": {"name": "Bash", "arguments": r#"{"command":"touch a"}"#}});
    let dropped = Step::Events(format!(
        "data: {}\n\n",
        json!({"choices": [{"delta": {"tool_calls": [half]}}]})
    ));
    let ran = rig.run(rig.free(), [dropped, say("Whole.")]);
    assert_eq!(ran.kinds(), ["init", "notice", "assistant", "success"]);
    assert_eq!(rig.last_request(), rig.model.log().requests[0]);
    assert!(!rig.has("a"));
}

#[test]
fn a_refusal_ends_the_query_without_the_key() {
    let rig = Rig::new(Format::Anthropic);
    let ran = rig.run(
        rig.options(),
        [Step::Status(401, json!({"error": {"message": format!("bad {KEY}")}}))],
    );
    assert_eq!(ran.kinds(), ["init", "error_during_execution"]);
    assert_eq!(ran.outcome().errors, ["the server gave an error (status 401): bad [key]"]);
}

#[test]
fn a_window_smaller_than_the_budget_is_learnt() {
    for format in FORMATS {
        let rig = Rig::new(format);
        rig.script(
            (0..40).map(|n| call("mcp__s__echo", json!({"n": format!("word{n} ").repeat(150)}))),
        );
        let options =
            serving([echo()], Options { window: Window::new().budget(WINDOW * 4), ..rig.free() });
        let ran = Ran(query("Go.", options).unwrap().collect());
        assert_eq!((ran.outcome().subtype, ran.outcome().num_turns), (Ending::Success, 41));
        assert_each(&rig.model.log().rejections, &["prompt is too long"]);
    }
}

#[test]
fn the_habits_of_compatible_servers_are_understood() {
    let rig = Rig::new(Format::OpenAiChat);
    let echo_of = |arguments: Value| json!({"name": "mcp__s__echo", "arguments": arguments});
    let whole = json!({"content": null, "tool_calls": [{"id": "w", "function": echo_of(json!("{\"n\":4}"))}]});
    let steps = [
        chunks(json!([
            {"reasoning_content": "Hm."},
            {"tool_calls": [{"index": 0, "id": "a", "function": echo_of(json!("{\"n\":1}")), "extra_content": {"x": 1}}]},
            {"tool_calls": [{"index": 0, "id": "b", "function": echo_of(json!({"n": 2}))}]},
            {"tool_calls": [{"index": 1, "function": echo_of(json!("{\"n\""))}]},
            {"tool_calls": [{"index": 1, "id": "", "function": echo_of(json!(":3}"))}]},
        ])),
        Step::Status(200, json!({"choices": [{"message": whole, "finish_reason": "tool_calls"}]})),
    ];
    let ran = rig.run(serving([echo()], rig.free()), steps);
    assert_eq!(ran.results(), [1, 2, 3, 4].map(|n| json!({"n": n}).to_string()));
    let sent = &rig.last_request()["messages"][2];
    assert_eq!(
        (&sent["reasoning_content"], &sent["tool_calls"][0]["extra_content"]),
        (&json!("Hm."), &json!({"x": 1}))
    );
}

#[test]
fn only_neighbours_that_read_run_side_by_side() {
    let (rig, order) = (Rig::new(Format::Anthropic), Arc::new(Mutex::new(String::new())));
    let (sender, receiver) = mpsc::channel();
    let (receiver, [one, two]) = (Mutex::new(receiver), [order.clone(), order.clone()]);
    let waits = Tool::new("waits", "", json!({}), move |_: Value| {
        receiver.lock().unwrap().recv_timeout(Duration::from_secs(30))?;
        one.lock().unwrap().push('r');
        Ok("waited".into())
    });
    let wakes = Tool::new("wakes", "", json!({}), move |_: Value| {
        Ok(sender.send(()).map(|()| "woke".into())?)
    });
    let writes =
        Tool::new("writes", "", json!({}), move |_: Value| Ok(two.lock().unwrap().clone() + "w"));
    let step =
        calls(["mcp__s__waits", "mcp__s__wakes", "mcp__s__writes"].map(|name| (name, json!({}))));
    let ran = rig.run(serving([waits.read_only(), wakes.read_only(), writes], rig.free()), [step]);
    assert_eq!(ran.results(), ["waited", "woke", "rw"]);
}

#[test]
fn an_interrupt_abandons_a_server_that_says_nothing() {
    let (rig, silent) =
        (Rig::new(Format::Anthropic), std::net::TcpListener::bind("127.0.0.1:0").unwrap());
    let client =
        Client::new(&format!("http://{}", silent.local_addr().unwrap()), "gpt-4o").unwrap();
    let messages = query("Go.", Options { client, ..rig.options() }).unwrap();
    let interrupt = messages.interrupt();
    let held = std::thread::spawn(move || (silent.accept(), interrupt.trigger()));
    assert_eq!(Ran(messages.collect()).outcome().errors, ["interrupted"]);
    held.join().unwrap().0.unwrap();
}

#[test]
fn a_call_that_was_seen_does_not_run_once_the_query_is_dropped() {
    let rig = Rig::new(Format::Anthropic);
    rig.script([write("a", "text")]);
    let reply =
        query("Go.", rig.free()).unwrap().find(|it| matches!(it, Message::Assistant { .. }));
    assert!(reply.is_some() && !rig.has("a"));
}

#[test]
fn bad_options_are_refused_before_anything_runs() {
    let rig = Rig::new(Format::OpenAiChat);
    let error = |options| query("Go.", options).unwrap_err().to_string();
    let local = Client::new(&rig.model.url, "local").unwrap();
    let responses = Client::with_format(&rig.model.url, "gpt-4o", Format::OpenAiResponses).unwrap();
    let errors = [
        error(Options { tools: Some(names(&["read"])), ..rig.options() }),
        error(Options { cwd: rig.cwd.join("gone"), ..rig.options() }),
        error(Options { settings: Some(rig.cwd.join("gone.json")), ..rig.options() }),
        error(Options { client: local, window: Window::new(), ..rig.options() }),
        error(Options { client: responses, ..rig.options() }),
    ];
    assert_each(
        &errors,
        &[
            "`read` is neither",
            "gone: ",
            "gone.json: no such file",
            "set a budget",
            "not openai-responses",
        ],
    );
    assert!(matches!(query(" \n", rig.options()), Err(HostError::BlankPrompt)));
    assert!(rig.model.log().requests.is_empty());
}
