//! Grep, which leaves out what git ignores and what the gate does not let be read.

use std::fmt::Write;
use std::path::PathBuf;

use ignore::overrides::OverrideBuilder;
use ignore::{DirEntry, WalkBuilder};
use regex::{Regex, RegexBuilder};
use serde::Deserialize;

use super::{Agent, Tool, ToolOutput, arguments, files, schema};
use crate::gate::Problem;

/// A search stops once it has found this many bytes.
const MOST_BYTES: usize = 4 << 20;

#[derive(Deserialize)]
struct Search {
    pattern: String,
    path: Option<PathBuf>,
    glob: Option<String>,
    output_mode: Option<Shown>,
    #[serde(rename = "-i")]
    any_case: Option<bool>,
    #[serde(rename = "-C", alias = "context")]
    context: Option<usize>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Shown {
    Content,
    FilesWithMatches,
    Count,
}

pub(super) fn tool() -> Tool {
    let about = "Search files for lines that match a regular expression.";
    let fields = [
        ("pattern", "string", ""),
        ("path", "string", "A file or folder"),
        ("glob", "string", "Such as *.rs"),
        ("output_mode", "string", "content (default), files_with_matches or count"),
        ("-i", "boolean", "Ignore case"),
        ("-C", "integer", "Lines of context"),
    ];
    let run = |agent: &Agent<'_>, call: &_| arguments::<Search>(call)?.run(agent);
    Tool::of_agent("Grep", about, schema(1, &fields), run).read_only()
}

impl Search {
    fn run(&self, agent: &Agent<'_>) -> ToolOutput {
        let mut regex = RegexBuilder::new(&self.pattern);
        let regex = regex.case_insensitive(self.any_case == Some(true)).multi_line(true).build()?;
        let cwd = &agent.run.options.cwd;
        let root = self.path.as_ref().map_or(cwd.clone(), |path| cwd.join(path));
        root.metadata().map_err(|error| Problem::new(&root, error))?;
        // As an override of the walk, a glob would bring back the files that git ignores.
        let mut globs = OverrideBuilder::new(&root);
        if let Some(glob) = self.glob.as_deref().filter(|glob| !glob.trim().is_empty()) {
            globs.add(glob)?;
        }
        let (globs, gate) = (globs.build()?, agent.gate.clone());
        let mut walk = WalkBuilder::new(&root);
        walk.hidden(false).git_global(false).sort_by_file_name(Ord::cmp);
        // The gate has judged the root itself as this call's path, and the filter is not asked.
        walk.filter_entry(move |entry| {
            let is_folder = entry.file_type().is_some_and(|kind| kind.is_dir());
            entry.file_name() != ".git"
                && !globs.matched(entry.path(), is_folder).is_ignore()
                && gate.may_read(entry.path())
        });
        let (mut found, mut unread) = (String::new(), 0);
        for entry in walk.build() {
            if agent.run.interrupt.is_triggered() || found.len() > MOST_BYTES {
                found.insert_str(0, "[The search stopped early; narrow it]\n");
                break;
            }
            let is_passed =
                |it: &DirEntry| (it.depth() > 0 && it.path_is_symlink()) || it.path().is_dir();
            if entry.as_ref().is_ok_and(is_passed) {
                continue;
            }
            let Some((bytes, entry)) =
                entry.ok().and_then(|it| Some((files::bytes(it.path()).ok()?, it)))
            else {
                unread += 1;
                continue;
            };
            // Most files have no match, which one search of the whole text shows soonest.
            if let Some(text) = files::text(&bytes).filter(|text| regex.is_match(text)) {
                let name = entry.path().strip_prefix(cwd).unwrap_or(entry.path());
                self.search(&regex, &name.to_string_lossy(), &text, &mut found)?;
            }
        }
        if found.is_empty() {
            found += "No matches.\n";
        }
        if unread > 0 {
            writeln!(found, "[{unread} files or folders could not be read]")?;
        }
        Ok(found)
    }

    fn search(
        &self,
        regex: &Regex,
        name: &str,
        text: &str,
        found: &mut String,
    ) -> std::fmt::Result {
        let lines: Vec<_> = text.lines().collect();
        let hits: Vec<_> = (0..lines.len()).filter(|&at| regex.is_match(lines[at])).collect();
        match self.output_mode {
            _ if hits.is_empty() => return Ok(()),
            Some(Shown::FilesWithMatches) => return writeln!(found, "{name}"),
            Some(Shown::Count) => return writeln!(found, "{name}:{}", hits.len()),
            Some(Shown::Content) | None => {}
        }
        let (context, mut shown) = (self.context.unwrap_or(0).min(lines.len()), 0);
        for &hit in &hits {
            let end = lines.len().min(hit + context + 1);
            for (at, line) in
                lines.iter().enumerate().take(end).skip(shown.max(hit.saturating_sub(context)))
            {
                let mark = if hits.binary_search(&at).is_ok() { ':' } else { '-' };
                writeln!(found, "{name}{mark}{}{mark}{line}", at + 1)?;
            }
            shown = end;
            if found.len() > MOST_BYTES {
                return writeln!(found, "[{name} has more matches]");
            }
        }
        Ok(())
    }
}
