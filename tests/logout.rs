//! `JWT.LOGOUT`, against section 2.6 of OpenID Connect Back-Channel Logout 1.0.

use serde_json::Value;
use testkit::*;

use crate::key_urls::{following, signer};

const EVENT: &str = "http://schemas.openid.net/event/backchannel-logout";

fn start() -> Server {
    Setup::hs256().load_with("issuer op audience api logout-audience client").start()
}

pub fn logout_token(changes: Value) -> String {
    Signer::new("HS256").sign(&logout_claims(changes))
}

pub fn logout_claims(changes: Value) -> String {
    let usual = json!({"iss": "op", "aud": "client", "sid": "phone", "events": {EVENT: {}}});
    merged(claims(usual), changes).to_string()
}

fn access_token(session: &str) -> String {
    token!("iss": "op", "aud": "api", "sid": session)
}

#[test]
fn it_ends_the_session_once() {
    let (server, logout) = (start(), logout_token(json!({"sub": null})));
    assert_eq!([(); 2].map(|()| ask!(server, "JWT.LOGOUT {logout}")), ["1", "0"]);
    assert_eq!(
        ["phone", "laptop"].map(|sid| server.status(&access_token(sid))),
        ["revoked", "valid"]
    );
}

#[test]
fn without_a_session_it_bumps_the_subject_once() {
    let (server, logout) = (start(), logout_token(json!({"sid": null})));
    assert_eq!([(); 2].map(|()| ask!(server, "JWT.LOGOUT {logout}")), ["1", "0"]);
    assert_eq!(server.status(&access_token("laptop")), "stale-version");
    assert_eq!(server.ask("JWT.GETVER alice"), "1");
}

#[test]
fn each_validation_step_refuses_and_writes_nothing() {
    let server = start();
    for (changes, status, cause) in [
        (json!({"iss": "other"}), "wrong-issuer", "iss"),
        (json!({"aud": "api"}), "wrong-audience", "logout-audience"),
        (json!({"exp": now() - 5}), "expired", "expired"),
        (json!({"iat": now() + 600}), "not-yet-valid", "iat"),
        (json!({"exp": null, "iat": now() - 601}), "expired", "expired"),
        (json!({"iat": null}), "wrong-claim", "iat"),
        (json!({"jti": null}), "wrong-claim", "jti"),
        (json!({"sub": null, "sid": null}), "wrong-claim", "session-claim"),
        (json!({"events": null}), "wrong-claim", "events"),
        (json!({"events": {"other": {}}}), "wrong-claim", "events"),
        (json!({"events": {EVENT: true}}), "wrong-claim", "events"),
        (json!({"nonce": "n"}), "wrong-claim", "nonce"),
    ] {
        let reply = ask!(server, "JWT.LOGOUT {}", logout_token(changes));
        assert_has!(reply, format!("JWTINVALID {status}: "), cause);
    }
    assert_has!(ask!(server, "JWT.LOGOUT {}", forged(&logout_token(json!({})))), "bad-signature");
    server.ok("CONFIG SET jwt.logout-audience ");
    assert_has!(
        ask!(server, "JWT.LOGOUT {}", logout_token(json!({}))),
        "JWTNOLOGOUT",
        "logout-audience"
    );
    assert_eq!(server.ask("DBSIZE"), "0");
}

#[test]
fn neither_kind_of_token_passes_as_the_other() {
    let server = start();
    server.ok("CONFIG SET jwt.logout-audience api");
    let access = access_token("phone");
    assert_eq!(server.status(&access), "valid");
    assert_has!(ask!(server, "JWT.LOGOUT {access}"), "JWTINVALID wrong-claim");

    let payload = claims(json!({"iss": "op", "aud": "api"})).to_string();
    let by_typ = Signer::new("HS256").sign_under(r#"{"alg":"HS256","typ":"logout+jwt"}"#, payload);
    for logout in [logout_token(json!({"aud": "api"})), by_typ] {
        for command in ["CHECK", "CONSUME"] {
            assert_has!(ask!(server, "JWT.{command} {logout}"), "wrong-claim", "logout token");
        }
    }
}

#[test]
fn it_ends_the_subjects_tokens_that_name_no_session() {
    let mut server =
        Setup::hs256().line("jwt.logout-audience client").line("appendonly yes").start();
    let (ahead, bare) = (now() + 30, token!());
    let cases = [
        (bare.clone(), "revoked"),
        (token!("iat": null), "revoked"),
        (token!("tv": 0), "revoked"),
        (token!("iat": ahead as f64 + 0.9), "revoked"),
        (token!("sid": "phone", "iat": ahead + 1), "revoked"),
        (token!("iat": ahead + 1), "valid"),
        (token!("sid": "laptop"), "valid"),
        (token!("sub": "bob"), "valid"),
    ];
    assert!(cases.iter().all(|(token, _)| server.explained(token) == "valid"));
    assert_eq!(ask!(server, "JWT.LOGOUT {}", logout_token(json!({"iat": ahead}))), "1");
    // A logout that arrives late takes nothing back.
    assert_eq!(ask!(server, "JWT.LOGOUT {}", logout_token(json!({"sid": "tablet"}))), "1");
    for _ in 0..2 {
        for (n, (token, status)) in cases.iter().enumerate() {
            assert_eq!(server.status(token), *status, "case {n}");
        }
        assert_eq!(ask!(server, "JWT.ISREVOKED {bare}"), "1");
        assert_eq!(server.word(&format!("JWT.CONSUME {bare}")), "revoked");
        assert_eq!(server.ask("JWT.GETVER alice"), "0");
        server.restart();
        server.await_scan();
    }
}

#[test]
fn a_second_logout_of_one_session_reaches_newer_tokens_without_one() {
    let (server, later) = (start(), now() + 30);
    let token = token!("iss": "op", "aud": "api", "iat": later);
    for (iat, status) in [(now(), "valid"), (later, "revoked")] {
        assert_eq!(ask!(server, "JWT.LOGOUT {}", logout_token(json!({"iat": iat}))), "1");
        assert_eq!(server.status(&token), status);
    }
}

#[test]
fn it_ends_tokens_in_its_own_realm_only() {
    let realms =
        json!({"shop": {"secret-file": "secret", "issuer": ["op"], "logout-audience": ["client"]}});
    let server =
        Setup::hs256().file("realms", realms.to_string()).line("jwt.realms-file realms").start();
    let token = token!("iss": "op");
    assert_eq!(ask!(server, "JWT.LOGOUT {} REALM *", logout_token(json!({}))), "1");
    assert_eq!(server.word(&format!("JWT.CHECK {token} REALM shop")), "revoked");
    assert_eq!(server.status(&token), "valid");
}

#[test]
fn in_a_cluster_it_reaches_tokens_without_a_session() {
    let [node, _second, _third] =
        &shards(|| Setup::hs256().cluster_node().line("jwt.logout-audience client"));
    let tokens = [token!(), token!("sid": "laptop")].map(|token| format!("{{alice}}{token}"));
    let logout = logout_token(json!({}));
    assert_eq!([(); 2].map(|()| ask!(node, "JWT.LOGOUT {{alice}}{logout}")), ["1", "0"]);
    assert_eq!(tokens.map(|token| node.status(&token)), ["revoked", "valid"]);
    node.ok("JWT.HEALTH");
}

#[test]
fn without_exp_it_is_accepted_while_fresh_and_remembered_as_long() {
    let (server, iat) = (start(), now() - 500);
    let logout = logout_token(json!({"exp": null, "iat": iat}));
    assert_eq!([(); 2].map(|()| ask!(server, "JWT.LOGOUT {logout}")), ["1", "0"]);
    assert_eq!(server.status(&access_token("phone")), "revoked");
    for name in server.keys() {
        assert!(server.number(&format!("EXPIRETIME {name}")) >= iat + 600, "{name}");
    }
}

#[test]
fn neither_max_entries_nor_require_id_stands_in_its_way() {
    let server = start();
    server.ok("CONFIG SET jwt.max-entries 1 jwt.id-claim uti jwt.require-id yes");
    server.await_scan();
    assert_eq!(server.ask("JWT.REVOKEID alice a"), "1");
    assert_eq!(server.word("JWT.REVOKEID alice b"), "JWTFULL");
    for session in ["phone", "laptop"] {
        let logout = logout_token(json!({"sid": session}));
        assert_eq!([(); 2].map(|()| ask!(server, "JWT.LOGOUT {logout}")), ["1", "0"]);
        assert_eq!(server.status(&access_token(session)), "revoked");
    }
}

#[test]
fn its_jti_is_not_an_access_tokens() {
    let server = start();
    assert_eq!(server.ask("JWT.REVOKEID bob 1"), "1");
    for (id, session) in [("1", "phone"), ("2", "laptop")] {
        let logout = logout_token(json!({"jti": id, "sid": session}));
        assert_eq!(ask!(server, "JWT.LOGOUT {logout}"), "1");
        assert_eq!(server.status(&access_token(session)), "revoked");
    }
    assert_eq!(
        server.status(&token!("iss": "op", "aud": "api", "sub": "bob", "jti": "2")),
        "valid"
    );
}

#[test]
fn under_a_new_kid_it_says_to_wait_for_the_fetch() {
    let (old, new) = (signer("old"), signer("new"));
    let issuer = Issuer::http(Answer::keys(&[&old]));
    let server = following(&issuer).line("jwt.logout-audience client\njwt.issuer op").start();
    let access = old.token(json!({"iss": "op"}));
    server.await_status(&access, "valid");
    issuer.answer(Answer::keys(&[&old, &new]));
    let logout =
        new.token(json!({"iss": "op", "aud": "client", "sid": "s", "events": {EVENT: {}}}));
    let refusal = ask!(server, "JWT.LOGOUT {logout}");
    assert!(refusal.starts_with("JWTFETCHING"), "{refusal}");
    eventually("the key arrives", || ask!(server, "JWT.LOGOUT {logout}") == "1");
    assert_eq!(server.status(&access), "revoked");
}

#[test]
fn a_repeated_jti_does_not_swallow_another_logout() {
    let server = start();
    for session in ["phone", "laptop"] {
        let logout = logout_token(json!({"jti": "same", "sid": session}));
        assert_eq!(ask!(server, "JWT.LOGOUT {logout}"), "1");
        assert_eq!(server.status(&access_token(session)), "revoked");
    }
}
