//! Tells what a text is, from its name if it has one and else from a sample of its lines.

use super::document::Document;
use super::syntax::Language;
use super::{is_failure, is_signature, sections, table};

/// What a text was taken for, which decides what is kept of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Kind {
    /// Source code: definitions inside an outline.
    Code,
    /// Sections by heading.
    Markdown,
    /// JSON or JSON Lines: the shape, and matching and unusual items.
    Json,
    /// A unified diff: files and hunks.
    Diff,
    /// The output of grep: matches by file.
    Search,
    /// Delimited rows: the header, and matching and unusual rows.
    Table,
    /// A log or other text: failures, matches and both ends, without repeats.
    Text,
}

pub(super) fn recognise(name: &str, document: &Document) -> (Kind, Option<&'static Language>) {
    let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension).to_lowercase();
    let sample = &document.text()[..document.text().floor_char_boundary(1 << 15)];
    if Language::is_source(&extension) {
        return (Kind::Code, Language::of_file(&extension, sample));
    }
    let kind = match extension.as_str() {
        "md" | "markdown" | "mdx" => Kind::Markdown,
        "diff" | "patch" => Kind::Diff,
        "csv" | "tsv" => Kind::Table,
        _ => return by_content(document, sample, extension == "log"),
    };
    (kind, None)
}

fn by_content(
    document: &Document,
    sample: &str,
    is_log: bool,
) -> (Kind, Option<&'static Language>) {
    let lines = spread(document);
    let count = |test: &dyn Fn(&str) -> bool| lines.iter().filter(|line| test(line)).count();
    let after = |first: &str, second: &str| {
        lines.windows(2).any(|pair| pair[0].starts_with(first) && pair[1].starts_with(second))
    };
    let (failures, signatures) = (count(&is_failure), count(&is_signature));
    let is_fenced = count(&|line| line.starts_with("```")) >= 2;
    let headings = count(&|line| line.starts_with("## ") || line.starts_with("### "));
    let comments =
        count(&|line| line.trim_start().starts_with("//") || line.trim_start().starts_with('*'));
    let (evidence, language) = Language::of_content(&lines).unzip();
    let is_like_code = evidence.is_some_and(|evidence| evidence >= 2 + lines.len() / 40);
    let kind = if is_json(sample) {
        Kind::Json
    } else if is_log {
        Kind::Text
    } else if after("+++ ", "@@") && failures * 20 < lines.len() || sample.starts_with("diff --git")
    {
        Kind::Diff
    } else if failures * 4 < lines.len() && count(&sections::is_search_line) * 3 > lines.len() * 2 {
        Kind::Search
    } else if headings > 0 && is_fenced || headings > signatures.max(1) && !sample.starts_with("#!")
    {
        Kind::Markdown
    } else if signatures > failures * 2 && signatures * 50 + comments >= lines.len()
        || is_like_code && failures * 100 <= lines.len()
    {
        Kind::Code
    } else if failures == 0 && table::separator(sample).is_some() {
        Kind::Table
    } else {
        Kind::Text
    };
    (kind, language)
}

/// Runs of lines from all through the text: its start alone may be a licence or a banner.
fn spread<'a>(document: &'a Document) -> Vec<&'a str> {
    const RUNS: usize = 12;
    let (mut lines, mut at) = (Vec::new(), 0);
    for run in 0..RUNS {
        let place = document.text().floor_char_boundary(document.len() / RUNS * run);
        for row in document.rows_from(document.row_around(place).start.max(at)).take(50) {
            at = row.end;
            lines.extend(Some(document.get(&row).trim_end()).filter(|line| !line.is_empty()));
        }
    }
    lines
}

/// Whether the sample opens with a list or object that is valid as far as it goes, and that
/// nothing but another one follows.
fn is_json(sample: &str) -> bool {
    let opens = |text: &str| text.trim_start().starts_with(['{', '[']);
    let mut values =
        serde_json::Deserializer::from_str(sample).into_iter::<serde::de::IgnoredAny>();
    opens(sample)
        && match values.next() {
            Some(Ok(_)) => {
                let (first, rest) = sample.split_at(values.byte_offset());
                rest.len() < first.len() || opens(rest) && rest.starts_with(['\r', '\n'])
            }
            Some(Err(error)) => error.is_eof() || error.line() > 20 || error.column() > 1000,
            None => false,
        }
}
