//! A model's summary for a fold: who writes it, and within what bounds.

mod job;
mod prompt;

use std::error::Error as StdError;
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

pub(super) use job::{Job, Prose, Running};

use super::{Error, Window};

/// The least context that holds the instructions, a useful part of a history and a reply.
const LEAST_CONTEXT: usize = 2000;

/// One request to the model that writes summaries.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Prompt {
    /// The instructions and the material, to send as one user's message.
    pub text: String,
    /// The output limit to send with it. This leaves room for reasoning; the text asks for less.
    pub max_tokens: usize,
    /// How long the reply will be waited for.
    pub timeout: Duration,
}

/// Why a [`Summarizer`] has no text to give.
pub type SummaryError = Box<dyn StdError + Send + Sync>;

/// The text that a [`Summarizer`] will give.
pub type SummaryFuture<'a> =
    Pin<Box<dyn Future<Output = Result<String, SummaryError>> + Send + 'a>>;

/// Sends a prompt to a model. For a call that blocks, see [`Summaries::blocking`].
///
/// A future that needs a runtime must be driven through [`Window::fit_async`] on that runtime.
pub trait Summarizer: Send + Sync {
    /// The model's reply. This must not block. The future is dropped if it is late.
    fn summarize(&self, prompt: Prompt) -> SummaryFuture<'_>;
}

struct Blocking<F>(Arc<F>);

impl<F> Summarizer for Blocking<F>
where
    F: Fn(Prompt) -> Result<String, SummaryError> + Send + Sync + 'static,
{
    fn summarize(&self, prompt: Prompt) -> SummaryFuture<'_> {
        let call = self.0.clone();
        on_thread(move || call(prompt))
    }
}

#[cfg(feature = "client")]
impl Summarizer for crate::client::Client {
    fn summarize(&self, prompt: Prompt) -> SummaryFuture<'_> {
        let client = self.clone().timeout(prompt.timeout);
        on_thread(move || match client.complete(&prompt.text, prompt.max_tokens)? {
            reply if reply.is_whole => Ok(reply.text),
            _ => Err("the model did not finish its reply".into()),
        })
    }
}

fn on_thread(
    call: impl FnOnce() -> Result<String, SummaryError> + Send + 'static,
) -> SummaryFuture<'static> {
    Box::pin(async {
        let (sender, receiver) = futures_channel::oneshot::channel();
        std::thread::Builder::new().spawn(move || sender.send(call()))?;
        receiver.await.map_err(|_| "the summarizer panicked")?
    })
}

/// A [`Summarizer`] and the bounds on its work.
///
/// ```
/// use ctxfold::{Summaries, Window};
///
/// # fn ask_my_model(_: &str, _: usize) -> std::io::Result<String> { Ok("Done.".into()) }
/// let summaries = Summaries::blocking(|prompt| Ok(ask_my_model(&prompt.text, prompt.max_tokens)?));
/// let window = Window::new().summarizer(summaries.context(8_000)?);
/// # Ok::<(), ctxfold::Error>(())
/// ```
#[derive(Clone)]
pub struct Summaries {
    summarizer: Arc<dyn Summarizer>,
    context: usize,
    parts: usize,
    timeout: Duration,
}

impl Summaries {
    /// Summaries by `summarizer`.
    pub fn new(summarizer: Arc<dyn Summarizer>) -> Self {
        Self { summarizer, context: 32_000, parts: 4, timeout: Duration::from_secs(60) }
    }

    /// Summaries by a function that blocks. Each call runs on a thread of its own, and is left to
    /// finish there if it is late.
    pub fn blocking(
        call: impl Fn(Prompt) -> Result<String, SummaryError> + Send + Sync + 'static,
    ) -> Self {
        Self::new(Arc::new(Blocking(Arc::new(call))))
    }

    /// Sets the most tokens in one request with its reply: 32,000 by default, and 2,000 at least.
    pub fn context(mut self, tokens: usize) -> Result<Self, Error> {
        if tokens < LEAST_CONTEXT {
            let what = format!("a summary needs a context of {LEAST_CONTEXT} tokens, not {tokens}");
            return Err(Error::Settings(what));
        }
        self.context = tokens;
        Ok(self)
    }

    /// Sets the most requests that a history is split into, from 1 to 64; 4 by default. They run
    /// at once, and one more joins their replies. A longer history is abridged.
    pub fn parts(mut self, parts: usize) -> Self {
        self.parts = parts.clamp(1, 64);
        self
    }

    /// Sets how long a fold waits for all of its requests. The default is a minute.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = timeout.min(Duration::from_secs(u32::MAX.into()));
        self
    }
}

impl Window {
    /// Adds a model's prose to each fold, beside its verbatim parts. If the model fails, the fold
    /// is made without it, and [`notes`](super::Fitted::notes) says why.
    pub fn summarizer(mut self, summaries: Summaries) -> Self {
        self.summarizer = Some(summaries);
        self
    }
}
