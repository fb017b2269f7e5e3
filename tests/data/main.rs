//! Tests on real sessions and provider counts, read in place from `CTXFOLD_DATA`.

mod accuracy;
mod eval;
mod fit;
mod slice;
mod tokens;
mod tools;

use std::path::{Path, PathBuf};

/// A path inside the data folder.
fn data(path: &str) -> PathBuf {
    let beside = || Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/data");
    std::env::var_os("CTXFOLD_DATA").map_or_else(beside, PathBuf::from).join(path)
}

/// Every recorded session, in name order.
fn transcripts() -> Vec<PathBuf> {
    let list = |dir: PathBuf| std::fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path());
    let mut paths: Vec<_> = list(data("transcripts")).flat_map(list).collect();
    paths.sort();
    paths
}
