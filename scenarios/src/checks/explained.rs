//! `explained`: a Service that cannot be served in full is told the real cause, and no Service is told a false one.
//!
//! Controllers word their Warnings as they like, so a Warning is about a cause if it has one of the cause's clues in it.
//! Not judged: Warnings about Nodes, and the rest of a Warning that has a right clue.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::sync::Arc;

use lbsim_fakecloud::model::cloud::Protocol;

use super::exemptions::Exemption;
use crate::journal::{View, Warning};
use crate::model::checks::EXPLAINED;
use crate::model::objects::{Service, ServicePort};
use crate::model::{Port, Violation, listed};

/// Why a Service gets less than it asks for.
#[derive(Clone, Debug)]
pub struct Reason {
    pub text: String,
    /// In lower case: a key, a value, a name or a term of the field.
    clues: Vec<String>,
    stops: Stops,
    /// A Warning about it is true, and none is owed.
    pub is_optional: bool,
}

/// The traffic that no controller could carry meanwhile.
#[derive(Clone, Debug, PartialEq)]
enum Stops {
    Ports(Vec<Port>),
    Everything,
}

impl Reason {
    pub fn new(text: impl Display, clues: impl IntoIterator<Item: Display>) -> Self {
        let clues = clues.into_iter().map(|clue| clue.to_string().to_lowercase());
        let clues = clues.filter(|clue| !clue.is_empty()).collect();
        Self { text: text.to_string(), clues, stops: Stops::Ports(Vec::new()), is_optional: false }
    }

    pub fn stopping_everything(self) -> Self {
        Self { stops: Stops::Everything, ..self }
    }

    pub fn stopping(mut self, ports: impl IntoIterator<Item = Port>) -> Self {
        if let Stops::Ports(stopped) = &mut self.stops {
            stopped.extend(ports);
        }
        self
    }

    pub fn optional(self) -> Self {
        Self { is_optional: true, ..self }
    }

    pub fn stops(&self, port: Port) -> bool {
        match &self.stops {
            Stops::Ports(ports) => ports.contains(&port),
            Stops::Everything => true,
        }
    }

    pub fn is_named_in(&self, warning: &Warning) -> bool {
        let text = warning.text.to_lowercase();
        self.clues.iter().any(|clue| text.contains(clue))
    }
}

/// A port's protocol and node port, or why no load balancer can forward it.
pub fn forwarding(port: &ServicePort) -> Result<(Protocol, u16), Reason> {
    let (number, name) = (port.port, &port.protocol);
    let protocol = port.carried().ok_or_else(|| {
        Reason::new(format_args!("port {number} is {name}"), [name, &format!("port {number}")])
    })?;
    let node_port = port.node_port.ok_or_else(|| {
        Reason::new(format_args!("port {number} has no node port"), ["node port", "nodeport"])
            .stopping([Port { number, protocol }])
    })?;
    Ok((protocol, node_port))
}

/// For a provider that reaches the nodes, or clients, only over IPv4.
pub fn lack_of_ipv4(service: &Service) -> Option<Reason> {
    let reason = Reason::new("it has only IPv6", ["ipFamil", "IPv6", "IPv4"]);
    (!service.has_ipv4()).then(|| reason.stopping_everything())
}

/// Something that a Service asks for and that no controller could give it.
pub struct Trouble {
    pub service: Arc<Service>,
    pub reason: Reason,
    pub cause: Cause,
}

#[derive(Clone, Copy)]
pub enum Cause {
    /// The Service alone is enough to tell.
    Service,
    /// Nodes or the cloud play a part.
    World,
}

impl Trouble {
    /// Whether a Warning from after the cause names it.
    pub fn is_told(&self, view: &View) -> bool {
        let uid = &self.service.metadata.uid;
        let caused = match self.cause {
            Cause::Service => view.service_edited(uid),
            Cause::World => view.service_edited(uid).max(view.world_edited),
        };
        view.warnings(uid).iter().any(|warning| warning.seq > caused && self.reason.is_named_in(warning))
    }
}

/// By UID.
pub type Troubles<'a> = BTreeMap<&'a str, Vec<&'a Trouble>>;

pub fn by_service(troubles: &[Trouble]) -> Troubles<'_> {
    let mut grouped = Troubles::new();
    troubles
        .iter()
        .for_each(|trouble| grouped.entry(&trouble.service.metadata.uid).or_default().push(trouble));
    grouped
}

/// Of one Service's troubles, one has to be told. A controller may stop at the first that it meets.
pub fn check_told(view: &View, troubles: &[&Trouble]) -> Result<(), Violation> {
    let owed = troubles.iter().find(|trouble| !trouble.reason.is_optional);
    let is_told = |trouble: &&Trouble| !trouble.reason.is_optional && trouble.is_told(view);
    let Some(Trouble { service, reason, .. }) = owed.filter(|_| !troubles.iter().any(is_told)) else {
        return Ok(());
    };
    let found = match view.warnings(&service.metadata.uid) {
        [] => "no Warning with its UID".into(),
        all if all.iter().any(|warning| reason.is_named_in(warning)) => {
            "only a Warning from before that".into()
        }
        [.., last] => format!("no Warning names {}; the last is `{}`", listed(&reason.clues), last.text),
    };
    let expected = format!("a Warning Event on service {}, because {}", service.name(), reason.text);
    Err(Violation::new(EXPLAINED, expected, found).about(&service.metadata.name))
}

/// Each Warning since things last settled is about a trouble, or about something that has passed.
pub fn check_true(
    view: &View,
    service: &Service,
    troubles: &[&Trouble],
    idle_settings: Vec<String>,
    is_hindered: bool,
) -> Result<Option<Exemption>, Violation> {
    let (recent, uid) = (&view.recent, &service.metadata.uid);
    let side_effects = side_effects(view, service, idle_settings);
    let mut unfounded = view.warnings(uid).iter().filter(|warning| {
        warning.seq > recent.since
            && !troubles.iter().any(|trouble| trouble.reason.is_named_in(warning))
            && !side_effects.is_named_in(warning)
    });
    let Some(warning) = unfounded.next_back() else { return Ok(None) };
    if is_hindered || recent.has_refusal {
        Ok(Some(Exemption::Fault))
    } else if recent.has_drift(service) {
        Ok(Some(Exemption::Drift))
    } else if warning.seq < recent.last_edit
        || recent.edits > usize::from(recent.troubled.is_empty() && !recent.has_new_service)
        || recent.is_new_and_edited(service)
    {
        // It may have been true until an edit, or of a state that the controller had yet to see the end of.
        Ok(Some(Exemption::Edited))
    } else {
        let expected = format!("each Warning on service {} has a cause", service.name());
        Err(Violation::new(EXPLAINED, expected, format!("`{}` has none", warning.text))
            .about(&service.metadata.name))
    }
}

/// What a controller may well warn of on any provider: fields that many cannot honour, and nodes in flux.
fn side_effects(view: &View, service: &Service, idle_settings: Vec<String>) -> Reason {
    let topics = [
        (!service.spec.load_balancer_ip.is_empty(), "loadBalancerIP"),
        (service.spec.session_affinity == "ClientIP", "affinity"),
        (service.requires_both_families(), "ipFamil"),
        (service.is_local(), "externalTrafficPolicy"),
        (view.recent.nodes_changed(), "node"),
    ];
    let clues = topics.into_iter().filter_map(|(applies, clue)| applies.then_some(clue.to_owned()));
    Reason::new("", clues.chain(idle_settings))
}
