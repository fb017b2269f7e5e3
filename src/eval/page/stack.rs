//! A session's context over time, stacked by segment.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::axis::{COLOURS, tenth, ticks};
use crate::budget::Segment;
use crate::eval::Timeline;

const WIDTH: f64 = 760.0;
const HEIGHT: f64 = 300.0;

pub(super) fn chart(Timeline { session, budget, calls }: &Timeline) -> Value {
    let peak = calls.iter().map(|call| call.segments.values().sum::<usize>()).max().unwrap_or(0);
    let unrecorded = calls.first().and_then(|call| call.segments.get(&Segment::Unrecorded));
    let limit = budget.map(|budget| budget + unrecorded.unwrap_or(&0));
    let y_ticks = ticks(peak.max(limit.unwrap_or(0)) as f64);
    let top = y_ticks.last().copied().unwrap_or(1.0);
    let x = |call: f64| tenth(call / calls.len().max(1) as f64 * WIDTH);
    let y = |tokens: f64| tenth((1.0 - tokens / top) * HEIGHT);

    // What stays from call to call lies at the bottom.
    let present = calls.iter().flat_map(|call| call.segments.keys());
    let order = |&segment: &Segment| {
        (
            segment != Segment::Unrecorded,
            segment > Segment::Attachments && segment != Segment::Summary,
            segment,
        )
    };
    let mut heights = vec![0; calls.len()];
    let layer = |(_, _, segment): (bool, bool, Segment)| {
        // Each layer reaches down to the axis, and the lower ones are painted over it.
        let mut path = format!("M0 {HEIGHT}");
        for (at, (call, height)) in calls.iter().zip(&mut heights).enumerate() {
            *height += call.segments.get(&segment).unwrap_or(&0);
            path += &format!("V{}H{}", y(*height as f64), x(at as f64 + 1.0));
        }
        let last = calls.last().and_then(|call| call.segments.get(&segment)).unwrap_or(&0);
        let colour = COLOURS[segment as usize % COLOURS.len()];
        json!({ "name": segment, "colour": colour, "path": format!("{path}V{HEIGHT}Z"), "last": last })
    };
    let layers: Vec<_> =
        present.map(order).collect::<BTreeSet<_>>().into_iter().map(layer).collect();
    let folds = calls.iter().enumerate().filter(|(_, call)| call.folded);
    let x_ticks = ticks(calls.len() as f64).into_iter().filter(|&call| call <= calls.len() as f64);
    json!({
        "session": session,
        "budget": budget,
        "limit": limit.map(|limit| y(limit as f64)),
        "calls": calls.len(),
        "peak": peak,
        "width": WIDTH,
        "height": HEIGHT,
        "layers": layers,
        "folds": folds.map(|(at, _)| json!({ "at": x(at as f64), "call": at + 1 })).collect::<Vec<_>>(),
        "x_ticks": x_ticks.map(|call| json!({ "at": x(call), "value": call })).collect::<Vec<_>>(),
        "y_ticks": y_ticks.iter().map(|&value| json!({ "at": y(value), "value": value })).collect::<Vec<_>>(),
    })
}
