//! The `ctxfold` command.

fn main() -> std::process::ExitCode {
    ctxfold::cli::run(std::env::args_os()).into()
}
