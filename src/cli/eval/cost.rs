//! `ctxfold eval cost`.

use std::path::PathBuf;

use super::setup::{Setup, figure, flags, units, watched};
use crate::cli::table::table;
use crate::cli::{Failure, io};
use crate::eval::{Cost, CostResult, Footing};

/// Replay sessions call by call, and bill each budget
#[derive(clap::Args)]
pub struct Args {
    /// Recorded sessions, requests, or folders of them
    #[arg(value_name = "INPUT", required = true)]
    inputs: Vec<PathBuf>,
    /// The budgets to sweep; a session's unrecorded tokens come on top
    #[arg(long, value_name = "N", value_parser = io::size, value_delimiter = ',', default_value = "16k,32k,64k,128k")]
    budget: Vec<usize>,
    #[command(flatten)]
    setup: Setup,
}

pub fn run(Args { inputs, budget, setup }: Args) -> Result<(), Failure> {
    let (contenders, sessions) =
        (setup.contenders(&[])?, setup.sessions(&inputs, Footing::Native)?);
    let evaluation = Cost { budgets: budget, seed: setup.seed };
    let report = watched(|progress| evaluation.run(&sessions, &contenders, progress));
    if let Some(calls) =
        report.results.iter().map(|result| result.total.unpriced_calls).find(|&n| n > 0)
    {
        io::note(format_args!(
            "note: the bill leaves out {calls} calls to models whose prices are not known; give --model"
        ));
    }
    let row = |result: &CostResult| {
        let total = &result.total;
        [
            result.compactor.clone(),
            io::grouped(result.budget),
            io::grouped(total.calls),
            io::grouped(total.folds),
            io::grouped(total.input_tokens),
            io::grouped(total.unrecorded_tokens),
            io::grouped(total.peak_tokens),
            format!("{:.1}%", result.cache_share * 100.0),
            figure(result.cost, result.interval.as_ref(), units),
            if total.unpriced_calls < total.calls {
                format!("${:.2}", total.dollars)
            } else {
                String::new()
            },
            flags(&result.compactor, &total.faults),
        ]
    };
    let header = [
        "Compactor",
        "Budget",
        "Calls",
        "Folds",
        "Input",
        "Unrecorded",
        "Peak",
        "Cached",
        "Cost per call",
        "Bill",
        "",
    ];
    setup.print(&report, &report.results, || table(header, report.results.iter().map(row)))?;
    setup.write_page(|| vec![serde_json::to_string(&report)])
}
