//! A copy of the store, and putting it back as a restore of etcd does: same UIDs, and no deletion that anyone sees.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::Value;

use super::cluster::{Cluster, Target};
use super::json::Json;
use super::kinds::{Class, Kind};
use super::store::Objects;

/// By resource. It has no Nodes, Leases or Events: their writers bring those up to date within seconds of a restore.
#[derive(Clone)]
pub struct Snapshot(BTreeMap<Arc<str>, (Arc<Kind>, Objects)>);

/// What a restore does to one object. A namesake with another UID is two of these.
#[derive(Clone, serde::Deserialize, serde::Serialize)]
pub struct Reversal {
    pub now: Option<Arc<Value>>,
    pub then: Option<Arc<Value>>,
}

impl Cluster {
    pub fn snapshot(&self) -> Snapshot {
        let is_kept = |kind: &&Arc<Kind>| {
            !matches!(kind.class, Class::Node | Class::Lease | Class::Event) && kind.stored_as.is_none()
        };
        let copy = |kind: &Arc<Kind>| {
            (kind.resource.clone(), (kind.clone(), self.store.objects(&kind.resource).clone()))
        };
        Snapshot(self.kinds.iter().filter(is_kept).map(copy).collect())
    }

    /// Removals come first, so that what they held, such as a node port, is free for what comes back.
    pub fn reversals(&self, then: &Snapshot) -> Vec<(Arc<Kind>, Reversal)> {
        let by_uid = |snapshot: &Snapshot| -> BTreeMap<String, (Arc<Kind>, Arc<Value>)> {
            let all =
                snapshot.0.values().flat_map(|(kind, objects)| objects.values().map(move |own| (kind, own)));
            all.map(|(kind, own)| (own.object.uid().into(), (kind.clone(), own.object.clone()))).collect()
        };
        let (mut now, mut reversals) = (by_uid(&self.snapshot()), Vec::new());
        for (uid, (kind, then)) in by_uid(then) {
            let now = now.remove(&uid).map(|(_, now)| now);
            if now.as_ref() != Some(&then) {
                reversals.push((kind, Reversal { now, then: Some(then) }));
            }
        }
        let vanished = now.into_values().map(|(kind, now)| (kind, Reversal { now: Some(now), then: None }));
        reversals.splice(0..0, vanished);
        reversals.sort_by_key(|(_, reversal)| (reversal.then.is_some(), reversal.now.is_none()));
        reversals
    }

    /// Versions go on growing and every watch has to list again, as after `etcdutl snapshot restore` with
    /// `--bump-revision` and `--mark-compacted`.
    pub fn restore(&mut self, snapshot: &Snapshot) {
        self.store.end_all_watches();
        for (kind, Reversal { now, then }) in self.reversals(snapshot) {
            let Some(object) = then.as_ref().or(now.as_ref()) else { continue };
            let target = Target::new(&kind, object.namespace(), object.name());
            match &then {
                Some(then) => {
                    let old = self.find(&kind, target.namespace, target.name).cloned();
                    self.save(target, Value::clone(then), old);
                }
                None => drop(self.erase(target)),
            }
        }
        self.store.compact();
    }
}
