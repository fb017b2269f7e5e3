//! `ctxfold inspect`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use indicatif::ProgressBar;
use rayon::prelude::*;
use serde::Serialize;

use super::Failure;
use super::counter::CounterArgs;
use super::io::{self, grouped};
use super::table::{bars, table};
use super::window::{ViewArgs, counting};
use crate::budget::Segment;
use crate::eval::{Footing, Page, Session, Timeline};
use crate::{Report, Settings, Spend, Totals};

/// How many rows a breakdown shows.
const ROWS: usize = 10;

/// Show where the tokens of requests and recorded sessions go
#[derive(clap::Args)]
pub struct Args {
    /// Requests, lists of messages, recorded sessions, or folders of them; - is standard input
    #[arg(value_name = "INPUT", required = true)]
    inputs: Vec<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Show the first words of the largest items; otherwise a report holds no transcript text
    #[arg(long)]
    text: bool,
    /// Also write a page with each input's context over time, stacked by segment
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// On the page, fold for this budget, in place of showing the host's own folds
    #[arg(long, value_name = "N", value_parser = io::size, requires = "html")]
    budget: Option<usize>,
    #[command(flatten)]
    counter: CounterArgs,
    #[command(flatten)]
    view: ViewArgs,
}

#[derive(Serialize)]
struct FileReport {
    file: String,
    #[serde(flatten)]
    report: Report,
    #[serde(skip)]
    timeline: Option<Timeline>,
}

#[derive(Serialize)]
struct Survey<'s> {
    #[serde(flatten)]
    totals: &'s Totals,
    files: &'s [FileReport],
}

pub fn run(args: Args) -> Result<(), Failure> {
    let window = counting(&args.counter, Settings { budget: args.budget, ..Settings::default() })?;
    let files = io::sessions(&args.inputs)?;
    let progress =
        if files.len() > 1 { ProgressBar::new(files.len() as u64) } else { ProgressBar::hidden() };
    let inspect = |(path, _): &(PathBuf, bool)| {
        let report = args.view.read(path, |input| {
            let (file, model) = (io::name(path).into_owned(), args.counter.model.as_deref());
            let timeline = args.html.as_ref().map(|_| {
                let session = Session::new(&file, &input, Footing::Native, model);
                Timeline::of(&session?, &window)
            });
            Ok(FileReport {
                report: window.inspect(&input, args.text),
                timeline: timeline.transpose()?,
                file,
            })
        });
        progress.inc(1);
        report
    };
    let results: Vec<_> = files.par_iter().map(inspect).collect();
    progress.finish_and_clear();

    // A folder may hold other JSON, which is passed over. A file that was named must be read.
    let (mut reports, mut failed) = (Vec::new(), 0);
    for (result, (_, named)) in results.into_iter().zip(&files) {
        match result {
            Ok(report) => reports.push(report),
            Err(failure) if files.len() == 1 => return Err(failure),
            Err(failure) => failed += usize::from(failure.report() > 0 && *named),
        }
    }
    let mut totals = Totals::default();
    reports.iter().for_each(|file| totals.add(&file.report));
    match &reports[..] {
        [] => return Err(Failure::input("no input could be read")),
        [only] if files.len() == 1 && files[0].1 && args.json => io::print_json(only)?,
        [only] if files.len() == 1 && files[0].1 => {
            io::notes(&only.report.notes);
            io::print(&one(only))?;
        }
        files if args.json => io::print_json(&Survey { totals: &totals, files })?,
        files => io::print(&many(&totals, files))?,
    }
    if let Some(path) = &args.html {
        let mut page = Page::default();
        reports.iter().flat_map(|file| &file.timeline).for_each(|line| page.add_timeline(line));
        super::eval::report::write(path, page.html())?;
    }
    if failed > 0 {
        Err(Failure::input(format!("{failed} of the inputs could not be read")))
    } else {
        Ok(())
    }
}

fn one(FileReport { file, report, .. }: &FileReport) -> String {
    let ledger = &report.ledger;
    let total = ledger.total_tokens;
    let how = if ledger.estimated {
        format!("estimated, at most {}", grouped(ledger.upper_bound))
    } else {
        "text counted exactly".into()
    };
    let mut out = format!(
        "{file}: {} messages, {} format, model {}\n",
        grouped(report.messages),
        report.format,
        ledger.model.escape_debug()
    );
    out += &format!(
        "{} input tokens ({}, {how}); {} reserved for output\n",
        grouped(total),
        ledger.counter,
        grouped(ledger.reserved_output)
    );
    if let Some(field) = ledger.server_held {
        out += &format!(
            "The server holds more of this history (`{field}`), which is not counted here.\n"
        );
    }
    out += &bars("Segment", ledger.segments.clone(), total, usize::MAX - 1);
    if ledger.segments.contains_key(&Segment::Unrecorded) {
        out += "unrecorded: the first call's reported usage less its visible tokens, mostly system prompt and tools\n";
    }
    let servers = ledger
        .tool_definitions
        .iter()
        .map(|(server, tools)| (format!("{server} ({})", tools.len()), tools.values().sum()));
    out += &bars("Tool definitions by server", servers, total, ROWS);
    out += &bars(
        "Tool definitions by tool",
        ledger.tool_definitions.values().flatten().map(|(tool, tokens)| (tool, *tokens)),
        total,
        ROWS,
    );
    out += &bars("Results by tool", ledger.tool_results.clone(), total, ROWS);
    let text = if ledger.largest.iter().any(|item| item.preview.is_some()) { "Text" } else { "" };
    let items = ledger.largest.iter().cloned().map(|item| {
        [
            item.place,
            grouped(item.tokens),
            item.segment.to_string(),
            item.tool.unwrap_or("-".into()),
            item.preview.unwrap_or_default(),
        ]
    });
    out += &table(["Largest items", "Tokens", "Segment", "Tool", text], items);
    let rereads = ledger
        .rereads
        .iter()
        .take(ROWS)
        .map(|file| [file.path.clone(), file.reads.to_string(), grouped(file.tokens)]);
    out += &table(["Read more than once", "Reads", "Tokens after the first"], rereads);
    out + &billed(
        "Reported usage",
        &Some(("all calls".into(), report.billed))
            .into_iter()
            .filter(|row| row.1.calls > 0)
            .collect(),
    )
}

fn many(totals: &Totals, files: &[FileReport]) -> String {
    let total = totals.total_tokens;
    let noted = files.iter().filter(|file| !file.report.notes.is_empty()).count();
    let mut out = format!(
        "{} inputs, {} tokens of history, each message counted once\n",
        files.len(),
        grouped(total)
    );
    if noted > 0 {
        out += &format!("{noted} had records that were skipped; --json lists them\n");
    }
    out += &bars("Segment", totals.segments.clone(), total, usize::MAX - 1);
    out += &bars("Project", totals.projects.clone(), total, ROWS);
    out += &bars("Model", totals.models.clone(), total, ROWS);
    out += &bars("Tool", totals.tools.clone(), total, ROWS);
    out += &bars(
        "Input",
        files.iter().map(|file| (&file.file, file.report.ledger.total_tokens)),
        total,
        ROWS,
    );
    out + &billed("Reported usage by model", &totals.billed_by_model)
        + &billed("Reported usage by project", &totals.billed_by_project)
}

fn billed(title: &str, rows: &BTreeMap<String, Spend>) -> String {
    let row = |(name, spend): (&String, &Spend)| {
        let [calls, input, cached, output] =
            [spend.calls, spend.input_tokens, spend.cached_tokens, spend.output_tokens]
                .map(grouped);
        [
            name.clone(),
            calls,
            input,
            cached,
            output,
            if spend.dollars > 0.0 { format!("${:.2}", spend.dollars) } else { String::new() },
        ]
    };
    table([title, "Calls", "Input", "Cached", "Output", "List price"], rows.iter().map(row))
}
