//! `lbsim fakecloud`: the fake providers alone, for any client.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use lbsim_fakecloud::faults;
use lbsim_fakecloud::model::clock::Clock;
use lbsim_fakecloud::model::cloud::Settings;
use lbsim_fakecloud::proxy::Proxy;
use lbsim_fakecloud::standalone::{self, Standalone};
use miette::Diagnostic;
use serde_json::{Value, json};

use super::Error;
use super::folder::Folder;
use super::output::{say, warn};
use super::serving::{self, failed};
use crate::format::{self, NoFiles};
use crate::model::{Step, duration};
use crate::providers;

#[derive(clap::Args)]
pub struct Args {
    /// A loopback address and port; port 0 picks a free one
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:0", value_parser = loopback)]
    listen: SocketAddr,
    /// Write `env` and `ca.pem` into this folder
    #[arg(long)]
    dir: Option<PathBuf>,
    /// How many servers each provider has at the start and after a reset
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = clap::value_parser!(u16).range(..=2000))]
    nodes: u16,
    /// How long a new load balancer takes to serve
    #[arg(long, value_name = "DURATION", default_value = "500ms", value_parser = duration::parse)]
    provisioning: Duration,
    /// How long a deleted pool, member, listener or monitor lingers
    #[arg(long, value_name = "DURATION", default_value = "100ms", value_parser = duration::parse)]
    delete_lag: Duration,
    /// How many public IPv4 addresses a project may hold, beside its servers' own
    #[arg(long, value_name = "N")]
    address_quota: Option<usize>,
    /// Decides the ids, and faults with a `chance`
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
}

pub fn run(args: Args) -> Result<(), Error> {
    // Before anything says that the server is up, so that a signal from then on is a clean stop.
    let (runtime, stop) = serving::start()?;
    let folder = args.dir.as_deref().map(|dir| Folder::open(Some(dir), ["ca.pem", "env"])).transpose()?;
    let proxy = runtime.block_on(open(&args))?;
    let of_providers =
        providers::ALL.iter().flat_map(|provider| (provider.fake().client_variables)(proxy.url()));
    let env = serving::exports([("LBSIM_URL", proxy.url().into())].into_iter().chain(of_providers));
    folder.iter().try_for_each(|folder| folder.write([proxy.ca_pem(), &env]))?;
    say(&env);
    warn(&format!(
        "The fake providers listen on {}, with admin routes under /_lbsim/. Ctrl-C stops them.",
        proxy.url()
    ));
    runtime.block_on(stop.cancelled());
    Ok(())
}

async fn open(args: &Args) -> Result<Proxy, Error> {
    let listener = serving::listen(args.listen).await?;
    #[allow(clippy::disallowed_methods, reason = "this command runs only in real time")]
    let clock = Clock::starting_at(jiff::Timestamp::now());
    let fakes = Standalone::new(standalone::Options {
        address: listener.local_addr().map_err(failed("tell the listener's address"))?,
        seed: args.seed,
        clock,
        settings: Settings {
            provisioning: args.provisioning,
            delete_lag: args.delete_lag,
            child_changing: Duration::ZERO,
            address_quota: args.address_quota,
        },
        nodes: args.nodes.into(),
        read_fault,
    });
    let routes = fakes.map_err(failed("create the servers"))?.into_routes();
    Proxy::open(listener, routes).map_err(failed("serve"))
}

fn loopback(text: &str) -> Result<SocketAddr, String> {
    let address = serving::parse_address(text)?;
    if address.ip().is_loopback() {
        Ok(address)
    } else {
        Err("the admin routes need no token, so only a loopback address such as 127.0.0.1 is allowed".into())
    }
}

/// Reads the fault as the only step of a scenario, so that both take the same words.
fn read_fault(fault: &Value) -> Result<faults::Fault, String> {
    let step = if fault.get("fault").is_some() { fault.clone() } else { json!({ "fault": fault }) };
    let parse = |provider: &str| {
        let scenario = json!({ "provider": provider, "steps": [step] }).to_string();
        format::parse("body", scenario.as_bytes(), &NoFiles, providers::vocabulary())
    };
    // Its request may be a route of any provider.
    let mut readings = providers::ALL.iter().map(|provider| parse(provider.name().0));
    let first = readings.next().ok_or("there is no provider")?;
    let loaded = first.or_else(|error| readings.find_map(Result::ok).ok_or(error));
    match &loaded.map_err(|error| without_place(&error))?.scenario.steps[..] {
        [Step::Fault(fault)] => Ok(fault.for_link()),
        _ => Err("this is not a fault".into()),
    }
}

/// The line and column are those of the wrapping scenario, which the client never saw.
fn without_place(error: &format::Error) -> String {
    let text = error.to_string();
    let message = text.split_once(": ").map_or(&*text, |(_, message)| message);
    error.help().map_or_else(|| message.to_owned(), |help| format!("{message}; {help}"))
}
