//! Axes and colours for the charts.

/// Colours that stay apart for most kinds of colour vision.
pub(super) const COLOURS: [&str; 14] = [
    "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#332288", "#882255",
    "#999933", "#88ccaa", "#aa4499", "#664422", "#222222", "#bbbbbb",
];

/// Round values from 0 to at least `most`, about five of them.
pub(super) fn ticks(most: f64) -> Vec<f64> {
    let rough = most.max(5.0) / 5.0;
    let unit = 10f64.powf(rough.log10().floor());
    let step =
        [1.0, 2.0, 5.0].into_iter().find(|times| times * unit >= rough).unwrap_or(10.0) * unit;
    (0..=(most / step).ceil().max(1.0) as usize).map(|at| at as f64 * step).collect()
}

/// A number of tokens as sizes are written: 950, 4.2k, 128k, 1m.
pub(super) fn short(number: f64) -> String {
    let (scaled, suffix) = match number {
        1e6.. => (number / 1e6, "m"),
        1e3.. => (number / 1e3, "k"),
        _ => (number.round(), ""),
    };
    format!("{}{suffix}", tenth(scaled))
}

/// Rounds a coordinate, to keep pictures small.
pub(super) fn tenth(value: f64) -> f64 {
    (value * 10.0).round() / 10.0
}
