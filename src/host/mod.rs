//! A small agent host: the loop around a [`Window`](crate::Window), with tools, subagents and the
//! permission [`gate`](crate::gate).
//!
//! [`query`] takes a prompt and [`Options`], and gives an iterator of [`Message`]s that ends with
//! the result. The names are those of the Claude Agent SDK.
//!
//! ```no_run
//! use ctxfold::client::Client;
//! use ctxfold::host::{Message, Options, query};
//!
//! let client = Client::new("https://api.anthropic.com", "claude-sonnet-5-5")?.key_from_env();
//! let options = Options { allowed_tools: vec!["Bash(cargo test *)".into()], ..Options::new(client) };
//! for message in query("Why does the parser's test fail?", options)? {
//!     if let Message::Result(outcome) = message {
//!         println!("{}", outcome.result);
//!     }
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod agent;
mod calls;
mod interrupt;
mod mcp;
mod message;
mod model;
mod options;
mod reply;
mod request;
mod run;
mod session;
mod start;
mod subagent;
mod tools;

use std::sync::mpsc::{Receiver, sync_channel};
use std::thread::JoinHandle;

pub use interrupt::Interrupt;
pub use mcp::McpServer;
pub use message::*;
pub use options::{CanUseTool, Classifier, HostError, Options};
pub use tools::{Tool, ToolOutput};

pub use crate::workspace::Subagent;

/// Starts an agent on `prompt`. What fails after the start is told by the last message.
pub fn query(prompt: &str, options: Options) -> Result<Query, HostError> {
    let (stream, messages) = sync_channel(0);
    let interrupt = Interrupt::default();
    let start = start::Start::new(prompt, options, stream, interrupt.clone())?;
    Ok(Query { running: Some((messages, std::thread::spawn(|| start.run()))), interrupt })
}

/// The messages of a running agent, from [`System::Init`] to [`Message::Result`].
///
/// The agent waits at each message until the next is asked for, so no call runs before it has been
/// seen. Dropping this interrupts the agent, and waits for its commands and servers to end.
#[must_use = "the agent works only while its messages are read"]
#[derive(Debug)]
pub struct Query {
    running: Option<(Receiver<Option<Message>>, JoinHandle<()>)>,
    interrupt: Interrupt,
}

impl Query {
    /// A handle with which any thread can stop the agent. The messages still end with a result.
    pub fn interrupt(&self) -> Interrupt {
        self.interrupt.clone()
    }
}

impl Iterator for Query {
    type Item = Message;

    fn next(&mut self) -> Option<Message> {
        self.running.as_ref()?.0.iter().flatten().next()
    }
}

impl Drop for Query {
    fn drop(&mut self) {
        self.interrupt.trigger();
        if let Some((messages, agent)) = self.running.take() {
            drop(messages);
            let _ = agent.join();
        }
    }
}
