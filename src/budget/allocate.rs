//! Shares a number of tokens among claims on it.

/// Bounds on what one claim or segment is given.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Limit {
    /// Given before any priority counts, as far as it is wanted.
    pub floor: usize,
    /// Never exceeded.
    pub cap: Option<usize>,
    /// Higher is served first, and equals share evenly.
    pub priority: i32,
}

/// A wish for tokens.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Claim {
    /// What the claim could use.
    pub want: usize,
    /// Its bounds.
    pub limit: Limit,
}

/// Shares `room` among `claims`: floors first, then the rest by priority. What one claim leaves
/// goes to the others, and the shares never add up to more than `room`.
///
/// ```
/// use ctxfold::budget::{Claim, Limit, allocate};
///
/// let ticket = Claim { want: 300, limit: Limit { priority: 1, ..Limit::default() } };
/// let notes = Claim { want: 900, limit: Limit { cap: Some(200), ..Limit::default() } };
/// let log = Claim { want: 5000, limit: Limit::default() };
/// assert_eq!(allocate(1000, &[ticket, notes, log]), [300, 200, 500]);
/// ```
pub fn allocate(mut room: usize, claims: &[Claim]) -> Vec<usize> {
    let mut given = vec![0; claims.len()];
    let most = |claim: &Claim| claim.want.min(claim.limit.cap.unwrap_or(usize::MAX));
    for floors in [true, false] {
        let lacks = |at: usize| {
            let claim = &claims[at];
            (if floors { most(claim).min(claim.limit.floor) } else { most(claim) }) - given[at]
        };
        let mut order: Vec<_> = (0..claims.len())
            .map(|at| (std::cmp::Reverse(claims[at].limit.priority), lacks(at), at))
            .collect();
        order.sort_unstable();
        for equals in order.chunk_by(|a, b| a.0 == b.0) {
            // The smallest first, so that what each leaves of an even share passes to the rest.
            for (served, &(_, lack, at)) in equals.iter().enumerate() {
                let share = lack.min(room / (equals.len() - served));
                given[at] += share;
                room -= share;
            }
        }
    }
    given
}
