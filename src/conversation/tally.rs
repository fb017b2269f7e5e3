//! Counting what was skipped or mended, for a short report.

use std::collections::BTreeMap;

/// How often each kind of thing happened.
#[derive(Default)]
pub(crate) struct Tally(BTreeMap<String, usize>);

impl Tally {
    pub fn add(&mut self, what: impl Into<String>) {
        *self.0.entry(what.into()).or_default() += 1;
    }

    pub fn notes(self) -> Vec<String> {
        self.0.into_iter().map(|(what, times)| format!("{what}: {times}")).collect()
    }
}
