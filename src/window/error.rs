//! Why a request could not be fitted.

use crate::archive::ArchiveError;
use crate::budget::Segment;
use crate::conversation::Handle;
use crate::wire::{ReadError, Violation};

/// Why a [`Window`](super::Window) could not do what was asked.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The input is not a request.
    #[error(transparent)]
    Read(#[from] ReadError),
    /// What may not be cut leaves too little room.
    #[error("the budget is {budget} tokens, but what may not be cut needs {needed}: {}", list(.parts))]
    TooLarge {
        /// The budget that held.
        budget: usize,
        /// The sum of `parts`.
        needed: usize,
        /// Each part that may not be cut, with its tokens and their margin.
        parts: Vec<(&'static str, usize)>,
    },
    /// A segment that is never cut is over the cap that the host set for it.
    #[error("{segment} takes {tokens} tokens and is never cut, but its cap is {cap}")]
    OverCap {
        /// The system prompt or the tool definitions.
        segment: Segment,
        /// Its size.
        tokens: usize,
        /// Its cap.
        cap: usize,
    },
    /// The request breaks provider rules that cannot be mended.
    #[error("the request is not valid: {}", .0.iter().map(ToString::to_string).collect::<Vec<_>>().join("; "))]
    Invalid(Vec<Violation>),
    /// Part of the history is held by the server, so it can be neither counted nor folded.
    #[error(
        "`{field}` points at history that the server holds, which can be neither counted nor folded"
    )]
    ServerHeld {
        /// The field that points at it.
        field: &'static str,
    },
    /// The model's window is not known, and no budget was set.
    #[error("the window of model `{model}` is not known; set a budget")]
    NoBudget {
        /// The model's name.
        model: String,
    },
    /// The settings contradict each other.
    #[error("{0}")]
    Settings(String),
    /// Neither the history nor the archive has this original.
    #[error("handle {0} is in neither the history nor the archive")]
    NotFound(Handle),
    /// The workspace's folder cannot be read.
    #[cfg(feature = "workspace")]
    #[error("workspace {0}")]
    Workspace(#[from] crate::workspace::Problem),
    /// The archive failed, so no fold was returned whose originals it lacks.
    #[error(transparent)]
    Archive(#[from] ArchiveError),
}

fn list(parts: &[(&str, usize)]) -> String {
    parts.iter().map(|(name, tokens)| format!("{name} {tokens}")).collect::<Vec<_>>().join(", ")
}
