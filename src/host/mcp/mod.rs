//! MCP servers, whose tools are called `mcp__<server>__<tool>`.

mod http;

use std::collections::BTreeMap;
use std::process::Stdio;
use std::sync::{Arc, mpsc};
use std::thread::JoinHandle;
use std::time::Duration;

use futures_channel::oneshot;
use rmcp::model::{self, CallToolRequestParams, ClientConfig, Implementation, ProtocolVersion};
use rmcp::service::{ClientInitializeError, ClientLifecycleMode, ClientServiceExt, RunningService};
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::transport::{StreamableHttpClientTransport, TokioChildProcess};
use rmcp::{Peer, RoleClient};
use serde_json::{Value, json};
use tokio::runtime::Handle;
use tokio::task::JoinSet;

use super::run::Run;
use super::tools::{child, plain_characters, text_of};
use super::{Options, Tool, ToolOutput};
use crate::workspace::Server;

const START_LIMIT: Duration = Duration::from_secs(30);
const CALL_LIMIT: Duration = Duration::from_secs(600);
/// Long enough for a server to be asked to end, then told to, and then killed.
const STOP_LIMIT: Duration = Duration::from_secs(8);
/// The most bytes in one answer.
const MOST_BYTES: u64 = 64 << 20;
const LONGEST_DESCRIPTION: usize = 2048;

/// A source of tools.
#[derive(Clone)]
#[non_exhaustive]
pub enum McpServer {
    /// Tools that run in this process.
    InProcess(Vec<Tool>),
    /// A program that is started in the working folder, and ended with the query.
    Stdio {
        /// The program.
        command: String,
        /// Its arguments.
        args: Vec<String>,
        /// Variables for its environment.
        env: BTreeMap<String, String>,
    },
    /// A server that speaks streamable HTTP.
    Http {
        /// Its address.
        url: String,
        /// Headers for every request.
        headers: BTreeMap<String, String>,
    },
}

impl From<&Server> for McpServer {
    fn from(server: &Server) -> Self {
        match server.transport {
            "stdio" => {
                Self::Stdio { command: server.command(), args: server.args(), env: server.env() }
            }
            _ => Self::Http { url: server.url(), headers: server.headers() },
        }
    }
}

type Connection = RunningService<RoleClient, ClientConfig>;
/// Each server's tools, or why it has none.
pub(super) type Started = BTreeMap<String, Result<Vec<Tool>, String>>;

/// The thread that talks to the servers. Dropping this ends them.
pub(super) struct Connections(Option<(oneshot::Sender<()>, JoinHandle<()>)>);

impl Drop for Connections {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.0.take() {
            drop(stop);
            let _ = thread.join();
        }
    }
}

/// Starts `servers` side by side, and returns when each has listed its tools or failed.
pub(super) fn start(servers: BTreeMap<String, McpServer>, run: &Run) -> (Connections, Started) {
    let mut started: Started =
        servers.keys().map(|name| (name.clone(), Err("could not be started".into()))).collect();
    let ((sender, listed), (stop, stopped)) = (mpsc::channel(), oneshot::channel::<()>());
    let (options, interrupt) = (Arc::new(run.options.clone()), run.interrupt.clone());
    let serve = async move {
        let (mut starting, mut stopping) = (JoinSet::new(), JoinSet::new());
        for (name, server) in servers {
            let (options, interrupt, sender) = (options.clone(), interrupt.clone(), sender.clone());
            starting.spawn(async move {
                let mut connection = None;
                let listing = list(&server, &options, &mut connection);
                let tools = interrupt.bound(START_LIMIT, listing).await.flatten();
                let _ = sender.send((name, tools));
                connection
            });
        }
        drop(sender);
        let connections = starting.join_all().await;
        let _ = stopped.await;
        for mut connection in connections.into_iter().flatten() {
            stopping.spawn(async move { drop(connection.close_with_timeout(STOP_LIMIT).await) });
        }
        stopping.join_all().await;
    };
    let thread = std::thread::spawn(|| {
        if let Ok(runtime) = tokio::runtime::Builder::new_current_thread().enable_all().build() {
            runtime.block_on(serve);
        }
    });
    for (server, mut tools) in listed {
        for tool in tools.iter_mut().flatten() {
            tool.name = plain_characters(&format!("mcp__{server}__{}", tool.name));
        }
        started.insert(server, tools);
    }
    (Connections(Some((stop, thread))), started)
}

async fn list(
    server: &McpServer,
    options: &Options,
    connection: &mut Option<Connection>,
) -> Result<Vec<Tool>, String> {
    if let McpServer::InProcess(tools) = server {
        return Ok(tools.clone());
    }
    // Many servers end at a first request that they do not know, so the older greeting goes first.
    let connected = match connect(server, options, ClientLifecycleMode::Initialize).await? {
        Err(ClientInitializeError::JsonRpcError(_)) => {
            let preferred_versions = vec![ProtocolVersion::LATEST];
            connect(server, options, ClientLifecycleMode::Discover { preferred_versions }).await?
        }
        connected => connected,
    };
    let peer = connection.insert(connected.map_err(|error| failure(&error))?).peer();
    let tools =
        peer.list_all_tools().await.map_err(|error| format!("did not list its tools: {error}"))?;
    Ok(tools.into_iter().map(|tool| remote(tool, peer.clone())).collect())
}

async fn connect(
    server: &McpServer,
    options: &Options,
    lifecycle: ClientLifecycleMode,
) -> Result<Result<Connection, ClientInitializeError>, String> {
    let name = Implementation::new("ctxfold", env!("CARGO_PKG_VERSION"));
    let client = ClientConfig::new(Default::default(), name)
        .with_protocol_version(ProtocolVersion::LATEST_WITH_INITIALIZE);
    Ok(match server {
        McpServer::InProcess(_) => return Err("is in this process".into()),
        McpServer::Stdio { command, args, env } => {
            let mut command = tokio::process::Command::from(child(command, options));
            command.args(args).envs(env).kill_on_drop(true);
            let process = TokioChildProcess::builder(command).stderr(Stdio::null());
            let process = process.max_line_length(MOST_BYTES as usize).spawn();
            let (transport, _) =
                process.map_err(|error| format!("did not start: {}", error.kind()))?;
            client.serve_with_lifecycle(transport, lifecycle).await
        }
        McpServer::Http { url, headers } => {
            let http =
                http::Http::new(crate::client::parse(url).map_err(|_| "has no web address")?);
            let headers =
                headers.iter().map(|(name, it)| Some((name.parse().ok()?, it.parse().ok()?)));
            let headers = headers.collect::<Option<_>>().ok_or("has a header that is not valid")?;
            // The address may hold a secret, so only `http` knows it.
            let config = StreamableHttpClientTransportConfig::with_uri("").custom_headers(headers);
            let transport = StreamableHttpClientTransport::with_client(http, config);
            client.serve_with_lifecycle(transport, lifecycle).await
        }
    })
}

fn failure(error: &ClientInitializeError) -> String {
    match error {
        ClientInitializeError::ConnectionClosed(_) => "stopped before it answered".into(),
        ClientInitializeError::TransportError { error, .. } => format!("failed: {}", error.error),
        error => format!("failed: {error}"),
    }
}

fn remote(tool: model::Tool, peer: Peer<RoleClient>) -> Tool {
    let (runtime, name) = (Handle::current(), tool.name.clone());
    let about = tool.description.as_deref().unwrap_or_default();
    let about = &about[..about.floor_char_boundary(LONGEST_DESCRIPTION)];
    let made = Tool::of_agent(&tool.name, about, json!(tool.input_schema), move |agent, call| {
        let arguments = call.input.as_object().cloned().unwrap_or_default();
        let call =
            peer.call_tool(CallToolRequestParams::new(name.clone()).with_arguments(arguments));
        let answer = runtime.block_on(agent.run.interrupt.bound(CALL_LIMIT, call));
        output(&json!(answer.map_err(|cause| format!("The server {cause}."))??))
    });
    Tool { is_read_only: tool.annotations.and_then(|it| it.read_only_hint) == Some(true), ..made }
}

fn output(result: &Value) -> ToolOutput {
    let has_blocks = result["content"].get(0).is_some();
    let text = text_of(
        result.get("structuredContent").filter(|_| !has_blocks).unwrap_or(&result["content"]),
    );
    if result["isError"] == true { Err(text.into()) } else { Ok(text) }
}
