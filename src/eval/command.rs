//! An outside program as a compactor.

use std::io::{Read, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};

use wait_timeout::ChildExt;

use super::compactor::{Compactor, CompactorError};
use crate::wire::Format;

/// The most output that is read, so that a program which never stops printing fills no memory.
const MAX_OUTPUT: u64 = 256 << 20;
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
        let mut child = shell(line)
            .envs(variables.iter().copied())
            .env("CTXFOLD_REPLAY", &self.replay)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()?;
        let (stdin, input) = (child.stdin.take(), input.to_owned());
        // A program may well exit without reading, so a failed write is no error.
        std::thread::spawn(move || stdin.map(|mut stdin| stdin.write_all(input.as_bytes())));
        let (stdout, stderr) = (drain(child.stdout.take()), drain(child.stderr.take()));
        let start = Instant::now();
        let wait =
            |pipe: Receiver<_>| pipe.recv_timeout(timeout.saturating_sub(start.elapsed())).ok();
        let Some((status, output)) = child.wait_timeout(timeout)?.zip(wait(stdout)) else {
            self.hung = true;
            stop(&mut child);
            return Err(late());
        };
        if status.success() {
            return Ok(String::from_utf8(output).map_err(|_| "its output is not UTF-8")?);
        }
        let complaint = wait(stderr).unwrap_or_default();
        let complaint = String::from_utf8_lossy(&complaint);
        let last = complaint.trim().lines().last().unwrap_or("no message");
        let last: String = last.chars().filter(|c| !c.is_control()).take(QUOTED_CHARS).collect();
        Err(format!("it ended with {status}: {last}").into())
    }
}

/// Reads `pipe` to its end on a thread that nobody has to wait for.
fn drain(pipe: Option<impl Read + Send + 'static>) -> Receiver<Vec<u8>> {
    let (sender, receiver) = channel();
    std::thread::spawn(move || {
        let mut bytes = Vec::new();
        let _ = pipe.map(|pipe| pipe.take(MAX_OUTPUT).read_to_end(&mut bytes));
        sender.send(bytes)
    });
    receiver
}

fn shell(line: &str) -> Command {
    let (program, flag) = if cfg!(windows) { ("cmd", "/C") } else { ("sh", "-c") };
    let mut command = Command::new(program);
    command.args([flag, line]);
    // A group of its own lets `stop` reach what the shell has started.
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(&mut command, 0);
    command
}

fn stop(child: &mut Child) {
    #[cfg(unix)]
    {
        use rustix::process::{Pid, Signal, kill_process_group};
        let _ = kill_process_group(Pid::from_child(child), Signal::KILL);
    }
    let _ = child.kill();
    let _ = child.wait();
}
