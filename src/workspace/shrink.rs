//! Shorter forms of a file, each with a mark that says what is missing and where it is.

use std::borrow::Cow;
use std::ops::Range;
use std::path::Path;

use pulldown_cmark::{Event, Options, Parser, Tag};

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
}

/// The tasks in `text`, in order.
pub(super) fn tasks(text: &str) -> Vec<Task> {
    let line_start = |at: usize| text[..at].rfind('\n').map_or(0, |newline| newline + 1);
    let mut tasks: Vec<Task> = Vec::new();
    let mut item = 0..0;
    for (event, range) in Parser::new_ext(text, Options::ENABLE_TASKLISTS).into_offset_iter() {
        match event {
            Event::Start(Tag::Item) => item = range,
            Event::TaskListMarker(done) => {
                let last = item.start + text[item.clone()].trim_end().len();
                let end = text[last..].find('\n').map_or(text.len(), |newline| last + newline + 1);
                let lines = line_start(range.start)..end;
                tasks.push(Task { lines, marker: range, done });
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
    // An open box counts wherever it stands in an item, however that is indented.
    let is_finished = |task: &Task| !text[task.lines.clone()].contains("[ ]");
    let finished: Vec<_> = tasks(text).into_iter().filter(is_finished).collect();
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
    // Where there are no check boxes prose may be what is open, and so may a box outside a list.
    let boxes = |text: &str| text.matches("[ ]").count();
    if boxes(&bare) > 0 && boxes(&bare) == boxes(&open) {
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
