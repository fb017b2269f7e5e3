//! Turns a history into the material of a record: passages of text, grouped by their source.

use std::borrow::Cow;
use std::sync::OnceLock;

use foldhash::{HashMap, HashSet};

use super::documents::{Document, without_copies};
use super::unwrap::{HEADLINE_BYTES, LONGEST_PASSAGE, arguments, excerpts, output};
use super::{Fold, carried, cues, dates};
use crate::budget::Segment;
use crate::conversation::{
    Action, Call, Calls, Content, Effect, Handle, Plan, Role, Stamp, ToolResult, Voice,
    is_expansion, items, voices,
};
use crate::slice::{numbered_line, strip_colour};

/// What a passage is, which decides what its lines are worth and whether they still hold.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Kind {
    /// A group's heading in full: a command, or a file's path.
    Headline,
    /// The user's words. They have their own share, and only lend weight here.
    Typed,
    Said,
    /// Arguments that the agent wrote.
    Input,
    Output,
    /// A file's text, as read. All of it replaces what was known.
    Shown {
        whole: bool,
    },
    Written {
        whole: bool,
    },
    /// Lines that an edit took out.
    Removed,
}

pub(super) struct Passage<'f> {
    pub text: Cow<'f, str>,
    pub kind: Kind,
    pub group: usize,
    /// How many replies of the model came after it.
    pub age: usize,
    /// How much text came after it, in thousands of tokens, and how many of the user's messages.
    pub pages: f32,
    pub requests: usize,
    /// Whether its source was left so long ago that only its outline and its news are material.
    pub dormant: bool,
    /// Whether the request holds it anyway.
    pub stays: bool,
    /// Whether an earlier fold chose it.
    pub carried: bool,
}

/// One source: a reply, a call with its result, or a file.
#[derive(Clone)]
pub(super) struct Group {
    /// Its number among the items; `None` if its original is gone.
    pub item: Option<usize>,
    pub segment: Segment,
    /// Who speaks: "you said", a tool's name, or a file's path.
    pub name: String,
    /// The call's arguments, on one line.
    pub detail: String,
    /// What became of it.
    pub states: Vec<&'static str>,
    /// Whether it is the last thing that the agent said in a turn.
    pub closes_turn: bool,
}

pub(super) const SAID: &str = "you said";
pub(super) const FAILED: &str = "failed";
pub(super) const RUNNING: &str = "still running then";
pub(super) const REPEATED: &str = "run again later";
pub(super) const CHANGED: &str = "you changed it";
pub(super) const UNSURE: &str = "a command may have changed it";

/// Something that a person typed.
pub(super) struct Words<'f> {
    pub item: Option<usize>,
    pub text: &'f str,
    /// The first group that comes after it.
    pub before_group: usize,
    /// Its size, once counted.
    pub tokens: OnceLock<usize>,
}

#[derive(Default)]
pub(super) struct Material<'f> {
    pub groups: Vec<Group>,
    pub passages: Vec<Passage<'f>>,
    pub words: Vec<Words<'f>>,
    /// Whether the newest request is among `words`, and not in the turns that stay.
    pub holds_request: bool,
    /// Instructions that the host sent as the user, the newest of each kind.
    pub instructions: Vec<(Option<usize>, Cow<'f, str>)>,
    /// The newest plan: each step's id, state and text.
    pub steps: Vec<(String, String, String)>,
    /// An earlier fold whose originals are gone.
    pub lost: Option<Handle>,
    /// Groups of files by their last path component.
    files: HashMap<String, Vec<usize>>,
    /// Those of them that were read or changed since a command last named them.
    touched: HashMap<String, Vec<usize>>,
    /// The newest group for each command.
    commands: HashMap<String, usize>,
    plan_stays: bool,
    pub(super) now: Now,
}

/// What all passages of the current item share.
#[derive(Clone, Copy, Default)]
pub(super) struct Now {
    pub item: Option<usize>,
    pub age: usize,
    pub stays: bool,
    pub carried: bool,
}

impl<'f> Material<'f> {
    pub fn gather(fold: &Fold<'f>, plan: &Plan) -> Self {
        let history = fold.history;
        let mut material = Self::default();
        let calls = Calls::of(history);
        let kept: HashSet<usize> = plan.before.iter().chain(&plan.after).copied().collect();
        let cut: HashSet<usize> = plan.cuts.iter().map(|cut| cut.message).collect();
        let mut ages = vec![0; history.len()];
        for at in (1..history.len()).rev() {
            let replies =
                history[at].role == Role::Assistant && history[at - 1].role != Role::Assistant;
            ages[at - 1] = ages[at] + usize::from(replies);
        }
        let record = Stamp::find(history).map(|(at, _)| (at, 0));
        let mut reply = None;
        for (number, place @ (at, _), part) in items(history) {
            let stays = at >= plan.recent || kept.contains(&at);
            material.now = Now { item: Some(number), age: ages[at], stays, carried: false };
            match (&part.content, history[at].role) {
                (Content::Text(text), _) if Some(place) == record => {
                    carried::read(text, &mut material)
                }
                // What a cut left out is not in the request, and has its own mark.
                (Content::Text(_), role) if cut.contains(&at) && role != Role::User => {}
                (Content::Text(text), Role::Assistant) => {
                    reply = Some(material.quote(Segment::Assistant, SAID, Kind::Said, text))
                }
                (Content::Text(text), Role::System) => {
                    _ = material.quote(Segment::Host, "a system message said", Kind::Output, text)
                }
                (Content::Text(text), _) if part.is_document() => {
                    _ = material.quote(Segment::Host, "a document said", Kind::Output, text)
                }
                (Content::Text(text), Role::User) if is_expansion(&history[at], place.1) => {
                    material.instructions(text)
                }
                (Content::Text(text), Role::User) => {
                    reply
                        .take()
                        .into_iter()
                        .for_each(|group| material.groups[group].closes_turn = true);
                    material.user_role(text);
                }
                (Content::Result(result), _) => {
                    reply = None;
                    calls
                        .call(history, place)
                        .into_iter()
                        .for_each(|call| material.exchange(call, result, cut.contains(&at)));
                }
                (Content::Media(media), _) => {
                    let group = material.group(Segment::Host, "attached");
                    material.headline(group, format!("{}, not shown", media.mime));
                }
                (Content::Other { kind, .. }, _) if part.raw.len() < 4096 => {
                    _ = material.quote(Segment::ToolResults, kind, Kind::Output, part.raw)
                }
                _ => {}
            }
        }
        material.supersede(fold.documents);
        if material.plan_stays {
            material.steps.clear();
        }
        dates::assign(&mut material, fold.room);
        material
    }

    /// Outdates the history's copies of the files that `documents` give as they are now.
    fn supersede(&mut self, documents: &'f [Document]) {
        self.now = Now { stays: true, ..Now::default() };
        for (path, text) in
            documents.iter().filter_map(|document| Some((document.path.as_ref()?, &document.text)))
        {
            let file = self.file(path);
            self.add(file, Kind::Shown { whole: true }, text);
        }
        for (_, text) in &mut self.instructions {
            *text = without_copies(text, documents).into_owned().into();
        }
        self.instructions.retain(|(_, text)| !text.is_empty());
    }

    pub(super) fn group(&mut self, segment: Segment, name: &str) -> usize {
        let (item, name, detail) = (self.now.item, name.into(), String::new());
        self.groups.push(Group {
            item,
            segment,
            name,
            detail,
            states: Vec::new(),
            closes_turn: false,
        });
        self.groups.len() - 1
    }

    pub(super) fn add(&mut self, group: usize, kind: Kind, text: impl Into<Cow<'f, str>>) {
        let Now { age, stays, carried, .. } = self.now;
        if matches!(kind, Kind::Shown { whole: true } | Kind::Written { whole: true }) {
            self.groups[group].states.retain(|state| *state != UNSURE);
        }
        let passage = |text, kind| Passage {
            text,
            kind,
            group,
            age,
            pages: 0.0,
            requests: 0,
            dormant: false,
            stays,
            carried,
        };
        let text = text.into();
        if text.len() <= LONGEST_PASSAGE {
            return self.passages.push(passage(text, kind));
        }
        for (index, text) in excerpts(&text).enumerate() {
            // Only the first part of a file may outdate what was known of it.
            let kind = match kind {
                Kind::Shown { .. } | Kind::Written { .. } if index > 0 => {
                    Kind::Shown { whole: false }
                }
                _ => kind,
            };
            self.passages.push(passage(text.to_owned().into(), kind));
        }
    }

    pub(super) fn headline(&mut self, group: usize, detail: String) {
        self.groups[group].detail.clone_from(&detail);
        self.add(group, Kind::Headline, detail);
    }

    fn quote(&mut self, segment: Segment, name: &str, kind: Kind, text: &'f str) -> usize {
        let group = self.group(segment, name);
        self.add(group, kind, strip_colour(text));
        group
    }

    fn user_role(&mut self, text: &'f str) {
        for (voice, span) in voices(text) {
            match voice {
                Voice::User => self.typed(span),
                Voice::Instructions => self.instructions(span),
                Voice::Summary | Voice::Record => {
                    _ = self.quote(Segment::Summary, "an earlier summary said", Kind::Output, span)
                }
                Voice::Host => _ = self.quote(Segment::Host, "the host said", Kind::Output, span),
            }
        }
    }

    pub(super) fn typed(&mut self, text: &'f str) {
        self.holds_request = !self.now.stays;
        if !self.now.stays {
            self.words.push(Words {
                item: self.now.item,
                text,
                before_group: self.groups.len(),
                tokens: OnceLock::new(),
            });
        }
        self.quote(Segment::User, "", Kind::Typed, text);
    }

    pub(super) fn instructions(&mut self, text: &'f str) {
        // A host sends a new version under the same opening.
        fn opening(text: &str) -> &str {
            &text[..text.floor_char_boundary(text.find('\n').unwrap_or(usize::MAX).min(200))]
        }
        let is_wrapper = opening(text).starts_with("<system-");
        self.instructions.retain(|(_, earlier)| {
            if is_wrapper { *earlier != text } else { opening(earlier) != opening(text) }
        });
        if !self.now.stays {
            self.instructions.push((self.now.item, text.into()));
        }
    }

    fn exchange(&mut self, call: &'f Call<'f>, result: &'f ToolResult<'f>, is_cut: bool) {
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

    pub(super) fn set_state(&mut self, group: usize, state: &'static str) {
        if !self.groups[group].states.contains(&state) {
            self.groups[group].states.push(state);
        }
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

    /// The group of the file at `path`, which one call gives in full and another in part.
    pub(super) fn file(&mut self, path: &str) -> usize {
        let tail = |long: &str, short: &str| {
            long.strip_suffix(short.trim_start_matches("./"))
                .is_some_and(|rest| rest.is_empty() || rest.ends_with(['/', '\\']))
        };
        let name = path.rsplit(['/', '\\']).next().unwrap_or_default();
        let namesakes = self.files.get(name).into_iter().flatten().rev().take(64);
        let known = namesakes.copied().find(|&file| {
            tail(path, &self.groups[file].name) || tail(&self.groups[file].name, path)
        });
        let file = known.unwrap_or_else(|| {
            self.files.entry(name.into()).or_default().push(self.groups.len());
            self.group(Segment::FileReads, path)
        });
        self.touched.entry(name.into()).or_default().push(file);
        let group = &mut self.groups[file];
        group.item = self.now.item;
        if path.len() > group.name.len() {
            group.name = path.into();
        }
        self.add(file, Kind::Headline, path.to_owned());
        file
    }
}
