//! `ctxfold permit`.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::{Failure, io};
use crate::gate::{Call, Decision, Gate, Mode, Places, Source, Trust, read_json};

/// Decide a tool call by Claude Code's permission rules: allow, ask or deny
///
/// Prints the decision, and then its reason. Without TOOL, it answers a PreToolUse hook event from
/// standard input. The gate is a policy, not a sandbox.
#[derive(clap::Args)]
pub struct Args {
    /// The tool's name, such as Bash, Edit or mcp__SERVER__TOOL
    #[arg(requires = "input")]
    tool: Option<String>,
    /// Its input, such as '{"command": "ls"}'; - is standard input
    #[arg(value_name = "INPUT_JSON")]
    input: Option<String>,
    /// A settings file to merge with the user's and the project's
    #[arg(long, value_name = "FILE")]
    settings: Option<PathBuf>,
    /// default, acceptEdits, plan, dontAsk, bypassPermissions or auto [default: the settings']
    #[arg(long)]
    mode: Option<Mode>,
    /// The project's folder [default: the current one, or a hook's project]
    #[arg(long, value_name = "DIR")]
    workspace: Option<PathBuf>,
}

pub fn run(args: Args) -> Result<(), Failure> {
    let (Some(tool), Some(input)) = (&args.tool, &args.input) else { return answer_hook(&args) };
    let input = object(input, "INPUT_JSON")?;
    if let Some(file) = &args.settings {
        read_json(file).map_err(Failure::input)?;
        file.metadata().map_err(|error| Failure::input(error).in_file(file))?;
    }
    let places = args.places(".".into())?;
    // Asking about a project must not run its code.
    let is_trusted = Trust::of_user(&places).is_some_and(|trust| trust.holds(&places.dir));
    let silent: &[_] = if is_trusted { &[] } else { &[Source::Project, Source::Local] };
    let verdict = gate(&places, args.mode, silent).decide(&Call::new(tool, &input));
    io::notes(&verdict.hooks.messages);
    io::print(&format!("{}\n{}\n", name(verdict.decision), verdict.reason))
}

/// A failure exits with 2, which blocks the call.
fn answer_hook(args: &Args) -> Result<(), Failure> {
    if std::io::IsTerminal::is_terminal(&std::io::stdin()) {
        return Err(Failure::input(
            "give TOOL and INPUT_JSON, or a hook's event on standard input",
        ));
    }
    let event = object("-", "the hook's event")?;
    if event["hook_event_name"].as_str().is_some_and(|name| name != "PreToolUse") {
        return Ok(());
    }
    let tool = event["tool_name"].as_str();
    let tool = tool.ok_or_else(|| Failure::input("the hook's event has no `tool_name`"))?;
    let cwd = std::path::absolute(event["cwd"].as_str().unwrap_or(".")).map_err(Failure::input)?;
    let project = std::env::var_os("CLAUDE_PROJECT_DIR").filter(|dir| !dir.is_empty());
    let places = args.places(project.map_or(cwd.clone(), PathBuf::from))?;
    let hosts_mode = event["permission_mode"].as_str().map(|it| it.parse().unwrap_or_default());
    // The host runs the hooks itself, and this is one of them.
    let all = [Source::User, Source::Project, Source::Local, Source::Host, Source::Managed];
    let gate = gate(&places, args.mode.or(hosts_mode), &all);
    let verdict = gate.decide(&Call::new(tool, &event["tool_input"]).with_cwd(&cwd));
    // What only a mode decides is left to the host, which knows of approvals that are in no file.
    let speaks = match verdict.decision {
        Decision::Allow if event["tool_input"]["dangerouslyDisableSandbox"] == true => false,
        Decision::Allow => verdict.is_firm && (tool == "Bash" || !verdict.rules.is_empty()),
        _ => verdict.is_firm || args.mode.is_some(),
    };
    let answer = json!({"hookSpecificOutput": {
        "hookEventName": "PreToolUse",
        "permissionDecision": verdict.decision,
        "permissionDecisionReason": verdict.reason,
    }});
    if speaks { io::print(&format!("{answer}\n")) } else { Ok(()) }
}

impl Args {
    fn places(&self, default_dir: PathBuf) -> Result<Places, Failure> {
        let mut places = Places::new(self.workspace.clone().unwrap_or(default_dir)).with_user();
        if self.workspace.is_some() && !places.dir.is_dir() {
            return Err(Failure::input("no such folder").in_file(&places.dir));
        }
        places.settings_file.clone_from(&self.settings);
        Ok(places)
    }
}

/// The gate of `places` without the hooks of the sources in `silent`. Prints its warnings.
fn gate(places: &Places, mode: Option<Mode>, silent: &[Source]) -> Gate {
    let gate = Gate::new(places, true).without_hooks(silent);
    let gate = mode.into_iter().fold(gate, Gate::with_mode);
    gate.warnings().iter().for_each(|text| io::note(format_args!("warning: {text}")));
    gate
}

/// The JSON object in `text`, or for `-` on standard input.
fn object(text: &str, what: &str) -> Result<Value, Failure> {
    let stdin = Path::new("-");
    let bytes = if text == "-" { io::read(stdin)? } else { text.into() };
    match serde_json::from_str::<Value>(&io::text(&bytes, stdin)?) {
        Ok(value) if value.is_object() => Ok(value),
        Ok(_) => Err(Failure::input(format!("{what} is not a JSON object"))),
        Err(error) => Err(Failure::input(format!("{what} is not JSON: {error}"))),
    }
}

fn name(decision: Decision) -> String {
    format!("{decision:?}").to_lowercase()
}
