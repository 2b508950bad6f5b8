//! From a request to its handler. The query, and the path after a policy's name, are the client's
//! own under some gateways, so nothing reads or logs them.

use std::sync::Arc;
use std::time::Instant;

use hyper::body::Incoming;
use hyper::header::{ALLOW, CACHE_CONTROL};
use hyper::http::request::Parts;
use hyper::{Method, StatusCode};

use super::config::METADATA_PATH;
use super::form::Form;
use super::metrics::Route;
use super::reply::{self, Reply};
use super::service::Service;
use super::{check, introspect, logout, metadata, node_metrics, readiness, revoke};

pub async fn answer(service: &Arc<Service>, head: &Parts, body: &mut Incoming) -> Reply {
    let (route, start) = (route_of(head.uri.path()), Instant::now());
    let reply = match allowed_methods(route, &head.method) {
        Ok(()) => dispatch(service, route, head, body).await,
        Err(allowed) => {
            reply::with_header(reply::empty(StatusCode::METHOD_NOT_ALLOWED), ALLOW, allowed)
        }
    };
    service.metrics.count_request(route, reply.status(), start.elapsed());
    // A verdict that a proxy keeps would outlive a revocation.
    reply::with_header(reply, CACHE_CONTROL, "no-store")
}

fn route_of(path: &str) -> Route {
    match path.strip_suffix('/').unwrap_or(path) {
        path if path.starts_with("/check/") => Route::Check,
        "/introspect" => Route::Introspect,
        "/revoke" => Route::Revoke,
        "/logout" => Route::Logout,
        "/healthz" => Route::Healthz,
        "/readyz" => Route::Readyz,
        "/metrics" => Route::Metrics,
        path if path.starts_with(METADATA_PATH) => Route::Metadata,
        _ => Route::Other,
    }
}

fn allowed_methods(route: Route, method: &Method) -> Result<(), &'static str> {
    match (route, method) {
        (Route::Check | Route::Other, _)
        | (Route::Introspect | Route::Revoke | Route::Logout, &Method::POST)
        | (Route::Metadata, &Method::GET | &Method::HEAD | &Method::OPTIONS)
        | (Route::Healthz | Route::Readyz | Route::Metrics, &Method::GET | &Method::HEAD) => Ok(()),
        (Route::Introspect | Route::Revoke | Route::Logout, _) => Err("POST"),
        _ => Err("GET, HEAD"),
    }
}

async fn dispatch(
    service: &Arc<Service>,
    route: Route,
    head: &Parts,
    body: &mut Incoming,
) -> Reply {
    match route {
        Route::Check => check::answer(service, head.uri.path(), &head.headers).await,
        Route::Introspect | Route::Revoke | Route::Logout => {
            Box::pin(answer_form(service, route, head, body)).await
        }
        Route::Healthz => reply::empty(StatusCode::OK),
        Route::Readyz => Box::pin(readiness::answer(service)).await,
        Route::Metrics => Box::pin(node_metrics::answer(service)).await,
        Route::Metadata => metadata::answer(service, &head.method, head.uri.path()),
        Route::Other => reply::empty(StatusCode::NOT_FOUND),
    }
}

async fn answer_form(
    service: &Arc<Service>,
    route: Route,
    head: &Parts,
    body: &mut Incoming,
) -> Reply {
    let form = match service.uploads.receive(Form::read(&head.headers, body)).await {
        Some(Ok(form)) => form,
        Some(Err(refusal)) => return refusal.reply(),
        None => return service.unavailable(route.name(), "too many forms are unfinished"),
    };
    let reply = match route {
        Route::Introspect => introspect::answer(service, &head.headers, &form).await,
        Route::Revoke => revoke::answer(service, &form).await,
        _ => logout::answer(service, &form).await,
    };
    reply.unwrap_or_else(|refusal| refusal.reply())
}
