//! A fact to plant, and the question that asks for it.

use foldhash::HashSet;
use serde::{Deserialize, Serialize};

use super::phrases::Writer;

/// The kinds of needle that are built in.
pub const KINDS: [&str; 8] =
    ["rule", "decision", "identifier", "error", "number", "changed", "two_hop", "look_alike"];

/// A fact to plant.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Needle {
    /// The name under which reports group it.
    #[serde(default = "own_kind")]
    pub kind: String,
    /// What is said, in order. The last fact stands at the needle's depth.
    pub statements: Vec<Statement>,
    /// What a search and a model are asked.
    pub question: String,
    /// What a model's right answer contains, in any letter case.
    pub answer: String,
}

fn own_kind() -> String {
    "own".into()
}

/// One thing that is said in a session.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Statement {
    /// Who says it.
    pub by: Speaker,
    /// The words.
    pub text: String,
    /// What it counts for.
    #[serde(default)]
    pub is: Standing,
}

/// Where a statement is planted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Speaker {
    /// In a message that the user types.
    User,
    /// In the model's own prose.
    Assistant,
    /// Among the lines of a tool's output.
    Tool,
}

/// What a statement counts for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    /// It must be kept.
    #[default]
    Fact,
    /// A later fact replaces it, so it misleads if it is kept alone.
    Stale,
    /// It only resembles the fact.
    Decoy,
}

/// Why a text is not a list of needles.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum NeedleError {
    /// It is not JSON of the right shape.
    #[error(transparent)]
    Json(#[from] serde_json::Error),
    /// It has no needle.
    #[error("expected at least one needle")]
    Empty,
    /// The needle with this number, from 1, could not be scored.
    #[error("needle {0} needs a question, an answer and a fact, and no blank statement")]
    Incomplete(usize),
}

impl Needle {
    /// Reads a JSON array of needles, or one needle after another.
    pub fn read(text: &str) -> Result<Vec<Self>, NeedleError> {
        let text = text.trim_start_matches('\u{feff}');
        let needles: Vec<Self> = if text.trim_start().starts_with('[') {
            serde_json::from_str(text)?
        } else {
            serde_json::Deserializer::from_str(text).into_iter().collect::<Result<_, _>>()?
        };
        let incomplete = |needle: &Self| {
            let mut texts = needle
                .statements
                .iter()
                .map(|said| &said.text)
                .chain([&needle.question, &needle.answer]);
            needle.said(Standing::Fact).next().is_none() || texts.any(|text| text.trim().is_empty())
        };
        match needles.iter().position(incomplete) {
            Some(at) => Err(NeedleError::Incomplete(at + 1)),
            None if needles.is_empty() => Err(NeedleError::Empty),
            None => Ok(needles),
        }
    }

    /// The statements of one standing, without a closing full stop, which a quote may drop.
    pub(super) fn said(&self, standing: Standing) -> impl Iterator<Item = &str> {
        let chosen = self.statements.iter().filter(move |said| said.is == standing);
        chosen
            .map(|said| said.text.trim())
            .map(|text| text.strip_suffix('.').filter(|rest| !rest.is_empty()).unwrap_or(text))
    }

    /// A new needle of a built-in `kind`, about a subject that is not `taken`. It may mention `file`.
    pub(super) fn write(
        kind: &str,
        writer: &mut Writer,
        file: Option<&str>,
        taken: &mut HashSet<String>,
    ) -> Self {
        writer.forget();
        for name in ["subject", "subject2"] {
            let subject = std::iter::repeat_with(|| writer.say("subject"))
                .find(|new| taken.insert(new.clone()));
            writer.bind(name, subject.unwrap_or_default());
        }
        if let Some(file) = file {
            writer.bind("file", file.into());
        }
        let mut cells = writer.pick(kind).split(" | ");
        let [question, answer] = [(); 2].map(|()| writer.fill(cells.next().unwrap_or_default()));
        let mut statements = Vec::new();
        for (who, phrase) in cells.filter_map(|cell| cell.split_once(": ")) {
            let by = match who.trim_start_matches('~') {
                "user" => Speaker::User,
                "assistant" => Speaker::Assistant,
                _ => Speaker::Tool,
            };
            let is = if who.starts_with('~') { Standing::Stale } else { Standing::Fact };
            statements.push(Statement { by, text: writer.fill(phrase), is });
            for other in (2..5).filter(|_| kind == "look_alike") {
                let slots = ["variant", "id", "large"].into_iter();
                let phrase = slots.fold(phrase.to_owned(), |phrase, slot| {
                    phrase.replace(&format!("={slot}}}"), &format!("={slot}{other}}}"))
                });
                statements.push(Statement { by, text: writer.fill(&phrase), is: Standing::Decoy });
            }
        }
        Self { kind: kind.into(), statements, question, answer }
    }
}
