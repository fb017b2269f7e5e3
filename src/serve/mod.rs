//! Shells for agents whose loop is not yours: a proxy, an MCP server and a hook.
