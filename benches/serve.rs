//! What the proxy and the hook cost.

fn main() {}
