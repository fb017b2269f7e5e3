//! Builds the token tables.
fn main() {}
