//! The rules for ConfigMaps and Secrets.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::Value;

use super::names::DATA_KEY;
use crate::kubernetes::error::Causes;
use crate::kubernetes::json::Json;

const DATA_BYTES_MAX: usize = 1024 * 1024;

pub fn set_secret_defaults(secret: &mut Value) {
    secret.set_default("type", "Opaque");
    for (key, text) in secret["stringData"].take().entries() {
        secret["data"].set(key, BASE64_STANDARD.encode(text.text()));
    }
    secret.unset("stringData");
}

pub fn validate(object: &Value, old: Option<&Value>, causes: &mut Causes) {
    let mut bytes = 0;
    for field in ["data", "binaryData"] {
        let encoded = field == "binaryData" || object["kind"] == "Secret";
        for (key, value) in object[field].entries() {
            DATA_KEY.check_text(format_args!("{field}[{key}]"), key, causes);
            bytes += if encoded { value.text().len() / 4 * 3 } else { value.text().len() };
        }
    }
    if bytes > DATA_BYTES_MAX {
        causes.too_long("data", DATA_BYTES_MAX);
    }
    let Some(old) = old else { return };
    if object["type"] != old["type"] {
        causes.invalid("type", &object["type"], "field is immutable");
    }
    for field in ["immutable", "data", "binaryData"] {
        if old["immutable"] == true && object[field] != old[field] {
            causes.forbidden(field, "field is immutable when `immutable` is set");
        }
    }
}
