//! Searches tool definitions and plans their deferral.
