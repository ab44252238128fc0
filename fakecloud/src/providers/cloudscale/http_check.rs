//! The `http` options of a health monitor.

use std::ops::RangeInclusive;

use serde::Serialize;
use serde_json::Value;

use super::error::{ApiError, Result};
use super::fields::{self, Fields, Object, Parsed};
use crate::model::layout::HttpRequest;

const METHODS: &[&str] = &["CONNECT", "DELETE", "GET", "HEAD", "OPTIONS", "PATCH", "POST", "PUT", "TRACE"];

#[derive(Clone, Serialize)]
pub struct HttpCheck {
    expected_codes: Vec<String>,
    method: &'static str,
    url_path: String,
    version: &'static str,
    host: Option<String>,
}

impl Default for HttpCheck {
    fn default() -> Self {
        let expected_codes = vec!["200".to_owned()];
        Self { expected_codes, method: "GET", url_path: "/".to_owned(), version: "1.1", host: None }
    }
}

impl HttpCheck {
    /// These options, overwritten key by key.
    pub fn with(mut self, options: &Object) -> Result<Self> {
        let options = Fields::new(options, &["expected_codes", "method", "url_path", "version", "host"])?;
        options.assign("expected_codes", expected_codes, &mut self.expected_codes)?;
        options.assign("method", fields::one_of(METHODS), &mut self.method)?;
        options.assign("url_path", url_path, &mut self.url_path)?;
        options.assign("version", fields::one_of(&["1.0", "1.1"]), &mut self.version)?;
        options.assign("host", |host| fields::name(host).map(Some), &mut self.host)?;
        if self.host.is_some() && self.version == "1.0" {
            return Err(ApiError::field("host", "The host argument can not be used with HTTP version 1.0."));
        }
        Ok(self)
    }

    pub fn patched(&self, options: &Object) -> Result<Self> {
        let patched = self.clone().with(options)?;
        if patched.version != self.version {
            return Err(ApiError::field("version", "This field cannot be changed."));
        }
        Ok(patched)
    }

    pub fn as_request(&self) -> HttpRequest {
        let Self { expected_codes: statuses, method, url_path: path, version, host } = self.clone();
        HttpRequest { method: method.into(), path, version: version.into(), host, statuses }
    }

    pub fn expects(&self, status: u16) -> bool {
        self.expected_codes.iter().filter_map(|codes| code_range(codes)).any(|codes| codes.contains(&status))
    }
}

fn expected_codes(value: &Value) -> Parsed<Vec<String>> {
    let codes = fields::list(|code| fields::text(code).map(str::to_owned))(value)?;
    let valid = match &codes[..] {
        [] => false,
        [only] => code_range(only).is_some(),
        several => several.iter().all(|code| status_code(code).is_some()),
    };
    if valid { Ok(codes) } else { Err(format!("{value} is neither a list of status codes nor one range.")) }
}

fn code_range(codes: &str) -> Option<RangeInclusive<u16>> {
    let (first, last) = codes.split_once('-').unwrap_or((codes, codes));
    Some(status_code(first)?..=status_code(last)?).filter(|range| !range.is_empty())
}

fn status_code(code: &str) -> Option<u16> {
    code.parse().ok().filter(|number| code.len() == 3 && (100..600).contains(number))
}

fn url_path(value: &Value) -> Parsed<String> {
    match fields::text(value)? {
        path if path.starts_with('/') => Ok(path.to_owned()),
        _ => Err("The path must start with a slash.".to_owned()),
    }
}
