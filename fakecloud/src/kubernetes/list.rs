//! Lists, in pages that all show the same moment.

use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;

use super::error::{ApiError, Result};
use super::kinds::Kind;
use super::selector::Filter;
use super::store::{Store, Stored, key, scan};

/// Where a page starts.
pub struct Cursor {
    revision: u64,
    after: String,
}

impl Cursor {
    pub fn start_of(revision: u64) -> Self {
        Self { revision, after: String::new() }
    }

    pub fn parse(token: &str) -> Result<Self> {
        let decode = || {
            let text = String::from_utf8(BASE64_URL_SAFE_NO_PAD.decode(token).ok()?).ok()?;
            let (revision, after) = text.split_once(' ')?;
            Some(Self { revision: revision.parse().ok()?, after: after.into() })
        };
        decode().ok_or_else(|| ApiError::bad_request("invalid continue token"))
    }

    pub fn token(&self) -> String {
        BASE64_URL_SAFE_NO_PAD.encode(format!("{} {}", self.revision, self.after))
    }
}

pub struct Page {
    pub revision: u64,
    pub items: Vec<Arc<Stored>>,
    pub next: Option<Cursor>,
    /// Known only without selectors.
    pub remaining: Option<usize>,
}

/// Up to `limit` objects, or all if it is 0.
pub fn page(store: &Store, kind: &Kind, filter: &Filter, from: &Cursor, limit: usize) -> Result<Page> {
    let revision = from.revision;
    let past = store.objects_at(&kind.resource, revision)?;
    let objects = past.as_ref().unwrap_or_else(|| store.objects(&kind.resource));
    let mut page = Page { revision, items: Vec::new(), next: None, remaining: None };
    if let Some(name) = filter.one_name().filter(|_| !kind.namespaced || !filter.namespace.is_empty()) {
        let found = objects.get_key_value(&key(&filter.namespace, name));
        let wanted = found.filter(|(key, stored)| **key > from.after && filter.matches(&stored.object));
        page.items.extend(wanted.map(|(_, stored)| stored.clone()));
        return Ok(page);
    }
    let mut rest = scan(objects, &filter.namespace, &from.after);
    while let Some((key, stored)) = rest.find(|(_, stored)| filter.matches(&stored.object)) {
        page.items.push(stored.clone());
        if page.items.len() == limit {
            let remaining = rest.count();
            page.next = (remaining > 0).then(|| Cursor { revision, after: key.clone() });
            page.remaining = (remaining > 0 && !filter.has_selectors()).then_some(remaining);
            break;
        }
    }
    Ok(page)
}
