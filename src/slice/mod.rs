//! Cuts one text to a token budget.
