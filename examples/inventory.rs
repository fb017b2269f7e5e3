//! An agent with one in-process tool, and no way to do anything else.
//!
//! ```sh
//! cargo run --example inventory                  # a scripted model: no key, no network
//! cargo run --example inventory -- URL MODEL     # a real one, with its key in the environment
//! ```

mod scripted;

use std::error::Error;

use ctxfold::client::Client;
use ctxfold::gate::Mode;
use ctxfold::host::{Block, McpServer, Message, Options, System, Tool, query};
use ctxfold::{Format, Window};
use serde::Deserialize;
use serde_json::{Value, json};

const LOOKUP: &str = "mcp__inventory__lookup_service";
const QUESTION: &str = "Who owns the checkout service?";

#[derive(Deserialize)]
struct Lookup {
    name: String,
}

fn main() -> Result<(), Box<dyn Error>> {
    let client = match &std::env::args().skip(1).collect::<Vec<_>>()[..] {
        [] => scripted::Model::start(Format::Anthropic, 16_000, script)?.client(),
        [url, model] => Client::new(url, model)?.key_from_env(),
        _ => return Err("give no arguments, or an endpoint's URL and a model".into()),
    };
    let schema =
        json!({"type": "object", "properties": {"name": {"type": "string"}}, "required": ["name"]});
    let lookup =
        Tool::new("lookup_service", "Find who owns a service.", schema, |Lookup { name }| {
            match &*name.to_lowercase() {
                "checkout" => Ok("checkout is owned by the payments team".into()),
                _ => Err(format!("there is no service `{name}`; there is only checkout").into()),
            }
        });
    let options = Options {
        window: Window::new().budget(16_000),
        mcp_servers: [("inventory".into(), McpServer::InProcess(vec![lookup.read_only()]))].into(),
        tools: Some(vec![]),
        allowed_tools: vec![LOOKUP.into()],
        permission_mode: Some(Mode::DontAsk),
        setting_sources: vec![],
        max_turns: Some(5),
        ..Options::new(client)
    };

    ask(QUESTION, options.clone())?;
    // The model has no tool that writes, and a call of one finds nothing.
    ask("Write that to owners.txt.", options.clone())?;
    // A deny wins over an allow.
    ask(QUESTION, Options { disallowed_tools: vec![LOOKUP.into()], ..options })
}

fn ask(prompt: &str, options: Options) -> Result<(), Box<dyn Error>> {
    println!("\n> {prompt}");
    for message in query(prompt, options)? {
        match message {
            Message::System(System::Init(init)) => println!("init: tools {:?}", init.tools),
            Message::Assistant { message, .. } | Message::User { message, .. } => {
                for block in message.content {
                    match block {
                        Block::ToolUse(call) => println!("call: {} {}", call.name, call.input),
                        Block::ToolResult { content, .. } => println!("result: {content}"),
                        Block::Text { text } => println!("answer: {text}"),
                        _ => {}
                    }
                }
            }
            Message::Result(outcome) if outcome.is_error => {
                return Err(outcome.errors.join("; ").into());
            }
            Message::Result(outcome) => {
                println!(
                    "success: turns {}, denials {}",
                    outcome.num_turns,
                    outcome.permission_denials.len()
                );
            }
            _ => {}
        }
    }
    Ok(())
}

/// Tries the obvious tool, whether it is offered or not, and then reports what came back.
fn script(request: &Value) -> scripted::Step {
    let messages = request["messages"].as_array();
    let last =
        messages.and_then(|all| all.last()?["content"].as_array()?.last()).unwrap_or(&Value::Null);
    match last["content"].as_str() {
        Some(_) if last["is_error"] == true => scripted::say("I cannot do that here."),
        Some(result) => scripted::say(&format!("The inventory says that {result}.")),
        None if last["text"] == QUESTION => scripted::call(LOOKUP, json!({"name": "checkout"})),
        None => scripted::call("Write", json!({"file_path": "owners.txt", "content": "payments"})),
    }
}
