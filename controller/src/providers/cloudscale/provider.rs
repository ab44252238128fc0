//! cloudscale as a [`Provider`] of load balancers.

use super::custody::Custody;
use super::inventory::Inventory;
use super::memory::Memory;
use super::settings::{Invalid, keys};
use crate::runtime::cluster;
use crate::runtime::context::Context;
use crate::runtime::moment::Moment;
use crate::runtime::object::Uid;
use crate::runtime::shared::Shared;
use crate::service::{Candidates, Failure, Pass, Progress, Provider, Services};

pub struct Cloudscale<'a> {
    pub context: &'a Context,
    pub inventory: &'a Inventory,
    pub services: &'a Services,
    pub custody: Custody<'a>,
    /// Held from the check that a floating IP is free to its assignment.
    pub floating_turn: tokio::sync::Mutex<()>,
    kubernetes: Shared<(u32, u32), cluster::Error>,
    pub started: Moment,
}

impl<'a> Cloudscale<'a> {
    pub fn new(context: &'a Context, inventory: &'a Inventory, services: &'a Services) -> Self {
        let (floating_turn, kubernetes) = Default::default();
        let (custody, started) = (Custody::new(services), Moment::now());
        Self { context, inventory, services, custody, floating_turn, kubernetes, started }
    }

    pub async fn kubernetes_version(&self) -> Result<(u32, u32), Failure> {
        let version = self.kubernetes.get(self.started, || self.context.cluster.version()).await;
        Ok(**version.map_err(Failure::Cluster)?)
    }
}

impl Provider for Cloudscale<'_> {
    type Memory = Memory;

    const STAMP: (&'static str, &'static str) = (keys::CONFIG_VERSION, "1");
    const RECORDS: &'static [&'static str] = &[keys::UUID, keys::RETIRED];
    const DEFAULTS: &'static [&'static str] = &[keys::ZONE];

    async fn ensure(&self, pass: &mut Pass<'_>, memory: &mut Memory) -> Result<Progress, Failure> {
        let result = self.converge(pass, memory).await;
        if matches!(result, Ok(Progress::Done) | Err(Failure::Refused(_))) {
            memory.stop_waiting();
        }
        result
    }

    async fn release(&self, pass: &mut Pass<'_>, memory: &mut Memory) -> Result<Progress, Failure> {
        self.remove_held(pass, memory).await
    }

    async fn collect(&self, uid: &Uid, since: Moment, memory: &mut Memory) -> Result<Progress, Failure> {
        self.remove_orphans(uid, since, memory).await
    }

    async fn owners(&self, since: Moment) -> Result<Vec<Uid>, Failure> {
        let all = self.inventory.balancers(since).await?;
        self.custody.prune(&all);
        Ok(self.custody.owners(&all))
    }

    async fn preview(
        &self,
        uid: &Uid,
        nodes: Option<&Candidates>,
        since: Moment,
    ) -> Result<Vec<String>, Failure> {
        self.describe(uid, nodes, since).await
    }
}

impl From<Invalid> for Failure {
    fn from(invalid: Invalid) -> Self {
        Self::Refused(invalid.to_string())
    }
}
