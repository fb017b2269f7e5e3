//! `ctxfold eval later-use`.

use std::path::PathBuf;

use super::setup::{Setup, figure, flags, share, units, watched};
use crate::cli::table::table;
use crate::cli::{Failure, io};
use crate::eval::{Footing, LaterUse, LaterUseResult};

/// Score a compactor by what the agent really went on to use
#[derive(clap::Args)]
pub struct Args {
    /// Recorded sessions, requests, or folders of them
    #[arg(value_name = "INPUT", required = true)]
    inputs: Vec<PathBuf>,
    /// The budget, or several such as 16k,32k
    #[arg(long, value_name = "N", value_parser = io::size, value_delimiter = ',', default_value = "32k")]
    budget: Vec<usize>,
    /// How many cuts each session gets; more give steadier figures
    #[arg(long, value_name = "N", default_value_t = 4, value_parser = clap::value_parser!(u16).range(1..))]
    cuts: u16,
    /// Place the cuts as for this budget [default: the largest]
    #[arg(long, value_name = "N", value_parser = io::size)]
    cuts_for: Option<usize>,
    /// How many calls to bill from the first cut on; 0 skips the cost
    #[arg(long, value_name = "N", default_value_t = 60)]
    cost_calls: usize,
    /// Quote the missed needles in the JSON rows; otherwise a report holds no transcript text
    #[arg(long, requires = "json")]
    misses: bool,
    #[command(flatten)]
    setup: Setup,
}

pub fn run(
    Args { inputs, budget, cuts, cuts_for, cost_calls, misses, setup }: Args,
) -> Result<(), Failure> {
    let (contenders, sessions) = (setup.contenders(&[])?, setup.sessions(&inputs, Footing::Chat)?);
    let evaluation = LaterUse {
        budgets: budget,
        cuts: cuts.into(),
        cuts_for,
        cost_calls,
        misses,
        seed: setup.seed,
    };
    let report = watched(|progress| evaluation.run(&sessions, &contenders, progress));
    let Some(first) = report.results.first() else {
        return Err(Failure::input(
            "no session has a call with twice the budget before it and 20 calls after it; lower --budget",
        ));
    };
    let (cuts, short) = (first.cuts, report.too_short.len());
    io::note(format_args!(
        "cuts: {cuts}, sessions: {}, too short to cut: {short}",
        sessions.len() - short
    ));
    let row = |result: &LaterUseResult| {
        let interval = |name| result.intervals.get(name);
        [
            result.compactor.clone(),
            io::grouped(result.budget),
            figure(result.later_terms, interval("later_terms"), share),
            figure(result.later_lines, interval("later_lines"), share),
            figure(result.user_words, interval("user_words"), share),
            figure(result.cost, interval("cost"), units),
            io::grouped(result.mean_tokens),
            flags(&result.compactor, &result.faults),
        ]
    };
    let header = [
        "Compactor",
        "Budget",
        "later_terms",
        "later_lines",
        "user_words",
        "Cost per call",
        "Tokens",
        "",
    ];
    setup.print(&report, &report.results, || table(header, report.results.iter().map(row)))?;
    setup.write_page(|| vec![serde_json::to_string(&report)])
}
