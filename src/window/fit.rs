//! One fit: read, weigh, walk, plan, apply, and count again.

use std::borrow::Cow;
use std::sync::OnceLock;

use super::corrections::{Corrections, Place};
use super::plan::Halt;
use super::summary::Prose;
use super::{Error, Fitted, FoldInfo, Window};
use crate::archive::naming_length;
use crate::budget::{Cost, Meter, Segment, entries};
use crate::compact::{self, MIN_ROOM, Point};
use crate::conversation::{Handle, Hash, Message, Plan, Role, chain};
use crate::wire::{ReadError, Request};

/// A request with the hash and the cost of each message of its history.
pub(super) struct Weighed<'r, 'a> {
    pub request: &'r Request<'a>,
    /// The messages after the head.
    pub history: &'r [Message<'a>],
    /// The hash of the history before each message, and of all of it.
    pub prefixes: Vec<Hash>,
    pub costs: Vec<usize>,
    /// What stands outside the history.
    pub fixed: usize,
    total: Cost,
}

impl<'r, 'a> Weighed<'r, 'a> {
    fn new(request: &'r Request<'a>, meter: &Meter) -> Self {
        let conversation = &request.conversation;
        let (weights, head) = (meter.messages(conversation), conversation.head());
        let total = meter.fixed(conversation) + weights.iter().map(|weight| weight.1).sum();
        let costs: Vec<_> = weights[head..].iter().map(|weight| weight.1.bound).collect();
        let prefixes = chain(request.format.name(), weights[head..].iter().map(|weight| weight.0));
        let fixed = total.bound - costs.iter().sum::<usize>();
        Self { request, history: &conversation.messages[head..], prefixes, costs, fixed, total }
    }

    /// The hash of the first message, which every request of a conversation has.
    pub fn opening(&self) -> Hash {
        self.prefixes[self.history.len().min(1)]
    }

    pub fn place(&self) -> Place {
        let [conversation, prefix] =
            [naming_length(self.history), self.history.len()].map(|length| self.prefixes[length]);
        Place { conversation, prefix }
    }
}

impl Window {
    /// Fits `request`: a provider's request or a bare list of messages, as JSON.
    ///
    /// A valid request that fits comes back byte for byte. Otherwise its history is mended and
    /// folded, and the result extends the previous one until the next fold.
    pub fn fit(&self, request: &str) -> Result<Fitted, Error> {
        self.fit_read(request, None)
    }

    /// As [`fit`](Self::fit), for a caller that may have `read` the request already.
    pub(crate) fn fit_read(&self, text: &str, read: Option<&Request<'_>>) -> Result<Fitted, Error> {
        self.try_fit(text, read, None)
            .or_else(|halt| futures_lite::future::block_on(self.resume(text, halt)))
    }

    /// As [`fit`](Self::fit), on any async runtime: it awaits a [summary](Self::summarizer) rather
    /// than block for it. Counting and the archive's reads and writes still run in place.
    pub async fn fit_async(&self, request: &str) -> Result<Fitted, Error> {
        match self.try_fit(request, None, None) {
            Ok(fitted) => Ok(fitted),
            Err(halt) => self.resume(request, halt).await,
        }
    }

    async fn resume(&self, request: &str, mut halt: Halt) -> Result<Fitted, Error> {
        loop {
            let prose = match halt {
                Halt::Failed(error) => return Err(error),
                Halt::Wants(job) => job.run(&self.store, &self.running).await?,
            };
            match self.try_fit(request, None, prose.as_ref()) {
                Ok(fitted) => return Ok(fitted),
                Err(again) => halt = again,
            }
        }
    }

    fn try_fit(
        &self,
        text: &str,
        read: Option<&Request<'_>>,
        prose: Option<&Prose>,
    ) -> Result<Fitted, Halt> {
        if self.settings.deferral.is_some() {
            return self.fit_deferring(text, |window, text| window.try_fit(text, None, prose));
        }
        let fit = |text: &str, request: &Request<'_>, notes| {
            let mut fitted = self.fit_request(text, request, prose)?;
            fitted.notes.splice(..0, notes);
            Ok(fitted)
        };
        match read {
            Some(request) => self.with_mended(text, request, fit),
            None => self.with_request(text, fit),
        }
    }

    /// Reads `text`, mends its history if need be, and hands it on with what was mended.
    pub(super) fn with_request<T, E: From<Error> + From<ReadError>>(
        &self,
        text: &str,
        then: impl FnOnce(&str, &Request<'_>, Vec<String>) -> Result<T, E>,
    ) -> Result<T, E> {
        let text = text.trim_start_matches('\u{feff}');
        self.with_mended(text, &Request::parse(text, self.settings.format)?, then)
    }

    fn with_mended<T, E: From<Error> + From<ReadError>>(
        &self,
        text: &str,
        request: &Request<'_>,
        then: impl FnOnce(&str, &Request<'_>, Vec<String>) -> Result<T, E>,
    ) -> Result<T, E> {
        if let Some(field) = request.conversation.options.server_held {
            return Err(Error::ServerHeld { field }.into());
        }
        if request.violations(self.settings.model.as_deref()).is_empty() {
            return then(text, request, Vec::new());
        }
        let (mended, notes) = request.repaired(self.settings.model.as_deref());
        then(&mended, &Request::parse(&mended, Some(request.format))?, notes)
    }

    fn fit_request(
        &self,
        text: &str,
        request: &Request<'_>,
        prose: Option<&Prose>,
    ) -> Result<Fitted, Halt> {
        self.settings.check()?;
        let conversation = &request.conversation;
        let meter = self.meter(conversation.model.as_deref(), request.format);
        let budget = self.settings.budget_for(&meter.model, conversation.options.max_output)?;
        let weighed = Weighed::new(request, &meter);
        self.check_caps(&weighed, &meter)?;
        let corrections = Corrections::load(&self.store, &weighed, budget)?;
        let preface = self.preface(&weighed, &meter, budget)?;
        let opening =
            preface.as_ref().map_or(0, |plan| (meter.frame() + meter.text(&plan.record)).bound);
        let pinned = compact::pinned(weighed.history, &self.settings.pins);
        let point = compact::walk(
            weighed.history,
            &weighed.costs,
            &pinned,
            (weighed.fixed, opening),
            meter.most_images(),
            |at| corrections.budget_at(at),
        );
        let (body, plan, fold) = match (point, preface) {
            (Some(point), _) if point.room < MIN_ROOM => {
                return Err(too_large(&weighed, &meter, point).into());
            }
            (Some(point), _) => {
                let (body, plan, handle) = self.fold(&weighed, &meter, point, prose)?;
                let is_new = weighed.history[point.at..]
                    .iter()
                    .all(|message| message.role != Role::Assistant);
                let fold = FoldInfo {
                    handle,
                    number: point.number,
                    replaced: plan.recent,
                    cut: plan.cuts.len(),
                    is_new,
                };
                (Cow::Owned(body), Some(plan), Some(fold))
            }
            (None, Some(plan)) => (request.apply(&plan, meter.lineage()).into(), Some(plan), None),
            (None, None) => (text.into(), None, None),
        };

        let edited =
            plan.as_ref().map(|_| Request::parse(&body, Some(request.format))).transpose()?;
        let recount = edited.as_ref().map(|edited| Weighed::new(edited, &meter));
        let result = recount.as_ref().unwrap_or(&weighed);
        let budget = corrections.budget_at(weighed.history.len());
        if result.total.bound > budget {
            let pinned = result.total.bound.saturating_sub(MIN_ROOM).max(weighed.fixed);
            return Err(too_large(
                &weighed,
                &meter,
                Point { at: 0, budget, pinned, room: 0, number: 0 },
            )
            .into());
        }
        let violations = result.request.violations(self.settings.model.as_deref());
        if !violations.is_empty() {
            return Err(Error::Invalid(violations).into());
        }
        let (headers, after, places) =
            (result.request.headers(), result.total, [weighed.place(), result.place()]);
        Ok(Fitted {
            body: body.into_owned(),
            format: request.format,
            headers,
            notes: plan.iter().flat_map(|plan| plan.notes.clone()).collect(),
            fold,
            plan,
            budget,
            reserved_output: self.settings.reserved(&meter.model, conversation.options.max_output),
            before: weighed.total,
            after,
            places,
            correction: corrections.latest(),
            meter,
            ledger: OnceLock::new(),
        })
    }

    fn check_caps(&self, weighed: &Weighed<'_, '_>, meter: &Meter) -> Result<(), Error> {
        for segment in [Segment::System, Segment::ToolDefinitions] {
            if let Some(cap) = self.settings.limits.get(&segment).and_then(|limit| limit.cap) {
                let tokens = tokens_in(segment, weighed, meter);
                if tokens > cap {
                    return Err(Error::OverCap { segment, tokens, cap });
                }
            }
        }
        Ok(())
    }

    /// The request folded at `point`, from its originals if an earlier fold archived them.
    fn fold(
        &self,
        weighed: &Weighed<'_, '_>,
        meter: &Meter,
        point: Point,
        prose: Option<&Prose>,
    ) -> Result<(String, Plan, Handle), Halt> {
        let apply = |weighed: &Weighed<'_, '_>, point: Point| {
            let plan = self.plan_with(weighed, meter, point, prose)?;
            Ok((
                weighed.request.apply(&plan, meter.lineage()),
                plan,
                Handle::of(weighed.prefixes[point.at]),
            ))
        };
        match self.unfold(weighed, point.at)? {
            Some((text, at)) => apply(
                &Weighed::new(&Request::parse(&text, Some(weighed.request.format))?, meter),
                Point { at, ..point },
            ),
            None => apply(weighed, point),
        }
    }
}

fn tokens_in(segment: Segment, weighed: &Weighed<'_, '_>, meter: &Meter) -> usize {
    let mut head = weighed.request.conversation.clone();
    head.messages.truncate(head.head());
    entries(&head, meter)
        .iter()
        .filter(|entry| entry.segment == segment)
        .map(|entry| entry.cost.bound)
        .sum()
}

fn too_large(weighed: &Weighed<'_, '_>, meter: &Meter, point: Point) -> Error {
    let tools = tokens_in(Segment::ToolDefinitions, weighed, meter);
    let parts = [
        ("system prompt", weighed.fixed.saturating_sub(tools)),
        ("tool definitions", tools),
        ("pinned messages", point.pinned - weighed.fixed),
        ("the smallest fold", MIN_ROOM),
    ];
    let parts: Vec<_> = parts.into_iter().filter(|(_, tokens)| *tokens > 0).collect();
    Error::TooLarge { budget: point.budget, needed: parts.iter().map(|part| part.1).sum(), parts }
}
