//! cloudscale as a source of [`LoadBalancers`].

use super::action::{Action, Resource};
use super::api::{Collection, Error};
use super::decide::decide;
use super::desired::keys;
use super::inventory::Inventory;
use super::observed::Observed;
use super::ownership::{Ownership, SERVICE_TAG};
use super::state::State;
use super::wire::Balancer;
use crate::node::Instances;
use crate::runtime::cluster;
use crate::runtime::context::Context;
use crate::runtime::deletes::PendingDeletes;
use crate::runtime::moment::Moment;
use crate::runtime::shared::Shared;
use crate::service::{Desired, Failure, LoadBalancers, ORPHAN_TAG, Orphan, OrphanMark, Plan, Services};

pub struct Cloudscale<'a> {
    context: &'a Context,
    pub inventory: &'a Inventory,
    pub ownership: Ownership<'a>,
    pub deletes: PendingDeletes<uuid::Uuid>,
    /// Held from the check that a floating IP is where the plan saw it to its assignment.
    pub floating_turn: tokio::sync::Mutex<()>,
    kubernetes: Shared<(u32, u32), cluster::Error>,
    pub started: Moment,
}

impl<'a> Cloudscale<'a> {
    pub fn new(context: &'a Context, inventory: &'a Inventory, services: &'a Services) -> Self {
        let (deletes, floating_turn, kubernetes) = Default::default();
        let (ownership, started) = (Ownership::new(services), Moment::now());
        Self { context, inventory, ownership, deletes, floating_turn, kubernetes, started }
    }

    pub async fn kubernetes_version(&self) -> Result<(u32, u32), Failure> {
        let version = self.kubernetes.get(self.started, || self.context.cluster.version()).await;
        Ok(**version.map_err(Failure::Cluster)?)
    }
}

impl LoadBalancers for Cloudscale<'_> {
    type State = State;
    type Observed = Observed;
    type Action = Action;

    const STAMP: (&'static str, &'static str) = (keys::CONFIG_VERSION, "1");
    const RECORDS: &'static [&'static str] = &[keys::UUID, keys::RETIRED, keys::DEFAULTED_ZONE];
    const DEFAULTS: &'static [&'static str] = &[keys::ZONE];

    async fn observe(&self, desired: &Desired, state: &mut State) -> Result<Observed, Failure> {
        self.read(desired, state).await
    }

    fn decide(desired: &Desired, observed: &Observed, state: &State) -> Plan<Action> {
        decide(desired, observed, state)
    }

    async fn apply(&self, desired: &Desired, action: Action, state: &mut State) -> Result<(), Failure> {
        self.write(desired, action, state).await
    }

    async fn probe(&self, resource: &Resource) -> Result<(), Error> {
        match resource {
            Resource::Balancer(id) => self.inventory.api.probe(Collection::Balancers, id).await,
            Resource::FloatingIp(ip) => self.inventory.api.probe(Collection::FloatingIps, ip.addr()).await,
        }
    }

    async fn orphans(&self, since: Moment) -> Result<Vec<Orphan>, Failure> {
        let (all, installation) =
            (self.inventory.balancers("", since).await?, self.ownership.installation()?);
        let orphans = all.iter().filter(|one| installation.has_tagged(one) && self.ownership.is_orphan(one));
        Ok(orphans.filter_map(|balancer| orphan(balancer)).collect())
    }

    fn instances(&self) -> &impl Instances {
        self.inventory
    }

    async fn has_marked_resources(&self, since: Moment) -> Result<bool, Failure> {
        let (all, installation) =
            (self.inventory.balancers("", since).await?, self.ownership.installation()?);
        Ok(all.iter().any(|balancer| installation.has_tagged(balancer)))
    }
}

fn orphan(balancer: &Balancer) -> Option<Orphan> {
    Some(Orphan {
        owner: balancer.tag(SERVICE_TAG)?.into(),
        what: format!("load balancer {} ({})", balancer.uuid, balancer.addresses()),
        remedy: format!(
            "To adopt it, name it in a Service's annotation {}. To release it, set its tag {ORPHAN_TAG} to {}",
            keys::UUID,
            OrphanMark::Release,
        ),
        mark: balancer.tag(ORPHAN_TAG).and_then(|mark| mark.parse().ok()),
    })
}
