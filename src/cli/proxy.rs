//! `ctxfold proxy`.

use std::net::TcpListener;

use super::window::WindowArgs;
use super::{Failure, io};
use crate::serve::{Project, Proxy};

/// Fit an agent's requests on their way to its provider
#[derive(clap::Args)]
pub struct Args {
    /// The provider's base URL, such as https://api.anthropic.com
    #[arg(long, value_name = "URL")]
    upstream: String,
    /// Where to listen: an address with a port, or a port on loopback
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8484")]
    listen: String,
    /// The largest request to fit; from three quarters of it the client is asked to compact
    #[arg(long, value_name = "SIZE", value_parser = super::archive::bytes, default_value = "128MB")]
    max_body: u64,
    /// All keys are one person's: share one scope, as the MCP server of --workspace does
    #[arg(long)]
    one_user: bool,
    #[command(flatten)]
    window: WindowArgs,
}

pub fn run(args: Args) -> Result<(), Failure> {
    let (mut window, archive) = (args.window.window()?, &args.window.archive);
    if window.settings().deferral.is_some() {
        return Err(Failure::input(
            "--defer-tools adds a tool that a proxy's client cannot answer",
        ));
    }
    if !archive.is_named() {
        window = window.archive(archive.capped(args.window.archive_cap)?);
    }
    let scope = match (archive.scope(), &window.settings().workspace) {
        ("", Some(workspace)) => Project::scope_of(&workspace.places.dir),
        (scope, _) => scope.into(),
    };
    let proxy = Proxy::new(window, &args.upstream)
        .map_err(Failure::input)?
        .scope(scope)
        .one_user(args.one_user)
        .max_body(args.max_body.try_into().unwrap_or(usize::MAX))
        .log(|line| io::note(line));

    let listener = match args.listen.trim_start_matches(':').parse() {
        Ok(port) => TcpListener::bind(("127.0.0.1", port)),
        Err(_) => TcpListener::bind(&args.listen),
    };
    let failed = |error| Failure::input(format!("cannot listen on {}: {error}", args.listen));
    let listener = listener.map_err(failed)?;
    io::note(format!("ctxfold: listening on http://{}", listener.local_addr().map_err(failed)?));
    proxy.serve(listener, interrupted()).map_err(failed)
}

async fn interrupted() {
    super::signal::stop_requested().await;
    io::note("ctxfold: stopping once the calls in flight have ended");
}
