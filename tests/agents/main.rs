//! The real agents against a strict mock.
