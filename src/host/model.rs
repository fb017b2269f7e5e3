//! One call of the model: fit, send, learn from the usage, and try again where that helps.

use std::sync::mpsc;
use std::time::Duration;

use serde_json::json;

use super::agent::Agent;
use super::reply::{Draft, Reply};
use super::run::Halt;
use super::{Fold, Message, System};
use crate::Fitted;
use crate::client::ClientError;
use crate::gate::Event;

/// How often a request that the provider finds too long is fitted smaller.
const MOST_REFITS: usize = 4;
/// The waits before a reply that broke off is asked for again. The client retries all else.
const WAITS: [Duration; 2] = [Duration::from_millis(250), Duration::from_secs(2)];

/// A failed call, and whether its reply had begun.
struct Fault(ClientError, bool);

impl Agent<'_> {
    /// The model's next reply.
    pub(super) fn ask(&self) -> Result<Reply, Halt> {
        let (mut fitted, mut refits, mut waits) = (self.fit()?, 0..MOST_REFITS, WAITS.into_iter());
        loop {
            let received = self.receive(&fitted);
            if let Some(reason) = self.run.stopped() {
                return Err(Halt::Failed(reason));
            }
            let Fault(error, has_begun) = match received {
                Ok(reply) => return self.learn(&fitted, reply),
                Err(fault) => fault,
            };
            if let ClientError::Refused { body, .. } = &error
                && refits.next().is_some()
                && self.window.observe_error(&fitted, body)?
            {
                self.run.notice(format!("{error}; fitting it smaller"));
                fitted = self.fit()?;
            } else if let Some(wait) = waits.next().filter(|_| has_begun) {
                self.run.notice(format!("{error}; trying again"));
                self.run.interrupt.wait_for(move || std::thread::sleep(wait));
            } else {
                return Err(error.into());
            }
        }
    }

    fn fit(&self) -> Result<Fitted, Halt> {
        let fitted = self.window.fit(self.request.text())?;
        fitted.notes().iter().for_each(|note| self.run.notice_once(note));
        if let Some(fold) = fitted.fold().filter(|fold| fold.is_new) {
            let (pre_tokens, post_tokens) = (fitted.original_tokens(), fitted.tokens());
            self.run.emit(Message::System(System::CompactBoundary {
                compact_metadata: Fold { handle: fold.handle, pre_tokens, post_tokens },
                parent_tool_use_id: self.parent.clone(),
            }));
            self.fire(Event::PostCompact, json!({"trigger": "auto"}));
        }
        Ok(fitted)
    }

    /// Reads the reply on another thread, since a read that blocks cannot be interrupted.
    fn receive(&self, fitted: &Fitted) -> Result<Reply, Fault> {
        let (client, body, headers) =
            (self.client.clone(), fitted.body().to_owned(), fitted.headers().to_vec());
        let (sender, events) = mpsc::channel();
        let call = move || match client.stream(&body, &headers) {
            Err(error) => drop(sender.send(Err(Fault(error, false)))),
            Ok(mut events) => drop(events.try_for_each(|event| {
                let broken = |error| Fault(error, true);
                sender.send(event.map_err(broken)).ok()
            })),
        };
        if self.run.stopped().is_none() {
            std::thread::spawn(call);
        } else {
            drop(call);
        }
        let mut draft = Draft::default();
        while let Some(event) = self.run.interrupt.receive(&events) {
            let Ok(event) = serde_json::from_str(&event?.data) else {
                return Err(Fault(ClientError::Reply("an event is not JSON"), true));
            };
            draft.add(&event);
            if self.run.options.include_partial_messages {
                self.run
                    .emit(Message::StreamEvent { event, parent_tool_use_id: self.parent.clone() });
            }
        }
        draft.finish().ok_or(Fault(ClientError::Reply("it holds no message"), true))
    }

    fn learn(&self, fitted: &Fitted, reply: Reply) -> Result<Reply, Halt> {
        if let Some(usage) = reply.usage {
            self.window.observe(fitted, usage)?;
            let total = &mut self.run.tally().usage;
            total.input = total.input.saturating_add(usage.input);
            total.cached = total.cached.saturating_add(usage.cached);
            total.output = total.output.saturating_add(usage.output);
        }
        Ok(reply)
    }
}
