//! Bash. Each call is a new shell, and nothing that it starts outlives it.

use std::process::Command;
use std::time::Duration;

use serde::Deserialize;

use super::{Tool, arguments, schema};
use crate::host::Options;
use crate::process::{self, Limits};

const USUAL_MILLISECONDS: u64 = 120_000;
const MOST_MILLISECONDS: u64 = 600_000;

/// `program` in the working folder, without this process's API keys.
pub(in crate::host) fn child(program: &str, options: &Options) -> Command {
    let mut command = Command::new(program);
    for (name, value) in std::env::vars_os() {
        let value = value.to_string_lossy();
        if options.client.hide_key(&value) != value {
            command.env_remove(name);
        }
    }
    process::withhold_keys(command.current_dir(&options.cwd).envs(&options.env));
    command
}

pub(super) fn tool() -> Tool {
    #[derive(Deserialize)]
    struct Arguments {
        command: String,
        timeout: Option<u64>,
    }
    let about = "Run a command in a new bash, in the working folder. Background jobs end with it.";
    let fields = [
        ("command", "string", ""),
        ("description", "string", "What you look for in its output"),
        ("timeout", "integer", "Milliseconds; default 120000, at most 600000"),
    ];
    Tool::of_agent("Bash", about, schema(1, &fields), |agent, call| {
        let Arguments { command, timeout } = arguments(call)?;
        let timeout = timeout.filter(|&timeout| timeout > 0).unwrap_or(USUAL_MILLISECONDS);
        let limit = Duration::from_millis(timeout.min(MOST_MILLISECONDS));
        let (mut bash, interrupt) = (child("bash", &agent.run.options), &agent.run.interrupt);
        // One pipe for both outputs keeps them in order.
        bash.args(["-c", &format!("exec 2>&1; {command}")]);
        let limits = Limits { time: limit, bytes: 16 << 20, stop: &interrupt.0, sweeps: true };
        let ended = process::run(bash, b"", limits);
        let ended = ended.map_err(|error| format!("bash did not start: {error}"))?;
        let output = String::from_utf8_lossy(&[ended.stdout, ended.stderr].concat()).into_owned();
        let failure = match ended.status.map(|status| (status.code(), status)) {
            _ if ended.flooded => "The command was killed for printing too much.".into(),
            Some((Some(0), _)) => return Ok(output),
            Some((Some(code), _)) => format!("Exit code {code}"),
            Some((None, status)) => format!("The command ended by {status}."),
            None if interrupt.is_triggered() => "The command was interrupted.".into(),
            None => format!("The command was killed after {limit:?}."),
        };
        Err(format!("{failure}\n{output}").into())
    })
}
