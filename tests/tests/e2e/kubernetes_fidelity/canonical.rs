//! What one server answered, with the values that each server chooses for itself replaced by stand-ins.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;

use serde_json::{Value, json};

use crate::api_server::Reply;

const FIRST_DYNAMIC_PORT: i64 = 30_086;

#[derive(Default)]
pub struct Transcript {
    entries: Vec<(String, Value)>,
    /// UIDs and resource versions, numbered as they first appear, so that equal ones stay equal.
    identifiers: BTreeMap<String, usize>,
}

impl Transcript {
    pub fn note(&mut self, what: impl ToString, value: Value) {
        self.entries.push((what.to_string(), value));
    }

    pub fn reply(&mut self, what: impl ToString, reply: &Reply) {
        let mut body = reply.body.clone();
        if body["status"] == "Failure" {
            body = failure(&body);
        } else if let Some(Value::Array(items)) = body.get_mut("items") {
            items.iter_mut().for_each(|item| self.object(item, &Value::Null));
            let metadata = &body["metadata"];
            body["metadata"] = json!({"more": metadata["continue"].as_str().is_some_and(|token| !token.is_empty()),
                                      "remaining": metadata["remainingItemCount"]});
        } else {
            self.object(&mut body, &Value::Null);
        }
        self.note(what, json!({"code": reply.code, "body": body}));
    }

    pub fn events(&mut self, what: &str, events: &[Value]) {
        let mut previous = BTreeMap::new();
        for (i, event) in events.iter().enumerate() {
            let mut object = event["object"].clone();
            let before = previous.insert(object["metadata"]["name"].to_string(), object.clone());
            self.object(&mut object, &before.unwrap_or_default());
            self.note(format!("event {i} of {what}"), json!({"type": event["type"], "object": object}));
        }
    }

    /// An allocated value is shown with the place that it had in `before`, if it was kept.
    fn object(&mut self, object: &mut Value, before: &Value) {
        if let Some(Value::Object(metadata)) = object.get_mut("metadata") {
            metadata.remove("managedFields");
        }
        // The real server keeps this from an earlier type, and hides it in all but a few replies.
        if let Some(Value::Object(spec)) =
            object.get_mut("spec").filter(|spec| spec["type"] == "ExternalName")
        {
            spec.remove("internalTrafficPolicy");
        }
        self.replace_chosen(object, &allocated(object), &allocated(before));
    }

    fn replace_chosen(&mut self, value: &mut Value, now: &[Value], before: &[Value]) {
        let place = |values: &[Value]| values.iter().position(|allocated| allocated == value);
        if let Some(here) = place(now) {
            *value = format!("allocated {here}, before {:?}", place(before)).into();
        }
        for item in value.as_array_mut().into_iter().flatten() {
            self.replace_chosen(item, now, before);
        }
        for (key, field) in value.as_object_mut().into_iter().flatten() {
            match (key.as_str(), field.as_str()) {
                ("uid" | "resourceVersion", Some(text)) => {
                    let next = self.identifiers.len();
                    *field = format!("#{}", self.identifiers.entry(text.into()).or_insert(next)).into();
                }
                ("creationTimestamp" | "deletionTimestamp", Some(_)) => *field = "a time".into(),
                _ => self.replace_chosen(field, now, before),
            }
        }
    }
}

/// The cluster IPs and node ports that the server picked. Requests only ever name those of the low bands.
/// A dry run on the real server shows the first address of the range.
fn allocated(object: &Value) -> Vec<Value> {
    let spec = &object["spec"];
    let ports = spec["ports"].as_array().into_iter().flatten().map(|port| &port["nodePort"]);
    let ports =
        ports.chain([&spec["healthCheckNodePort"]]).filter(|port| port.as_i64() >= Some(FIRST_DYNAMIC_PORT));
    let dynamic = |ip: &&Value| {
        let offset = match ip.as_str().and_then(|ip| ip.parse().ok()) {
            Some(IpAddr::V4(ip)) if ip.octets()[..2] == [10, 96] => ip.to_bits() as u16,
            Some(IpAddr::V6(ip)) if ip.segments()[..3] == [0xfd00, 0x10, 0x96] => ip.to_bits() as u16,
            _ => return false,
        };
        offset == 0 || offset > 255
    };
    spec["clusterIPs"].as_array().into_iter().flatten().filter(dynamic).chain(ports).cloned().collect()
}

/// The wording may differ; the reason, and which fields are blamed for what, may not.
fn failure(status: &Value) -> Value {
    let causes = status["details"]["causes"].as_array().into_iter().flatten();
    let blamed = causes
        .filter_map(|cause| Some(format!("{}: {}", cause["field"].as_str()?, cause["reason"].as_str()?)));
    json!({"reason": status["reason"], "blamed": blamed.collect::<BTreeSet<_>>(), "message": status["message"]})
}

pub fn differences(real: &Transcript, fake: &Transcript) -> Vec<String> {
    let mut found = Vec::new();
    for ((what, real), (fake_what, fake)) in real.entries.iter().zip(&fake.entries) {
        let mut places = Vec::new();
        compare("/code", &real["code"], &fake["code"], &mut places);
        if places.is_empty() {
            compare("", real, fake, &mut places);
        }
        if what != fake_what {
            places.push(format!("the fake is at: {fake_what}"));
        }
        if !places.is_empty() {
            found.push(format!("{what}\n  {}\n  real: {real}\n  fake: {fake}", places.join("\n  ")));
        }
    }
    if real.entries.len() != fake.entries.len() {
        found.push(format!(
            "{} answers from the real server, {} from the fake",
            real.entries.len(),
            fake.entries.len()
        ));
    }
    found
}

fn compare(path: &str, real: &Value, fake: &Value, places: &mut Vec<String>) {
    match (real, fake) {
        _ if real == fake || path == "/body/message" && real.is_string() && fake.is_string() => {}
        (Value::Object(left), Value::Object(right)) => {
            let absent = Value::from("(absent)");
            for key in left.keys().chain(right.keys()).collect::<BTreeSet<_>>() {
                let (real, fake) = (left.get(key).unwrap_or(&absent), right.get(key).unwrap_or(&absent));
                compare(&format!("{path}/{key}"), real, fake, places);
            }
        }
        (Value::Array(left), Value::Array(right)) if left.len() == right.len() => {
            for (i, (real, fake)) in left.iter().zip(right).enumerate() {
                compare(&format!("{path}/{i}"), real, fake, places);
            }
        }
        _ => places.push(format!("at {path}: real {real}, fake {fake}")),
    }
}
