//! `lbsim explore`.

use std::time::Duration;

use tokio::time::Instant;

use super::manifests::keyword;
use super::{Error, cluster, inputs, search};
use crate::explore::{Recipe, Topic, Trial};
use crate::model::{Keyword, ProviderName};
use crate::providers::{self, companion};

#[derive(clap::Args)]
pub struct Args {
    /// Keep the steps of these scenarios, and vary faults and timing [default: generate whole scenarios]
    #[arg(value_name = "FILE|DIR|NAME")]
    inputs: Vec<String>,
    /// The provider to generate scenarios for [default: each in turn]
    #[arg(long, value_parser = super::manifests::provider, conflicts_with = "inputs")]
    provider: Option<ProviderName>,
    /// Beyond creating and deleting Services, generate only these: ports, settings, types, tampering, nodes, cloud,
    /// faults, replicas, wrong-answers, restores
    #[arg(long, value_name = "TOPIC,...", value_parser = keyword::<Topic>, value_delimiter = ',', conflicts_with = "inputs")]
    only: Vec<Topic>,
    #[arg(help = format!("Run the {} too, and generate mostly what concerns it", companion::TITLE))]
    #[arg(long = companion::NAME, conflicts_with = "inputs")]
    companion: bool,
    /// How many runs, across all shards
    #[arg(long, value_name = "N", default_value_t = 200, value_parser = clap::value_parser!(u32).range(1..))]
    runs: u32,
    /// Start runs for this long, such as 60s, in place of --runs
    #[arg(long = "for", value_name = "TIME", value_parser = cluster::time, conflicts_with = "runs")]
    time: Option<Duration>,
    /// The first run's seed; each later run takes the next
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    #[command(flatten)]
    search: search::Args,
}

pub fn run(args: Args) -> Result<(), Error> {
    let scenarios = if args.inputs.is_empty() { Vec::new() } else { inputs::scenarios(&args.inputs, &[])? };
    let scenarios: Vec<_> = scenarios.into_iter().map(|named| named.loaded).collect();
    let names = providers::ALL
        .iter()
        .map(|own| own.name())
        .filter(|name| args.provider.is_none_or(|one| one == *name));
    let topics = if args.only.is_empty() { Topic::ALL } else { &args.only };
    args.search.search(|search, findings, bar| {
        let baselines = search.survey(&scenarios, args.seed, findings);
        let recipes = Vec::from_iter(names.map(|name| Recipe::new(search, name, topics, args.companion)));
        // A seed picks the same scenario or provider in any shard, and from any first seed.
        let turn = |seed: u64, count: usize| (seed % count as u64) as usize;
        let trial = |seed| match baselines.len() {
            0 => Trial::generated(&recipes[turn(seed, recipes.len())], seed),
            count => baselines[turn(seed, count)].varied(seed),
        };
        let runs = if args.time.is_some() { usize::MAX } else { args.runs as usize };
        let seeds = args.search.shard.of((0..runs).map(|run| args.seed.wrapping_add(run as u64)));
        bar.expect(args.time.is_none().then(|| seeds.len()));
        let began = Instant::now();
        let seeds = seeds.take_while(|_| args.time.is_none_or(|time| began.elapsed() < time));
        if scenarios.is_empty() || !baselines.is_empty() {
            search.run(seeds, trial, findings, |progress| bar.show(progress));
        }
    })
}
