//! The project-wide reads of the Metal API. Each is made once for everyone who needs it.

use std::collections::{BTreeMap, BTreeSet};
use std::net::Ipv4Addr;
use std::sync::Arc;

use http::Method;
use ipnet::Ipv4Net;
use jiff::Timestamp;
use secrecy::ExposeSecret;
use serde::Deserialize;

use super::STAMP;
use super::api::Error;
use super::api::metal::{BgpConfig, Metal, Reservation};
use super::config::{Config, Generation};
use super::instances::Devices;
use super::tags::{Identity, Owner};
use crate::runtime::cluster;
use crate::runtime::context::Context;
use crate::runtime::moment::Moment;
use crate::runtime::object::Meta;
use crate::runtime::shared::{Shared, Snapshot};
use crate::service::{Failure, Services};

pub struct Reservations {
    all: Vec<Reservation>,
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
        Self { all, by_block, by_owner }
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
    pub metal: Metal,
    started: Moment,
    identity: Shared<Identity, cluster::Error>,
    devices: Shared<Devices, Error>,
    reservations: Shared<Reservations, Error>,
    bgp: Shared<BgpConfig, Error>,
}

impl<'a> Project<'a> {
    pub fn new(config: &'a Config, context: &'a Context, services: &'a Services, metal: Metal) -> Self {
        let (identity, devices, reservations, bgp) = Default::default();
        Self {
            config,
            context,
            services,
            metal,
            started: Moment::now(),
            identity,
            devices,
            reservations,
            bgp,
        }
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
        let generation = self.config.generation;
        let fallback = self.services.cluster_id().ok();
        let namespace =
            self.context.cluster.send::<Namespace>(Method::GET, "/api/v1/namespaces/kube-system", None);
        let preferred = match namespace.await {
            Err(error)
                if error.code() == Some(403) && generation == Generation::Packet && fallback.is_some() =>
            {
                None
            }
            other => Some(other?.metadata.uid),
        };
        let ids: Vec<_> = preferred.into_iter().chain(fallback).collect();
        Ok(Identity::new(generation, &ids, self.services.scope.class.as_deref())
            .sparing(self.config.control_plane_tag()))
    }

    pub async fn devices(&self, since: Moment) -> Result<Arc<Snapshot<Devices>>, Error> {
        self.devices.get(since, || async { self.metal.devices().await.map(Devices::new) }).await
    }

    pub async fn reservations(&self, since: Moment) -> Result<Arc<Snapshot<Reservations>>, Failure> {
        let identity = self.identity().await?;
        let list = || async { Ok(Reservations::new(self.metal.reservations().await?, &identity)) };
        Ok(self.reservations.get(since, list).await?)
    }

    /// Turns BGP on for the project unless it is.
    pub async fn enable_bgp(&self, since: Moment) -> Result<Arc<Snapshot<BgpConfig>>, Error> {
        let enable = || async {
            let mut found = self.metal.bgp_config().await?;
            if !found.is_enabled() {
                let bgp = &self.config.bgp;
                tracing::info!(asn = bgp.local_asn, "enabling BGP for the project");
                self.metal.enable_bgp(bgp.local_asn, bgp.password.expose_secret()).await?;
                found = self.metal.bgp_config().await?;
            }
            Ok(found)
        };
        self.bgp.get(since, enable).await
    }

    /// Unlike `enable_bgp`, it writes nothing.
    pub async fn prefix_limit(&self, since: Moment) -> Result<usize, Error> {
        Ok(self.bgp.get(since, || self.metal.bgp_config()).await?.prefix_limit())
    }

    /// Whether a Service of this name lost its finalizer or its stamp along with its type. It gets that back, so that
    /// its own pass clears its references to an address or load balancer before that goes.
    ///
    /// `made` is when the newest of those was. What is older than a Service may be an earlier namesake's, and so says
    /// nothing about a finalizer in doubt.
    pub async fn rebind(&self, owner: &Owner, made: Option<Timestamp>) -> Result<bool, Failure> {
        let stamped = self.services.cache.filter(|service| {
            !service.is_load_balancer() && service.metadata.annotations.contains_key(STAMP.0)
                || self.services.scope.is_in_doubt(service) && made >= service.metadata.creation_timestamp
        });
        match stamped.iter().find(|service| Owner::of(&service.metadata) == *owner) {
            Some(service) => self.services.rebind(&service.metadata.uid).await,
            None => Ok(false),
        }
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
