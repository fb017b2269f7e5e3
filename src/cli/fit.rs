//! `ctxfold fit`.

use std::path::PathBuf;

use super::window::{ViewArgs, WindowArgs};
use super::{Failure, io};
use crate::wire::Request;
use crate::{Fitted, Format};

/// Fit a request or a recorded session into a token budget
#[derive(clap::Args)]
pub struct Args {
    /// A provider request, a list of messages or a recorded session; - is standard input
    input: PathBuf,
    /// Write the request as anthropic, openai-chat, openai-responses or gemini
    #[arg(long, value_name = "FORMAT")]
    to: Option<Format>,
    /// Print each edit and its reason as a diff, in place of the request
    #[arg(long)]
    explain: bool,
    #[command(flatten)]
    window: WindowArgs,
    #[command(flatten)]
    view: ViewArgs,
}

pub fn run(args: Args) -> Result<(), Failure> {
    let window = args.window.window()?;
    let window = if args.window.archive.is_named() { window } else { window.for_one_fit() };
    let fit = |format, text: &str, read: Option<&Request<'_>>| {
        let fitted = window.format(format).fit_read(text, read)?;
        let edits = args.explain.then(|| fitted.explain(text)).transpose();
        Ok((fitted, edits.map_err(Failure::input)?))
    };
    let (fitted, edits) = args.view.read(&args.input, |input| {
        if let (Some((text, request)), None) = (input.as_request(), args.to) {
            return fit(request.format, text, Some(request));
        }
        io::notes(input.notes());
        let model = args.window.counter.model.as_deref();
        let request = input.into_request(args.to, model).map_err(Failure::input)?;
        io::notes(&request.notes);
        fit(request.format, &request.body, None)
    })?;
    report(&fitted);
    if let Some(edits) = edits {
        let diff: String = edits.iter().map(ToString::to_string).collect();
        // Tool output must not reach the terminal as control codes.
        return io::print(&diff.replace(|c: char| c.is_control() && !"\n\t".contains(c), " "));
    }
    io::print(fitted.body())?;
    // A request that was not changed comes back byte for byte.
    io::print(if fitted.fold().is_some() { "\n" } else { "" })
}

fn report(fitted: &Fitted) {
    io::notes(fitted.notes());
    fitted.headers().iter().for_each(|(name, value)| {
        io::note(format_args!("send this header with it: {name}: {value}"))
    });
    let (tokens, budget, ledger) =
        (io::grouped(fitted.tokens()), io::grouped(fitted.budget()), fitted.ledger());
    let counted =
        format!("{}{}", ledger.counter, if ledger.estimated { ", estimated" } else { "" });
    match fitted.fold() {
        None => io::note(format_args!(
            "{tokens} tokens ({counted}) fit the budget of {budget} without a fold"
        )),
        Some(fold) => io::note(format_args!(
            "{} → {tokens} tokens ({counted}) for a budget of {budget}; messages folded: {}, texts cut: {}, handle {}",
            io::grouped(fitted.original_tokens()),
            fold.replaced,
            fold.cut,
            fold.handle
        )),
    }
}
