//! An outside program as a compactor.

use std::process::Command;
use std::time::Duration;

use super::compactor::{Compactor, CompactorError};
use crate::process::{self, Finished, Limits};
use crate::wire::Format;

/// The most output that is read, so that a program which never stops printing fills no memory.
const MAX_OUTPUT: usize = 256 << 20;
/// How much of a program's last complaint is quoted.
const QUOTED_CHARS: usize = 200;

/// A shell command that reads a request on standard input and prints the fitted one.
///
/// Its environment has `CTXFOLD_BUDGET`, `CTXFOLD_FORMAT`, and `CTXFOLD_REPLAY`, a name that is
/// the same for all calls of one replay and for no other, under which it may keep state.
#[derive(Clone, Debug)]
pub struct Program {
    /// The command line.
    pub compact: String,
    /// A command line that gets a fitted request and `CTXFOLD_QUERY`, and prints what it finds.
    pub search: Option<String>,
    /// How long one call may take before it is stopped.
    pub timeout: Duration,
}

impl Program {
    pub(super) fn start(&self) -> Running {
        let replay = format!("{:016x}", fastrand::u64(..));
        Running { program: self.clone(), replay, hung: false }
    }
}

pub(super) struct Running {
    program: Program,
    replay: String,
    /// A program that hung once is not waited for again in the same replay.
    hung: bool,
}

impl Compactor for Running {
    fn compact(
        &mut self,
        text: &str,
        budget: usize,
        format: Format,
    ) -> Result<String, CompactorError> {
        let variables =
            [("CTXFOLD_BUDGET", &*budget.to_string()), ("CTXFOLD_FORMAT", format.name())];
        self.run(&self.program.compact.clone(), text, &variables)
    }

    fn search(&mut self, fitted: &str, query: &str) -> Option<String> {
        self.run(&self.program.search.clone()?, fitted, &[("CTXFOLD_QUERY", query)]).ok()
    }
}

impl Running {
    fn run(
        &mut self,
        line: &str,
        input: &str,
        variables: &[(&str, &str)],
    ) -> Result<String, CompactorError> {
        let timeout = self.program.timeout;
        let late = || format!("it gave no answer within {timeout:?}").into();
        if self.hung {
            return Err(late());
        }
        let (shell, flag) = if cfg!(windows) { ("cmd", "/C") } else { ("sh", "-c") };
        let mut command = Command::new(shell);
        command
            .args([flag, line])
            .envs(variables.iter().copied())
            .env("CTXFOLD_REPLAY", &self.replay);
        let limits =
            Limits { time: timeout, bytes: MAX_OUTPUT, stop: &false.into(), sweeps: false };
        match process::run(command, input.as_bytes(), limits)? {
            Finished { flooded: true, .. } => Err("it printed without end".into()),
            Finished { status: None, .. } => {
                self.hung = true;
                Err(late())
            }
            Finished { status: Some(status), stdout, .. } if status.success() => {
                Ok(String::from_utf8(stdout).map_err(|_| "its output is not UTF-8")?)
            }
            Finished { status: Some(status), stderr, .. } => {
                let complaint = String::from_utf8_lossy(&stderr);
                let last = complaint.trim().lines().last().unwrap_or("no message").chars();
                let last: String = last.filter(|c| !c.is_control()).take(QUOTED_CHARS).collect();
                Err(format!("it ended with {status}: {last}").into())
            }
        }
    }
}
