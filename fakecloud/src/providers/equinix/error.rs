//! The APIs' refusals.

use axum::response::{IntoResponse, Response};
use http::StatusCode;
use serde_json::json;

use crate::model::rest::{self, BODY_BYTES_MAX, BodyError};

pub type Result<T, E = ApiError> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum ApiError {
    #[error("The body could not be read: {0}")]
    Malformed(String),
    #[error("Invalid authentication token")]
    WrongKey,
    #[error("The access token {0}")]
    Token(&'static str),
    #[error("You are not authorized to view this device")]
    FailedDevice,
    #[error("Not found")]
    NotFound,
    #[error("Method not allowed")]
    MethodNotAllowed,
    #[error("The body is larger than {BODY_BYTES_MAX} bytes")]
    TooLarge,
    #[error("The content type must be application/json, not {0:?}")]
    NotJson(String),
    #[error("{0}")]
    Invalid(String),
}

pub fn invalid(problem: impl Into<String>) -> ApiError {
    ApiError::Invalid(problem.into())
}

impl From<BodyError> for ApiError {
    fn from(error: BodyError) -> Self {
        match error {
            BodyError::TooLarge => Self::TooLarge,
            BodyError::Unreadable(why) => Self::Malformed(why),
            BodyError::NotJson(content_type) => Self::NotJson(content_type),
        }
    }
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        let status = match self {
            Self::Malformed(_) => StatusCode::BAD_REQUEST,
            Self::WrongKey | Self::Token(_) => StatusCode::UNAUTHORIZED,
            Self::FailedDevice => StatusCode::FORBIDDEN,
            Self::NotFound => StatusCode::NOT_FOUND,
            Self::MethodNotAllowed => StatusCode::METHOD_NOT_ALLOWED,
            Self::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
            Self::NotJson(_) => StatusCode::UNSUPPORTED_MEDIA_TYPE,
            Self::Invalid(_) => StatusCode::UNPROCESSABLE_ENTITY,
        };
        // The Metal API has both forms, and a client has to read both.
        let body = match self {
            Self::WrongKey => json!({ "error": self.to_string() }),
            _ => json!({ "errors": [self.to_string()] }),
        };
        rest::json(status, &body)
    }
}
