//! The front door, which joins the parts.

mod corrections;
mod defer;
mod durable;
mod error;
mod explain;
mod fit;
mod fitted;
mod inspect;
mod plan;
mod recall;
mod settings;
mod summary;
mod unfold;

use std::sync::Arc;

pub use defer::FoundTools;
pub use error::Error;
pub use explain::Edit;
pub use fitted::{Fitted, FoldInfo};
pub use inspect::{Report, Spend, Totals};
pub use settings::{Attachment, Settings};
pub use summary::{Prompt, Summaries, Summarizer, SummaryError, SummaryFuture};

use crate::archive::{Archive, Capped, MemoryArchive, Store};
use crate::budget::{Limit, Memo, Meter, Segment};
use crate::tokens::Counter;
use crate::wire::Format;

/// What a window keeps in its own memory before it lets the oldest conversations go.
const MEMORY_BYTES: u64 = 500_000_000;

/// Fits requests into a token budget.
///
/// Keep one for as long as the agent runs: it remembers counts and folds, so that a call costs
/// little more than reading its JSON. It serves any number of conversations and threads, and its
/// clones share its memory.
///
/// ```
/// let request = r#"{"model":"gpt-4o","messages":[{"role":"user","content":"Hello"}]}"#;
/// let window = ctxfold::Window::for_model("gpt-4o")?.budget(100_000);
/// let fitted = window.fit(request)?;
/// assert_eq!(fitted.body(), request);
/// assert_eq!(fitted.ledger().total_tokens, 8);
/// # Ok::<(), ctxfold::Error>(())
/// ```
#[derive(Clone)]
pub struct Window {
    settings: Settings,
    counter: Option<Arc<dyn Counter>>,
    summarizer: Option<summary::Summaries>,
    running: Arc<summary::Running>,
    store: Store,
    /// Whether anything could ask the archive for the originals of a fold.
    keeps_originals: bool,
    memo: Arc<Memo>,
    mask: Option<durable::Mask>,
}

impl Default for Window {
    fn default() -> Self {
        let archive = Arc::new(Capped::new(Arc::new(MemoryArchive::default()), MEMORY_BYTES));
        let store = Store { archive, scope: String::new() };
        Self {
            settings: Settings::default(),
            counter: None,
            summarizer: None,
            running: Arc::default(),
            store,
            keeps_originals: true,
            memo: Arc::default(),
            mask: None,
        }
    }
}

impl Window {
    /// A window for whichever model each request names.
    pub fn new() -> Self {
        Self::default()
    }

    /// A window for `model`. One that the table does not list needs a [`budget`](Self::budget).
    pub fn for_model(model: &str) -> Result<Self, Error> {
        Self::with_settings(Settings { model: Some(model.into()), ..Settings::default() })
    }

    /// A window with all of its settings at once. Fails if they contradict each other.
    pub fn with_settings(settings: Settings) -> Result<Self, Error> {
        Self { settings, ..Self::default() }.checked()
    }

    fn checked(self) -> Result<Self, Error> {
        self.settings.check().map(|()| self)
    }

    /// The settings, which can be stored and given to [`with_settings`](Self::with_settings).
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// Counts for `model`, whichever one a request names.
    pub fn model(mut self, model: impl Into<String>) -> Self {
        self.settings.model = Some(model.into());
        self
    }

    /// Sets the most input tokens. It never exceeds what the model allows after the reserved output.
    pub fn budget(mut self, tokens: usize) -> Self {
        self.settings.budget = Some(tokens);
        self
    }

    /// Sets aside this many tokens for the reply, in place of the request's own output limit.
    pub fn reserve_output(mut self, tokens: usize) -> Result<Self, Error> {
        self.settings.reserved_output = Some(tokens);
        self.checked()
    }

    /// Bounds what a fold spends on `segment`. Fails if that contradicts the other settings.
    pub fn limit(mut self, segment: Segment, limit: Limit) -> Result<Self, Error> {
        self.settings.limits.insert(segment, limit);
        self.checked()
    }

    /// Keeps every message that contains `text` through all folds, with its call or results.
    pub fn pin(mut self, text: impl Into<String>) -> Result<Self, Error> {
        self.settings.pins.push(text.into());
        self.checked()
    }

    /// Adds a named text, such as a ticket, to every request. Over their share, attachments are
    /// sliced, those of low `priority` first.
    pub fn attach(
        mut self,
        name: impl Into<String>,
        text: impl Into<String>,
        priority: i32,
    ) -> Self {
        self.settings.attachments.push(Attachment {
            name: name.into(),
            text: text.into(),
            priority,
        });
        self
    }

    /// Reads requests as `format`, instead of recognising it.
    pub fn format(mut self, format: Format) -> Self {
        self.settings.format = Some(format);
        self
    }

    /// Counts text with `counter`, in place of the model's own tokenizer.
    pub fn counter(mut self, counter: Arc<dyn Counter>) -> Self {
        self.counter = Some(counter);
        self
    }

    /// Keeps originals, plans and corrections in `archive`, in place of this window's memory.
    pub fn archive(mut self, archive: Arc<dyn Archive>) -> Self {
        self.store.archive = archive;
        self
    }

    /// Uses a part of the archive that windows with another scope never see.
    pub fn scope(mut self, scope: impl Into<String>) -> Self {
        self.store.scope = scope.into();
        self
    }

    /// Spares the copying of originals, in a process that ends with its first fit.
    #[cfg(feature = "cli")]
    pub(crate) fn for_one_fit(self) -> Self {
        Self { keeps_originals: false, ..self }
    }

    /// The meter for a request that names the model `own`.
    pub(crate) fn meter(&self, own: Option<&str>, format: Format) -> Meter {
        Meter::new(
            self.settings.model.as_deref().or(own),
            format,
            self.counter.clone(),
            self.memo.clone(),
        )
    }
}
