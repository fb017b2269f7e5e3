//! Calls back into the host's language, for summaries and for compactors under test.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::Poll;

use ctxfold::{Prompt, Summarizer, SummaryError, SummaryFuture};
use futures_channel::oneshot;
use futures_lite::future;
use serde_json::{Value, json};

/// A function of the host. It gets its arguments as a JSON object, and may reply at any later time.
#[derive(Clone)]
pub struct Host {
    call: Arc<dyn Fn(String, Reply) + Send + Sync>,
    is_abandoned: Arc<AtomicBool>,
}

/// Takes the answer to one call of a [`Host`].
pub struct Reply(oneshot::Sender<Option<Result<String, String>>>);

impl Reply {
    /// Gives the answer, or why there is none.
    pub fn send(self, answer: Result<String, String>) {
        // Nobody waits for a late answer.
        let _ = self.0.send(Some(answer));
    }

    /// Ends the fit that asked, which then stores nothing.
    pub fn abandon(self) {
        let _ = self.0.send(None);
    }
}

impl Host {
    /// A host that is reached through `call`.
    pub fn new(call: impl Fn(String, Reply) + Send + Sync + 'static) -> Self {
        Self { call: Arc::new(call), is_abandoned: Arc::default() }
    }

    pub(crate) async fn ask(&self, arguments: Value) -> Result<String, SummaryError> {
        let (sender, receiver) = oneshot::channel();
        (self.call)(arguments.to_string(), Reply(sender));
        let Some(answer) = receiver.await.map_err(|_| "the function gave no answer")? else {
            self.is_abandoned.store(true, Ordering::Relaxed);
            return future::pending().await;
        };
        Ok(answer?)
    }

    /// Waits for `work`, which asks this host, unless a reply is abandoned.
    pub(crate) fn wait_for<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        let abandoned = future::poll_fn(|_| match self.is_abandoned.load(Ordering::Relaxed) {
            true => Poll::Ready(None),
            false => Poll::Pending,
        });
        future::block_on(future::or(async { Some(work.await) }, abandoned))
    }
}

impl Summarizer for Host {
    fn summarize(&self, prompt: Prompt) -> SummaryFuture<'_> {
        let Prompt { text, max_tokens, timeout, .. } = prompt;
        let timeout = timeout.as_secs_f64();
        Box::pin(self.ask(json!({"text": text, "max_tokens": max_tokens, "timeout": timeout})))
    }
}
