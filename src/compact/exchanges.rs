//! Turns a call and its result into material: a command's output, a file's text, or a plan.

use std::borrow::Cow;

use foldhash::HashSet;

use super::cues;
use super::material::{CHANGED, FAILED, Kind, Material, REPEATED, UNSURE};
use super::unwrap::{HEADLINE_BYTES, arguments, output};
use crate::budget::Segment;
use crate::conversation::{Action, Call, Effect, ToolResult};
use crate::slice::numbered_line;

impl<'f> Material<'f> {
    pub(super) fn exchange(
        &mut self,
        call: &'f Call<'f>,
        result: &'f ToolResult<'f>,
        is_cut: bool,
    ) {
        let (output, status) = output(result);
        let output = if is_cut { "".into() } else { output };
        let failed = result.is_error || status == Some(FAILED);
        let action = Action::of(call);
        match action {
            _ if failed => {}
            Action::Plan(steps) => {
                self.steps =
                    steps.into_iter().map(|(state, text)| (String::new(), state, text)).collect();
                self.plan_stays = self.now.stays;
                return;
            }
            Action::AddStep(text) => {
                let id = output
                    .split('#')
                    .nth(1)
                    .and_then(|rest| rest.split(' ').next())
                    .unwrap_or_default();
                return self.steps.push((id.into(), "pending".into(), text));
            }
            Action::MoveStep { id, state } => {
                return self
                    .steps
                    .iter_mut()
                    .filter(|step| step.0 == id)
                    .for_each(|step| step.1.clone_from(&state));
            }
            Action::Change(effects) => {
                self.patch_headings(call, &effects);
                let file = effects.into_iter().map(|effect| self.change(effect)).last();
                return self.numbered(call, file, false, output);
            }
            _ => {
                if let Some((path, whole)) = action.shows() {
                    if let Action::Run { command, .. } = &action {
                        // The command says which lines were seen, and how to see them again.
                        let group = self.group(Segment::ToolResults, &call.name);
                        self.headline(group, command.clone());
                    }
                    let file = self.file(path);
                    let is_numbered =
                        output.lines().take(3).any(|line| numbered_line(line).is_some());
                    if is_numbered {
                        return self.numbered(call, Some(file), whole, output);
                    }
                    // A read that the request holds only in part still outdates what was known.
                    return self.add(file, Kind::Shown { whole }, output);
                }
            }
        }
        self.command(call, action, output, if failed { Some(FAILED) } else { status });
    }

    /// Adds the lines of a result that are not a file's. Mostly they only confirm the call.
    fn remarks(&mut self, call: &Call<'_>, output: &str) {
        let remarks: Vec<_> = output.lines().filter(|line| numbered_line(line).is_none()).collect();
        if !remarks.is_empty() {
            let group = self.group(Segment::ToolResults, &call.name);
            self.add(group, Kind::Output, remarks.join("\n"));
        }
    }

    /// Adds a result whose numbered lines are a file's text, and whose other lines are remarks.
    fn numbered(
        &mut self,
        call: &Call<'_>,
        file: Option<usize>,
        whole: bool,
        output: Cow<'f, str>,
    ) {
        self.remarks(call, &output);
        let code = output.lines().filter_map(numbered_line).flat_map(|(_, code)| [code, "\n"]);
        file.into_iter().for_each(|file| {
            self.add(file, Kind::Shown { whole }, code.clone().collect::<String>())
        });
    }

    fn command(
        &mut self,
        call: &Call<'_>,
        action: Action,
        output: Cow<'f, str>,
        state: Option<&'static str>,
    ) {
        let (brief, full) = match action {
            Action::Run { command, .. } => {
                self.note_rewrites(&command);
                (command.lines().next().unwrap_or_default().to_owned(), command)
            }
            _ => arguments(call),
        };
        let is_brief = full.len() <= HEADLINE_BYTES && !full.contains('\n');
        if !is_brief {
            let input = self.group(Segment::ToolCalls, &format!("{} input", call.name));
            self.add(input, Kind::Input, full.clone());
        }
        let group = self.group(Segment::ToolResults, &call.name);
        self.groups[group].states.extend(state);
        self.headline(
            group,
            if is_brief {
                full.clone()
            } else {
                format!("{}…", &brief[..brief.floor_char_boundary(80)])
            },
        );
        if let Some(earlier) = self.commands.insert(format!("{} {full}", call.name), group) {
            self.groups[earlier].states.push(REPEATED);
        }
        self.add(group, Kind::Output, output);
    }

    /// Puts a patch among the calls, once for each file, under the line that names that file.
    fn patch_headings(&mut self, call: &Call<'_>, effects: &[Effect]) {
        if call.arguments.contains("*** Update File: ") {
            for file in effects.chunk_by(|a, b| a.path == b.path).filter(|it| it[0].old.is_some()) {
                let group = self.group(Segment::ToolResults, &call.name);
                self.headline(group, format!("*** Update File: {}", file[0].path));
            }
        }
    }

    fn change(&mut self, Effect { path, old, new }: Effect) -> usize {
        let file = self.file(&path);
        self.set_state(file, CHANGED);
        let whole = old.is_none();
        let kept: HashSet<&str> = new.lines().map(str::trim).collect();
        let removed =
            old.iter().flat_map(|old| old.lines()).filter(|line| !kept.contains(line.trim()));
        self.add(file, Kind::Removed, removed.collect::<Vec<_>>().join("\n"));
        self.add(file, Kind::Written { whole }, new);
        file
    }

    /// Marks the files that a shell command may rewrite.
    fn note_rewrites(&mut self, command: &str) {
        if cues::may_rewrite(command) {
            let names = command.split(|c: char| c.is_whitespace() || "/\\'\";&|()<>,=".contains(c));
            let files: Vec<usize> =
                names.filter_map(|name| self.touched.remove(name)).flatten().collect();
            files.into_iter().for_each(|file| self.set_state(file, UNSURE));
        }
    }
}
