//! Shorter forms of a file, each with a mark that says what is missing and where it is.

use std::borrow::Cow;
use std::ops::Range;
use std::path::Path;

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use super::loader::Loader;
use super::{Item, Kind, markdown};

const CUT: &str = "cut after";

/// A list item with a check box.
pub(super) struct Task {
    /// Its lines, with those of the items under it.
    pub lines: Range<usize>,
    /// The `[ ]` or `[x]`.
    pub marker: Range<usize>,
    pub done: bool,
    /// Whether it is open, or an item under it is.
    pub pending: bool,
}

/// The tasks in `text`, in order.
pub(super) fn tasks(text: &str) -> Vec<Task> {
    let line_start = |at: usize| text[..at].rfind('\n').map_or(0, |newline| newline + 1);
    let mut tasks: Vec<Task> = Vec::new();
    // Each item that is being read, and its place among the tasks if it is one.
    let mut items: Vec<(Range<usize>, Option<usize>)> = Vec::new();
    for (event, range) in Parser::new_ext(text, Options::ENABLE_TASKLISTS).into_offset_iter() {
        match event {
            Event::Start(Tag::Item) => items.push((range, None)),
            Event::End(TagEnd::Item) => items.truncate(items.len().saturating_sub(1)),
            Event::TaskListMarker(done) => {
                let Some((item, task)) = items.last_mut() else { continue };
                let last = item.start + text[item.clone()].trim_end().len();
                let end = text[last..].find('\n').map_or(text.len(), |newline| last + newline + 1);
                *task = Some(tasks.len());
                let lines = line_start(range.start)..end;
                tasks.push(Task { lines, marker: range, done, pending: false });
                for task in items.iter().filter_map(|item| item.1) {
                    tasks[task].pending |= !done;
                }
            }
            _ => {}
        }
    }
    tasks
}

impl Item {
    /// The text without the mark of a cut, which is as its own host would send it.
    pub(crate) fn without_mark(&self) -> &str {
        self.text.rsplit_once(&format!("\n[{CUT}")).map_or(&self.text, |(text, _)| text)
    }

    /// Ever shorter forms of the text. Instructions have none.
    pub fn shorter(&self) -> Vec<String> {
        let Self { text, name, .. } = self;
        let mut forms = match self.kind {
            Kind::Todo => todo_forms(text, name),
            Kind::Memory | Kind::MemoryTopic | Kind::Note | Kind::Skill => {
                let headings: Vec<_> = markdown::headings(text).collect();
                let outline = format!("[Headings only; read {name}]\n{}", headings.join("\n"));
                // Without headings, a slice says more than a path does.
                if headings.is_empty() { Vec::new() } else { vec![outline] }
            }
            _ => Vec::new(),
        };
        forms.retain(|form| form.len() < text.len());
        forms
    }
}

fn todo_forms(text: &str, name: &str) -> Vec<String> {
    let finished: Vec<_> = tasks(text).into_iter().filter(|task| !task.pending).collect();
    let count = finished.len();
    let open = markdown::replace(text, finished.into_iter().map(|task| task.lines), |_| "".into());
    let blocks = Parser::new(&open).into_offset_iter();
    let (mut bare, mut from) = (String::new(), 0);
    for (event, range) in blocks {
        if range.start >= from && matches!(event, Event::Start(Tag::Heading { .. } | Tag::List(_)))
        {
            from = range.end;
            bare.extend([open[range].trim_end(), "\n"]);
        }
    }
    let mut forms = vec![format!("[{count} finished items left out; read {name}]\n{open}")];
    // In a list without check boxes, prose may be what is open.
    if !tasks(&open).is_empty() {
        forms.push(format!("[{count} finished items and all prose left out; read {name}]\n{bare}"));
    }
    forms
}

/// The first `room` bytes of a file, as its host cuts it, but marked and reported.
pub(super) fn start<'t>(
    loader: &mut Loader<'_>,
    path: &Path,
    text: &'t str,
    room: usize,
    why: &str,
) -> Cow<'t, str> {
    let (kept, rest) = text.split_at(text.floor_char_boundary(room));
    if rest.trim().is_empty() {
        return text.into();
    }
    let cut = format!("{CUT} {} of {} bytes: {why}", kept.len(), text.len());
    loader.report(path, &cut);
    format!("{}\n[{cut}; read {}]", kept.trim_end(), path.display()).into()
}
