//! Counts of real text.
