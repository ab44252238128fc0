//! One pod's life, as a kubelet leads it.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use super::template::Template;
use super::workload::Key;
use crate::model::WorkloadKind;
use crate::model::assumed::{CONTAINER_START, EVICTION, POD_COLLECTION, PROCESS_START, PROXY_LAG};
use crate::model::objects::{Labels, Node, Taint};

/// One of the scenario's nodes. A cluster's other Nodes have no server, so pods there would be out of reach.
#[derive(Default)]
pub struct Host {
    /// `None` before it joins and after it has left.
    pub node: Option<Arc<Node>>,
    /// Its server has stopped, whatever the Node says.
    pub is_dead: bool,
    /// It stands for a cluster that was up before the run, so its pods do not wait for it to be initialised.
    pub is_founder: bool,
}

impl Host {
    pub fn is_ready(&self) -> bool {
        self.node.as_ref().is_some_and(|node| node.is_ready())
    }

    /// Kubernetes' own are worked out from the Node's state, as not every cluster here has the controller that sets them.
    pub fn taints(&self) -> Vec<Taint> {
        let Some(node) = &self.node else { return Vec::new() };
        let given = node.spec.taints.iter().filter(|taint| {
            !(taint.key.starts_with(STATE_PREFIX) || self.is_founder && taint.key == Node::UNINITIALIZED)
        });
        let states = [
            (node.spec.unschedulable, "unschedulable", "NoSchedule"),
            (!node.is_ready(), "unreachable", "NoSchedule"),
            (!node.is_ready(), "unreachable", "NoExecute"),
        ];
        let states = states.into_iter().filter(|(applies, ..)| *applies).map(|(_, state, effect)| Taint {
            key: format!("{STATE_PREFIX}{state}"),
            value: String::new(),
            effect: effect.into(),
        });
        given.cloned().chain(states).collect()
    }
}

pub const STATE_PREFIX: &str = "node.kubernetes.io/";

/// How an EndpointSlice lists a pod.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Listing {
    #[default]
    Unlisted,
    NotReady,
    Ready,
    /// And still serving.
    Terminating,
}

pub struct Pod {
    /// Grows with each new pod.
    pub serial: u64,
    pub name: String,
    pub owner: Key,
    pub template: Arc<Template>,
    /// A StatefulSet's.
    pub ordinal: usize,
    /// The one node that a DaemonSet's may have.
    pub meant_for: Option<String>,
    pub node: Option<String>,
    /// Why it has no node.
    pub unschedulable: String,
    pub deleted_at: Option<Duration>,
    pub listing: Listing,
    /// As kube-proxy has it.
    pub routed: Listing,
    /// Its object no longer exists. It stays here until kube-proxy knows.
    pub is_gone: bool,
    pub ready_since: Option<Duration>,
    /// When its kubelet took it on, unless its server has stopped since.
    started_at: Option<Duration>,
    tainted_since: Option<Duration>,
    nodeless_since: Option<Duration>,
    unrouted: VecDeque<(Duration, Listing)>,
}

/// The moments at which something is next due.
#[derive(Default)]
pub struct Agenda {
    /// Things have not settled before this.
    pub work: Option<Duration>,
    /// An eviction from a tainted node, which is minutes away and is called off if the node recovers.
    pub eviction: Option<Duration>,
}

impl Agenda {
    /// Returns whether `moment` has come, and otherwise notes it.
    pub fn has_come(&mut self, moment: Duration, now: Duration) -> bool {
        if moment > now {
            self.work = self.work.into_iter().chain([moment]).min();
        }
        moment <= now
    }
}

impl Pod {
    pub fn new(serial: u64, name: String, owner: Key, template: Arc<Template>) -> Self {
        Self {
            serial,
            name,
            owner,
            template,
            ordinal: 0,
            meant_for: None,
            node: None,
            unschedulable: String::new(),
            deleted_at: None,
            listing: Listing::Unlisted,
            routed: Listing::Unlisted,
            is_gone: false,
            ready_since: None,
            started_at: None,
            tainted_since: None,
            nodeless_since: None,
            unrouted: VecDeque::new(),
        }
    }

    pub fn identity(&self) -> (&str, &Labels) {
        (&self.owner.namespace, &self.template.labels)
    }

    pub fn is_active(&self) -> bool {
        self.deleted_at.is_none() && !self.is_gone
    }

    pub fn is_ready(&self) -> bool {
        self.is_active() && self.ready_since.is_some()
    }

    pub fn has_address(&self) -> bool {
        self.listing != Listing::Unlisted
    }

    pub fn is_forgotten(&self) -> bool {
        self.is_gone && self.unrouted.is_empty()
    }

    pub fn is_daemon(&self) -> bool {
        self.owner.kind == WorkloadKind::DaemonSet
    }

    pub fn has_begun_to_listen(&self, now: Duration) -> bool {
        self.started_at.is_some_and(|at| now >= at + CONTAINER_START + PROCESS_START)
    }

    /// `pause` is how long the container in question outlasts the pod's deletion.
    pub fn has_exited(&self, pause: Duration, now: Duration) -> bool {
        self.is_gone || self.deleted_at.is_some_and(|at| now >= at + pause)
    }

    /// Brings it up to `now`. `host` is that of its node.
    pub fn advance(&mut self, host: Option<&Host>, now: Duration, agenda: &mut Agenda) {
        match host {
            _ if self.is_gone => {}
            None => self.is_gone = self.deleted_at.is_some(),
            Some(host) if host.node.is_none() => {
                let collected = *self.nodeless_since.get_or_insert(now) + POD_COLLECTION;
                (self.started_at, self.ready_since) = (None, None);
                self.is_gone = self.is_daemon() || agenda.has_come(collected, now);
            }
            Some(host) => {
                self.nodeless_since = None;
                self.face_taints(host, now, agenda);
                self.run_on(host, now, agenda);
            }
        }
        let listing = match (self.ready_since, self.deleted_at) {
            _ if self.is_gone || host.is_none_or(|host| host.node.is_none()) => Listing::Unlisted,
            (Some(_), None) => Listing::Ready,
            (Some(_), Some(_)) => Listing::Terminating,
            (None, _)
                if self.listing == Listing::Unlisted
                    && self.started_at.is_none_or(|at| now < at + CONTAINER_START) =>
            {
                Listing::Unlisted
            }
            (None, _) => Listing::NotReady,
        };
        if std::mem::replace(&mut self.listing, listing) != listing {
            self.unrouted.push_back((now + PROXY_LAG, listing));
        }
        while let Some((_, routed)) = self.unrouted.pop_front_if(|(at, _)| agenda.has_come(*at, now)) {
            self.routed = routed;
        }
    }

    fn run_on(&mut self, host: &Host, now: Duration, agenda: &mut Agenda) {
        if host.is_dead {
            self.started_at = None;
        }
        // Only a kubelet can confirm a deletion, and a dead one leaves its pods as they were until the Node says so.
        if !host.is_ready() || host.is_dead {
            self.ready_since.take_if(|_| !host.is_ready());
            return;
        }
        let spec = &self.template.spec;
        if let Some(deleted_at) = self.deleted_at {
            let has_container = self.started_at.is_some_and(|at| at + CONTAINER_START <= deleted_at);
            spec.pauses().for_each(|pause| _ = agenda.has_come(deleted_at + pause, now));
            self.is_gone = !has_container || agenda.has_come(deleted_at + spec.longest_pause(), now);
            return;
        }
        let started_at = *self.started_at.get_or_insert(now);
        for stage in [CONTAINER_START, CONTAINER_START + PROCESS_START] {
            agenda.has_come(started_at + stage, now);
        }
        let is_ready =
            spec.readiness_gates.is_empty() && agenda.has_come(started_at + spec.ready_after(), now);
        self.ready_since = is_ready.then(|| self.ready_since.unwrap_or(now));
    }

    fn face_taints(&mut self, host: &Host, now: Duration, agenda: &mut Agenda) {
        let patience = |taint: &Taint| match self.template.spec.toleration_of(taint) {
            _ if self.is_daemon() && taint.key.starts_with(STATE_PREFIX) => None,
            Some(toleration) => toleration
                .toleration_seconds
                .map(|own| Duration::from_secs(own.clamp(1, u32::MAX.into()).unsigned_abs())),
            None if taint.key.starts_with(STATE_PREFIX) => Some(EVICTION),
            // Not at once, or a pod that is bound to such a node would be made and evicted without end.
            None => Some(Duration::from_secs(1)),
        };
        let patience =
            host.taints().iter().filter(|taint| taint.effect == "NoExecute").filter_map(patience).min();
        let Some(patience) = patience.filter(|_| self.deleted_at.is_none()) else {
            self.tainted_since = None;
            return;
        };
        match *self.tainted_since.get_or_insert(now) + patience {
            due if due <= now => self.deleted_at = Some(now),
            due => agenda.eviction = agenda.eviction.into_iter().chain([due]).min(),
        }
    }
}
