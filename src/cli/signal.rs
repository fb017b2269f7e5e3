//! How a command that runs for long is asked to stop.

use tokio::signal;

/// Resolves on Ctrl-C or SIGTERM. After that, a Ctrl-C ends the process at once.
pub async fn stop_requested() {
    #[cfg(unix)]
    let terminated = async {
        match signal::unix::signal(signal::unix::SignalKind::terminate()) {
            Ok(mut signal) => drop(signal.recv().await),
            Err(_) => std::future::pending().await,
        }
    };
    #[cfg(not(unix))]
    let terminated = std::future::pending::<()>();
    tokio::select! {
        Ok(()) = signal::ctrl_c() => {}
        () = terminated => {}
    }
    tokio::spawn(async { signal::ctrl_c().await.map(|()| std::process::exit(130)).unwrap_or(()) });
}
