//! Memory, the todo list and notes.

use std::path::{Path, PathBuf};

use globset::GlobBuilder;

use super::loader::{Loader, Origin, any_case, is_markdown};
use super::{Kind, Source, markdown, shrink};
use crate::gate::{absolute, resolved};

/// How much of its own MEMORY.md Claude Code loads.
const MEMORY_LINES: usize = 200;
const MEMORY_BYTES: usize = 25_000;
/// Claude Code cuts a longer name of a project's folder, and adds a hash.
const LONGEST_NAME: usize = 200;
/// Where in a project a MEMORY.md may stand.
const MEMORY_FOLDERS: [&str; 4] = ["", "memory", ".claude", ".claude/memory"];

/// The MEMORY.md that Claude Code keeps for this repository, if the user's files are read.
pub(super) fn auto_memory_file(loader: &Loader<'_>) -> Option<PathBuf> {
    let projects = loader.places.claude_dir()?.join("projects");
    if loader.state.settings.get("/autoMemoryEnabled") == false {
        return None;
    }
    let root = main_worktree(loader.repository().pop()?);
    let plain = |unit: u16| u8::try_from(unit).ok().filter(u8::is_ascii_alphanumeric);
    let units: Vec<_> = root.to_string_lossy().encode_utf16().collect();
    let name: String = units.iter().map(|&unit| plain(unit).map_or('-', char::from)).collect();
    let cut = name.get(..LONGEST_NAME).filter(|cut| cut.len() < name.len()).and_then(|cut| {
        let mut folders = projects.read_dir().ok()?.flatten();
        folders.find(|folder| folder.file_name().to_string_lossy().starts_with(cut))
    });
    Some(cut.map_or(projects.join(name), |folder| folder.path()).join("memory/MEMORY.md"))
}

/// A linked git worktree shares the memory of the one that it was made from. The link must hold
/// both ways, or a project could name another project's memory as its own.
fn main_worktree(root: PathBuf) -> PathBuf {
    let read = |path: &Path| crate::gate::read_text(path).ok().flatten();
    let main = || {
        let git = resolved(&root.join(read(&root.join(".git"))?.strip_prefix("gitdir:")?.trim()));
        let back = resolved(&git.join(read(&git.join("gitdir"))?.trim()));
        let main = git.ancestors().nth(3)?;
        (back == root.join(".git") && git.starts_with(main.join(".git"))).then(|| main.into())
    };
    main().unwrap_or(root.clone())
}

pub(super) fn auto_memory(loader: &mut Loader<'_>) {
    if let Some(path) = auto_memory_file(loader) {
        memory(loader, &path, Source::User);
    }
}

pub(super) fn project_memory_files(dir: &Path) -> Vec<PathBuf> {
    MEMORY_FOLDERS.iter().flat_map(|folder| any_case(&dir.join(folder), "MEMORY.md")).collect()
}

pub(super) fn project_memory(loader: &mut Loader<'_>) {
    for path in project_memory_files(&loader.dir) {
        memory(loader, &path, Source::Project);
    }
}

/// Loads a MEMORY.md, and those of its topic files that are in play.
fn memory(loader: &mut Loader<'_>, path: &Path, source: Source) {
    let folder = path.parent().unwrap_or(path);
    let origin = Origin(source, folder);
    let Some(text) = loader.read(path, origin) else { return };
    let room = match source {
        Source::User => {
            let lines = text.split_inclusive('\n').take(MEMORY_LINES);
            lines.map(str::len).sum::<usize>().min(MEMORY_BYTES)
        }
        _ => usize::MAX,
    };
    let start = shrink::start(loader, path, &text, room, "Claude Code reads no more");
    loader.add(Kind::Memory, source, path, &start, true);
    let topics = if folder.ends_with("memory") {
        loader.files(folder, origin, None, is_markdown)
    } else {
        let links = markdown::links(&text).into_iter().map(|link| absolute(&folder.join(link)));
        links.filter(|path| is_markdown(path)).collect()
    };
    loader.topics.extend(topics.into_iter().map(|topic| (source, topic)));
}

/// Loads the todo list, `systems/`, the host's globs and the memory topics in play.
pub(super) fn load(loader: &mut Loader<'_>) {
    let dir = loader.dir.clone();
    let take = |loader: &mut Loader<'_>, paths: Vec<PathBuf>, kind, source, loaded| {
        for path in paths {
            if let Some(text) = loader.read(&path, Origin(source, &dir)) {
                loader.add(kind, source, &path, &text, loaded);
            }
        }
    };
    take(loader, any_case(&dir, "todo.md"), Kind::Todo, Source::Project, true);
    let origin = Origin(Source::Project, &dir);
    for folder in any_case(&dir, "systems") {
        let is_text = |path: &Path| path.extension().is_some_and(|ending| ending == "txt");
        let notes = loader.files(&folder, origin, None, |path| is_markdown(path) || is_text(path));
        take(loader, notes, Kind::Note, Source::Project, true);
    }
    for glob in &loader.workspace.include {
        let notes = matching(loader, glob);
        take(loader, notes, Kind::Note, Source::Host, true);
    }
    // Topics come last, since a link may name a file that is loaded in its own right.
    for (source, topic) in std::mem::take(&mut loader.topics) {
        let in_play = loader.in_play.contains_key(&resolved(&topic));
        take(loader, vec![topic], Kind::MemoryTopic, source, in_play);
    }
}

/// The files that `glob` names; for a folder, all that are in it.
fn matching(loader: &mut Loader<'_>, glob: &str) -> Vec<PathBuf> {
    let parts: Vec<_> = glob.split('/').collect();
    let plain = parts.iter().take_while(|part| !part.contains(['*', '?', '[', '{'])).count();
    let base = absolute(&loader.dir.join(parts[..plain].join("/")));
    if plain == parts.len() && base.is_file() {
        return vec![base];
    }
    let pattern = if plain == parts.len() { "**".into() } else { parts[plain..].join("/") };
    let matcher = match GlobBuilder::new(&pattern).literal_separator(true).build() {
        Ok(glob) => glob.compile_matcher(),
        Err(error) => {
            loader.report(glob.as_ref(), error.kind());
            return Vec::new();
        }
    };
    let depth = (!pattern.contains("**")).then_some(parts.len() - plain);
    let wanted = |path: &Path| path.strip_prefix(&base).is_ok_and(|path| matcher.is_match(path));
    let files = loader.files(&base, Origin(Source::Host, &base), depth, wanted);
    if files.is_empty() {
        loader.report(glob.as_ref(), "matches no file");
    }
    files
}
