//! The loop: ask the model, answer its calls, and go on until it has none.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Mutex;

use serde_json::{Map, Value, json};

use super::reply::Stop;
use super::request::{Request, definition};
use super::run::{Halt, Run};
use super::session::Session;
use super::tools::{NAMES, Seen};
use super::{Block, Message, Options, Tool, Turn};
use crate::budget::Model;
use crate::client::Client;
use crate::gate::{Event, Gate, HookOutput};
use crate::tokens::{Counter, Tokenizer};
use crate::tools::Deferral;
use crate::{Error, Window};

const USUAL_REPLY: usize = 16_000;
const SHORTEST_REPLY: usize = 1024;
/// Tool definitions are deferred, and a result is sliced, above this part of the budget.
pub(super) const SHARE: usize = 5;
/// How many times in a row the model is asked to go on with a reply that ran out of tokens.
const MOST_CUTS: usize = 3;
/// How many times in a row hooks may send the model back to work that it does not take up.
const MOST_REFUSALS: usize = 8;
const GO_ON: &str = "Your reply ran out of tokens. Go on exactly where it stopped.";

/// What sets one agent apart from the others of its query.
pub(super) struct Brief {
    pub client: Client,
    pub window: Window,
    pub gate: Gate,
    pub system: String,
    pub tools: Vec<Tool>,
    pub max_turns: Option<usize>,
    /// For a subagent, the call that started it and its own name.
    pub parent: Option<(String, String)>,
}

/// One conversation with a model.
pub(super) struct Agent<'r> {
    pub run: &'r Run,
    pub client: Client,
    pub window: Window,
    pub gate: Gate,
    pub tools: Vec<Tool>,
    pub parent: Option<String>,
    pub counter: Tokenizer,
    pub budget: usize,
    pub request: Request,
    pub seen: Seen,
    /// The files of instructions that it has been given.
    pub instructions: Mutex<HashSet<PathBuf>>,
    pub session: Option<Session>,
    pub turns: usize,
    /// The text of the last reply, with that of those which it continues.
    pub answer: String,
    max_turns: Option<usize>,
    name: Option<String>,
}

/// The fields that a request has besides its conversation, and the input tokens that they leave.
pub(super) fn limits(
    client: &Client,
    window: &Window,
    options: &Options,
) -> Result<(Map<String, Value>, usize), Error> {
    let mut settings = window.settings().clone();
    let model = Model::named(settings.model.as_deref().unwrap_or(client.model()));
    let allowed = model.and_then(|model| model.capacity()).map(|it| it.output.min(it.window / 4));
    let small = settings.budget.map(|budget| (budget / 4).max(SHORTEST_REPLY));
    let usual = [allowed, small, settings.reserved_output]
        .into_iter()
        .flatten()
        .fold(USUAL_REPLY, usize::min);
    let mut fields = Map::new();
    fields.insert(client.output_limit_field().into(), options.max_tokens.unwrap_or(usual).into());
    fields.extend(options.extra_body.clone());

    let mut bare = Request::new(client, "", &[], fields.clone());
    bare.push(Turn::user(vec![Block::Text { text: "?".into() }]));
    (settings.workspace, settings.attachments) = (None, Vec::new());
    Ok((
        fields,
        Window::with_settings(settings)?.format(client.format()).fit(bare.text())?.budget(),
    ))
}

impl<'r> Agent<'r> {
    pub fn new(run: &'r Run, brief: Brief) -> Result<Self, Error> {
        let Brief { client, window, gate, system, mut tools, max_turns, parent } = brief;
        let (fields, budget) = limits(&client, &window, &run.options)?;
        let model = Model::named(window.settings().model.as_deref().unwrap_or(client.model()));
        let counter = model.map_or(Tokenizer::O200k, |model| model.tokenizer());
        let request = Request::new(&client, &system, &tools, fields);

        let (mut window, usual) = (window.format(client.format()), Deferral::default());
        let asked = window.settings().deferral.clone();
        let threshold =
            asked.as_ref().map_or(usual.threshold.min(budget / SHARE), |it| it.threshold);
        let served = tools.iter().filter(|tool| !NAMES.contains(&&*tool.name));
        let tokens: usize =
            served.map(|tool| counter.count(&definition(tool, client.format()).to_string())).sum();
        if tokens > threshold && !gate.removes(Deferral::TOOL_NAME) {
            let deferral = asked.unwrap_or(usual).threshold(0);
            window = window.defer_tools(NAMES.into_iter().fold(deferral, Deferral::always_load));
            tools.push(super::tools::search());
        } else if asked.is_some() {
            window = window.defer_tools(usual.threshold(usize::MAX));
        }
        let ((parent, name), (seen, session, answer)) = (parent.unzip(), Default::default());
        Ok(Self {
            run,
            client,
            window,
            gate,
            tools,
            parent,
            counter,
            budget,
            request,
            seen,
            instructions: run.instructions.clone().into(),
            session,
            turns: 0,
            answer,
            max_turns,
            name,
        })
    }

    /// Takes up the history in `session`, and saves all further turns there.
    pub fn resume(&mut self, mut session: Session) -> Result<(), Halt> {
        session
            .history(&self.request.digest())?
            .into_iter()
            .for_each(|turn| self.request.push(turn));
        self.session = Some(session);
        Ok(())
    }

    /// Works until the model has answered.
    pub fn work(&mut self) -> Result<(), Halt> {
        let (mut cuts, mut refusals, mut continues) = (0, 0, false);
        loop {
            if let Some(reason) = self.run.stopped() {
                return Err(Halt::Failed(reason));
            } else if self.max_turns.is_some_and(|most| self.turns >= most) {
                return Err(Halt::MaxTurns);
            }
            let reply = self.ask()?;
            let (text, calls) =
                (reply.turn.text(), reply.turn.calls().cloned().collect::<Vec<_>>());
            self.turns += 1;
            // No provider takes an empty reply back.
            if !text.is_empty() || !calls.is_empty() {
                self.record(reply.turn.clone())?;
            }
            self.answer = if continues { std::mem::take(&mut self.answer) + &text } else { text };
            self.run.emit(Message::Assistant {
                message: reply.turn,
                parent_tool_use_id: self.parent.clone(),
            });
            self.answer_calls(&calls, &reply.faults)?;

            cuts = if reply.stop == Stop::OutOfTokens { cuts + 1 } else { 0 };
            continues = cuts > 0 && calls.is_empty();
            match reply.stop {
                Stop::Refused => return Err(Halt::Failed("the model declined to answer".into())),
                _ if cuts > MOST_CUTS => {
                    return Err(Halt::Failed(format!("{cuts} replies in a row ran out of tokens")));
                }
                _ if !calls.is_empty() => refusals = refusals.min(1),
                Stop::OutOfTokens => self.tell(self.reminder(GO_ON))?,
                Stop::Finished => {
                    let event =
                        if self.parent.is_some() { Event::SubagentStop } else { Event::Stop };
                    let input = json!({"stop_hook_active": refusals > 0, "last_assistant_message": self.answer});
                    let Some(reason) = self.fire(event, input).blocked else { return Ok(()) };
                    refusals += 1;
                    if refusals > MOST_REFUSALS {
                        return Err(Halt::Failed(format!(
                            "a hook keeps refusing the answer: {reason}"
                        )));
                    }
                    self.tell(self.reminder(&format!("A hook refused your answer: {reason}")))?;
                }
            }
        }
    }

    /// Adds `turn` to the history.
    pub fn record(&mut self, turn: Turn) -> Result<(), Halt> {
        self.session.iter_mut().try_for_each(|session| session.append(&turn))?;
        self.request.push(turn);
        Ok(())
    }

    /// Adds `block` to the history in the user's role, and shows it.
    pub fn tell(&mut self, block: Block) -> Result<(), Halt> {
        let message = Turn::user(vec![block]);
        self.record(message.clone())?;
        self.run.emit(Message::User { message, parent_tool_use_id: self.parent.clone() });
        Ok(())
    }

    /// The host's or a hook's own words, wrapped so that no fold quotes them as the user's.
    pub fn reminder(&self, text: &str) -> Block {
        let text = self.client.hide_key(text).replace("<system-reminder", "&lt;system-reminder");
        let text = text.replace("</system-reminder", "&lt;/system-reminder");
        Block::Text { text: format!("<system-reminder>\n{text}\n</system-reminder>") }
    }

    pub fn fire(&self, event: Event, mut input: Value) -> HookOutput {
        if let Some(name) = &self.name {
            input["agent_type"] = json!(name);
        }
        let output = self.gate.fire(event, input);
        self.run.heed(&output);
        output
    }
}
