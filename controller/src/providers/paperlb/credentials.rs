//! The secret parts of updaters' URLs. A Service's object lies in a tenant's namespace, so it holds none.

use std::collections::BTreeMap;

use super::place::Place;
use super::resources::{Balancer, Config};
use super::updater::Updater;
use crate::runtime::object::Uid;

#[derive(Default)]
pub struct Credentials {
    by_config: BTreeMap<Uid, Updater>,
    /// What configs used to say, the latest first. A backend may still have to be updated or deleted there.
    former: Vec<Updater>,
    /// What upstream or an earlier release wrote into a Service's object. It is good for that object only.
    by_object: BTreeMap<Uid, Vec<Updater>>,
}

impl Credentials {
    pub fn notice_config(&mut self, uid: &Uid, config: Option<&Config>) {
        if let Some(old) = self.by_config.remove(uid) {
            self.former.retain(|known| *known != old);
            self.former.insert(0, old);
        }
        let updater = config.and_then(|config| Updater::parse(&config.spec.url).ok());
        self.by_config.extend(updater.map(|updater| (uid.clone(), updater)));
    }

    pub fn notice_object(&mut self, uid: &Uid, object: Option<&Balancer>) {
        let Some(object) = object else { return drop(self.by_object.remove(uid)) };
        for updater in exposed(object) {
            let known = self.by_object.entry(uid.clone()).or_default();
            known.retain(|known| *known != updater);
            known.push(updater);
        }
    }

    pub fn is_configured(&self, updater: &Updater) -> bool {
        self.by_config.values().any(|known| known == updater)
    }

    /// `updater`, with the best credentials that are known for it if it has none.
    pub fn complete(&self, updater: &Updater, object: &Uid) -> Updater {
        let mut configured: Vec<_> = self.by_config.values().collect();
        configured.sort_by_key(|known| !known.has_secret());
        let own = self.by_object.get(object).into_iter().flatten();
        let found = configured.into_iter().chain(&self.former).chain(own).find(|known| *known == updater);
        found.filter(|_| !updater.has_secret()).unwrap_or(updater).clone()
    }
}

/// The URLs with a secret that a Service's object holds, the latest last.
pub fn exposed(object: &Balancer) -> Vec<Updater> {
    if object.owner().is_none() {
        return Vec::new();
    }
    let recorded = Place::as_stored(object).into_iter().map(|place| place.updater);
    recorded.chain(Updater::parse(&object.spec.http_updater.url)).filter(Updater::has_secret).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::providers::paperlb::fixtures::{config, owned};

    #[test]
    fn a_config_outranks_a_former_one_which_outranks_what_the_object_itself_held() {
        let (mut credentials, [edge, own, other]) =
            (Credentials::default(), ["edge", "own", "other"].map(Uid::from));
        let url = |query: &str| format!("http://a.invalid/{query}");
        let bare = Updater::parse(&url("")).unwrap();
        let sent = |credentials: &Credentials, object| String::from(credentials.complete(&bare, object));
        let object = owned("web", json!({"spec": {"httpUpdater": {"url": url("?object")}}}));
        credentials.notice_object(&own, Some(&object));
        assert_eq!([sent(&credentials, &own), sent(&credentials, &other)], [url("?object"), url("")]);
        for (configured, expected) in [("?old", "?old"), ("?new", "?new"), ("elsewhere?x", "?new"), ("", "")]
        {
            credentials.notice_config(&edge, Some(&config(json!({"httpUpdaterURL": url(configured)}))));
            assert_eq!(sent(&credentials, &own), url(expected));
        }
    }
}
