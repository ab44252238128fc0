//! `lbsim list`: the embedded library.

use serde_json::{Value, json};

use super::output::say;
use super::{Error, inputs};
use crate::model::{Keyword, Loaded};

#[derive(clap::Args)]
pub struct Args {
    /// Only scenarios with this tag or provider, or with this in their name; may be repeated
    #[arg(long, value_name = "WORD")]
    filter: Vec<String>,
    /// Print a JSON list, with tags and requirements
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<(), Error> {
    let scenarios = inputs::scenarios(&[], &args.filter)?;
    let all = scenarios.iter().map(|named| &*named.loaded);
    if args.json {
        say(&all.map(to_json).collect::<Value>().to_string());
        return Ok(());
    }
    let width = all.clone().map(|loaded| loaded.name.len()).max().unwrap_or_default();
    for Loaded { name, scenario, .. } in all {
        say(&format!("{name:width$}  {}  {}", scenario.provider, scenario.description));
    }
    Ok(())
}

fn to_json(Loaded { name, scenario, .. }: &Loaded) -> Value {
    json!({
        "name": name,
        "provider": scenario.provider.0,
        "description": scenario.description,
        "tags": scenario.tags,
        "requires": scenario.requires.iter().map(|requirement| requirement.word()).collect::<Value>(),
    })
}
