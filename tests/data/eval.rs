//! Evaluations on real sessions.
