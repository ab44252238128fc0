//! The rules for CustomResourceDefinitions, and the kinds that they bring into being.

use std::sync::Arc;

use serde_json::{Value, json};

use super::names::{DNS_1035_LABEL, DNS_SUBDOMAIN};
use crate::kubernetes::error::Causes;
use crate::kubernetes::json::Json;
use crate::kubernetes::kinds::{BUILTIN, Class, Kind};

pub const CLEANUP_FINALIZER: &str = "customresourcecleanup.apiextensions.k8s.io";

pub fn set_defaults(definition: &mut Value) {
    let spec = &mut definition["spec"];
    spec.set_default("conversion", json!({"strategy": "None"}));
    let names = &mut spec["names"];
    let kind = names["kind"].text().to_owned();
    names.set_default("singular", kind.to_lowercase());
    names.set_default("listKind", format!("{kind}List"));
}

/// A definition is served as soon as it is stored, and its status says so.
pub fn establish(definition: &mut Value) {
    let since = &definition["metadata"]["creationTimestamp"];
    let condition =
        |kind, reason| json!({"type": kind, "status": "True", "reason": reason, "lastTransitionTime": since});
    let status = json!({
        "acceptedNames": definition["spec"]["names"],
        "conditions": [condition("NamesAccepted", "NoConflicts"), condition("Established", "InitialNamesAccepted")],
        "storedVersions": storage_versions(definition).map(|version| &version["name"]).collect::<Vec<_>>(),
    });
    definition.set("status", status);
}

pub fn validate(definition: &Value, old: Option<&Value>, causes: &mut Causes) {
    let spec = &definition["spec"];
    let (name, group) = (&definition["metadata"]["name"], &spec["group"]);
    if name.text() != format!("{}.{}", spec["names"]["plural"].text(), group.text()) {
        causes.invalid("metadata.name", name, r#"must be spec.names.plural+"."+spec.group"#);
    }
    DNS_SUBDOMAIN.check("spec.group", group, causes);
    if !group.text().contains('.') || BUILTIN.iter().any(|kind| *group == kind.group) {
        causes.invalid(
            "spec.group",
            group,
            "must be a domain with at least one dot, and not a built-in group",
        );
    }
    DNS_1035_LABEL.check("spec.names.plural", &spec["names"]["plural"], causes);
    DNS_1035_LABEL.check_text("spec.names.kind", &spec["names"]["kind"].text().to_lowercase(), causes);
    causes.one_of("spec.scope", &spec["scope"], &["Cluster", "Namespaced"]);
    if old.is_some_and(|old| old["spec"]["scope"] != spec["scope"]) {
        causes.invalid("spec.scope", &spec["scope"], "field is immutable");
    }
    let stored = storage_versions(definition).count();
    if stored != 1 {
        causes.invalid(
            "spec.versions",
            &stored.into(),
            "must have exactly one version marked as storage version",
        );
    }
    for (i, version) in spec["versions"].items().iter().enumerate() {
        DNS_1035_LABEL.check(format_args!("spec.versions[{i}].name"), &version["name"], causes);
        if version["schema"]["openAPIV3Schema"]["type"] != "object" {
            causes.required(format_args!("spec.versions[{i}].schema.openAPIV3Schema.type"));
        }
    }
}

pub fn served_kinds(definition: &Value) -> impl Iterator<Item = Arc<Kind>> {
    let spec = &definition["spec"];
    let storage = storage_versions(definition).next().map(|version| Arc::new(kind(spec, version)));
    spec["versions"].items().iter().filter(|version| version["served"] == true).map(move |version| {
        match storage.clone() {
            Some(storage) if version["storage"] == true => storage,
            stored_as => Arc::new(Kind { stored_as, ..kind(spec, version) }),
        }
    })
}

fn storage_versions(definition: &Value) -> impl Iterator<Item = &Value> {
    definition["spec"]["versions"].items().iter().filter(|version| version["storage"] == true)
}

fn kind(spec: &Value, version: &Value) -> Kind {
    let names = &spec["names"];
    let (name, plural) = (names["kind"].text(), names["plural"].text());
    Kind {
        singular: names["singular"].text().into(),
        short_names: names["shortNames"].items().iter().map(|name| name.text().into()).collect(),
        namespaced: spec["scope"] == "Namespaced",
        has_status: version["subresources"]["status"].is_object(),
        schema: version["schema"]["openAPIV3Schema"].clone(),
        printer_columns: version["additionalPrinterColumns"].clone(),
        ..Kind::new(Class::Custom, spec["group"].text(), version["name"].text(), name, plural)
    }
}
