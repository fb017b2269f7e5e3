//! The Agent tool, which hands a task to a subagent and returns only its answer.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::agent::{Agent, Brief};
use super::run::Halt;
use super::tools::{arguments, schema, selects};
use super::{Block, Subagent, Tool, ToolOutput, Turn};
use crate::Recall;
use crate::gate::{Decision, Gate, ModeError};

/// A subagent with what it may use: never more than its parent.
struct Delegate {
    subagent: Subagent,
    tools: Vec<Tool>,
    gate: Gate,
}

#[derive(Deserialize)]
struct Task {
    subagent_type: String,
    prompt: String,
}

/// `None` if there is no subagent. `tools` and `gate` are the parent's. Subagents that cannot run
/// are taken out.
pub(super) fn tool(
    subagents: &mut BTreeMap<String, Subagent>,
    tools: &[Tool],
    gate: &Gate,
    notices: &mut Vec<String>,
) -> Option<Tool> {
    let mut delegates = BTreeMap::new();
    let mut about = String::from(
        "Hand a task to a subagent. It sees only your prompt, and you only its answer.",
    );
    for (name, subagent) in &*subagents {
        let scoped = subagent.tools.iter().flatten().filter(|tool| tool.contains('('));
        notices.extend(scoped.map(|it| {
            format!("subagent {name} does not get `{it}`: tools takes names, not rules")
        }));
        match Delegate::new(subagent, tools, gate) {
            Ok(delegate) => {
                about += &format!("\n- {name}: {}", subagent.description);
                delegates.insert(name.clone(), delegate);
            }
            Err(error) => notices.push(format!("subagent {name} was left out: {error}")),
        }
    }
    subagents.retain(|name, _| delegates.contains_key(name));
    let is_read_only = delegates.values().flat_map(|it| &it.tools).all(|tool| tool.is_read_only);
    let delegates = Some(delegates).filter(|delegates| !delegates.is_empty())?;
    let fields = [("subagent_type", "string", "Its name"), ("prompt", "string", "The whole task")];
    let tool = Tool::of_agent("Agent", &about, schema(2, &fields), move |parent, call| {
        let Task { subagent_type, prompt } = arguments(call)?;
        match delegates.get(&subagent_type) {
            None => Err(format!("There is no subagent `{subagent_type}`.").into()),
            Some(_) if prompt.trim().is_empty() => Err("The prompt is blank.".into()),
            Some(delegate) => delegate.run(parent, (call.id.clone(), subagent_type), prompt),
        }
    });
    Some(Tool { is_read_only, ..tool })
}

impl Delegate {
    fn new(subagent: &Subagent, tools: &[Tool], gate: &Gate) -> Result<Self, ModeError> {
        let mode = subagent.permission_mode.as_deref().map(str::parse).transpose()?;
        let gate = gate.subagent(mode).with_rules(Decision::Deny, &subagent.disallowed_tools);
        // Recall reaches only what the other tools have returned, so it comes with any of them.
        let is_chosen = |name: &str| {
            let mut chosen = subagent.tools.iter().flatten();
            subagent.tools.is_none()
                || chosen.any(|it| name == Recall::TOOL_NAME || selects(it, name))
        };
        let tools = tools.iter().filter(|tool| is_chosen(&tool.name) && !gate.removes(&tool.name));
        Ok(Self { subagent: subagent.clone(), tools: tools.cloned().collect(), gate })
    }

    fn run(&self, parent: &Agent<'_>, origin: (String, String), prompt: String) -> ToolOutput {
        let (subagent, options) = (&self.subagent, &parent.run.options);
        let (mut client, mut window) = (options.client.clone(), options.window.clone());
        if let Some(model) = &subagent.model {
            (client, window) = (client.with_model(model), window.model(model));
        }
        let brief = Brief {
            client,
            window: window.budget(subagent.budget.unwrap_or(parent.budget)),
            gate: self.gate.clone(),
            system: format!("{}\n\nYou work in {}.", subagent.prompt, options.cwd.display()),
            tools: self.tools.clone(),
            max_turns: subagent.max_turns.or(options.max_turns),
            parent: Some(origin),
        };
        let mut agent = Agent::new(parent.run, brief)?;
        let task = Turn::user(vec![Block::Text { text: prompt }]);
        let cause = match agent.record(task).and_then(|()| agent.work()) {
            Ok(()) => return Ok(agent.answer),
            Err(Halt::MaxTurns) => format!("no answer within {} turns", agent.turns),
            Err(Halt::Failed(cause)) => cause,
        };
        Err(format!("The subagent stopped: {cause}.\n{}", agent.answer).trim_end().into())
    }
}
