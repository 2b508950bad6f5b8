//! What a client gets from each gateway, and what reaches the application.

use testkit::*;

use crate::gateway::{Gateway, Kind, bearer};

macro_rules! behind_each_gateway {
    ($($case:ident),* $(,)?) => {$(
        mod $case {
            use super::Kind;

            #[test]
            fn nginx() {
                super::$case(Kind::Nginx);
            }

            #[test]
            fn traefik() {
                super::$case(Kind::Traefik);
            }

            #[test]
            fn caddy() {
                super::$case(Kind::Caddy);
            }
        }
    )*};
}

behind_each_gateway!(
    a_token_passes_until_it_is_revoked,
    a_request_without_the_right_is_refused,
    a_forged_identity_is_stripped,
    only_a_preflight_needs_no_token,
    a_large_token_passes,
    a_cookie_can_hold_the_token,
    an_outage_lets_nothing_through,
);

const FORGED: [&str; 5] = [
    "X-Auth-Subject: admin",
    "x-auth-subject: admin",
    "X_Auth_Subject: admin",
    "X-Auth_Subject: admin",
    "x_auth-subject: admin",
];

/// With the scope that serve.toml demands.
fn reader(changes: serde_json::Value) -> String {
    token(merged(json!({"scope": "orders:read"}), changes))
}

/// All that the application may take for `X-Auth-Subject`.
#[track_caller]
fn subjects(response: &Response) -> Vec<&str> {
    assert!(response.status == 200 && response.body.starts_with("application:"), "{response:?}");
    let headers = response.body.lines().filter_map(|line| line.split_once(':'));
    let named = headers.filter(|(name, _)| name.replace('_', "-") == "x-auth-subject");
    named.map(|(_, value)| value.trim()).filter(|value| !value.is_empty()).collect()
}

/// The status of an answer that is not the application's.
#[track_caller]
fn refusal(response: &Response) -> u16 {
    assert!(!response.body.starts_with("application:"), "{response:?}");
    response.status
}

fn a_token_passes_until_it_is_revoked(kind: Kind) {
    let (gateway, token) = (Gateway::start(kind), reader(json!({})));
    let posted = gateway.request("POST /orders?page=2", &[&bearer(&token)], "an order");
    assert_eq!(subjects(&posted), ["alice"]);
    assert_has!(posted.body, "POST /orders?page=2", "\nan order");
    assert_eq!(gateway.request("GET /broken", &[&bearer(&token)], "").status, 500);

    assert_eq!(ask!(gateway.redis, "JWT.REVOKE {token}"), "1");
    let refused = gateway.get(&token);
    assert_eq!(refusal(&refused), 401);
    assert_eq!(refused.header("www-authenticate"), Some(r#"Bearer error="invalid_token""#));
}

fn a_request_without_the_right_is_refused(kind: Kind) {
    let (gateway, token) = (Gateway::start(kind), reader(json!({})));
    assert_eq!(refusal(&gateway.get(&token!("scope": "profile"))), 403);
    assert_eq!(refusal(&gateway.get(&forged(&token))), 401);
    let anonymous = gateway.request("GET /orders", &[], "");
    assert_eq!((refusal(&anonymous), anonymous.header("www-authenticate")), (401, Some("Bearer")));
    let two = gateway.request("GET /orders", &[&bearer(&token), &bearer(&forged(&token))], "");
    assert_eq!(refusal(&two), if kind == Kind::Nginx { 400 } else { 401 });
}

fn a_forged_identity_is_stripped(kind: Kind) {
    let gateway = Gateway::start(kind);
    let with = |token: &str| {
        gateway.request("GET /orders", &[&FORGED[..], &[&bearer(token)]].concat(), "")
    };
    assert_eq!(subjects(&with(&reader(json!({})))), ["alice"]);
    assert_eq!(subjects(&with(&token!("scope": "orders:read", "sub": null))), [""; 0]);
    assert_eq!(refusal(&gateway.request("GET /orders", &FORGED, "")), 401);

    // A proxy drops the headers that `Connection` names.
    let hiding = [&bearer(&reader(json!({}))), "Connection: X-Auth-Subject"];
    assert_eq!(subjects(&gateway.request("GET /orders", &hiding, "")), ["alice"]);
}

fn only_a_preflight_needs_no_token(kind: Kind) {
    let gateway = Gateway::start(kind);
    let asks = ["Origin: https://shop.example.com", "Access-Control-Request-Method: POST"];
    let preflight = gateway.request("OPTIONS /orders", &[&asks[..], &FORGED].concat(), "");
    assert_eq!(subjects(&preflight), [""; 0]);
    assert_eq!(refusal(&gateway.request("OPTIONS /orders", &[], "")), 401);
    let posing = [&asks[..], &["X-Forwarded-Method: OPTIONS"]].concat();
    assert_eq!(refusal(&gateway.request("GET /orders", &posing, "")), 401);
}

fn a_large_token_passes(kind: Kind) {
    let subject = "a".repeat(10_000);
    let token = reader(json!({"sub": subject, "groups": "g".repeat(37_000)}));
    assert!(token.len() > 60 << 10);
    assert_eq!(subjects(&Gateway::start(kind).get(&token)), [subject]);
}

fn a_cookie_can_hold_the_token(kind: Kind) {
    let gateway = Gateway::with_config(kind, "policy.default.cookie = 'access_token'");
    let cookie = format!("Cookie: theme=dark; access_token={}", token!());
    assert_eq!(subjects(&gateway.request("GET /orders", &[&cookie], "")), ["alice"]);
}

fn an_outage_lets_nothing_through(kind: Kind) {
    let (mut gateway, token) = (Gateway::start(kind), reader(json!({})));
    assert_eq!(subjects(&gateway.get(&token)), ["alice"]);
    gateway.redis.kill();
    assert_eq!(refusal(&gateway.get(&token)), 503);
    gateway.redis.restart();
    assert_eq!(subjects(&gateway.get(&token)), ["alice"]);

    signal(gateway.service.pid(), "TERM");
    gateway.service.await_exit();
    // Traefik cannot change this 500 without changing the application's too.
    assert_eq!(refusal(&gateway.get(&token)), if kind == Kind::Traefik { 500 } else { 503 });
}
