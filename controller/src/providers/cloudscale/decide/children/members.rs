//! The members of one pool.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::net::{IpAddr, SocketAddr};

use super::{
    Action, Backend, Collection, Health, Member, Planner, PoolRef, Port, Situation, Subject, Target,
};
use crate::providers::cloudscale::action::NewMember;

/// Whether the member has the right node port and the wrong monitor port, which no PATCH can change.
pub(super) fn is_outdated(member: &Member, port: &Port) -> bool {
    member.protocol_port == port.node_port
        && member.monitor_port.unwrap_or(member.protocol_port) != port.monitor_port
}

impl Situation<'_> {
    /// The addresses of the members that may stay.
    fn addresses<'b>(&self, backends: impl Iterator<Item = &'b Backend>) -> Vec<Target> {
        let members = backends.flat_map(|backend| &backend.members);
        let members =
            members.filter(|one| self.is_live(one.uuid) && self.targets.alive.contains(&one.address));
        let subnets: BTreeMap<_, _> = members.map(|member| (member.address, member.subnet.uuid)).collect();
        subnets.into_iter().map(|(address, subnet)| Target { address, subnet }).collect()
    }

    /// Whether none of these members can take traffic yet, but one soon may. The others carry it until then.
    fn is_warming_up(&self, backend: &Backend, mut health: impl Iterator<Item = Health> + Clone) -> bool {
        self.patient
            && backend.monitor.is_some()
            && health.clone().all(|one| matches!(one, Health::Undecided | Health::Down))
            && health.any(|one| one == Health::Undecided)
    }
}

impl<'a> Planner<'a> {
    pub(super) fn targets_for(&self, port: &Port, own: Option<&Backend>) -> Cow<'a, [Target]> {
        let situation = self.situation;
        match (&situation.targets.wanted, own.filter(|own| self.serves(own, port))) {
            (Some(targets), _) => Cow::Borrowed(targets),
            (None, Some(established)) => situation.addresses([established].into_iter()).into(),
            // A pool that is still being built takes over the addresses of the others.
            (None, None) => self
                .every_address
                .get_or_init(|| situation.addresses(situation.live_backends()))
                .clone()
                .into(),
        }
    }

    /// Adds before it removes. Returns whether every wanted member then exists as it should.
    pub(super) fn members(&mut self, port: &Port, pool: &PoolRef, backend: Option<&Backend>) -> bool {
        let situation = self.situation;
        let targets = self.targets_for(port, backend);
        let Some(backend) = backend else {
            targets.iter().for_each(|target| _ = self.create_member(port, pool, target));
            return true;
        };
        let key = |member: &Member| (member.address, member.protocol_port);
        let mut unmatched: BTreeMap<_, _> =
            backend.members.iter().map(|member| (key(member), member)).collect();
        // `current` has the health of each member that is as wanted, or is about to be.
        let (mut current, mut outdated, mut lingering, mut refused) = (Vec::new(), Vec::new(), 0, 0);
        for target in targets.iter() {
            match unmatched.remove(&(target.address, port.node_port)) {
                None if self.create_member(port, pool, target) => current.push(Health::Undecided),
                None => refused += 1,
                Some(member) if !situation.is_live(member.uuid) => lingering += 1,
                Some(member) if is_outdated(member, port) || member.subnet.uuid != target.subnet => {
                    outdated.push(member)
                }
                Some(member) => {
                    current.push(member.monitor_status);
                    self.set(|| subject(backend, member), "enabled", member.enabled, true);
                    self.set(
                        || subject(backend, member),
                        "name",
                        member.name.as_str(),
                        &name(member.address, port),
                    );
                }
            }
        }
        let others = unmatched.into_values().filter(|member| situation.is_live(member.uuid));
        let (others, strays): (Vec<_>, Vec<_>) =
            others.partition(|one| situation.targets.alive.contains(&one.address));
        strays.into_iter().for_each(|member| self.delete_member(backend, member));
        // What is left is all that can serve, and might not be made again.
        if current.is_empty() && refused > 0 && refused >= outdated.len() {
            self.changes.has_dead_port = true;
            self.changes.waiting |= lingering > 0;
            return lingering == 0 && outdated.is_empty();
        }
        // An outdated member must vanish before it can be made again, so they go in two halves.
        let batch = match current.len() {
            0 if lingering > 0 => 0,
            0 => outdated.len().div_ceil(2),
            _ if situation.is_warming_up(backend, current.iter().copied()) => 0,
            _ => outdated.len(),
        };
        let staying = outdated.iter().skip(batch).map(|member| member.monitor_status);
        let awaits_successor = situation.is_warming_up(backend, current.iter().copied().chain(staying))
            || situation.patient && current.is_empty() && lingering > 0;
        let (held, unwanted): (Vec<_>, Vec<_>) =
            others.into_iter().partition(|one| awaits_successor && one.protocol_port == port.node_port);
        let unwanted = unwanted.into_iter().chain(outdated.iter().copied().take(batch));
        unwanted.for_each(|member| self.delete_member(backend, member));
        let replacing = lingering > 0 || !outdated.is_empty();
        self.changes.waiting |= replacing || !held.is_empty();
        !replacing
    }

    fn create_member(&mut self, port: &Port, pool: &PoolRef, target: &Target) -> bool {
        let member = NewMember {
            name: name(target.address, port),
            address: target.address,
            subnet: target.subnet,
            protocol_port: port.node_port,
            monitor_port: port.monitor_port,
        };
        self.act(Action::CreateMember(pool.clone(), member))
    }

    fn delete_member(&mut self, backend: &Backend, member: &Member) {
        self.act(Action::Delete(subject(backend, member)));
    }
}

fn name(address: IpAddr, port: &Port) -> String {
    SocketAddr::new(address, port.node_port).to_string()
}

fn subject(Backend { pool, .. }: &Backend, member: &Member) -> Subject {
    let label = format!("{} in {}", member.name, pool.name);
    Subject { collection: Collection::Members(pool.uuid), id: member.uuid, label }
}
