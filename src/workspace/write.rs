//! Changes the todo list and memory, atomically, and leaves the rest of each file as it was.

use std::io;
use std::path::PathBuf;

use super::loader::{Loader, Origin, any_case};
use super::shrink::{Task, tasks};
use super::{Activity, Agent, Problem, Source, Workspace, notes};
use crate::gate::{replace, resolved, take_turn};

/// Why durable state was not changed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum WriteError {
    /// The file may not be written, or could not be.
    #[error(transparent)]
    File(#[from] Problem),
    /// The text is blank.
    #[error("the text is blank")]
    Blank,
    /// No todo item has this text.
    #[error("no todo item matches `{0}`")]
    NoSuchItem(String),
    /// The text is part of several open items.
    #[error("several todo items match: {}", .0.join("; "))]
    Ambiguous(Vec<String>),
}

impl Workspace {
    /// Adds an open item after the todo list's last one, unless it is open already. Returns the
    /// file, which is made if need be.
    pub fn add_todo(&self, item: &str) -> Result<PathBuf, WriteError> {
        let item = one_line(item)?;
        self.change(todo_file, |text| {
            let tasks = tasks(text);
            if tasks.iter().any(|task| !task.done && title(text, task) == item) {
                return Ok(text.into());
            }
            let end = tasks.iter().map(|task| task.lines.end).max().unwrap_or(text.len());
            let last = tasks.iter().find(|task| task.lines.end == end);
            let bullet = last.map(|task| text[task.lines.start..task.marker.start].trim());
            let bullet = bullet.filter(|bullet| matches!(*bullet, "*" | "+")).unwrap_or("-");
            Ok(insert(text, end, &format!("{bullet} [ ] {item}")))
        })
    }

    /// Ticks the todo item that reads `item`, or the only open one that contains it in any letter
    /// case. An item that is ticked already stays so. Returns the file.
    pub fn tick_todo(&self, item: &str) -> Result<PathBuf, WriteError> {
        let item = one_line(item)?;
        self.change(todo_file, |text| {
            let (tasks, lower) = (tasks(text), item.to_lowercase());
            let titled = tasks.iter().map(|task| (task, title(text, task)));
            let mut found: Vec<_> =
                titled.filter(|it| it.1.to_lowercase().contains(&lower)).collect();
            let rank = |(task, title): &(&Task, String)| (*title != item, task.done);
            found.sort_by_key(rank);
            match found.chunk_by(|a, b| rank(a) == rank(b)).next() {
                Some([(task, _), ..]) if task.done => Ok(text.into()),
                Some([(task, title), others @ ..]) if others.is_empty() || *title == item => {
                    Ok(format!("{}[x]{}", &text[..task.marker.start], &text[task.marker.end..]))
                }
                Some(all) => {
                    Err(WriteError::Ambiguous(all.iter().map(|it| it.1.clone()).collect()))
                }
                None => Err(WriteError::NoSuchItem(item.clone())),
            }
        })
    }

    /// Appends `note` to MEMORY.md as one list item, and returns the file. That is the project's
    /// if it has one, else Claude Code's if the user's files are read, else a new one.
    pub fn remember(&self, note: &str) -> Result<PathBuf, WriteError> {
        let note = one_line(note)?;
        self.change(memory_file, |text| Ok(insert(text, text.len(), &format!("- {note}"))))
    }

    fn change(
        &self,
        find: fn(&Loader<'_>) -> (Source, PathBuf),
        edit: impl FnOnce(&str) -> Result<String, WriteError>,
    ) -> Result<PathBuf, WriteError> {
        let activity = Activity::default();
        let loader = Loader::new(self, &activity)?;
        let (source, path) = find(&loader);
        loader.admits(&path, Origin(source, &loader.dir))?;
        if let Some(rule) = loader.state.rules.denies_edit(&path) {
            return Err(Problem::new(&path, rule.denial()).into());
        }
        let failed = |error: io::Error| Problem::new(&path, error);
        let real = resolved(&path);
        let _turn = take_turn(&real).map_err(failed)?;
        // This refuses what is too large or no file, before it is read as it stands.
        let exists = crate::gate::read_text(&real)?.is_some();
        let old = if exists { std::fs::read_to_string(&real).map_err(failed)? } else { "".into() };
        let (bom, text) = old.split_at(old.len() - old.trim_start_matches('\u{feff}').len());
        let new = format!("{bom}{}", edit(text)?);
        if new != old {
            replace(&real, &new).map_err(failed)?;
        }
        Ok(path)
    }
}

fn todo_file(loader: &Loader<'_>) -> (Source, PathBuf) {
    let found = any_case(&loader.dir, "todo.md").into_iter().next();
    (Source::Project, found.unwrap_or_else(|| loader.dir.join("todo.md")))
}

fn memory_file(loader: &Loader<'_>) -> (Source, PathBuf) {
    let own = notes::project_memory_files(&loader.dir).into_iter().next();
    let is_claude = loader.workspace.agent != Some(Agent::Codex);
    match notes::auto_memory_file(loader).filter(|_| own.is_none() && is_claude) {
        Some(path) => (Source::User, path),
        None => (Source::Project, own.unwrap_or_else(|| loader.dir.join("MEMORY.md"))),
    }
}

/// One line cannot open another item, a heading or a fence.
fn one_line(text: &str) -> Result<String, WriteError> {
    let words = text.split(|c: char| c.is_whitespace() || c.is_control());
    let line = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ");
    if line.is_empty() { Err(WriteError::Blank) } else { Ok(line) }
}

fn title(text: &str, task: &Task) -> String {
    one_line(text[task.marker.end..].lines().next().unwrap_or_default()).unwrap_or_default()
}

/// `text` with `line` at `at`, ended as its other lines are.
fn insert(text: &str, at: usize, line: &str) -> String {
    let newline = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let (before, after) = text.split_at(at);
    let gap = if before.is_empty() || before.ends_with('\n') { "" } else { newline };
    [before, gap, line, newline, after].concat()
}
