//! Estimates the chance that the agent will need a name or a line again.
//!
//! Two logistic models read the same kind of signal: who mentioned it, how often and how lately,
//! and how close it stands to what the agent is working on. `training.rs` fits their weights.

use super::lines::Lines;
use super::material::{Kind, Material, Passage};
use super::vocabulary::on_topic;
use crate::budget::Segment;

pub(super) const NAME_SIGNALS: usize = 24;
pub(super) const LINE_SIGNALS: usize = 29;

#[rustfmt::skip]
const NAME_WEIGHTS: [f32; NAME_SIGNALS] = [
    -4.39, // constant
     0.23, // mentioned in short passages
    -0.38, // age of the last mention
     0.12, // number of mentions
     0.31, // in headings
     0.05, // in other arguments
     0.39, // in edits
     0.16, // in speech
    -0.27, // in file reads
    -0.25, // in other output
     0.16, // in a file that is being read
    -0.09, // in a file that is being changed
    -0.19, // near names in use
     0.16, // on a line with a name in use
     0.15, // has a slash
    -0.20, // has a file's ending
    -0.12, // has a dot
    -2.25, // looks like an id
     0.14, // length
     0.51, // an id in a short passage
    -0.03, // a path in output
     1.14, // a path to a file
     0.38, // near the latest talk
     0.14, // very long
];

#[rustfmt::skip]
const LINE_WEIGHTS: [f32; LINE_SIGNALS] = [
     0.01, // constant
     0.25, // mentioned in short passages
    -0.63, // age of the last mention
     0.59, // number of mentions
    -0.21, // in headings
     0.42, // in other arguments
    -0.81, // in edits
    -0.11, // in speech
    -0.30, // in file reads
    -0.58, // in other output
    -0.03, // in a file that is being read
    -1.20, // in a file that is being changed
    -0.27, // near names in use
     0.20, // holds a name in use
     1.47, // a file's path
     2.88, // a command
     5.42, // a line of a file
    -0.95, // speech
     0.87, // one word
     2.13, // an absolute path
     0.04, // a comment
    -1.27, // length
     0.61, // near the latest talk
     0.12, // its file was named in speech
     0.01, // size of the read or edit
    -0.03, // age of the file's last touch
     0.79, // in an edit during this request
    -0.83, // text since the file's last edit
     0.51, // number of edits to the file
];

/// Headings, other arguments, edits, speech, file reads and other output.
const SPEAKERS: usize = 6;
/// How many lines on each side count as a line's neighbours.
const NEAR: usize = 4;
/// A full path or an id this long cannot be guessed, and costs many tokens to keep.
const LONG_NAME: usize = 30;
const LONG_NAME_WORTH: f32 = 5.0;
/// A file that was never edited counts as edited this many pages ago.
const NEVER_EDITED: f32 = 400.0;
/// How much more a mention weighs if an earlier fold chose it, and so stands for others now gone.
const CHOSEN_BEFORE: f32 = 2.0;

/// What every line of one passage adds to a trace.
pub(super) struct Mention {
    passage: u32,
    speaker: usize,
    age: u32,
    weight: f32,
    /// The weight, shared among all that the passage says.
    attention: f32,
    /// Its weight if it is an edit, which fades by text and by requests rather than by replies.
    edited: f32,
    stays: bool,
}

impl Mention {
    pub fn in_passage(passage: &Passage<'_>, at: u32) -> Self {
        let speaker = match passage.kind {
            Kind::Headline => 0,
            Kind::Input => 1,
            Kind::Written { .. } | Kind::Removed => 2,
            Kind::Typed | Kind::Said => 3,
            Kind::Shown { .. } => 4,
            Kind::Output => 5,
        };
        let weight = fading(passage.age) * if passage.carried { CHOSEN_BEFORE } else { 1.0 };
        let attention = weight * 200.0 / (200.0 + passage.text.len() as f32);
        // The user's short messages are kept whole, apart from any line that is picked.
        let stays = passage.stays || passage.kind == Kind::Typed && passage.text.len() < 1000;
        let edited = f32::from(speaker == 2)
            / (1.0 + passage.pages / 20.0)
            / (1.0 + passage.requests as f32 / 2.0);
        Self { passage: at + 1, speaker, age: passage.age as u32, weight, attention, edited, stays }
    }
}

pub(super) fn fading(age: usize) -> f32 {
    1.0 / (1.0 + age as f32 / 4.0)
}

/// All mentions of one name or line.
#[derive(Clone, Copy, Default)]
pub(super) struct Trace {
    by_speaker: [f32; SPEAKERS],
    attention: f32,
    edited: f32,
    /// The last passage that mentioned it, counted from 1, and that passage's age.
    last: u32,
    age: u32,
    pub mentions: u32,
    /// Whether the request holds it anyway.
    pub stays: bool,
}

impl Trace {
    pub fn add(&mut self, mention: &Mention) {
        if self.last != mention.passage {
            (self.last, self.age, self.mentions) =
                (mention.passage, mention.age, self.mentions + 1);
            self.by_speaker[mention.speaker] += mention.weight;
            self.attention += mention.attention;
            self.edited += mention.edited;
        }
        self.stays |= mention.stays;
    }

    /// How much the agent itself has used it.
    fn used(&self) -> f32 {
        self.by_speaker[..4].iter().sum()
    }

    /// The signals that names and lines share, after the constant one.
    fn signals<const N: usize>(&self, own: &[f32]) -> [f32; N] {
        let shared = [
            1.0,
            level(self.attention * 10.0),
            (1.0 + self.age as f32).ln(),
            (self.mentions as f32).ln(),
        ];
        let mut all =
            shared.into_iter().chain(self.by_speaker.map(level)).chain(own.iter().copied());
        std::array::from_fn(|_| all.next().unwrap_or(0.0))
    }
}

/// A weight on a scale where doubling adds the same at any size, and nothing is zero.
pub(super) fn level(weight: f32) -> f32 {
    if weight == 0.0 { 0.0 } else { (1.0 + 30.0 * weight).ln() }
}

/// What the surroundings of a name's best mention say.
#[derive(Clone, Copy, Default)]
struct Context {
    read: f32,
    written: f32,
    near: f32,
    beside: f32,
    topic: f32,
}

/// What the agent has done with one file.
#[derive(Clone, Copy, Default)]
struct Use {
    /// How much it has been read and written of late.
    read: f32,
    written: f32,
    /// How much the agent has spoken its name.
    named: f32,
    /// The age of the last touch.
    touched: usize,
    edits: usize,
    /// The pages since the last edit.
    edited: Option<f32>,
}

pub(super) struct Signals<'s> {
    material: &'s Material<'s>,
    lines: &'s Lines<'s>,
    /// One for each group.
    files: Vec<Use>,
    /// For each distinct line, how much the agent has used its most used name.
    in_use: Vec<f32>,
    /// For each line, the mean of that over its neighbours.
    near: Vec<f32>,
    /// For each line, how far it and its neighbours share words with the latest talk.
    topic: Vec<f32>,
    contexts: Vec<Context>,
}

impl<'s> Signals<'s> {
    pub fn of(material: &'s Material<'s>, lines: &'s Lines<'s>) -> Self {
        let mut files = vec![Use::default(); material.groups.len()];
        for passage in &material.passages {
            let file = &mut files[passage.group];
            file.touched = passage.age;
            match passage.kind {
                Kind::Shown { .. } => file.read += fading(passage.age),
                Kind::Written { .. } => {
                    file.written += fading(passage.age);
                    (file.edits, file.edited) = (file.edits + 1, Some(passage.pages));
                }
                _ => {}
            }
        }
        // A name that is everywhere says little about where the agent is.
        let names: Vec<f32> = lines
            .names
            .iter()
            .map(|(_, trace)| level(trace.used() / (trace.mentions as f32).sqrt()))
            .collect();
        let most =
            |terms: &[u32]| terms.iter().map(|&name| names[name as usize]).fold(0.0, f32::max);
        let in_use: Vec<f32> =
            lines.texts.iter().map(|text| most(&lines.terms[text.terms.clone()])).collect();
        let (on_topic, mut topic) =
            (on_topic(material, lines), Vec::with_capacity(lines.all.len()));
        let mut near = Vec::with_capacity(lines.all.len());
        let mut contexts = vec![Context::default(); names.len()];
        for passage in lines.all.chunk_by(|a, b| a.passage == b.passage) {
            let source = &material.passages[passage[0].passage as usize];
            let Use { read, written, .. } = files[source.group];
            if source.kind == Kind::Headline {
                let terms = &lines.terms[lines.texts[passage[0].key as usize].terms.clone()];
                files[source.group].named = terms
                    .iter()
                    .map(|&name| level(lines.names[name as usize].1.by_speaker[3]))
                    .fold(0.0, f32::max);
            }
            for (at, line) in passage.iter().enumerate() {
                let around = &passage[at.saturating_sub(NEAR)..passage.len().min(at + NEAR + 1)];
                let average = |of: &[f32]| {
                    around.iter().map(|line| of[line.key as usize]).sum::<f32>()
                        / around.len() as f32
                };
                let (mean, topical) =
                    (average(&in_use), (average(&on_topic) + on_topic[line.key as usize]) / 2.0);
                near.push(mean);
                topic.push(topical);
                for &name in &lines.terms[lines.texts[line.key as usize].terms.clone()] {
                    let best = &mut contexts[name as usize];
                    let beside = best.beside.max(in_use[line.key as usize]);
                    *best = Context {
                        read: best.read.max(read),
                        written: best.written.max(written),
                        near: best.near.max(mean),
                        beside,
                        topic: best.topic.max(topical),
                    };
                }
            }
        }
        Self { material, lines, files, in_use, near, topic, contexts }
    }

    pub fn name(&self, index: usize) -> [f32; NAME_SIGNALS] {
        let ((name, trace), context) = (&self.lines.names[index], self.contexts[index]);
        let is_file = name.rsplit_once('.').is_some_and(|(_, ending)| {
            ending.len() <= 4 && ending.bytes().all(|byte| byte.is_ascii_lowercase())
        });
        let digits = name.bytes().filter(u8::is_ascii_digit).count();
        let shape = [name.contains('/'), is_file, name.contains('.'), digits > 2].map(f32::from);
        let [path, file, dotted, id] = shape;
        trace.signals(&[
            level(context.read),
            level(context.written),
            context.near,
            context.beside,
            path,
            file,
            dotted,
            id,
            (name.len() as f32).ln(),
            id * level(trace.attention * 10.0),
            path * level(trace.by_speaker[5]),
            path * file,
            context.topic,
            f32::from(name.len() >= LONG_NAME),
        ])
    }

    pub fn line(&self, index: usize) -> [f32; LINE_SIGNALS] {
        let line = &self.lines.all[index];
        let passage = &self.material.passages[line.passage as usize];
        let (file, trace) = (self.files[passage.group], &self.lines.texts[line.key as usize].trace);
        let (in_file, heads) = (
            self.material.groups[passage.group].segment == Segment::FileReads,
            passage.kind == Kind::Headline,
        );
        let text = line.text.trim();
        let lone = !text.contains(' ');
        let [path, command, code, said, lone, lone_path, comment] = [
            in_file && heads,
            !in_file && heads,
            in_file && !heads,
            passage.kind == Kind::Said,
            lone,
            lone && text.starts_with('/'),
            text.starts_with(['#', '*']) || text.starts_with("//"),
        ]
        .map(f32::from);
        let (in_use, length) = (self.in_use[line.key as usize], (1.0 + text.len() as f32).ln());
        let own = [
            level(file.read) * code,
            level(file.written) * code,
            self.near[index],
            in_use,
            path,
            command,
            code,
            said,
            lone,
            lone_path,
            comment,
            length,
            self.topic[index],
            code * file.named,
            code * (1.0 + passage.text.len() as f32).ln(),
            code * (1.0 + file.touched as f32).ln(),
            level(trace.edited),
            code * (1.0 + file.edited.unwrap_or(NEVER_EDITED)).ln(),
            code * (1.0 + file.edits as f32).ln(),
        ];
        trace.signals(&own)
    }

    pub fn name_worth(&self, index: usize) -> f32 {
        let (name, trace) = &self.lines.names[index];
        match name.len() {
            _ if trace.stays => 0.0,
            ..LONG_NAME => chance(&self.name(index), &NAME_WEIGHTS),
            _ => LONG_NAME_WORTH * chance(&self.name(index), &NAME_WEIGHTS),
        }
    }

    pub fn line_worth(&self, index: usize) -> f32 {
        chance(&self.line(index), &LINE_WEIGHTS)
    }
}

pub(super) fn chance<const N: usize>(signals: &[f32; N], weights: &[f32; N]) -> f32 {
    let sum: f32 = signals.iter().zip(weights).map(|(signal, weight)| signal * weight).sum();
    1.0 / (1.0 + (-sum).exp())
}
