//! Undoes an earlier fold, for a host that keeps only the fitted history.

use std::borrow::Cow;

use foldhash::HashMap;

use super::fit::Weighed;
use super::{Error, Window};
use crate::conversation::{Content, Cut, Handle, Message, Part, Plan, Stamp, items};
use crate::json::array;
use crate::wire::{Format, Request};

impl Window {
    /// The archived history behind `handle`, as a bare list, and its format.
    pub(super) fn originals(&self, handle: Handle) -> Result<Option<(Format, String)>, Error> {
        Ok(self
            .store
            .history(handle)?
            .and_then(|(format, messages)| Some((format.parse().ok()?, array(messages)))))
    }

    /// The request with its originals put back, and where the fold point `point` is in it.
    /// `None` if it holds no fold, or if the originals are gone.
    pub(super) fn unfold(
        &self,
        weighed: &Weighed<'_, '_>,
        point: usize,
    ) -> Result<Option<(String, usize)>, Error> {
        let (request, history) = (weighed.request, weighed.history);
        let record = Stamp::find(&history[..point]);
        let mut lists = HashMap::default();
        let marks = history[..point].iter().filter_map(mark).map(Handle::whole);
        for handle in record.map(|(_, stamp)| stamp.handle).into_iter().chain(marks) {
            if !lists.contains_key(&handle)
                && let Some((_, list)) = self.originals(handle)?
            {
                lists.insert(handle, list);
            }
        }
        let parsed = lists.iter().filter_map(|(handle, list)| {
            Some((*handle, Request::parse(list, Some(request.format)).ok()?))
        });
        let archived: HashMap<_, _> =
            parsed.map(|(handle, list)| (handle, list.conversation.messages)).collect();
        let (replaced, first, kept) = match record {
            None if archived.is_empty() => return Ok(None),
            None => (&[][..], 0, 0),
            Some((at, Stamp { replaces: 0, .. })) => (&[][..], at + 1, 0),
            Some((at, stamp)) => match archived
                .get(&stamp.handle)
                .and_then(|messages| messages.get(..stamp.replaces))
            {
                Some(replaced) => (replaced, at + 1, stamp.kept),
                None => return Ok(None),
            },
        };
        let opens_turn = |message: &&Message<'_>| {
            message.parts.first().and_then(Part::as_text) == Some(Plan::NEW_TURN)
        };
        let stayed = history[first..point].iter().filter(|message| !opens_turn(message)).skip(kept);
        let restored: Vec<_> =
            stayed.map(|message| uncut(message, &archived).unwrap_or(message)).collect();
        let at = replaced.len() + restored.len();
        let head = &request.conversation.messages[..request.conversation.head()];
        let messages = head.iter().chain(replaced).chain(restored).chain(&history[point..]);
        Ok(Some((request.with_messages(messages.map(|message| Cow::from(message.raw))), at)))
    }
}

fn mark(message: &Message<'_>) -> Option<Handle> {
    message.leaves().filter_map(Part::as_text).find_map(Cut::handle)
}

/// The original of a message that was cut. It must answer the same calls, so that a mark which a
/// tool merely printed brings nothing in.
fn uncut<'m, 'a>(
    message: &Message<'_>,
    archived: &'m HashMap<Handle, Vec<Message<'a>>>,
) -> Option<&'m Message<'a>> {
    let handle = mark(message)?;
    let history = archived.get(&handle.whole())?;
    let (_, (at, _), _) = items(history).nth(handle.item?.checked_sub(1)?)?;
    let answers = |message: &Message<'_>| -> Vec<String> {
        let id = |part: &Part<'_>| match &part.content {
            Content::Result(result) => Some(format!("{} {}", result.id, result.name)),
            _ => None,
        };
        message.parts.iter().filter_map(id).collect()
    };
    Some(&history[at])
        .filter(|original| original.role == message.role && answers(original) == answers(message))
}
