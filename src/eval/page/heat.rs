//! The needle heat maps: length against depth, one for each condition.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use serde_json::{Value, json};

#[derive(Deserialize)]
pub(super) struct Row {
    compactor: String,
    folds: usize,
    history: String,
    length: usize,
    depth: f64,
    outcome: String,
}

pub(super) fn maps(rows: &[Row]) -> Vec<Value> {
    let same = |a: &Row, b: &Row| {
        (&a.compactor, a.folds, &a.history) == (&b.compactor, b.folds, &b.history)
    };
    rows.chunk_by(same).map(map).collect()
}

fn map(rows: &[Row]) -> Value {
    let mut cells: BTreeMap<usize, BTreeMap<usize, Vec<&str>>> = BTreeMap::new();
    for row in rows {
        let by_length = cells.entry((row.depth * 100.0).round() as usize).or_default();
        by_length.entry(row.length).or_default().push(&row.outcome);
    }
    let lengths: BTreeSet<_> = rows.iter().map(|row| row.length).collect();
    let cell = |outcomes: &Vec<&str>| {
        let share = |name| {
            outcomes.iter().filter(|outcome| **outcome == name).count() as f64
                / outcomes.len() as f64
        };
        json!({ "needles": outcomes.len(), "in_context": share("in_context"), "retrievable": share("retrievable") })
    };
    let depths = cells.iter().map(|(depth, by_length)| {
        let cells: Vec<_> = lengths.iter().map(|length| by_length.get(length).map(cell)).collect();
        json!({ "depth": depth, "cells": cells })
    });
    let Row { compactor, folds, history, .. } = &rows[0];
    json!({
        "compactor": compactor,
        "folds": folds,
        "history": history,
        "lengths": lengths,
        "depths": depths.collect::<Vec<_>>(),
    })
}
