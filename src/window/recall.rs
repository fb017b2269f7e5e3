//! Archives originals, and finds them again by handle or by search.

use foldhash::HashSet;

use super::plan::originals;
use super::{Error, Window};
use crate::archive::Store;
use crate::conversation::{Handle, Hasher, Stamp, chain};
use crate::recall::{Readable, Recall, SEARCH_BUDGET, readable, search};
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
        let handle = recall
            .handle
            .ok_or_else(|| Error::Settings("a recall from the archive needs a handle".into()))?;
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

    /// Searches one `conversation` of the archive, or all in this window's scope. Each passage
    /// stands under its handle and its conversation's name. `budget` is 2,000 tokens by default.
    pub fn search_archive(
        &self,
        query: &str,
        conversation: Option<&str>,
        budget: Option<usize>,
    ) -> Result<String, Error> {
        let candidates = self.store.candidates(conversation, query)?;
        let shelf = match &candidates {
            None => self.store.shelf(conversation)?,
            Some(best) => (best.conversations.iter())
                .map(|name| self.store.shelf(Some(name)))
                .collect::<Result<Vec<_>, _>>()?
                .into_iter()
                .flatten()
                .collect(),
        };
        let wanted = |key: &String| candidates.as_ref().is_none_or(|best| best.keys.contains(key));
        // A conversation's earlier histories are mostly prefixes of its latest one.
        let (mut covered, mut found) = (HashSet::default(), Vec::new());
        for shelved in &shelf {
            let Ok(handle) = shelved.handle.parse::<Handle>() else { continue };
            let name = &*shelved.conversation;
            let conversation = Some(name);
            if shelved.messages == 0 && wanted(&Store::text_key(handle)) {
                let source = (&*shelved.title).into();
                let text = self.store.text(handle)?.unwrap_or_default().into();
                found.push(Readable { handle, message: 0, conversation, source, text });
            } else if shelved.messages > 0
                && !covered.contains(&(name, handle))
                && let Some((format, list)) = self.originals(handle)?
            {
                let history = Request::parse(&list, Some(format))?.conversation.messages;
                let prefixes = chain(format.name(), history.iter().map(Hasher::message));
                let is_read = |prefix| {
                    covered.insert((name, Handle::of(prefix)))
                        && wanted(&Store::message_key(&prefix))
                };
                let read: Vec<_> = prefixes[1..].iter().copied().map(is_read).collect();
                let items =
                    readable(&history, handle).into_iter().filter(|item| read[item.message]);
                found.extend(items.map(|Readable { handle, message, source, text, .. }| {
                    let (source, text) = (source.into_owned().into(), text.into_owned().into());
                    Readable { handle, message, conversation, source, text }
                }));
            }
        }
        let counter = self.meter(None, Format::OpenAiChat).counter;
        Ok(search(&found, query, budget.unwrap_or(SEARCH_BUDGET), &*counter))
    }

    /// Stores `text`, such as a tool's whole output, and returns its handle once it is durable.
    /// It is listed and pruned with `conversation`, and a search labels it with `source`.
    pub fn archive_text(
        &self,
        conversation: &str,
        source: &str,
        text: &str,
    ) -> Result<Handle, Error> {
        Ok(self.store.put_text(conversation, source, text)?)
    }

    /// Stores the history in `request`, and returns its handle once it is durable. Without a
    /// `conversation` it goes where a fold of it would.
    pub fn archive_history(
        &self,
        conversation: Option<&str>,
        request: &str,
    ) -> Result<Handle, Error> {
        self.with_request(request, |_, request, _| {
            let history = &request.conversation.messages[request.conversation.head()..];
            if history.is_empty() {
                return Err(Error::Settings("the request has no history to archive".into()));
            }
            let prefixes = chain(request.format.name(), history.iter().map(Hasher::message));
            let originals = originals(request.format, history, &prefixes);
            let name = conversation.map_or_else(|| originals.conversation(), Into::into);
            self.store.put(&name, &originals.entries(&name)?)?;
            Ok(Handle::of(prefixes[history.len()]))
        })
    }

    /// Answers the model's call of [`Recall::tool`]. `request` is the one that the model replied
    /// to, fitted or not. Either way the text is for the model; an `Err` is an error result.
    pub fn recall_tool(&self, request: &str, arguments: &str) -> Result<String, String> {
        self.recall(request, &Recall::from_arguments(arguments)?).map_err(|error| error.to_string())
    }
}
