//! Journal entries as the page reads them: the lines of a trace, with a key on those that are state.

use lbsim_fakecloud::kubernetes::ObjectChange;
use serde_json::{Value, json};

use crate::journal::{Entry, Event};
use crate::model::shortened;
use crate::report::trace_line;

const VALUE_BYTES_MAX: usize = 64 << 10;

pub fn of(entry: &Entry) -> Option<Value> {
    let mut item = match &entry.event {
        Event::Object { change, .. } => of_object(change)?,
        Event::Cloud(change) => json!({
            "type": "resource", "key": format!("cloud/{}/{}", change.collection, change.id),
            "group": change.collection, "name": change.id, "actor": change.actor, "value": change.resource,
        }),
        Event::Request(request) | Event::Reply { request, .. } => {
            let mut item = trace_line(entry)?;
            let is_event = matches!(request.kubernetes_target(), Some(("events", _)));
            let is_routine = request.is_for_lease() || is_event || request.repeats.is_some();
            item["routine"] = is_routine.into();
            item["chatter"] = ((is_routine || !request.is_write()) && request.fault.is_none()).into();
            item
        }
        Event::CloudDown(is_down) => {
            json!({ "type": "shape", "key": "outage/cloud", "value": is_down.then_some(true) })
        }
        Event::Pods { news, .. } => {
            (!news.is_empty()).then(|| json!({ "type": "pods", "text": news.join("; ") }))?
        }
        Event::Traffic { service, port, health, why } => json!({
            "type": "traffic", "port": format!("{service} {}/{}", port.number, json!(port.protocol).as_str()?), "health": health, "text": why,
        }),
        _ => trace_line(entry)?,
    };
    item["ms"] = json!(entry.at.as_millis());
    for key in ["body", "value", "text"] {
        item.get_mut(key).into_iter().for_each(clip);
    }
    Some(item)
}

fn of_object(ObjectChange { kind, namespace, name, object, deleted }: &ObjectChange) -> Option<Value> {
    let mut value = match kind.as_str() {
        "Lease" => return None,
        "Event" => {
            return (!deleted).then(|| {
                json!({
                    "type": "event", "warning": object["type"] == "Warning", "reason": object["reason"],
                    "subject": object["involvedObject"]["name"], "text": object["message"],
                })
            });
        }
        // A report gets passed around.
        "Secret" => json!("The content of a Secret is not shown."),
        _ => Value::clone(object),
    };
    if let Some(metadata) = value.get_mut("metadata").and_then(Value::as_object_mut) {
        metadata.remove("managedFields");
    }
    let name = namespace.as_ref().map_or_else(|| name.clone(), |namespace| format!("{namespace}/{name}"));
    Some(json!({
        "type": "object", "key": format!("cluster/{kind}/{name}"), "group": kind, "name": name,
        "value": (!deleted).then_some(value),
    }))
}

fn clip(value: &mut Value) {
    let text = value.as_str().map_or_else(|| value.to_string(), String::from);
    if text.len() > VALUE_BYTES_MAX {
        *value = shortened(text.as_bytes(), VALUE_BYTES_MAX).into();
    }
}
