//! Replies that are well formed and untrue. No provider is named here: a list is told by its shape.

use std::collections::{BTreeMap, VecDeque};

use bytes::Bytes;
use http::Uri;
use serde_json::{Map, Value, json};

use super::{Api, Distortion};

/// Where an item of any of the APIs keeps its id.
const ID_FIELDS: [&str; 2] = ["uuid", "id"];
const STRANGERS_ID: &str = "00000000-0000-4000-8000-00000000f00d";
const REPLIES_KEPT: usize = 1024;

/// The last true reply to each recent read, as a cache on the way would hold it.
#[derive(Default)]
pub(super) struct Replies {
    bodies: BTreeMap<(Api, String), Bytes>,
    oldest_first: VecDeque<(Api, String)>,
}

impl Replies {
    pub fn keep(&mut self, api: Api, uri: &Uri, body: &Bytes) {
        let key = (api, target(uri));
        if self.bodies.insert(key.clone(), body.clone()).is_none() {
            self.oldest_first.push_back(key);
        }
        if self.oldest_first.len() > REPLIES_KEPT {
            self.oldest_first.pop_front().map(|oldest| self.bodies.remove(&oldest));
        }
    }

    pub fn last(&self, api: Api, uri: &Uri) -> Option<&Bytes> {
        self.bodies.get(&(api, target(uri)))
    }
}

fn target(uri: &Uri) -> String {
    uri.path_and_query().map_or("", |target| target.as_str()).into()
}

/// `pick` draws an index below its argument. `None` leaves the reply as it is.
pub(super) fn rewrite(
    body: &[u8],
    distortion: Distortion,
    pick: impl FnOnce(usize) -> usize,
) -> Option<Bytes> {
    let mut reply: Value = serde_json::from_slice(body).ok()?;
    match (items_of(&mut reply), distortion) {
        (Some(items), _) => {
            let before = items.len();
            match distortion {
                Distortion::Empty => items.clear(),
                Distortion::Omit if !items.is_empty() => drop(items.remove(pick(items.len()))),
                Distortion::NullFields => items.push(stranger(items.first(), true)),
                Distortion::MissingFields => items.push(stranger(items.first(), false)),
                Distortion::Omit | Distortion::Stale => {}
            }
            // A count that gave the lie away would make the fault kinder than a server that is really wrong.
            let after = items.len();
            if let Some(total) = reply.pointer_mut("/meta/total") {
                *total = json!((total.as_u64()? + after as u64).saturating_sub(before as u64));
            }
        }
        (None, Distortion::Empty) => reply = json!({}),
        (None, Distortion::Omit) => {
            let fields = reply.as_object_mut().filter(|fields| !fields.is_empty())?;
            let field = fields.keys().nth(pick(fields.len()))?.clone();
            fields.remove(&field);
        }
        (None, _) => return None,
    }
    Some(reply.to_string().into())
}

/// A list is an array, or an envelope around one. A single resource has an id or a name.
fn items_of(reply: &mut Value) -> Option<&mut Vec<Value>> {
    let is_single = ID_FIELDS.iter().chain(&["href"]).any(|key| reply[key].is_string())
        || reply["metadata"]["name"].is_string();
    match reply {
        Value::Array(items) => Some(items),
        Value::Object(envelope) if !is_single => envelope.values_mut().find_map(Value::as_array_mut),
        _ => None,
    }
}

fn stranger(like: Option<&Value>, has_nulls: bool) -> Value {
    let fields = like.and_then(Value::as_object).into_iter().flat_map(Map::keys).filter(|_| has_nulls);
    let mut item: Map<String, Value> = fields.map(|field| (field.clone(), Value::Null)).collect();
    let ids = ID_FIELDS.into_iter().filter(|field| like.is_none_or(|like| like[field].is_string()));
    item.extend(ids.map(|field| (field.into(), STRANGERS_ID.into())));
    item.into()
}
