//! Reads and writes an agent's durable state.
