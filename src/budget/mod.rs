//! What a request costs, and how a budget is shared out.

mod allocate;
mod framing;
mod ledger;
mod media;
mod memo;
mod meter;
mod model;
mod segment;

pub use allocate::{Claim, Limit, allocate};
pub(crate) use ledger::{Entry, entries, message_entries};
pub use ledger::{Item, Ledger, Reread};
pub(crate) use memo::Memo;
pub(crate) use meter::{Cost, Meter};
pub use model::{Capacity, Model, Prices};
pub use segment::{Segment, SegmentError};
