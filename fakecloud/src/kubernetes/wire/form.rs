//! Whether a reader wants objects or a table of them.

use std::sync::Arc;

use bytes::Bytes;
use http::HeaderMap;
use http::header::ACCEPT;
use serde_json::{Value, json};

use super::query::Query;
use crate::kubernetes::error::{ApiError, Result};
use crate::kubernetes::kinds::Kind;
use crate::kubernetes::store::Stored;
use crate::kubernetes::table::{self, Include};
use crate::model::clock::Clock;

#[derive(Clone, Copy)]
pub enum Form {
    Objects,
    Table(Include, Clock),
}

impl Form {
    pub fn asked(headers: &HeaderMap, query: &Query, clock: Clock) -> Result<Self> {
        let accepted = headers.get(ACCEPT).and_then(|value| value.to_str().ok()).unwrap_or_default();
        let is_table = |media_type: &str| {
            ["as=Table", "v=v1"].iter().all(|wanted| media_type.split(';').any(|part| part.trim() == *wanted))
        };
        if !accepted.split(',').any(is_table) {
            return Ok(Self::Objects);
        }
        let include = match query.get("includeObject") {
            None | Some("Metadata") => Include::Metadata,
            Some("Object") => Include::Object,
            Some("None") => Include::Nothing,
            Some(other) => {
                let why = format!("includeObject must be None, Metadata or Object, not {other:?}");
                return Err(ApiError::bad_request(why));
            }
        };
        Ok(Self::Table(include, clock))
    }

    pub fn encode(self, kind: &Kind, stored: &Arc<Stored>) -> Bytes {
        let Self::Table(include, clock) = self else { return stored.encoded().clone() };
        let object: &Value = &stored.object;
        let metadata = json!({"resourceVersion": object["metadata"]["resourceVersion"]});
        table::render(kind, [object].into_iter(), metadata, include, clock.now()).to_string().into()
    }
}
