//! The updater URLs in a scenario, which a PaperLB controller reads from the cluster and then dials.

use serde_json::Value;

use crate::model::{Scenario, Step};

/// The first that may lead elsewhere than to `${cloud.url}`.
pub fn first_stray(scenario: &Scenario) -> Option<String> {
    let url = scenario.steps.iter().find_map(|step| match step {
        Step::Apply(objects) => objects.iter().find_map(stray_within),
        Step::Patch { merge, .. } => stray_within(merge),
        _ => None,
    });
    url.map(|url| format!("the updater at {url}, which is not under ${{cloud.url}}"))
}

/// Looks at every depth, since a step can save a part of one object and put it into another.
fn stray_within(value: &Value) -> Option<&str> {
    let updater = &value["httpUpdater"];
    let mut urls = [&value["httpUpdaterURL"], &updater["url"], updater].into_iter().filter_map(Value::as_str);
    let may_stray = |url: &&str| url.contains([':', '$']) && !url.starts_with("${cloud.url}/");
    let mut inner = value
        .as_array()
        .into_iter()
        .flatten()
        .chain(value.as_object().into_iter().flat_map(|map| map.values()));
    urls.find(may_stray).or_else(|| inner.find_map(stray_within))
}
