//! `ctxfold check`.

use std::path::PathBuf;

use super::window::ViewArgs;
use super::{Failure, io};

/// List the provider rules that a request breaks
#[derive(clap::Args)]
pub struct Args {
    /// A provider request, a list of messages or a recorded session; - is standard input
    input: PathBuf,
    /// Apply this model's rules [default: the input's own]
    #[arg(long, value_name = "M")]
    model: Option<String>,
    #[command(flatten)]
    view: ViewArgs,
}

pub fn run(args: Args) -> Result<(), Failure> {
    args.view.read(&args.input, |input| {
        let (format, model) = (input.format(), args.model.as_deref());
        let violations = match input.as_request() {
            Some((_, request)) => request.violations(model),
            None => {
                let request = input.request(None, model).map_err(Failure::input)?;
                io::notes(input.notes().iter().chain(&request.notes));
                crate::check(&request.body, Some(format), model).map_err(Failure::input)?
            }
        };
        io::print(
            &violations.iter().map(|violation| format!("{violation}\n")).collect::<String>(),
        )?;
        if !violations.is_empty() {
            return Err(Failure::refused(format!("not a valid {format} request")));
        }
        if let Some(field) = input.conversation().options.server_held {
            io::note(format_args!(
                "note: `{field}` points at history that the server holds, which was not checked"
            ));
        }
        io::note(format_args!("a valid {format} request"));
        Ok(())
    })
}
