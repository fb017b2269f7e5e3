//! Finds, without a parse, the names that files define and how much other files use them.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use super::walk;
use crate::search::words;
use crate::slice::query::Query;
use crate::slice::signature::{defined_name, is_compound};
use crate::slice::syntax::Language;

/// A name that more files than this define says nothing about any of them.
const DEFINERS: usize = 24;
/// What one sure reference adds. Whole numbers add up the same in any order.
const REFERENCE: u32 = 1000;

pub(super) struct File {
    pub path: PathBuf,
    /// The path inside the tree, as it is shown.
    pub label: String,
    pub is_code: bool,
    /// The number of bytes that were read.
    pub size: usize,
    pub names: Vec<Name>,
    /// The words that match the query: those that the file defines, and the others.
    pub matches: [String; 2],
    /// How far the file's place speaks for it, from 0 to 1.
    pub standing: f32,
    /// How well it matches the query, from 0 to 1.
    pub relevance: f32,
}

/// A name that a file defines.
pub(super) struct Name {
    pub id: u64,
    /// About how many other files use it.
    pub references: f32,
    /// How far the query asks for it.
    pub wanted: f32,
    is_distinctive: bool,
    /// Whether it is indented, like a method.
    is_member: bool,
}

/// The words of a file's code, and of its imports alone.
#[derive(Default)]
struct Uses {
    all: Vec<u64>,
    imported: HashSet<u64>,
}

pub(super) fn id(name: &str) -> u64 {
    xxhash_rust::xxh3::xxh3_64(name.as_bytes())
}

/// Scans the text files of one repository. Names in one say nothing about those in another.
pub(super) fn repository(
    root: &Path,
    paths: Vec<PathBuf>,
    query: &Query,
) -> (Vec<File>, Vec<String>) {
    let scanned: Vec<_> =
        paths.into_par_iter().filter_map(|path| file(root, path, query).transpose()).collect();
    let mut errors = Vec::new();
    let read = scanned.into_iter().filter_map(|file| file.map_err(|error| errors.push(error)).ok());
    let (mut files, uses): (Vec<_>, Vec<_>) = read.unzip();
    count_references(&mut files, &uses);
    (files, errors)
}

fn file(root: &Path, path: PathBuf, query: &Query) -> Result<Option<(File, Uses)>, String> {
    let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
    let is_code = Language::is_source(&extension);
    let text = walk::read(&path, is_code || !query.is_empty());
    let Some(text) = text.map_err(|error| format!("{}: {error}", path.display()))? else {
        return Ok(None);
    };
    let parts: Vec<_> = path
        .strip_prefix(root)
        .unwrap_or(&path)
        .iter()
        .map(|part| part.to_string_lossy())
        .collect();
    let label = parts.join("/").replace(char::is_control, "\u{fffd}");
    let matches = Default::default();
    let mut file = File {
        path,
        label,
        is_code,
        size: text.len(),
        names: Vec::new(),
        matches,
        standing: 1.0,
        relevance: 0.0,
    };

    let (mut uses, mut defined) = (Uses::default(), HashSet::default());
    let mut seen = HashSet::with_capacity_and_hasher(text.len() / 48, Default::default());
    for line in text.lines().filter(|_| is_code) {
        let code = line.trim_start();
        if code.starts_with("//") || code.starts_with("# ") || code.starts_with("* ") {
            continue;
        }
        if let Some(name) = defined_name(line).filter(|&name| defined.insert(name)) {
            let wanted = super::rank::wanted(query, name);
            if wanted > 0.0 {
                file.matches[0].extend([name, " "]);
            }
            file.names.push(Name {
                id: id(name),
                references: 0.0,
                wanted,
                is_member: code.len() < line.len(),
                is_distinctive: is_compound(name),
            });
        }
        let ids = || words(code).map(|(_, word)| id(word));
        if is_import(code) {
            uses.imported.extend(ids());
        }
        uses.all.extend(ids().filter(|&id| seen.insert(id)));
    }
    file.matches[1] = query.matching_words(&text);
    Ok(Some((file, uses)))
}

fn is_import(code: &str) -> bool {
    const OPENINGS: [&str; 8] =
        ["import ", "from ", "use ", "pub use ", "using ", "#include", "require", "} from "];
    let is_go_path = || code.starts_with('"') && code.ends_with('"') && !code.contains(' ');
    OPENINGS.iter().any(|opening| code.starts_with(opening))
        || is_go_path()
        || code.ends_with(';') && code.contains("= require(")
}

/// The word by which other files import this one.
fn module(path: &Path) -> u64 {
    let stem = path.file_stem().unwrap_or_default();
    let is_folder = ["__init__", "index", "mod", "lib"].iter().any(|name| stem == *name)
        || path.extension().is_some_and(|extension| extension == "go");
    let name =
        if is_folder { path.parent().and_then(Path::file_name).unwrap_or(stem) } else { stem };
    words(&name.to_string_lossy()).last().map_or(0, |(_, word)| id(word))
}

/// A use of a name counts in full if the user imports the file that defines it. Otherwise it
/// counts less, and next to nothing if the name is a plain word such as `read`.
fn count_references(files: &mut [File], uses: &[Uses]) {
    let mut definers = HashMap::<u64, Vec<(usize, usize, AtomicU32)>>::default();
    for (index, file) in files.iter().enumerate() {
        for (slot, name) in file.names.iter().enumerate() {
            definers.entry(name.id).or_default().push((index, slot, AtomicU32::new(0)));
        }
    }
    definers.retain(|_, definers| definers.len() <= DEFINERS);
    let modules: Vec<_> = files.iter().map(|file| module(&file.path)).collect();
    uses.par_iter().enumerate().for_each(|(user, uses)| {
        let used = uses.all.iter().filter_map(|id| definers.get(id));
        for definers in used.filter(|definers| definers.iter().all(|&(index, ..)| index != user)) {
            for (index, slot, credit) in definers {
                let share = match (
                    uses.imported.contains(&modules[*index]),
                    files[*index].names[*slot].is_distinctive,
                ) {
                    // Any object may have a method called `append`.
                    (true, false) if files[*index].names[*slot].is_member => REFERENCE / 20,
                    (true, _) => REFERENCE,
                    (false, true) => REFERENCE / 2 / definers.len() as u32,
                    (false, false) => REFERENCE / 100 / definers.len() as u32,
                };
                credit.fetch_add(share, Relaxed);
            }
        }
    });
    for (index, slot, credit) in definers.into_values().flatten() {
        files[index].names[slot].references = credit.into_inner() as f32 / REFERENCE as f32;
    }
}
