//! Reads whatever a user has: a provider request, a bare message list or a recorded session.
//!
//! ```
//! use ctxfold::{Format, transcript::{Input, View}};
//!
//! let session = r#"{"type":"user","uuid":"1","message":{"role":"user","content":"Hello"}}"#;
//! let request = Input::read(session, View::Whole)?.request(Some(Format::Gemini), None)?;
//! assert_eq!(request.body, r#"{"contents":[{"role":"user","parts":[{"text":"Hello"}]}]}"#);
//! # Ok::<(), ctxfold::ReadError>(())
//! ```

mod claude_code;
mod codex;
mod gemini_cli;
mod pi;
mod recording;
mod swe_agent;

pub(crate) use recording::{ModelCall, Recording};

use crate::conversation::Conversation;
use crate::json::{Document, Value, array};
use crate::wire::{self, Converted, Format, ReadError, Request};

/// How much of a recorded session to read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum View {
    /// The whole history, as it happened.
    #[default]
    Whole,
    /// What the model saw after the host's last compaction.
    AfterCompaction,
}

/// What an input turned out to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Source {
    /// A request to a provider.
    Request,
    /// A bare list of messages: a JSON array, or one message a line.
    Messages,
    /// A Claude Code or Claude Agent SDK session.
    ClaudeCode,
    /// A Codex rollout.
    Codex,
    /// A Gemini CLI chat.
    GeminiCli,
    /// A pi session.
    Pi,
    /// A SWE-agent trajectory.
    SweAgent,
}

/// An input, recognised by its content.
pub struct Input<'a>(Kind<'a>);

enum Kind<'a> {
    Request(&'a str, Request<'a>),
    Session(Recording<'a>),
}

/// How many lines may pass before one shows which host wrote them.
const LINES_TO_RECOGNISE: usize = 1000;

impl<'a> Input<'a> {
    /// Reads `text`. A session's unreadable lines are skipped and listed in [`notes`](Self::notes).
    pub fn read(text: &'a str, view: View) -> Result<Self, ReadError> {
        let text = text.trim_start_matches('\u{feff}');
        let error = match Document::parse(text) {
            Ok(document) => return Self::document(text, document, view),
            Err(error) => error,
        };
        // Only an unindented line is a record; an indented one is the inside of a broken document.
        let lines = text.lines().take(LINES_TO_RECOGNISE).filter(|line| line.starts_with('{'));
        let mut records = lines.filter_map(|line| Document::parse_first(line).ok());
        // A broken request can have a message on a line of its own, but not on its first.
        let opens =
            || text.trim_start().lines().take(1).any(|it| Document::parse_first(it).is_ok());
        let source = records.find_map(|(record, _)| host(record.root()));
        let source = source.filter(|source| *source != Source::Messages || opens()).ok_or(error)?;
        Self::lines(text, source, view)
    }

    fn document(text: &'a str, document: Document<'a>, view: View) -> Result<Self, ReadError> {
        let root = document.root();
        let listed = || {
            root.items()
                .take(LINES_TO_RECOGNISE)
                .find_map(host)
                .filter(|source| *source != Source::Messages)
        };
        let recording = match host(root).or_else(listed) {
            _ if root.get("history").is_array() => swe_agent::read(root)?,
            Some(Source::GeminiCli) if root.is_object() => gemini_cli::read(root.raw(), true, view),
            Some(source) => return Self::lines(text, source, view),
            None => return Ok(Self(Kind::Request(text, Request::read(document, None)?))),
        };
        recording.finish().map(|recording| Self(Kind::Session(recording)))
    }

    fn lines(text: &'a str, source: Source, view: View) -> Result<Self, ReadError> {
        let recording = match source {
            Source::ClaudeCode => claude_code::read(text, view),
            Source::Codex => codex::read(text, view),
            Source::GeminiCli => gemini_cli::read(text, false, view),
            Source::Pi => pi::read(text, view),
            _ => message_lines(text),
        };
        recording.finish().map(|recording| Self(Kind::Session(recording)))
    }

    /// What the input is.
    pub fn source(&self) -> Source {
        match &self.0 {
            Kind::Request(_, request) if request.root().is_array() => Source::Messages,
            Kind::Request(..) => Source::Request,
            Kind::Session(recording) => recording.source,
        }
    }

    /// The input's format, or for a session the one that its host sends.
    pub fn format(&self) -> Format {
        match &self.0 {
            Kind::Request(_, request) => request.format,
            Kind::Session(recording) => recording.format,
        }
    }

    /// The model that the input names; for a session, the last one.
    pub fn model(&self) -> Option<&str> {
        self.conversation().model.as_deref()
    }

    /// What was skipped in reading.
    pub fn notes(&self) -> &[String] {
        self.recording().map_or(&[], |recording| &recording.notes)
    }

    /// The input as a request in format `to`, or in its own. A session's unanswered calls are
    /// mended. `model` replaces the input's own in a request that is written here.
    pub fn request(&self, to: Option<Format>, model: Option<&str>) -> Result<Converted, ReadError> {
        match (&self.0, to) {
            (Kind::Session(recording), _) => Ok(wire::render(
                recording.conversation.clone(),
                recording.spelling,
                to.unwrap_or(recording.format),
                model,
            )),
            (Kind::Request(_, request), Some(to)) => request.convert(to, model),
            (Kind::Request(text, request), None) => {
                Ok(Converted { body: (*text).into(), format: request.format, notes: Vec::new() })
            }
        }
    }

    /// As [`request`](Self::request), without a copy of a session's history.
    #[cfg(feature = "cli")]
    pub(crate) fn into_request(
        self,
        to: Option<Format>,
        model: Option<&str>,
    ) -> Result<Converted, ReadError> {
        let Kind::Session(session) = self.0 else { return self.request(to, model) };
        Ok(wire::render(
            session.conversation,
            session.spelling,
            to.unwrap_or(session.format),
            model,
        ))
    }

    /// The text of an input that is a request, and what was read from it.
    #[cfg(feature = "cli")]
    pub(crate) fn as_request(&self) -> Option<(&'a str, &Request<'a>)> {
        match &self.0 {
            Kind::Request(text, request) => Some((text, request)),
            Kind::Session(_) => None,
        }
    }

    pub(crate) fn conversation(&self) -> &Conversation<'a> {
        match &self.0 {
            Kind::Request(_, request) => &request.conversation,
            Kind::Session(recording) => &recording.conversation,
        }
    }

    pub(crate) fn recording(&self) -> Option<&Recording<'a>> {
        match &self.0 {
            Kind::Request(..) => None,
            Kind::Session(recording) => Some(recording),
        }
    }
}

/// The host that writes records like this one.
fn host(record: Value<'_, '_>) -> Option<Source> {
    let has = |key| record.get(key).exists();
    match &*record.get("type").text() {
        "session_meta" | "response_item" | "turn_context" | "event_msg" if has("payload") => {
            Some(Source::Codex)
        }
        "user" | "assistant" if record.get("message").is_object() => Some(Source::ClaudeCode),
        "session" if has("cwd") => Some(Source::Pi),
        "message" if record.get("message").is_object() => Some(Source::Pi),
        "gemini" => Some(Source::GeminiCli),
        _ if has("sessionId") && (has("projectHash") || has("messages")) => Some(Source::GeminiCli),
        _ if has("role") => Some(Source::Messages),
        _ => None,
    }
}

/// A bare list with one message a line.
fn message_lines(text: &str) -> Recording<'_> {
    let list = array(text.lines().filter(|line| Document::parse(line).is_ok()));
    let format = Document::parse(&list).ok().and_then(|list| Format::detect(list.root()).ok());
    let mut recording = Recording::new(Source::Messages, format.unwrap_or(Format::OpenAiChat));
    recording.each_line(text, |recording, record| {
        recording.push(recording.format.message(record)?, "");
        Ok(())
    });
    recording
}
