//! Graceful shutdown.

use std::io;
use std::time::Duration;

use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio_util::sync::CancellationToken;
use tracing::info;

/// Just inside the 30 seconds that a pod gets by default, so that the reason reaches the log.
const GRACE_PERIOD: Duration = Duration::from_secs(28);

pub struct Signals {
    terminate: Signal,
    interrupt: Signal,
}

impl Signals {
    pub fn listen() -> io::Result<Self> {
        Ok(Self { terminate: signal(SignalKind::terminate())?, interrupt: signal(SignalKind::interrupt())? })
    }

    /// Cancels `shutdown` at the first signal. Returns, with the reason, when the program is out of time.
    pub async fn supervise(mut self, shutdown: CancellationToken) -> &'static str {
        let signal = self.next().await;
        info!(signal, "shutting down");
        shutdown.cancel();
        match tokio::time::timeout(GRACE_PERIOD, self.next()).await {
            Ok(_) => "a second signal came",
            Err(_) => "the grace period ran out",
        }
    }

    async fn next(&mut self) -> &'static str {
        tokio::select! { biased;
            _ = self.terminate.recv() => "SIGTERM",
            _ = self.interrupt.recv() => "SIGINT",
        }
    }
}
