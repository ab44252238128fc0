//! `lbsim schema`: the scenario format, for editors.

use super::Error;
use super::output::say;
use crate::{format, providers};

#[derive(clap::Args)]
pub struct Args {}

pub fn run(Args {}: Args) -> Result<(), Error> {
    say(&format!("{:#}", format::json_schema(providers::vocabulary())));
    Ok(())
}
