//! What all evaluations share: sessions, contenders, progress and output.

use std::path::PathBuf;
use std::time::Duration;

use clap::ValueEnum;
use indicatif::{ProgressBar, ProgressStyle};
use rayon::prelude::*;
use serde::Serialize;

use crate::Settings;
use crate::cli::window::ViewArgs;
use crate::cli::{Failure, io};
use crate::eval::{Contender, Faults, Footing, Interval, Page, Program, Progress, Session};

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum BuiltIn {
    Ctxfold,
    None,
    Sliding,
    Clearing,
}

#[derive(Clone, Copy, ValueEnum)]
enum FootingArg {
    /// OpenAI chat text without thinking or media, counted as o200k
    Chat,
    /// The session's own format, counted for its model
    Native,
}

#[derive(clap::Args)]
pub struct Setup {
    /// Built-in compactors to score [default: ctxfold, unless --command is given]
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    compactor: Vec<BuiltIn>,
    /// Score ctxfold and all the baselines, beside any --command
    #[arg(long, conflicts_with = "compactor")]
    compare: bool,
    /// Score a shell command: request in, request out, with $CTXFOLD_BUDGET and $CTXFOLD_FORMAT set
    #[arg(long, value_name = "COMMAND")]
    command: Vec<String>,
    /// What to call each --command, in order
    #[arg(long, requires = "command")]
    name: Vec<String>,
    /// Also run each baseline and command steady: fold to 60% of the budget and keep the result
    #[arg(long)]
    steady: bool,
    /// Seconds that one call of a command may take
    #[arg(long, value_name = "SECONDS", default_value = "60", value_parser = seconds)]
    timeout: Duration,
    /// The form in which compactors get a session [default: native for cost, otherwise chat]
    #[arg(long)]
    footing: Option<FootingArg>,
    /// Price, and on the native footing count, for this model [default: the input's own]
    #[arg(long, value_name = "M")]
    pub model: Option<String>,
    /// Seeds whatever is random
    #[arg(long, default_value_t = 0)]
    pub seed: u64,
    /// Print JSON, with every row
    #[arg(long)]
    json: bool,
    /// Also write a self-contained page
    #[arg(long, value_name = "FILE")]
    pub html: Option<PathBuf>,
    #[command(flatten)]
    view: ViewArgs,
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().filter(|seconds| (0.001..=1e6).contains(seconds));
    seconds.map(Duration::from_secs_f64).ok_or("expected a number of seconds above 0")
}

impl Setup {
    /// The contenders that were asked for. `search` holds each command's search, in order.
    pub fn contenders(&self, search: &[String]) -> Result<Vec<Contender>, Failure> {
        if self.name.len().max(search.len()) > self.command.len() {
            return Err(Failure::input("each --name and --search needs a --command of its own"));
        }
        let built_in = match (&self.compactor[..], &self.command[..]) {
            _ if self.compare => BuiltIn::value_variants(),
            ([], []) => &[BuiltIn::Ctxfold],
            (named, _) => named,
        };
        let mut all = Vec::new();
        let mut add = |contender: Contender, steady: bool| {
            all.push(contender.clone());
            all.extend((steady && self.steady).then(|| contender.steady()));
        };
        for choice in built_in {
            match choice {
                BuiltIn::Ctxfold => add(Contender::ctxfold(Settings::default())?, false),
                BuiltIn::None => add(Contender::none(), false),
                BuiltIn::Sliding => add(Contender::sliding(), true),
                BuiltIn::Clearing => add(Contender::clearing(), true),
            }
        }
        for (at, line) in self.command.iter().enumerate() {
            let (search, timeout) = (search.get(at).cloned(), self.timeout);
            let program = Program { compact: line.clone(), search, timeout };
            add(Contender::command(self.name.get(at).unwrap_or(line), program), true);
        }
        Ok(all)
    }

    /// Reads the sessions. A folder may hold other JSON, which is passed over with a note.
    pub fn sessions(&self, inputs: &[PathBuf], usual: Footing) -> Result<Vec<Session>, Failure> {
        let footing = self.footing.map_or(usual, |footing| match footing {
            FootingArg::Chat => Footing::Chat,
            FootingArg::Native => Footing::Native,
        });
        let read = |(path, named): &(PathBuf, bool)| {
            let session = self.view.read(path, |input| {
                Session::new(&io::name(path), &input, footing, self.model.as_deref())
                    .map_err(Failure::input)
            });
            (session, *named)
        };
        let mut sessions = Vec::new();
        for read in io::sessions(inputs)?.par_iter().map(read).collect::<Vec<_>>() {
            match read {
                (Ok(session), _) => sessions.push(session),
                (Err(failure), true) => return Err(failure),
                (Err(failure), false) => _ = failure.report(),
            }
        }
        if sessions.is_empty() {
            Err(Failure::input("no input could be read"))
        } else {
            Ok(sessions)
        }
    }

    /// Writes `reports`, which are JSON, to the page if one was asked for.
    pub fn write_page(
        &self,
        reports: impl FnOnce() -> Vec<serde_json::Result<String>>,
    ) -> Result<(), Failure> {
        let Some(path) = &self.html else { return Ok(()) };
        let mut page = Page::default();
        let added = reports().into_iter().try_for_each(|json| page.add_report(&json?));
        super::report::write(path, added.and_then(|()| page.html()))
    }

    /// Prints `report` as JSON or as `table`. An only result's figures also stand at the top.
    pub fn print<R: Serialize>(
        &self,
        report: &impl Serialize,
        results: &[R],
        table: impl FnOnce() -> String,
    ) -> Result<(), Failure> {
        #[derive(Serialize)]
        struct Both<A, B> {
            #[serde(flatten)]
            only: Option<A>,
            #[serde(flatten)]
            report: B,
        }
        if self.json {
            io::print_json(&Both { only: results.first().filter(|_| results.len() == 1), report })
        } else {
            io::print(table().trim_start_matches('\n'))
        }
    }
}

/// Runs `evaluation` under a progress bar.
pub fn watched<T>(evaluation: impl FnOnce(Progress<'_>) -> T) -> T {
    let style = ProgressStyle::with_template("{wide_bar} {pos}/{len} replays, {eta} left");
    let bar = ProgressBar::no_length().with_style(style.unwrap_or(ProgressStyle::default_bar()));
    let report = evaluation(&|done, all| {
        bar.set_length(all as u64);
        bar.set_position(done as u64);
    });
    bar.finish_and_clear();
    report
}

/// A mean with its interval, each number written by `show`.
pub fn figure(mean: Option<f64>, interval: Option<&Interval>, show: fn(f64) -> String) -> String {
    let range = interval.map(|range| format!(" ({}-{})", show(range.low), show(range.high)));
    mean.map(|mean| show(mean) + &range.unwrap_or_default()).unwrap_or_default()
}

pub fn share(value: f64) -> String {
    format!("{value:.3}")
}

pub fn units(value: f64) -> String {
    io::grouped(value.round() as usize)
}

/// The faults as a table's cell. The cause of a failure goes to standard error.
pub fn flags(compactor: &str, faults: &Faults) -> String {
    if let Some(cause) = &faults.failure {
        io::note(format_args!("{compactor} failed: {cause}"));
    }
    faults.to_string()
}
