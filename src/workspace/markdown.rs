//! Front matter, comments, imports and links in Markdown.

use std::ops::Range;
use std::sync::LazyLock;

use pulldown_cmark::{Event, Parser, Tag};
use regex::Regex;
use serde_json::Value;

static IMPORT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?:^|\s)[*_]*@((?:\\ |[^\s*])+)").expect("the pattern is valid"));
static COMMENT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?s)<!--.*?-->\n*").expect("the pattern is valid"));

/// The fields at the head of a file, or what is wrong with them, and the text that follows.
pub(super) fn front_matter(text: &str) -> (Result<Value, String>, &str) {
    let mut lines = text.trim_start().split_inclusive('\n');
    let Some(opening) = lines.next().filter(|line| line.trim_end() == "---") else {
        return (Ok(Value::Null), text);
    };
    let rest = &text.trim_start()[opening.len()..];
    let yaml: String = lines.take_while(|line| line.trim_end() != "---").collect();
    if yaml.len() == rest.len() {
        return (Err("its front matter has no closing `---`".into()), text);
    }
    let body = rest[yaml.len()..].split_once('\n').map_or("", |(_, body)| body);
    let parse =
        |yaml: &str| serde_saphyr::from_str::<Value>(yaml).map_err(|error| error.to_string());
    match parse(&yaml).or_else(|error| parse(&quoted(&yaml)).map_err(|_| error)) {
        Ok(fields @ (Value::Object(_) | Value::Null)) => (Ok(fields), body),
        // Prose between two rules.
        Ok(_) => (Ok(Value::Null), text),
        Err(cause) => {
            let cause = cause.lines().next().unwrap_or_default().trim_start_matches("error: ");
            (Err(format!("its front matter is not YAML: {cause}")), body)
        }
    }
}

/// Quotes the values that people leave bare and YAML refuses: `**/*.ts`, or prose with a colon.
fn quoted(yaml: &str) -> String {
    let quote = |line: &str| {
        let at = match line.trim_start().strip_prefix("- ") {
            Some(value) => line.len() - value.len(),
            None => line.find(": ")? + 2,
        };
        let (key, value) = (&line[..at], line[at..].trim());
        let is_bare = !value.is_empty() && !value.starts_with(['"', '\'', '[', '|', '>']);
        is_bare.then(|| format!("{key}{}\n", Value::from(value)))
    };
    yaml.lines().map(|line| quote(line).unwrap_or_else(|| format!("{line}\n"))).collect()
}

/// `text` with each of `ranges`, which are in order and apart, replaced.
pub(super) fn replace(
    text: &str,
    ranges: impl IntoIterator<Item = Range<usize>>,
    with: impl Fn(&str) -> String,
) -> String {
    let (mut out, mut from) = (String::new(), 0);
    for range in ranges {
        if range.start >= from {
            out.extend([&text[from..range.start], &with(&text[range.clone()])]);
            from = range.end;
        }
    }
    out + &text[from..]
}

/// `text` without the HTML comments that stand as blocks.
pub(super) fn without_comments(text: &str) -> String {
    let comments = Parser::new(text).into_offset_iter().filter_map(|(event, range)| {
        let is_comment = || text[range.clone()].trim_start().starts_with("<!--");
        (event == Event::Start(Tag::HtmlBlock) && is_comment()).then(|| {
            let blank = text[range.end..].bytes().take_while(|&byte| byte == b'\n').count();
            range.start..range.end + blank
        })
    });
    replace(text, comments, |block| COMMENT.replace_all(block, "").into())
}

/// The paths that `text` names with `@`, outside code.
pub(super) fn imports(text: &str) -> Vec<String> {
    let code = Parser::new(text).into_offset_iter().filter_map(|(event, range)| {
        matches!(event, Event::Code(_) | Event::InlineHtml(_) | Event::Start(Tag::CodeBlock(_)))
            .then_some(range)
    });
    let prose = replace(text, code, |_| " ".into());
    let path = |found: regex::Captures<'_>| {
        let path = found[1].split('#').next().unwrap_or_default();
        path.trim_end_matches(['.', ',', ';', ':', ')', '!', '?']).replace("\\ ", " ")
    };
    IMPORT.captures_iter(&prose).map(path).filter(|path| !path.is_empty()).collect()
}

/// The local files that `text` links to.
pub(super) fn links(text: &str) -> Vec<String> {
    let target = |event| match event {
        Event::Start(Tag::Link { dest_url, .. }) if !dest_url.contains("://") => {
            dest_url.split('#').next().map(|path| path.replace("%20", " "))
        }
        _ => None,
    };
    Parser::new(text).filter_map(target).collect()
}

/// The headings of `text`, as they are written.
pub(super) fn headings(text: &str) -> impl Iterator<Item = &str> {
    Parser::new(text).into_offset_iter().filter_map(|(event, range)| {
        matches!(event, Event::Start(Tag::Heading { .. })).then(|| text[range].trim_end())
    })
}
