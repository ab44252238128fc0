//! One request as a handler sees it, and the replies it can give.

use axum::response::{IntoResponse, Response};
use http::StatusCode;
use uuid::Uuid;

use super::error::{ApiError, Result};
use super::fields::{Fields, Object};
use super::resource::Resource;
use super::state::State;
use crate::model::cloud::Actor;
use crate::model::rest::{encoded_json, json};

pub struct Call {
    pub origin: String,
    /// The variable segments of the path.
    pub ids: Vec<String>,
    pub query: String,
    pub body: Object,
    pub actor: Actor,
}

impl Call {
    pub fn id(&self, position: usize) -> Result<Uuid> {
        self.ids.get(position).and_then(|id| id.parse().ok()).ok_or(ApiError::NotFound)
    }

    /// The body of a POST, which may hold only these fields.
    pub fn fields(&self, known: &[&str]) -> Result<Fields<'_>> {
        Fields::new(&self.body, known)
    }

    /// The body of a PATCH, which may hold at most one of these fields.
    pub fn patch(&self, changeable: &[&str]) -> Result<Fields<'_>> {
        Fields::patch(&self.body, changeable)
    }

    pub fn show(&self, state: &State, resource: &impl Resource) -> Result<Response> {
        Ok(json(StatusCode::OK, &resource.view(state, &self.origin)))
    }

    /// Announces a new resource and answers with it.
    pub fn created(&self, state: &State, resource: &impl Resource) -> Result<Response> {
        Ok(match state.announce(resource, self.actor).filter(|_| self.origin == state.base_url) {
            Some(shown) => encoded_json(StatusCode::CREATED, shown.text().clone()),
            None => json(StatusCode::CREATED, &resource.view(state, &self.origin)),
        })
    }

    /// Announces a patched resource, unless the patch was empty.
    pub fn patched(&self, state: &State, resource: &impl Resource, patch: Fields) -> Result<Response> {
        if patch.attributes() > 0 {
            state.announce(resource, self.actor);
        }
        no_content()
    }

    /// Answers with the resources that pass the query's tag filters.
    pub fn list<'a, R: Resource + 'a>(
        &self,
        state: &State,
        resources: impl IntoIterator<Item = &'a R>,
    ) -> Result<Response> {
        let query: Vec<_> = form_urlencoded::parse(self.query.as_bytes()).collect();
        let wanted = |resource: &&R| {
            query.iter().all(|(name, value)| match name.strip_prefix("tag:") {
                Some(key) => {
                    resource.meta().tags.get(key).is_some_and(|tag| value.is_empty() || tag == value)
                }
                None => true,
            })
        };
        let views: Vec<_> =
            resources.into_iter().filter(wanted).map(|it| it.view(state, &self.origin)).collect();
        Ok(json(StatusCode::OK, &views))
    }
}

pub fn no_content() -> Result<Response> {
    Ok(StatusCode::NO_CONTENT.into_response())
}
