//! Shares, and how far their means can be trusted.

use std::ops::AddAssign;

use serde::Serialize;

const RESAMPLES: usize = 2000;

/// How many of some needles were kept.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Share {
    /// The ones that were kept.
    pub kept: usize,
    /// All of them.
    pub of: usize,
}

impl Share {
    /// The share from 0 to 1; `None` if there was nothing to keep.
    pub fn ratio(self) -> Option<f64> {
        (self.of > 0).then(|| self.kept as f64 / self.of as f64)
    }
}

impl AddAssign for Share {
    fn add_assign(&mut self, other: Self) {
        self.kept += other.kept;
        self.of += other.of;
    }
}

/// A 95% interval for a mean, from resampling whole sessions, whose rows are not independent.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Interval {
    /// Its lower end.
    pub low: f64,
    /// Its upper end.
    pub high: f64,
}

/// The mean of all values, and its interval if more than one session has any.
pub(super) fn estimate<V: IntoIterator<Item = f64>>(
    sessions: impl IntoIterator<Item = V>,
    seed: u64,
) -> (Option<f64>, Option<Interval>) {
    let add = |a: (f64, f64), b: (f64, f64)| (a.0 + b.0, a.1 + b.1);
    let total = |values: V| values.into_iter().map(|value| (value, 1.0)).reduce(add);
    let sums: Vec<_> = sessions.into_iter().filter_map(total).collect();
    let mean =
        |sums: &mut dyn Iterator<Item = (f64, f64)>| sums.reduce(add).map(|(sum, n)| sum / n);
    let interval = (sums.len() > 1).then(|| {
        let mut rng = fastrand::Rng::with_seed(seed);
        let resample = |_| mean(&mut sums.iter().map(|_| sums[rng.usize(..sums.len())]));
        let mut means: Vec<_> = (0..RESAMPLES).filter_map(resample).collect();
        means.sort_by(f64::total_cmp);
        Interval { low: means[RESAMPLES / 40], high: means[RESAMPLES - 1 - RESAMPLES / 40] }
    });
    (mean(&mut sums.iter().copied()), interval)
}
