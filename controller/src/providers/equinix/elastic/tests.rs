use std::sync::Arc;

use serde_json::{Value, json};
use uuid::Uuid;

use super::Observed;
use super::allocator::{Capacity, Claim, Claims};
use super::observed::Routing;
use super::request::{ASSIGNED, RESERVATION, published};
use crate::providers::equinix::api::metal::Reservation;
use crate::providers::equinix::config::{METAL, PACKET, Speaker};
use crate::providers::equinix::fixtures::{annotated, assert_decides, identity, owner, service, showing};
use crate::providers::equinix::metallb::{Pool, Pools};
use crate::providers::equinix::provider;
use crate::providers::equinix::source_ranges::MARK;
use crate::service::{Desired, Goal, OrphanMark, SOURCE_RANGES};

const ONE: &str = "192.0.2.1";
const TWO: &str = "192.0.2.2";
const RESERVE: &str = "reserve an address in metro da";
const AGAIN: &str = "then plan the rest";
const WAIT: &str = "then wait";

/// Its address ends in its number.
fn reservation(number: u8, tags: &[&str]) -> Reservation {
    let (id, address) = (Uuid::from_u128(number.into()), format!("192.0.2.{number}"));
    serde_json::from_value(json!({"id": id, "address": address, "details": METAL.details, "tags": tags}))
        .unwrap()
}

fn made(number: u8, name: &str, more: &[&str]) -> Reservation {
    reservation(number, &[&[METAL.usage_tag, &owner(name).tag(), "cluster=here"], more].concat())
}

fn naming(ip: &str) -> Value {
    json!({"spec": {"loadBalancerIP": ip}})
}

/// A Service that has been given the first reservation, and then `more`.
fn served(more: &[Value]) -> Vec<Value> {
    [&[naming(ONE), annotated(ASSIGNED, ONE), annotated(RESERVATION, Uuid::from_u128(1)), showing(ONE)], more]
        .concat()
}

/// The Service `web`, in a cluster with MetalLB that has a pool for what it shows.
struct Case {
    desired: Desired,
    observed: Observed,
}

impl Case {
    fn serve(fields: &[Value], reservations: &[Reservation]) -> Self {
        Self::new(Goal::Serve(service("web", fields)), reservations)
    }

    fn release(fields: &[Value], reservations: &[Reservation]) -> Self {
        Self::new(Goal::Release(service("web", fields)), reservations)
    }

    fn new(goal: Goal, reservations: &[Reservation]) -> Self {
        let (desired, mut claims, mut pools) =
            (Desired::for_test("web", goal, Vec::new()), Claims::default(), Vec::new());
        if let Some((web, ip)) = desired.service().and_then(|web| Some((web, published(web)?))) {
            claims.enter(&desired.owner, &Claim::new(web, Some(ip), true), true);
            let addresses = json!([format!("{ip}/32")]);
            pools.push(Pool { name: "default/web".into(), addresses, is_managed: true, is_routed: true });
        }
        let routing = Routing {
            bgp: serde_json::from_value(json!({"id": "bgp"})).unwrap(),
            capacity: Capacity {
                limit: 10,
                pools: Arc::new(Pools::Read { pools, separator: '/', unadvertised: None }),
            },
            place: Ok(("metro", "da".into())),
            metros: Some(["da".into()].into()),
            peer_failure: None,
            place_keys: ["metro".into(), "facility".into()],
        };
        let observed = Observed {
            identity: identity(),
            owner: owner("web"),
            uses_metallb: true,
            speaker: Some(Speaker::Resources { namespace: "lb".into(), shares_peers: false }),
            is_shown_by_users_pool: false,
            reservations: reservations.into(),
            missing: Vec::new(),
            in_use: Default::default(),
            claims: Arc::new(claims),
            routing: Some(routing),
        };
        Self { desired, observed }
    }

    fn with(mut self, change: impl FnOnce(&mut Self)) -> Self {
        change(&mut self);
        self
    }

    fn routing(&mut self) -> &mut Routing {
        self.observed.routing.as_mut().unwrap()
    }

    /// The Service `other` has the first reservation's address.
    fn beside(mut self, fields: &[Value]) -> Self {
        let claim = Claim::new(&service("other", fields), ONE.parse().ok(), true);
        Arc::make_mut(&mut self.observed.claims).enter(&"other".into(), &claim, true);
        self.observed.in_use.insert(Uuid::from_u128(1));
        self
    }
}

fn check<const N: usize>(table: [(&str, Case, &[&str]); N]) {
    for (name, Case { desired, observed }, expected) in table {
        assert_decides(
            name,
            &desired,
            &provider::Observed { is_direct: true, addresses: Some(observed), ..Default::default() },
            expected,
        );
    }
}

#[test]
fn a_service_gets_one_address() {
    let own = [made(1, "web", &[])];
    let take_up: &[_] =
        &["take up 192.0.2.1", r#""loadBalancerIP":"192.0.2.1""#, "MetalLB for 192.0.2.1", WAIT];
    let legacy = [reservation(1, &[PACKET.usage_tag, &owner("web").tag()])];
    let pending = [Reservation { state: "pending".into(), ..made(1, "web", &[]) }];
    check([
        ("new", Case::serve(&[], &[]), &[RESERVE, AGAIN]),
        ("after a lost reply", Case::serve(&[], &own), take_up),
        ("served", Case::serve(&served(&[]), &own), &[]),
        (
            "in a metro without Nodes",
            Case::serve(&served(&[]), &own)
                .with(|case| case.observed.reservations[0].metro.code = "ny".into()),
            &["only in the metro ny"],
        ),
        (
            "with a duplicate",
            Case::serve(&served(&[]), &[made(2, "web", &[]), made(1, "web", &[])]),
            &["release 192.0.2.2"],
        ),
        ("served by upstream", Case::serve(&[naming(ONE), showing(ONE)], &own), &[RESERVATION]),
        (
            "served by packet-ccm",
            Case::serve(&[naming(ONE), showing(ONE)], &legacy),
            &["cluster=here", RESERVATION],
        ),
        (
            "untagged by the user",
            Case::serve(&served(&[]), &[reservation(1, &[])]),
            &[ASSIGNED, "remove annotation"],
        ),
        ("unapproved", Case::serve(&[], &pending), &["needs approval"]),
        (
            "without BGP",
            Case::serve(&[], &[]).with(|case| case.routing().bgp = Default::default()),
            &["enable BGP", AGAIN],
        ),
        (
            "without MetalLB",
            Case::serve(&[], &[])
                .with(|case| case.routing().capacity.pools = Arc::new(Pools::Unusable("none".into()))),
            &["refuse: none"],
        ),
        (
            "over the quota",
            Case::serve(&[], &[])
                .with(|case| _ = case.desired.refused.insert(RESERVE.into(), "quota".into())),
            &["refuse: quota"],
        ),
        (
            "over the prefix limit",
            Case::serve(&[], &[]).beside(&[]).with(|case| case.routing().capacity.limit = 1),
            &["prefix limit of 1", "then wait"],
        ),
    ]);
}

#[test]
fn an_address_is_replaced_or_released_only_on_evidence() {
    let (own, users) = (made(1, "web", &[]), reservation(2, &[]));
    let (both, moving) = ([own.clone(), users], served(&[naming(TWO)]));
    let unrecorded = [naming(ONE), annotated(ASSIGNED, ONE), showing(ONE)];
    check([
        (
            "gone",
            Case::serve(&served(&[]), &[]).with(|case| case.observed.missing.push(own.id)),
            &[
                "needs a 404",
                r#""loadBalancerIP":null"#,
                "empty the status",
                "remove annotation",
                RESERVE,
                AGAIN,
            ],
        ),
        (
            "in no list, and with no id to ask for",
            Case::serve(&unrecorded, &[]),
            &["remove spec.loadBalancerIP"],
        ),
        ("moving to the user's", Case::serve(&moving, &both), &[ASSIGNED, "MetalLB for 192.0.2.2", WAIT]),
        (
            "once MetalLB has assigned that",
            Case::serve(&[naming(TWO), annotated(RESERVATION, own.id), showing(TWO)], &both),
            &["release 192.0.2.1", "remove annotation"],
        ),
        (
            "moving to a typo",
            Case::serve(&moving, &both[..1]),
            &[ASSIGNED, "MetalLB for 192.0.2.2", "stays reserved", WAIT],
        ),
        ("invalid", Case::serve(&served(&[naming("x")]), &both[..1]), &["refuse: spec.loadBalancerIP"]),
    ]);
}

#[test]
fn what_is_anothers_is_shared_only_as_metallb_allows() {
    let (theirs, key) = ([made(1, "other", &[])], annotated("metallb.io/allow-shared-ip", "k"));
    let dns = json!({"spec": {"ports": [{"protocol": "UDP", "port": 53}]}});
    let keyed = [naming(ONE), key.clone()];
    let elsewhere = [reservation(1, &[METAL.usage_tag, &owner("other").tag(), "cluster=elsewhere"])];
    check([
        ("no key", Case::serve(&[naming(ONE)], &theirs).beside(&[]), &["allow-shared-ip", "then wait"]),
        ("one port", Case::serve(&keyed, &theirs).beside(&keyed), &["port 80/TCP", "then wait"]),
        (
            "shared",
            Case::serve(&keyed, &theirs).beside(&[key, dns]),
            &["take up", RESERVATION, "MetalLB", WAIT],
        ),
        (
            "a restored copy",
            Case::serve(&served(&[])[..3], &theirs).beside(&[]),
            &[r#""loadBalancerIP":null"#, "remove annotation", RESERVE, AGAIN],
        ),
        (
            "another cluster's",
            Case::serve(&[naming(ONE)], &elsewhere),
            &["take the tag cluster=elsewhere off"],
        ),
    ]);
}

#[test]
fn the_speakers_own_annotations_are_followed() {
    let (own, asks) = ([made(1, "web", &[])], annotated("metallb.io/address-pool", "office"));
    let office = |case: &mut Case| {
        let pool = Pool {
            name: "office".into(),
            addresses: json!(["192.0.2.2/31"]),
            is_managed: false,
            is_routed: true,
        };
        case.routing().capacity.pools =
            Arc::new(Pools::Read { pools: vec![pool], separator: '/', unadvertised: None });
    };
    let moved = [asks.clone(), showing(TWO), annotated(RESERVATION, own[0].id)];
    let kube_vip = [naming("192.0.2.9"), annotated("kube-vip.io/loadbalancerIPs", TWO)];
    check([
        ("a user's pool", Case::serve(&moved[..1], &[]).with(office), &[]),
        ("one that is missing", Case::serve(&moved[..1], &[]), &["no such pool"]),
        (
            "leaving ours",
            Case::serve(&served(&[asks]), &own).with(office),
            &[r#"IP":null"#, "empty the status"],
        ),
        (
            "once MetalLB serves",
            Case::serve(&moved, &own).with(office),
            &["release 192.0.2.1", "remove annotation"],
        ),
        (
            "kube-vip's address",
            Case::serve(&kube_vip, &[reservation(2, &[])]).with(|case| {
                (case.observed.uses_metallb, case.observed.speaker) = (false, Some(Speaker::KubeVip))
            }),
            &[r#""ip":"192.0.2.2","ports":[{"port":80"#],
        ),
    ]);
}

#[test]
fn metallb_is_left_to_write_the_status_unless_it_would_only_keep_one() {
    let (own, dual) = ([made(1, "web", &[])], json!({"spec": {"ipFamilies": ["IPv4", "IPv6"]}}));
    let unassigned = |more: &[Value], seconds, was_seeded: bool| {
        let fields = [&served(&[])[..3], more].concat();
        Case::serve(&served(&[]), &own).with(|case| {
            case.desired.goal = Goal::Serve(service("web", &fields));
            case.desired.waited = std::time::Duration::from_secs(seconds);
            Arc::make_mut(&mut case.observed.claims)
                .set_seeded(&"web".into(), was_seeded.then_some(case.desired.now));
        })
    };
    check([
        ("for a moment", unassigned(&[], 5, false), &["take up", WAIT]),
        ("for long", unassigned(&[], 30, false), &["take up", "refuse: MetalLB has not assigned"]),
        (
            "with two families",
            unassigned(std::slice::from_ref(&dual), 5, false),
            &["take up", "for MetalLB to keep", WAIT],
        ),
        ("undone", unassigned(&[dual], 30, true), &["take up", "refuse: MetalLB has not assigned"]),
    ]);
}

#[test]
fn a_restriction_is_in_force_before_anything_is_announced() {
    let (own, office) = ([made(1, "web", &[])], "198.51.100.0/24");
    let field = |ranges: &[&str]| json!({"spec": {"loadBalancerSourceRanges": ranges}});
    let (asks, misspelt) = (annotated(SOURCE_RANGES, office), annotated(&SOURCE_RANGES[1..], office));
    let with = |more: &[Value]| Case::serve(&served(more), &own);
    check([
        (
            "new",
            Case::serve(&[annotated(SOURCE_RANGES, office)], &[]),
            &[r#"/32","198.51.100.0/24"]"#, AGAIN],
        ),
        ("copied", with(&[asks.clone(), field(&[MARK, office])]), &[]),
        ("misspelt", with(&[misspelt]), &[r#"Ranges":["0.108.98.115/32"]"#, "the ports are closed", AGAIN]),
        ("lifted", with(&[field(&[MARK, office])]), &[r#"Ranges":null"#, AGAIN]),
        ("moved into the field by the user", with(&[field(&[office])]), &[]),
        ("outranked by the user's field", with(&[asks, field(&["10.0.0.0/8"])]), &[]),
        (
            "for IPv6 alone",
            with(&[field(&["2001:db8::/32"])]),
            &[r#"["2001:db8::/32","0.108"#, "admits nobody", AGAIN],
        ),
    ]);
}

#[test]
fn a_reservation_goes_with_its_last_user_or_after_its_grace() {
    let (own, named) = ([made(1, "web", &[])], [naming(ONE), showing(ONE)]);
    let gone = [r#""loadBalancerIP":null"#, "empty the status", "withdraw 192.0.2.1", "release 192.0.2.1"];
    let mark = OrphanMark::Since(jiff::Timestamp::UNIX_EPOCH);
    let marked = [made(1, "web", &["lbsim-orphaned=1970-01-01T00:00:00Z"])];
    let prepared = [Reservation { details: String::new(), ..made(1, "web", &[]) }];
    check([
        ("deleted", Case::release(&served(&[]), &own), &gone),
        ("still shared", Case::release(&served(&[]), &own).beside(&[]), &gone[..3]),
        ("the last to share", Case::release(&named, &[made(1, "other", &[])]), &gone),
        ("the user's", Case::release(&named, &[reservation(1, &[])]), &["empty the status", "withdraw"]),
        (
            "in a user's pool",
            Case::release(&named, &[]).with(|case| case.observed.is_shown_by_users_pool = true),
            &["withdraw"],
        ),
        ("an orphan", Case::new(Goal::Keep(Some(mark)), &own), &["lbsim-orphaned=1970"]),
        ("a marked orphan", Case::new(Goal::Keep(Some(mark)), &marked), &[]),
        ("adopted", Case::serve(&served(&[]), &marked), &["tag 192.0.2.1"]),
        ("past its grace", Case::new(Goal::Collect, &marked), &["release 192.0.2.1"]),
        ("tagged in advance", Case::new(Goal::Collect, &prepared), &[]),
    ]);
}
