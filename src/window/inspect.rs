//! The offline budget: a ledger for any input, and totals over many.

use std::collections::BTreeMap;

use foldhash::HashSet;
use serde::Serialize;

use super::Window;
use crate::budget::{Entry, Ledger, Model, Segment, entries};
use crate::conversation::{Hash, Hasher};
use crate::transcript::{Input, ModelCall, Source};
use crate::wire::{Format, Usage};

/// The account of one input.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// What the input is.
    pub source: Source,
    /// Its format, or the one that its host sends.
    pub format: Format,
    /// The folder that a session worked in.
    pub project: Option<String>,
    /// How many messages it holds.
    pub messages: usize,
    /// Where its tokens go. For a session this includes [`Segment::Unrecorded`].
    #[serde(flatten)]
    pub ledger: Ledger,
    /// What the provider reported over all calls of a session.
    pub billed: Spend,
    /// What was skipped in reading.
    pub notes: Vec<String>,
    #[serde(skip)]
    rows: Vec<Row>,
    #[serde(skip)]
    calls: Vec<ModelCall>,
}

/// One entry, with an id that its message's copies in other files share.
#[derive(Clone, Debug)]
struct Row {
    message: Hash,
    segment: Segment,
    tool: Option<String>,
    tokens: usize,
}

/// Tokens and money, added up.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Spend {
    /// Calls to a model.
    pub calls: usize,
    /// The input tokens of all calls, cached or not.
    pub input_tokens: usize,
    /// The part of those that was read from the cache.
    pub cached_tokens: usize,
    /// Their output tokens.
    pub output_tokens: usize,
    /// US dollars at list prices, for the models that the table lists. Input that was not read
    /// from the cache is taken to have been written to it.
    pub dollars: f64,
}

impl Spend {
    fn add(&mut self, call: &ModelCall) {
        let Usage { input, cached, output } = call.usage;
        self.calls += 1;
        self.input_tokens += input;
        self.cached_tokens += cached;
        self.output_tokens += output;
        if let Some(prices) = Model::guess(&call.model).prices() {
            let units = cached as f64 * prices.cache_read
                + input.saturating_sub(cached) as f64 * prices.cache_write;
            self.dollars += (units * prices.input + output as f64 * prices.output) / 1e6;
        }
    }
}

impl Window {
    /// Accounts for the tokens of `input`. With `previews`, the largest items show their first words.
    pub fn inspect(&self, input: &Input<'_>, previews: bool) -> Report {
        let (conversation, recording) = (input.conversation(), input.recording());
        let meter = self.meter(input.model(), input.format());
        let mut entries = entries(conversation, &meter);
        let calls = recording.map_or(&[][..], |recording| &recording.calls);
        // The first call has the least history, so its count says most about what is missing.
        if let Some((at, call)) = calls.iter().find_map(|call| Some((call.at?, call))) {
            let visible: usize = entries
                .iter()
                .filter(|entry| entry.message < Some(at))
                .map(|entry| entry.cost.tokens)
                .sum();
            let cost =
                crate::budget::Cost::with_margin(call.usage.input.saturating_sub(visible), 0.0);
            entries.push(Entry {
                message: None,
                segment: Segment::Unrecorded,
                cost,
                tool: None,
                path: None,
                part: None,
            });
        }
        let mut ledger = Ledger::new(conversation, &entries, &meter, input.format(), previews);
        ledger.reserved_output =
            self.settings.reserved(&meter.model, conversation.options.max_output);
        let file = conversation
            .messages
            .iter()
            .fold(meter.identity, |all, message| all.hash(Hasher::message(message)));
        let row = |entry: &Entry<'_>| {
            let recorded = || *recording?.ids.get(entry.message?)?;
            let message = recorded().unwrap_or(file.number(entry.message.map_or(0, |at| at + 1)).0);
            Row {
                message,
                segment: entry.segment,
                tool: entry.tool.map(Into::into),
                tokens: entry.cost.tokens,
            }
        };
        let mut billed = Spend::default();
        calls.iter().for_each(|call| billed.add(call));
        Report {
            source: input.source(),
            format: input.format(),
            project: recording.and_then(|recording| recording.project.clone()),
            messages: conversation.messages.len(),
            ledger,
            billed,
            notes: input.notes().to_vec(),
            rows: entries.iter().map(row).collect(),
            calls: calls.to_vec(),
        }
    }
}

/// The sum of many reports. A message or a call that several files hold counts once.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Totals {
    /// The sum of `segments`.
    pub total_tokens: usize,
    /// Tokens of history by segment.
    pub segments: BTreeMap<Segment, usize>,
    /// Tokens of history by project.
    pub projects: BTreeMap<String, usize>,
    /// Tokens of history by the model that they were counted for.
    pub models: BTreeMap<String, usize>,
    /// Tokens of definitions, calls and results by tool.
    pub tools: BTreeMap<String, usize>,
    /// What providers reported, by project.
    pub billed_by_project: BTreeMap<String, Spend>,
    /// What providers reported, by model.
    pub billed_by_model: BTreeMap<String, Spend>,
    #[serde(skip)]
    messages: HashSet<Hash>,
    #[serde(skip)]
    calls: HashSet<Hash>,
}

impl Totals {
    /// Adds what `report` holds that no earlier one did.
    pub fn add(&mut self, report: &Report) {
        let project = report.project.as_deref().unwrap_or("(none)");
        let mut added = 0;
        for row in
            report.rows.iter().filter(|row| row.tokens > 0 && !self.messages.contains(&row.message))
        {
            added += row.tokens;
            *self.segments.entry(row.segment).or_default() += row.tokens;
            if let Some(tool) = &row.tool {
                *self.tools.entry(tool.clone()).or_default() += row.tokens;
            }
        }
        self.messages.extend(report.rows.iter().map(|row| row.message));
        self.total_tokens += added;
        *self.projects.entry(project.into()).or_default() += added;
        *self.models.entry(report.ledger.model.clone()).or_default() += added;
        for call in report.calls.iter().filter(|call| !self.calls.contains(&call.id)) {
            self.billed_by_project.entry(project.into()).or_default().add(call);
            self.billed_by_model.entry(call.model.clone()).or_default().add(call);
        }
        self.calls.extend(report.calls.iter().map(|call| call.id));
    }
}
