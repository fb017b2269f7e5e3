//! Applies a plan to a request's JSON.

use std::borrow::Cow;

use super::check::anthropic::{MAX_CACHE_MARKS, cache_marks, is_long_lived};
use super::{Format, Request, anthropic, chat, gemini, responses};
use crate::conversation::{Content, Cut, Lineage, Message, Part, Plan, Role, Thinking};
use crate::json::{Document, Object, Splices, Value, array, quote};

const BINDING_BETA: &str = "thinking-binding-controls-2026-08-01";
const UPDATE: &str = "configuration_update";

impl<'a> Request<'a> {
    /// The request as `plan` would have it.
    pub fn apply(&self, plan: &Plan, model: Lineage) -> String {
        let format = self.format;
        let (head, history) = self.conversation.messages.split_at(self.conversation.head());
        // Where a turn must open with thinking, what came after the fold cannot be stripped.
        let required = self.conversation.options.thinking == Thinking::Required;
        let stale = if required { plan.point } else { plan.made_at.max(plan.point) };
        let keep = |&at: &usize| {
            let cuts = plan.cuts.iter().filter(|cut| cut.message == at);
            edit(history.get(at)?, format, format == Format::Anthropic && at < stale, cuts)
        };
        let mut messages: Vec<Cow<str>> = head.iter().map(|message| message.raw.into()).collect();
        messages.extend(plan.before.iter().filter_map(keep));
        match format {
            _ if plan.record.is_empty() => {}
            Format::Anthropic => messages.push(self.marked_record(plan, history).into()),
            _ => messages.push(format.user_text(&plan.record).into()),
        }
        let later = plan.after.iter().copied().chain(plan.recent..history.len());
        // A fold that ends inside a tool loop has stripped the thinking that opened it.
        let spoken = |&at: &usize| {
            at < plan.point && history.get(at).is_some_and(|message| message.role != Role::System)
        };
        let turn_at =
            later.clone().rfind(spoken).filter(|&at| required && history[at].has_result());
        // OpenAI refuses two updates in a row, which they become when what parted them goes.
        let is_update = |message: &Message| {
            message.has(|it| matches!(it, Content::Other { kind, .. } if kind == UPDATE))
        };
        let mut follows_update = false;
        for at in later {
            let updates = history.get(at).is_some_and(is_update);
            if std::mem::replace(&mut follows_update, updates) && updates {
                messages.push(format.user_text(Plan::NEW_TURN).into());
            }
            messages.extend(keep(&at));
            if turn_at == Some(at) {
                messages.push(format.user_text(Plan::NEW_TURN).into());
            }
        }
        let mut splices = self.splice(messages);
        let unproven = history.iter().take(plan.made_at).skip(stale).any(Message::has_thinking);
        let thinking = self.root().get("thinking");
        if unproven && model.binds_thinking() && !thinking.get("block_binding").exists() {
            splices.add_field(
                thinking.raw(),
                "block_binding",
                r#"{"prefix_mismatch_behavior":"drop_block"}"#,
            );
        }
        splices.finish()
    }

    /// The headers that the request's own fields call for.
    pub fn headers(&self) -> Vec<(&'static str, &'static str)> {
        let binds = self.root().get("thinking").get("block_binding").exists();
        binds.then_some(("anthropic-beta", BINDING_BETA)).into_iter().collect()
    }

    /// The record as a message that ends with a cache mark, if one is left to take.
    fn marked_record(&self, plan: &Plan, history: &[Message<'a>]) -> String {
        let root = self.root();
        let holder = |mark: Value| {
            let start = mark.raw().as_ptr();
            let at =
                history.partition_point(|message| message.raw.as_ptr() <= start).checked_sub(1)?;
            history[at].raw.as_bytes().as_ptr_range().contains(&start).then_some(at)
        };
        let (mut kept, mut long) = (0, false);
        for mark in cache_marks(root) {
            let (stays, follows) = match holder(mark) {
                Some(at) if at >= plan.recent || plan.after.contains(&at) => (true, true),
                Some(at) => (plan.before.contains(&at), false),
                None => (true, std::ptr::eq(mark.raw(), root.raw())),
            };
            kept += usize::from(stays);
            // Long-lived marks must come first, so this one is long-lived if any after it is.
            long |= follows && is_long_lived(mark);
        }
        let control = Object::typed("ephemeral").maybe("ttl", long.then_some("\"1h\"")).end();
        let block = Object::typed("text")
            .str("text", &plan.record)
            .maybe("cache_control", (kept < MAX_CACHE_MARKS).then_some(control));
        Object::new().str("role", "user").raw("content", array([block.end()])).end()
    }
}

/// One message with its cuts made and, if asked, without what is bound to the earlier prefix: its
/// thinking, and citations by number. `None` if nothing is left.
fn edit<'a, 'c>(
    message: &Message<'a>,
    format: Format,
    strip: bool,
    cuts: impl Iterator<Item = &'c Cut>,
) -> Option<Cow<'a, str>> {
    let mut cuts = cuts.peekable();
    if message.raw.is_empty() {
        // Only a request whose whole input is one string has a message without JSON.
        let cut = cuts.next().map(|cut| format.user_text(&cut.text));
        return Some(cut.unwrap_or_else(|| format.write(message).concat()).into());
    }
    let stale = |part: &&Part| strip && matches!(part.content, Content::Thinking { .. });
    let stripped = message.parts.iter().filter(stale).count();
    let citations: Vec<_> =
        message.parts.iter().filter(|_| strip).filter_map(numbered_citations).collect();
    if stripped == 0 && citations.is_empty() && cuts.peek().is_none() {
        return Some(message.raw.into());
    }
    if stripped == message.parts.len() {
        return None;
    }
    let mut splices = Splices::new(message.raw);
    message.parts.iter().filter(stale).for_each(|part| splices.remove(part.raw));
    citations.into_iter().for_each(|list| splices.replace(list, "null".into()));
    let leaves: Vec<_> = message.leaves().collect();
    for (cut, part) in cuts.filter_map(|cut| Some((cut, *leaves.get(cut.leaf)?))) {
        let in_result = || !message.parts.iter().any(|top| std::ptr::eq(top, part));
        match (part.slot, format) {
            // A function response's extra parts can only be media; its text carries the mark.
            ("", Format::Gemini) if in_result() => splices.remove(part.raw),
            ("", _) => {
                let write = [
                    anthropic::write_block,
                    chat::write_block,
                    responses::write_block,
                    gemini::write_part,
                ][format as usize];
                splices.replace(part.raw, write(&Part::text(&*cut.text)).unwrap_or_default());
            }
            (slot, _) if slot.starts_with('"') => splices.replace(slot, quote(&cut.text)),
            (slot, _) => splices.replace(slot, Object::new().str("output", &cut.text).end()),
        }
    }
    Some(splices.finish().into())
}

/// A text's citations, if they name a source by its place in the request.
fn numbered_citations<'a>(part: &Part<'a>) -> Option<&'a str> {
    let by_number = |side: &&str| {
        side.contains("\"document_index\"") || side.contains("\"search_result_index\"")
    };
    part.beside_slot().into_iter().find(by_number)?;
    Some(Document::parse(part.raw).ok()?.root().get("citations").raw())
}
