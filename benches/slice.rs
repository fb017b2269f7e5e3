//! Times `ctxfold slice` and `ctxfold map` as whole commands, each beside its yardstick.
//!
//! `cargo bench --bench slice -- DIR`, where DIR is a Python standard library. Without DIR it asks
//! `python3` for its own. `ast-grep` must be on the path.

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

const CTXFOLD: &str = env!("CARGO_BIN_EXE_ctxfold");

fn main() {
    let args: Vec<_> = std::env::args().skip(1).filter(|arg| arg != "--bench").collect();
    match &args[..] {
        [flag, file] if flag == "--parse" => bare_parse(Path::new(file)),
        [library] => compare(library),
        _ => {
            let script = "import sysconfig; print(sysconfig.get_path('stdlib'), end='')";
            let output =
                Command::new("python3").args(["-c", script]).output().expect("python3 runs");
            compare(&String::from_utf8_lossy(&output.stdout));
        }
    }
}

/// The floor for a slicer that parses: read the file, parse it, and exit without freeing the tree.
fn bare_parse(file: &Path) {
    let mut parser = tree_sitter::Parser::new();
    parser.set_language(&tree_sitter_python::LANGUAGE.into()).unwrap();
    std::mem::forget(parser.parse(std::fs::read(file).unwrap(), None).unwrap());
}

fn compare(library: &str) {
    let this = std::env::current_exe().unwrap();
    let file = format!("{library}/_pydecimal.py");
    let sentence = "how is a number rounded to a fixed exponent";
    race(
        40,
        &[
            ("bare parse", &[this.to_str().unwrap(), "--parse", &file]),
            ("slice, a name", &[CTXFOLD, "slice", &file, "-b2k", "-q", "quantize"]),
            ("slice, a sentence", &[CTXFOLD, "slice", &file, "-b2k", "-q", sentence]),
            ("ast-grep outline", &["ast-grep", "outline", &file]),
        ],
    );
    race(
        5,
        &[
            ("ast-grep outline", &["ast-grep", "outline", library]),
            ("map", &[CTXFOLD, "map", library, "-b4k"]),
            ("map, a sentence", &[CTXFOLD, "map", library, "-b4k", "-q", sentence]),
        ],
    );
}

/// Runs the commands in turn, and prints each one's best time and its ratio to the first.
fn race(rounds: usize, commands: &[(&str, &[&str])]) {
    let mut best = vec![Duration::MAX; commands.len()];
    for _ in 0..rounds {
        for ((name, command), best) in commands.iter().zip(&mut best) {
            let start = Instant::now();
            let status =
                Command::new(command[0]).args(&command[1..]).stdout(Stdio::null()).status();
            assert!(status.is_ok_and(|status| status.success()), "{name} failed");
            *best = start.elapsed().min(*best);
        }
    }
    for ((name, _), time) in commands.iter().zip(&best) {
        println!(
            "{name:20}{:9.1} ms{:7.2}x",
            time.as_secs_f64() * 1e3,
            time.div_duration_f64(best[0])
        );
    }
    println!();
}
