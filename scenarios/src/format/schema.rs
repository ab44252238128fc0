//! The grammar as JSON Schema, for completion and checking in editors.

use serde_json::{Map, Value, json};

use super::Vocabulary;
use super::grammar::{self, Keys, Shape};

pub fn json_schema(vocabulary: &Vocabulary) -> Value {
    let mut schema = record(grammar::SCENARIO, vocabulary);
    schema["$schema"] = json!("http://json-schema.org/draft-07/schema#");
    schema["title"] = json!("lbsim scenario");
    schema["patternProperties"] = json!({r"^(x-|\$schema$)": {}});
    schema
}

fn record(keys: Keys, vocabulary: &Vocabulary) -> Value {
    let mut properties = Map::new();
    for key in keys {
        let mut property = shape(&key.shape, vocabulary);
        property["description"] = json!(key.doc);
        properties.insert(key.name.to_owned(), property);
    }
    let required: Vec<_> = keys.iter().filter(|key| key.required).map(|key| key.name).collect();
    json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false})
}

fn shape(of: &Shape, vocabulary: &Vocabulary) -> Value {
    match of {
        Shape::Text => json!({"type": "string"}),
        Shape::Scalar => json!({"type": ["string", "number", "boolean"]}),
        Shape::Flag => json!({"type": "boolean"}),
        Shape::Whole => json!({"type": "integer", "minimum": 0}),
        Shape::Fraction => json!({"type": "number", "exclusiveMinimum": 0, "maximum": 1}),
        Shape::Time => {
            json!({"anyOf": [{"type": "string", "pattern": r"^(0|([0-9]+(\.[0-9]+)? ?[a-zµ]+ ?)+)$"}, {"const": 0}]})
        }
        Shape::Object => json!({"type": "object"}),
        Shape::Collection => {
            let all = vocabulary.providers.values().flat_map(|provider| &provider.collections);
            json!({"enum": all.collect::<std::collections::BTreeSet<_>>()})
        }
        Shape::Check => json!({"enum": vocabulary.checks}),
        Shape::Words(words) => json!({"enum": words()}),
        Shape::ListOf(item) => json!({"type": "array", "items": shape(item, vocabulary)}),
        Shape::MapOf(value) => json!({"type": "object", "additionalProperties": shape(value, vocabulary)}),
        Shape::Record(keys) => record(keys, vocabulary),
        Shape::Variants(variants) => any_of(variants.iter().map(|keys| record(keys, vocabulary))),
        Shape::OneKeyOf(keys) => {
            let mut schema = record(keys, vocabulary);
            schema["minProperties"] = json!(1);
            schema["maxProperties"] = json!(1);
            schema
        }
        Shape::Either(shapes) => any_of(shapes.iter().map(|choice| shape(choice, vocabulary))),
    }
}

fn any_of(choices: impl Iterator<Item = Value>) -> Value {
    json!({"anyOf": choices.collect::<Value>()})
}
