//! Turns a workspace's files into documents, leaving out what the host has sent itself.

use crate::budget::Segment;
use crate::compact::Document;
use crate::conversation::{Action, Calls, Content, Message, Part, Role, Voice, items, voices};
use crate::json;
use crate::window::Error;
use crate::window::fit::Weighed;
use crate::workspace::{Activity, Item, Kind, Source, Workspace};

const CODEX_OPENING: &str = "# AGENTS.md instructions for ";

/// The documents for a fold of the first `point` messages, and the workspace's problems.
pub(super) fn documents(
    workspace: &Workspace,
    weighed: &Weighed<'_, '_>,
    point: usize,
) -> Result<(Vec<Document>, Vec<String>), Error> {
    // The preface stands for no message, but goes out with all that are there.
    let history = if point == 0 { weighed.history } else { &weighed.history[..point] };
    let state = workspace.load_for(&activity(history))?;
    let mut sent = Sent::new(weighed, history, point > 0);
    let mut documents = Vec::new();
    // Codex joins its files into one text, so a fold replaces all of them or none.
    let is_agents = |item: &&Item| {
        item.path.file_name().is_some_and(|it| it.as_encoded_bytes().starts_with(b"AGENTS."))
    };
    if point > 0 && state.loaded.iter().filter(is_agents).any(|item| !sent.holds(item)) {
        let joined =
            sent.texts.extract_if(.., |text| text.removable && text.raw.starts_with(CODEX_OPENING));
        let own = joined.last().and_then(|text| {
            Some(text.raw.split_once("<INSTRUCTIONS>")?.1.split_once("--- project-doc ---")?.0)
        });
        let is_read = state.loaded.iter().filter(is_agents).any(|it| it.source == Source::User);
        documents.extend(
            own.filter(|_| !is_read).map(|text| plain("the user's AGENTS.md", text.trim(), 0)),
        );
    }
    let (skills, files): (Vec<_>, Vec<_>) = (state.loaded.iter())
        .filter(|item| !sent.holds(item))
        .partition(|item| item.kind == Kind::SkillListing);
    documents.extend(files.into_iter().map(|item| Document {
        path: Some(item.path.display().to_string()),
        shorter: item.shorter(),
        ..plain(&item.name, &item.text, priority(item.kind))
    }));
    documents.extend((!skills.is_empty()).then(|| listing(&skills)));
    Ok((documents, state.problems.iter().map(ToString::to_string).collect()))
}

fn plain(name: &str, text: &str, priority: i32) -> Document {
    let (name, text, segment) = (name.into(), text.into(), Segment::Instructions);
    Document { name, segment, priority, text, path: None, shorter: Vec::new() }
}

fn priority(kind: Kind) -> i32 {
    match kind {
        Kind::Instructions | Kind::Import | Kind::Rule | Kind::Todo => 0,
        Kind::Memory | Kind::Skill => -1,
        Kind::SkillListing | Kind::MemoryTopic | Kind::Note => -2,
    }
}

fn listing(skills: &[&Item]) -> Document {
    let lines = |line: fn(&Item) -> String| skills.iter().map(|it| line(it)).collect::<String>();
    let whole = lines(|skill| format!("{} ({})\n", skill.text, skill.name));
    let paths = lines(|skill| format!("{}\n", skill.name));
    Document {
        shorter: vec![format!("[Paths only; read one to use it]\n{paths}")],
        ..plain("skills; read one to use it", &whole, priority(Kind::SkillListing))
    }
}

/// The files that `history` has read or changed, and the skills that it has invoked.
fn activity(history: &[Message<'_>]) -> Activity {
    let mut activity = Activity::default();
    let calls = Calls::of(history);
    // A call that failed or was denied has read and invoked nothing.
    let succeeded = items(history).filter_map(|(_, place, part)| match &part.content {
        Content::Result(result) if !result.is_error => calls.call(history, place),
        _ => None,
    });
    for call in succeeded {
        match Action::of(call) {
            _ if call.name.eq_ignore_ascii_case("skill") => {
                let Ok(arguments) = json::Document::parse(&call.arguments) else { continue };
                activity
                    .skills
                    .push(arguments.root().any(&["skill", "command", "name"]).text().into());
            }
            Action::Change(effects) => {
                activity.files.extend(effects.into_iter().map(|it| it.path.into()))
            }
            action => activity.files.extend(action.shows().map(|(path, _)| path.into())),
        }
    }
    for (voice, span) in spoken(history) {
        let command = match voice {
            Voice::User => span.trim_start().strip_prefix('/'),
            _ => span.strip_prefix("<command-name>").map(|name| name.trim_start_matches('/')),
        };
        activity
            .skills
            .extend(command.and_then(|it| it.split([' ', '\n', '<']).next()).map(Into::into));
    }
    activity
}

fn spoken<'m>(history: &'m [Message<'_>]) -> impl Iterator<Item = (Voice, &'m str)> {
    let messages = history.iter().filter(|message| message.role == Role::User);
    messages.flat_map(|message| &message.parts).filter_map(Part::as_text).flat_map(voices)
}

/// The instructions that the host has put in the request, and that will stay in it.
struct Sent<'r> {
    texts: Vec<SentText<'r>>,
}

struct SentText<'r> {
    raw: &'r str,
    words: String,
    /// Whether the fold takes outdated files out of it.
    removable: bool,
}

impl<'r> Sent<'r> {
    fn new(weighed: &Weighed<'r, '_>, history: &'r [Message<'_>], folds: bool) -> Self {
        let conversation = &weighed.request.conversation;
        // A fold keeps the history's first system message, and perhaps no other.
        let system = history.iter().filter(|message| message.role == Role::System);
        let system = system.take(if folds { 1 } else { usize::MAX });
        let messages = conversation.messages[..conversation.head()].iter().chain(system);
        let parts = conversation.system.iter().chain(messages.flat_map(|message| &message.parts));
        let fixed = parts.filter_map(Part::as_text).map(|text| (text, false));
        let loaded = spoken(history).filter(|(voice, _)| {
            *voice == Voice::Instructions || (!folds && *voice == Voice::Host)
        });
        let text = |(raw, removable)| SentText { raw, words: words(raw), removable };
        Self { texts: fixed.chain(loaded.map(|(_, text)| (text, folds))).map(text).collect() }
    }

    /// Whether the host has sent `item` as it stands, and no older copy that the fold would keep.
    fn holds(&self, item: &Item) -> bool {
        let wanted = match item.kind {
            Kind::SkillListing => words(item.text.split_inclusive(": ").next().unwrap_or_default()),
            _ => words(item.without_mark()),
        };
        let heading = format!("Contents of {}", item.path.display());
        let copies = self.texts.iter().filter(|text| text.removable).filter_map(|text| {
            let (_, rest) = text.raw.split_once(&heading)?;
            let (_, rest) = rest.strip_prefix([' ', ':'])?.split_once('\n')?;
            Some(words(rest.split("\nContents of ").next()?.split("</system-reminder>").next()?))
        });
        // The host explains how it has quoted memory before it does.
        let is_current =
            |copy: String| copy == wanted || (item.kind == Kind::Memory && copy.ends_with(&wanted));
        copies.into_iter().all(is_current)
            && self.texts.iter().any(|text| text.words.contains(&wanted))
    }
}

/// `text` without the spacing, wrapping and quoting that hosts change, a space around each word.
fn words(text: &str) -> String {
    let words = text.split(|c: char| c.is_whitespace() || matches!(c, '<' | '>'));
    words
        .filter(|word| !word.is_empty())
        .flat_map(|word| [word, " "])
        .fold(" ".into(), |all, word| all + word)
}
