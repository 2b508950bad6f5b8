//! `jwks-url`, against an issuer on loopback.

use testkit::*;

use crate::sessions::cause;

pub fn following(issuer: &Issuer) -> Setup {
    Setup::without_keys().line(&format!("jwt.jwks-url {}", issuer.url()))
}

pub fn signer(kid: &str) -> Signer {
    Signer::new("ES256").kid(kid)
}

#[track_caller]
pub fn await_error(server: &Server, cause: &str) {
    eventually(cause, || server.info("jwt_jwks_default").contains(cause));
}

#[test]
fn checks_are_unavailable_until_the_first_fetch_which_is_retried() {
    let (key, issuer) = (signer("a"), Issuer::http(Answer::Status(503)));
    let (server, token) = (following(&issuer).start(), key.token(json!({})));
    await_error(&server, "age=-1,failures=2,last_error=HTTP 503");
    assert_has!(server.check(&token), "JWTUNAVAILABLE", "jwks-url");
    assert_eq!(server.status("junk"), "malformed");
    issuer.answer(Answer::keys(&[&key]));
    eventually("the keys arrive", || server.status(&token) == "valid");
    assert_has!(server.info("jwt_jwks_default"), "failures=0,last_error=none");
}

#[test]
fn an_unknown_kid_causes_one_fetch_however_often_it_comes() {
    let (old, new) = (signer("old"), signer("new"));
    let issuer = Issuer::http(Answer::keys(&[&old]));
    let (server, old_token) = (following(&issuer).start(), old.token(json!({})));
    eventually("the keys arrive", || server.status(&old_token) == "valid");

    issuer.answer(Answer::keys(&[&new]));
    let (new_token, start) = (new.token(json!({})), now());
    assert_eq!(server.status(&new_token), "unknown-key");
    eventually("the rotation arrives", || server.status(&new_token) == "valid");
    eventually("two seconds of unknown kids", || {
        assert_eq!(server.status(&old_token), "unknown-key");
        now() > start + 2
    });
    assert!(issuer.requests() as i64 <= 2 + (now() - start) / 10);
}

#[test]
fn a_refresh_drops_removed_keys_and_otherwise_keeps_the_cache() {
    let (old, new) = (signer("old"), signer("new"));
    let issuer = Issuer::http(Answer::keys(&[&old, &new]));
    let (server, token) =
        (following(&issuer).line("jwt.jwks-refresh 1").start(), old.token(json!({})));
    eventually("the keys arrive", || server.status(&token) == "valid");
    let misses = server.count("jwt_cache_misses");
    issuer.answer(Answer::keys(&[&new, &old]));
    let requests = issuer.requests();
    eventually("two refreshes", || issuer.requests() >= requests + 2);
    assert_eq!((server.status(&token), server.count("jwt_cache_misses")), ("valid".into(), misses));
    issuer.answer(Answer::keys(&[&new]));
    eventually("the key goes", || server.status(&token) == "unknown-key");
}

#[test]
fn a_failed_fetch_keeps_the_last_good_keys() {
    let (key, other) = (signer("a"), signer("b"));
    let (issuer, elsewhere) =
        (Issuer::http(Answer::keys(&[&key])), Issuer::http(Answer::keys(&[&other])));
    let (server, jwks) = (following(&issuer).start(), Signer::jwks(&[&other]));
    server.await_info("jwt_keys", "1");
    for (answer, cause) in [
        (Answer::Status(500), "HTTP 500"),
        (Answer::Body("<!doctype html>".into()), "HTML"),
        (Answer::Body("{}".into()), "no keys"),
        (Answer::Body(jwks[..jwks.len() / 2].into()), "JSON"),
        (Answer::CutOff(jwks.clone()), "disconnected"),
        (Answer::Body(jwks.clone() + &" ".repeat(1 << 20)), "1 MB"),
        (Answer::Redirect(elsewhere.url()), "redirects"),
        (Answer::Silence, "timeout"),
    ] {
        issuer.answer(answer);
        server.ok("JWT.RELOAD");
        await_error(&server, cause);
        assert_eq!(server.status(&key.token(json!({}))), "valid");
    }
    assert_eq!(elsewhere.requests(), 0);
    drop(issuer);
    server.ok("JWT.RELOAD");
    await_error(&server, "refused");
    assert_eq!(server.status(&key.token(json!({}))), "valid");
}

#[test]
fn nothing_waits_for_a_silent_issuer() {
    let issuer = Issuer::http(Answer::Silence);
    let server = following(&issuer).file("secret", SECRET).line("jwt.secret-file secret").start();
    eventually("the request", || issuer.requests() == 1);
    assert_eq!(server.status(&token!()), "valid");
    server.ok("JWT.RELOAD");
    server.await_scan();
    assert_has!(server.info("jwt_jwks_default"), "failures=0");
    server.ok("MODULE UNLOAD jwt");
    drop(issuer);
    eventually("the fetch ends by itself", || crate::memory::module_threads(&server) == 0);
    assert_eq!(server.ask("PING"), "PONG");
}

#[test]
fn tls_is_verified() {
    let (key, tls_key) = (signer("a"), Signer::new("ES256"));
    let certificate = tls_key.certificate();
    let issuer = Issuer::https(Answer::keys(&[&key]), &tls_key, &certificate);
    let setup = following(&issuer).file("ca", &certificate);
    let server = setup.file("other-ca", Signer::new("ES256").certificate()).start();
    await_error(&server, "invalid peer certificate");
    server.ok("CONFIG SET jwt.jwks-ca-file other-ca");
    await_error(&server, "invalid peer certificate");
    let by_address = issuer.url().replace("localhost", "127.0.0.1");
    server.ok(&format!("CONFIG SET jwt.jwks-ca-file ca jwt.jwks-url {by_address}"));
    await_error(&server, "not valid for name");
    assert_eq!(server.count("jwt_keys"), 0);

    server.ok(&format!("CONFIG SET jwt.jwks-url {}", issuer.url()));
    eventually("the keys arrive", || server.status(&key.token(json!({}))) == "valid");
}

#[test]
fn a_new_url_ends_the_old_ones_keys_and_a_realm_has_its_own() {
    let key = signer("a");
    let (issuer, down) = (Issuer::http(Answer::keys(&[&key])), Issuer::http(Answer::Status(404)));
    let realms = json!({"shop": {"jwks-url": issuer.url()}}).to_string();
    let server = following(&issuer).file("realms", realms).line("jwt.realms-file realms").start();
    let token = key.token(json!({}));
    server.await_info("jwt_keys", "2");
    assert_eq!(server.status(&token), "valid");
    server.ok(&format!("CONFIG SET jwt.jwks-url {}", down.url()));
    assert_eq!(server.status(&token), "JWTUNAVAILABLE");
    assert_eq!(server.word(&format!("JWT.CHECK {token} REALM shop")), "valid");
    assert_has!(server.info("jwt_jwks_shop"), "last_error=none");
}

#[test]
fn a_set_without_a_usable_key_withdraws_the_keys_and_is_retried() {
    let key = signer("a");
    let issuer = Issuer::http(Answer::keys(&[&key]));
    // Without a `kid`, the token causes no fetch of its own.
    let token = key.sign_under(r#"{"alg":"ES256"}"#, claims(json!({})).to_string());
    let server = following(&issuer).start();
    server.await_status(&token, "valid");
    for keys in [
        json!([]),
        json!([merged(key.jwk(), json!({"use": "enc"})), {"kty": "AKP", "pub": "AQ"}]),
        json!([merged(key.jwk(), json!({"d": "AQ"}))]),
    ] {
        issuer.answer(Answer::Body(json!({"keys": keys}).to_string()));
        server.ok("JWT.RELOAD");
        server.await_status(&token, "unknown-key");
        assert_has!(server.ask("JWT.HEALTH"), "JWTUNAVAILABLE", "jwks-url");
        assert_has!(server.info("jwt_jwks_default"), "holds no");
        issuer.answer(Answer::keys(&[&key]));
        server.await_status(&token, "valid");
    }
}

#[test]
fn a_fetch_is_mentioned_only_while_it_may_bring_the_key() {
    let (key, ending) = (signer("a"), "a fetch is under way");
    let issuer = Issuer::http(Answer::keys(&[&key]));
    let (server, unknown) = (following(&issuer).start(), signer("b").token(json!({})));
    server.await_info("jwt_keys", "1");
    assert!(server.check(&unknown).ends_with(ending));
    eventually("the fetch ends", || !server.check(&unknown).contains(ending));

    issuer.answer(Answer::Silence);
    server.ok("JWT.RELOAD");
    for command in ["CHECK", "CONSUME"] {
        let reply = ask!(server, "JWT.{command} {unknown} WITHCAUSE");
        assert!(reply.starts_with("unknown-key") && reply.ends_with(" fetching"), "{reply}");
    }
    for command in ["REVOKE", "ISREVOKED"] {
        assert_eq!(server.word(&format!("JWT.{command} {unknown}")), "JWTFETCHING");
    }
    let without_kid = server.check(&token!());
    assert!(without_kid.starts_with("unknown-key") && !without_kid.contains(ending));
}

#[test]
fn a_fetch_is_put_off_only_for_a_kid_that_none_has_looked_for() {
    let issuer = Issuer::http(Answer::keys(&[&signer("a")]));
    let server = following(&issuer).start();
    server.await_info("jwt_keys", "1");
    let check = |kid: &str| server.check(&signer(kid).token(json!({})));
    eventually("the first unknown kid is looked for", || !check("b").contains("a fetch is"));
    // Should the ten seconds pass meanwhile, the next kid meets the same.
    let mut kids = (0..).map(|n| format!("c{n}"));
    eventually("one is put off", || check(&kids.next().unwrap()).ends_with("a fetch is put off"));
    let mut next = || signer(&kids.next().unwrap()).token(json!({}));
    eventually("a check has that cause", || cause(&server, &next()) == "fetch-put-off");
    let revoke = |token| server.word(&format!("JWT.REVOKE {token}"));
    eventually("a write has that code", || revoke(next()) == "JWTFETCHPUTOFF");
    assert!(!check("b").ends_with("a fetch is put off"));
}
