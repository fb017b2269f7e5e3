//! Finds the history or the text that a handle names.

use super::{Error, Window};
use crate::conversation::{Handle, Hasher, Stamp, chain};
use crate::recall::Recall;
use crate::wire::{Format, Request};

impl Window {
    /// Returns originals, from the history in `request` or from the archive. `request` may be the
    /// whole history or a fitted one; a search covers that conversation and no other.
    pub fn recall(&self, request: &str, recall: &Recall) -> Result<String, Error> {
        self.with_request(request, |_, request, _| {
            let (conversation, format) = (&request.conversation, request.format);
            let history = &conversation.messages[conversation.head()..];
            let prefixes = chain(format.name(), history.iter().map(Hasher::message));
            let counter = self.meter(conversation.model.as_deref(), format).counter;
            let answer = |end: usize| {
                recall.answer(&history[..end], format, Handle::of(prefixes[end]), &*counter)
            };
            let Some(handle) = recall.handle else {
                let folded = Stamp::find(history).map(|(_, stamp)| stamp.handle);
                return match folded.map(|handle| {
                    self.recall_archived(&Recall { handle: Some(handle), ..recall.clone() })
                }) {
                    None | Some(Err(Error::NotFound(_))) => {
                        Ok(answer(history.len()).unwrap_or_default())
                    }
                    Some(archived) => archived,
                };
            };
            match prefixes.iter().position(|&prefix| Handle::of(prefix) == handle.whole()) {
                Some(end) => answer(end).ok_or(Error::NotFound(handle)),
                None => self.recall_archived(recall),
            }
        })
    }

    /// Returns the originals behind the handle in `recall`, from the archive alone.
    pub fn recall_archived(&self, recall: &Recall) -> Result<String, Error> {
        let handle = recall.handle.ok_or_else(|| {
            Error::Settings("a search of the archive needs the handle of a fold".into())
        })?;
        let attached = self
            .settings
            .attachments
            .iter()
            .find(|attachment| Handle::of_text(&attachment.text) == handle);
        let answer = match self.originals(handle)? {
            Some((format, list)) => {
                let history = Request::parse(&list, Some(format))?.conversation.messages;
                recall.answer(&history, format, handle.whole(), &*self.meter(None, format).counter)
            }
            None => {
                let text =
                    self.store.text(handle)?.or(attached.map(|attachment| attachment.text.clone()));
                text.map(|text| {
                    recall.excerpt(&text, &*self.meter(None, Format::OpenAiChat).counter)
                })
            }
        };
        answer.ok_or(Error::NotFound(handle))
    }

    /// Answers the model's call of [`Recall::tool`]. `request` is the one that the model replied
    /// to, fitted or not. Either way the text is for the model; an `Err` is an error result.
    pub fn recall_tool(&self, request: &str, arguments: &str) -> Result<String, String> {
        self.recall(request, &Recall::from_arguments(arguments)?).map_err(|error| error.to_string())
    }
}
