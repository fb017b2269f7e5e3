//! Rayon's threads, in a process that may have forked.

use std::sync::{Mutex, OnceLock, PoisonError};

use rayon::{ThreadPool, ThreadPoolBuilder};

/// Runs `work`, which uses rayon. A forked child has the global pool but none of its threads, and
/// would wait for them for ever, so it gets a pool of its own.
pub(crate) fn in_pool<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    static FIRST: OnceLock<u32> = OnceLock::new();
    static OWN: Mutex<Option<(u32, &ThreadPool)>> = Mutex::new(None);
    let process = std::process::id();
    if *FIRST.get_or_init(|| process) == process || rayon::current_thread_index().is_some() {
        return work();
    }
    let mut own = OWN.lock().unwrap_or_else(PoisonError::into_inner);
    own.take_if(|(owner, _)| *owner != process);
    let start = || ThreadPoolBuilder::new().build().expect("threads can be started");
    let (_, pool) = *own.get_or_insert_with(|| (process, Box::leak(Box::new(start()))));
    drop(own);
    pool.install(work)
}
