//! The arguments that build a window, and the ones that read an input.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use super::archive::ArchiveArgs;
use super::counter::CounterArgs;
use super::{Failure, io};
use crate::budget::{Limit, Segment};
use crate::client::Client;
use crate::transcript::{Input, View};
use crate::{Attachment, Error, Settings, Summaries, Window};

#[derive(clap::Args)]
pub struct WindowArgs {
    /// The most input tokens, such as 32k [default: what the model allows]
    #[arg(long, value_name = "N", value_parser = io::size)]
    pub budget: Option<usize>,
    #[command(flatten)]
    pub counter: CounterArgs,
    /// Tokens to set aside for the reply [default: the request's own limit]
    #[arg(long, value_name = "N", value_parser = io::size)]
    reserve_output: Option<usize>,
    /// Keep every message that contains this text
    #[arg(long, value_name = "TEXT")]
    pin: Vec<String>,
    /// Add a file to the request; of several, the earlier keep more of their text
    #[arg(long, value_name = "FILE")]
    attach: Vec<PathBuf>,
    /// Bound what a fold spends on a segment, such as file_reads:cap=4k,floor=1k,priority=1
    #[arg(long, value_name = "SEGMENT:BOUNDS", value_parser = limit)]
    limit: Vec<(Segment, Limit)>,
    /// Read instructions, memory and the todo list from this folder at each fold
    #[arg(long, value_name = "DIR")]
    workspace: Option<PathBuf>,
    /// Defer tool definitions behind a search tool, which the host must answer
    #[arg(long)]
    defer_tools: bool,
    #[command(flatten)]
    pub archive: ArchiveArgs,
    /// Keep the archive under this size, such as 500MB, by removing the oldest conversations
    #[arg(long, value_name = "SIZE", value_parser = super::archive::bytes)]
    pub archive_cap: Option<u64>,
    #[command(flatten)]
    summary: SummaryArgs,
}

#[derive(clap::Args)]
struct SummaryArgs {
    /// Add a summary to each fold, by a model at this Anthropic or OpenAI-compatible endpoint
    #[arg(long, value_name = "URL", requires = "summary_model")]
    summary_endpoint: Option<String>,
    /// The model that writes the summary
    #[arg(long, value_name = "M", requires = "summary_endpoint")]
    summary_model: Option<String>,
    /// The most tokens in one request to that model, with its reply [default: 32k]
    #[arg(long, value_name = "N", value_parser = io::size, requires = "summary_endpoint")]
    summary_context: Option<usize>,
    /// Fold without the summary if it takes longer than this, such as 90s or 5m [default: 60s]
    #[arg(long, value_name = "TIME", value_parser = super::archive::duration, requires = "summary_endpoint")]
    summary_timeout: Option<Duration>,
}

impl SummaryArgs {
    fn apply(&self, window: Window) -> Result<Window, Failure> {
        let (Some(url), Some(model)) = (&self.summary_endpoint, &self.summary_model) else {
            return Ok(window);
        };
        let client = Client::new(url, model).map_err(Failure::input)?.key_from_env();
        let mut summaries = Summaries::new(Arc::new(client));
        if let Some(tokens) = self.summary_context {
            summaries = summaries.context(tokens)?;
        }
        if let Some(timeout) = self.summary_timeout {
            summaries = summaries.timeout(timeout);
        }
        Ok(window.summarizer(summaries))
    }
}

impl WindowArgs {
    pub fn window(&self) -> Result<Window, Failure> {
        let attachment = |(path, rank): (&PathBuf, i32)| {
            let text = io::text(&io::read(path)?, path)?.replace("\r\n", "\n");
            Ok(Attachment { name: path.display().to_string(), text, priority: -rank })
        };
        let settings = Settings {
            budget: self.budget,
            reserved_output: self.reserve_output,
            limits: self.limit.iter().copied().collect(),
            workspace: self.workspace.as_ref().map(Into::into),
            deferral: self.defer_tools.then(Default::default),
            pins: self.pin.clone(),
            attachments: self
                .attach
                .iter()
                .zip(0..)
                .map(attachment)
                .collect::<Result<_, Failure>>()?,
            ..Settings::default()
        };
        let window = self.summary.apply(counting(&self.counter, settings)?)?;
        self.archive.apply(window, self.archive_cap)
    }
}

/// A window with `settings` that counts as the arguments ask.
pub fn counting(args: &CounterArgs, settings: Settings) -> Result<Window, Failure> {
    let window = Window::with_settings(Settings { model: args.model.clone(), ..settings })?;
    Ok(if args.tokenizer.is_some() { window.counter(args.counter()?.into()) } else { window })
}

fn limit(text: &str) -> Result<(Segment, Limit), String> {
    let (segment, bounds) =
        text.split_once(':').ok_or("expected SEGMENT:BOUNDS, such as file_reads:cap=4k")?;
    let size = |text: &str| if text == "0" { Ok(0) } else { io::size(text) };
    let mut limit = Limit::default();
    for bound in bounds.split(',') {
        match bound.split_once('=') {
            Some(("floor", tokens)) => limit.floor = size(tokens)?,
            Some(("cap", tokens)) => limit.cap = Some(size(tokens)?),
            Some(("priority", number)) => {
                limit.priority =
                    number.parse().map_err(|_| "expected a whole number as priority")?
            }
            _ => return Err(format!("expected floor=N, cap=N or priority=N, not `{bound}`")),
        }
    }
    Ok((segment.parse().map_err(|error| format!("{error}"))?, limit))
}

#[derive(clap::Args, Clone, Copy)]
pub struct ViewArgs {
    /// Read only what the model saw after the host's last compaction
    #[arg(long)]
    after_compaction: bool,
}

impl ViewArgs {
    /// Reads the input at `path` and hands it to `then`. Any failure names the file.
    pub fn read<T>(
        self,
        path: &Path,
        then: impl FnOnce(Input<'_>) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        let bytes = io::read(path)?;
        let text = io::text(&bytes, path)?;
        let view = if self.after_compaction { View::AfterCompaction } else { View::Whole };
        Input::read(&text, view)
            .map_err(Failure::input)
            .and_then(then)
            .map_err(|failure| failure.in_file(path))
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match error {
            Error::TooLarge { .. } => {
                Self::refused(format!("{error}; raise --budget, or shorten or unpin something"))
            }
            Error::NoBudget { model } => Self::input(format!(
                "the window of model `{model}` is not known; give --budget, or --model if the input names none"
            )),
            Error::Invalid(_)
            | Error::OverCap { .. }
            | Error::ServerHeld { .. }
            | Error::NotFound(_) => Self::refused(error),
            _ => Self::input(error),
        }
    }
}
