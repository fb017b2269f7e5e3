//! Retention against cost: one panel for each measure.

use serde::Deserialize;
use serde_json::{Value, json};

use super::axis::{COLOURS, tenth};

const WIDTH: f64 = 250.0;
const HEIGHT: f64 = 220.0;

type Measure = fn(&Point) -> Option<f64>;

#[derive(Deserialize)]
pub(super) struct Point {
    compactor: String,
    budget: usize,
    later_terms: Option<f64>,
    later_lines: Option<f64>,
    user_words: Option<f64>,
    cost: Option<f64>,
    mean_tokens: usize,
}

pub(super) fn chart(points: &[Point]) -> Option<Value> {
    let priced = || {
        points.iter().filter_map(|point| {
            Some((point, point.cost.filter(|cost| (1.0..1e12).contains(cost))?))
        })
    };
    // Costs span a decade, so their axis doubles at each tick.
    let octaves = || priced().map(|(_, cost)| (cost / 1000.0).log2());
    let (low, high) =
        (octaves().reduce(f64::min)?.floor(), octaves().reduce(f64::max)?.floor() + 1.0);
    let x = |cost: f64| tenth(((cost / 1000.0).log2() - low) / (high - low) * WIDTH);
    let costs = (low as i32..=high as i32).map(|octave| 1000.0 * 2f64.powi(octave));
    let x_ticks: Vec<_> = costs.map(|cost| json!({ "at": x(cost), "value": cost })).collect();

    let (mut series, mut families) = (Vec::<&str>::new(), Vec::new());
    for (point, _) in priced() {
        if !series.contains(&&*point.compactor) {
            series.push(&point.compactor);
        }
        if !families.contains(&family(&point.compactor)) {
            families.push(family(&point.compactor));
        }
    }
    let legend = series.iter().map(|&name| {
        let colour = families.iter().position(|known| *known == family(name)).unwrap_or(0);
        let over = priced().any(|(point, _)| point.compactor == name && point.mean_tokens > point.budget);
        json!({ "name": name, "colour": COLOURS[colour % COLOURS.len()], "hollow": name != family(name), "over": over })
    });
    let measures: [(&str, Measure); 3] = [
        ("Paths and names that it used later", |point| point.later_terms),
        ("Whole lines that it used later", |point| point.later_lines),
        ("The user's messages", |point| point.user_words),
    ];
    let panels = measures.map(|(title, share)| {
        let least = priced().filter_map(|(point, _)| share(point)).fold(1.0, f64::min);
        let floor = if least < 0.5 { 0.0 } else { 0.5 };
        let y = |share: f64| tenth((1.0 - share) / (1.0 - floor) * HEIGHT);
        let shares = (0..=5).map(|step| floor + (1.0 - floor) * f64::from(step) / 5.0);
        let dots = |name: &&str| {
            let own = priced().filter(|(point, _)| point.compactor == *name);
            let dot = |(point, cost): (&Point, f64)| {
                Some(json!({ "x": x(cost), "y": y(share(point)?), "share": share(point), "cost": cost, "budget": point.budget }))
            };
            own.filter_map(dot).collect::<Vec<_>>()
        };
        json!({
            "title": title,
            "y_ticks": shares.map(|share| json!({ "at": y(share), "value": share })).collect::<Vec<_>>(),
            "series": series.iter().map(dots).collect::<Vec<_>>(),
        })
    });
    Some(json!({
        "width": WIDTH,
        "height": HEIGHT,
        "x_ticks": x_ticks,
        "panels": panels,
        "legend": legend.collect::<Vec<_>>(),
    }))
}

/// A compactor and its steady form share a colour.
fn family(name: &str) -> &str {
    name.trim_end_matches(", steady")
}
