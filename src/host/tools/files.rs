//! Read, Write and Edit. The model sees `\n` and no BOM, and each file keeps what it has.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use serde::Deserialize;
use xxhash_rust::xxh3::xxh3_64;

use super::{Agent, Tool, ToolOutput, arguments, schema};
use crate::gate::replace;
use crate::gate::{Problem, resolved};
use crate::slice::Slicer;

const LARGEST: u64 = 256 << 20;
const BOM: &str = "\u{feff}";
const PATH: (&str, &str, &str) = ("file_path", "string", "");

/// The hash of each file as an agent last knew it, so that Write replaces nothing unseen.
#[derive(Default)]
pub(in crate::host) struct Seen(Mutex<HashMap<PathBuf, u64>>);

impl Seen {
    fn note(&self, path: &Path, bytes: &[u8]) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).insert(path.into(), xxh3_64(bytes));
    }

    fn holds(&self, path: &Path, bytes: &[u8]) -> bool {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).get(path) == Some(&xxh3_64(bytes))
    }
}

/// The bytes of a regular file. A pipe or a device might never end.
pub(super) fn bytes(path: &Path) -> Result<Vec<u8>, Problem> {
    let failed = |error| Problem::new(path, error);
    match path.metadata().map_err(failed)? {
        found if !found.is_file() => Err(Problem::new(path, "not a regular file")),
        found if found.len() > LARGEST => Err(Problem::new(path, "larger than 256 MiB")),
        _ => std::fs::read(path).map_err(failed),
    }
}

/// The text in `bytes` as the model sees it; `None` if they are binary.
pub(super) fn text(bytes: &[u8]) -> Option<String> {
    let text = encoding_rs::UTF_8.decode(bytes).0;
    (!text.contains('\0')).then(|| text.replace("\r\n", "\n"))
}

pub(super) fn read() -> Tool {
    #[derive(Deserialize)]
    struct Arguments {
        file_path: PathBuf,
        offset: Option<usize>,
        limit: Option<usize>,
        query: Option<String>,
    }
    let about = "Read a text file, with line numbers. Of a long one you get what matches the query, or an outline.";
    let fields = [
        PATH,
        ("offset", "integer", "First line"),
        ("limit", "integer", "Number of lines"),
        ("query", "string", "Names or words to look for"),
    ];
    let tool = Tool::of_agent("Read", about, schema(1, &fields), |agent, call| {
        let Arguments { file_path, offset, limit, query } = arguments(call)?;
        let path = resolved(&agent.run.options.cwd.join(&file_path));
        let bytes = bytes(&path)?;
        let text = text(&bytes).ok_or_else(|| Problem::new(&path, "binary, not text"))?;
        // A slice could hold a part of the key, which nothing later would know for it.
        let text = agent.client.hide_key(&text);
        let (first, count) = (offset.unwrap_or(1).max(1), text.lines().count());
        if first > count {
            return Ok(format!("[The file has {count} lines.]"));
        }
        let limit = limit.filter(|&limit| limit > 0).unwrap_or(count);
        let slicer = Slicer::new(&agent.counter).name(&file_path.to_string_lossy());
        let mut slicer = slicer.query(query.as_deref().unwrap_or_default());
        if first > 1 || limit < count {
            let lines = text.lines().zip(1..).skip(first - 1).take(limit);
            let part: String = lines.map(|(line, number)| format!("{number}\t{line}\n")).collect();
            if agent.fits(&part) {
                return Ok(part);
            }
            slicer = slicer.lines(first..=first.saturating_add(limit - 1).min(count));
        }
        Ok(match slicer.slice(&text, agent.slice_budget()) {
            slice if slice.whole => {
                agent.seen.note(&path, &bytes);
                slice.text
            }
            slice => format!(
                "[Part of {count} lines; give offset and limit, or a query]\n{}",
                slice.text
            ),
        })
    });
    tool.read_only()
}

pub(super) fn write() -> Tool {
    #[derive(Deserialize)]
    struct Arguments {
        file_path: PathBuf,
        content: String,
    }
    let about = "Create a file, or replace one that you have read.";
    Tool::of_agent("Write", about, schema(2, &[PATH, ("content", "string", "")]), |agent, call| {
        let Arguments { file_path, mut content } = arguments(call)?;
        let path = resolved(&agent.run.options.cwd.join(file_path));
        let old = if path.exists() { bytes(&path)? } else { Vec::new() };
        if !old.is_empty() && !agent.seen.holds(&path, &old) {
            return Err(
                "The file exists, and you have not read all of it as it now stands. Read it first, or use Edit.".into(),
            );
        }
        let old = utf8(&path, old)?;
        if agent.client.hide_key(&old) != old {
            return Err("The file holds an API key that you were not shown. Use Edit.".into());
        }
        if is_mostly_crlf(&old) {
            content = content.replace("\r\n", "\n").replace('\n', "\r\n");
        }
        if old.starts_with(BOM) && !content.starts_with(BOM) {
            content.insert_str(0, BOM);
        }
        save(&path, &content)?;
        agent.seen.note(&path, content.as_bytes());
        Ok(format!("Wrote {}.", path.display()))
    })
}

#[derive(Deserialize)]
struct Edit {
    file_path: PathBuf,
    old_string: String,
    new_string: String,
    replace_all: Option<bool>,
}

pub(super) fn edit() -> Tool {
    let about = "Replace exact text in a file. It must occur once, unless replace_all is set.";
    let fields = [
        PATH,
        ("old_string", "string", "Without line numbers"),
        ("new_string", "string", ""),
        ("replace_all", "boolean", ""),
    ];
    Tool::of_agent("Edit", about, schema(3, &fields), |agent, call| {
        arguments::<Edit>(call)?.run(agent)
    })
}

impl Edit {
    fn run(&self, agent: &Agent<'_>) -> ToolOutput {
        let path = resolved(&agent.run.options.cwd.join(&self.file_path));
        let old = utf8(&path, bytes(&path)?)?;
        let (new, count) = self.apply(&old)?;
        save(&path, &new)?;
        if agent.seen.holds(&path, old.as_bytes()) {
            agent.seen.note(&path, new.as_bytes());
        }
        Ok(format!(
            "Edited {} in {count} place{}.",
            path.display(),
            if count == 1 { "" } else { "s" }
        ))
    }

    /// Matches as the model sees the text, and changes no byte outside the matches.
    fn apply(&self, text: &str) -> Result<(String, usize), &'static str> {
        let [shown, old, new] =
            [text, &self.old_string, &self.new_string].map(|it| it.replace("\r\n", "\n"));
        match (shown.find(&old), shown.rfind(&old)) {
            _ if old.is_empty() => return Err("old_string is empty. Use Write to fill a file."),
            (None, _) => return Err("old_string is not in the file."),
            (first, last) if first != last && self.replace_all != Some(true) => {
                return Err(
                    "old_string occurs more than once. Give more of it, or set replace_all.",
                );
            }
            _ => {}
        }
        let shortened: Vec<_> =
            text.match_indices("\r\n").zip(0..).map(|((at, _), n)| at - n).collect();
        let place = |at: usize| at + shortened.partition_point(|&end| end < at);
        let (ends, crlf): (Vec<_>, _) =
            (memchr::memchr_iter(b'\n', text.as_bytes()).collect(), new.replace('\n', "\r\n"));
        let (mut edited, mut from, mut count) = (String::new(), 0, 0);
        for (at, _) in shown.match_indices(&old) {
            // New lines end as the line does on which the match starts.
            let end = ends.get(ends.partition_point(|&end| end < place(at))).or(ends.last());
            let is_crlf = end.is_some_and(|&end| text[..end].ends_with('\r'));
            edited.extend([&text[from..place(at)], if is_crlf { &crlf } else { &new }]);
            (from, count) = (place(at + old.len()), count + 1);
        }
        Ok((edited + &text[from..], count))
    }
}

/// Writing a file of another encoding back as UTF-8 would damage it.
fn utf8(path: &Path, bytes: Vec<u8>) -> Result<String, Problem> {
    String::from_utf8(bytes).map_err(|_| Problem::new(path, "not UTF-8, so it was left as it is"))
}

fn is_mostly_crlf(text: &str) -> bool {
    text.matches("\r\n").count() * 2 > text.matches('\n').count()
}

fn save(path: &Path, text: &str) -> Result<(), Problem> {
    let made = path.parent().map_or(Ok(()), std::fs::create_dir_all);
    made.and_then(|()| replace(path, text)).map_err(|error| Problem::new(path, error))
}
