//! Calls back into the host's language, for summaries and for compactors under test.

use std::sync::Arc;

use ctxfold::{Prompt, Summarizer, SummaryError, SummaryFuture};
use futures_channel::oneshot;
use serde_json::{Value, json};

/// A function of the host. It gets its arguments as a JSON object, and may reply at any later time.
#[derive(Clone)]
pub struct Host(Arc<dyn Fn(String, Reply) + Send + Sync>);

/// Takes the answer to one call of a [`Host`].
pub struct Reply(oneshot::Sender<Result<String, String>>);

impl Reply {
    /// Gives the answer, or why there is none.
    pub fn send(self, answer: Result<String, String>) {
        // Nobody waits for a late answer.
        let _ = self.0.send(answer);
    }
}

impl Host {
    /// A host that is reached through `call`.
    pub fn new(call: impl Fn(String, Reply) + Send + Sync + 'static) -> Self {
        Self(Arc::new(call))
    }

    pub(crate) async fn ask(&self, arguments: Value) -> Result<String, SummaryError> {
        let (sender, receiver) = oneshot::channel();
        self.0(arguments.to_string(), Reply(sender));
        Ok(receiver.await.map_err(|_| "the function gave no answer")??)
    }
}

impl Summarizer for Host {
    fn summarize(&self, prompt: Prompt) -> SummaryFuture<'_> {
        let Prompt { text, max_tokens, timeout, .. } = prompt;
        let timeout = timeout.as_secs_f64();
        Box::pin(self.ask(json!({"text": text, "max_tokens": max_tokens, "timeout": timeout})))
    }
}
