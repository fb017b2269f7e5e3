//! Spends the budget on ranked entries, and writes the map.

use std::collections::BTreeMap;
use std::fmt::Write;

use foldhash::{HashMap, HashSet};

use super::rank::Entry;
use super::scan::File;
use crate::tokens::Counter;

/// After this many entries in a row that do not fit, the map is full.
const PATIENCE: usize = 12;

/// The map's text and its count.
pub(super) fn fit(
    files: &[File],
    entries: Vec<Entry>,
    counter: &dyn Counter,
    budget: usize,
) -> (String, usize) {
    let closing = |shown: &HashSet<usize>| rest(files, shown, counter, budget / 12);
    let mut room = budget.saturating_sub(counter.count(&closing(&HashSet::default())));
    let (mut named, mut lines) = (HashSet::default(), HashSet::default());
    let (mut taken, mut refused) = (Vec::new(), 0);
    for mut entry in entries {
        entry.lines.retain(|(number, _)| !lines.contains(&(entry.file, *number)));
        let mut added = String::new();
        let label = Some(files[entry.file].label.as_str()).filter(|_| !named.contains(&entry.file));
        write_file(label, &entry.lines, &mut added);
        if let Some(cost) = counter.count_up_to(&added, room) {
            (room, refused) = (room - cost, 0);
            named.insert(entry.file);
            lines.extend(entry.lines.iter().map(|(number, _)| (entry.file, *number)));
            taken.push(entry);
        } else if refused == PATIENCE {
            break;
        } else {
            refused += 1;
        }
    }
    // Counts do not simply add, so the whole is counted again.
    let mut give_back = 1;
    loop {
        let text = write(files, &taken) + &closing(&taken.iter().map(|entry| entry.file).collect());
        match counter.count_up_to(&text, budget) {
            Some(tokens) => return (text, tokens),
            None if taken.is_empty() => return (String::new(), 0),
            None => taken.truncate(taken.len().saturating_sub(give_back)),
        }
        give_back *= 2;
    }
}

/// Files in the order of their best entries, and their lines in the order of the file.
fn write(files: &[File], entries: &[Entry]) -> String {
    let mut places = HashMap::default();
    let mut shown = BTreeMap::<_, BTreeMap<_, _>>::new();
    for (rank, entry) in entries.iter().enumerate() {
        let place = *places.entry(entry.file).or_insert(rank);
        shown.entry((place, entry.file)).or_default().extend(entry.lines.iter().cloned());
    }
    let mut out = String::new();
    for ((_, file), lines) in shown {
        write_file(Some(&files[file].label), &Vec::from_iter(lines), &mut out);
    }
    out
}

fn write_file(label: Option<&str>, lines: &[(usize, String)], out: &mut String) {
    out.extend(label.into_iter().flat_map(|label| [label, "\n"]));
    for (number, line) in lines {
        let _ = writeln!(out, "{number}\t{line}");
    }
}

/// A line that counts the files not shown, and in about `room` tokens says where most of them are.
fn rest(files: &[File], shown: &HashSet<usize>, counter: &dyn Counter, mut room: usize) -> String {
    // Folders that hold everything tell nothing apart.
    let first = files.first().map_or("", |file| &file.label);
    let holds_all = |&end: &usize| files.iter().all(|file| file.label.starts_with(&first[..end]));
    let shared =
        first.match_indices('/').map(|(at, _)| at + 1).take_while(holds_all).last().unwrap_or(0);
    let mut folders = BTreeMap::<&str, usize>::new();
    for (_, file) in files.iter().enumerate().filter(|(index, _)| !shown.contains(index)) {
        let end = file.label[shared..].find('/').map_or(shared, |at| shared + at + 1);
        *folders.entry(if end == 0 { "./" } else { &file.label[..end] }).or_default() += 1;
    }
    let mut out = match files.len() - shown.len() {
        0 => return String::new(),
        1 => "… 1 more file".to_owned(),
        hidden => format!("… {hidden} more files"),
    };
    let mut folders = Vec::from_iter(folders);
    folders.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
    for (index, (folder, count)) in folders.into_iter().enumerate() {
        let item = format!("{} {count} in {folder}", if index == 0 { ':' } else { ',' });
        let Some(cost) = counter.count_up_to(&item, room) else { break };
        room -= cost;
        out.push_str(&item);
    }
    out + "\n"
}
