//! `/check`.

use testkit::*;

use super::serving;

fn challenge(response: &Response) -> (u16, &str) {
    assert_eq!(response.body, "");
    (response.status, response.header("www-authenticate").unwrap_or_default())
}

#[test]
fn a_revocation_holds_on_the_next_request() {
    let server = Setup::hs256().start();
    let (service, token) = (Service::on(&server.url()), token!());
    let allowed = service.check("default", &token);
    assert_eq!(challenge(&allowed), (200, ""));
    assert_eq!(allowed.header("x-auth-subject"), Some("alice"));
    assert_eq!(allowed.header("cache-control"), Some("no-store"));
    assert_eq!(ask!(server, "JWT.REVOKE {token}"), "1");
    let refused = service.check("default", &token);
    assert_eq!(challenge(&refused), (401, r#"Bearer error="invalid_token""#));
    assert_eq!(refused.header("x-auth-subject"), None);
    service.await_log("the token was revoked or consumed");
}

#[test]
fn each_demand_of_a_policy_counts() {
    let (_server, service) = serving(
        r#"[policy.orders]
        scope = ["orders:read", "openid"]
        claim = { token_use = "access", level = 2, verified = true }
        any-of = { "realm_access.roles" = ["staff", "admin"] }
        [policy.typed]
        typ = "at+jwt"
        [policy.bound]
        allow-bound = true"#,
    );
    let good = json!({"scope": "openid orders:read", "token_use": "access", "level": 2,
        "verified": true, "realm_access": {"roles": ["admin"]}});
    let with = |changes| service.check("orders", &token(merged(good.clone(), changes)));
    assert_eq!(with(json!({})).status, 200);
    let forbidden = (403, r#"Bearer error="insufficient_scope", scope="orders:read openid""#);
    assert_eq!(challenge(&with(json!({"scope": "openid"}))), forbidden);
    assert_eq!(challenge(&with(json!({"realm_access": {"roles": ["guest"]}}))), forbidden);
    for wrong in [json!({"token_use": "id"}), json!({"level": 1}), json!({"cnf": {"jkt": "x"}})] {
        assert_eq!(with(wrong).status, 401);
    }
    let bound = |cnf| service.check("bound", &token!("cnf": cnf)).status;
    assert_eq!([json!({"x5t#S256": "x"}), json!({"jkt": "x"})].map(bound), [200, 401]);
    let header = r#"{"alg":"HS256","typ":"at+jwt"}"#;
    let typed = Signer::new("HS256").sign_under(header, claims(json!({})).to_string());
    assert_eq!([&typed, &token!()].map(|token| service.check("typed", token).status), [200, 401]);
    assert_eq!(service.status(&token!()), 404);
}

#[test]
fn only_the_policys_name_and_the_credentials_decide() {
    let (_server, service) = serving("[policy.open]\n[policy.admin]\nscope = ['admin']");
    let (token, mut client) = (token!(), service.connect());
    let bearer = format!("Authorization: Bearer {token}");
    for method in ["GET", "HEAD", "POST", "OPTIONS", "PURGE"] {
        assert_eq!(
            client.request(&format!("{method} /check/open/a?b"), &[&bearer], "").status,
            200
        );
    }
    for target in ["/check/admin/../open", "/check/admin?policy=open", "/check/admin//healthz"] {
        assert_eq!(service.get(target, &[&bearer, "X-Forwarded-Uri: /check/open"]).status, 403);
    }
    for target in ["/check", "/check/", "/check/opener", "/", &format!("/check/{token}")] {
        assert_eq!(service.get(target, &[&bearer]).status, 404);
    }
    let in_query = service.get(&format!("/check/open?access_token={token}"), &[]);
    assert_eq!(challenge(&in_query), (401, "Bearer"));
}

#[test]
fn a_request_has_one_token() {
    let (_server, service) = serving("[policy.default]\ncookie = 'at'\n[policy.plain]");
    let (token, other) = (token!(), token!());
    for (headers, status) in [
        ("Authorization: bearer   $", 200),
        ("Cookie: a=é; at=$; b=1", 200),
        ("Cookie: a=1\r\nCookie: at=\"Bearer $\"", 200),
        ("Cookie: at=Bearer%20$; at=$", 200),
        ("Authorization: Bearer $\r\nCookie: at=stale", 200),
        ("Authorization: Bearer $\r\nAuthorization: Bearer $", 401),
        ("Cookie: at=$; at=#", 401),
        ("Cookie: cat=$; atom=$", 401),
        ("Authorization: Basic YTpi\r\nCookie: at=$", 200),
        ("Cookie: at.1=>; at.0=<; at.3=stale; at=", 200),
        ("Cookie: at.0=<; at.1=>; at=#", 401),
        ("Cookie: at.0=<; at.1=>; at.1=other", 401),
        ("Cookie: at.1=$", 401),
        ("Authorization: Bearer junk\r\nCookie: at=$", 401),
        ("Authorization: Bearer {#}$", 401),
        ("Authorization: Bearer $, Bearer #", 401),
        ("Authorization: Bearer", 401),
        ("Authorization: $", 200),
    ] {
        let lines = headers.replace('$', &token).replace('#', &other);
        let lines = lines.replace('<', &token[..50]).replace('>', &token[50..]);
        assert_eq!(service.get("/check/default", &[&lines]).status, status, "{headers}");
    }
    assert_eq!(service.get("/check/plain", &[&format!("Cookie: at={token}")]).status, 401);
}

#[test]
fn a_policy_can_read_another_header() {
    let (_server, service) = serving("policy.default.header = 'X-Amzn-Oidc-Data'");
    let (token, with) = (token!(), |lines: &str| service.get("/check/default", &[lines]).status);
    assert_eq!(with(&format!("x-amzn-oidc-data: {token}\r\nAuthorization: Bearer junk")), 200);
    assert_eq!(with(&format!("X-Amzn-Oidc-Data: {token}\r\nX-Amzn-Oidc-Data: junk")), 401);
    assert_eq!(service.status(&token), 401);
    service.await_log("the policy reads another header");
}

#[test]
fn credentials_that_are_refused_leave_their_cause_in_the_log() {
    let (_server, service) = serving("policy.default.cookie = 'at'");
    for (header, cause) in [
        ("Authorization: Basic hunter2", "has another scheme"),
        ("Cookie: at.1=hunter2", "lacks its first chunk"),
        ("Cookie: at=hunter2; at=other", "several tokens"),
    ] {
        assert_eq!(service.get("/check/default", &[header]).status, 401);
        service.await_log(cause);
    }
    assert!(!service.log().contains("hunter2"));
}

#[test]
fn a_claim_stays_text_in_a_header() {
    let (_server, service) = serving("[policy.default]\nheaders = { X-A = 'a', X-B = 'none' }");
    for (claim, header) in [
        (r#""x\r\nX-Admin: 1""#, "x%0D%0AX-Admin: 1"),
        (r#"" 100% é\u007f ""#, "%20100%25 %C3%A9%7F%20"),
        (r#"" ""#, "%20"),
        (r#"["a,b", " c", 1, true]"#, "a%2Cb,%20c,1,true"),
        (r#""a,b""#, "a%2Cb"),
        ("123456789012345678901234567890", "123456789012345678901234567890"),
        (r#"{"k":1,"l":2}"#, r#"{"k":1%2C"l":2}"#),
        ("null", ""),
        ("[]", ""),
    ] {
        let payload = claims(json!({"a": "@"})).to_string().replace("\"@\"", claim);
        let response = service.check("default", &Signer::new("HS256").sign(&payload));
        assert_eq!([response.header("x-a"), response.header("x-b")], [Some(header), Some("")]);
        assert_eq!(response.header("x-auth-subject"), None);
    }
}

#[test]
fn a_header_follows_a_path_as_the_module_does() {
    let token = token!("a.b": "top", "a": {"b": "hidden", "c": "nested"}, "x/y": [{"z": "deep"}]);
    for (path, value) in [
        ("a.b", "top"),
        ("a.c", "nested"),
        ("/a/b", "hidden"),
        ("/x~1y/0/z", "deep"),
        ("x/y.0.z", ""),
    ] {
        let (server, service) = serving(&format!("policy.default.headers.X = '{path}'"));
        assert_eq!(service.check("default", &token).header("x"), Some(value));
        let demand = if value.is_empty() { "NOCLAIM" } else { "CLAIM" };
        let command = format!("JWT.CHECK {token} {demand} {path} {value}");
        assert_eq!(server.word(command.trim()), "valid");
    }
}

#[test]
fn a_claim_cannot_forge_a_line_of_the_log() {
    let (_server, service) = serving("policy.default.claim.a = 'b'");
    assert_eq!(service.status(&token!("a": "x\nforged \u{1b}[31m")), 401);
    service.await_log("forged");
    assert!(!service.log().contains("\nforged") && !service.log().contains('\u{1b}'));
}

#[test]
fn the_first_token_under_a_new_key_waits_for_the_fetch() {
    let [old, new] = ["old", "new"].map(|kid| Signer::new("ES256").kid(kid));
    let issuer = Issuer::http(Answer::keys(&[&old]));
    let server = Setup::without_keys().line(&format!("jwt.jwks-url {}", issuer.url())).start();
    server.await_info("jwt_keys", "1");
    let service = Service::on(&server.url());
    issuer.answer(Answer::keys(&[&old, &new]));
    assert_eq!(service.status(&new.token(json!({}))), 200);
    assert_ne!(server.info("jwt_checks_unknown_key"), "0");
}
