//! `discovery-url` and `jwks-allow-http`.

use testkit::*;

use super::refusal;
use super::site::Site;

const ISSUER: &str = "https://sso.test";
const METADATA: &str = "/.well-known/openid-configuration";

struct Provider {
    site: Site,
    token: String,
}

impl Provider {
    fn new() -> Self {
        let (site, key) = (Site::http(), Signer::new("ES256").kid("a"));
        site.page(METADATA, json!({"issuer": ISSUER, "jwks_uri": site.url("/keys")}));
        site.page("/keys", Signer::jwks(&[&key]));
        Self { site, token: key.token(json!({"iss": ISSUER})) }
    }

    fn setup(&self) -> Setup {
        Setup::without_keys()
            .line(&format!("jwt.discovery-url {}", self.site.url(METADATA)))
            .line(&format!("jwt.issuer {ISSUER}"))
            .line("jwt.jwks-cache-dir saved")
    }

    fn go_down(&self) {
        self.site.answer(METADATA, "503 Down", b"");
    }
}

#[test]
fn keys_are_found_followed_to_a_new_address_and_withdrawn() {
    let provider = Provider::new();
    let (server, Provider { site, token }) = (provider.setup().start(), &provider);
    server.await_status(token, "valid");
    server.ok("JWT.HEALTH");
    assert_has!(server.info("jwt_jwks_default"), "failures=0,last_error=none");

    let next = Signer::new("ES256").kid("b");
    let next_token = next.token(json!({"iss": ISSUER}));
    site.page("/moved", Signer::jwks(&[&next]));
    site.page(METADATA, json!({"issuer": ISSUER, "jwks_uri": site.url("/moved")}));
    assert!(server.check(&next_token).ends_with("a fetch is under way"));
    server.await_status(&next_token, "valid");
    assert_eq!(server.status(token), "unknown-key");

    site.page("/moved", Signer::jwks(&[]));
    server.ok(&format!("CONFIG SET jwt.discovery-url {}", site.url(METADATA)));
    server.await_status(&next_token, "unknown-key");
    assert_has!(server.ask("JWT.HEALTH"), "JWTUNAVAILABLE", "discovery-url");
}

#[test]
fn the_settings_are_judged_together_in_any_order_and_in_the_realms_file() {
    let Provider { site, token } = Provider::new();
    let (server, url) = (Setup::without_keys().start(), site.remote_url(METADATA));
    let all = [
        format!("jwt.discovery-url {url}"),
        format!("jwt.issuer {ISSUER}"),
        "jwt.jwks-allow-http yes".into(),
    ];
    let set = |order: &[usize]| {
        ask!(server, "CONFIG SET {}", Vec::from_iter(order.iter().map(|&n| &*all[n])).join(" "))
    };
    assert_has!(set(&[0, 2]), "ERR", "needs issuer");
    assert_has!(set(&[0, 1]), "ERR", url, "jwks-allow-http");
    for order in [[0, 1, 2], [2, 1, 0]] {
        assert_eq!(set(&order), "OK");
        server.await_status(&token, "valid");
        assert_has!(server.ask("CONFIG SET jwt.jwks-allow-http no"), "ERR", "plain HTTP");
        assert_has!(ask!(server, "CONFIG SET jwt.jwks-url {url}"), "ERR", "unset one");
        let unset = ["jwt.issuer", "", "jwt.jwks-allow-http", "no", "jwt.discovery-url", ""];
        assert_eq!(server.call(&[&["CONFIG", "SET"], &unset[..]].concat()), "OK");
        assert_eq!(server.status(&token), "JWTUNAVAILABLE");
    }

    server.write("realms", json!({"shop": {"discovery-url": site.url(METADATA)}}).to_string());
    assert_has!(server.ask("CONFIG SET jwt.realms-file realms"), "shop", "needs issuer");
    let realms = json!({
        "shop": {"discovery-url": url, "issuer": ISSUER, "jwks-allow-http": true},
        "mesh": {"jwks-url": site.remote_url("/keys"), "jwks-allow-http": true, "issuer": "*"},
    });
    server.write("realms", realms.to_string());
    server.ok("CONFIG SET jwt.realms-file realms");
    for realm in ["*", "mesh"] {
        eventually(realm, || server.word(&format!("JWT.CHECK {token} REALM {realm}")) == "valid");
    }
}

#[test]
fn a_document_that_does_not_fit_is_explained_and_not_followed() {
    let provider = Provider::new();
    let Provider { site, token } = &provider;
    provider.go_down();
    let (server, keys) = (provider.setup().start(), site.url("/keys"));
    let naming = |url: &str| json!({"issuer": ISSUER, "jwks_uri": url});
    for (document, cause, cure) in [
        (json!({"issuer": "https://sso.test/", "jwks_uri": keys}), "sso.test/\"", "list it"),
        (json!({"issuer": "https://a.test/{tenantid}", "jwks_uri": keys}), "{tenantid}", "tenants"),
        (naming(&site.remote_url("/keys")), "0.0.0.0", "jwks-allow-http"),
        (naming("/keys"), "jwks_uri is \"/keys\"", "https://"),
        (json!({"issuer": ISSUER}), "no jwks_uri", "key-file"),
        (json!({"keys": []}), "it is a key set", "jwks-url"),
        (json!("Welcome"), "no JSON document with an issuer", METADATA),
    ] {
        site.page(METADATA, document);
        server.ok("JWT.RELOAD");
        assert_has!(refusal(&server, token, cause), "JWTUNAVAILABLE", "discovery-url", cure);
    }
    assert!(site.requests().iter().all(|request| request.contains(METADATA)));

    let adfs =
        json!({"issuer": "https://fs.test", "access_token_issuer": ISSUER, "jwks_uri": keys});
    site.page(METADATA, adfs);
    server.ok("JWT.RELOAD");
    server.await_status(token, "valid");
}

#[test]
fn keys_outlast_an_outage_but_not_a_setting_that_refuses_them() {
    for change in ["jwt.issuer https://other.test", "jwt.jwks-allow-http no"] {
        let provider = Provider::new();
        let Provider { site, token } = &provider;
        site.page(METADATA, json!({"issuer": ISSUER, "jwks_uri": site.remote_url("/keys")}));
        let mut server = provider.setup().line("jwt.jwks-allow-http yes").start();
        server.await_status(token, "valid");
        provider.go_down();
        server.restart();
        server.await_status(token, "valid");
        server.ok(&format!("CONFIG SET jwt.issuer https://more.test,{ISSUER}"));
        assert_eq!(server.status(token), "valid");

        server.ok(&format!("CONFIG SET {change}"));
        assert_eq!(server.status(token), "JWTUNAVAILABLE");
        server.await_log("no longer allows its keys");
        assert_eq!(server.count("jwt_keys"), 0);
        assert_has!(server.info("jwt_jwks_default"), "age=-1");
    }
}

#[test]
fn a_withdrawn_key_does_not_come_back_from_the_saved_answer() {
    let provider = Provider::new();
    let (mut server, Provider { site, token }) = (provider.setup().start(), &provider);
    server.await_status(token, "valid");
    site.page("/keys", Signer::jwks(&[&Signer::new("ES256").kid("b")]));
    server.ok("JWT.RELOAD");
    server.await_status(token, "unknown-key");
    provider.go_down();
    server.restart();
    server.await_info("jwt_keys", "1");
    assert_eq!(server.status(token), "unknown-key");
}
