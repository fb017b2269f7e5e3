//! Outlines of text that is not code.

use pulldown_cmark::{Event, Options, Parser, Tag};

use super::document::{Document, Span};
use super::outline::{Definition, MOST, Outline, Role};

/// Markdown is parsed up to this many bytes; the rest belongs to the last section.
const LONGEST_MARKDOWN: usize = 8 << 20;

/// Sections by heading.
pub(super) fn of_markdown(document: &Document) -> Outline {
    let text = &document.text()[..document.text().floor_char_boundary(LONGEST_MARKDOWN)];
    let events =
        Parser::new_ext(text, Options::ENABLE_YAML_STYLE_METADATA_BLOCKS).into_offset_iter();
    let headings = events.filter_map(|(event, span)| match event {
        Event::Start(Tag::Heading { level, .. }) => {
            let head = document.row_around(span.start);
            let line = document.get(&head);
            let title = line.trim_start_matches(['#', ' ', '`']);
            let start = head.end - title.len();
            Some((
                level as usize,
                start..start + title.trim_end().trim_end_matches('`').len(),
                head,
            ))
        }
        _ => None,
    });
    Outline::new(nest(document, headings))
}

/// Commits, their files, and the files' hunks.
pub(super) fn of_diff(document: &Document) -> Outline {
    let mut has_header = false;
    let heads = document.lines().filter_map(|(row, line)| {
        let opens_file = line.starts_with("--- ")
            && document.get(&document.row_after(row.end)).starts_with("+++ ");
        let (level, head) = if line.starts_with("commit ") {
            (0, row.clone())
        } else if line.starts_with("diff ") {
            has_header = true;
            (1, row.clone())
        } else if opens_file && !has_header {
            (1, document.with_context(&row, 0, 1))
        } else if line.starts_with("@@") {
            has_header = false;
            (2, row.clone())
        } else {
            return None;
        };
        let name =
            if level == 1 { line.rfind(['/', ' ']).map_or(0, |at| at + 1) } else { line.len() };
        Some((level, row.start + name..row.start + line.len(), head))
    });
    Outline::new(nest(document, heads))
}

/// The matches of each file, which its first match stands for.
pub(super) fn of_search(document: &Document) -> Outline {
    let mut current = "";
    let heads = document.lines().filter_map(|(row, line)| {
        let path = searched_path(line).filter(|&path| path != current)?;
        current = path;
        Some((0, row.start..row.start + path.len(), row))
    });
    let mut files = nest(document, heads);
    for file in &mut files {
        let matches = document.get(&file.whole).lines().filter_map(searched_path).count();
        file.note = (matches > 1).then(|| format!("{matches} matches in this file"));
    }
    Outline::new(files)
}

/// Whether grep may have printed the line, as a match or as context (`path-12-text`).
pub(super) fn is_search_line(line: &str) -> bool {
    let start = line.split([' ', '\t', ':']).next().unwrap_or_default();
    let after_extension = start.split('.').skip(1).filter_map(|part| part.split_once('-'));
    let mut numbers = after_extension.filter_map(|(_, rest)| rest.split_once('-'));
    searched_path(line).is_some() || numbers.any(|(number, _)| number.parse::<usize>().is_ok())
}

/// The path in a line of grep's output, `path:12:text` or `path:text`.
fn searched_path(line: &str) -> Option<&str> {
    let drive = if line.get(1..3) == Some(":\\") { 2 } else { 0 };
    let path = &line[..drive + line[drive..].find(':')?];
    let is_file = path.contains(['.', '/']) && !path.ends_with(|c: char| c.is_ascii_digit());
    (is_file && !path.contains([' ', '\t', '"', '(', '['])).then_some(path)
}

/// Makes each `(level, name, head)` a section that lasts until the next of its level or above.
fn nest(document: &Document, heads: impl Iterator<Item = (usize, Span, Span)>) -> Vec<Definition> {
    let mut sections: Vec<Definition> = Vec::new();
    let mut open: Vec<(usize, usize)> = Vec::new();
    for (level, name, head) in heads.take(MOST) {
        while let Some((index, _)) = open.pop_if(|(_, outer)| *outer >= level) {
            sections[index].whole.end = head.start;
        }
        open.push((sections.len(), level));
        sections.push(Definition::new(Role::Type, name, head.clone(), head.start..document.len()));
    }
    sections
}
