//! `ctxfold permit`.

use super::Failure;

/// Not built yet
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args) -> Result<(), Failure> {
    Err(Failure::input("not built yet"))
}
