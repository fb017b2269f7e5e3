use ctxfold::tools::{Deferral, Definition};
use ctxfold::{Fitted, Format, Window};
use serde_json::{Value, json};

/// Each provider's own form, and the portable one in every format.
const HOSTS: [(Format, &str, bool); 6] = [
    (Format::Anthropic, "claude-sonnet-5-5", true),
    (Format::OpenAiResponses, "gpt-5.5", true),
    (Format::Anthropic, "claude-sonnet-4", false),
    (Format::OpenAiResponses, "gpt-4o", false),
    (Format::OpenAiChat, "gpt-4o", false),
    (Format::Gemini, "gemini-2.5-pro", false),
];

struct Host {
    window: Window,
    format: Format,
    request: Value,
}

impl Host {
    fn new(format: Format, model: &str, deferral: Deferral) -> Self {
        let tool = |number| {
            let description =
                format!("Handles widget{number}. {}", "It does so with care. ".repeat(25));
            let tool =
                Definition { name: format!("tool_{number}"), description, ..Definition::default() };
            serde_json::from_str::<Value>(&tool.json(format)).unwrap()
        };
        let (tools, go): (Vec<_>, _) =
            ((0..100).map(tool).collect(), json!([{"role": "user", "content": "Go."}]));
        let mut request = match format {
            Format::Gemini => json!({
                "tools": [{"googleSearch": {}}, {"functionDeclarations": tools}],
                "contents": [{"role": "user", "parts": [{"text": "Go."}]}],
            }),
            Format::OpenAiResponses => json!({"tools": tools, "input": go}),
            _ => json!({"max_tokens": 1000, "tools": tools, "messages": go}),
        };
        request["model"] = model.into();
        Self {
            window: Window::new().format(format).budget(9000).defer_tools(deferral),
            format,
            request,
        }
    }

    fn list(&self) -> &'static str {
        ["messages", "messages", "input", "contents"][self.format as usize]
    }

    fn push(&mut self, message: Value) {
        let list = self.list();
        self.request[list].as_array_mut().unwrap().push(message);
    }

    fn ask(&mut self, name: &str, input: &Value) -> String {
        let (id, arguments) = (format!("c{}", fastrand::u64(..)), input.to_string());
        self.push(match self.format {
            Format::Anthropic => json!({"role": "assistant", "content": [
                {"type": "thinking", "thinking": "", "signature": format!("sig-{name}")},
                {"type": "tool_use", "id": id, "name": name, "input": input},
            ]}),
            Format::OpenAiChat => json!({"role": "assistant", "tool_calls": [
                {"id": id, "type": "function", "function": {"name": name, "arguments": arguments}},
            ]}),
            Format::Gemini => json!({"role": "model", "parts": [{"functionCall": {"id": id, "name": name, "args": input}}]}),
            _ if name == Deferral::TOOL_NAME && self.request["model"] == "gpt-5.5" => {
                json!({"type": "tool_search_call", "call_id": id, "execution": "client", "arguments": input})
            }
            _ => json!({"type": "function_call", "call_id": id, "name": name, "arguments": arguments}),
        });
        id
    }

    fn call(&mut self, name: &str, output: &str) {
        let id = self.ask(name, &json!({}));
        self.push(match self.format {
            Format::Anthropic => json!({"role": "user", "content": [{"type": "tool_result", "tool_use_id": id, "content": output}]}),
            Format::OpenAiChat => json!({"role": "tool", "tool_call_id": id, "content": output}),
            Format::Gemini => json!({"role": "user", "parts": [{"functionResponse": {"id": id, "name": name, "response": {"output": output}}}]}),
            _ => json!({"type": "function_call_output", "call_id": id, "output": output}),
        });
    }

    fn search(&mut self, query: &str) {
        let input = json!({"query": query});
        let found =
            self.window.search_tools(&self.request.to_string(), &input.to_string()).unwrap();
        let id = self.ask(Deferral::TOOL_NAME, &input);
        self.push(serde_json::from_str(&found.message(&id)).unwrap());
    }

    fn fit(&self) -> (Fitted, Value) {
        let fitted = self.window.fit(&self.request.to_string()).unwrap();
        assert!(fitted.tokens() <= 9000 && fitted.tokens() == fitted.ledger().total_tokens);
        assert_eq!(self.window.fit(fitted.body()).unwrap().body(), fitted.body());
        let body = serde_json::from_str(fitted.body()).unwrap();
        (fitted, body)
    }
}

/// The numbered tools whose definitions the model can see.
fn visible(body: &Value) -> Vec<usize> {
    let tools =
        body["tools"].as_array().unwrap().iter().filter(|tool| tool["defer_loading"] != true);
    let text = json!([tools.collect::<Vec<_>>(), body["input"]]).to_string();
    let referenced = |number| body.to_string().contains(&format!(r#""tool_name":"tool_{number}""#));
    (0..100)
        .filter(|number| text.contains(&format!("Handles widget{number}.")) || referenced(*number))
        .collect()
}

#[test]
fn nothing_is_deferred_unasked_or_under_the_threshold() {
    let host = Host::new(Format::OpenAiChat, "gpt-4o", Deferral::default().threshold(50_000));
    let request = host.request.to_string();
    for window in [Window::new(), host.window.budget(60_000)] {
        assert_eq!(window.fit(&request).unwrap().body(), request);
    }
}

#[test]
fn a_search_loads_tools_and_disturbs_as_little_as_it_can() {
    for (format, model, native) in HOSTS {
        let mut host = Host::new(format, model, Deferral::default().always_load("*_99"));
        let (fitted, first) = host.fit();
        assert_eq!(visible(&first), [99], "{model}");
        assert!(fitted.original_tokens() > 10_000 && fitted.tokens() < 1500, "{fitted:?}");
        host.search("widget7");
        host.call("tool_7", "Loaded tools: tool_8; call them directly.");
        host.search("select:tool_3");
        let later = host.fit().1;
        assert_eq!(visible(&later), [3, 7, 99], "{model}");
        let (before, after) = (first["tools"].to_string(), later["tools"].to_string());
        assert_eq!(before == after, native, "{model}");
        assert!(
            after.starts_with(before.strip_suffix("]}]").unwrap_or(&before[..before.len() - 1]))
        );
        assert_eq!(later[host.list()], host.request[host.list()]);
    }
}

#[test]
fn used_tools_stay_through_folds() {
    for ((format, model, _), keeps_fitted) in
        HOSTS.into_iter().flat_map(|it| [(it, false), (it, true)])
    {
        let mut host = Host::new(format, model, Deferral::default().always_load("tool_0"));
        host.search("widget7");
        host.call("tool_7", "done");
        let (list, mut previous, mut folds) = (host.list(), host.fit().1, 0);
        for step in 0..40 {
            host.call(
                "tool_0",
                &(0..70).map(|line| format!("row {step} {line}\n")).collect::<String>(),
            );
            let (fitted, body) = host.fit();
            assert_eq!(visible(&body), [0, 7], "{model} {step}");
            if fitted.fold().is_some_and(|fold| fold.is_new) {
                folds += 1;
            } else {
                assert_eq!(body["tools"], previous["tools"], "{model} {step}");
                assert!(
                    body[list].as_array().unwrap().starts_with(previous[list].as_array().unwrap())
                );
            }
            if keeps_fitted {
                host.request[list] = body[list].clone();
            }
            previous = body;
        }
        assert!(folds >= 2, "{model}");
    }
}

#[test]
fn marked_chosen_and_called_tools_stay() {
    let mut host = Host::new(Format::Anthropic, "claude-sonnet-5-5", Deferral::default());
    host.request["tools"][1]["defer_loading"] = false.into();
    host.request["tools"][99]["cache_control"] = json!({"type": "ephemeral"});
    host.request["tool_choice"] = json!({"type": "tool", "name": "tool_2"});
    host.call("tool_3", "done");
    let body = host.fit().1;
    assert_eq!(visible(&body), [1, 2, 3]);
    assert_eq!(body["tools"][1]["cache_control"]["type"], "ephemeral");
}

#[test]
fn a_portable_load_drops_the_thinking_that_it_invalidates() {
    let mut host =
        Host::new(Format::Anthropic, "claude-sonnet-5-5", Deferral::default().portable());
    host.search("widget7");
    host.call("tool_7", "done");
    let body = host.fit().0.into_body();
    assert!(!body.contains("sig-tool_search") && body.contains("sig-tool_7"));
}

#[test]
fn unused_tools_do_not_pile_up() {
    let mut host = Host::new(Format::OpenAiChat, "gpt-4o", Deferral::default());
    host.call("tool_0", "done");
    (1..40).for_each(|number| host.search(&format!("widget{number}")));
    assert_eq!(visible(&host.fit().1), [0].into_iter().chain(15..40).collect::<Vec<_>>());
}
