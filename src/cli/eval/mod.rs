//! `ctxfold eval`.

mod cost;
mod later;
mod needles;
pub(super) mod report;
mod setup;

use super::Failure;

/// Measure what a compactor keeps and what it costs
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    evaluation: Evaluation,
}

#[derive(clap::Subcommand)]
enum Evaluation {
    Needles(needles::Args),
    LaterUse(later::Args),
    Cost(cost::Args),
    Report(report::Args),
}

pub fn run(args: Args) -> Result<(), Failure> {
    match args.evaluation {
        Evaluation::Needles(args) => needles::run(args),
        Evaluation::LaterUse(args) => later::run(args),
        Evaluation::Cost(args) => cost::run(args),
        Evaluation::Report(args) => report::run(args),
    }
}
