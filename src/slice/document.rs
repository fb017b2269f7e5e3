//! A text addressed by byte offsets, which knows its line numbers.
//!
//! Slicers work in *rows*: a line with its line end, or a piece of a line too long to show whole.

use std::borrow::Cow;
use std::ops::{Range, RangeInclusive};

use memchr::{memchr, memchr_iter, memrchr};

use super::numbered_line;

/// A range of bytes in a [`Document`].
pub(crate) type Span = Range<usize>;

/// The longest line that is one row.
const LONG_LINE: usize = 400;
/// The size of the rows that a longer line is cut into.
const PIECE: usize = 160;
/// Line ends are counted per block, so that memory does not follow the number of lines.
const BLOCK: usize = 512;

pub(crate) struct Document<'a> {
    text: Cow<'a, str>,
    /// The number of line ends before each block.
    lines_before: Vec<usize>,
    /// For a host's numbered read, each line's own number; none for the host's notes.
    numbers: Vec<Option<usize>>,
}

impl<'a> Document<'a> {
    pub fn new(text: impl Into<Cow<'a, str>>) -> Self {
        let text = text.into();
        let mut lines_before = vec![0];
        let mut lines = 0;
        for block in text.as_bytes().chunks(BLOCK) {
            lines += memchr_iter(b'\n', block).count();
            lines_before.push(lines);
        }
        Self { text, lines_before, numbers: Vec::new() }
    }

    /// Like `new`, but takes the numbers off a host's numbered read and keeps them.
    pub fn read(text: &'a str) -> Self {
        if !is_numbered_read(text) {
            return Self::new(text);
        }
        let (mut body, mut numbers) = (String::with_capacity(text.len()), Vec::new());
        for line in text.split_inclusive('\n') {
            let numbered = numbered_line(line);
            numbers.push(numbered.map(|(number, _)| number));
            body.push_str(numbered.map_or(line, |(_, text)| text));
        }
        Self { numbers, ..Self::new(body) }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn get(&self, span: &Span) -> &str {
        &self.text[span.clone()]
    }

    pub fn len(&self) -> usize {
        self.text.len()
    }

    pub fn is_numbered(&self) -> bool {
        !self.numbers.is_empty()
    }

    /// The index, from 0, of the line that holds byte `at`.
    pub fn line_index(&self, at: usize) -> usize {
        let block = at / BLOCK;
        self.lines_before[block]
            + memchr_iter(b'\n', &self.text.as_bytes()[block * BLOCK..at]).count()
    }

    /// The number to show for a line, if it has one.
    pub fn number(&self, index: usize) -> Option<usize> {
        if self.is_numbered() { *self.numbers.get(index)? } else { Some(index + 1) }
    }

    fn line_start(&self, index: usize) -> usize {
        let Some(block) = self.lines_before.partition_point(|&lines| lines < index).checked_sub(1)
        else {
            return 0;
        };
        let start = (block * BLOCK).min(self.len());
        let mut ends = memchr_iter(b'\n', &self.text.as_bytes()[start..]);
        ends.nth(index - self.lines_before[block] - 1).map_or(self.len(), |end| start + end + 1)
    }

    /// The lines whose shown numbers lie in `range`.
    pub fn numbered(&self, range: &RangeInclusive<usize>) -> Span {
        let (mut first, mut end) = (range.start().saturating_sub(1), *range.end());
        if self.is_numbered() {
            let wanted = |number: &Option<usize>| number.is_some_and(|n| range.contains(&n));
            first = self.numbers.iter().position(wanted).unwrap_or(0);
            end = self.numbers.iter().rposition(wanted).map_or(0, |last| last + 1);
        }
        self.line_start(first)..self.line_start(end.max(first))
    }

    pub fn starts_line(&self, at: usize) -> bool {
        at == 0 || self.text.as_bytes()[at - 1] == b'\n'
    }

    /// The end of the line at `at`, after its line end, if that is near.
    fn near_end(&self, at: usize) -> Option<usize> {
        let limit = (at + LONG_LINE).min(self.len());
        let found = memchr(b'\n', &self.text.as_bytes()[at..limit]);
        found.map(|end| at + end + 1).or((limit == self.len()).then_some(limit))
    }

    fn near_start(&self, at: usize) -> Option<usize> {
        let limit = at.saturating_sub(LONG_LINE);
        let found = memrchr(b'\n', &self.text.as_bytes()[limit..at]);
        found.map(|end| limit + end + 1).or((limit == 0).then_some(0))
    }

    /// A place just after `at` to cut a long line, between words if there is one.
    fn cut_near(&self, at: usize) -> usize {
        let mut ahead = self.text.as_bytes()[at..].iter().take(PIECE / 3);
        let gap = ahead.position(|byte| b" ,;\t\n".contains(byte));
        gap.map_or_else(|| self.text.ceil_char_boundary(at), |gap| at + gap + 1)
    }

    /// The row that starts at `at`; empty at the end of the text.
    pub fn row_after(&self, at: usize) -> Span {
        at..self.near_end(at).unwrap_or_else(|| self.cut_near(at + PIECE))
    }

    /// The row that ends at `at`; empty at the start of the text.
    pub fn row_before(&self, at: usize) -> Span {
        self.near_start(at.saturating_sub(1)).unwrap_or_else(|| self.cut_near(at - PIECE))..at
    }

    /// Grows `span` to whole lines, where their ends are near.
    pub fn whole_lines(&self, span: Span) -> Span {
        let end = self.near_end(span.end.saturating_sub(1).max(span.start)).unwrap_or(span.end);
        self.near_start(span.start).unwrap_or(span.start)..end
    }

    /// The line that holds byte `at`, or on a long line the piece around it.
    pub fn row_around(&self, at: usize) -> Span {
        let start = self.near_start(at).unwrap_or_else(|| self.cut_near(at - PIECE / 2));
        start..self.near_end(at).unwrap_or_else(|| self.cut_near(at + PIECE * 2 / 3))
    }

    /// Grows `span` by some rows on each side.
    pub fn with_context(&self, span: &Span, before: usize, after: usize) -> Span {
        let start = (0..before).fold(span.start, |at, _| self.row_before(at).start);
        start..(0..after).fold(span.end, |at, _| self.row_after(at).end)
    }

    /// The rows from `at` to the end of the text.
    pub fn rows_from(&self, at: usize) -> impl Iterator<Item = Span> {
        std::iter::successors(Some(self.row_after(at)), |row| Some(self.row_after(row.end)))
            .take_while(|row| !row.is_empty())
    }

    /// The rows from the last to the first.
    pub fn rows_backwards(&self) -> impl Iterator<Item = Span> {
        let last = self.row_before(self.len());
        std::iter::successors(Some(last), |row| Some(self.row_before(row.start)))
            .take_while(|row| !row.is_empty())
    }

    /// Each line's first row, and its text without the line end.
    pub fn lines(&self) -> impl Iterator<Item = (Span, &str)> {
        let starts = self.rows_from(0).filter(|row| self.starts_line(row.start));
        starts.map(|row| (row.clone(), self.get(&row).trim_end()))
    }
}

/// Whether `text` opens, after at most a few notes, with lines numbered one after another.
fn is_numbered_read(text: &str) -> bool {
    let lines =
        text[..text.floor_char_boundary(1 << 16)].lines().filter(|line| !line.trim().is_empty());
    let numbers = lines.take(48).map(|line| numbered_line(line).map(|(number, _)| number));
    let numbers: Vec<_> = numbers.collect();
    let follows =
        |pair: &&[Option<usize>]| matches!(pair, [Some(a), Some(b)] if a < b && b - a <= 3);
    // A table whose first column counts its rows has a tab in its header too.
    let has_header = text.lines().next().is_some_and(|line| line.contains('\t'))
        && numbers.first() == Some(&None);
    let following = numbers.windows(2).filter(follows).count();
    !has_header && following > 0 && (following + 1) * 2 >= numbers.len()
}
