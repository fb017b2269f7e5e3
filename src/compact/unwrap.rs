//! Takes the text of calls and results out of the JSON and the preambles that hosts wrap it in.

use std::borrow::Cow;

use super::material::{FAILED, RUNNING};
use crate::conversation::{Call, ToolResult, joined};
use crate::json::Document;
use crate::slice::{is_failure, strip_colour};

/// A call whose arguments are one line up to this long is shown in its heading.
pub(super) const HEADLINE_BYTES: usize = 300;

/// Of a longer text, only the ends and the failures are material for a record.
pub(super) const LONGEST_PASSAGE: usize = 1 << 20;
const MOST_FAILURES: usize = 500;

/// The start of an enormous text, the failures in its middle, and its end.
pub(super) fn excerpts(text: &str) -> impl Iterator<Item = &str> {
    let (start, rest) = text.split_at(text.floor_char_boundary(LONGEST_PASSAGE / 4));
    let (middle, end) =
        rest.split_at(rest.floor_char_boundary(rest.len().saturating_sub(LONGEST_PASSAGE / 4)));
    let failures = middle.lines().skip(1).filter(|line| line.len() < 1000 && is_failure(line));
    let (start, end) = (
        start.rsplit_once('\n').map_or(start, |it| it.0),
        end.split_once('\n').map_or(end, |it| it.1),
    );
    [start].into_iter().chain(failures.take(MOST_FAILURES)).chain([end])
}

/// A result's text without its host's wrapping, and the state that the wrapping reports.
pub(super) fn output<'f>(result: &'f ToolResult<'f>) -> (Cow<'f, str>, Option<&'static str>) {
    let mut text = joined(&result.parts);
    let mut state = None;
    if text.starts_with(['{', '['])
        && text.contains("\\n")
        && let Ok(json) = Document::parse(&text)
    {
        // Lines inside JSON strings are only lines once they are decoded.
        state = json
            .root()
            .get("metadata")
            .get("exit_code")
            .count()
            .filter(|&code| code != 0)
            .map(|_| FAILED);
        text = fields(&json, "\n").into();
    }
    let preamble = text[..text.floor_char_boundary(8192)]
        .split_once("\nOutput:\n")
        .map(|(preamble, _)| preamble);
    let start = preamble.filter(|preamble| preamble.contains("Wall time:")).map_or(0, |preamble| {
        let code = ["exited with code ", "Exit code: "]
            .iter()
            .find_map(|sign| preamble.split(sign).nth(1));
        state = code
            .filter(|code| !code.starts_with('0'))
            .map(|_| FAILED)
            .or(preamble.contains("Process running").then_some(RUNNING));
        preamble.len() + "\nOutput:\n".len()
    });
    state = state.or(text.starts_with("Command running in background").then_some(RUNNING));
    let text = match text {
        Cow::Borrowed(text) => strip_colour(&text[start..]),
        Cow::Owned(text) => strip_colour(&text[start..]).into_owned().into(),
    };
    (text, state)
}

/// The strings in a JSON value, each after its key unless it has lines of its own.
fn fields(json: &Document<'_>, separator: &str) -> String {
    let mut out = Vec::new();
    json.root().leaves("", &mut |key, text| {
        out.push(if text.contains('\n') || key.is_empty() {
            text.into_owned()
        } else {
            format!("{key}: {text}")
        });
    });
    out.join(separator)
}

/// A call's arguments on one line, and in full.
pub(super) fn arguments(call: &Call<'_>) -> (String, String) {
    let Ok(json) = Document::parse(&call.arguments) else {
        return (
            call.arguments.lines().next().unwrap_or_default().into(),
            call.arguments.to_string(),
        );
    };
    let line = fields(&json, ", ");
    let brief = line.lines().next().unwrap_or_default().to_owned();
    (brief, if line.len() <= HEADLINE_BYTES { line } else { fields(&json, "\n") })
}
