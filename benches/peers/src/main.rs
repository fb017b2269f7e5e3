//! Counts the same texts with ctxfold and its peers, and prints the tables of `docs/counting.md`.
//!
//! Usage: `ctxfold-peers ROUNDS CONTENDER,... TEXT...`, where a text is a file, a folder of
//! recorded sessions, `hard` or `start`.
//!
//! Every measurement is a new process, so first-seen text really is. The contenders take turns, and
//! each keeps its best round.

mod inputs;

use std::hint::black_box;
use std::io::{Read, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use ctxfold::tokens::{Counter, Tokenizer};

const SENTENCE: &str = "The quick brown fox jumps over the lazy dog.";

fn main() {
    let args: Vec<_> = std::env::args().skip(1).collect();
    match &args[..] {
        [flag, name] if flag == "--start" => drop(black_box(load(name)(SENTENCE))),
        [flag, name, size] if flag == "--count" => count(name, size.parse().unwrap()),
        [rounds, names, texts @ ..] => {
            let table =
                Table { rounds: rounds.parse().unwrap(), names: names.split(',').collect() };
            println!("| | {} |", table.names.join(" | "));
            println!("|---|{}", "---|".repeat(table.names.len()));
            texts.iter().for_each(|text| table.rows(text));
        }
        _ => eprintln!("usage: ctxfold-peers ROUNDS CONTENDER,... TEXT..."),
    }
}

/// A peer by its crate's name, or one of ours by its own, perhaps followed by `@` and a SIMD level.
fn load(name: &str) -> Box<dyn Fn(&str) -> usize> {
    match name {
        "magi-tokenizer" => Box::new(magi_tokenizer::count_ordinary),
        "tiktoken-rs" => Box::new(|text| tiktoken_rs::o200k_base_singleton().count_ordinary(text)),
        "fastokens" => {
            let path =
                std::env::var_os("O200K_FILE").expect("O200K_FILE names o200k_base.tiktoken");
            let config = fastokens::TiktokenConfig::o200k_base();
            let tokenizer =
                fastokens::Tokenizer::from_tiktoken_file(path.as_ref(), config).unwrap();
            Box::new(move |text| tokenizer.encode_ordinary(text).unwrap().len())
        }
        _ => {
            let tokenizer: Tokenizer = name.split('@').next().unwrap().parse().unwrap();
            Box::new(move |text| tokenizer.count(text))
        }
    }
}

/// Counts standard input twice in calls of `size` bytes, and prints the count and both times.
fn count(name: &str, size: usize) {
    let mut text = String::new();
    std::io::stdin().read_to_string(&mut text).unwrap();
    let calls = inputs::calls(&text, size);
    let count = load(name);
    black_box(count(SENTENCE));
    let [(tokens, first), (_, again)] = [(); 2].map(|()| {
        let start = cpu_seconds();
        (black_box(calls.iter().map(|call| count(call)).sum::<usize>()), cpu_seconds() - start)
    });
    println!("{tokens} {first} {again}");
}

/// Unlike the time of day, this stands still while other processes run.
fn cpu_seconds() -> f64 {
    let time = rustix::time::clock_gettime(rustix::time::ClockId::ProcessCPUTime);
    time.tv_sec as f64 + time.tv_nsec as f64 / 1e9
}

struct Table<'a> {
    rounds: usize,
    names: Vec<&'a str>,
}

impl Table<'_> {
    fn rows(&self, source: &str) {
        match source {
            "start" => self.row("start to first count, ms", &self.best(start), |[seconds]| {
                format!("{:.2}", seconds * 1e3)
            }),
            "hard" => {
                for (label, text) in inputs::hard() {
                    self.row(
                        &format!("{label}, ms"),
                        &self.time(&text, text.len()),
                        |[first, _]| format!("{:.1}", first * 1e3),
                    );
                }
            }
            path => {
                let label = Path::new(path).file_stem().unwrap().display();
                let text = inputs::read(path.as_ref());
                for size in [4096, 60] {
                    let label = format!("{label}, {size} B calls, MB/s");
                    self.row(&label, &self.time(&text, size), |times| {
                        let [first, again] = times.map(|seconds| text.len() as f64 / seconds / 1e6);
                        format!("{first:.0} / {again:.0}")
                    });
                }
            }
        }
    }

    fn row<T: Copy>(&self, label: &str, cells: &[Option<T>], show: impl Fn(T) -> String) {
        let cells: Vec<_> = cells.iter().map(|cell| cell.map_or("fails".into(), &show)).collect();
        println!("| {label} | {} |", cells.join(" | "));
    }

    /// Seconds for first-seen and for repeated text. A peer whose count differs is reported.
    fn time(&self, text: &str, size: usize) -> Vec<Option<[f64; 2]>> {
        let calls = inputs::calls(text, size);
        let ours: usize = calls.iter().map(|call| Tokenizer::O200k.count(call)).sum();
        self.best(|name| {
            let mut command = child(name);
            command.args(["--count", name, &size.to_string()]);
            let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
            child.stdin.take().unwrap().write_all(text.as_bytes()).unwrap();
            let output = String::from_utf8(child.wait_with_output().unwrap().stdout).unwrap();
            let figures: Vec<f64> = output.split_whitespace().flat_map(str::parse).collect();
            let [tokens, first, again] = figures.try_into().ok()?;
            let is_o200k = !matches!(name.parse(), Ok(other) if Tokenizer::O200k != other);
            if is_o200k && tokens != ours as f64 {
                eprintln!("{name} counts {tokens} where ctxfold counts {ours}");
            }
            Some([first, again])
        })
    }

    fn best<const N: usize>(
        &self,
        measure: impl Fn(&str) -> Option<[f64; N]>,
    ) -> Vec<Option<[f64; N]>> {
        let mut best = vec![Some([f64::MAX; N]); self.names.len()];
        for _ in 0..self.rounds {
            for (name, best) in self.names.iter().zip(&mut best) {
                *best = best.and_then(|old| {
                    measure(name).map(|new| std::array::from_fn(|at| old[at].min(new[at])))
                });
            }
        }
        best
    }
}

fn start(name: &str) -> Option<[f64; 1]> {
    let start = Instant::now();
    let status = child(name).args(["--start", name]).status().unwrap();
    status.success().then(|| [start.elapsed().as_secs_f64()])
}

fn child(name: &str) -> Command {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.env("RAYON_NUM_THREADS", "1");
    command.envs(name.split_once('@').map(|(_, level)| ("CTXFOLD_SIMD", level)));
    command
}
