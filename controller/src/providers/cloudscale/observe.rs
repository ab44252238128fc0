//! The reads that a decision needs.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use futures::future::{join_all, try_join_all, try_join3};
use serde::de::IgnoredAny;
use uuid::Uuid;

use super::action::Subject;
use super::api::{Collection, Error};
use super::desired::{Settings, named_balancer, retired_balancers};
use super::instances::{Servers, server_id};
use super::inventory::{Balancers, Listed};
use super::observed::{Choice, NodeServers, Observed, Placement, Serving, Surplus};
use super::ownership::Holder;
use super::provider::Cloudscale;
use super::state::{Accuracy, Backend, Children, Creation, Known, State};
use super::wire::{Balancer, Member, Pool};
use crate::runtime::deletes::LINGER_MAX;
use crate::runtime::moment::Moment;
use crate::service::{Desired, Failure, Goal, Service};

/// New Services share a list of up to this age. Nothing but our own writes can have put their UID in it.
const FIRST_LOOK_AGE: Duration = Duration::from_secs(1);

impl Cloudscale<'_> {
    pub async fn read(&self, desired: &Desired, state: &mut State) -> Result<Observed, Failure> {
        let (all, service) = (self.read_balancers(desired).await?, desired.service());
        all.check_readable(&desired.owner)?;
        let named = service.and_then(|service| named_balancer(service));
        let marked = all.marked(&desired.owner).iter().filter(|one| Some(one.uuid) != named);
        let mut held: Vec<_> = marked.chain(named.and_then(|id| all.get(id))).cloned().collect();
        held.retain(|one| match service {
            Some(service) => self.ownership.holds(service, one),
            None => self.ownership.is_abandoned(one),
        });
        state.held.retain(|id| all.get(*id).is_none());
        let retired = service.into_iter().flat_map(|service| retired_balancers(service));
        let on_record: BTreeSet<_> = state.held.iter().copied().chain(named).chain(retired).collect();
        let missing = on_record.into_iter().filter(|id| all.get(*id).is_none()).collect();
        state.held.extend(held.iter().map(|one| one.uuid));
        let (serving, surplus) = match &desired.goal {
            Goal::Serve(service) => {
                let (serving, surplus) = self.read_serving(desired, service, &all, held, state).await?;
                (Some(serving), surplus)
            }
            _ => (None, held),
        };
        let surplus = surplus.into_iter().map(|balancer| self.read_surplus(desired, balancer, state));
        let surplus = try_join_all(surplus.collect::<Vec<_>>()).await?;
        let (installation, listed) = (self.ownership.installation()?, all.began.instant());
        Ok(Observed { installation, listed, missing, surplus, serving })
    }

    async fn read_balancers(&self, desired: &Desired) -> Result<Listed<Balancers>, Error> {
        let read = |since| self.inventory.balancers(&desired.owner, since);
        let Goal::Serve(service) = &desired.goal else { return read(desired.since()).await };
        let Some(named) = named_balancer(service) else {
            let since = desired.edited.min(Moment::ago(FIRST_LOOK_AGE)).max(desired.resynced);
            return read(desired.unsettled.map_or(since, |unsettled| unsettled.max(since))).await;
        };
        let all = read(desired.since()).await?;
        match all.get(named).is_some_and(|balancer| balancer.is_marked_for(service)) {
            true => Ok(all),
            // A change of this annotation does not count as an edit, as we write it too.
            false => read(desired.since().max(desired.touched)).await,
        }
    }

    async fn read_serving(
        &self,
        desired: &Desired,
        service: &Service,
        all: &Balancers,
        held: Vec<Arc<Balancer>>,
        state: &mut State,
    ) -> Result<(Serving, Vec<Arc<Balancer>>), Failure> {
        let settings = Settings::parse(service);
        let named = named_balancer(service).and_then(|id| all.get(id));
        let taken = named.filter(|named| !held.iter().any(|one| one.uuid == named.uuid));
        let taken = taken.map(|named| (named.clone(), self.ownership.holder(named)));
        let taken = taken.filter(|(_, holder)| !matches!(holder, Holder::Nobody));
        let Choice { primary, surplus, obstacle } =
            Choice::new(service, &settings, held, taken, |id| self.deletes.get(&id).is_some());
        let mut serving = Serving {
            settings,
            primary,
            obstacle,
            servers: NodeServers::default(),
            floating_ips: BTreeMap::new(),
            kubernetes: (0, 0),
            leading_since: self.started.instant(),
        };
        if let Some(primary) = &serving.primary {
            state.creation = Creation::Idle;
            if primary.is_changing() {
                return Ok((serving, surplus));
            }
            self.read_children(desired, primary.uuid, state).await?;
            serving.kubernetes = self.kubernetes_version().await?;
        }
        serving.servers = self.read_servers(desired).await?;
        for ip in &serving.settings.floating_ips {
            let placement = match self.inventory.floating_ips(&desired.owner, desired.since()).await?.get(ip)
            {
                None => Placement::Unlisted,
                Some(None) => Placement::Free,
                Some(Some(id)) => self.place(*id, all).await?,
            };
            serving.floating_ips.insert(*ip, placement);
        }
        Ok((serving, surplus))
    }

    async fn place(&self, id: Uuid, all: &Balancers) -> Result<Placement, Error> {
        let balancer = match all.get(id) {
            Some(balancer) => Some(balancer.clone()),
            None => self.inventory.balancers("", Moment::now()).await?.get(id).cloned(),
        };
        let on = |balancer: Arc<Balancer>| Placement::On(balancer.clone(), self.ownership.holder(&balancer));
        Ok(balancer.map_or(Placement::OnUnlisted(id), on))
    }

    /// A server that cannot be asked for is left in doubt, and holds up no other.
    async fn read_servers(&self, desired: &Desired) -> Result<NodeServers, Error> {
        let list = self.inventory.servers(desired.nodes.changed.max(desired.resynced)).await?;
        let ids = desired.nodes.all.iter().filter_map(|node| server_id(&node.spec.provider_id));
        let lookups =
            ids.filter(|id| !list.has(*id)).map(async |id| (id, self.inventory.server(id, list.began).await));
        let mut servers = NodeServers { listed: Servers::clone(&list), ..NodeServers::default() };
        for (id, answer) in join_all(lookups.collect::<Vec<_>>()).await {
            match answer {
                Ok(Some(server)) => drop(servers.unlisted.insert(id, server)),
                Ok(None) => drop(servers.gone.insert(id)),
                Err(error) => tracing::warn!(%error, "could not ask for a server that the list lacks"),
            }
        }
        Ok(servers)
    }

    async fn read_surplus(
        &self,
        desired: &Desired,
        balancer: Arc<Balancer>,
        state: &State,
    ) -> Result<Surplus, Error> {
        let mut pools = BTreeMap::new();
        if balancer.is_tagged() && balancer.is_lent(None) && !matches!(desired.goal, Goal::Keep(_)) {
            let listed = self.inventory.pools(&desired.owner, desired.since()).await?;
            let known = state.known.iter().filter(|known| known.balancer == balancer.uuid);
            let known = known.flat_map(|known| known.children.backends.values().map(|backend| &backend.pool));
            let all =
                known.filter(|pool| !state.deleted.contains_key(&pool.uuid)).chain(listed.of(balancer.uuid));
            pools.extend(all.map(|pool| (pool.uuid, pool.clone())));
        }
        let new_owner = self.ownership.new_owner(&balancer, &desired.owner);
        let delete = self.deletes.get(&balancer.uuid);
        Ok(Surplus { balancer, delete, new_owner, pools: pools.into_values().collect() })
    }

    async fn read_children(
        &self,
        desired: &Desired,
        balancer: Uuid,
        state: &mut State,
    ) -> Result<(), Failure> {
        state.known.take_if(|known| known.balancer != balancer);
        let is_fresh = |known: &Known| match known.accuracy {
            Accuracy::Untouched => known.read > desired.edited,
            Accuracy::Current => known.read > desired.since(),
            Accuracy::Outdated => false,
        };
        if state.known.as_ref().is_some_and(is_fresh) {
            return Ok(());
        }
        let read = Moment::now();
        let children = Box::pin(self.fetch_children(desired, balancer, state)).await?;
        let listed: BTreeSet<_> = children.all().map(|(_, id, _)| id).collect();
        if let Some(known) = &state.known {
            self.prove_gone(&known.children, &listed, state).await?;
        }
        state.deleted.retain(|_, deleted| deleted.elapsed() < LINGER_MAX);
        state.lingering.retain(|id, _| listed.contains(id));
        state.known = Some(Known { balancer, read, accuracy: Accuracy::Current, children, new_pool: None });
        Ok(())
    }

    async fn fetch_children(
        &self,
        desired: &Desired,
        balancer: Uuid,
        state: &State,
    ) -> Result<Children, Failure> {
        let (inventory, owner, since) = (self.inventory, &desired.owner, desired.since());
        let (pools, listeners, monitors) = try_join3(
            inventory.pools(owner, since),
            inventory.listeners(owner, since),
            inventory.monitors(owner, since),
        )
        .await?;
        pools.check_readable(balancer)?;
        let pools = pools.of(balancer);
        let members = pools.iter().map(|pool| self.fetch_members(pool.uuid, state));
        let members = try_join_all(members.collect::<Vec<_>>()).await?;
        let backend = |(pool, members): (&Pool, _)| {
            let monitor = monitors.of(pool.uuid).first().cloned();
            (pool.uuid, Backend { pool: pool.clone(), members, monitor })
        };
        let parents = pools.iter().map(|pool| pool.uuid).chain([balancer]);
        Ok(Children {
            backends: pools.iter().zip(members).map(backend).collect(),
            listeners: parents.flat_map(|parent| listeners.of(parent)).cloned().collect(),
        })
    }

    async fn fetch_members(&self, pool: Uuid, state: &State) -> Result<Vec<Member>, Error> {
        match state.deleted.get(&pool).is_some_and(|deleted| deleted.elapsed() < LINGER_MAX) {
            true => Ok(Vec::new()),
            false => Ok(self.inventory.api.list(Collection::Members(pool)).await?.items),
        }
    }

    /// Fails unless the API answers 404 for each child that has left the lists without our doing.
    async fn prove_gone(
        &self,
        before: &Children,
        listed: &BTreeSet<Uuid>,
        state: &State,
    ) -> Result<(), Failure> {
        let stays = |id: &Uuid| !state.deleted.contains_key(id) && !state.lingering.contains_key(id);
        for (collection, id, pool) in before.all() {
            let has_vanished = !listed.contains(&id)
                && stays(&id)
                && pool.is_none_or(|pool| listed.contains(&pool) && stays(&pool));
            if has_vanished && self.inventory.api.get::<IgnoredAny>(collection, id).await?.is_some() {
                return Err(Failure::Unlisted(Subject { collection, id, label: id.to_string() }.to_string()));
            }
        }
        Ok(())
    }
}
