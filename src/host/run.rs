//! What the agents of one query share.

use std::collections::HashSet;
use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::mpsc::SyncSender;
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::{Denial, Interrupt, Message, Options, System};
use crate::Usage;
use crate::gate::HookOutput;

pub(super) struct Run {
    /// With the folder's real path, and the window's workspace, archive and scope set.
    pub options: Options,
    pub id: String,
    /// The files that the window opens every conversation with.
    pub instructions: HashSet<PathBuf>,
    pub interrupt: Interrupt,
    pub stream: SyncSender<Option<Message>>,
    pub tally: Mutex<Tally>,
}

#[derive(Default)]
pub(super) struct Tally {
    pub usage: Usage,
    pub denials: Vec<Denial>,
    /// The reason of a hook that has ended the query.
    stop: Option<String>,
    noted: HashSet<String>,
}

/// Why an agent stopped without an answer.
pub(super) enum Halt {
    MaxTurns,
    Failed(String),
}

impl<E: std::error::Error> From<E> for Halt {
    fn from(error: E) -> Self {
        Self::Failed(error.to_string())
    }
}

impl Run {
    /// Hands over `message`, and returns when the reader asks for another.
    pub fn emit(&self, message: Message) {
        if self.stream.send(Some(message)).is_ok() {
            let _ = self.stream.send(None);
        }
    }

    pub fn notice(&self, text: impl Display) {
        let text = self.options.client.hide_key(&text.to_string()).into();
        self.emit(Message::System(System::Notice { text }));
    }

    /// As [`notice`](Self::notice), for what every fit or fold would report again.
    pub fn notice_once(&self, text: impl Display) {
        if self.tally().noted.insert(text.to_string()) {
            self.notice(text);
        }
    }

    pub fn tally(&self) -> MutexGuard<'_, Tally> {
        self.tally.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Acts on what any hook may say.
    pub fn heed(&self, hooks: &HookOutput) {
        hooks.messages.iter().for_each(|text| self.notice(text));
        if let Some(reason) = &hooks.stop {
            self.tally().stop.get_or_insert(format!("a hook stopped the query: {reason}"));
        }
    }

    /// Why nothing more may start, if that is so.
    pub fn stopped(&self) -> Option<String> {
        let interrupted = || self.interrupt.is_triggered().then(|| "interrupted".into());
        self.tally().stop.clone().or_else(interrupted)
    }
}

/// Runs the caller's own code, and gives the message of its panic as an error.
pub(super) fn guarded<T>(work: impl FnOnce() -> T) -> Result<T, String> {
    catch_unwind(AssertUnwindSafe(work)).map_err(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str);
        format!("panicked: {}", text.or(panic.downcast_ref().copied()).unwrap_or("no message"))
    })
}
