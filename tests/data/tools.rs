//! Search and deferral on real tool definitions.

use ctxfold::budget::Segment;
use ctxfold::tools::{Catalog, Deferral, Definition};
use ctxfold::{Format, Window};
use serde_json::{Value, json};

fn read(path: &str) -> String {
    std::fs::read_to_string(crate::data(&format!("tools/{path}"))).unwrap()
}

fn catalog(set: &str) -> Catalog {
    Catalog::from_json(&read(&format!("{set}/tools.json"))).unwrap()
}

#[test]
fn recall_at_five() {
    for (set, target) in [("metatool", 0.72), ("livemcpbench", 0.35)] {
        let catalog = catalog(set);
        let recall = |line: &str| {
            let case: Value = serde_json::from_str(line).unwrap();
            let found = catalog.search(case["query"].as_str().unwrap(), 5);
            let wanted = case["tools"].as_array().unwrap();
            let hits = wanted.iter().filter(|name| found.iter().any(|tool| **name == tool.name));
            hits.count() as f64 / wanted.len() as f64
        };
        let recalls: Vec<_> = read(&format!("{set}/queries.jsonl")).lines().map(recall).collect();
        let mean = |first: usize, step| {
            let part = recalls[first..].iter().step_by(step);
            part.clone().sum::<f64>() / part.count() as f64
        };
        println!(
            "{set}: all {:.3}, tuning half {:.3}, other half {:.3}",
            mean(0, 1),
            mean(0, 2),
            mean(1, 2)
        );
        assert!(mean(0, 1) >= target);
    }
}

#[test]
fn definitions_shrink_by_95_percent_with_five_loaded() {
    let window = Window::new().budget(900_000).defer_tools(Deferral::default());
    for set in ["mcp-servers", "livemcpbench"] {
        let named = |tool: &Definition| {
            let server = tool.server.replace(|c: char| !c.is_ascii_alphanumeric(), "-");
            Definition { name: format!("mcp__{server}__{}", tool.name), ..tool.clone() }
        };
        let tools: Vec<_> = catalog(set).tools().iter().map(named).collect();
        for (format, model) in
            [(Format::Anthropic, "claude-sonnet-5-5"), (Format::OpenAiChat, "gpt-4.1")]
        {
            let parse = |json: String| serde_json::from_str::<Value>(&json).unwrap();
            let list: Vec<_> = tools.iter().map(|tool| parse(tool.json(format))).collect();
            let go = json!({"role": "user", "content": "Go."});
            let mut request =
                json!({"model": model, "max_tokens": 100, "tools": list, "messages": [go]});
            let tax = |window: &Window, request: &Value| {
                let fitted = window.clone().format(format).fit(&request.to_string()).unwrap();
                fitted.ledger().segments[&Segment::ToolDefinitions] as f64
            };
            let (before, mut random) = (tax(&Window::new(), &request), fastrand::Rng::with_seed(1));
            let mut cuts = Vec::new();
            for _ in 0..40 {
                let five = random.choose_multiple(tools.iter().map(|tool| &*tool.name), 5);
                let input = json!({"query": format!("select:{}", five.join(","))});
                let found = window.search_tools(&request.to_string(), &input.to_string()).unwrap();
                assert_eq!(found.names().len(), 5);
                let name = Deferral::TOOL_NAME;
                let call = match format {
                    Format::Anthropic => {
                        json!({"role": "assistant", "content": [{"type": "tool_use", "id": "a", "name": name, "input": input}]})
                    }
                    _ => {
                        json!({"role": "assistant", "tool_calls": [{"id": "a", "type": "function", "function": {"name": name, "arguments": input.to_string()}}]})
                    }
                };
                request["messages"] = json!([go, call, parse(found.message("a"))]);
                cuts.push(100.0 * (1.0 - tax(&window, &request) / before));
            }
            let (mean, least) =
                (cuts.iter().sum::<f64>() / 40.0, cuts.iter().copied().fold(100.0, f64::min));
            println!(
                "{set}, {model}: {before} tokens, cut by {mean:.1}% on average, {least:.1}% at least"
            );
            assert!(mean >= 95.0);
        }
    }
}
