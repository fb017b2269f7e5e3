//! The material of a record: passages of text, grouped by their source.

use std::borrow::Cow;
use std::sync::OnceLock;

use foldhash::HashMap;

use super::unwrap::{LONGEST_PASSAGE, excerpts};
use crate::budget::Segment;
use crate::conversation::Handle;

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
    pub files: HashMap<String, Vec<usize>>,
    /// Those of them that were read or changed since a command last named them.
    pub touched: HashMap<String, Vec<usize>>,
    /// The newest group for each command.
    pub commands: HashMap<String, usize>,
    pub plan_stays: bool,
    pub now: Now,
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

    pub(super) fn set_state(&mut self, group: usize, state: &'static str) {
        if !self.groups[group].states.contains(&state) {
            self.groups[group].states.push(state);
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
