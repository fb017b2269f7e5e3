//! The evaluations, their reports and their command.
#![cfg(feature = "cli")]

mod command;
mod cost;
mod later;
mod needles;
mod pages;

use ctxfold::Format;
use ctxfold::eval::{Compactor, CompactorError, Contender, Footing, Session};
use ctxfold::transcript::{Input, View};
use serde_json::{Value, json};

const SESSION: &str = "corpora/session.jsonl";

fn session(text: &str, footing: Footing) -> Session {
    Session::new("test", &Input::read(text, View::Whole).unwrap(), footing, None).unwrap()
}

fn sample(footing: Footing) -> Session {
    session(&std::fs::read_to_string(SESSION).unwrap(), footing)
}

fn quiet(_: usize, _: usize) {}

/// A contender that is a function of the request.
fn rewriting(rewrite: impl Fn(&str) -> String + Clone + Send + Sync + 'static) -> Contender {
    struct Rewrite<F>(F);
    impl<F: Fn(&str) -> String> Compactor for Rewrite<F> {
        fn compact(
            &mut self,
            request: &str,
            _: usize,
            _: Format,
        ) -> Result<String, CompactorError> {
            Ok(self.0(request))
        }
    }
    Contender::new("rewrite", move || Rewrite(rewrite.clone()))
}

/// A request that holds only `text`.
fn saying(text: &str) -> String {
    json!({ "messages": [{ "role": "user", "content": text }] }).to_string()
}

fn ctxfold(args: &[&str]) -> assert_cmd::assert::Assert {
    assert_cmd::Command::new(env!("CARGO_BIN_EXE_ctxfold")).args(args).assert()
}

fn stdout(args: &[&str]) -> String {
    String::from_utf8(ctxfold(args).success().get_output().stdout.clone()).unwrap()
}

fn json_of(args: &[&str]) -> Value {
    serde_json::from_str(&stdout(&[args, &["--json"]].concat())).unwrap()
}

/// What a command that must end with exit code 2 says.
fn complaint(args: &[&str]) -> String {
    String::from_utf8(ctxfold(args).code(2).get_output().stderr.clone()).unwrap()
}
