//! Lays out the token tables and the line patterns, so that a process has nothing to load.

#[path = "build/classes.rs"]
mod classes;
#[path = "build/gemini.rs"]
mod gemini;
#[path = "build/layout.rs"]
mod layout;
#[path = "build/patterns.rs"]
mod patterns;
#[path = "build/vocabulary.rs"]
mod vocabulary;

use std::path::PathBuf;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rerun-if-changed=build");
    println!("cargo::rerun-if-changed={}", patterns::FOLDER);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            let tokens = tokens(tiktoken_rs::o200k_base_singleton(), 199_998);
            vocabulary::lay_out("o200k", &tokens);
            write("gemini.weights", tokens.iter().map(|token| gemini::weight(token)));
        });
        vocabulary::lay_out("cl100k", &tokens(tiktoken_rs::cl100k_base_singleton(), 100_256));
        classes::lay_out();
        patterns::lay_out();
    });
}

/// The bytes of each ordinary token, by id.
fn tokens(encoding: &tiktoken_rs::CoreBPE, count: u32) -> Vec<Vec<u8>> {
    (0..count).map(|id| encoding.decode_bytes(&[id]).expect("token ids have no gaps")).collect()
}

fn write(name: &str, bytes: impl IntoIterator<Item = u8>) {
    let folder = PathBuf::from(std::env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    std::fs::write(folder.join(name), Vec::from_iter(bytes)).expect("OUT_DIR is writable");
}
