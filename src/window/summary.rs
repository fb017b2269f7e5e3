//! A model's summary for a fold.

/// Writes prose about the messages that a fold replaces.
pub trait Summarizer: Send + Sync {}

pub(super) type Slot = Option<std::sync::Arc<dyn Summarizer>>;
