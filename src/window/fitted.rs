//! The result of a fit.

use std::sync::OnceLock;

use super::corrections::Place;
use crate::archive::Correction;
use crate::budget::{Cost, Ledger, Meter, entries};
use crate::conversation::{Handle, Plan};
use crate::wire::{Format, Request};

/// A request that fits its budget and is valid for its provider.
pub struct Fitted {
    pub(super) body: String,
    pub(super) format: Format,
    pub(super) headers: Vec<(&'static str, &'static str)>,
    pub(super) notes: Vec<String>,
    pub(super) fold: Option<FoldInfo>,
    pub(crate) plan: Option<Plan>,
    pub(super) budget: usize,
    pub(super) reserved_output: usize,
    pub(super) before: Cost,
    pub(super) after: Cost,
    pub(super) meter: Meter,
    /// The end of the history as it came and as it goes, since a host may continue from either.
    pub(super) places: [Place; 2],
    /// The correction that holds for the next request.
    pub(super) correction: Correction,
    pub(super) ledger: OnceLock<Ledger>,
}

/// The fold that a fitted request holds.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct FoldInfo {
    /// Names the originals, up to the fold point.
    pub handle: Handle,
    /// How many folds the history as it came has needed, this one included.
    pub number: usize,
    /// How many messages the record stands for.
    pub replaced: usize,
    /// How many texts were cut in the messages that stay.
    pub cut: usize,
    /// Whether the fold point came after the model's last reply, so that the prefix has changed.
    pub is_new: bool,
}

impl Fitted {
    /// The request to send, as JSON.
    pub fn body(&self) -> &str {
        &self.body
    }

    /// The request to send, without a copy.
    pub fn into_body(self) -> String {
        self.body
    }

    /// The request's format.
    pub fn format(&self) -> Format {
        self.format
    }

    /// Headers to send with it, in addition to any that have the same name.
    pub fn headers(&self) -> &[(&'static str, &'static str)] {
        &self.headers
    }

    /// The request's tokens, as best they can be told.
    pub fn tokens(&self) -> usize {
        self.after.tokens
    }

    /// The tokens of the request as it came.
    pub fn original_tokens(&self) -> usize {
        self.before.tokens
    }

    /// The budget that it was fitted to, after the model's limits and any correction.
    pub fn budget(&self) -> usize {
        self.budget
    }

    /// The fold that it holds, if the history as it came needed one.
    pub fn fold(&self) -> Option<&FoldInfo> {
        self.fold.as_ref()
    }

    /// What the host should know: repairs, and originals that are gone.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// Where its tokens go. This is worked out on the first call.
    pub fn ledger(&self) -> &Ledger {
        self.ledger.get_or_init(|| {
            // The body was parsed once already, for its final count.
            let conversation = Request::parse(&self.body, Some(self.format))
                .map(|request| request.conversation)
                .unwrap_or_default();
            let ledger = Ledger::new(
                &conversation,
                &entries(&conversation, &self.meter),
                &self.meter,
                self.format,
                false,
            );
            Ledger { reserved_output: self.reserved_output, ..ledger }
        })
    }
}

impl std::fmt::Debug for Fitted {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Fitted")
            .field("tokens", &self.tokens())
            .field("fold", &self.fold)
            .finish_non_exhaustive()
    }
}
