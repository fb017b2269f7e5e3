//! Judges lines by their plain words: how near they are to the latest talk, and how new.

use super::lines::{Line, Lines};
use super::material::{Kind, Material};
use super::worth::{fading, level};

/// The latest talk is this many replies, and lines older than the second age are not compared to it.
const TALK_AGE: usize = 12;
const TOPIC_AGE: usize = 150;
const WORD_SLOTS: usize = 1 << 16;

/// The hashes of a text's plain words, with identifiers split at their capitals.
fn words(text: &str) -> impl Iterator<Item = usize> {
    let mut rest = text.as_bytes();
    std::iter::from_fn(move || {
        loop {
            let start = rest.iter().position(u8::is_ascii_alphabetic)?;
            let run =
                |is: fn(&u8) -> bool| rest[start + 1..].iter().take_while(|it| is(it)).count();
            let length = match run(u8::is_ascii_lowercase) {
                0 => 1 + run(u8::is_ascii_uppercase),
                length => 1 + length,
            };
            let word;
            (word, rest) = rest[start..].split_at(length);
            // The first five letters stand in for a stem.
            if let Some(&first) = word.first_chunk::<4>() {
                let stem = u64::from(u32::from_le_bytes(first) | 0x2020_2020) << 8
                    | u64::from(word.get(4).map_or(0, |byte| byte | 32));
                return Some((stem.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 48) as usize);
            }
        }
    })
}

/// For each distinct line, the weight of the rare words that it shares with the latest talk.
pub(super) fn on_topic(material: &Material<'_>, lines: &Lines<'_>) -> Vec<f32> {
    let (mut talk, mut spread) = (vec![0.0; WORD_SLOTS], vec![1.0_f32; WORD_SLOTS]);
    let request = material.passages.iter().rposition(|passage| passage.kind == Kind::Typed);
    for (at, passage) in material.passages.iter().enumerate() {
        let speaks = matches!(
            passage.kind,
            Kind::Typed | Kind::Said | Kind::Headline | Kind::Written { .. }
        );
        if speaks && (passage.age < TALK_AGE || Some(at) == request) {
            let weight = if Some(at) == request { 1.0 } else { fading(passage.age) };
            words(&passage.text).take(400).for_each(|word| talk[word] = weight.max(talk[word]));
        }
    }
    let mut shared = vec![None; lines.texts.len()];
    let is_young = |line: &&Line<'_>| material.passages[line.passage as usize].age < TOPIC_AGE;
    for line in lines.all.iter().filter(is_young) {
        shared[line.key as usize].get_or_insert_with(|| {
            let found: Vec<_> = words(line.text).filter(|&word| talk[word] > 0.0).collect();
            found.iter().for_each(|&word| spread[word] += 1.0);
            found
        });
    }
    let weigh = |found: Vec<usize>| {
        found.iter().map(|&word| talk[word] / (10.0 + spread[word]).sqrt()).sum::<f32>()
    };
    shared.into_iter().map(|found| level(found.map_or(0.0, weigh) / 3.0)).collect()
}

/// How many distinct lines of the history hold each word.
pub(super) struct Spread(Vec<u16>);

impl Spread {
    pub fn of(lines: &Lines<'_>) -> Self {
        let (mut counts, mut next) = (vec![0_u16; WORD_SLOTS], 0);
        // Distinct lines are numbered in the order of their first mention.
        for line in &lines.all {
            if line.key == next {
                words(line.text).for_each(|word| counts[word] = counts[word].saturating_add(1));
                next += 1;
            }
        }
        Self(counts)
    }

    /// From 0 to 1: how much of what `sentence` says is said almost nowhere else. Narration such as
    /// "Now the tests" scores nothing.
    pub fn novelty(&self, sentence: &str) -> f32 {
        let rare: f32 =
            words(sentence).map(|word| (3.0 / (2.0 + f32::from(self.0[word]))).powi(2)).sum();
        (rare / 2.2).min(1.0)
    }
}
