//! Slices of real tool output.
