//! An agent with one tool.

fn main() {}
