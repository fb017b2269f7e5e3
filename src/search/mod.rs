//! Splits text into search terms and ranks documents by them.
