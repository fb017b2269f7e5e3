//! Runs a program to its end, or to a limit of time or output.

use std::io::{self, Read, Write};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};

use wait_timeout::ChildExt;

/// How long to wait for outputs to close, which something left in the background can hold open.
const GRACE: Duration = Duration::from_millis(500);
const POLL: Duration = Duration::from_millis(25);

pub(crate) struct Limits<'l> {
    pub time: Duration,
    /// A program that prints more than this to one output is stopped, so that it fills no memory.
    pub bytes: usize,
    /// It is also stopped once this is set.
    pub stop: &'l AtomicBool,
    /// Whether what it leaves running is killed when it ends.
    pub sweeps: bool,
}

pub(crate) struct Finished {
    /// `None` if it was killed.
    pub status: Option<ExitStatus>,
    /// Whether it printed more than is kept.
    pub flooded: bool,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
}

/// Keeps this process's API keys from `command`, unless they are set for it.
#[cfg(feature = "gate")]
pub(crate) fn withhold_keys(command: &mut Command) {
    for key in ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CTXFOLD_API_KEY", "OPENAI_API_KEY"] {
        if command.get_envs().all(|(name, _)| name != key) {
            command.env_remove(key);
        }
    }
}

/// Feeds `input` to `command` and waits for its end. At a limit, all that it started is killed.
pub(crate) fn run(mut command: Command, input: &[u8], limits: Limits<'_>) -> io::Result<Finished> {
    let Limits { time, bytes, stop, sweeps } = limits;
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(&mut command, 0);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let (mut child, start) = (command.spawn()?, Instant::now());
    let (stdin, input) = (child.stdin.take(), input.to_owned());
    // A program may well exit without reading, so a failed write is no error.
    std::thread::spawn(move || stdin.map(|mut stdin| stdin.write_all(&input)));
    let flooded = Arc::new(AtomicBool::new(false));
    let pipes =
        [drain(child.stdout.take(), bytes, &flooded), drain(child.stderr.take(), bytes, &flooded)];
    let is_set = |flag: &AtomicBool| flag.load(Ordering::Relaxed);
    let mut status = Ok(None);
    while matches!(status, Ok(None)) && start.elapsed() < time && !is_set(stop) && !is_set(&flooded)
    {
        status = child.wait_timeout(POLL);
    }
    if sweeps || !matches!(status, Ok(Some(_))) {
        kill(&mut child)?;
    }
    let end = Instant::now() + GRACE;
    let [stdout, stderr] = pipes.map(|pipe| {
        let next = || pipe.recv_timeout(end.saturating_duration_since(Instant::now())).ok();
        std::iter::from_fn(next).collect::<Vec<_>>().concat()
    });
    Ok(Finished { status: status?, flooded: is_set(&flooded), stdout, stderr })
}

fn kill(child: &mut Child) -> io::Result<ExitStatus> {
    #[cfg(unix)]
    {
        use rustix::process::{Pid, Signal, kill_process_group};
        // The first signal lets a program such as git take its lock files away.
        let group = Pid::from_child(child);
        if kill_process_group(group, Signal::TERM).is_ok() {
            std::thread::sleep(4 * POLL);
            let _ = kill_process_group(group, Signal::KILL);
        }
    }
    let _ = child.kill();
    child.wait()
}

/// Reads `pipe` on a thread that nobody has to wait for.
fn drain(
    pipe: Option<impl Read + Send + 'static>,
    most: usize,
    flooded: &Arc<AtomicBool>,
) -> Receiver<Vec<u8>> {
    let ((sender, receiver), flooded) = (channel(), flooded.clone());
    std::thread::spawn(move || {
        let (mut pipe, mut piece, mut total) = (pipe?, [0; 1 << 16], 0);
        while total <= most {
            let count = pipe.read(&mut piece).ok().filter(|&count| count > 0)?;
            total += count;
            sender.send(piece[..count].to_vec()).ok()?;
        }
        flooded.store(true, Ordering::Relaxed);
        Some(())
    });
    receiver
}
