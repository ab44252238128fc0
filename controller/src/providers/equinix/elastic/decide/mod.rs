//! Decides which address a Service gets.

mod release;
mod status;

use std::collections::BTreeSet;
use std::net::Ipv4Addr;

use serde_json::json;
use uuid::Uuid;

use self::release::{left_behind, store_mark};
use super::allocator::{Claim, Verdict};
use super::observed::Routing;
use super::request::{self, ASSIGNED, RESERVATION, RequestedAddress, is_assigned, published};
use super::{Action, Observed, State};
use crate::providers::equinix::api::metal::Reservation;
use crate::providers::equinix::config::Speaker;
use crate::providers::equinix::metallb::Pools;
use crate::providers::equinix::provider::{Plan, Resource};
use crate::providers::equinix::{adopt, tags};
use crate::runtime::events::Event;
use crate::service::{Desired, Goal, Next, Service, Step, ignored};

enum Choice<'a> {
    Use(Ipv4Addr, Source),
    /// The Service's reservation has no address yet.
    Await(&'a Reservation),
    Reserve,
}

/// Where an address comes from.
#[derive(Clone, Copy, PartialEq)]
enum Source {
    /// We chose it, so `loadBalancerIP` is ours to set and clear.
    Ours,
    /// We chose it, but its reservation is not this cluster's now, so it becomes the user's.
    Disowned,
    User,
}

pub fn decide(desired: &Desired, observed: &Observed, state: State, plan: &mut Plan) {
    plan.shares_status = observed.uses_metallb || observed.speaker == Some(Speaker::KubeVip);
    let is_known = |id: &&Uuid| observed.claims.releasing.contains(id);
    plan.presumed_gone
        .extend(observed.missing.iter().filter(|id| !is_known(id)).map(|id| Resource::Reservation(*id)));
    match (&desired.goal, &observed.routing) {
        (Goal::Serve(service), Some(routing)) => {
            plan.next = Decision { desired, observed, state, service, plan }.serve(routing);
        }
        (Goal::Serve(_), None) => {}
        (Goal::Release(service), _) => Decision { desired, observed, state, service, plan }.release(),
        (Goal::Keep(mark), _) => {
            let left = left_behind(desired, observed, plan);
            mark.iter().for_each(|mark| left.iter().for_each(|orphan| store_mark(orphan, mark, plan)));
        }
        (Goal::Collect, _) => {
            for orphan in left_behind(desired, observed, plan) {
                plan.act(Action::Release(orphan.clone()).into());
            }
        }
    }
}

fn without_mark(reservation: &Reservation) -> Vec<String> {
    reservation.tags.iter().filter(|tag| tags::orphan_mark(tag).is_none()).cloned().collect()
}

struct Decision<'a, 'p> {
    desired: &'a Desired,
    observed: &'a Observed,
    state: State,
    service: &'a Service,
    plan: &'p mut Plan,
}

impl<'a> Decision<'a, '_> {
    fn act(&mut self, action: Action) {
        self.plan.act(action.into());
    }

    fn serve(&mut self, routing: &Routing) -> Next {
        if !routing.bgp.is_enabled() {
            self.act(Action::EnableBgp);
            return Next::Again;
        }
        self.warn_of_routing(routing);
        let pool = request::foreign_pool(self.service).filter(|_| self.observed.uses_metallb);
        if let Some((key, pool)) = pool
            && let Ok(RequestedAddress::Any | RequestedAddress::Assigned(_)) =
                RequestedAddress::of(self.service, true)
        {
            return self.leave_to_metallb(routing, key, pool);
        }
        let choice = self.unfit_families().map_or_else(|| self.choose(), Err);
        let pools = &*routing.capacity.pools;
        let choice = choice.and_then(|choice| match (choice, pool, pools) {
            (Choice::Use(ip, _), Some((key, name)), Pools::Read { .. })
                if !pools.named(name).is_some_and(|is_in_pool| is_in_pool(ip)) =>
            {
                Err(format!("{key} is {name:?}, and MetalLB has no such pool with {ip}"))
            }
            (choice, ..) => Ok(choice),
        });
        match choice {
            Ok(Choice::Use(ip, source)) => self.use_address(routing, ip, source),
            Ok(Choice::Reserve) => self.reserve(routing),
            Ok(Choice::Await(reservation)) => {
                self.vacate();
                self.release_unused(None);
                Next::Refuse(format!(
                    "the IP reservation {} has no address: its state is {:?}, and it needs approval",
                    reservation.id, reservation.state
                ))
            }
            Err(why) => {
                self.keep_serving(routing);
                // What no Elastic IP suits, a pool of the user's may.
                let is_served = self.observed.uses_metallb
                    && self.unfit_families().is_some()
                    && !self.service.ingress().is_empty()
                    && published(self.service).is_none_or(|ip| self.is_in_users_pool(ip));
                if is_served { Next::Done } else { Next::Refuse(why) }
            }
        }
    }

    fn warn_of_routing(&mut self, routing: &Routing) {
        if routing.bgp.awaits_review() {
            self.plan.warn(
                "the project's BGP awaits Equinix's review, and until then no Node can announce an address",
            );
        }
        if routing.metros.as_ref().is_some_and(BTreeSet::is_empty) {
            self.plan.warn("no Node is eligible to peer over BGP, so none announces the address");
        }
        if let Some(why) = &routing.peer_failure {
            self.plan.warn(&format!("MetalLB's peers are incomplete: {why}"));
        }
    }

    /// The error is why the Service cannot have what it asks for.
    fn choose(&self) -> Result<Choice<'a>, String> {
        let Self { observed, service, .. } = *self;
        let requested = RequestedAddress::of(service, observed.uses_metallb)?;
        let Some(ip) = requested.address() else { return Ok(self.pick()) };
        let is_assigned = matches!(requested, RequestedAddress::Assigned(_));
        let Some(reservation) = observed.containing(ip) else {
            return Ok(match is_assigned {
                true if self.is_proven_gone() => self.pick(),
                true => Choice::Use(ip, Source::Ours),
                false => Choice::Use(ip, Source::User),
            });
        };
        if self.is_control_planes(reservation, ip) {
            return Err(format!(
                "the address {ip} in spec.loadBalancerIP or its annotation is the control plane's"
            ));
        }
        let is_for_another = tags::made_for(reservation).is_some_and(|owner| owner != observed.owner);
        let is_usable = observed.is_usable(reservation);
        Ok(match requested {
            // It is on its way out, or this Service is a copy of the one that has it.
            _ if is_assigned && (!is_usable || is_for_another) => self.pick(),
            // We wrote it, or upstream did.
            RequestedAddress::Assigned(_) | RequestedAddress::Named(_)
                if is_usable && self.is_own(reservation) =>
            {
                Choice::Use(ip, Source::Ours)
            }
            _ if is_assigned => Choice::Use(ip, Source::Disowned),
            _ => match observed.identity.other_cluster(reservation) {
                Some(tag) if is_for_another && published(service) != Some(ip) => {
                    return Err(format!(
                        "{ip} is reserved for a Service of another cluster: to use it here, take the tag {tag} off it"
                    ));
                }
                _ => Choice::Use(ip, Source::User),
            },
        })
    }

    /// The reservation that the Service had, else one of its own that no other Service uses.
    fn pick(&self) -> Choice<'a> {
        let own = || self.usable().filter(|reservation| self.is_own(reservation));
        let mut held = request::held(self.service).chain(self.observed.claims.address(&self.desired.owner));
        let free = own().filter(|reservation| !self.observed.in_use.contains(&reservation.id));
        let free =
            free.filter(|reservation| reservation.ip().is_some()).min_by_key(|it| !self.is_on_record(it));
        match held
            .find(|ip| own().any(|reservation| reservation.contains(*ip)))
            .or(free.and_then(Reservation::ip))
        {
            Some(ip) => Choice::Use(ip, Source::Ours),
            None => {
                own().find(|reservation| reservation.ip().is_none()).map_or(Choice::Reserve, Choice::Await)
            }
        }
    }

    fn use_address(&mut self, routing: &Routing, ip: Ipv4Addr, source: Source) -> Next {
        let Self { observed, service, .. } = *self;
        let (reservation, is_shown) = (observed.containing(ip), published(service) == Some(ip));
        let was_claimed = observed.claims.address(&self.desired.owner) == Some(ip);
        let claim = Claim::new(service, Some(ip), source == Source::Ours);
        if let Err(next) = self.claim(routing, &claim) {
            match source {
                // Beside the user's annotation, a `loadBalancerIP` of ours would make MetalLB refuse the Service.
                Source::User if is_assigned(service) => self.give_up_address(),
                // Up to 0.12, MetalLB refuses a configuration without the pool for as long as the Service has the address.
                Source::Ours if is_shown && observed.uses_metallb => self.give_up_address(),
                _ => self.step_back(routing, &claim),
            }
            self.retag();
            self.release_unused(reservation);
            return next;
        }
        if let Some(metro) = reservation.map(|it| &it.metro.code).filter(|code| routing.lacks_nodes_in(code))
        {
            self.plan.warn(&format!("{ip} works only in the metro {metro}, and no Node that peers is there"));
        }
        reservation.into_iter().for_each(|reservation| self.warn_of_place(routing, reservation));
        if reservation.is_some_and(|it| it.assignments_of(ip).next().is_some()) {
            self.plan.warn(&format!(
                "{ip} is assigned to a device, which gets its traffic whatever the Nodes announce"
            ));
        }
        let current = reservation.filter(|it| self.is_ours(it) && observed.is_usable(it));
        if let Some(current) = current.filter(|it| !is_shown && self.state != State::Holding(it.id)) {
            self.act(Action::TakeUp(current.clone()));
        }
        self.retag();
        let obstacle = routing.capacity.pools.obstacle(&service.metadata, ip);
        // What the Service had is let go only for an address that is known to work.
        let works = reservation.is_some() && obstacle.is_none() && (is_shown || !observed.uses_metallb);
        let kept = current.or_else(|| self.fallback().filter(|_| !works));
        self.record(source, Some(ip), kept);
        if reservation.is_none() {
            self.warn_unreserved(ip, source, kept);
        }
        if let Some(why) = obstacle {
            // MetalLB goes on announcing by the last configuration that it had.
            self.release_unused(reservation);
            return Next::Refuse(why);
        }
        if observed.uses_metallb && !(was_claimed && routing.capacity.pools.provide_for(ip)) {
            self.act(Action::Announce(ip));
        }
        if let Err(next) = self.show(ip) {
            self.release_unused(reservation);
            return next;
        }
        if works {
            self.release_all(|other| !other.contains(ip));
        } else {
            self.release_unused(None);
        }
        if kept.is_none() {
            self.plan.annotate(service, &[(RESERVATION, None)]);
        }
        Next::Done
    }

    /// kube-vip publishes an address whoever else has it, and kube-proxy would then send the holder's traffic astray.
    fn step_back(&mut self, routing: &Routing, claim: &Claim) {
        let verdict =
            || self.observed.claims.staying().verdict(&self.desired.owner, claim, &routing.capacity);
        if !self.observed.uses_metallb && matches!(verdict(), Verdict::Taken(_)) {
            self.plan.publish(self.service, Vec::new());
        } else {
            self.show_nothing();
        }
    }

    fn warn_of_place(&mut self, routing: &Routing, reservation: &Reservation) {
        let (key, metro) = (&routing.place_keys[0], &reservation.metro.code);
        let asked = self.service.metadata.annotation(key).unwrap_or_default();
        if !asked.is_empty() && !metro.is_empty() && !asked.eq_ignore_ascii_case(metro) {
            self.plan.warn(&ignored::annotation(key, &format!("the address is in {metro}, and cannot move")));
        }
        let (key, facility) = (&routing.place_keys[1], &reservation.facility.code);
        let wanted = self.service.metadata.annotation(key).unwrap_or_default();
        if !wanted.is_empty() && !wanted.eq_ignore_ascii_case(facility) {
            self.plan.warn(&ignored::annotation(key, "the address was not reserved by it, and cannot move"));
        }
    }

    /// MetalLB picks an address from the user's pool and publishes it. It would refuse one of ours.
    fn leave_to_metallb(&mut self, routing: &Routing, key: &str, pool: &str) -> Next {
        let service = self.service;
        let Some(is_in_pool) = routing.capacity.pools.named(pool) else {
            self.keep_serving(routing);
            return Next::Refuse(match &*routing.capacity.pools {
                Pools::Unusable(why) => why.clone(),
                _ => format!("{key} is {pool:?}, and MetalLB has no such pool"),
            });
        };
        let is_ours = |ip| self.observed.containing(ip).is_some_and(|reservation| self.is_own(reservation));
        match published(service).filter(|ip| is_in_pool(*ip)) {
            Some(ip) if is_ours(ip) => return self.use_address(routing, ip, Source::Ours),
            Some(ip) => {
                // The claim gives the Nodes their peers.
                let waiting = self.claim(routing, &Claim::new(service, Some(ip), false)).err();
                self.record(Source::User, None, None);
                self.release_all(|other| !other.contains(ip));
                self.plan.annotate(service, &[(RESERVATION, None)]);
                return waiting.unwrap_or_default();
            }
            None => self.vacate(),
        }
        self.release_unused(None);
        Next::Done
    }

    fn warn_unreserved(&mut self, ip: Ipv4Addr, source: Source, kept: Option<&Reservation>) {
        let remedy = match kept {
            _ if source == Source::Ours => "; for a new address, remove spec.loadBalancerIP".into(),
            Some(kept) => format!("; {kept} stays reserved, unless you release it"),
            None => String::new(),
        };
        let message =
            format!("{ip} is in no IP reservation of the project, so only global BGP would route it{remedy}");
        self.plan.warnings.push(Event::warning("AddressNotReserved", &message));
    }

    fn reserve(&mut self, routing: &Routing) -> Next {
        let place = match (&routing.place, &*routing.capacity.pools) {
            (Err(why), _) | (_, Pools::Unusable(why)) => {
                self.vacate();
                self.release_unused(None);
                return Next::Refuse(why.clone());
            }
            (Ok(place), _) => place.clone(),
        };
        let reserve =
            Action::Reserve { place, tags: adopt::new_tags(&self.observed.identity, &self.service.metadata) };
        if let Some(why) = self.desired.refusal(&reserve) {
            self.vacate();
            // A reservation that the Service has given up may be what fills the quota.
            return match self.release_all(|_| true) {
                true => Next::Wait(self.desired.next_poll(self.desired.now)),
                false => Next::Refuse(why.into()),
            };
        }
        self.give_up_address();
        if let Err(next) = self.claim(routing, &Claim::new(self.service, None, true)) {
            self.release_all(|_| true);
            return next;
        }
        self.act(reserve);
        Next::Again
    }

    /// An invalid Service keeps the address that it shows, so a pool that went missing comes back for it too.
    fn keep_serving(&mut self, routing: &Routing) {
        let Self { observed, service, .. } = *self;
        let is_held = |ip: &Ipv4Addr| match observed.containing(*ip) {
            Some(reservation) => observed.is_usable(reservation) && !self.is_control_planes(reservation, *ip),
            None => service.metadata.annotation(ASSIGNED).is_none() || !self.is_proven_gone(),
        };
        match published(service).filter(is_held) {
            Some(ip) => {
                let was_claimed = observed.claims.address(&self.desired.owner) == Some(ip);
                let is_chosen = observed.containing(ip).is_some_and(|reservation| self.is_own(reservation));
                let pools = &routing.capacity.pools;
                let claim = Claim::new(service, Some(ip), is_chosen);
                if self.claim(routing, &claim).is_err() {
                    self.step_back(routing, &claim);
                } else if observed.uses_metallb
                    && !(was_claimed && pools.provide_for(ip))
                    && pools.obstacle(&service.metadata, ip).is_none()
                {
                    self.act(Action::Announce(ip));
                }
            }
            None => self.vacate(),
        }
        self.retag();
        self.release_unused(None);
    }

    /// The error is what follows if the claim has to wait. That costs no request.
    fn claim(&mut self, Routing { capacity, .. }: &Routing, claim: &Claim) -> Result<(), Next> {
        let (claims, uid) = (&self.observed.claims, &self.desired.owner);
        let verdict = claims.verdict(uid, claim, capacity);
        if !claims.has(uid, claim, verdict == Verdict::Granted) {
            self.act(Action::Claim(claim.clone(), capacity.clone(), verdict.clone()));
        }
        match verdict {
            Verdict::Granted => return Ok(()),
            Verdict::Taken(why) => self.plan.warn(&why),
            Verdict::Full => self.plan.warn(&format!(
                "waiting for a free address: the project's BGP prefix limit of {} is reached, and one more would break peering",
                capacity.limit
            )),
        }
        Err(Next::Wait(self.desired.next_poll(self.desired.now)))
    }

    fn leave(&mut self) {
        if self.observed.claims.contains(&self.desired.owner) {
            self.act(Action::Leave);
        }
    }

    fn vacate(&mut self) {
        self.give_up_address();
        self.leave();
    }

    /// Takes the address out of the status, and out of the spec if we put it there.
    fn give_up_address(&mut self) {
        self.show_nothing();
        let kept = self.observed.reservations.iter().find(|it| self.is_on_record(it) && self.may_release(it));
        self.record(Source::User, None, kept);
        self.withdraw();
        if kept.is_none() {
            self.plan.annotate(self.service, &[(RESERVATION, None)]);
        }
    }

    /// Writes the address that we chose into `loadBalancerIP`, or takes back the one we wrote. The id of `reservation`
    /// goes on record with it.
    fn record(&mut self, source: Source, ip: Option<Ipv4Addr>, reservation: Option<&Reservation>) {
        let (service, mut patch) = (self.service, json!({}));
        let chosen = ip.filter(|_| source == Source::Ours).map(|ip| ip.to_string());
        if service.metadata.annotation(ASSIGNED) != chosen.as_deref() {
            patch["metadata"]["annotations"][ASSIGNED] = json!(chosen);
        }
        let is_ours_to_set = chosen.is_some() || is_assigned(service) && source == Source::User;
        if is_ours_to_set && service.spec.load_balancer_ip != chosen.as_deref().unwrap_or_default() {
            patch["spec"]["loadBalancerIP"] = json!(chosen);
        }
        let id = reservation.map(|reservation| reservation.id);
        if id.is_some() && id != request::recorded(service) {
            patch["metadata"]["annotations"][RESERVATION] = json!(id);
        }
        let state = id.map_or(State::Idle, State::Holding);
        if state != self.state {
            self.act(Action::Enter(state));
        }
        if patch != json!({}) {
            self.plan.steps.push(Step::Patch(patch));
        }
    }

    /// Adopts what is the Service's, and takes the orphan's mark off what it uses.
    fn retag(&mut self) {
        for reservation in self.usable().filter(|it| self.is_ours(it)).collect::<Vec<_>>() {
            let tags = self.tags_for(reservation);
            if tags != reservation.tags {
                self.act(Action::Retag(reservation.clone(), tags));
            }
        }
    }

    fn tags_for(&self, reservation: &Reservation) -> Vec<String> {
        let requested = RequestedAddress::of(self.service, self.observed.uses_metallb);
        match requested {
            _ if self.is_own(reservation) => {
                adopt::tags_for(&self.observed.identity, reservation, &self.service.metadata)
            }
            Ok(RequestedAddress::Named(ip) | RequestedAddress::Annotated(ip)) if reservation.contains(ip) => {
                without_mark(reservation)
            }
            _ => reservation.tags.clone(),
        }
    }

    fn usable(&self) -> impl Iterator<Item = &'a Reservation> + use<'a> {
        let observed = self.observed;
        observed.reservations.iter().filter(|reservation| observed.is_usable(reservation))
    }

    /// Whether it is this controller's, for this Service.
    fn is_own(&self, reservation: &Reservation) -> bool {
        let Observed { identity, owner, .. } = self.observed;
        identity.owner(reservation).as_ref() == Some(owner)
            || adopt::is_adoptable(identity, reservation, &self.service.metadata)
    }

    /// Whether it is this controller's, for any Service.
    fn is_ours(&self, reservation: &Reservation) -> bool {
        self.observed.identity.owner(reservation).is_some() || self.is_own(reservation)
    }

    fn is_on_record(&self, reservation: &Reservation) -> bool {
        [request::recorded(self.service), self.state.reservation()].contains(&Some(reservation.id))
    }

    /// Whether the API has said of the Service's reservation that it is gone.
    fn is_proven_gone(&self) -> bool {
        let recorded = request::recorded(self.service).or(self.state.reservation());
        recorded.is_some_and(|id| self.observed.missing.contains(&id))
    }

    fn is_control_planes(&self, reservation: &Reservation, ip: Ipv4Addr) -> bool {
        self.observed.identity.is_control_planes(reservation) && reservation.ip() == Some(ip)
    }
}
