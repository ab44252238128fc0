//! Keeps secrets out of all that is shown of a run. The journal holds them, because the checks compare them.
//!
//! A secret is recognised by the field that it stands in. From then on it is hidden wherever its text appears.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use bytes::Bytes;
use http::Uri;
use percent_encoding::percent_decode_str;
use serde_json::Value;
use url::Url;

use crate::journal::{Entry, Event, Life, Request};
use crate::model::{Scenario, Violation};
use crate::runner::{Catalog, Outcome};

/// It is valid in a URL, and needs no escape in JSON, YAML or XML.
const HIDDEN: &str = "REDACTED";
/// How the names of fields and variables that hold a secret end, in lower case and without separators.
const FIELD_ENDINGS: [&str; 6] = ["password", "bgppass", "md5", "token", "apikey", "secretkey"];
/// Anything shorter is hidden only in its own field: elsewhere it would match ordinary words and numbers.
const CHARS_MIN: usize = 4;
/// Anything shorter is hidden only as a whole word.
const DISTINCT_CHARS_MIN: usize = 8;
/// How deep documents may lie within one another's strings.
const NESTING_MAX: usize = 3;

#[derive(Default)]
pub struct Secrets {
    /// Each way that one may be spelt, the longest first.
    spellings: BTreeSet<(Reverse<usize>, String)>,
}

impl Secrets {
    pub fn of(scenario: &Scenario, catalog: &dyn Catalog) -> Self {
        let mut secrets = Self::default();
        let mut document: Value = serde_saphyr::from_str(&scenario.to_yaml()).unwrap_or_default();
        // A step's own name is no field.
        let steps = document.get_mut("steps").map(Value::take).unwrap_or_default();
        let steps = steps.as_array().into_iter().flatten().filter_map(Value::as_object);
        let env = serde_json::json!(catalog.provider(scenario.provider).controller_env(scenario));
        for value in steps.flat_map(|step| step.values()).chain([&document, &env]) {
            secrets.learn_within("", value, NESTING_MAX);
        }
        secrets
    }

    pub fn of_run(outcome: &Outcome) -> Self {
        let mut secrets = Self::of(&outcome.run.loaded.scenario, outcome.run.setup.catalog);
        outcome.entries().for_each(|entry| secrets.learn_from(&entry));
        secrets
    }

    pub fn learn_from(&mut self, entry: &Entry) {
        let mut learn = |value: &Value| self.learn_within("", value, NESTING_MAX);
        match &entry.event {
            Event::Request(request) if !request.is_for_lease() => learn(&parsed(&request.body)),
            Event::Reply { request, body, .. } if !request.is_for_lease() => learn(&parsed(body)),
            Event::Object { change, .. } => learn(&change.object),
            Event::Cloud(change) => change.resource.iter().for_each(|resource| learn(resource)),
            _ => {}
        }
    }

    fn learn_within(&mut self, key: &str, value: &Value, nesting: usize) {
        match value {
            Value::Array(items) => items.iter().for_each(|item| self.learn_within(key, item, nesting)),
            Value::Object(fields) => {
                fields.iter().for_each(|(key, value)| self.learn_within(key, value, nesting));
                // As a container's environment is written.
                if let Some(name) = value["name"].as_str() {
                    self.learn_within(name, &value["value"], nesting);
                }
                if value["kind"] == "Secret" {
                    self.learn_content(value, nesting);
                }
            }
            Value::String(text) if is_secret_field(key) => {
                self.learn(text);
                decoded(text).iter().for_each(|text| self.learn(text));
            }
            Value::String(text) => self.learn_in_text(key, text, nesting),
            _ => {}
        }
    }

    fn learn_content(&mut self, secret: &Value, nesting: usize) {
        let fields = |name: &str| secret[name].as_object().into_iter().flatten();
        let text = |value: &Value| value.as_str().map(String::from);
        let stored = fields("data").filter_map(|(key, value)| Some((key, decoded(value.as_str()?)?)));
        for (key, text) in
            stored.chain(fields("stringData").filter_map(|(key, value)| Some((key, text(value)?))))
        {
            // Secrets also hold names and settings, which a report needs elsewhere.
            if text.len() >= 2 * DISTINCT_CHARS_MIN {
                self.learn(&text);
            }
            self.learn_within(key, &text.into(), nesting);
        }
    }

    /// A URL, a flag, or a document such as a program's configuration.
    fn learn_in_text(&mut self, key: &str, text: &str, nesting: usize) {
        if let Some((flag, value)) = text.strip_prefix('-').and_then(|rest| rest.split_once('=')) {
            self.learn_within(flag, &value.into(), nesting.saturating_sub(1));
        } else if key.to_ascii_lowercase().ends_with("url") || key.to_ascii_lowercase().ends_with("proxy") {
            self.learn_in_url(text);
            Url::parse(text).iter().for_each(|url| self.learn_in_url(url.as_str()));
        } else if nesting > 0 && (text.starts_with(['{', '[']) || text.contains('\n')) {
            let document = serde_json::from_str(text).or_else(|_| serde_saphyr::from_str(text));
            document.iter().for_each(|document| self.learn_within("", document, nesting - 1));
        }
    }

    /// It may be malformed, or begin with a variable.
    fn learn_in_url(&mut self, url: &str) {
        let (address, query) = url.split_once('?').unwrap_or((url, ""));
        let after_scheme = address.split_once("://").map_or(address, |(_, rest)| rest);
        let login = after_scheme.rsplit_once('@').map_or("", |(login, _)| login);
        let password = login.split_once(':').map(|(_, password)| password);
        let values = query.split('&').filter_map(|pair| Some(pair.split_once('=')?.1));
        for part in [query, login].into_iter().chain(password).chain(values) {
            self.learn(part);
            self.learn(&percent_decode_str(part).decode_utf8_lossy());
        }
    }

    fn learn(&mut self, secret: &str) {
        // A variable's name is none. Its value is learnt from the journal.
        if secret.trim().len() < CHARS_MIN || secret.contains("${") {
            return;
        }
        let escaped = |text: &str| {
            let quoted = Value::from(text).to_string();
            quoted[1..quoted.len() - 1].to_owned()
        };
        let (plain, in_json) = (secret.trim().to_owned(), escaped(secret.trim()));
        let spellings =
            [BASE64_STANDARD.encode(secret), plain.replace('\'', "''"), escaped(&in_json), in_json, plain];
        self.spellings.extend(spellings.map(|text| (Reverse(text.len()), text)));
    }

    pub fn hide(&self, text: &str) -> String {
        self.spellings.iter().fold(text.into(), |text, (_, secret)| hide_one(text, secret))
    }

    pub fn hide_violation(&self, violation: &Violation) -> Violation {
        let (expected, found) = (self.hide(&violation.expected), self.hide(&violation.found));
        Violation { expected, found, ..violation.clone() }
    }

    /// It has to be hidden before any text is cut short or compressed.
    pub fn hide_entry(&self, entry: &Entry) -> Entry {
        let hidden = |value: &Arc<Value>| Arc::new(self.hide_value(value));
        let mut event = entry.event.clone();
        match &mut event {
            Event::Step { text, .. }
            | Event::Note(text)
            | Event::Log(_, text)
            | Event::Traffic { why: text, .. }
            | Event::Process { change: Life::Exited(text) | Life::Panicked(text), .. } => {
                *text = self.hide(text)
            }
            Event::Request(request) => *request = self.hide_request(request).into(),
            Event::Reply { body, .. } => *body = self.hide_body(body),
            Event::Object { change, .. } => change.object = hidden(&change.object),
            Event::Cloud(change) => {
                change.resource = change.value().map(|own| Arc::new(self.hide_value(own).into()))
            }
            _ => {}
        }
        Entry { event, ..*entry }
    }

    pub fn hide_request(&self, request: &Request) -> Request {
        let uri = self.hide(&request.uri.to_string()).parse().unwrap_or_else(|_| Uri::default());
        let (method, repeats) = (request.method.clone(), request.repeats.clone());
        Request { uri, body: self.hide_body(&request.body), method, repeats, ..*request }
    }

    /// A body without a secret stays as it was sent.
    pub fn hide_body(&self, body: &Bytes) -> Bytes {
        let Ok(value) = serde_json::from_slice::<Value>(body) else {
            return self.hide(&String::from_utf8_lossy(body)).into();
        };
        let hidden = self.hide_value(&value);
        if hidden == value { body.clone() } else { hidden.to_string().into() }
    }

    pub fn hide_value(&self, value: &Value) -> Value {
        let hide_field = |(key, field): (&String, &Value)| {
            let hidden = match field {
                Value::String(text) if !text.is_empty() && is_secret_field(key) => HIDDEN.into(),
                _ if value["kind"] != "Secret" => self.hide_value(field),
                Value::Object(content) if key == "data" || key == "stringData" => {
                    content.keys().map(|key| (key.clone(), HIDDEN)).collect()
                }
                _ => self.hide_value(field),
            };
            (key.clone(), hidden)
        };
        match value {
            Value::String(text) => self.hide(text).into(),
            Value::Array(items) => items.iter().map(|item| self.hide_value(item)).collect(),
            Value::Object(fields) => fields.iter().map(hide_field).collect(),
            other => other.clone(),
        }
    }
}

/// Some settings only name the annotation that holds a secret.
fn is_secret_field(key: &str) -> bool {
    let name = key.to_ascii_lowercase().replace(['-', '_', '.'], "");
    FIELD_ENDINGS.iter().any(|ending| name.ends_with(ending)) && !name.contains("annotation")
}

fn parsed(body: &[u8]) -> Value {
    serde_json::from_slice(body).unwrap_or_default()
}

fn decoded(text: &str) -> Option<String> {
    String::from_utf8(BASE64_STANDARD.decode(text).ok()?).ok()
}

fn hide_one(mut text: String, secret: &str) -> String {
    let start = &secret[..secret.ceil_char_boundary(CHARS_MIN)];
    let mut from = 0;
    while let Some(at) = text[from..].find(start).map(|offset| from + offset) {
        let common = text[at..].chars().zip(secret.chars()).take_while(|(own, other)| own == other);
        let end = at + common.map(|(own, _)| own.len_utf8()).sum::<usize>();
        let is_word =
            !text[..at].ends_with(char::is_alphanumeric) && !text[end..].starts_with(char::is_alphanumeric);
        let is_whole = end - at == secret.len() && (is_word || secret.len() >= DISTINCT_CHARS_MIN);
        let is_cut_short = text[end..].starts_with("...");
        from = if is_whole || is_cut_short {
            text.replace_range(at..end, HIDDEN);
            at + HIDDEN.len()
        } else {
            text.ceil_char_boundary(at + 1)
        };
    }
    text
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_secret_is_learnt_from_its_field_and_hidden_in_any_text() {
        for (value, text, expected) in [
            (json!({"md5": "hunter2"}), "hunter2 aHVudGVyMg== hunter22", "REDACTED REDACTED hunter22"),
            (json!({"bgp-peers-0-bgp-pass": "aHVudGVyMg=="}), "hunter2", "REDACTED"),
            (json!({"config": "peers:\n- password: 'a \"b\" c'\n"}), r#"a \"b\" c"#, "REDACTED"),
            (json!({"args": ["--api-key=0123456789"]}), "is 01234...", "is REDACTED..."),
            (
                json!({"url": "http://me:p%40ss@a.invalid/lb?k=v1"}),
                "p@ss at /lb?k=v1",
                "REDACTED at /lb?REDACTED",
            ),
            (
                json!({"kind": "Secret", "stringData": {"a": r#"{"apiKey": "hunter2"}"#}}),
                "hunter2",
                "REDACTED",
            ),
            (json!({"kind": "Secret", "stringData": {"user": "default"}}), "default", "default"),
            (json!({"METAL_ANNOTATION_BGP_PASS": "a.b/c"}), "a.b/c", "a.b/c"),
        ] {
            let mut secrets = Secrets::default();
            secrets.learn_within("", &value, NESTING_MAX);
            assert_eq!(secrets.hide(text), expected, "{value}");
        }
    }

    #[test]
    fn even_a_short_one_is_hidden_in_its_field() {
        let value = json!([{"password": "x", "md5": ""}, {"kind": "Secret", "data": {"a": "eA=="}}]);
        let hidden = json!([{"password": HIDDEN, "md5": ""}, {"kind": "Secret", "data": {"a": HIDDEN}}]);
        assert_eq!(Secrets::default().hide_value(&value), hidden);
    }
}
