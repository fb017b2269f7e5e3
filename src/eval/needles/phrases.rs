//! Writes text from tables of phrases.
//!
//! A table has sections headed `[name]` or `[topic.name]`, with one phrase a line. In a phrase,
//! `${name}` is any phrase of that section, and `${=name}` is the same one each time until
//! [`Writer::forget`]. A digit after the name makes it another one.

use std::sync::LazyLock;

use fastrand::Rng;
use foldhash::HashMap;
use serde::{Deserialize, Serialize};

static SECTIONS: LazyLock<HashMap<&str, Vec<&str>>> = LazyLock::new(|| {
    let tables = [include_str!("words.txt"), include_str!("work.txt"), include_str!("facts.txt")];
    let (mut sections, mut name) = (HashMap::<_, Vec<_>>::default(), "");
    for line in tables.into_iter().flat_map(str::lines) {
        match line.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
            Some(heading) => name = heading,
            None if line.is_empty() || line.starts_with('#') => {}
            None => sections.entry(name).or_default().push(line),
        }
    }
    sections
});

/// What a generated session is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Topic {
    /// Reading, editing and testing a service.
    Code,
    /// Organising events: searches, documents, mail and bookings.
    Office,
}

pub(super) struct Writer {
    pub rng: Rng,
    pub topic: Topic,
    bound: HashMap<String, String>,
}

impl Writer {
    pub fn new(topic: Topic, seed: u64) -> Self {
        Self { rng: Rng::with_seed(seed), topic, bound: HashMap::default() }
    }

    /// Any phrase of `section`, with its slots still open.
    pub fn pick(&mut self, section: &str) -> &'static str {
        let topic = if self.topic == Topic::Code { "code" } else { "office" };
        let names = [&*format!("{topic}.{section}"), section].map(|name| SECTIONS.get(name));
        let phrases: Vec<_> = names.into_iter().flatten().flatten().collect();
        self.rng.choice(phrases).unwrap_or_else(|| panic!("the tables have no section {section}"))
    }

    pub fn say(&mut self, section: &str) -> String {
        let rng = &mut self.rng;
        match section {
            "few" => rng.u32(2..30).to_string(),
            "many" => rng.u32(100..1000).to_string(),
            "large" => rng.u32(1000..100_000).to_string(),
            "day" => rng.u32(1..29).to_string(),
            "hex" => (0..10).map(|_| rng.digit(16)).collect(),
            "caps" => (0..3).map(|_| rng.uppercase()).collect(),
            _ => {
                let phrase = self.pick(section);
                self.fill(phrase)
            }
        }
    }

    /// From `count` phrases of `section`, with `between` between each two.
    pub fn several(
        &mut self,
        section: &str,
        count: std::ops::Range<usize>,
        between: &str,
    ) -> String {
        (0..self.rng.usize(count)).map(|_| self.say(section)).collect::<Vec<_>>().join(between)
    }

    pub fn fill(&mut self, phrase: &str) -> String {
        let mut pieces = phrase.split("${");
        let mut out = pieces.next().unwrap_or_default().to_owned();
        for (slot, rest) in pieces.filter_map(|piece| piece.split_once('}')) {
            out += &match slot.strip_prefix('=') {
                Some(name) => self.bound(name),
                None => self.say(slot),
            };
            out += rest;
        }
        out
    }

    /// The phrase that `name` stands for. A new one differs from all that are remembered.
    fn bound(&mut self, name: &str) -> String {
        while !self.bound.contains_key(name) {
            let text = self.say(name.trim_end_matches(|c: char| c.is_ascii_digit()));
            if !self.bound.values().any(|other| *other == text) {
                self.bind(name, text);
            }
        }
        self.bound[name].clone()
    }

    pub fn bind(&mut self, name: &str, text: String) {
        self.bound.insert(name.into(), text);
    }

    pub fn forget(&mut self) {
        self.bound.clear();
    }
}
