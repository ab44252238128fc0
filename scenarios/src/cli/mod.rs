//! The `lbsim` command line.

mod bench;
mod cluster;
mod completions;
mod demo;
mod drills;
mod explore;
mod fakecloud;
mod folder;
mod inputs;
mod list;
mod manifests;
mod new;
mod output;
mod run;
mod schema;
mod search;
mod serving;
mod sweep;
mod validate;

use std::io::{self, IsTerminal};
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use crate::format;
use crate::launcher::child;
use crate::model::printable;

/// A simulation-first testbed for Kubernetes LoadBalancer controllers.
///
/// Exit status: 0 all held; 1 a check or step failed; 2 bad input or usage, or nothing to run; 3 the environment
/// failed.
#[derive(Parser)]
#[command(name = "lbsim", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run a live cluster, cloud and controller, with a web page, kubectl and load balancers that answer
    Demo(demo::Args),
    /// Run scenarios, or plain Kubernetes manifests; with no argument, the embedded library
    Run(run::Args),
    /// Run generated scenarios, and shrink each failure to a small file
    Explore(explore::Args),
    /// Run scenarios once for each fault effect at each of their requests
    Sweep(sweep::Args),
    /// Measure a controller: time to serve, requests, CPU time and memory
    Bench(bench::Args),
    /// Serve the fake providers alone, for any client
    Fakecloud(fakecloud::Args),
    #[command(name = child::SUBCOMMAND, hide = true, disable_help_flag = true)]
    ControllerProcess {
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        args: Vec<String>,
    },
    /// List the scenarios of the embedded library
    List(list::Args),
    /// Check scenarios and manifests without running them
    Validate(validate::Args),
    /// Print the JSON Schema of a scenario file, for editors
    Schema(schema::Args),
    /// Write a scenario to start from
    New(new::Args),
    /// Print a script that completes lbsim's commands and flags in a shell
    Completions(completions::Args),
}

/// Why a command ends with a status other than 0.
#[derive(Debug, thiserror::Error)]
enum Error {
    /// The details have been printed.
    #[error("a check or step failed")]
    ChecksFailed,
    #[error(transparent)]
    BadInput(#[from] format::Error),
    #[error("{0}")]
    Usage(String),
    #[error("{0}")]
    Environment(String),
}

pub fn main() -> ExitCode {
    let ended = match Cli::parse().command {
        Command::Demo(args) => demo::run(args),
        Command::Run(args) => run::run(args),
        Command::Explore(args) => explore::run(args),
        Command::Sweep(args) => sweep::run(args),
        Command::Bench(args) => bench::run(args),
        Command::Fakecloud(args) => fakecloud::run(args),
        Command::ControllerProcess { args } => return child::main(args),
        Command::List(args) => list::run(args),
        Command::Validate(args) => validate::run(args),
        Command::Schema(args) => schema::run(args),
        Command::New(args) => new::run(args),
        Command::Completions(args) => {
            completions::run(&args, &Cli::command());
            Ok(())
        }
    };
    let Err(error) = ended.and_then(|()| output::check_printed()) else { return ExitCode::SUCCESS };
    match &error {
        Error::ChecksFailed => {}
        Error::BadInput(error) => output::warn(&error.render(uses_colour(&io::stderr()))),
        Error::Usage(_) | Error::Environment(_) => output::warn(&printable(&format!("error: {error}"))),
    }
    ExitCode::from(match error {
        Error::ChecksFailed => 1,
        Error::BadInput(_) | Error::Usage(_) => 2,
        Error::Environment(_) => 3,
    })
}

fn uses_colour(stream: &impl IsTerminal) -> bool {
    stream.is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
}
