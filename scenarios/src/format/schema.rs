//! The syntax as JSON Schema, for completion and checking in editors.

use std::collections::BTreeSet;
use std::time::Duration;

use schemars::generate::SchemaSettings;
use serde_json::{Value, json};

use super::syntax;
use crate::model::{Effect, ProcessAction, Takes, Vocabulary, WatchEffect};

pub fn json_schema(vocabulary: &Vocabulary) -> Value {
    let mut generator =
        SchemaSettings::draft07().with(|settings| settings.inline_subschemas = true).into_generator();
    let ((companion, title), mut schema) =
        (vocabulary.companion, generator.root_schema_for::<syntax::File>().to_value());
    schema["title"] = json!("lbsim scenario");
    schema["patternProperties"] = json!({r"^(x-|\$schema$)": {}});
    let keys = &mut schema["properties"];
    keys[companion] = generator.subschema_for::<syntax::Companion>().to_value();
    keys[companion]["description"] = json!(format!("Also runs the {title}."));
    for option in &vocabulary.cloud_options {
        let key = &mut keys["cloud"]["properties"][option.key];
        *key = match option.takes {
            Takes::Number => json!({ "type": "integer", "minimum": 0 }),
            Takes::Flag => json!({ "type": "boolean" }),
            Takes::Word(_, words) => json!({ "enum": words }),
        };
        key["description"] = json!(option.doc);
    }
    if let Some(steps) = keys["steps"]["items"]["oneOf"].as_array_mut() {
        let action = json!({ companion: generator.subschema_for::<ProcessAction>() });
        steps.push(json!({ "type": "object", "properties": action, "required": [companion], "additionalProperties": false }));
        steps.push(json!({ "const": "settle" }));
    }
    fill_in_words(&mut schema, vocabulary);
    schema
}

fn fill_in_words(schema: &mut Value, vocabulary: &Vocabulary) {
    if let Some(words) = schema.get("enum").and_then(Value::as_str) {
        let effects = Effect::named(Duration::ZERO).map(|effect| effect.to_string());
        schema["enum"] = match words {
            "providers" => json!(vocabulary.provider_names()),
            "checks" => json!(vocabulary.checks),
            "collections" => {
                json!(BTreeSet::from_iter(vocabulary.providers.values().flat_map(|own| own.collections)))
            }
            "processes" => json!(["controller", vocabulary.companion.0]),
            _ => effects.chain(WatchEffect::named(Duration::ZERO).map(|effect| effect.to_string())).collect(),
        };
    }
    match schema {
        Value::Array(items) => items.iter_mut().for_each(|item| fill_in_words(item, vocabulary)),
        Value::Object(fields) => fields.values_mut().for_each(|field| fill_in_words(field, vocabulary)),
        _ => {}
    }
}
