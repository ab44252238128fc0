//! The loop that keeps the control plane's Elastic IP on a healthy Node.

use std::collections::BTreeMap;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures::FutureExt;
use futures::future::join_all;
use http::{Request, StatusCode};
use tokio::time::{Instant, sleep, timeout};
use tower::ServiceExt;
use uuid::Uuid;

use super::Mirror;
use super::objects::Ports;
use crate::node::Node;
use crate::providers::equinix::api::metal::{Device, Reservation};
use crate::providers::equinix::instances::Devices;
use crate::providers::equinix::project::Project;
use crate::runtime::cache::Cache;
use crate::runtime::events::Event;
use crate::runtime::host::{AnyCertificate, HttpService};
use crate::runtime::moment::Moment;
use crate::service::Failure;

const ROLES: [&str; 2] = ["node-role.kubernetes.io/control-plane", "node-role.kubernetes.io/master"];
const PROBE_TIMEOUT: Duration = Duration::from_secs(5);
/// How many probes in a row must fail before the address moves.
const THRESHOLD: u32 = 3;
/// The longest that a device is passed over after the API refused it.
const LONGEST_BACKOFF: Duration = Duration::from_hours(1);
const COMPONENT: &str = "control-plane-endpoint-controller";

pub struct Failover<'a> {
    pub project: &'a Project<'a>,
    pub nodes: &'a Cache<Node>,
    pub mirror: &'a Mirror<'a>,
    pub http: HttpService,
    pub tag: &'a str,
    /// Probe the holder at its own address, for hosts that cannot reach the Elastic IP.
    pub probe_host: bool,
    pub period: Duration,
}

struct FailoverState {
    /// What the API said before this is not to be trusted.
    not_before: Moment,
    holder: Option<Uuid>,
    failed_probes: u32,
    /// The working holder from which the address was taken. It gets it back if no other device can have it.
    fallback: Option<Uuid>,
    /// For how long, and since when, each refused device is not worth interrupting a working holder for.
    backoffs: BTreeMap<Uuid, (Duration, Instant)>,
}

impl FailoverState {
    fn back_off(&mut self, device: Uuid, at_first: Duration) {
        // A try that interrupted nobody cost nothing, and such tries come every few seconds.
        let factor = if self.holder.is_some() && self.fallback.is_some() { 2 } else { 1 };
        let pause =
            self.backoffs.get(&device).map_or(at_first, |(last, _)| (*last * factor).min(LONGEST_BACKOFF));
        self.backoffs.insert(device, (pause, Instant::now()));
    }

    fn is_backing_off(&self, device: Uuid) -> bool {
        self.backoffs.get(&device).is_some_and(|(pause, since)| since.elapsed() < *pause)
    }
}

struct Member<'a> {
    node: Arc<Node>,
    device: &'a Device,
}

impl Failover<'_> {
    pub async fn run(&self) {
        let (context, mut failures) = (self.project.context, 0);
        let mut state = FailoverState {
            not_before: Moment::now(),
            holder: None,
            failed_probes: 0,
            fallback: None,
            backoffs: BTreeMap::new(),
        };
        self.nodes.filled().await;
        while !context.shutdown.is_cancelled() {
            let began = Instant::now();
            let result = self.check(&mut state).await;
            context.metrics.reconciled("failover", result.is_ok(), began.elapsed());
            let pause = if let Err(error) = result {
                if !matches!(error, Failure::Stale) {
                    tracing::warn!(%error, "could not keep the control plane's address on a healthy Node");
                }
                state.not_before = Moment::now();
                context.backoff.fail(&mut failures).min(self.period)
            } else {
                failures = 0;
                self.period
            };
            context.shutdown.run_until_cancelled(sleep(pause)).await;
        }
    }

    async fn check(&self, state: &mut FailoverState) -> Result<(), Failure> {
        // The mirror has yet to read the ports, and logs why if it cannot.
        let ports = self.mirror.ports().ok_or(Failure::Stale)?;
        let since = state.not_before.max(Moment::ago(self.project.context.resync_period));
        let (all, mut devices) =
            (self.project.reservations(since).await?, self.project.devices(since).await?);
        let (reservation, ip, holder) = self.read(all.tagged(self.tag))?;
        if holder.is_some_and(|holder| devices.get(holder).is_none()) {
            devices = self.project.devices(all.began).await?;
        }
        // A holder that a list merely lacks would look like one without a Node.
        if let Some(holder) = holder.filter(|holder| devices.get(*holder).is_none())
            && matches!(self.project.metal.device(holder).await, Ok(Some(_)))
        {
            return Err(Failure::Unlisted(format!("the device {holder}")));
        }
        if std::mem::replace(&mut state.holder, holder) != holder {
            state.failed_probes = 0;
        }
        let members = self.members(&devices);
        let is_holder = |member: &&Member| Some(member.device.id) == holder;
        if let Some(holder) = holder {
            let answers = self.holder_answers(devices.get(holder), ip, ports).await;
            state.failed_probes = if answers { 0 } else { state.failed_probes.saturating_add(1) };
            if !answers {
                state.not_before = Moment::now();
            }
        }
        let must_move = holder.is_none() || state.failed_probes >= THRESHOLD;
        if holder.is_some() {
            state.fallback = holder.filter(|_| !must_move);
        }
        if !must_move && members.iter().find(is_holder).is_some_and(|member| !member.node.spec.unschedulable)
        {
            state.backoffs.clear();
            return Ok(());
        }
        let candidates = members
            .iter()
            .filter(|member| !is_holder(member) && reservation.reaches(member.device))
            .filter(|member| {
                must_move || !member.node.spec.unschedulable && !state.is_backing_off(member.device.id)
            });
        match &self.healthy(candidates.collect(), ip, ports).await[..] {
            [] if holder.is_none() && state.fallback.is_some() => self.give_back(ip, state).await,
            [] if must_move => Err(Failure::Refused(
                "no control plane Node in its metro is healthy enough to take it".into(),
            )),
            [] => Ok(()),
            successors => self.hand_over(reservation, ip, successors, state).await,
        }
    }

    /// The reservation, its address, and the device that holds it.
    fn read<'r>(
        &self,
        found: Option<&'r Reservation>,
    ) -> Result<(&'r Reservation, Ipv4Addr, Option<Uuid>), Failure> {
        let refuse = |why| Failure::Refused(format!("the IP reservation with the tag {:?} {why}", self.tag));
        let reservation = found.ok_or_else(|| refuse("does not exist"))?;
        let ip = reservation.ip().ok_or_else(|| refuse("has no address"))?;
        let holder = match Vec::from_iter(reservation.assignments_of(ip))[..] {
            [] => None,
            [only] => {
                Some(only.device().ok_or_else(|| refuse("is assigned to something that is not a device"))?)
            }
            _ => return Err(refuse("has more than one assignment")),
        };
        Ok((reservation, ip, holder))
    }

    /// The control plane Nodes that are staying, in order of preference.
    fn members<'d>(&self, devices: &'d Devices) -> Vec<Member<'d>> {
        let has_role = |node: &Node| ROLES.iter().any(|role| node.metadata.labels.contains_key(*role));
        let mut nodes = self.nodes.filter(|node| has_role(node) && !node.metadata.is_deleting());
        nodes.sort_by_key(|node| node.spec.unschedulable);
        nodes.into_iter().filter_map(|node| Some(Member { device: devices.of(&node).ok()??, node })).collect()
    }

    async fn holder_answers(&self, device: Option<&Device>, ip: Ipv4Addr, ports: Ports) -> bool {
        if !self.probe_host {
            return self.probe(ip.into(), ports.front).await;
        }
        let addresses = device.iter().flat_map(|device| &device.ip_addresses);
        match addresses
            .filter(|address| address.public && address.management)
            .find_map(|address| address.ipv4())
        {
            Some(own) => self.probe(own.into(), ports.node).await,
            None => false,
        }
    }

    async fn healthy<'m>(
        &self,
        candidates: Vec<&'m Member<'m>>,
        ip: Ipv4Addr,
        ports: Ports,
    ) -> Vec<&'m Member<'m>> {
        let is_healthy = |member: &'m Member| async move {
            let known = member
                .node
                .status
                .addresses
                .iter()
                .filter_map(|address| address.address.parse::<IpAddr>().ok());
            let probes = known.filter(|own| *own != ip).map(|own| self.probe(own, ports.node));
            join_all(probes).await.contains(&true)
        };
        let health = join_all(candidates.iter().copied().map(is_healthy)).await;
        candidates.into_iter().zip(health).filter_map(|(member, healthy)| healthy.then_some(member)).collect()
    }

    /// Gives the address to the first of `successors` that the API accepts.
    /// If the second step fails, the next check finds the address unassigned, and it comes at once.
    async fn hand_over(
        &self,
        reservation: &Reservation,
        ip: Ipv4Addr,
        successors: &[&Member<'_>],
        state: &mut FailoverState,
    ) -> Result<(), Failure> {
        self.project.verify().await?;
        let metal = &self.project.metal;
        for id in reservation.assignments_of(ip).filter_map(|assignment| assignment.id()) {
            metal.delete_ip(id).await?;
        }
        let mut refusal = Ok(());
        for to in successors {
            let outcome = metal.assign(to.device.id, ip).await;
            state.not_before = Moment::now();
            match outcome {
                Err(error) if matches!(error.status(), Some(403 | 404 | 422)) => {
                    state.back_off(to.device.id, self.project.context.resync_period);
                    refusal = Err(error.into());
                }
                Err(error) => return Err(error.into()),
                Ok(()) => {
                    let message = format!("The control plane's address {ip} is now on this Node");
                    let event = Event::normal("ElasticIPAssigned", &message);
                    self.project.context.events.record(COMPONENT, &*to.node, event);
                    return Ok(());
                }
            }
        }
        self.give_back(ip, state).await.and(refusal)
    }

    async fn give_back(&self, ip: Ipv4Addr, state: &mut FailoverState) -> Result<(), Failure> {
        let Some(device) = state.fallback else { return Ok(()) };
        tracing::info!(%device, "giving the control plane's address back, as no other device takes it");
        let outcome = self.project.metal.assign(device, ip).await;
        state.not_before = Moment::now();
        // The device is gone.
        state.fallback.take_if(|_| outcome.as_ref().is_err_and(|error| error.is_not_found()));
        Ok(outcome?)
    }

    async fn probe(&self, ip: IpAddr, port: u16) -> bool {
        let url = format!("https://{}/healthz", SocketAddr::new(ip, port));
        let Ok(request) = Request::get(&url).extension(AnyCertificate).body(Bytes::new()) else {
            return false;
        };
        let reply = timeout(PROBE_TIMEOUT, self.http.clone().oneshot(request).boxed()).await;
        let status = reply.ok().and_then(Result::ok).map(|reply| reply.status());
        tracing::debug!(url, ?status, "probed an API server");
        status == Some(StatusCode::OK)
    }
}
