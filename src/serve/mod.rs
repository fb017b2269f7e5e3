//! Shells for agents whose loop is not yours: a proxy, an MCP server and a hook.

mod hook;
mod mcp;
mod project;
mod proxy;

pub use hook::{Hook, HookError};
pub use mcp::serve_mcp;
pub use project::Project;
pub use proxy::{Proxy, UpstreamError};
