//! `--dry-run`: the first plan for every Service and orphan, with nothing written.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::orphans::Orphans;
use super::planner::Planner;
use super::{Action, Candidates, Desired, Failure, Goal, LoadBalancers, Risk, Services, Step};
use crate::node::Node;
use crate::runtime::cache::Cache;
use crate::runtime::ccm::Options;
use crate::runtime::context::Context;
use crate::runtime::host::{Host, Output};
use crate::runtime::moment::Moment;
use crate::runtime::object::Uid;
use crate::runtime::program;

/// Prints a block for each Service, and for each orphan. Stops at the first request that fails.
async fn dry_run<P: LoadBalancers>(
    context: &Context,
    options: &Options,
    services: &Services,
    nodes: &Cache<Node>,
    provider: &P,
    output: &Output,
) -> Result<(), Failure> {
    let (planner, since) = (Planner { context, services, nodes, provider }, Moment::now());
    services.cache.refresh(since).await.map_err(Failure::Cluster)?;
    nodes.refresh(since).await.map_err(Failure::Cluster)?;
    planner.verify_project(since, false).await?;
    let candidates = Arc::new(Candidates::of(nodes, since));
    let lines = async |owner: &Uid, goal| {
        let mut desired =
            Desired::first(owner.clone(), goal, candidates.clone(), since, context.resync_period);
        let mut state = P::State::default();
        match planner.plan(&mut desired, &mut state).await {
            Ok(plan) => {
                let lines = plan.lines();
                // What one Service would claim, the next cannot have.
                for step in plan.steps {
                    if let Step::Act(action) = step
                        && action.risk() == Risk::Internal
                    {
                        provider.apply(&desired, action, &mut state).await?;
                    }
                }
                Ok(lines)
            }
            Err(Failure::Refused(why)) => Ok(vec![format!("refuse: {why}")]),
            Err(failure) => Err(failure),
        }
    };
    let covered = services.cache.filter(|service| services.scope.covers(service));
    for service in &covered {
        let meta = &service.metadata;
        print(
            output,
            &format!("service {meta}"),
            &lines(&meta.uid, services.goal_for(service.clone())).await?,
        );
    }
    let (found, date) = (planner.orphans(since).await?, context.clock.now());
    let mut orphans = Orphans::new(options.orphan_grace, context.resync_period);
    orphans.review_with(services, &found, date);
    for owner in found.iter().map(|orphan| &orphan.owner).collect::<BTreeSet<_>>() {
        let goal = orphans.goal(owner, date);
        let mut steps = lines(owner, goal.clone()).await?;
        if let Goal::Keep(Some(mark)) = goal {
            let own = found.iter().filter(|orphan| orphan.owner == *owner);
            steps.extend(own.map(|orphan| format!("warn: {}", orphans.describe(orphan, mark))));
        }
        print(output, &format!("former service {owner}"), &steps);
    }
    output(&format!("dry run: looked at {} Service(s) and wrote nothing", covered.len()));
    Ok(())
}

fn print(output: &Output, title: &str, steps: &[String]) {
    output(&format!("{title}:{}", if steps.is_empty() { " no change" } else { "" }));
    steps.iter().for_each(|step| output(&format!("  {step}")));
}

/// Prints what `provider` would do, unless shutdown comes first.
pub async fn print_plans(
    host: &Host,
    context: &Context,
    options: &Options,
    services: &Services,
    nodes: &Cache<Node>,
    provider: &impl LoadBalancers,
) -> Result<(), program::Error> {
    let plans = dry_run(context, options, services, nodes, provider, &host.output);
    let outcome = host.shutdown.run_until_cancelled(plans).await.transpose();
    outcome.map(drop).map_err(|failure| program::Error::DryRun(failure.to_string()))
}
