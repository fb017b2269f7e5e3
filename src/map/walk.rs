//! Lists and reads the files of a tree.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::mpsc;

use ignore::{WalkBuilder, WalkState};

use super::Filter;

/// Only this much of a file is read.
const LARGEST: u64 = 4 << 20;
/// How much of a file is looked at to tell whether it is binary.
const SNIFF: u64 = 4096;

/// Outside git, a folder with one of these counts as a repository.
const MANIFESTS: [&str; 4] = ["Cargo.toml", "go.mod", "package.json", "pyproject.toml"];

/// The files under `root` in path order, grouped by repository, and what could not be listed.
pub(super) fn repositories(root: &Path, allow: &Filter) -> (Vec<Vec<PathBuf>>, Vec<String>) {
    let is_repository = |folder: &Path| folder.join(".git").exists();
    // Inside a repository git's rules hold. In a plain folder, ignore files count from there down.
    let in_repository = root.canonicalize().is_ok_and(|root| root.ancestors().any(is_repository));
    let is_package = |folder: &Path| MANIFESTS.iter().any(|name| folder.join(name).exists());
    let mut builder = WalkBuilder::new(root);
    builder.require_git(in_repository).parents(in_repository).git_global(false);
    let (sender, found) = mpsc::channel();
    builder.build_parallel().run(|| {
        Box::new(|entry| {
            if entry.as_ref().is_ok_and(|entry| entry.depth() > 0 && !allow(entry.path())) {
                return WalkState::Skip;
            }
            let _ = sender.send(entry);
            WalkState::Continue
        })
    });

    let (mut files, mut errors) = (Vec::new(), Vec::new());
    let mut groups = BTreeMap::from([(root.to_owned(), Vec::new())]);
    for entry in found.try_iter() {
        match entry {
            Ok(entry) if entry.file_type().is_some_and(|kind| kind.is_file()) => {
                files.push(entry.into_path())
            }
            Ok(entry)
                if is_repository(entry.path()) || !in_repository && is_package(entry.path()) =>
            {
                drop(groups.insert(entry.into_path(), Vec::new()))
            }
            Ok(_) => {}
            Err(error) => errors.push(error.to_string()),
        }
    }
    files.sort_unstable_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
    for file in files {
        let home =
            file.ancestors().find(|folder| groups.contains_key(*folder)).unwrap_or(root).to_owned();
        groups.entry(home).or_default().push(file);
    }
    (groups.into_values().collect(), errors)
}

/// The text of a file, or only its start unless `whole`. `None` if it is binary.
pub(super) fn read(path: &Path, whole: bool) -> std::io::Result<Option<String>> {
    let text = |bytes: &[u8]| {
        Some(encoding_rs::UTF_8.decode(bytes).0.into_owned()).filter(|text| !text.contains('\0'))
    };
    let mut file = std::fs::File::open(path)?;
    let mut bytes = Vec::with_capacity(SNIFF as usize + 1);
    file.by_ref().take(SNIFF).read_to_end(&mut bytes)?;
    let start = text(&bytes);
    if !whole || start.is_none() || bytes.len() < SNIFF as usize {
        return Ok(start);
    }
    bytes.reserve(file.metadata()?.len().min(LARGEST) as usize);
    file.take(LARGEST - SNIFF).read_to_end(&mut bytes)?;
    Ok(text(&bytes))
}
