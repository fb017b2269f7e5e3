//! Decides which files are worth a parse, and what each of their lines is worth.

use std::collections::BTreeMap;

use foldhash::HashMap;
use rayon::prelude::*;

use super::scan::{File, Name, id};
use super::walk;
use crate::search::IndexBuilder;
use crate::slice::outline::{self, Role};
use crate::slice::query::{Asked, Query};
use crate::slice::{Document, syntax::Language};

/// About what one line of an outline costs, and one path.
const LINE_TOKENS: usize = 12;
/// The bytes of code that are parsed for each token of the budget. The best files come first, and
/// those past the allowance are outlined by their layout.
const PARSED_BYTES: usize = 256;
/// A line is cut after this many bytes.
const LINE_BYTES: usize = 160;
/// Folders and parts of file names that mark code as not the project's main work.
#[rustfmt::skip]
const ASIDE: [&str; 14] = [
    "test", "tests", "testdata", "spec", "fixtures", "examples", "benches", "vendor", "vendored",
    "third", "generated", "min", "dist", "mocks",
];

/// Something to show of one file: numbered lines, or with none its path alone.
pub(super) struct Entry {
    pub file: usize,
    pub lines: Vec<(usize, String)>,
    pub value: f32,
}

/// How far the query asks for a definition called `name`.
pub(super) fn wanted(query: &Query, name: &str) -> f32 {
    let by_name = match query.asks_for(name) {
        Asked::No | Asked::Perhaps => 0.0,
        Asked::InOtherCase | Asked::InPart => 1.0,
        Asked::Exactly => 2.0,
    };
    by_name + query.overlap(name) / 2.0
}

/// Sets each file's standing and relevance.
pub(super) fn weigh(repositories: &mut [Vec<File>], query: &str) {
    let several = repositories.iter().filter(|files| !files.is_empty()).count() > 1;
    for files in repositories.iter_mut() {
        // Each repository gets a say, however much more the names of a larger one are used.
        let most = files
            .iter()
            .flat_map(|file| &file.names)
            .map(|name| name.references)
            .fold(1.0, f32::max);
        let scale = if several { most.powf(-0.4) } else { 1.0 };
        for file in files {
            let label = file
                .label
                .to_lowercase()
                .replace("site-packages", "vendor")
                .replace("node_modules", "vendor");
            let is_aside = label.split(['/', '.', '_', '-']).any(|part| ASIDE.contains(&part));
            file.standing = if is_aside { scale / 5.0 } else { scale };
        }
    }
    if query.is_empty() {
        return;
    }
    let mut files: Vec<_> = repositories.iter_mut().flatten().collect();
    let mut index = IndexBuilder::new([3.0, 1.0, 1.0]);
    for file in &files {
        let lengths = [file.label.len(), file.names.len(), file.size];
        index.add_excerpt([&file.label, &file.matches[0], &file.matches[1]], lengths);
    }
    let found = index.build().search(query, usize::MAX);
    for file in &found {
        files[file.document].relevance = file.score / found[0].score;
    }
}

/// What a definition is worth. A match with the query outweighs any number of references.
fn value(file: &File, references: f32, wanted: f32) -> f32 {
    let used = (references + 0.1).sqrt();
    let matching =
        file.relevance.powi(4) * (0.05 + wanted) + wanted.floor() * file.relevance.max(0.5);
    file.standing * used + 1000.0 * file.standing.sqrt() * matching * (1.0 + used.ln_1p() / 4.0)
}

/// Puts a file's values in order and discounts the later ones, so that no file fills the map.
fn discounted(mut entries: Vec<Entry>) -> Vec<Entry> {
    sort(&mut entries);
    for (rank, entry) in entries.iter_mut().enumerate() {
        entry.value /= 1.0 + rank as f32 / 8.0;
    }
    entries
}

/// Everything that might be shown, best first.
pub(super) fn entries(files: &[File], query: &Query, budget: usize) -> Vec<Entry> {
    let mut guesses = Vec::new();
    for (index, file) in
        files.iter().enumerate().filter(|(_, file)| file.is_code || file.relevance > 0.0)
    {
        let values = file.names.iter().map(|name| value(file, name.references, name.wanted));
        let own = values.chain([value(file, 0.0, 0.0)]);
        guesses.extend(discounted(
            own.map(|value| Entry { file: index, lines: Vec::new(), value }).collect(),
        ));
    }
    sort(&mut guesses);
    let (mut chosen, mut lines) = (BTreeMap::new(), 0);
    let mut allowance = budget.saturating_mul(PARSED_BYTES);
    for guess in guesses {
        chosen.entry(guess.file).or_insert_with(|| {
            let parse = allowance > 0;
            allowance = allowance.saturating_sub(files[guess.file].size);
            parse
        });
        lines += 1;
        if lines + chosen.len() > budget / LINE_TOKENS {
            break;
        }
    }

    let chosen = Vec::from_iter(chosen);
    let outline = |&(index, parse): &(usize, bool)| {
        discounted(of_file(index, &files[index], query, parse).unwrap_or_default())
    };
    let mut entries: Vec<_> = chosen.par_iter().with_max_len(1).flat_map_iter(outline).collect();
    entries.extend(files.iter().enumerate().map(|(index, file)| {
        let depth = file.label.matches('/').count() as f32;
        Entry {
            file: index,
            lines: Vec::new(),
            value: value(file, 0.0, 0.0) * 1.5 / (1.0 + depth / 8.0),
        }
    }));
    sort(&mut entries);
    entries
}

fn sort(entries: &mut [Entry]) {
    entries.sort_by(|a, b| b.value.total_cmp(&a.value));
}

/// One file's entries: the heads of its definitions, and its lines that match best.
fn of_file(index: usize, file: &File, query: &Query, parse: bool) -> Option<Vec<Entry>> {
    let document = Document::new(walk::read(&file.path, true).ok()??);
    let line = |at: usize| {
        let text = document.get(&document.row_around(at)).trim_end();
        let cut = text.floor_char_boundary(LINE_BYTES);
        let mark = if cut < text.len() { "[…]" } else { "" };
        (document.line_index(at) + 1, format!("{}{mark}", &text[..cut]))
    };
    let extension = file.path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
    let outline = match file.is_code {
        true => outline::of_code(
            &document,
            Language::of_file(&extension, document.text()).filter(|_| parse),
        ),
        false => outline::Outline::new(Vec::new()),
    };
    let heads = |at| outline.lineage(at).map(|outer| line(outline.definitions[outer].name.start));
    let mut entries = Vec::new();
    for (rank, hit) in query.find(&document, 0).iter().take(3).enumerate() {
        let mut lines: Vec<_> = heads(outline.around(hit.at)).collect();
        lines.insert(0, line(hit.at));
        lines.dedup_by_key(|(number, _)| *number);
        entries.push(Entry {
            file: index,
            lines,
            value: value(file, 0.0, 0.3 / (1 + rank) as f32),
        });
    }
    let names: HashMap<u64, &Name> = file.names.iter().map(|name| (name.id, name)).collect();
    for (at, found) in outline.definitions.iter().enumerate() {
        let name = document.get(&found.name);
        let references = names.get(&id(name)).map_or(0.0, |name| name.references);

        let is_local =
            found.parent.is_some_and(|outer| outline.definitions[outer].role == Role::Function);
        // An `impl` block repeats its type's name, and comes along with its members anyway.
        let is_block = document.get(&found.head).starts_with("impl") || ASIDE.contains(&name);
        let is_minor = is_local || is_block || found.role == Role::Value || name.starts_with('_');
        let weight = if is_minor { 0.4 } else { 1.0 } / (1.0 + found.depth as f32 / 4.0);
        let lines = heads(Some(at)).collect();
        entries.push(Entry {
            file: index,
            lines,
            value: value(file, references, wanted(query, name)) * weight,
        });
    }
    Some(entries)
}
