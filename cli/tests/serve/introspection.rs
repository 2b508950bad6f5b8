//! `/introspect`.

use testkit::*;

const CONFIG: &str = "[client.kong]\nsecret-file = 'secret'
    [client.careful]\nsecret-file = 'secret'\nallow-bound = true";

fn serving(server: &Server) -> Service {
    let files = [("serve.toml", CONFIG), ("secret", "\u{feff}a+b c\r\n")];
    Service::start(&["--redis", &server.url(), "--config", "serve.toml"], &files)
}

#[test]
fn a_client_gets_the_claims_or_nothing() {
    let mut server = Setup::hs256().start();
    let service = serving(&server);
    let claims = claims(json!({"active": false, "a\"": [1]}));
    let token = Signer::new("HS256").sign(&claims.to_string());
    let form = format!("client_id=kong&client_secret=a%2Bb+c&token={token}&token_type_hint=x");
    let response = service.post("/introspect", &[], &form);
    assert_eq!(response.header("content-type"), Some("application/json"));
    assert_eq!(response.body.matches("active").count(), 1);
    let body: serde_json::Value = serde_json::from_str(&response.body).unwrap();
    assert_eq!(body, merged(claims, json!({"active": true})));

    for tag in ["{.e30.}", "+{.e30.}"] {
        let tagged = form.replace("&token=", &format!("&token={tag}"));
        assert_eq!(service.post("/introspect", &[], &tagged).body, r#"{"active":false}"#);
    }

    server.ask("JWT.BUMPVER alice");
    let response = service.post("/introspect", &[], &form);
    assert_eq!((response.status, &*response.body), (200, r#"{"active":false}"#));
    server.kill();
    assert_eq!(service.post("/introspect", &[], &form).status, 503);
}

fn introspect(service: &Service, client: &str, token: &str) -> serde_json::Value {
    let form = format!("client_id={client}&client_secret=a%2Bb+c&token={token}");
    serde_json::from_str(&service.post("/introspect", &[], &form).body).unwrap()
}

#[test]
fn the_rfcs_members_have_the_rfcs_types() {
    let server = Setup::hs256().start();
    let (service, now) = (serving(&server), now());
    for (given, member, expected) in [
        (json!({"scope": ["a", "b"]}), "scope", json!("a b")),
        (json!({"scp": "a b"}), "scope", json!("a b")),
        (json!({"scope": "a b"}), "scope", json!("a b")),
        (json!({"azp": "web"}), "client_id", json!("web")),
        (json!({"client_id": 7, "azp": "web"}), "client_id", json!("7")),
        (json!({"exp": now as f64 + 600.75}), "exp", json!(now + 600)),
        (json!({"nbf": now.to_string()}), "nbf", json!(now)),
        (json!({"iat": "last Monday"}), "iat", json!(null)),
    ] {
        let answer = introspect(&service, "kong", &token(given));
        assert_eq!((&answer["active"], &answer[member]), (&json!(true), &expected), "{answer}");
    }
}

#[test]
fn a_bound_token_is_active_only_for_a_client_that_checks_bindings() {
    let server = Setup::hs256().start();
    let (service, bound) = (serving(&server), token!("cnf": {"jkt": "key"}));
    assert_eq!(introspect(&service, "kong", &bound), json!({"active": false}));
    let answer = introspect(&service, "careful", &bound);
    assert_eq!([&answer["cnf"]["jkt"], &answer["token_type"]], ["key", "DPoP"]);
}

#[test]
fn only_a_client_may_ask() {
    let server = Setup::hs256().start();
    let (service, token) = (serving(&server), format!("token={}", token!()));
    // kong:a+b c, kong:a%2Bb+c, kong:a+b and other:a+b c
    for (basic, status) in [
        ("a29uZzphK2IgYw==", 200),
        ("a29uZzphJTJCYitj", 200),
        ("a29uZzphK2I=", 401),
        ("b3RoZXI6YStiIGM=", 401),
        ("!", 401),
    ] {
        let header = format!("Authorization: Basic {basic}");
        assert_eq!(service.post("/introspect", &[&header], &token).status, status, "{basic}");
    }
    let refusal =
        service.post("/introspect", &[], &format!("client_id=kong&client_secret=&{token}"));
    assert_eq!(refusal.header("www-authenticate"), Some(r#"Basic realm="redis-jwt""#));
    assert_has!(refusal.body, "invalid_client");

    let basic = ["Authorization: Basic a29uZzphK2IgYw=="];
    assert_has!(service.post("/introspect", &basic, "a=b").body, "lacks token");
    assert_has!(service.post("/introspect", &basic, "token=a&token=b").body, "repeats token");
    assert_eq!(service.get("/introspect", &basic).header("allow"), Some("POST"));
}
