//! The edits of a fold, each with its reason.
