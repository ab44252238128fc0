//! `foreign-untouched`, for the cloud and for users' entries in MetalLB's configuration.

use http::Method;
use lbsim_fakecloud::model::cloud::{Actor, Change};
use serde_json::Value;

use super::history::History;
use super::metallb::{self, OWN_ADVERTISEMENT};
use super::settings::Settings;
use crate::checks::foreign::touched;
use crate::format;
use crate::journal::{Entry, Event, Origin, Request, View};
use crate::model::checks::FOREIGN_UNTOUCHED;
use crate::model::{Violation, items, text};

pub fn check(entry: &Entry, before: &View, history: &History) -> Result<(), Violation> {
    match &entry.event {
        Event::Cloud(change)
            if change.actor == Actor::Controller && !is_allowed(change, before, &history.settings) =>
        {
            Err(touched(change))
        }
        // The reply shows the very object that was written, however far the watch lags.
        Event::Reply { request, status, body } if status.is_success() && request.is_write() => {
            let check = match request.kubernetes_target() {
                Some(("configmaps", _)) => check_config_map,
                Some(("ipaddresspools" | "bgppeers" | "bgpadvertisements", _)) => check_resource,
                _ => return Ok(()),
            };
            check(request, &serde_json::from_slice(body).unwrap_or_default(), history).map_err(|found| {
                let expected = "users' entries in MetalLB's configuration are left alone";
                Violation::new(FOREIGN_UNTOUCHED, expected, found).about(request.uri.path())
            })
        }
        _ => Ok(()),
    }
}

fn is_allowed(change: &Change, before: &View, settings: &Settings) -> bool {
    let old = before.resource(change.collection, &change.id);
    let is_theirs = old.is_some_and(|old| old.origin == Origin::Foreign);
    let (old, new) = (old.map(|old| &**old.value), change.value());
    let subject = new.or(old).unwrap_or(&Value::Null);
    let is_foreign = |collection, id: &Value| {
        before.resource(collection, text(id)).is_some_and(|parent| parent.origin == Origin::Foreign)
    };
    let is_lent = |balancer: &Value| settings.control_plane_balancer.as_deref() == Some(text(balancer));
    let keeps =
        |keys: &[&str]| old.zip(new).is_some_and(|(old, new)| keys.iter().all(|key| old[key] == new[key]));
    match change.collection {
        "ips" if is_theirs => {
            let is_endpoint = items(&subject["tags"]).any(|tag| tag.as_str() == settings.eip_tag.as_deref());
            is_endpoint && keeps(&["tags", "details", "customdata"])
        }
        "ports" if is_lent(&subject["loadbalancer_id"]) => {
            let stays = |pool: &Value| {
                !is_foreign("pools", pool) || items(&subject["pool_ids"]).any(|own| own == pool)
            };
            !is_theirs
                || keeps(&["name", "number"]) && old.is_some_and(|old| items(&old["pool_ids"]).all(stays))
        }
        // What hangs on a load balancer or a pool shares its fate, whoever put it there.
        "ports" => !is_foreign("load-balancers", &subject["loadbalancer_id"]),
        "origins" if is_foreign("pools", &subject["pool_id"]) => {
            let mut lent_ports =
                before.resources("ports").filter(|port| is_lent(&port.value["loadbalancer_id"]));
            let is_in_use =
                lent_ports.any(|port| items(&port.value["pool_ids"]).any(|id| *id == subject["pool_id"]));
            !is_theirs && (old.is_some() || is_in_use)
        }
        "origins" => true,
        _ => !is_theirs,
    }
}

fn check_config_map(request: &Request, written: &Value, history: &History) -> Result<(), String> {
    if request.method == Method::DELETE || !metallb::is_config_map(&history.settings, "ConfigMap", written) {
        let is_its_own = history.own_config_maps.contains(uid_in(written));
        return if is_its_own { Ok(()) } else { Err(format!("the controller sent {request}")) };
    }
    let theirs = &history.users_config.1;
    if theirs.is_null() || metallb::version(written) <= history.users_config.0 {
        return Ok(());
    }
    let content = metallb::content(written).unwrap_or_default();
    format::matches(theirs, &content).map_err(|mismatch| format!("after {request}, {mismatch}"))
}

/// With the controller's label, a pool or a peer is the controller's, and an advertisement may be edited.
fn check_resource(request: &Request, written: &Value, history: &History) -> Result<(), String> {
    let deletes_advertisement = request.method == Method::DELETE
        && matches!(request.kubernetes_target(), Some(("bgpadvertisements", Some(name))) if name != OWN_ADVERTISEMENT);
    match history.users_objects.get(uid_in(written)) {
        Some(is_labelled) if !is_labelled || deletes_advertisement => {
            Err(format!("the controller sent {request}"))
        }
        _ => Ok(()),
    }
}

/// A delete may be answered with a `Status`.
fn uid_in(reply: &Value) -> &str {
    reply["metadata"]["uid"].as_str().unwrap_or(text(&reply["details"]["uid"]))
}
