//! A rig agent that reads more logs than its context holds.
//!
//! `cargo run -- "Why does the job fail?" logs/*.log` needs `OPENAI_API_KEY`, and takes
//! `OPENAI_BASE_URL` for any compatible server. ctxfold sits in rig's HTTP client, where it sees
//! each request exactly as the provider will, so the same few lines serve every provider.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use ctxfold::{Recall, Window};
use rig::AgentBuilder;
use rig::http_client::{Error, HeaderMap, HttpMiddleware, Method, Uri};
use rig::providers::openai::OpenAI;
use rig::tool::{Tool, ToolContext, ToolExecutionError};
use rig::wasm_compat::WasmBoxedFuture;
use serde::Deserialize;
use serde_json::{Value, json};

/// Fits one conversation's requests, and answers its model's recalls.
#[derive(Clone)]
struct Fold {
    window: Window,
    /// The request that the model is replying to.
    last: Arc<Mutex<String>>,
}

impl HttpMiddleware for Fold {
    fn before_request_body<'a>(
        &'a self,
        _: &'a Method,
        _: &'a Uri,
        _: &'a HeaderMap,
        body: Bytes,
    ) -> WasmBoxedFuture<'a, Result<Bytes, Error>> {
        Box::pin(async move {
            let request = str::from_utf8(&body).map_err(Error::instance)?;
            let fitted = self.window.fit_async(request).await.map_err(Error::instance)?;
            eprintln!("{} tokens sent as {}", fitted.original_tokens(), fitted.tokens());
            fitted.body().clone_into(&mut self.last.lock().unwrap());
            Ok(fitted.into_body().into())
        })
    }
}

impl Tool for Fold {
    const NAME: &str = Recall::TOOL_NAME;
    type Args = Value;
    type Output = String;
    type Error = ToolExecutionError;

    fn description(&self) -> String {
        Recall::TOOL_DESCRIPTION.into()
    }

    fn parameters(&self) -> Value {
        serde_json::from_str(Recall::TOOL_SCHEMA).unwrap_or_default()
    }

    async fn call(&self, _: &mut ToolContext, arguments: Value) -> Result<String, Self::Error> {
        let answer = self.window.recall_tool(&self.last.lock().unwrap(), &arguments.to_string());
        // An error is worded for the model too.
        Ok(answer.unwrap_or_else(|why| why))
    }
}

struct Logs(Vec<PathBuf>);

#[derive(Deserialize)]
struct Which {
    number: usize,
}

impl Tool for Logs {
    const NAME: &str = "read_log";
    type Args = Which;
    type Output = String;
    type Error = std::io::Error;

    fn description(&self) -> String {
        format!("Reads one of {} logs, numbered from 0.", self.0.len())
    }

    fn parameters(&self) -> Value {
        json!({"type": "object", "properties": {"number": {"type": "integer"}}, "required": ["number"]})
    }

    async fn call(&self, _: &mut ToolContext, which: Which) -> Result<String, Self::Error> {
        std::fs::read_to_string(self.0.get(which.number).ok_or(std::io::ErrorKind::NotFound)?)
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut arguments = std::env::args().skip(1);
    let question = arguments.next().ok_or("give a question, then the logs")?;
    let logs = Logs(arguments.map(Into::into).collect());

    let fold = Fold { window: Window::new().budget(9000), last: Arc::default() };
    let http = rig::rig_reqwest::shared().with_middleware(fold.clone());
    let model = OpenAI::from_env()?.with_http(http).chat("gpt-4o");
    let agent = AgentBuilder::new(model).default_max_turns(100).tool(logs).tool(fold).build();
    println!("{}", agent.prompt(question).await?.output());
    Ok(())
}
