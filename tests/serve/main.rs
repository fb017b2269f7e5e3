//! The proxy, the MCP server and the hook, through the binary.
