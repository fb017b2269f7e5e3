//! Fits whole texts to their share: instructions, durable state and attachments.

use std::borrow::Cow;
use std::cmp::Reverse;

use super::Fold;
use super::material::Material;
use super::shares::Shares;
use crate::budget::{Claim, Limit, Segment, allocate};
use crate::conversation::Handle;
use crate::slice::Slicer;

/// The name of instructions that came in the history and not from a file.
pub(super) const FROM_HOST: &str = "sent by the host";
/// Enough tokens for the mark that a cut leaves.
const MARK_TOKENS: usize = 45;

/// A named text that every fold repeats.
#[derive(Clone, Debug)]
pub(crate) struct Document {
    pub name: String,
    /// [`Segment::Instructions`] or [`Segment::Attachments`].
    pub segment: Segment,
    /// Higher is served first within the segment.
    pub priority: i32,
    pub text: String,
    /// The file that it was read from. The history's own copies of that file are outdated.
    pub path: Option<String>,
    /// Ever shorter forms, each marked as such, to try before the text is sliced.
    pub shorter: Vec<String>,
}

impl Document {
    /// A line for each of `documents` with its handle, for a record that has no room to name them.
    pub fn index(documents: &[Self]) -> String {
        let line = |it: &Self| format!("{} {}\n", Handle::of_text(&it.text), it.name);
        documents.iter().map(line).collect()
    }
}

struct Claimant<'d> {
    name: &'d str,
    text: &'d str,
    shorter: &'d [String],
    handle: Handle,
    priority: i32,
}

/// A host's instruction text without its copies of the files that `documents` give afresh.
pub(super) fn without_copies<'t>(text: &'t str, documents: &[Document]) -> Cow<'t, str> {
    const SECTION: &str = "Contents of ";
    let paths = || documents.iter().filter_map(|document| document.path.as_deref());
    if let Some(rest) = text.strip_prefix("# AGENTS.md instructions for ") {
        // Codex joins every file from the repository's root down to this folder.
        let folder = rest.lines().next().unwrap_or_default();
        let is_joined = |path: &str| {
            path.rsplit_once("AGENTS.")
                .is_some_and(|(above, _)| format!("{folder}/").starts_with(above))
        };
        return if paths().any(is_joined) { "" } else { text }.into();
    }
    let is_copy = |line: &str| {
        paths().any(|path| {
            line[SECTION.len()..]
                .strip_prefix(path)
                .is_some_and(|rest| rest.starts_with([' ', ':']))
        })
    };
    let mut outdated = false;
    let current = text.split_inclusive('\n').filter(|line| {
        outdated = if line.starts_with(SECTION) {
            is_copy(line)
        } else {
            outdated && !line.starts_with("</system-")
        };
        !outdated
    });
    current.collect::<String>().into()
}

fn claimants<'d>(
    fold: &Fold<'d>,
    material: &'d Material<'_>,
    segment: Segment,
) -> Vec<Claimant<'d>> {
    let sent = material.instructions.iter().filter(|_| segment == Segment::Instructions).map(
        |(item, text)| {
            let handle = item.map_or(fold.handle, |item| fold.handle.item(item));
            Claimant { name: FROM_HOST, text, shorter: &[], handle, priority: 0 }
        },
    );
    let supplied =
        fold.documents.iter().filter(|document| document.segment == segment).map(|document| {
            let Document { name, text, shorter, priority, .. } = document;
            Claimant { name, text, shorter, handle: Handle::of_text(text), priority: *priority }
        });
    sent.chain(supplied).collect()
}

/// The tokens of the tags around a document, and of its text.
fn size(fold: &Fold<'_>, document: &Claimant<'_>) -> (usize, usize) {
    let counter = &fold.meter.counter;
    (
        counter.count(document.name) + 10,
        counter.count_up_to(document.text, fold.room).unwrap_or(fold.room),
    )
}

pub(super) fn want(fold: &Fold<'_>, material: &Material<'_>, segment: Segment) -> usize {
    claimants(fold, material, segment)
        .iter()
        .map(|document| size(fold, document))
        .map(|(tags, text)| tags + text)
        .sum()
}

/// Each document's name and text, and the tokens used. One with no room at all has no text.
pub(super) fn fit(
    fold: &Fold<'_>,
    material: &Material<'_>,
    shares: &Shares,
    slicer: &Slicer<'_>,
) -> (Vec<(String, Option<String>)>, usize) {
    let (mut fitted, mut used) = (Vec::new(), 0);
    for segment in [Segment::Instructions, Segment::Attachments] {
        let mut documents = claimants(fold, material, segment);
        let mut sizes: Vec<_> = documents.iter().map(|document| size(fold, document)).collect();
        // Nothing is sliced while any document, the least important first, has a shorter form.
        while sizes.iter().map(|(tags, text)| tags + text).sum::<usize>() > shares.of(segment)
            && let Some(at) = (0..documents.len())
                .filter(|&at| !documents[at].shorter.is_empty())
                .min_by_key(|&at| (documents[at].priority, Reverse(sizes[at])))
        {
            let document = &mut documents[at];
            (document.text, document.shorter) = (&document.shorter[0], &document.shorter[1..]);
            sizes[at] = size(fold, document);
        }
        let claim = |(document, (tags, text)): (&Claimant<'_>, &(usize, usize))| Claim {
            want: tags + text,
            limit: Limit { floor: tags + MARK_TOKENS, cap: None, priority: document.priority },
        };
        let mut claims: Vec<_> = documents.iter().zip(&sizes).map(claim).collect();
        // Room that is spread over too many documents would show none, so the last go without.
        let (mut order, mut left) = (Vec::from_iter(0..claims.len()), shares.of(segment));
        order.sort_by_key(|&at| Reverse(documents[at].priority));
        for at in order {
            match left.checked_sub(claims[at].want.min(claims[at].limit.floor)) {
                Some(rest) => left = rest,
                None => claims[at] = Claim::default(),
            }
        }
        for ((document, (tags, whole)), given) in
            documents.iter().zip(sizes).zip(allocate(shares.of(segment), &claims))
        {
            let room = given.saturating_sub(tags);
            let text = match room {
                _ if given >= tags + whole => Some(document.text.into()),
                MARK_TOKENS.. => Some(fold.cut(slicer, document.text, document.handle, room)),
                _ => None,
            };
            used += text.as_ref().map_or(0, |text| tags + fold.meter.counter.count(text));
            fitted.push((document.name.into(), text));
        }
    }
    (fitted, used)
}
