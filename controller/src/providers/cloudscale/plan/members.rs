//! The members of one pool.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::net::{IpAddr, SocketAddr};

use super::{Action, Backend, Collection, Member, Planner, Port, Situation, Subject, Targets, pool_ref};
use crate::providers::cloudscale::action::NewMember;
use crate::providers::cloudscale::targets::Target;
use crate::providers::cloudscale::wire::Health;

/// Whether the member has the right node port and the wrong monitor port, which no PATCH can change.
pub(super) fn is_outdated(member: &Member, port: &Port) -> bool {
    member.protocol_port == port.node_port
        && member.monitor_port.unwrap_or(member.protocol_port) != port.monitor_port
}

impl Situation<'_> {
    pub(super) fn targets_for(&self, port: &Port, own: Option<&Backend>) -> Cow<'_, [Target]> {
        if let Targets::Exactly(targets) = self.targets {
            return Cow::Borrowed(targets);
        }
        // A pool that is still being built takes over the addresses of the others.
        let established = own.filter(|own| self.serves(own, port));
        let sources =
            self.live_backends().filter(|one| established.is_none_or(|own| own.pool.uuid == one.pool.uuid));
        let members = sources.flat_map(|backend| &backend.members).filter(|member| self.is_live(member.uuid));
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

impl Planner<'_> {
    /// Adds before it removes. Returns whether every wanted member then exists as it should.
    pub(super) fn members(&mut self, port: &Port, backend: Option<&Backend>) -> bool {
        let situation = self.situation;
        let targets = situation.targets_for(port, backend);
        let Some(backend) = backend else {
            targets.iter().for_each(|target| self.create_member(port, None, target));
            return true;
        };
        let key = |member: &Member| (member.address, member.protocol_port);
        let mut unmatched: BTreeMap<_, _> =
            backend.members.iter().map(|member| (key(member), member)).collect();
        // `current` has the health of each member that is as wanted, or is about to be.
        let (mut current, mut outdated, mut lingering, mut refused) = (Vec::new(), Vec::new(), 0, 0);
        for target in targets.iter() {
            match unmatched.remove(&(target.address, port.node_port)) {
                None if situation.refused => refused += 1,
                None => {
                    self.create_member(port, Some(backend), target);
                    current.push(Health::Undecided);
                }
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
        // What is left is all that can serve, and might not be made again.
        if current.is_empty() && refused > 0 && refused >= outdated.len() {
            self.plan.waiting |= lingering > 0;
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
        let warming_up = situation.is_warming_up(backend, current.iter().copied().chain(staying));
        let others = unmatched.into_values().filter(|member| situation.is_live(member.uuid));
        let (held, unwanted): (Vec<_>, Vec<_>) =
            others.partition(|one| warming_up && one.protocol_port == port.node_port);
        unwanted
            .into_iter()
            .chain(outdated.iter().copied().take(batch))
            .for_each(|member| self.delete(subject(backend, member)));
        let replacing = lingering > 0 || !outdated.is_empty();
        self.plan.waiting |= replacing || !held.is_empty();
        !replacing
    }

    fn create_member(&mut self, port: &Port, backend: Option<&Backend>, target: &Target) {
        let member = NewMember {
            name: name(target.address, port),
            address: target.address,
            subnet: target.subnet,
            protocol_port: port.node_port,
            monitor_port: port.monitor_port,
        };
        self.plan.actions.push(Action::CreateMember(pool_ref(backend), member));
    }
}

fn name(address: IpAddr, port: &Port) -> String {
    SocketAddr::new(address, port.node_port).to_string()
}

fn subject(backend: &Backend, member: &Member) -> Subject {
    super::subject(Collection::Members(backend.pool.uuid), member.uuid, &member.name)
}
