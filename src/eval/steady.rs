//! Runs a compactor as a host that minds the provider's cache would.

use super::compactor::{Compactor, CompactorError};
use super::gauge::{Gauge, Weights};
use super::session::extended;
use crate::conversation::Steps;
use crate::wire::{Format, Request};

const LOW_MARK_PERCENT: usize = 60;

pub(super) struct Steady {
    inner: Box<dyn Compactor>,
    gauge: Gauge,
    /// The last history, and the result that stands for it.
    last: Option<(Weights, String)>,
}

impl Steady {
    pub fn new(inner: Box<dyn Compactor>, gauge: Gauge) -> Self {
        Self { inner, gauge, last: None }
    }
}

impl Compactor for Steady {
    /// Walks the new messages call by call, so that the result is the same however many of the
    /// calls between were asked for.
    fn compact(
        &mut self,
        text: &str,
        budget: usize,
        format: Format,
    ) -> Result<String, CompactorError> {
        let request = Request::parse(text, Some(format))?;
        let (weights, messages) = (self.gauge.weigh(&request), &request.conversation.messages);
        let (mut done, mut kept) = match self.last.take() {
            Some((last, kept)) if weights.0.starts_with(&last.0) => (last.0.len() - 1, kept),
            _ => (0, request.with_messages([""; 0])),
        };
        let size =
            |body: &str| Request::parse(body, Some(format)).map(|r| self.gauge.weigh(&r).total());
        let raw = |from: usize, to: usize| messages[from..to].iter().map(|message| message.raw);
        let (steps, mut tokens) = (Steps::of(messages), size(&kept)?);
        for gap in done + 1..=messages.len() {
            tokens += weights.message(gap - 1);
            if tokens > budget && (gap == messages.len() || steps.starts_reply(gap)) {
                let full = extended(&kept, format, raw(done, gap))?;
                kept = self.inner.compact(&full, budget * LOW_MARK_PERCENT / 100, format)?;
                (done, tokens) = (gap, size(&kept)?);
            }
        }
        let result = extended(&kept, format, raw(done, messages.len()))?;
        self.last = Some((weights, result.clone()));
        Ok(result)
    }

    fn search(&mut self, fitted: &str, query: &str) -> Option<String> {
        self.inner.search(fitted, query)
    }
}
