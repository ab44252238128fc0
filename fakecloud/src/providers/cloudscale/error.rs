//! The API's refusals.

use axum::response::{IntoResponse, Response};
use http::{Method, StatusCode};
use serde_json::json;

pub type Result<T, E = ApiError> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum ApiError {
    #[error("{field}: {problem}")]
    Field { field: String, problem: String },
    #[error("{0}")]
    BadRequest(String),
    #[error("Authentication credentials were not provided.")]
    NoToken,
    #[error("Invalid token.")]
    WrongToken,
    #[error("You do not have permission to perform this action.")]
    ReadOnly,
    #[error("Not found.")]
    NotFound,
    #[error("Method \"{0}\" not allowed.")]
    MethodNotAllowed(Method),
    #[error("The request body is larger than {0} bytes.")]
    TooLarge(usize),
    #[error("Unsupported media type \"{0}\" in request.")]
    UnsupportedMediaType(String),
}

impl ApiError {
    pub fn field(field: &str, problem: impl Into<String>) -> Self {
        Self::Field { field: field.to_owned(), problem: problem.into() }
    }

    pub fn bad_request(problem: impl Into<String>) -> Self {
        Self::BadRequest(problem.into())
    }

    fn status(&self) -> StatusCode {
        match self {
            Self::Field { .. } | Self::BadRequest(_) => StatusCode::BAD_REQUEST,
            Self::NoToken | Self::WrongToken => StatusCode::UNAUTHORIZED,
            Self::ReadOnly => StatusCode::FORBIDDEN,
            Self::NotFound => StatusCode::NOT_FOUND,
            Self::MethodNotAllowed(_) => StatusCode::METHOD_NOT_ALLOWED,
            Self::TooLarge(_) => StatusCode::PAYLOAD_TOO_LARGE,
            Self::UnsupportedMediaType(_) => StatusCode::UNSUPPORTED_MEDIA_TYPE,
        }
    }
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        // The Go SDK loses the status of an error whose body is not a flat map of strings.
        (self.status(), axum::Json(json!({ "detail": self.to_string() }))).into_response()
    }
}
