//! The options in a request's query string.

use std::borrow::Cow;

use serde::Deserialize;
use serde_json::Value;

use crate::kubernetes::cluster::{Deletion, Target};
use crate::kubernetes::collector::Propagation;
use crate::kubernetes::error::{ApiError, Result};
use crate::kubernetes::list::Cursor;
use crate::kubernetes::selector::Filter;

pub struct Query<'a>(Vec<(Cow<'a, str>, Cow<'a, str>)>);

impl<'a> Query<'a> {
    pub fn parse(query: &'a str) -> Self {
        Self(form_urlencoded::parse(query.as_bytes()).collect())
    }

    /// An option that is present and not empty.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.iter().find(|(key, value)| key == name && !value.is_empty()).map(|(_, value)| &**value)
    }

    pub fn flag(&self, name: &str) -> Option<bool> {
        self.get(name).map(|value| value != "0" && !value.eq_ignore_ascii_case("false"))
    }

    pub fn number(&self, name: &str) -> Result<Option<u64>> {
        let malformed =
            |value| ApiError::bad_request(format!("{name} must be a whole number, not {value:?}"));
        self.get(name).map(|value| value.parse().map_err(|_| malformed(value))).transpose()
    }

    pub fn dry_run(&self) -> Result<bool> {
        match self.get("dryRun") {
            None => Ok(false),
            Some("All") => Ok(true),
            Some(other) => Err(ApiError::unprocessable(format!("dryRun must be \"All\", not {other:?}"))),
        }
    }

    pub fn filter(&self, target: Target) -> Result<Filter> {
        let selector = |name| self.get(name).unwrap_or_default();
        Filter::parse(target.kind, target.namespace, selector("labelSelector"), selector("fieldSelector"))
    }

    /// Where a list starts, and its page size or 0.
    pub fn paging(&self, current: u64) -> Result<(Cursor, usize)> {
        let limit = self.number("limit")?.and_then(|limit| limit.try_into().ok()).unwrap_or(0);
        let matching = self.get("resourceVersionMatch");
        match (self.get("continue"), self.number("resourceVersion")?) {
            (Some(token), None | Some(0)) => Ok((Cursor::parse(token)?, limit)),
            (Some(_), Some(_)) => Err(ApiError::bad_request("resourceVersion is not allowed with continue")),
            (None, None) if matching.is_some() => {
                Err(ApiError::unprocessable("resourceVersionMatch is forbidden without resourceVersion"))
            }
            // The real server answers this from its cache, all at once.
            (None, Some(0)) => Ok((Cursor::start_of(current), 0)),
            (None, Some(asked)) if asked > current => Err(ApiError::version_too_new(asked, current)),
            (None, Some(asked)) if matching.map_or(limit > 0, |matching| matching == "Exact") => {
                Ok((Cursor::start_of(asked), limit))
            }
            (None, _) => Ok((Cursor::start_of(current), limit)),
        }
    }

    /// A deletion's options come from its body, or else from the query.
    pub fn deletion(&self, body: &Value) -> Result<Deletion> {
        let precondition = |name: &str| {
            Option::deserialize(&body["preconditions"][name])
                .map_err(|error| ApiError::bad_request(format!("preconditions.{name}: {error}")))
        };
        let policy =
            body.get("propagationPolicy").cloned().unwrap_or_else(|| self.get("propagationPolicy").into());
        let propagation = Option::deserialize(policy)
            .map_err(|error| ApiError::unprocessable(format!("propagationPolicy: {error}")))?;
        let orphan = body["orphanDependents"].as_bool().or(self.flag("orphanDependents")) == Some(true);
        Ok(Deletion {
            uid: precondition("uid")?,
            resource_version: precondition("resourceVersion")?,
            propagation: propagation.or(orphan.then_some(Propagation::Orphan)),
        })
    }
}
