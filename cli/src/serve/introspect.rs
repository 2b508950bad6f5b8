//! `POST /introspect` (RFC 7662).

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hyper::header::{AUTHORIZATION, WWW_AUTHENTICATE};
use hyper::{HeaderMap, StatusCode};
use percent_encoding::percent_decode_str;
use serde_json::Value;
use subtle::ConstantTimeEq;

use super::bearer;
use super::claims::Object;
use super::config::Client;
use super::form::{BadForm, Form};
use super::reply::{self, Reply};
use super::service::{Service, Verdict};

const ROUTE: &str = "/introspect";

pub async fn answer(service: &Service, headers: &HeaderMap, form: &Form) -> Result<Reply, BadForm> {
    let Some(client) = authenticate(service, headers, form)? else {
        service.log.refusal(ROUTE, "invalid-client", "no client of --config has these credentials");
        let refusal = reply::oauth_error(StatusCode::UNAUTHORIZED, "invalid_client", "unknown");
        return Ok(reply::with_header(refusal, WWW_AUTHENTICATE, r#"Basic realm="redis-jwt""#));
    };
    let body = match service.check(ROUTE, form.required("token")?, &client.options).await {
        Ok(Verdict::Valid { payload }) => active(&payload).map_err(|error| error.to_string()),
        Ok(Verdict::Refused { .. }) => Ok(r#"{"active":false}"#.into()),
        Err(failure) => Err(failure.to_string()),
    };
    Ok(body.map_or_else(
        |why| service.unavailable(ROUTE, why),
        |json| reply::json(StatusCode::OK, json),
    ))
}

fn active(payload: &str) -> serde_json::Result<String> {
    let claims = Object::parse(payload)?.0.into_iter().filter(|(name, _)| name != "active");
    let members: String =
        claims.map(|(name, value)| format!(",{}:{value}", Value::from(name))).collect();
    Ok(format!(r#"{{"active":true{members}}}"#))
}

fn authenticate<'a>(
    service: &'a Service,
    headers: &HeaderMap,
    form: &Form,
) -> Result<Option<&'a Client>, BadForm> {
    let client = |id: &str, secret: &str| {
        let client = service.config.clients.get(id)?;
        bool::from(client.secret.as_bytes().ct_eq(secret.as_bytes())).then_some(client)
    };
    // RFC 6749 section 2.3.1 wants both parts form-encoded, and many clients send them as they are.
    let decoded =
        |part: &str| percent_decode_str(&part.replace('+', " ")).decode_utf8_lossy().into_owned();
    Ok(match basic(headers).as_deref().and_then(|login| login.split_once(':')) {
        Some((id, secret)) => client(id, secret).or_else(|| client(&decoded(id), &decoded(secret))),
        None => {
            let given = form.optional("client_id")?.zip(form.optional("client_secret")?);
            given.and_then(|(id, secret)| client(id, secret))
        }
    })
}

fn basic(headers: &HeaderMap) -> Option<String> {
    let encoded = bearer::credentials(headers.get(AUTHORIZATION)?.as_bytes(), "Basic")?;
    String::from_utf8(STANDARD.decode(encoded).ok()?).ok()
}
