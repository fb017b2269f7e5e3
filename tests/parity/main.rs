//! Gives each case of `cases.txt` to the gate and to the real Claude Agent SDK.
//!
//! This needs Linux, Node, and `npm install` in tests/clients. It runs in a network namespace that
//! has only loopback, and the calls that the SDK allows touch nothing but a scratch home.

#![allow(dead_code, reason = "the shared modules serve other tests too")]

#[path = "../agents/anthropic.rs"]
mod anthropic;
#[path = "../serve/http.rs"]
mod http;
#[path = "../agents/mock.rs"]
mod mock;
#[path = "../gate/project.rs"]
mod project;
#[path = "../agents/sandbox.rs"]
mod sandbox;
#[path = "../gate/table.rs"]
mod table;

use std::sync::Mutex;

use serde_json::{Value, json};

use mock::{Mock, Move};
use project::{Project, decision};
use sandbox::Sandbox;

#[test]
fn the_gate_decides_as_the_sdk_does_or_more_strictly() {
    sandbox::isolated(|_| {
        let (mut mistakes, mut same, mut stricter) = (Vec::new(), 0, 0);
        for session in table::sessions(include_str!("cases.txt")) {
            let sandbox = Sandbox::new();
            let project = Project::in_home(sandbox.home());
            sandbox.run(&["git", "init", "--quiet"]);
            mistakes.extend(session.mistakes(&project));
            let calls: Vec<_> = session.cases.iter().map(|case| project.call(case.call)).collect();
            let mock = Mutex::new(Mock::new(usize::MAX));
            let url = http::serve(move |seen, out| {
                anthropic::answer(&mut mock.lock().unwrap(), &seen, out, |step, _| {
                    let call = |(tool, input): &(&'static str, Value)| {
                        Move::Call(step, tool, input.clone())
                    };
                    calls.get(step).map_or(Move::Say("Done."), call)
                });
            });
            let options = json!({
                "permissionMode": session.mode,
                "tools": ["Bash", "Grep", "Read", "Write"],
                // Otherwise plan mode asks a model.
                "settings": {"permissions": {"disableAutoMode": "disable"}},
            });
            let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/parity/decide.mjs");
            let printed = sandbox.run(&["node", script, &url, &options.to_string()]);
            let outcomes: Value = serde_json::from_str(&printed).unwrap();
            for (step, case) in session.cases.iter().enumerate() {
                let outcome = &outcomes[format!("call_{step}")];
                if decision(outcome[0].as_str().expect(case.call)) != case.theirs {
                    mistakes.push(format!("{}: {}: SDK {outcome}", session.mode, case.call));
                }
                *if case.ours == case.theirs { &mut same } else { &mut stricter } += 1;
            }
        }
        println!("{same} decisions are the same, and {stricter} are stricter");
        assert!(mistakes.is_empty() && same >= 60, "{}", mistakes.join("\n"));
    });
}
