//! Before a compaction, archives the transcript. After it, brings back what the summary may lack.

use std::collections::BTreeMap;
use std::path::Path;

use super::{HookError, RECALL_TOOL};
use crate::budget::{Limit, Segment};
use crate::compact::{Document, Fold, MIN_ROOM};
use crate::conversation::{Handle, Message, Role, host_note};
use crate::gate::read_up_to;
use crate::serve::Project;
use crate::transcript::{Input, View};
use crate::wire::Request;
use crate::workspace::{Kind, Source};
use crate::{Error, Format, Recall};

/// Claude Code puts a longer context in a file and shows only its start. It counts UTF-16 units.
const MOST_CHARACTERS: usize = 10_000;
/// The tokens of the first try, which is more than that many characters usually hold.
const FIRST_ROOM: usize = 5000;
const LARGEST_TRANSCRIPT: u64 = 2 << 30;

/// Archives the transcript, and returns instructions for the summary.
pub(super) fn steer(project: &Project, session: &str, path: &Path) -> Result<String, HookError> {
    let (handle, _) = archive(project, session, path)?;
    Ok(format!(
        "The whole conversation is archived under handle {handle}, and the {RECALL_TOOL} tool can \
         search it. The todo list and excerpts of tool output are restored after this summary, so \
         do not copy long output or code. Keep: the user's requests and constraints in their own \
         words; each decision with its reason; what was tried and failed; what is still open and \
         the next step; exact paths, names, commands and values. State as done only what a tool \
         result confirmed. End by giving that handle.\n"
    ))
}

fn archive(project: &Project, session: &str, path: &Path) -> Result<(Handle, Format), HookError> {
    let text = read_up_to(path, LARGEST_TRANSCRIPT)?.ok_or(HookError::Missing("transcript"))?;
    let input = Input::read(&text, View::Whole).map_err(Error::from)?;
    let request = input.request(None, None).map_err(Error::from)?;
    let window = project.window.clone().format(request.format);
    Ok((window.archive_history(Some(session), &request.body)?, request.format))
}

/// A fold's record of the whole session, with the durable state that Claude Code does not reload.
pub(super) fn restore(
    project: &Project,
    session: &str,
    transcript: Option<&Path>,
) -> Result<String, HookError> {
    let documents = documents(project)?;
    // Handles number the history as it was archived, so that is what gets folded.
    let archived = transcript.and_then(|path| {
        let (handle, format) = archive(project, session, path).ok()?;
        Some((handle, format, project.window.recall_archived(&Recall::handle(handle)).ok()?))
    });
    // If the transcript cannot be archived, the todo list still comes back.
    let (handle, format, list) =
        archived.unwrap_or((Handle::of(0), Format::Anthropic, "[]".into()));
    let mut history =
        Request::parse(&list, Some(format)).map_err(Error::from)?.conversation.messages;
    if !history.is_empty() {
        // A fold leaves its last step out of the record, so it is given an empty one.
        history.push(Message::text(Role::User, host_note("")));
        history.push(Message::text(Role::Assistant, "."));
    }
    let meter = project.window.meter(None, format);
    let mut room = FIRST_ROOM;
    loop {
        let durable = Limit { floor: room / 2, ..Limit::default() };
        let fold = Fold {
            history: &history,
            // At this cost no system message stays, to take room from the record.
            costs: &vec![room; history.len()],
            pinned: &vec![false; history.len()],
            tools: &[],
            room,
            budget: 0,
            handle,
            meter: &meter,
            limits: &BTreeMap::from([(Segment::Instructions, durable)]),
            documents: &documents,
            recall_tool: Some(RECALL_TOOL),
            strips_thinking: false,
        };
        let record = fold.plan(fold.layout(), None).record;
        match record.encode_utf16().count() {
            ..=MOST_CHARACTERS => return Ok(record),
            _ if room < MIN_ROOM / 2 => return Ok(String::new()),
            length => room = room * MOST_CHARACTERS / length * 97 / 100,
        }
    }
}

fn documents(project: &Project) -> Result<Vec<Document>, HookError> {
    let documents = project.workspace.load()?.loaded.into_iter().filter_map(|item| {
        let priority = match item.kind {
            Kind::Todo => 0,
            Kind::Memory if item.source == Source::Project => -1,
            Kind::Note => -2,
            _ => return None,
        };
        let (shorter, path) = (item.shorter(), Some(item.path.display().to_string()));
        let segment = Segment::Instructions;
        Some(Document { name: item.name, segment, priority, text: item.text, path, shorter })
    });
    Ok(documents.collect())
}
