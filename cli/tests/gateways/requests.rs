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
    some_routes_need_no_token,
    a_page_can_read_a_refusal,
    a_websocket_and_an_upload_pass,
    a_large_token_passes,
    a_cookie_can_hold_the_token,
    an_outage_lets_nothing_through,
    a_bound_token_needs_a_fresh_proof_of_this_request,
);

/// The origin that the examples allow.
const PAGE: &str = "https://app.example.com";

/// With each sign that HTTP allows in a header's name.
fn forged_identities() -> String {
    let spellings =
        |sign| [format!("X{sign}Auth{sign}Subject: admin"), format!("x-auth{sign}subject: admin")];
    "-_.!#$%&'*+^`|~".chars().flat_map(spellings).collect::<Vec<_>>().join("\r\n")
}

/// With the scope that serve.toml demands.
fn reader(changes: serde_json::Value) -> String {
    token(merged(json!({"scope": "orders:read"}), changes))
}

/// All that the application may take for `X-Auth-Subject`.
#[track_caller]
fn subjects(response: &Response) -> Vec<&str> {
    assert!(response.status == 200 && response.body.starts_with("application:"), "{response:?}");
    let headers = response.body.lines().filter_map(|line| line.split_once(':'));
    let named = headers.filter(|(name, _)| {
        name.replace(|sign: char| sign.is_ascii_punctuation(), "-") == "x-auth-subject"
    });
    named.map(|(_, value)| value.trim()).filter(|value| !value.is_empty()).collect()
}

/// The status of an answer that is not the application's.
#[track_caller]
fn refusal(response: &Response) -> u16 {
    assert!(!response.body.starts_with("application:"), "{response:?}");
    response.status
}

#[track_caller]
fn challenge(response: &Response) -> &str {
    only_header(response, "www-authenticate")
}

#[track_caller]
fn only_header<'a>(response: &'a Response, name: &str) -> &'a str {
    assert_eq!(response.headers.iter().filter(|(sent, _)| sent == name).count(), 1, "{response:?}");
    response.header(name).unwrap()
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
    assert_has!(challenge(&refused), r#"Bearer error="invalid_token""#);
}

fn a_request_without_the_right_is_refused(kind: Kind) {
    let (gateway, token) = (Gateway::start(kind), reader(json!({})));
    let forbidden = gateway.get(&token!("scope": "profile"));
    assert_eq!(refusal(&forbidden), 403);
    assert_has!(challenge(&forbidden), "insufficient_scope", "resource_metadata", "orders:read");
    assert_eq!(refusal(&gateway.get(&forged(&token))), 401);
    let anonymous = gateway.request("GET /orders", &[], "");
    assert_eq!(refusal(&anonymous), 401);
    assert_has!(challenge(&anonymous), "Bearer resource_metadata=", ", DPoP algs=");
    let two = gateway.request("GET /orders", &[&bearer(&token), &bearer(&forged(&token))], "");
    assert_eq!(refusal(&two), if kind == Kind::Nginx { 400 } else { 401 });
}

fn a_forged_identity_is_stripped(kind: Kind) {
    let gateway = Gateway::start(kind);
    let with =
        |token: &str| gateway.request("GET /orders", &[&forged_identities(), &bearer(token)], "");
    assert_eq!(subjects(&with(&reader(json!({})))), ["alice"]);
    assert_eq!(subjects(&with(&token!("scope": "orders:read", "sub": null))), [""; 0]);
    assert_eq!(refusal(&gateway.request("GET /orders", &[&forged_identities()], "")), 401);
    assert_eq!(subjects(&gateway.request("GET /health", &[&forged_identities()], "")), [""; 0]);

    // A proxy drops the headers that `Connection` names.
    let hiding = [&bearer(&reader(json!({}))), "Connection: X-Auth-Subject"];
    assert_eq!(subjects(&gateway.request("GET /orders", &hiding, "")), ["alice"]);
}

fn only_a_preflight_needs_no_token(kind: Kind) {
    let gateway = Gateway::start(kind);
    let asks = [&format!("Origin: {PAGE}"), "Access-Control-Request-Method: POST"];
    let preflight = gateway.request("OPTIONS /orders", &asks, "");
    assert!([200, 204].contains(&refusal(&preflight)), "{preflight:?}");
    assert_eq!(only_header(&preflight, "access-control-allow-origin"), PAGE);
    assert_has!(only_header(&preflight, "access-control-allow-headers"), "Authorization");
    assert_eq!(refusal(&gateway.request("OPTIONS /orders", &[], "")), 401);
    let posing = [&asks[..], &["X-Forwarded-Method: OPTIONS"]].concat();
    assert_eq!(refusal(&gateway.request("GET /orders", &posing, "")), 401);
}

fn some_routes_need_no_token(kind: Kind) {
    let gateway = Gateway::start(kind);
    let path = "/.well-known/oauth-protected-resource";
    let asks = ["Origin: https://any.example.com", "Access-Control-Request-Method: GET"];
    let metadata = gateway.request(&format!("GET {path}"), &asks[..1], "");
    assert_has!(metadata.body, r#""authorization_servers":["https://sso.example.com"]"#);
    for answer in [metadata, gateway.request(&format!("OPTIONS {path}"), &asks, "")] {
        assert_eq!(only_header(&answer, "access-control-allow-origin"), "*");
    }

    let [revoked, logged_out] = ["laptop", "phone"].map(|sid| reader(json!({"sid": sid})));
    let logout = token!("iss": "sso", "aud": "web", "sid": "phone",
        "events": {"http://schemas.openid.net/event/backchannel-logout": {}});
    let form = format!("token={revoked}&logout_token={logout}");
    for (route, ended) in [("POST /oauth/revoke", revoked), ("POST /oauth/logout", logged_out)] {
        assert_eq!(gateway.get(&ended).status, 200);
        assert_eq!(refusal(&gateway.request(route, &[], &form)), 200);
        assert_eq!(gateway.get(&ended).status, 401);
    }

    // However a path is spelled, the way that needs no token leads nowhere else.
    for path in
        ["/orders/../health", "/health/../orders", "/healthy", &format!("{path}/../../metrics")]
    {
        let answer = gateway.request(&format!("GET {path}"), &[], "");
        assert!(
            answer.status != 200 || answer.body.starts_with("application: GET /health "),
            "{path}"
        );
    }
}

fn a_page_can_read_a_refusal(kind: Kind) {
    let gateway = Gateway::start(kind);
    let from = |origin: &str, token: &str| {
        gateway.request("GET /orders", &[&format!("Origin: {origin}"), &bearer(token)], "")
    };
    let expired = reader(json!({"exp": now() - 1}));
    for (token, status) in [(&expired, 401), (&token!(), 403), (&reader(json!({})), 200)] {
        let answer = from(PAGE, token);
        assert_eq!(
            (answer.status, only_header(&answer, "access-control-allow-origin")),
            (status, PAGE)
        );
        let exposed = only_header(&answer, "access-control-expose-headers");
        assert_has!(exposed, "WWW-Authenticate");
    }
    assert_eq!(
        from("https://other.example.com", &expired).header("access-control-allow-origin"),
        None
    );
}

fn a_websocket_and_an_upload_pass(kind: Kind) {
    let (gateway, bearer) = (Gateway::start(kind), bearer(&reader(json!({}))));
    let upload = "u".repeat(2 << 20);
    let uploaded = gateway.request("POST /files", &[&bearer], &upload);
    assert!(uploaded.status == 200 && uploaded.body.ends_with(&upload), "{}", uploaded.status);

    let upgrade = "Connection: Upgrade\r\nUpgrade: websocket";
    assert_eq!(refusal(&gateway.request("GET /live", &[upgrade], "")), 401);
    let mut socket = Http::to(gateway.port);
    assert_eq!(socket.request("GET /live", &[upgrade, &bearer], "").status, 101);
    // The application echoes any bytes, and these are some that the client can read back.
    socket.send("HTTP/1.1 299 Echo\r\n\r\n");
    assert_eq!(socket.response().unwrap().status, 299);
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

fn a_bound_token_needs_a_fresh_proof_of_this_request(kind: Kind) {
    let (gateway, holder) = (Gateway::start(kind), Signer::new("ES256"));
    let token = reader(json!({"cnf": {"jkt": holder.thumbprint()}}));
    // serve.toml's `resource`, whatever port the gateway has.
    let proof_for = |method: &str, path: &str| {
        let url = format!("http://127.0.0.1:8080{path}");
        format!("DPoP: {}", holder.proof(&token, json!({"htm": method, "htu": url})))
    };
    let post = |headers: &[&str]| {
        let credentials = format!("Authorization: DPoP {token}");
        gateway.request("POST /orders/a%40b?page=2", &[headers, &[&credentials]].concat(), "")
    };
    let proof = proof_for("POST", "/orders/a%40b");
    assert_eq!(subjects(&post(&[&proof])), ["alice"]);
    let replayed = post(&[&proof]);
    assert_has!(challenge(&replayed), "invalid_dpop_proof");
    assert_eq!(refusal(&gateway.get(&token)), 401);

    let posing = ["X-Forwarded-Method: GET", "X-Forwarded-Uri: /health"];
    assert_eq!(refusal(&post(&[&proof_for("GET", "/health"), posing[0], posing[1]])), 401);
}
