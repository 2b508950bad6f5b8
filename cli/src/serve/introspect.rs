//! `POST /introspect` (RFC 7662).

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hyper::header::{AUTHORIZATION, WWW_AUTHENTICATE};
use hyper::{HeaderMap, StatusCode};
use percent_encoding::percent_decode_str;
use serde_json::Value;
use subtle::ConstantTimeEq;

use super::claims::{self, Object};
use super::config::{Client, Config};
use super::credentials;
use super::form::{BadForm, Form};
use super::reply::{self, Reply};
use super::service::Service;
use super::verdict::{self, Verdict};

const ROUTE: &str = "/introspect";
/// Where issuers put what the RFC calls `client_id`: OpenID Connect, Okta, and Entra's version 1.
const CLIENT_CLAIMS: [&str; 4] = ["client_id", "azp", "cid", "appid"];

pub async fn answer(service: &Service, headers: &HeaderMap, form: &Form) -> Result<Reply, BadForm> {
    let config = service.config();
    let Some(client) = authenticate(&config, headers, form)? else {
        service.log.refusal(ROUTE, "invalid-client", "no client of --config has these credentials");
        let refusal = reply::oauth_error(StatusCode::UNAUTHORIZED, "invalid_client", "unknown");
        return Ok(reply::with_header(refusal, WWW_AUTHENTICATE, r#"Basic realm="redis-jwt""#));
    };
    let body = match verdict::check(service, form.required("token")?, &client.question).await {
        Ok(Verdict { status, detail, .. }) if status == "valid" => {
            active(&detail).map_err(|error| error.to_string())
        }
        Ok(Verdict { status, detail, .. }) => {
            service.log.refusal(ROUTE, &status, &detail);
            Ok(r#"{"active":false}"#.into())
        }
        Err(failure) => Err(failure.to_string()),
    };
    Ok(body.map_or_else(
        |why| service.unavailable(ROUTE, why),
        |json| reply::json(StatusCode::OK, json),
    ))
}

/// The members of RFC 7662 section 2.2 have the types that it gives them. Other claims pass as
/// they are.
fn active(payload: &str) -> serde_json::Result<String> {
    let claims = Object::parse(payload)?;
    let given = |name: &str| claims.find(name).filter(|value| value.get() != "null");
    let time = |name| Some(Value::from(claims::seconds(given(name)?)?.floor() as i64));
    let scopes = ["scope", "scp"].into_iter().filter_map(given).flat_map(claims::each);
    let scopes: Vec<_> = scopes.map(claims::text).collect();
    let client = CLIENT_CLAIMS.into_iter().find_map(given);
    let mut defined = vec![
        ("active", Some(true.into())),
        ("scope", (!scopes.is_empty()).then(|| scopes.join(" ").into())),
        ("client_id", client.map(|client| claims::text(client).into())),
        ("exp", time("exp")),
        ("iat", time("iat")),
        ("nbf", time("nbf")),
    ];
    // RFC 9449 section 6.2.
    defined.extend(given("/cnf/jkt").map(|_| ("token_type", Some("DPoP".into()))));

    let others = claims.0.iter().filter(|(name, _)| defined.iter().all(|(taken, _)| taken != name));
    let others = others.map(|(name, value)| format!("{}:{value}", Value::from(name.as_ref())));
    let member =
        |(name, value): &(_, Option<Value>)| Some(format!("\"{name}\":{}", value.as_ref()?));
    let members: Vec<_> = defined.iter().filter_map(member).chain(others).collect();
    Ok(format!("{{{}}}", members.join(",")))
}

fn authenticate<'a>(
    config: &'a Config,
    headers: &HeaderMap,
    form: &Form,
) -> Result<Option<&'a Client>, BadForm> {
    let client = |id: &str, secret: &str| {
        let client = config.clients.get(id)?;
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
    let encoded = credentials::after_scheme(headers.get(AUTHORIZATION)?.as_bytes(), "Basic")?;
    String::from_utf8(STANDARD.decode(encoded).ok()?).ok()
}
