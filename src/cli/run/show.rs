//! Prints the stream. No text of a model's, a tool's or a project's can steer the terminal.

use std::io::IsTerminal;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::cli::{Failure, io};
use crate::host::{Block, Ending, Message, System, Turn};

/// The most characters of a call or a result that are shown.
const WIDTH: usize = 200;

/// Control codes other than line ends and tabs, and characters that hide or reorder text.
static HIDDEN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"[\p{Cc}\p{Cf}\p{Zl}\p{Zp}--[\n\t\u{200c}\u{200d}]]").expect("the pattern is valid")
});

/// `text` with each such character written as in JSON.
pub fn plain(text: &str) -> String {
    let escape = |found: &Captures<'_>| -> String {
        found[0].encode_utf16().map(|unit| format!("\\u{unit:04x}")).collect()
    };
    HIDDEN.replace_all(text, escape).into()
}

pub fn json(message: &Message) -> Result<(), Failure> {
    io::print(&(plain(&serde_json::to_string(message).map_err(Failure::input)?) + "\n"))
}

/// The model's words go to standard output, and all else to standard error.
pub fn text(message: &Message, is_saved: bool) -> Result<(), Failure> {
    let line = match message {
        Message::Assistant { message, parent_tool_use_id }
        | Message::User { message, parent_tool_use_id } => {
            return turn(message, parent_tool_use_id.is_some());
        }
        Message::System(System::Init(init)) => {
            let tools = if init.tools.is_empty() { "none".into() } else { init.tools.join(", ") };
            let (budget, mode) = (io::grouped(init.budget), init.permission_mode);
            format!("init: {}, {budget} tokens, mode {mode}, tools: {}", init.model, short(&tools))
        }
        Message::System(System::CompactBoundary { compact_metadata: fold, .. }) => {
            format!(
                "fold: {} to {} tokens",
                io::grouped(fold.pre_tokens),
                io::grouped(fold.post_tokens)
            )
        }
        Message::System(System::Notice { text }) => format!("note: {text}"),
        Message::StreamEvent { .. } => return Ok(()),
        Message::Result(outcome) => {
            let ending = match outcome.subtype {
                Ending::Success => "success",
                Ending::ErrorMaxTurns => "error_max_turns",
                Ending::ErrorDuringExecution => "error_during_execution",
            };
            let (turns, denials) = (outcome.num_turns, outcome.permission_denials.len());
            let [input, output] = [outcome.usage.input, outcome.usage.output].map(io::grouped);
            let resume = format!("; go on with --resume {}", outcome.session_id);
            let resume = if is_saved { &resume } else { "" };
            format!(
                "{ending}: turns {turns}, denials {denials}, tokens {input} in and {output} out{resume}"
            )
        }
    };
    io::note(plain(&line));
    Ok(())
}

fn turn(turn: &Turn, is_aside: bool) -> Result<(), Failure> {
    for block in &turn.content {
        let line = match block {
            Block::Text { text } if !is_aside && turn.role == crate::host::Role::Assistant => {
                let text = if std::io::stdout().is_terminal() { plain(text) } else { text.clone() };
                io::print(&format!("{}\n", text.trim_end()))?;
                continue;
            }
            Block::Text { text } => format!("text: {text}"),
            Block::ToolUse(call) => format!("call: {} {}", call.name, call.input),
            Block::ToolResult { content, is_error, .. } => {
                let text = content.as_str().map_or_else(|| content.to_string(), Into::into);
                format!("{}: {text}", if *is_error { "error" } else { "result" })
            }
            Block::Thinking { .. } | Block::Other(_) => continue,
        };
        io::note(format!("{}{}", if is_aside { "    " } else { "" }, plain(&short(&line))));
    }
    Ok(())
}

/// The start of `text`, on one line.
fn short(text: &str) -> String {
    let mut chars = text.trim_end().chars().map(|c| if c.is_whitespace() { ' ' } else { c });
    let start: String = chars.by_ref().take(WIDTH).collect();
    if chars.next().is_some() { start + "…" } else { start }
}
