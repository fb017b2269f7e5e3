//! The simple compactors that most hosts use.

use super::compactor::{Compactor, CompactorError};
use super::gauge::Gauge;
use crate::conversation::{Content, Cut, Lineage, Plan, Role, Steps, host_note};
use crate::wire::{Format, Request};

/// How many of the newest results are never cleared.
const SPARED_RESULTS: usize = 3;
/// Room for the note that opens a history which would otherwise start with the assistant.
const NOTE_TOKENS: usize = 32;

pub(super) struct Keep;

impl Compactor for Keep {
    fn compact(&mut self, request: &str, _: usize, _: Format) -> Result<String, CompactorError> {
        Ok(request.into())
    }
}

pub(super) struct Slide(pub Gauge);

impl Compactor for Slide {
    fn compact(
        &mut self,
        text: &str,
        budget: usize,
        format: Format,
    ) -> Result<String, CompactorError> {
        let request = Request::parse(text, Some(format))?;
        let (weights, messages) = (self.0.weigh(&request), &request.conversation.messages);
        let (head, steps) = (request.conversation.head(), Steps::of(messages));
        let (mut tokens, mut start) = (weights.total(), head);
        if tokens <= budget {
            return Ok(text.into());
        }
        for (gap, next) in messages.iter().enumerate().skip(head + 1) {
            tokens -= weights.message(gap - 1);
            if steps.starts_reply(gap) || steps.is_closed(gap) && next.role == Role::User {
                start = gap;
                if tokens + NOTE_TOKENS <= budget {
                    break;
                }
            }
        }
        let needs_note = messages.get(start).is_some_and(|first| first.role == Role::Assistant);
        let record = if needs_note { host_note("Earlier turns were dropped.") } else { "".into() };
        Ok(request
            .apply(&Plan { recent: start - head, record, ..Plan::default() }, Lineage::of("")))
    }
}

pub(super) struct Clear(pub Gauge);

impl Compactor for Clear {
    fn compact(
        &mut self,
        text: &str,
        budget: usize,
        format: Format,
    ) -> Result<String, CompactorError> {
        let request = Request::parse(text, Some(format))?;
        let (weights, head) = (self.0.weigh(&request), request.conversation.head());
        let mut results = Vec::new();
        for (message, parts) in request.conversation.messages[head..].iter().enumerate() {
            let mut leaf = 0;
            for part in &parts.parts {
                let leaves = leaf..leaf + part.leaves().len();
                leaf = leaves.end;
                if matches!(part.content, Content::Result(_)) {
                    results.push((message, leaves));
                }
            }
        }
        results.truncate(results.len().saturating_sub(SPARED_RESULTS));
        let cleared_before = |end: usize| {
            let old = results.iter().filter(|result| result.0 < end).cloned();
            let cuts = old.flat_map(|(message, leaves)| {
                leaves.map(move |leaf| Cut { message, leaf, text: "[cleared]".into() })
            });
            request.apply(&Plan { cuts: cuts.collect(), ..Plan::default() }, Lineage::of(""))
        };
        // Clearing everything once shows what each message would save.
        let least = self.0.weigh(&Request::parse(&cleared_before(usize::MAX), Some(format))?);
        let (mut tokens, mut end) = (weights.total(), 0);
        for (full, cleared) in weights.0.iter().zip(&least.0).skip(head + 1) {
            if tokens > budget {
                (tokens, end) = (tokens + cleared.1 - full.1, end + 1);
            }
        }
        Slide(self.0.clone()).compact(&cleared_before(end), budget, format)
    }
}
