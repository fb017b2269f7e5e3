//! Stops a query from another thread.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;

/// How long a wait goes on before it looks at the flag again.
const POLL: Duration = Duration::from_millis(25);

/// Stops a query: a reply is abandoned, commands are killed, and no further call starts. An
/// in-process tool that is running is waited for. Clones share their state.
#[derive(Clone, Debug, Default)]
pub struct Interrupt(pub(super) Arc<AtomicBool>);

impl Interrupt {
    /// Asks the query to stop.
    pub fn trigger(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    pub(super) fn is_triggered(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }

    /// Does blocking `work`, such as asking a person, on a thread that an interrupt abandons.
    pub(super) fn wait_for<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Option<T> {
        let (sender, receiver) = mpsc::channel();
        std::thread::spawn(move || drop(sender.send(work())));
        self.receive(&receiver)
    }

    /// The next item; `None` once it is triggered or the sender is gone.
    pub(super) fn receive<T>(&self, receiver: &Receiver<T>) -> Option<T> {
        while !self.is_triggered() {
            match receiver.recv_timeout(POLL) {
                Err(RecvTimeoutError::Timeout) => {}
                received => return received.ok(),
            }
        }
        None
    }

    /// Runs `work` for at most `limit`, on a Tokio runtime. The error says why it was dropped.
    pub(super) async fn bound<T>(
        &self,
        limit: Duration,
        work: impl Future<Output = T>,
    ) -> Result<T, String> {
        let triggered = async {
            while !self.is_triggered() {
                tokio::time::sleep(POLL).await;
            }
        };
        tokio::select! {
            done = tokio::time::timeout(limit, work) => {
                done.map_err(|_| format!("did not answer within {limit:?}"))
            }
            () = triggered => Err("was interrupted".into()),
        }
    }
}
