//! `/revoke` and `/logout`.

use testkit::*;

pub fn revoke(service: &Service, token: &str) -> u16 {
    service.post("/revoke", &[], &format!("token={token}")).status
}

pub fn log_out(service: &Service, token: &str) -> u16 {
    service.post("/logout", &[], &format!("logout_token={token}")).status
}

pub fn logout_claims(issuer: &str) -> serde_json::Value {
    json!({"iss": issuer, "aud": "web", "sid": "phone",
        "events": {"http://schemas.openid.net/event/backchannel-logout": {}}})
}

#[test]
fn revoking_ends_the_token_and_its_session() {
    let server = Setup::hs256().start();
    let service = Service::on(&server.url());
    let [refresh, access, laptop] = ["phone", "phone", "laptop"].map(|sid| token!("sid": sid));
    let (lone, other) = (token!(), token!());
    for token in [&refresh, &refresh, &lone, &forged(&laptop), "junk"] {
        assert_eq!(revoke(&service, token), 200);
    }
    let statuses = [refresh, access, lone, laptop, other].map(|token| service.status(&token));
    assert_eq!(statuses, [401, 401, 401, 200, 200]);
}

#[test]
fn a_token_that_may_still_live_gets_503() {
    let server = Setup::hs256().line("jwt.require-id yes").line("jwt.max-entries 1").start();
    let service = Service::on(&server.url());
    assert_eq!(
        [token!("jti": null), token!(), token!()].map(|token| revoke(&service, &token)),
        [503, 200, 503]
    );
    service.await_log("JWTFULL");
}

#[test]
fn words_in_a_token_cannot_pass_for_a_key_fetch() {
    let issuer = Issuer::http(Answer::keys(&[&Signer::new("ES256").kid("known")]));
    let setup = Setup::without_keys().line("jwt.logout-audience web");
    let server = setup.line(&format!("jwt.jwks-url {}", issuer.url())).start();
    server.await_info("jwt_keys", "1");
    let service = Service::on(&server.url());
    let stranger = Signer::new("ES256").kid("the last fetch failed");
    assert_eq!(revoke(&service, &stranger.token(json!({}))), 200);
    assert_eq!(log_out(&service, &stranger.token(logout_claims("sso"))), 400);
}

#[test]
fn a_wrong_request_is_no_success() {
    let server = Setup::hs256().start();
    let (service, token) = (Service::on(&server.url()), token!());
    let json = ["Content-Type: application/json"];
    let as_json =
        service.connect().request("POST /revoke", &json, &json!({"token": token}).to_string());
    assert_eq!(as_json.status, 400);
    assert_has!(as_json.body, "x-www-form-urlencoded");
    assert_eq!(service.post(&format!("/revoke?token={token}"), &[], "token=").status, 400);
    assert_eq!(service.get(&format!("/revoke?token={token}"), &[]).status, 405);
}

#[test]
fn both_try_every_realm_of_the_file() {
    let realms = json!({
        "shop": {"secret-file": "secret", "issuer": ["shop"], "logout-audience": ["web"]},
        "staff": {"secret-file": "secret", "issuer": ["staff"]},
    });
    let setup = || Setup::without_keys().file("secret", SECRET).file("realms", realms.to_string());
    for config in [
        "policy.shop.realm = 'shop'\npolicy.staff.realm = 'staff'",
        "realm = '*'\n[policy.shop]\n[policy.staff]",
    ] {
        let server = setup().line("jwt.realms-file realms").start();
        let service = Service::configured(&server.url(), config);
        for realm in ["shop", "staff"] {
            let token = token!("iss": realm);
            assert_eq!(service.check(realm, &token).status, 200);
            assert_eq!([revoke(&service, &token), service.check(realm, &token).status], [200, 401]);
        }
        assert_eq!(revoke(&service, &token!("iss": "stranger")), 200);
        let (access, logout) =
            (token!("iss": "shop", "sid": "phone"), token(logout_claims("shop")));
        assert_eq!([&forged(&logout), &access].map(|bad| log_out(&service, bad)), [400; 2]);
        assert_eq!(service.check("shop", &access).status, 200);
        assert_eq!([log_out(&service, &logout), log_out(&service, &logout)], [200; 2]);
        assert_eq!(service.check("shop", &access).status, 401);
        // A true logout for a realm that takes none has ended nothing.
        assert_eq!(log_out(&service, &token(logout_claims("staff"))), 400);
        service.await_log("set logout-audience of realm staff");
    }
}

#[test]
fn both_answer_503_while_a_key_is_on_its_way() {
    let [old, new] = ["old", "new"].map(|kid| Signer::new("ES256").kid(kid));
    let issuer = Issuer::http(Answer::keys(&[&old]));
    let setup = Setup::without_keys().line("jwt.logout-audience web");
    let server = setup.line(&format!("jwt.jwks-url {}", issuer.url())).start();
    server.await_info("jwt_keys", "1");
    let service = Service::on(&server.url());
    issuer.answer(Answer::Silence);
    std::thread::scope(|scope| {
        scope.spawn(|| assert_eq!(revoke(&service, &new.token(json!({}))), 503));
        assert_eq!(log_out(&service, &new.token(logout_claims("sso"))), 503);
    });
}

#[test]
fn both_answer_503_while_a_new_key_cannot_be_fetched() {
    let [old, new] = ["old", "new"].map(|kid| Signer::new("ES256").kid(kid));
    let issuer = Issuer::http(Answer::keys(&[&old]));
    let realms = json!({
        "sso": {"jwks-url": issuer.url(), "issuer": ["sso"], "logout-audience": ["web"]},
        "shop": {"secret-file": "secret", "issuer": ["shop"]},
    });
    let setup = Setup::without_keys().file("secret", SECRET).file("realms", realms.to_string());
    let server = setup.line("jwt.realms-file realms").start();
    server.await_info("jwt_keys", "2");
    let service = Service::configured(&server.url(), "realm = 'sso'\npolicy.a.realm = 'shop'");
    issuer.answer(Answer::Status(500));
    assert_eq!(revoke(&service, &new.token(json!({"iss": "sso"}))), 503);
    assert_eq!(log_out(&service, &new.token(logout_claims("sso"))), 503);
    service.await_log("the last fetch failed");
    let of_another_tenant = Signer::new("HS256").kid("own").token(json!({"iss": "shop"}));
    eventually("no fetch is under way", || revoke(&service, &of_another_tenant) == 200);
}

#[test]
fn a_revocation_is_not_acknowledged_before_a_fetch_has_looked_for_the_key() {
    let [old, foreign, new] = ["old", "foreign", "new"].map(|kid| Signer::new("ES256").kid(kid));
    let issuer = Issuer::http(Answer::keys(&[&old]));
    let setup = Setup::without_keys().line(&format!("jwt.jwks-url {}", issuer.url()));
    let server = setup.line("jwt.logout-audience web").start();
    server.await_info("jwt_keys", "1");
    let service = Service::on(&server.url());
    // This takes the one fetch that an unknown key may cause for now.
    eventually("it is found to be foreign", || revoke(&service, &foreign.token(json!({}))) == 200);

    issuer.answer(Answer::keys(&[&old, &new]));
    let token = new.token(json!({}));
    eventually("the revocation is acknowledged", || revoke(&service, &token) == 200);
    assert_eq!(server.status(&token), "revoked");
}
