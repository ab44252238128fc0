//! The flags of `lbsim run --drill`.

use std::sync::Arc;

use super::manifests::keyword;
use crate::drill::{Allowed, Budgets, Drill, Play};
use crate::model::duration::{self, Human};

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// With --provider: play a rollout, a drain of each node and a node's crash, or those named, and show what each loses
    #[arg(
        long, value_name = "DRILLS", requires = "provider", value_parser = keyword::<Drill>, value_delimiter = ',',
        num_args = 0.., require_equals = true, default_missing_values = ["rollout", "drain", "crash"],
    )]
    drill: Vec<Drill>,
    /// How long a port may be down in each drill, or in the one named; may be repeated [default: 0s]
    #[arg(long, value_name = "[DRILL=]TIME", requires = "drill", value_parser = allowed)]
    downtime: Vec<Allowed>,
    /// How long a port may lose some of its connections [default: 0s, and any time in a crash]
    #[arg(long, value_name = "[DRILL=]TIME", requires = "drill", value_parser = allowed)]
    degraded: Vec<Allowed>,
}

fn allowed(text: &str) -> Result<Allowed, String> {
    let (drill, time) = text.split_once('=').map_or((None, text), |(drill, time)| (Some(drill), time));
    Ok((drill.map(keyword).transpose()?, duration::parse(time).map_err(|error| error.to_string())?))
}

impl Args {
    /// Each once, in the order in which they are played.
    pub fn chosen(&self) -> impl Iterator<Item = Drill> + use<> {
        std::collections::BTreeSet::from_iter(self.drill.iter().copied()).into_iter()
    }

    pub fn play(&self, drill: Drill) -> Arc<Play> {
        Play::new(drill, Budgets { downtime: self.downtime.clone(), degraded: self.degraded.clone() }).into()
    }

    /// Those that play one of them again.
    pub fn flags(&self, drill: Drill) -> String {
        let budgets = [("downtime", &self.downtime), ("degraded", &self.degraded)].into_iter().flat_map(
            |(flag, all)| {
                all.iter().map(move |(only, time)| {
                    format!(
                        " --{flag} {}{}",
                        only.map_or(String::new(), |only| format!("{only}=")),
                        Human(*time)
                    )
                })
            },
        );
        format!(" --drill={drill}{}", String::from_iter(budgets))
    }
}
