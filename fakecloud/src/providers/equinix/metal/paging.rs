//! Cuts a list into pages.

use axum::response::Response;
use serde_json::{Value, json};

use crate::providers::equinix::call::{Call, ok};
use crate::providers::equinix::error::{Result, invalid};
use crate::providers::equinix::resource::Resource;
use crate::providers::equinix::state::State;

const PER_PAGE_MAX: usize = 1000;
const PAGE_MAX: usize = 100_000;

pub struct Listing {
    pub key: &'static str,
    pub per_page: usize,
}

impl Listing {
    pub fn page<'a, R: Resource + 'a>(
        &self,
        state: &State,
        call: &Call,
        resources: impl Iterator<Item = &'a R>,
    ) -> Result<Response> {
        let per_page = number(call, "per_page", PER_PAGE_MAX)?.unwrap_or(self.per_page);
        let page = number(call, "page", PAGE_MAX)?.unwrap_or(1);
        let all: Vec<_> = resources.collect();
        let last = all.len().div_ceil(per_page).max(1);
        let meta = json!({
            "total": all.len(),
            "current_page": page,
            "last_page": last,
            "first": link(call, 1),
            "last": link(call, last),
            "self": link(call, page),
            "previous": (page > 1).then(|| link(call, page - 1)),
            "next": (page < last).then(|| link(call, page + 1)),
        });
        let views = state.views(all.into_iter().skip((page - 1) * per_page).take(per_page));
        ok(Value::from_iter([(self.key, views.into()), ("meta", meta)]))
    }
}

fn number(call: &Call, name: &str, max: usize) -> Result<Option<usize>> {
    let parse = |text: String| text.parse().ok().filter(|number| (1..=max).contains(number));
    let out_of_range = || invalid(format!("{name} must be a number from 1 to {max}"));
    call.parameter(name).map(|text| parse(text).ok_or_else(out_of_range)).transpose()
}

/// It has no prefix, because packngo joins it to its base URL.
fn link(call: &Call, page: usize) -> Value {
    let others = call.query.split('&').filter(|pair| !pair.is_empty() && !pair.starts_with("page="));
    let query: String = others.flat_map(|pair| [pair, "&"]).collect();
    json!({ "href": format!("{}?{query}page={page}", call.path) })
}
