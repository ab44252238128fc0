//! Failures, as the `Status` objects that clients parse.

use std::fmt::Display;

use http::StatusCode;
use serde_json::{Value, json};

use super::json::Json;
use super::kinds::Kind;
use super::wire::protobuf::Unread;

pub type Result<T> = std::result::Result<T, ApiError>;

#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct ApiError {
    pub code: StatusCode,
    reason: &'static str,
    message: String,
    details: Value,
}

impl ApiError {
    fn new(code: StatusCode, reason: &'static str, message: impl Into<String>) -> Self {
        Self { code, reason, message: message.into(), details: Value::Null }
    }

    fn about(self, kind: &Kind, name: &str) -> Self {
        Self { details: details(kind, &kind.plural, name), ..self }
    }

    pub fn bad_request(message: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, "BadRequest", message)
    }

    pub fn no_route() -> Self {
        Self::new(StatusCode::NOT_FOUND, "NotFound", "the server could not find the requested resource")
    }

    pub fn method_not_allowed() -> Self {
        let message = "the server does not allow this method on the requested resource";
        Self::new(StatusCode::METHOD_NOT_ALLOWED, "MethodNotAllowed", message)
    }

    pub fn unsupported_media_type(found: &str, accepted: &str) -> Self {
        let message = format!("a body of type {found:?} is not supported here; send {accepted}");
        Self::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, "UnsupportedMediaType", message)
    }

    pub fn unread(why: Unread) -> Self {
        match why {
            Unread::Malformed => Self::bad_request(why.to_string()),
            Unread::Unknown(_) => {
                Self::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, "UnsupportedMediaType", why.to_string())
            }
        }
    }

    pub fn too_large(limit: usize) -> Self {
        let message = format!("Request entity too large: limit is {limit}");
        Self::new(StatusCode::PAYLOAD_TOO_LARGE, "RequestEntityTooLarge", message)
    }

    pub fn not_found(kind: &Kind, name: &str) -> Self {
        let message = format!("{} {name:?} not found", kind.resource);
        Self::new(StatusCode::NOT_FOUND, "NotFound", message).about(kind, name)
    }

    pub fn already_exists(kind: &Kind, existing: &Value) -> Self {
        let prefix = if existing.is_terminating() { "object is being deleted: " } else { "" };
        let message = format!("{prefix}{} {:?} already exists", kind.resource, existing.name());
        Self::new(StatusCode::CONFLICT, "AlreadyExists", message).about(kind, existing.name())
    }

    pub fn conflict(kind: &Kind, name: &str, why: impl Display) -> Self {
        let message = format!("Operation cannot be fulfilled on {} {name:?}: {why}", kind.resource);
        Self::new(StatusCode::CONFLICT, "Conflict", message).about(kind, name)
    }

    /// Each conflict is a field and its owner.
    pub fn field_conflicts(conflicts: &[(String, String)]) -> Self {
        let lines: Vec<_> =
            conflicts.iter().map(|(field, owner)| format!("conflict with {owner}: {field}")).collect();
        let causes = conflicts.iter().map(|(field, owner)| {
            json!({"reason": "FieldManagerConflict", "message": format!("conflict with {owner}"), "field": field})
        });
        let details = json!({"causes": causes.collect::<Value>()});
        Self {
            details,
            ..Self::new(StatusCode::CONFLICT, "Conflict", format!("Apply failed: {}", lines.join("; ")))
        }
    }

    pub fn forbidden(kind: &Kind, name: &str, why: impl Display) -> Self {
        let message = format!("{} {name:?} is forbidden: {why}", kind.resource);
        Self::new(StatusCode::FORBIDDEN, "Forbidden", message).about(kind, name)
    }

    pub fn namespace_terminating(kind: &Kind, name: &str, namespace: &str) -> Self {
        let why =
            format!("unable to create new content in namespace {namespace} because it is being terminated");
        let mut error = Self::forbidden(kind, name, why);
        error.details["causes"] = json!([{
            "reason": "NamespaceTerminating",
            "message": format!("namespace {namespace} is being terminated"),
            "field": "metadata.namespace",
        }]);
        error
    }

    /// A request that is well formed but cannot be carried out, with no one field to blame.
    pub fn unprocessable(message: impl Into<String>) -> Self {
        Self::new(StatusCode::UNPROCESSABLE_ENTITY, "Invalid", message)
    }

    pub fn invalid_patch(message: String) -> Self {
        let details =
            json!({"causes": [{"reason": "FieldValueInvalid", "message": message, "field": "patch"}]});
        Self { details, ..Self::unprocessable(message) }
    }

    pub fn expired(message: impl Into<String>) -> Self {
        Self::new(StatusCode::GONE, "Expired", message)
    }

    pub fn version_too_new(asked: u64, current: u64) -> Self {
        let message = format!("Timeout: Too large resource version: {asked}, current: {current}");
        let cause = json!({"reason": "ResourceVersionTooLarge", "message": "Too large resource version"});
        let details = json!({"causes": [cause], "retryAfterSeconds": 1});
        Self { details, ..Self::new(StatusCode::GATEWAY_TIMEOUT, "Timeout", message) }
    }

    pub fn internal(why: impl Display) -> Self {
        let message = format!("Internal error occurred: {why}");
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, "InternalError", message)
    }

    /// A failure that the real server does not classify: a 500 with no reason.
    pub fn unclassified(message: impl Into<String>) -> Self {
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, "", message)
    }

    pub fn status(&self) -> Value {
        let mut status = json!({
            "apiVersion": "v1", "kind": "Status", "metadata": {}, "status": "Failure",
            "message": self.message, "code": self.code.as_u16(),
        });
        status.set("reason", Some(self.reason).filter(|reason| !reason.is_empty()));
        status.set("details", self.details.clone());
        status
    }
}

/// The answer to a deletion, for the kinds that do not send the object back.
pub fn deleted_status(kind: &Kind, object: &Value) -> Value {
    let mut details = details(kind, &kind.plural, object.name());
    details.set("uid", object.uid());
    json!({"apiVersion": "v1", "kind": "Status", "metadata": {}, "status": "Success", "details": details})
}

fn details(kind: &Kind, noun: &str, name: &str) -> Value {
    let mut details = json!({"kind": noun});
    details.set("name", Some(name).filter(|name| !name.is_empty()));
    details.set("group", Some(kind.group.as_str()).filter(|group| !group.is_empty()));
    details
}

struct Cause {
    reason: &'static str,
    field: String,
    message: String,
}

/// What is wrong with an object, field by field.
#[derive(Default)]
pub struct Causes(Vec<Cause>);

impl Causes {
    fn push(&mut self, reason: &'static str, field: impl Display, message: String) {
        self.0.push(Cause { reason, field: field.to_string(), message });
    }

    pub fn invalid(&mut self, field: impl Display, value: &Value, why: impl Display) {
        self.push("FieldValueInvalid", field, format!("Invalid value: {value}: {why}"));
    }

    pub fn wrong_type(&mut self, field: impl Display, value: &Value, expected: &str) {
        self.push(
            "FieldValueTypeInvalid",
            field,
            format!("Invalid value: {value}: must be of type {expected}"),
        );
    }

    pub fn required(&mut self, field: impl Display) {
        self.push("FieldValueRequired", field, "Required value".into());
    }

    pub fn duplicate(&mut self, field: impl Display, value: &Value) {
        self.push("FieldValueDuplicate", field, format!("Duplicate value: {value}"));
    }

    pub fn forbidden(&mut self, field: impl Display, why: impl Display) {
        self.push("FieldValueForbidden", field, format!("Forbidden: {why}"));
    }

    pub fn too_long(&mut self, field: impl Display, limit: usize) {
        self.push("FieldValueTooLong", field, format!("Too long: may not be more than {limit} bytes"));
    }

    pub fn unsupported(&mut self, field: impl Display, value: &Value, supported: Value) {
        let message = format!("Unsupported value: {value}: supported values: {supported}");
        self.push("FieldValueNotSupported", field, message);
    }

    /// Objects to a value that is set and not among `supported`.
    pub fn one_of(&mut self, field: impl Display, value: &Value, supported: &[&str]) {
        if !value.is_null() && !supported.contains(&value.text()) {
            self.unsupported(field, value, supported.into());
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// A 422 that lists the causes, if there are any.
    pub fn finish(self, kind: &Kind, name: &str) -> Result<()> {
        let lines: Vec<_> =
            self.0.iter().map(|cause| format!("{}: {}", cause.field, cause.message)).collect();
        let summary = match lines.as_slice() {
            [] => return Ok(()),
            [only] => only.clone(),
            several => format!("[{}]", several.join(", ")),
        };
        let mut details = details(kind, &kind.name, name);
        details["causes"] = (self.0.iter())
            .map(|cause| json!({"reason": cause.reason, "message": cause.message, "field": cause.field}))
            .collect();
        let dot = if kind.group.is_empty() { "" } else { "." };
        let message = format!("{}{dot}{} {name:?} is invalid: {summary}", kind.name, kind.group);
        Err(ApiError { details, ..ApiError::unprocessable(message) })
    }
}
