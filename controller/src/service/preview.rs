//! `--dry-run`: the plan for every Service, with nothing written.

use std::collections::BTreeSet;

use super::{Candidates, Failure, Provider, Services};
use crate::host::Output;
use crate::node::Node;
use crate::runtime::cache::Cache;
use crate::runtime::moment::Moment;
use crate::runtime::object::Uid;

/// Prints a block for each Service, and for each orphan. Stops at the first request that fails.
pub async fn preview<P: Provider>(
    services: &Services,
    nodes: &Cache<Node>,
    provider: &P,
    output: &Output,
) -> Result<(), Failure> {
    let since = Moment::now();
    services.cache.refresh(since).await.map_err(Failure::Cluster)?;
    nodes.refresh(since).await.map_err(Failure::Cluster)?;
    let candidates = Candidates::of(nodes, since);
    let mut orphans: BTreeSet<Uid> = provider.owners(since).await?.into_iter().collect();
    let covered = services.cache.filter(|service| services.scope.covers(service));
    for service in &covered {
        let meta = &service.metadata;
        orphans.remove(&meta.uid);
        let nodes = services.scope.wants(service).then_some(&candidates);
        let steps = match provider.preview(&meta.uid, nodes, since).await {
            Err(Failure::Refused(why)) => vec![format!("refuse: {why}")],
            other => other?,
        };
        print(output, &format!("service {meta}"), &steps);
    }
    for uid in &orphans {
        print(output, &format!("former service {uid}"), &provider.preview(uid, None, since).await?);
    }
    output(&format!("dry run: looked at {} Service(s) and wrote nothing", covered.len()));
    Ok(())
}

fn print(output: &Output, title: &str, steps: &[String]) {
    output(&format!("{title}:{}", if steps.is_empty() { " no change" } else { "" }));
    steps.iter().for_each(|step| output(&format!("  {step}")));
}
