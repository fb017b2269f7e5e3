//! `ctxfold eval report`, and the writing of pages.

use std::path::{Path, PathBuf};

use crate::cli::{Failure, io};
use crate::eval::{Page, PageError};

/// Put the JSON reports of several runs on one page or in one picture
#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("output").required(true).multiple(true))]
pub struct Args {
    /// What evaluations printed with --json; - is standard input
    #[arg(value_name = "REPORT", required = true)]
    reports: Vec<PathBuf>,
    /// Write a self-contained page
    #[arg(long, value_name = "FILE", group = "output")]
    html: Option<PathBuf>,
    /// Write the picture of retention against cost
    #[arg(long, value_name = "FILE", group = "output")]
    svg: Option<PathBuf>,
}

pub fn run(args: Args) -> Result<(), Failure> {
    let mut page = Page::default();
    for path in &args.reports {
        page.add_report(&io::text(&io::read(path)?, path)?)
            .map_err(|error| Failure::input(error).in_file(path))?;
    }
    args.html.iter().try_for_each(|path| write(path, page.html()))?;
    args.svg.iter().try_for_each(|path| write(path, page.svg()))
}

/// Writes a page or a picture. It replaces an earlier one, but no other file: a slip in the
/// arguments can put a session's name here.
pub fn write(path: &Path, page: Result<String, PageError>) -> Result<(), Failure> {
    let page = page.map_err(Failure::input)?;
    let old = if path.is_file() { io::read(path)? } else { Vec::new() };
    if old.trim_ascii_start().first().is_some_and(|&first| first != b'<') {
        return Err(
            Failure::input("it exists and is not a page, so it is left as it is").in_file(path)
        );
    }
    std::fs::write(path, page).map_err(|error| Failure::input(error).in_file(path))
}
