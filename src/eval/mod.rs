//! Measures what a compactor keeps and what it costs.
