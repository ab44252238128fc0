//! The project-wide reads of the Metal API. Each is made once for everyone who needs it.

use std::collections::{BTreeMap, BTreeSet};
use std::net::Ipv4Addr;
use std::sync::Arc;

use http::Method;
use ipnet::Ipv4Net;
use jiff::Timestamp;
use secrecy::ExposeSecret;
use serde::Deserialize;
use uuid::Uuid;

use super::STAMP;
use super::api::Error;
use super::api::metal::{BgpConfig, Metal, Reservation};
use super::config::Config;
use super::instances::Devices;
use super::tags::{Identity, Owner};
use crate::node::Node;
use crate::runtime::cache::Cache;
use crate::runtime::cluster;
use crate::runtime::context::Context;
use crate::runtime::listing::Listing;
use crate::runtime::lock::Lock;
use crate::runtime::moment::Moment;
use crate::runtime::object::Meta;
use crate::runtime::shared::{Shared, Snapshot};
use crate::service::{Failure, Service, Services};

/// The key of a reader that is no Service.
const NOBODY: &str = "";

pub struct Reservations {
    all: Vec<Reservation>,
    by_id: BTreeMap<Uuid, usize>,
    by_block: BTreeMap<Ipv4Net, usize>,
    by_owner: BTreeMap<Owner, Vec<usize>>,
}

impl Reservations {
    pub fn new(mut all: Vec<Reservation>, identity: &Identity) -> Self {
        // A list that grew while it was read repeats an item.
        let mut seen = BTreeSet::new();
        all.retain(|reservation| seen.insert(reservation.id));
        let (mut by_block, mut by_owner) = (BTreeMap::new(), BTreeMap::<_, Vec<_>>::new());
        for (index, reservation) in all.iter().enumerate() {
            by_block.extend(reservation.block().map(|block| (block, index)));
            if let Some(owner) = identity.owner(reservation) {
                by_owner.entry(owner).or_default().push(index);
            }
        }
        let by_id = all.iter().map(|reservation| reservation.id).zip(0..).collect();
        Self { all, by_id, by_block, by_owner }
    }

    pub fn get(&self, id: Uuid) -> Option<&Reservation> {
        self.all.get(*self.by_id.get(&id)?)
    }

    pub fn containing(&self, ip: Ipv4Addr) -> Option<&Reservation> {
        let mut blocks = std::iter::successors(Some(Ipv4Net::from(ip)), Ipv4Net::supernet);
        self.all.get(*blocks.find_map(|block| self.by_block.get(&block))?)
    }

    /// This cluster's reservations for the Service, released or not.
    pub fn of(&self, owner: &Owner) -> impl Iterator<Item = &Reservation> {
        self.by_owner.get(owner).into_iter().flatten().filter_map(|index| self.all.get(*index))
    }

    pub fn owners(&self) -> impl Iterator<Item = &Owner> {
        self.by_owner.keys()
    }

    pub fn tagged(&self, tag: &str) -> Option<&Reservation> {
        self.all.iter().find(|reservation| reservation.has_tag(tag))
    }
}

/// Each method that takes `since` answers from a request that began after it.
pub struct Project<'a> {
    pub config: &'a Config,
    pub context: &'a Context,
    pub services: &'a Services,
    pub nodes: &'a Cache<Node>,
    pub metal: Metal,
    /// Writes to reservations go through it.
    pub listed: Listing<Reservations>,
    started: Moment,
    identity: Shared<Identity, cluster::Error>,
    devices: Listing<Devices>,
    bgp: Listing<BgpConfig>,
    /// A project never loses its BGP settings, so this outranks an empty answer.
    known_bgp: Lock<BgpConfig>,
    enabling: Shared<(), String>,
}

impl<'a> Project<'a> {
    pub fn new(
        config: &'a Config,
        context: &'a Context,
        services: &'a Services,
        nodes: &'a Cache<Node>,
        metal: Metal,
    ) -> Self {
        let (listed, identity, devices, bgp, known_bgp, enabling) = Default::default();
        let started = Moment::now();
        Self {
            config,
            context,
            services,
            nodes,
            metal,
            listed,
            started,
            identity,
            devices,
            bgp,
            known_bgp,
            enabling,
        }
    }

    /// Fails unless one of the cluster's devices has been seen in the project. It goes before any write.
    pub async fn verify(&self) -> Result<(), Failure> {
        let verify = |since| self.context.project.verify(self, self.nodes, since);
        let verified = match verify(self.started).await {
            Err(_) => verify(Moment::now()).await,
            verified => verified,
        };
        verified.map_err(|error| Failure::Provider(error.into()))
    }

    pub async fn identity(&self) -> Result<Arc<Snapshot<Identity>>, Failure> {
        self.services.cache.filled().await;
        self.identity.get(self.started, || self.identify()).await.map_err(Failure::Cluster)
    }

    /// packet-ccm's role cannot read Namespaces, so there the Service `default/kubernetes` names the cluster. What
    /// was tagged with it stays ours once the role allows more.
    async fn identify(&self) -> Result<Identity, cluster::Error> {
        #[derive(Deserialize)]
        struct Namespace {
            metadata: Meta,
        }
        let profile = self.config.profile;
        let fallback = self.services.cluster_id().ok();
        let namespace =
            self.context.cluster.send::<Namespace>(Method::GET, "/api/v1/namespaces/kube-system", None);
        let preferred = match namespace.await {
            Err(error) if error.code() == Some(403) && !profile.reads_namespaces && fallback.is_some() => {
                None
            }
            other => Some(other?.metadata.uid),
        };
        let ids: Vec<_> = preferred.into_iter().chain(fallback).collect();
        Ok(Identity::new(profile, ids, self.services.scope.class.as_deref())
            .sparing(self.config.control_plane_tag()))
    }

    pub async fn devices(&self, since: Moment) -> Result<Arc<Snapshot<Devices>>, Error> {
        self.devices.read_any(since, || async { self.metal.devices().await.map(Devices::new) }).await
    }

    pub async fn reservations(&self, since: Moment) -> Result<Arc<Snapshot<Reservations>>, Failure> {
        self.reservations_for(NOBODY, since).await
    }

    /// Also newer than the last write for `key`.
    pub async fn reservations_for(
        &self,
        key: &str,
        since: Moment,
    ) -> Result<Arc<Snapshot<Reservations>>, Failure> {
        let identity = self.identity().await?;
        let list = || async { Ok(Reservations::new(self.metal.reservations().await?, &identity)) };
        Ok(self.listed.read(key, since, list).await?)
    }

    pub async fn bgp(&self, since: Moment) -> Result<Arc<Snapshot<BgpConfig>>, Error> {
        let read = || async {
            let found = self.metal.bgp_config().await?;
            let mut known = self.known_bgp.lock();
            if !found.is_absent() {
                *known = found;
            }
            Ok(known.clone())
        };
        self.bgp.read(NOBODY, since, read).await
    }

    /// Turns BGP on for the project unless it is, which cannot be undone.
    pub async fn enable_bgp(&self, since: Moment) -> Result<(), Failure> {
        let enable = || async { self.ensure_bgp().await.map_err(|failure| failure.to_string()) };
        self.enabling.get(since, enable).await.map(drop).map_err(|why| Failure::Provider(why.into()))
    }

    async fn ensure_bgp(&self) -> Result<(), Failure> {
        self.verify().await?;
        if self.bgp(self.started).await?.is_enabled() {
            return Ok(());
        }
        let bgp = &self.config.bgp;
        tracing::info!(asn = bgp.local_asn, "enabling BGP for the project");
        // It is refused if BGP was on after all.
        let enabled =
            self.bgp.write(NOBODY, self.metal.enable_bgp(bgp.local_asn, bgp.password.expose_secret())).await;
        if self.bgp(self.started).await?.is_enabled() {
            return Ok(());
        }
        self.bgp.expire(NOBODY);
        Err(enabled
            .map_or_else(Failure::from, |()| Failure::Provider("the project's BGP is not on yet".into())))
    }

    /// A Service of this name that lost its finalizer or its stamp along with its type.
    ///
    /// `made` is when the newest thing that it left was. What is older than a Service may be an earlier namesake's, and
    /// so says nothing about a finalizer in doubt.
    pub fn lapsed(&self, owner: &Owner, made: Option<Timestamp>) -> Option<Arc<Service>> {
        let Services { cache, scope, .. } = self.services;
        let candidates = cache.filter(|service| {
            let meta = &service.metadata;
            let is_stamped =
                !service.is_load_balancer() && !meta.is_deleting() && meta.annotations.contains_key(STAMP.0);
            is_stamped && !scope.is_bound(service)
                || scope.is_in_doubt(service) && made >= meta.creation_timestamp
        });
        candidates.into_iter().find(|service| Owner::of(&service.metadata) == *owner)
    }

    /// Those of `owners` that no Service of ours is named for, by the cache.
    pub fn unclaimed(&self, owners: impl IntoIterator<Item = Owner>) -> Vec<Owner> {
        let mut owners: BTreeSet<_> = owners.into_iter().collect();
        if !owners.is_empty() {
            for service in self.services.cache.filter(|service| self.services.scope.covers(service)) {
                owners.remove(&Owner::of(&service.metadata));
            }
        }
        owners.into_iter().collect()
    }
}
