//! A small agent loop.
