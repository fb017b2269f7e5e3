//! The plugin in the real SDK, with no proxy.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::history::log;
use crate::mock::{Mock, Move, list};
use crate::sandbox::isolated;
use crate::{anthropic, http};

const RECALL: &str = "mcp__plugin_ctxfold_ctxfold__recall";
const TODO: &str = "mcp__plugin_ctxfold_ctxfold__todo";
const FAILURE: &str = "error: the lease on shard 9 has expired";

/// What the model was shown for the call of `step`.
fn result(request: &Value, step: usize) -> Option<String> {
    let mut blocks = list(&request["messages"]).iter().flat_map(|it| list(&it["content"]));
    let content = &blocks.find(|block| block["tool_use_id"] == format!("call_{step}"))?["content"];
    Some(content.as_str().or(content[0]["text"].as_str())?.into())
}

#[test]
fn slices_recalls_and_restores() {
    isolated(|sandbox| {
        // Claude Code moves an output of over 30,000 characters to a file before the hook sees it.
        let (long, huge) = (log(1, 250) + FAILURE + "\n" + &log(2, 250), log(3, 3000) + FAILURE);
        sandbox.write("long.log", &long);
        sandbox.write("huge.log", &huge);
        let file = sandbox.project().join("long.log");
        let script = move |step: usize, request: &Value| {
            let handle = |step| {
                let shown = result(request, step).unwrap_or_default();
                shown.split_once("handle ").map(|(_, rest)| rest[..16].to_owned())
            };
            let (name, input) = match step {
                _ if request.to_string().contains("SUMMARY-1") => return Move::Say("Going on."),
                0 => ("Bash", json!({"command": "cat long.log"})),
                1 => ("Bash", json!({"command": "cat huge.log"})),
                2 => ("Read", json!({"file_path": file})),
                3 => ("Read", json!({"file_path": file, "offset": 2, "limit": 450})),
                4 => ("ToolSearch", json!({"query": format!("select:{RECALL},{TODO}")})),
                5 => (RECALL, json!({"handle": handle(0), "lines": "101-200"})),
                6 => (RECALL, json!({"handle": handle(1), "lines": "2001-2100"})),
                7 => (TODO, json!({"add": "Renew the lease"})),
                _ if request.to_string().contains("create a detailed summary") => {
                    return Move::Say("<summary>SUMMARY-1</summary>");
                }
                _ => return Move::Say("Done."),
            };
            Move::Call(step, name, input)
        };
        let state = Arc::new(Mutex::new((Mock::new(200_000), Vec::new())));
        let shared = state.clone();
        let url = http::serve(move |seen, out| {
            let (mock, requests) = &mut *shared.lock().unwrap();
            anthropic::answer(mock, &seen, out, &script);
            requests.extend(seen.path.starts_with("/v1/messages?").then(|| seen.json()));
        });
        sandbox.claude(&url, true, &["Find out why the job fails.", "/compact", "Go on."]);

        let (mock, requests) = &*state.lock().unwrap();
        let shown = |step| requests.iter().find_map(|request| result(request, step)).unwrap();
        for slice in [0, 1, 2].map(shown) {
            assert!(slice.contains("[ctxfold cut ") && slice.contains(FAILURE), "{slice}");
            assert!(slice.len() < long.len() / 2);
        }
        assert!(long.lines().skip(1).take(450).all(|line| shown(3).contains(line)));
        let lines =
            |text: &str, skip| text.lines().skip(skip).take(100).collect::<Vec<_>>().join("\n");
        assert_eq!(shown(5).trim_end(), lines(&long, 100));
        assert_eq!(shown(6).trim_end(), lines(&huge, 2000));

        let mut texts = requests.iter().map(Value::to_string);
        let summarising = texts.find(|text| text.contains("create a detailed summary")).unwrap();
        assert!(summarising.contains("is archived under handle"));
        let after = requests.last().unwrap();
        assert!(result(after, 7).is_none(), "the history was compacted");
        let after = after.to_string();
        let record = after.split_once("<ctxfold-record").unwrap().1;
        let record = record.split_once("</ctxfold-record>").unwrap().0;
        assert!(
            record.contains(r#"<document name=\"todo.md\">\n- [ ] Renew the lease"#),
            "{record}"
        );
        assert!(record.contains(FAILURE), "{record}");
        // Claude Code keeps its last turn's thinking under the summary, with a plugin or without.
        let compacted = requests.iter().filter(|it| it.to_string().contains("SUMMARY-1")).count();
        assert_eq!(mock.rejections.len(), compacted - 1);
        assert!(mock.rejections.iter().all(|rule| rule.contains("signature")));
    });
}
