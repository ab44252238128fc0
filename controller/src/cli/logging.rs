//! Logs on standard error, as text or JSON.

use std::io::{self, Write};
use std::sync::Arc;

use tracing::Level;
use tracing_subscriber::Layer;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::SubscriberExt;

use super::Env;
use crate::runtime::program::Logging;

pub fn install(settings: &Logging, env: &Env) {
    let format = tracing_subscriber::fmt::layer().with_target(false).with_writer(Arc::new(Masked::new(env)));
    let format = if settings.json { format.json().flatten_event(true).boxed() } else { format.boxed() };
    let subscriber = tracing_subscriber::registry().with(format).with(targets(settings.verbosity));
    // This fails only inside a binary that has chosen its own logging.
    let _ = tracing::subscriber::set_global_default(subscriber);
}

/// Other crates stay silent: some of them log whole replies, which may hold passwords.
fn targets(verbosity: u8) -> Targets {
    let level = if verbosity >= 4 { Level::DEBUG } else { Level::INFO };
    let requests = (verbosity >= 6).then_some(("kube_client::client::builder", Level::DEBUG));
    Targets::new().with_target(env!("CARGO_CRATE_NAME"), level).with_targets(requests)
}

/// Standard error, less the credentials in the environment. Nothing logs one on purpose, but a server may
/// quote one in its error message.
struct Masked {
    secrets: Vec<String>,
}

impl Masked {
    fn new(env: &Env) -> Self {
        // A shorter value would match ordinary words, and give itself away by that.
        const SHORTEST: usize = 6;
        let is_secret =
            |name: &str| ["_TOKEN", "_KEY", "_PASS", "_PASSWORD"].iter().any(|end| name.ends_with(end));
        let values = env.iter().filter(|(name, _)| is_secret(name)).map(|(_, value)| value.trim());
        Self { secrets: values.filter(|value| value.len() >= SHORTEST).map(String::from).collect() }
    }

    fn mask(&self, line: &[u8]) -> String {
        let line = String::from_utf8_lossy(line).into_owned();
        self.secrets.iter().fold(line, |line, secret| line.replace(secret, "[hidden]"))
    }
}

/// The subscriber hands over each record in one write, so no secret is split between two.
impl Write for &Masked {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        io::stderr().write_all(self.mask(line).as_bytes()).map(|()| line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        io::stderr().flush()
    }
}
