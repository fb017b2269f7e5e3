//! A model's summary for a fold.

/// Writes prose about the messages that a fold replaces.
pub trait Summarizer: Send + Sync {}

/// How summaries are made.
#[derive(Clone)]
pub struct Summaries {}
