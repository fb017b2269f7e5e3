//! Says what became of a needle.

use serde::Serialize;

use super::needle::{Needle, Standing};
use crate::conversation::Role;
use crate::eval::compactor::Compactor;
use crate::eval::text::{self, holds};
use crate::wire::{Format, Request};

/// What became of a needle, judged by its exact words. A paraphrase counts as lost.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    /// All of its facts are in the fitted request.
    InContext,
    /// The rest of them came back from a search for its question.
    Retrievable,
    /// The fitted request holds the old value alone, so a model would not think to search.
    Stale,
    /// Neither the request nor a search has it.
    Lost,
}

/// A fitted request, as JSON, as the text that it shows, and as a transcript for a model to read.
pub(super) struct Context<'b> {
    body: &'b str,
    shown: String,
    transcript: String,
}

impl<'b> Context<'b> {
    pub fn new(body: &'b str, format: Format) -> Option<Self> {
        let conversation = Request::parse(body, Some(format)).ok()?.conversation;
        let mut transcript = String::new();
        for message in &conversation.messages {
            let speaker = match message.role {
                Role::System => "system",
                Role::Assistant => "assistant",
                Role::User if message.has_result() => "tool",
                Role::User => "user",
            };
            transcript +=
                &format!("[{speaker}]\n{}\n", text::of_messages(std::slice::from_ref(message)));
        }
        Some(Self { body, shown: text::of_request(&conversation), transcript })
    }

    pub fn outcome(&self, needle: &Needle, compactor: &mut dyn Compactor) -> Outcome {
        let shown = |text: &str| holds(&self.shown, text);
        if needle.said(Standing::Fact).all(shown) {
            return Outcome::InContext;
        }
        if needle.said(Standing::Stale).any(shown) {
            return Outcome::Stale;
        }
        // Each hop of a chain may use what the one before it said.
        let (mut query, mut found) = (needle.question.clone(), String::new());
        for fact in needle.said(Standing::Fact) {
            if !shown(fact) && !holds(&found, fact) {
                found += &compactor.search(self.body, &query).unwrap_or_default();
                if !holds(&found, fact) {
                    return Outcome::Lost;
                }
            }
            query = format!("{} {fact}", needle.question);
        }
        Outcome::Retrievable
    }

    /// What a model is sent. The question comes last, so that all questions share a cached prefix.
    pub fn prompt(&self, needle: &Needle) -> String {
        format!(
            "Below is the record of a working session.\n\n{}\nAnswer in one sentence, in the record's own words: {}",
            self.transcript, needle.question
        )
    }
}
