//! The real Claude Agent SDK and Codex CLI, against a strict mock.
//!
//! This needs Linux, Node, and `npm install` in tests/clients. Each test runs itself again in a
//! network namespace that has only loopback. With the `postgres` feature, the replicas share the
//! database that `CTXFOLD_TEST_POSTGRES` names, which must be reached by a Unix socket.

mod anthropic;
#[path = "../serve/history.rs"]
#[expect(dead_code, reason = "only its logs are needed")]
mod history;
#[path = "../serve/http.rs"]
mod http;
mod mock;
mod plugin;
mod proxy;
mod responses;
mod sandbox;
