//! An HTTP proxy that fits each request on its way to one provider.
//!
//! One thread serves every socket of the clients. Each call then has a blocking thread of its own,
//! which has the request fitted, sends it and relays the reply.

mod admit;
mod call;
mod coding;
mod refusal;
mod relay;
mod route;
mod upstream;
mod watch;

use std::net::TcpListener;
use std::sync::Arc;
use std::time::Duration;

use axum::serve::ListenerExt;
use tokio::sync::{Semaphore, oneshot};

pub use upstream::UpstreamError;

use crate::Window;
use upstream::Upstream;

/// Further calls wait for one of these to end.
const MOST_CALLS: usize = 1024;
/// How many bodies of the largest size may be in memory at once.
const BODIES_HELD: usize = 8;
/// How long calls in flight may go on once the proxy has been told to stop.
const DRAIN: Duration = Duration::from_secs(25);

/// Fits the requests of an agent whose base URL points here, and passes on all else.
///
/// ```no_run
/// use ctxfold::{Window, serve::Proxy};
///
/// let proxy = Proxy::new(Window::new().budget(100_000), "https://api.anthropic.com")?;
/// proxy.serve(std::net::TcpListener::bind("127.0.0.1:8484")?, std::future::pending())?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Proxy {
    window: Window,
    upstream: Upstream,
    scope: String,
    one_user: bool,
    max_body: usize,
    log: Box<dyn Fn(&str) + Send + Sync>,
}

/// A proxy at work.
struct Running {
    proxy: Proxy,
    on_loopback: bool,
    /// One permit for each KiB of a request's body that may be held.
    memory: Arc<Semaphore>,
    /// Fits run on a few threads, since each thread that counts keeps tables of its own.
    fitters: rayon::ThreadPool,
}

impl Proxy {
    /// The default for [`max_body`](Self::max_body).
    pub const MAX_BODY: usize = 128_000_000;

    /// A proxy to the base URL `upstream`. All of its state is in the archive of `window`.
    pub fn new(window: Window, upstream: &str) -> Result<Self, UpstreamError> {
        Ok(Self {
            window,
            upstream: Upstream::new(upstream)?,
            scope: String::new(),
            one_user: false,
            max_body: Self::MAX_BODY,
            log: Box::new(|_| ()),
        })
    }

    /// Names the archive's scope, in place of the window's. Each key has its own below it.
    pub fn scope(mut self, scope: impl Into<String>) -> Self {
        self.scope = scope.into();
        self
    }

    /// Takes every key to be the same person's, so that all calls use the scope itself.
    pub fn one_user(mut self, one_user: bool) -> Self {
        self.one_user = one_user;
        self
    }

    /// Sets the most bytes in a request that is to be fitted, once decompressed. From three quarters
    /// of this, the client is asked to compact its history.
    pub fn max_body(mut self, bytes: usize) -> Self {
        self.max_body = bytes;
        self
    }

    /// Gives `log` one line for each call. No line holds a key or a query string.
    pub fn log(mut self, log: impl Fn(&str) + Send + Sync + 'static) -> Self {
        self.log = Box::new(log);
        self
    }

    /// Serves until `stop` resolves, and then for up to 25 seconds while calls end. This blocks,
    /// and runs `stop` on a Tokio runtime of its own.
    pub fn serve(
        self,
        listener: TcpListener,
        stop: impl Future<Output = ()> + Send + 'static,
    ) -> std::io::Result<()> {
        listener.set_nonblocking(true)?;
        let held = self.max_body.max(Self::MAX_BODY).div_ceil(1024).saturating_mul(BODIES_HELD);
        // There are more than cores, since a fit also waits for the archive.
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let fitters = rayon::ThreadPoolBuilder::new().num_threads(cores * 2);
        let running = Running {
            on_loopback: listener.local_addr()?.ip().is_loopback(),
            memory: Arc::new(Semaphore::new(held.min(Semaphore::MAX_PERMITS))),
            fitters: fitters.build().map_err(std::io::Error::other)?,
            proxy: self,
        };
        // The window is dropped outside the runtime, since an archive may block as it closes.
        let running = Arc::new(running);
        let router = axum::Router::new().fallback(admit::handle).with_state(running.clone());
        let runtime = tokio::runtime::Builder::new_current_thread()
            .max_blocking_threads(MOST_CALLS)
            .enable_all()
            .build()?;
        let served = runtime.block_on(async {
            let listener = tokio::net::TcpListener::from_std(listener)?
                .tap_io(|socket| drop(socket.set_nodelay(true)));
            let (stopping, stopped) = oneshot::channel();
            let server = axum::serve(listener, router).with_graceful_shutdown(async {
                stop.await;
                let _ = stopping.send(());
            });
            let drained = async {
                let _ = stopped.await;
                tokio::time::sleep(DRAIN).await;
                Ok(())
            };
            futures_lite::future::or(server.into_future(), drained).await
        });
        runtime.shutdown_timeout(Duration::from_secs(1));
        served
    }
}

impl Running {
    fn log(&self, head: &axum::http::request::Parts, what: &str) {
        let line = format!("{} {} {what}", head.method, head.uri.path());
        (self.proxy.log)(&line.replace(char::is_control, " "));
    }
}
