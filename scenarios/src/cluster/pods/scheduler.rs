//! Which node a pod gets: the filters and scores of kube-scheduler's default profile. Every node has room for it.

use std::collections::{BTreeMap, BTreeSet};

use super::pod::{Host, Pod, STATE_PREFIX};
use super::template::{PodSpec, PodTerm, Spread};
use crate::model::listed;
use crate::model::objects::{Node, Taint};

/// The topologies over which the pods of one controller are spread by default, each with its skew.
const DEFAULT_SPREAD: [(&str, usize); 2] =
    [("kubernetes.io/hostname", 3), ("topology.kubernetes.io/zone", 5)];

/// By the value of a topology's label.
type Counts<'a> = BTreeMap<&'a str, usize>;

type Tainted<'a> = (&'a Node, Vec<Taint>);

/// The choice of a node for one pod.
pub struct Placement<'a> {
    pod: &'a Pod,
    spec: &'a PodSpec,
    nodes: Vec<Tainted<'a>>,
    /// Those that have a node, terminating ones too.
    others: Vec<(&'a Pod, &'a Node)>,
}

/// A DaemonSet's pods tolerate what Kubernetes itself says of a node's state.
pub fn tolerates(spec: &PodSpec, is_daemon: bool, taint: &Taint) -> bool {
    is_daemon && taint.key.starts_with(STATE_PREFIX) || spec.toleration_of(taint).is_some()
}

impl<'a> Placement<'a> {
    pub fn new(pod: &'a Pod, hosts: &'a BTreeMap<String, Host>, pods: &'a [Pod]) -> Self {
        let only =
            pod.meant_for.as_ref().or(Some(&pod.template.spec.node_name).filter(|name| !name.is_empty()));
        let candidates = hosts.iter().filter(|(name, _)| only.is_none_or(|only| only == *name));
        let nodes = candidates.filter_map(|(_, host)| Some((host.node.as_deref()?, host.taints())));
        let placed = |other: &'a Pod| Some((other, hosts.get(other.node.as_ref()?)?.node.as_deref()?));
        let others = pods.iter().filter(|other| !other.is_gone).filter_map(placed).collect();
        Self { pod, spec: &pod.template.spec, nodes: nodes.collect(), others }
    }

    /// Of equals it takes the node with the fewest pods, then the first by name. The error is why there is none.
    pub fn choose(&self) -> Result<String, String> {
        if !self.spec.node_name.is_empty() {
            let found = self.nodes.first().map(|(node, _)| node.metadata.name.clone());
            return found.ok_or_else(|| {
                format!("there is no node {}, which its nodeName names", self.spec.node_name)
            });
        }
        if !self.spec.scheduling_gates.is_empty() {
            return Err("nothing here lifts its schedulingGates".into());
        }
        let (fitting, obstacles) = self.filter();
        let (scores, crowds) = (self.scores(&fitting), self.count("kubernetes.io/hostname", |_| true));
        let crowd = |node: &Node| count_at(&crowds, "kubernetes.io/hostname", node);
        let best = fitting.iter().zip(scores).min_by_key(|((node, _), score)| (-score, crowd(node)));
        best.map(|((node, _), _)| node.metadata.name.clone()).ok_or_else(|| {
            let obstacles =
                obstacles.iter().map(|(why, count)| format!("{why} ({count} of {})", self.nodes.len()));
            if self.nodes.is_empty() {
                "there is no node".into()
            } else {
                format!("no node fits: {}", listed(obstacles))
            }
        })
    }

    /// The nodes that fit, and how many each obstacle rules out.
    fn filter(&self) -> (Vec<&Tainted<'a>>, BTreeMap<String, usize>) {
        let (own, affinity) = (self.pod.identity(), &self.spec.affinity);
        let around = |term: &'a PodTerm| {
            (term, self.count(&term.topology_key, |other| term.matches(own, other.identity())))
        };
        let sought = Vec::from_iter(affinity.pod_affinity.required.iter().map(around));
        let shunned = Vec::from_iter(affinity.pod_anti_affinity.required.iter().map(around));
        // The first of pods that seek each other has to go somewhere.
        let is_first = sought.iter().all(|(term, counts)| counts.is_empty() && term.matches(own, own));
        let (shunning, busy_ports) = (self.domains_that_shun_it(), self.nodes_with_its_host_port());
        let hard = self
            .spec
            .topology_spread_constraints
            .iter()
            .filter(|it| it.when_unsatisfiable != "ScheduleAnyway");
        let spreads = Vec::from_iter(hard.map(|spread| (spread, self.spread_counts(spread))));
        let obstacle = |(node, taints): &(&Node, Vec<Taint>)| {
            let label = |key: &str| node.metadata.labels.get(key).map(String::as_str);
            let is_beside =
                |(term, counts): &(&PodTerm, Counts)| count_at(counts, &term.topology_key, node) > 0;
            let is_skewed = |(spread, counts): &&(&Spread, Counts)| {
                let least =
                    counts.values().min().filter(|_| counts.len() >= spread.min_domains).unwrap_or(&0);
                let here = count_at(counts, &spread.term.topology_key, node)
                    + usize::from(spread.term.matches(own, own));
                here > least + spread.max_skew
            };
            if let Some(taint) = self.untolerated(taints) {
                Some(format!("it does not tolerate the taint {}", taint.key))
            } else if !self.spec.selects(node) {
                Some("its nodeSelector or node affinity asks for other labels".into())
            } else if busy_ports.contains(node.metadata.name.as_str()) {
                Some("its host port is taken".into())
            } else if let Some((spread, _)) =
                spreads.iter().find(|(it, _)| label(&it.term.topology_key).is_none())
            {
                Some(format!("it spreads over the label {}, which is missing", spread.term.topology_key))
            } else if let Some((spread, _)) = spreads.iter().find(is_skewed) {
                Some(format!("its spread over {} would be skewed", spread.term.topology_key))
            } else if !sought
                .iter()
                .all(|it| is_beside(it) || is_first && label(&it.0.topology_key).is_some())
            {
                Some("its pod affinity is not met".into())
            } else if shunned.iter().any(is_beside)
                || shunning.iter().any(|(key, value)| label(key) == Some(value))
            {
                Some("pod anti-affinity forbids it".into())
            } else {
                None
            }
        };
        let (mut fitting, mut obstacles) = (Vec::new(), BTreeMap::new());
        for candidate in &self.nodes {
            match obstacle(candidate) {
                Some(why) => *obstacles.entry(why).or_default() += 1,
                None => fitting.push(candidate),
            }
        }
        (fitting, obstacles)
    }

    fn untolerated<'t>(&self, taints: &'t [Taint]) -> Option<&'t Taint> {
        taints
            .iter()
            .find(|own| own.effect != "PreferNoSchedule" && !tolerates(self.spec, self.pod.is_daemon(), own))
    }

    /// Each as a label and its value.
    fn domains_that_shun_it(&self) -> BTreeSet<(&'a str, &'a str)> {
        let domains = self.others.iter().flat_map(|&(other, node)| {
            let terms = other.template.spec.affinity.pod_anti_affinity.required.iter();
            let about_it = terms.filter(move |term| term.matches(other.identity(), self.pod.identity()));
            about_it.filter_map(|term| node.metadata.labels.get_key_value(&term.topology_key))
        });
        domains.map(|(key, value)| (key.as_str(), value.as_str())).collect()
    }

    fn nodes_with_its_host_port(&self) -> BTreeSet<&'a str> {
        let clashes = |other: &Pod| {
            self.spec.host_ports().any(|own| other.template.spec.host_ports().any(|it| it == own))
        };
        self.others
            .iter()
            .filter(|(other, _)| clashes(other))
            .map(|(_, node)| node.metadata.name.as_str())
            .collect()
    }

    fn count(&self, key: &str, is_counted: impl Fn(&Pod) -> bool) -> Counts<'a> {
        let mut counts = Counts::new();
        for (_, node) in self.others.iter().filter(|(other, _)| is_counted(other)) {
            node.metadata
                .labels
                .get(key)
                .into_iter()
                .for_each(|value| *counts.entry(value).or_default() += 1);
        }
        counts
    }

    /// With each domain that the pod could be in, however empty.
    fn spread_counts(
        &self,
        Spread { term, node_affinity_policy, node_taints_policy, .. }: &Spread,
    ) -> Counts<'a> {
        let eligible = self.nodes.iter().filter(|(node, taints)| {
            (node_affinity_policy == "Ignore" || self.spec.selects(node))
                && (node_taints_policy != "Honor" || self.untolerated(taints).is_none())
        });
        let eligible = BTreeMap::from_iter(eligible.map(|(node, _)| (&node.metadata.name, *node)));
        let mut counts = self.count(&term.topology_key, |other| {
            other.is_active()
                && other.node.as_ref().is_some_and(|name| eligible.contains_key(name))
                && term.matches(self.pod.identity(), other.identity())
        });
        for domain in eligible.values().filter_map(|node| node.metadata.labels.get(&term.topology_key)) {
            counts.entry(domain).or_default();
        }
        counts
    }

    /// Each criterion is scaled to 100 and has the weight that it has in kube-scheduler.
    fn scores(&self, nodes: &[&(&Node, Vec<Taint>)]) -> Vec<i64> {
        let (own, affinity) = (self.pod.identity(), &self.spec.affinity);
        let signed = [(1, &affinity.pod_affinity.preferred), (-1, &affinity.pod_anti_affinity.preferred)];
        let neighbours = Vec::from_iter(signed.into_iter().flat_map(|(sign, all)| {
            all.iter().map(move |preference| {
                let (term, weight) =
                    (&preference.pod_affinity_term, f64::from(preference.weight) * f64::from(sign));
                (
                    &term.topology_key,
                    weight,
                    self.count(&term.topology_key, |other| term.matches(own, other.identity())),
                )
            })
        }));
        let spreads = self.soft_spreads();
        let raw = Vec::from_iter(nodes.iter().map(|(node, taints)| {
            let disliked = taints.iter().filter(|taint| self.spec.toleration_of(taint).is_none()).count();
            let preferred = affinity.node_affinity.preferred.iter().filter(|it| it.preference.matches(node));
            let beside =
                neighbours.iter().map(|(key, weight, counts)| weight * count_at(counts, key, node) as f64);
            let crowded = spreads.iter().filter(|(key, ..)| node.metadata.labels.contains_key(*key));
            let crowded = crowded.map(|(key, skew, counts)| {
                count_at(counts, key, node) as f64 * (nodes.len() as f64 + 2.0).ln()
                    + skew.saturating_sub(1) as f64
            });
            [disliked as f64, preferred.map(|it| f64::from(it.weight)).sum(), beside.sum(), crowded.sum()]
        }));
        let bounds = |at: usize| {
            raw.iter().fold((f64::MAX, f64::MIN), |(low, high), it| (low.min(it[at]), high.max(it[at])))
        };
        let (bounds, share) =
            ([0, 1, 2, 3].map(bounds), |part: f64, whole: f64| if whole > 0.0 { part / whole } else { 0.0 });
        let score = |&[disliked, preferred, beside, crowded]: &[f64; 4]| {
            -300.0 * share(disliked, bounds[0].1)
                + 200.0 * share(preferred, bounds[1].1)
                + 200.0 * share(beside - bounds[2].0, bounds[2].1 - bounds[2].0)
                - 200.0 * share(crowded, bounds[3].1)
        };
        raw.iter().map(|own| score(own) as i64).collect()
    }

    /// Each as a label, its skew and where the pods are.
    fn soft_spreads(&self) -> Vec<(&'a str, usize, Counts<'a>)> {
        let given = &self.spec.topology_spread_constraints;
        if given.is_empty() {
            let is_sibling = |other: &Pod| {
                other.is_active()
                    && other.owner == self.pod.owner
                    && other.template.hash == self.pod.template.hash
            };
            return DEFAULT_SPREAD.map(|(key, skew)| (key, skew, self.count(key, is_sibling))).into();
        }
        let soft = given.iter().filter(|spread| spread.when_unsatisfiable == "ScheduleAnyway");
        soft.map(|spread| (spread.term.topology_key.as_str(), spread.max_skew, self.spread_counts(spread)))
            .collect()
    }
}

fn count_at(counts: &Counts, key: &str, node: &Node) -> usize {
    node.metadata.labels.get(key).and_then(|value| counts.get(value.as_str())).copied().unwrap_or(0)
}
