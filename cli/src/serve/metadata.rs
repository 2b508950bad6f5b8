//! `GET /.well-known/oauth-protected-resource/...` (RFC 9728). It is public, so any page may read it.

use hyper::header::{ACCESS_CONTROL_ALLOW_HEADERS, ACCESS_CONTROL_ALLOW_ORIGIN};
use hyper::{Method, StatusCode};

use super::config::METADATA_PATH;
use super::reply::{self, Reply};
use super::service::Service;

pub fn answer(service: &Service, method: &Method, path: &str) -> Reply {
    let config = service.config();
    let resource = path.strip_prefix(METADATA_PATH).unwrap_or(path).trim_end_matches('/');
    let reply = match config.metadata.get(resource) {
        _ if method == Method::OPTIONS => {
            let allowed = reply::empty(StatusCode::NO_CONTENT);
            reply::with_header(allowed, ACCESS_CONTROL_ALLOW_HEADERS, "*")
        }
        Some(metadata) => {
            reply::json(StatusCode::OK, serde_json::to_string(metadata).expect("it is plain data"))
        }
        None => reply::empty(StatusCode::NOT_FOUND),
    };
    reply::with_header(reply, ACCESS_CONTROL_ALLOW_ORIGIN, "*")
}
