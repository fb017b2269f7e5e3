//! `ctxfold eval needles`.

use std::path::PathBuf;
use std::sync::Arc;

use super::setup::{Setup, figure, flags, share, watched};
use crate::cli::table::table;
use crate::cli::{Failure, io};
use crate::client::Client;
use crate::eval::{
    Ask, Footing, LaterUse, Needle, NeedleReport, NeedleResult, Needles, Session, Topic,
};

/// The most tokens in one haystack, with its growth.
const MAX_TOKENS: usize = 20_000_000;
const ANSWER_TOKENS: usize = 200;

/// Plant facts in sessions, fold them, and see which are left
#[derive(clap::Args)]
pub struct Args {
    /// Recorded sessions, requests, or folders of them [default: generated sessions]
    #[arg(value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// The budget
    #[arg(long, value_name = "N", value_parser = io::size, default_value = "32k")]
    budget: usize,
    /// Tokens to plant needles among, such as 64k,1m [default: 2, 4 and 8 budgets]
    #[arg(long, value_name = "N", value_parser = io::size, value_delimiter = ',')]
    length: Vec<usize>,
    /// Places within a length, in percent
    #[arg(long, value_name = "PERCENT", value_parser = clap::value_parser!(u8).range(..=100), value_delimiter = ',', default_value = "10,30,50,70,90")]
    depth: Vec<u8>,
    /// After how many folds to score
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..), value_delimiter = ',', default_value = "1,10")]
    folds: Vec<u16>,
    /// How many sessions to generate, every other one not about code [default: 4 without INPUT]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1000))]
    generate: Option<u16>,
    /// Plant the needles in this JSON file, in place of generated ones
    #[arg(long, value_name = "FILE")]
    needles: Option<PathBuf>,
    /// For each --command, one that gets the fitted request and $CTXFOLD_QUERY and prints what it finds
    #[arg(long, value_name = "COMMAND", requires = "command")]
    search: Vec<String>,
    /// Also ask the questions of --model at this URL, which is sent the fitted sessions
    #[arg(long, value_name = "URL", requires = "model")]
    endpoint: Option<String>,
    #[command(flatten)]
    setup: Setup,
}

impl Args {
    fn evaluation(&self) -> Result<Needles, Failure> {
        let mut needles = Needles::new(self.budget);
        needles.seed = self.setup.seed;
        needles.depths = self.depth.iter().map(|&percent| f64::from(percent) / 100.0).collect();
        needles.folds = self.folds.iter().map(|&folds| folds.into()).collect();
        if !self.length.is_empty() {
            needles.lengths.clone_from(&self.length);
        }
        let growth = self.budget.saturating_mul(needles.folds.iter().copied().max().unwrap_or(1));
        if needles.lengths.iter().any(|&length| length <= self.budget) {
            return Err(Failure::input("a --length within the budget needs no fold; raise it"));
        } else if needles.lengths.iter().any(|length| length.saturating_add(growth) > MAX_TOKENS) {
            let most = io::grouped(MAX_TOKENS);
            return Err(Failure::input(format!(
                "a length and one budget for each fold may add up to {most} tokens"
            )));
        }
        if let Some(path) = &self.needles {
            needles.own = Needle::read(&io::text(&io::read(path)?, path)?)
                .map_err(|error| Failure::input(error).in_file(path))?;
        }
        if let Some((url, model)) = self.endpoint.as_ref().zip(self.setup.model.as_ref()) {
            let client = Client::new(url, model).map_err(Failure::input)?.key_from_env();
            // A wrong address or key should end the run now, not fail every question.
            client.complete("Say yes.", ANSWER_TOKENS).map_err(Failure::input)?;
            let ask = move |prompt: &str| Ok(client.complete(prompt, ANSWER_TOKENS)?.text);
            needles.ask = Some(Arc::new(ask) as Arc<Ask>);
        }
        Ok(needles)
    }
}

pub fn run(args: Args) -> Result<(), Failure> {
    let (setup, mut sessions) = (&args.setup, Vec::new());
    let (contenders, evaluation) = (setup.contenders(&args.search)?, args.evaluation()?);
    if !args.inputs.is_empty() {
        sessions = setup.sessions(&args.inputs, Footing::Chat)?;
    }
    let longest = evaluation.lengths.iter().copied().max().unwrap_or_default();
    let count = args.generate.unwrap_or(if sessions.is_empty() { 4 } else { 0 });
    for (number, &topic) in (0..count).zip([Topic::Code, Topic::Office].iter().cycle()) {
        let seed = setup.seed.wrapping_mul(1000).wrapping_add(number.into());
        sessions.push(Session::generated(topic, longest, seed));
    }
    let report = watched(|progress| evaluation.run(&sessions, &contenders, progress));
    let unanswered: Vec<_> = report.rows.iter().filter_map(|row| row.unanswered.as_ref()).collect();
    if let Some(cause) = unanswered.first() {
        io::note(format_args!(
            "note: the model gave no reply to {} questions: {cause}",
            unanswered.len()
        ));
    }
    setup.print(&report, &report.results, || tables(&report))?;
    setup.write_page(|| {
        // The page sets retention against cost, which needles alone do not measure.
        let later = LaterUse { seed: setup.seed, ..LaterUse::new(vec![args.budget]) };
        let later = watched(|progress| later.run(&sessions, &contenders, progress));
        vec![serde_json::to_string(&report), serde_json::to_string(&later)]
    })
}

fn tables(report: &NeedleReport) -> String {
    let outcomes = |result: &NeedleResult| {
        let interval = |name| result.intervals.get(name);
        [
            result.condition.compactor.clone(),
            format!("after {}", result.condition.label()),
            figure(Some(result.in_context), interval("in_context"), share),
            figure(Some(result.retrievable), interval("retrievable"), share),
            share(result.stale),
            figure(Some(result.lost), interval("lost"), share),
            figure(result.answered, interval("answered"), share),
            flags(&result.condition.compactor, &result.faults),
        ]
    };
    let asked = report.results.iter().any(|result| result.answered.is_some());
    let header = [
        "Verbatim scores",
        "",
        "In context",
        "Retrievable",
        "Stale",
        "Lost",
        if asked { "Answered" } else { "" },
        "",
    ];
    let kinds = report.results.iter().map(|result| {
        let kinds = result
            .kinds
            .iter()
            .map(|(kind, kept)| format!("{kind} {:.2}", kept.ratio().unwrap_or(0.0)));
        let condition = &result.condition;
        [
            condition.compactor.clone(),
            format!("after {}", condition.label()),
            kinds.collect::<Vec<_>>().join("  "),
        ]
    });
    table(header, report.results.iter().map(outcomes))
        + &table(["In context, by kind", "", ""], kinds)
}
