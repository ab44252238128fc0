//! `lbsim schema`: the scenario format, for editors.

use super::Error;
use super::output::say;
use crate::format::{self, Vocabulary};

#[derive(clap::Args)]
pub struct Args {}

pub fn run(Args {}: Args) -> Result<(), Error> {
    say(&format!("{:#}", format::json_schema(&Vocabulary::of_this_build())));
    Ok(())
}
