//! The proxy, the MCP server and the hook, through the binary.

mod compressed;
mod faults;
mod guards;
mod history;
mod hook;
mod http;
mod mcp;
mod proxy;
mod rig;
