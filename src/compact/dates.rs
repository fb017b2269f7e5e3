//! Says how long ago each passage was, and which are too old to be read line by line.

use super::material::{Kind, Material};

/// About a thousand tokens.
const PAGE_BYTES: f32 = 4000.0;
/// A source is dormant once this many folds' worth of text has passed without a touch. Its inner
/// lines are then almost never picked, and valuing them would be most of the work of a long history.
const REACH: usize = 4;
const LEAST_ROOM: usize = 16_000;

/// `room` is the fold's, in tokens.
pub(super) fn assign(material: &mut Material<'_>, room: usize) {
    let horizon = (REACH * room.max(LEAST_ROOM) / 1000) as f32;
    let (mut pages, mut requests, mut touched) = (0.0, 0, vec![None; material.groups.len()]);
    for passage in material.passages.iter_mut().rev() {
        let is_old = *touched[passage.group].get_or_insert(pages) > horizon;
        let is_bulk = matches!(
            passage.kind,
            Kind::Shown { .. } | Kind::Written { .. } | Kind::Output | Kind::Input
        );
        passage.dormant = is_old && is_bulk && !passage.stays && !passage.carried;
        (passage.pages, passage.requests) = (pages, requests);
        pages += passage.text.len() as f32 / PAGE_BYTES;
        requests += usize::from(passage.kind == Kind::Typed);
    }
}
