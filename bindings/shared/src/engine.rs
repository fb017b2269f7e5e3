//! A window made from options, and the result of a fit.

use std::sync::Arc;
use std::time::Duration;

use ctxfold::archive::{Capped, MemoryArchive};
use ctxfold::{Fitted, Format, Summaries, Usage, Window};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::bridge::Bridge;
use crate::failure::options;
use crate::reopening::Reopening;
use crate::{Failure, Host, counter, list_key, reuse};

/// The options that are not part of the core's `Settings`.
#[derive(Deserialize)]
struct Options {
    tokenizer: Option<String>,
    archive: Option<String>,
    archive_cap: Option<u64>,
    #[serde(default)]
    scope: String,
    summary_context: Option<usize>,
    summary_parts: Option<usize>,
    /// In seconds.
    summary_timeout: Option<f64>,
    #[serde(flatten)]
    settings: Map<String, Value>,
}

/// A window, and the bounds on its summaries.
pub struct Engine {
    pub(crate) window: Window,
    options: Options,
}

/// What a fit gave.
pub struct Outcome {
    fitted: Fitted,
    /// Without the summarizer: while one is held, a Node process cannot end.
    window: Window,
}

impl Engine {
    /// Reads the options, and opens the archive that they name.
    pub fn new(json: &str) -> Result<Self, Failure> {
        let mut own: Options = options(serde_json::from_str(json)?)?;
        let settings = options(std::mem::take(&mut own.settings).into())?;
        let mut window = Window::with_settings(settings)?.scope(&own.scope);
        if let Some(name) = &own.tokenizer {
            window = window.counter(counter(None, Some(name))?);
        }
        let opened = own.archive.as_deref().map(Reopening::open).transpose()?;
        let window = match (opened, own.archive_cap) {
            // A window's own memory has a cap already.
            (None, None) => window,
            (Some(archive), None) => window.archive(archive),
            (opened, Some(bytes)) => {
                let archive = opened.unwrap_or_else(|| Arc::new(MemoryArchive::default()));
                window.archive(Arc::new(Capped::new(archive, bytes)))
            }
        };
        let engine = Self { window, options: own };
        // Bad bounds should fail now, and not at the first fold.
        engine.summarizing(Some(Host::new(|_, _| ())))?;
        Ok(engine)
    }

    fn summarizing(&self, summarizer: Option<Host>) -> Result<Window, Failure> {
        let Some(host) = summarizer else { return Ok(self.window.clone()) };
        let mut summaries = Summaries::new(Arc::new(host));
        if let Some(tokens) = self.options.summary_context {
            summaries = summaries.context(tokens)?;
        }
        if let Some(parts) = self.options.summary_parts {
            summaries = summaries.parts(parts);
        }
        if let Some(seconds) = self.options.summary_timeout {
            let timeout = Duration::try_from_secs_f64(seconds);
            summaries = summaries
                .timeout(timeout.map_err(|it| Failure::settings(it).within("summary_timeout"))?);
        }
        Ok(self.window.clone().summarizer(summaries))
    }

    /// Fits a provider's request. This blocks while `summarizer` works.
    pub fn fit(&self, request: &str, summarizer: Option<Host>) -> Result<Outcome, Failure> {
        let fitted = fit(&self.summarizing(summarizer.clone())?, request, &summarizer)?;
        Ok(Outcome { fitted, window: self.window.clone() })
    }

    /// Fits a framework's messages, and also returns the edits to make to them. `bridge` describes
    /// the form of both.
    pub fn fit_bridged(
        &self,
        request: &str,
        summarizer: Option<Host>,
    ) -> Result<(Outcome, String), Failure> {
        if self.window.settings().deferral.is_some() {
            let why = "an adapter cannot defer tools, since the framework owns them";
            return Err(Failure::settings(why));
        }
        let window = self.summarizing(summarizer.clone())?.format(Format::Anthropic);
        let bridge = Bridge::new(request, window.settings().model.as_deref())?;
        let mut fitted = fit(&window, &bridge.request(true), &summarizer)?;
        if !fitted.headers().is_empty() {
            // No framework would send the header that lets unproven thinking stay.
            fitted = fit(&window, &bridge.request(false), &summarizer)?;
        }
        let edits = bridge.edits(fitted.body())?;
        Ok((Outcome { fitted, window: self.window.clone() }, edits))
    }
}

fn fit(window: &Window, request: &str, summarizer: &Option<Host>) -> Result<Fitted, Failure> {
    let Some(host) = summarizer else { return Ok(window.fit(request)?) };
    Ok(host
        .wait_for(window.fit_async(request))
        .ok_or(Failure::input("the fit was abandoned"))??)
}

impl Outcome {
    /// The request to send.
    pub fn body(&self) -> &str {
        self.fitted.body()
    }

    /// Everything but the body and the ledger, as JSON. `list` is the field of the messages.
    pub fn summary(&self) -> String {
        let fitted = &self.fitted;
        let headers: Map<_, _> =
            fitted.headers().iter().map(|&(name, value)| (name.into(), value.into())).collect();
        let summary = json!({
            "format": fitted.format(),
            "list": list_key(fitted.format()),
            "tokens": fitted.tokens(),
            "original_tokens": fitted.original_tokens(),
            "budget": fitted.budget(),
            "fold": fitted.fold(),
            "notes": fitted.notes(),
            "headers": headers,
        });
        summary.to_string()
    }

    /// The fields in which the body differs from `request`, if it does, as a JSON object. An index
    /// stands for each message that is one of `originals`.
    pub fn patch<'r>(
        &self,
        request: &'r str,
        originals: impl FnOnce(Format) -> Vec<&'r str>,
    ) -> Option<String> {
        let (body, format) = (self.body(), self.fitted.format());
        (body != request).then(|| reuse::patch(request, &originals(format), body, format))
    }

    /// Where the body's tokens go, as JSON.
    pub fn ledger(&self) -> String {
        json!(self.fitted.ledger()).to_string()
    }

    /// Learns from the usage in a provider's reply, and says whether it held any.
    pub fn observe(&self, reply: &str) -> Result<bool, Failure> {
        let observed = Usage::from_json(reply).map(|it| self.window.observe(&self.fitted, it));
        Ok(observed.transpose()?.is_some())
    }

    /// Learns from a provider's error, and says whether it was an overflow.
    pub fn observe_error(&self, error: &str) -> Result<bool, Failure> {
        Ok(self.window.observe_error(&self.fitted, error)?)
    }
}
