//! The CustomResourceDefinitions, made from the types that the controller reads.

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use serde_json::{Value, json};

use super::resources::{Balancer, BalancerSpec, BalancerStatus, Config, ConfigSpec, Phase};
use crate::runtime::object::Object;

pub fn yaml() -> Result<String, impl std::error::Error> {
    let config = definition::<Config>(schema::<ConfigSpec>(), json!({"type": "object"}));
    let mut status = schema::<BalancerStatus>();
    status["properties"]["phase"]["default"] = json!(Phase::default());
    let mut balancer = definition::<Balancer>(schema::<BalancerSpec>(), status);
    let columns = [
        ("Host", ".spec.host"),
        ("Port", ".spec.port"),
        ("Protocol", ".spec.protocol"),
        ("TargetCount", ".status.targetCount"),
        ("Status", ".status.phase"),
    ];
    balancer["spec"]["versions"][0]["additionalPrinterColumns"] =
        json!(columns.map(|(name, path)| json!({"name": name, "jsonPath": path, "type": "string"})));
    [config, balancer]
        .iter()
        .map(|crd| serde_saphyr::to_string(crd).map(|text| format!("---\n{text}")))
        .collect()
}

fn definition<T: Object>(spec: Value, status: Value) -> Value {
    let (group, version) = T::API_VERSION.split_once('/').unwrap_or_default();
    let schema = json!({
        "type": "object",
        "properties": {
            "apiVersion": {"type": "string"},
            "kind": {"type": "string"},
            "metadata": {"type": "object"},
            "spec": spec,
            "status": status,
        },
    });
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("{}.{group}", T::PLURAL)},
        "spec": {
            "group": group,
            "names": {
                "kind": T::KIND,
                "listKind": format!("{}List", T::KIND),
                "plural": T::PLURAL,
                "singular": T::KIND.to_lowercase(),
            },
            "scope": "Namespaced",
            "versions": [{
                "name": version,
                "served": true,
                "storage": true,
                "subresources": {"status": {}},
                "schema": {"openAPIV3Schema": schema},
            }],
        },
    })
}

/// Without defaults: the API server would write them into stored objects.
fn schema<T: JsonSchema>() -> Value {
    let plain = RecursiveTransform(|schema: &mut schemars::Schema| {
        ["default", "format", "title"].iter().for_each(|keyword| drop(schema.remove(*keyword)));
    });
    let settings = SchemaSettings::openapi3().with_transform(plain).with(|settings| {
        settings.inline_subschemas = true;
        settings.meta_schema = None;
    });
    settings.into_generator().into_root_schema_for::<T>().to_value()
}
