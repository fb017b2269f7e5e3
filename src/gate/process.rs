//! Runs a program to its end or to a time limit.

use std::io::{self, Read, Write};
use std::process::{Command, ExitStatus, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};

use wait_timeout::ChildExt;

/// The most that is kept of each output, so that a program which never stops printing fills no memory.
const MOST_OUTPUT: usize = 16 << 20;
/// How long to wait for outputs to close, which something left in the background can hold open.
const GRACE: Duration = Duration::from_millis(500);

pub(crate) struct Finished {
    /// `None` if the time ran out.
    pub status: Option<ExitStatus>,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
}

/// Feeds `input` to `command`. At the limit, it is killed with all that it started.
pub(crate) fn run(mut command: Command, input: &[u8], limit: Duration) -> io::Result<Finished> {
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(&mut command, 0);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn()?;
    let (stdin, input) = (child.stdin.take(), input.to_owned());
    // A program may well exit without reading, so a failed write is no error.
    std::thread::spawn(move || stdin.map(|mut stdin| stdin.write_all(&input)));
    let pipes = [drain(child.stdout.take()), drain(child.stderr.take())];
    let status = child.wait_timeout(limit)?;
    if status.is_none() {
        #[cfg(unix)]
        {
            use rustix::process::{Pid, Signal, kill_process_group};
            let _ = kill_process_group(Pid::from_child(&child), Signal::KILL);
        }
        let _ = child.kill();
        child.wait()?;
    }
    let end = Instant::now() + GRACE;
    let [stdout, stderr] = pipes.map(|pipe| {
        let next = || pipe.recv_timeout(end.saturating_duration_since(Instant::now())).ok();
        std::iter::from_fn(next).collect::<Vec<_>>().concat()
    });
    Ok(Finished { status, stdout, stderr })
}

/// Reads `pipe` to its end on a thread that nobody has to wait for.
fn drain(pipe: Option<impl Read + Send + 'static>) -> Receiver<Vec<u8>> {
    let (sender, receiver) = channel();
    std::thread::spawn(move || {
        let (mut pipe, mut piece, mut room) = (pipe?, [0; 1 << 16], MOST_OUTPUT);
        loop {
            let kept = pipe.read(&mut piece).ok().filter(|&count| count > 0)?.min(room);
            room -= kept;
            if kept > 0 && sender.send(piece[..kept].to_vec()).is_err() {
                return Some(());
            }
        }
    });
    receiver
}
