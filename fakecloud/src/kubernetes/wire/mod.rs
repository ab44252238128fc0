//! HTTP: from a request to a verb, and from its outcome to a response.

mod discovery;
mod form;
mod openapi;
pub mod protobuf;
mod query;
mod routes;
mod scale;
mod watch;

use std::sync::Arc;

use axum::body::Body;
use axum::extract::{Request, State};
use axum::response::Response;
use bytes::Bytes;
use http::header::CONTENT_TYPE;
use http::request::Parts;
use http::{HeaderValue, Method, StatusCode};
use http_body_util::{BodyExt, LengthLimitError, Limited};
use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use self::form::Form;
use self::query::Query;
pub use self::routes::route_patterns;
use super::apply::{self, Apply};
use super::cluster::{Cluster, Target, as_served};
use super::error::{ApiError, Result};
use super::json::Json;
use super::kinds::{Class, Kind};
use super::list::{self, Page};
use super::patch::PatchType;
use super::rules::Part;
use super::store::Stored;
use super::{ApiServer, table};
use crate::model::protobuf::MEDIA_TYPE as PROTOBUF;
use crate::model::rest;

const BODY_BYTES_MAX: usize = 3 * 1024 * 1024;
const JSON: &str = "application/json";

pub async fn serve(State(server): State<ApiServer>, request: Request) -> Response {
    let (head, body) = request.into_parts();
    let outcome = match Limited::new(body, BODY_BYTES_MAX).collect().await {
        Ok(body) => answer(&server, &head, &body.to_bytes()),
        Err(error) if error.is::<LengthLimitError>() => Err(ApiError::too_large(BODY_BYTES_MAX)),
        Err(error) => Err(ApiError::bad_request(format!("cannot read the body: {error}"))),
    };
    outcome.unwrap_or_else(|error| respond(error.code, error.status().to_string()))
}

fn answer(server: &ApiServer, head: &Parts, body: &Bytes) -> Result<Response> {
    let mut cluster = server.lock();
    cluster.expire_events();
    let segments: Vec<_> = head.uri.path().trim_matches('/').split('/').collect();
    let Some(route) = routes::resolve(&cluster.kinds, &segments) else {
        let response = discovery::answer(&cluster, &segments).ok_or_else(|| no_route(&segments))?;
        return if head.method == Method::GET { Ok(response) } else { Err(ApiError::method_not_allowed()) };
    };
    let query = Query::parse(head.uri.query().unwrap_or_default());
    let target = Target {
        part: route.part,
        dry_run: query.dry_run()?,
        is_strict: query.get("fieldValidation") == Some("Strict"),
        ..Target::new(&route.kind, route.namespace, route.name)
    };
    if route.is_scale {
        return match head.method {
            Method::GET => Ok(scale::show(&cluster.get(target)?.object)),
            Method::PUT => scale::write(&mut cluster, target, &parse(media_type(head), body)?, true),
            Method::PATCH => scale::write(&mut cluster, target, &parse(JSON, body)?, false),
            _ => Err(ApiError::method_not_allowed()),
        };
    }
    if head.method == Method::GET {
        let form = Form::asked(&head.headers, &query, cluster.clock)?;
        return read(server, &mut cluster, target, &query, form);
    }
    let response = write(&mut cluster, target, head, &query, body);
    cluster.collect();
    cluster.derive_slices();
    response
}

fn no_route(segments: &[&str]) -> ApiError {
    match segments {
        ["api", "v1", "namespaces", _, "pods", _, part @ ("log" | "exec" | "attach" | "portforward")] => {
            ApiError::bad_request(format!("pods are modelled, not run, so they have no `{part}`"))
        }
        _ => ApiError::no_route(),
    }
}

fn media_type(head: &Parts) -> &str {
    let content_type = head.headers.get(CONTENT_TYPE).and_then(|value| value.to_str().ok());
    content_type.and_then(|value| value.split(';').next()).unwrap_or(JSON).trim()
}

fn read(
    server: &ApiServer,
    cluster: &mut Cluster,
    target: Target,
    query: &Query,
    form: Form,
) -> Result<Response> {
    if !target.name.is_empty() {
        return Ok(respond(StatusCode::OK, form.encode(target.kind, &cluster.get(target)?)));
    }
    let filter = query.filter(target)?;
    if query.flag("watch") == Some(true) {
        return watch::start(server, cluster, target.kind, filter, query, form);
    }
    let (from, limit) = query.paging(cluster.store.revision())?;
    Ok(list_response(target.kind, &list::page(&cluster.store, target.kind, &filter, &from, limit)?, form))
}

fn write(
    cluster: &mut Cluster,
    target: Target,
    head: &Parts,
    query: &Query,
    body: &Bytes,
) -> Result<Response> {
    let media_type = media_type(head);
    let named = !target.name.is_empty();
    let scoped = !target.kind.namespaced || !target.namespace.is_empty();
    let (code, object) = match head.method {
        Method::POST if !named && scoped => {
            (StatusCode::CREATED, cluster.create(target, parse(media_type, body)?)?)
        }
        Method::PUT if named => with_code(cluster.replace(target, parse(media_type, body)?)?),
        Method::PATCH if named && media_type == apply::MEDIA_TYPE => {
            let (manager, force) = (query.get("fieldManager"), query.flag("force") == Some(true));
            with_code(cluster.apply(target, Apply { manager, force, body })?)
        }
        Method::PATCH if named => {
            (StatusCode::OK, cluster.patch(target, PatchType::of(target.kind, media_type)?, body)?)
        }
        Method::DELETE if target.part == Part::Main && scoped => {
            let options = if body.is_empty() { Value::Null } else { parse(media_type, body)? };
            return delete(cluster, target, query, &options);
        }
        _ => return Err(ApiError::method_not_allowed()),
    };
    Ok(object_response(code, &object))
}

fn with_code((object, is_new): (Arc<Stored>, bool)) -> (StatusCode, Arc<Stored>) {
    (if is_new { StatusCode::CREATED } else { StatusCode::OK }, object)
}

fn delete(cluster: &mut Cluster, target: Target, query: &Query, options: &Value) -> Result<Response> {
    let deletion = query.deletion(options)?;
    let target = Target { dry_run: target.dry_run || options["dryRun"].lists("All"), ..target };
    if !target.name.is_empty() {
        return Ok(object_response(StatusCode::OK, &cluster.delete(target, &deletion)?));
    }
    if target.kind.class == Class::Namespace {
        return Err(ApiError::method_not_allowed());
    }
    let from = list::Cursor::start_of(cluster.store.revision());
    let page = list::page(&cluster.store, target.kind, &query.filter(target)?, &from, 0)?;
    for item in &page.items {
        cluster.delete(Target { name: item.object.name(), ..target }, &deletion)?;
    }
    Ok(list_response(target.kind, &page, Form::Objects))
}

fn parse(media_type: &str, body: &[u8]) -> Result<Value> {
    if media_type == PROTOBUF {
        return protobuf::decode(body).map_err(ApiError::unread);
    }
    if media_type != JSON {
        return Err(ApiError::unsupported_media_type(media_type, JSON));
    }
    let object = rest::decode(body).map(Value::Object);
    object.map_err(|error| ApiError::bad_request(format!("the body is not a JSON object: {error}")))
}

fn respond(code: StatusCode, body: impl Into<Body>) -> Response {
    let mut response = Response::new(body.into());
    *response.status_mut() = code;
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(JSON));
    response
}

fn object_response(code: StatusCode, stored: &Arc<Stored>) -> Response {
    respond(code, stored.encoded().clone())
}

fn list_response(kind: &Kind, page: &Page, form: Form) -> Response {
    #[derive(Serialize)]
    #[serde(rename_all = "camelCase")]
    struct List<'a> {
        api_version: &'a str,
        kind: String,
        metadata: Value,
        items: Vec<Item>,
    }

    let mut metadata = json!({"resourceVersion": page.revision.to_string()});
    metadata.set("continue", page.next.as_ref().map(list::Cursor::token));
    metadata.set("remainingItemCount", page.remaining);
    if let Form::Table(include, clock) = form {
        let served: Vec<_> = page.items.iter().map(|stored| as_served(kind, stored)).collect();
        let objects = served.iter().map(|stored| &*stored.object);
        return respond(
            StatusCode::OK,
            table::render(kind, objects, metadata, include, clock.now()).to_string(),
        );
    }
    let typed = kind.class == Class::Custom;
    let items = page.items.iter().map(|stored| Item { stored: as_served(kind, stored), typed }).collect();
    let list = List { api_version: &kind.api_version, kind: format!("{}List", kind.name), metadata, items };
    respond(StatusCode::OK, serde_json::to_vec(&list).unwrap_or_default())
}

/// An object in a list, where only custom resources state their type.
struct Item {
    stored: Arc<Stored>,
    typed: bool,
}

impl Serialize for Item {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        let fields = self.stored.object.entries();
        serializer.collect_map(fields.filter(|(key, _)| self.typed || *key != "apiVersion" && *key != "kind"))
    }
}
