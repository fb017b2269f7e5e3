//! Walks a history, and gives each part to the material by who said it.

use std::sync::OnceLock;

use foldhash::HashSet;

use super::documents::{Document, without_copies};
use super::material::{Kind, Material, Now, SAID, Words};
use super::{Fold, carried, dates};
use crate::budget::Segment;
use crate::conversation::{Calls, Content, Plan, Role, Stamp, Voice, is_expansion, items, voices};
use crate::slice::strip_colour;

impl<'f> Material<'f> {
    pub fn gather(fold: &Fold<'f>, plan: &Plan) -> Self {
        let history = fold.history;
        let mut material = Self::default();
        let calls = Calls::of(history);
        let kept: HashSet<usize> = plan.before.iter().chain(&plan.after).copied().collect();
        let cut: HashSet<usize> = plan.cuts.iter().map(|cut| cut.message).collect();
        let mut ages = vec![0; history.len()];
        for at in (1..history.len()).rev() {
            let replies =
                history[at].role == Role::Assistant && history[at - 1].role != Role::Assistant;
            ages[at - 1] = ages[at] + usize::from(replies);
        }
        let record = Stamp::find(history).map(|(at, _)| (at, 0));
        let mut reply = None;
        for (number, place @ (at, _), part) in items(history) {
            let stays = at >= plan.recent || kept.contains(&at);
            material.now = Now { item: Some(number), age: ages[at], stays, carried: false };
            match (&part.content, history[at].role) {
                (Content::Text(text), _) if Some(place) == record => {
                    carried::read(text, &mut material)
                }
                // What a cut left out is not in the request, and has its own mark.
                (Content::Text(_), role) if cut.contains(&at) && role != Role::User => {}
                (Content::Text(text), Role::Assistant) => {
                    reply = Some(material.quote(Segment::Assistant, SAID, Kind::Said, text))
                }
                (Content::Text(text), Role::System) => {
                    _ = material.quote(Segment::Host, "a system message said", Kind::Output, text)
                }
                (Content::Text(text), _) if part.is_document() => {
                    _ = material.quote(Segment::Host, "a document said", Kind::Output, text)
                }
                (Content::Text(text), Role::User) if is_expansion(&history[at], place.1) => {
                    material.instructions(text)
                }
                (Content::Text(text), Role::User) => {
                    reply
                        .take()
                        .into_iter()
                        .for_each(|group| material.groups[group].closes_turn = true);
                    material.user_role(text);
                }
                (Content::Result(result), _) => {
                    reply = None;
                    calls
                        .call(history, place)
                        .into_iter()
                        .for_each(|call| material.exchange(call, result, cut.contains(&at)));
                }
                (Content::Media(media), _) => {
                    let group = material.group(Segment::Host, "attached");
                    material.headline(group, format!("{}, not shown", media.mime));
                }
                (Content::Other { kind, .. }, _) if part.raw.len() < 4096 => {
                    _ = material.quote(Segment::ToolResults, kind, Kind::Output, part.raw)
                }
                _ => {}
            }
        }
        material.supersede(fold.documents);
        if material.plan_stays {
            material.steps.clear();
        }
        dates::assign(&mut material, fold.room);
        material
    }

    /// Outdates the history's copies of the files that `documents` give as they are now.
    fn supersede(&mut self, documents: &'f [Document]) {
        self.now = Now { stays: true, ..Now::default() };
        for (path, text) in
            documents.iter().filter_map(|document| Some((document.path.as_ref()?, &document.text)))
        {
            let file = self.file(path);
            self.add(file, Kind::Shown { whole: true }, text);
        }
        for (_, text) in &mut self.instructions {
            *text = without_copies(text, documents).into_owned().into();
        }
        self.instructions.retain(|(_, text)| !text.is_empty());
    }

    fn quote(&mut self, segment: Segment, name: &str, kind: Kind, text: &'f str) -> usize {
        let group = self.group(segment, name);
        self.add(group, kind, strip_colour(text));
        group
    }

    fn user_role(&mut self, text: &'f str) {
        for (voice, span) in voices(text) {
            match voice {
                Voice::User => self.typed(span),
                Voice::Instructions => self.instructions(span),
                Voice::Summary | Voice::Record => {
                    _ = self.quote(Segment::Summary, "an earlier summary said", Kind::Output, span)
                }
                Voice::Host => _ = self.quote(Segment::Host, "the host said", Kind::Output, span),
            }
        }
    }

    pub(super) fn typed(&mut self, text: &'f str) {
        self.holds_request = !self.now.stays;
        if !self.now.stays {
            self.words.push(Words {
                item: self.now.item,
                text,
                before_group: self.groups.len(),
                tokens: OnceLock::new(),
            });
        }
        self.quote(Segment::User, "", Kind::Typed, text);
    }

    pub(super) fn instructions(&mut self, text: &'f str) {
        // A host sends a new version under the same opening.
        fn opening(text: &str) -> &str {
            &text[..text.floor_char_boundary(text.find('\n').unwrap_or(usize::MAX).min(200))]
        }
        let is_wrapper = opening(text).starts_with("<system-");
        self.instructions.retain(|(_, earlier)| {
            if is_wrapper { *earlier != text } else { opening(earlier) != opening(text) }
        });
        if !self.now.stays {
            self.instructions.push((self.now.item, text.into()));
        }
    }
}
