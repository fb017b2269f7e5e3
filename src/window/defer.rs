//! Defers tool definitions behind a search tool.
