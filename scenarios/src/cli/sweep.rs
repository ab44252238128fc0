//! `lbsim sweep`.

use super::{Error, inputs, search};

#[derive(clap::Args)]
pub struct Args {
    /// Scenario files, folders of them, or names from the library [default: the whole library]
    #[arg(value_name = "FILE|DIR|NAME")]
    inputs: Vec<String>,
    /// Sweep only scenarios with this tag, or with this in their name; repeat to narrow further
    #[arg(long, value_name = "WORD")]
    filter: Vec<String>,
    /// Strike every request, and not only the first of each method and route in each step
    #[arg(long)]
    all: bool,
    /// The seed of every run
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    #[command(flatten)]
    search: search::Args,
}

pub fn run(args: Args) -> Result<(), Error> {
    let scenarios: Vec<_> =
        inputs::scenarios(&args.inputs, &args.filter)?.into_iter().map(|named| named.loaded).collect();
    args.search.search(|search, findings, bar| {
        let baselines = search.survey(&scenarios, args.seed, findings);
        let faults = baselines
            .iter()
            .flat_map(|one| one.additions(args.all).into_iter().map(move |fault| (one, fault)));
        let faults: Vec<_> = args.search.shard.of(faults).collect();
        bar.expect(Some(faults.len()));
        let show = |progress| bar.show(progress);
        search.run(faults.into_iter(), |(one, (step, fault))| one.with(step, fault), findings, show);
    })
}
