//! Counting speed beside tiktoken-rs. `benches/peers` has the other peers and the start-up time.
//!
//! `CTXFOLD_TEXTS` lists the files, or folders of recorded sessions, to count in place of this
//! crate's source.

#[path = "peers/src/inputs.rs"]
mod inputs;

use std::hint::black_box;
use std::time::{Duration, Instant};

use criterion::{Criterion, Throughput};
use ctxfold::tokens::{Counter, Tokenizer};

fn main() {
    let mut criterion = Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(200))
        .measurement_time(Duration::from_secs(1))
        .configure_from_args();
    let paths = std::env::var_os("CTXFOLD_TEXTS").unwrap_or("src".into());
    for path in std::env::split_paths(&paths) {
        let (name, text) = (path.file_stem().unwrap().display().to_string(), inputs::read(&path));
        compare(&mut criterion, &format!("{name}/4096"), &inputs::calls(&text, 4096));
        compare(&mut criterion, &format!("{name}/60"), &inputs::calls(&text, 60));
        #[cfg(feature = "parallel")]
        threads(&mut criterion, &name, &text);
    }
    let mut group = criterion.benchmark_group("hard");
    for (name, text) in inputs::hard() {
        group.throughput(Throughput::Bytes(text.len() as u64));
        group.bench_function(name, |bench| {
            bench.iter_custom(|rounds| first_seen(rounds, || Tokenizer::O200k.count(&text)));
        });
    }
    group.finish();
    criterion.final_summary();
}

fn compare(criterion: &mut Criterion, name: &str, calls: &[&str]) {
    let mut group = criterion.benchmark_group(name);
    group.throughput(Throughput::Bytes(calls.iter().map(|call| call.len() as u64).sum()));
    for tokenizer in [Tokenizer::O200k, Tokenizer::Cl100k, Tokenizer::Claude47] {
        let count = || calls.iter().map(|call| tokenizer.count(call)).sum::<usize>();
        group.bench_function(format!("{tokenizer}/first-seen"), |bench| {
            bench.iter_custom(|rounds| first_seen(rounds, count));
        });
        group.bench_function(format!("{tokenizer}/repeated"), |bench| bench.iter(count));
    }
    let reference = tiktoken_rs::o200k_base_singleton();
    group.bench_function("tiktoken-rs", |bench| {
        bench.iter(|| calls.iter().map(|call| reference.count_ordinary(call)).sum::<usize>());
    });
}

/// Each round has a new pool, and so empty memos.
#[cfg(feature = "parallel")]
fn threads(criterion: &mut Criterion, name: &str, text: &str) {
    let mut group = criterion.benchmark_group(format!("{name}/threads"));
    group.throughput(Throughput::Bytes(text.len() as u64));
    for threads in [1, 2] {
        let pool = || rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        group.bench_function(threads.to_string(), |bench| {
            bench.iter(|| pool().install(|| Tokenizer::O200k.count_parallel(text)));
        });
    }
}

/// Runs each round on a new thread, whose memos are empty.
fn first_seen(rounds: u64, count: impl Fn() -> usize + Sync) -> Duration {
    let timed = || {
        let start = Instant::now();
        black_box(count());
        start.elapsed()
    };
    (0..rounds).map(|_| std::thread::scope(|scope| scope.spawn(timed).join().unwrap())).sum()
}
