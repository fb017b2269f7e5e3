//! Measures what any compactor keeps and what it costs, without a model.
//!
//! A [`Session`] is a history to replay. A [`Contender`] names a [`Compactor`] and makes a fresh
//! one for every replay. An evaluation runs each contender on each session, and returns plain
//! rows with a summary of them.
//!
//! ```
//! use ctxfold::eval::{Contender, Cost, Footing, Session};
//! use ctxfold::transcript::{Input, View};
//!
//! let chat = r#"[{"role":"user","content":"Hello"},{"role":"assistant","content":"Hi"}]"#;
//! let session = Session::new("hello", &Input::read(chat, View::Whole)?, Footing::Chat, None)?;
//! let report = Cost::new(vec![8_000]).run(&[session], &[Contender::none()], &|_, _| ());
//! assert_eq!(report.results[0].total.input_tokens, 8);
//! # Ok::<(), ctxfold::ReadError>(())
//! ```

mod baseline;
mod command;
mod compactor;
mod cost;
mod gauge;
mod later;
mod needles;
mod page;
mod session;
mod stats;
mod steady;
mod text;
mod timeline;
mod wanted;

use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;

pub use command::Program;
pub use compactor::{Compactor, CompactorError, Contender, Faults};
pub use cost::{Bill, Cost, CostReport, CostResult, CostRow};
pub use later::{CutRow, LaterUse, LaterUseReport, LaterUseResult};
pub use needles::{
    Ask, Condition, History, Needle, NeedleError, NeedleReport, NeedleResult, NeedleRow, Needles,
    Outcome, Speaker, Standing, Statement, Topic,
};
pub use page::{Page, PageError};
pub use session::{Footing, Session};
pub use stats::{Interval, Share};
pub use timeline::{Moment, Timeline};

/// Hears how many of an evaluation's jobs are done, and how many there are.
pub type Progress<'p> = &'p (dyn Fn(usize, usize) + Sync);

/// Runs `work` on all `jobs` in parallel. The results keep their order.
fn each<J: Sync, T: Send>(
    jobs: &[J],
    progress: Progress<'_>,
    work: impl Fn(&J) -> T + Sync,
) -> Vec<T> {
    let done = AtomicUsize::new(0);
    progress(0, jobs.len());
    let run = |job| {
        let result = work(job);
        progress(done.fetch_add(1, Ordering::Relaxed) + 1, jobs.len());
        result
    };
    crate::threads::in_pool(|| jobs.par_iter().with_max_len(1).map(run).collect())
}

/// Every pair of an item of `outer` and an item of `inner`.
fn pairs<A: Copy, B>(outer: impl IntoIterator<Item = A>, inner: &[B]) -> Vec<(A, &B)> {
    outer.into_iter().flat_map(|a| inner.iter().map(move |b| (a, b))).collect()
}
