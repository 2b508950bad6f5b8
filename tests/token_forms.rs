//! Tokens as real issuers write them, and as real clients pass them on.

use testkit::*;

/// A payload that starts with these members, written out as given.
fn with_members(members: &str) -> String {
    Signer::new("HS256").sign(&format!("{{{members}, \"exp\": {}}}", now() + 60))
}

fn with_header(header: &str) -> String {
    Signer::new("HS256").sign_under(header, claims(json!({})).to_string())
}

#[test]
fn bearer_and_white_space_change_nothing() {
    let (server, token) = (Setup::hs256().start(), token!("jti": null));
    let forms = ["Bearer #", "bearer #", "BEARER \t#", " # ", "#\n", "#\r\n", " Bearer #\r\n"];
    let forms = forms.map(|form| form.replace('#', &token));
    for form in &forms {
        assert_eq!(server.check(form), server.check(&token));
    }
    assert_eq!(server.call(&["JWT.REVOKE", &forms[6]]), "1");
    for form in &forms {
        assert_eq!(server.status(form), "revoked");
    }
}

#[test]
fn padded_segments_are_verified_as_they_came() {
    let signer = Signer::new("ES256");
    let server = Setup::trusting(&signer).start();
    let padded = |bytes: &[u8]| base64url(bytes) + ["", "==", "="][bytes.len() % 3];
    let payload = format!(r#"{{"exp":{},"a":1 }}"#, now() + 60);
    let signed = [r#"{"alg": "ES256"}"#, &payload].map(|part| padded(part.as_bytes())).join(".");
    let token = format!("{signed}.{}", padded(&signer.signature(&signed)));
    assert_eq!(token.matches("=.").count(), 2);
    assert_eq!(server.status(&token), "valid");
    assert_eq!(server.status(&token.replace('=', "")), "bad-signature");
}

#[test]
fn other_header_members_are_ignored() {
    let server = Setup::hs256().start();
    for header in [
        r#" { "alg" : "HS256" ,
            "ver": 2, "list": [1, {}], "nested": {"alg": "none"}, "typ": null } "#,
        r#"{"alg":"HS256","kid":17}"#,
        r#"{"alg":"HS256","jku":"https://keys.example","x5u":5,"jwk":{"kty":"?"}}"#,
    ] {
        assert_eq!(server.status(&with_header(header)), "valid", "{header}");
    }
}

#[test]
fn a_key_in_the_header_is_not_trusted() {
    let (server, stranger) = (Setup::trusting(&Signer::new("ES256")).start(), Signer::new("ES256"));
    let header = json!({"alg": "ES256", "jwk": stranger.jwk()}).to_string();
    let token = stranger.sign_under(&header, claims(json!({})).to_string());
    assert_eq!(server.status(&token), "bad-signature");
}

#[test]
fn any_json_value_is_an_identity_by_its_text() {
    let server = Setup::hs256().start();
    for text in ["42", "12345678901234567890123", "1.50", r#"{"id":7}"#, "[1]", "true"] {
        let (by_id, by_subject) = (format!("\"jti\": {text}"), format!("\"sub\": {text}"));
        let (by_id, by_subject) = (with_members(&by_id), with_members(&by_subject));
        assert_eq!([server.status(&by_id), server.status(&by_subject)], ["valid"; 2]);
        ask!(server, "JWT.REVOKEID alice {text}");
        ask!(server, "JWT.BAN {text}");
        assert_eq!([server.status(&by_id), server.status(&by_subject)], ["revoked", "banned"]);
    }
    assert_eq!(server.status(&token!("sub": "42")), "banned");
    assert_eq!(server.status(&with_members(r#""s\u0075b": "4\u0032""#)), "banned");
}

#[test]
fn null_and_empty_identities_are_absent() {
    let server = Setup::hs256().line("jwt.require-id yes").start();
    for id in ["null", "\"\""] {
        assert_has!(
            ask!(server, "JWT.REVOKE {}", with_members(&format!("\"jti\": {id}"))),
            "JWTNOID"
        );
    }
}

#[test]
fn a_claim_that_counts_may_not_appear_twice() {
    let server = Setup::hs256().start();
    for name in ["sub", "jti", "sid", "tv", "iat", "nbf", "iss", "aud"] {
        let token = with_members(&format!(r#""{name}": 0, "{name}": 1"#));
        assert_has!(server.check(&token), "malformed", name, "twice");
    }
    let token = with_members(r#""role": "user", "role": "admin""#);
    assert_eq!(server.status(&token), "valid");
    assert_has!(ask!(server, "JWT.CHECK {token} CLAIM role admin"), "malformed", "twice");
}

#[test]
fn times_may_have_fractions_exponents_and_quotes() {
    let (server, signer) = (Setup::hs256().start(), Signer::new("HS256"));
    for form in ["#.25", "#0e-1", "0.#E+10", "\"#\"", "\"#.5\""] {
        let at = |offset: i64| form.replace('#', &(now() + offset).to_string());
        let status = |iat, nbf, exp| {
            let payload = format!(r#"{{"iat":{},"nbf":{},"exp":{}}}"#, at(iat), at(nbf), at(exp));
            server.status(&signer.sign(&payload))
        };
        assert_eq!(status(-5, -5, 60), "valid", "{form}");
        assert_eq!(status(-5, -5, -5), "expired", "{form}");
        assert_eq!(status(-5, 30, 60), "not-yet-valid", "{form}");
        assert_eq!(status(-40 * 86_400, -5, 60), "too-long-lived", "{form}");
    }
    for _ in 0..200 {
        let instant = std::time::UNIX_EPOCH.elapsed().unwrap().as_secs_f64();
        assert_eq!(server.status(&token!("iat": instant, "nbf": instant)), "valid");
    }
}

#[test]
fn an_unreadable_iat_is_unknown_and_other_times_are_malformed() {
    let server = Setup::hs256().start();
    let in_words = token!("iat": "Tue, 01 Dec 2026 10:00:00 GMT");
    assert_eq!(server.status(&in_words), "valid");
    server.ask("JWT.BUMPVER alice");
    assert_has!(server.check(&in_words), "stale-version", "no iat");
    for value in [json!("tomorrow"), json!("inf"), json!("NaN"), json!(true), json!([1]), json!("")]
    {
        for name in ["exp", "nbf"] {
            assert_has!(server.check(&token!((name): value)), "malformed", name);
        }
    }
}

#[test]
fn issuer_and_audience_count_once_they_are_set() {
    let server = Setup::hs256().start();
    assert_eq!(server.status(&token!("aud": "anyone", "iss": "anyone")), "valid");
    server.ok("CONFIG SET jwt.issuer https://a.example/,b jwt.audience api,web");
    for (iss, aud, expected) in [
        (json!("b"), json!("web"), "valid"),
        (json!("https://a.example/"), json!(["x", "api"]), "valid"),
        (json!(null), json!("api"), "wrong-issuer"),
        (json!(["b"]), json!("api"), "wrong-issuer"),
        (json!("b"), json!(null), "wrong-audience"),
        (json!("b"), json!([]), "wrong-audience"),
        (json!("b"), json!("api,web"), "wrong-audience"),
    ] {
        assert_eq!(server.status(&token!("iss": iss, "aud": aud)), expected, "{iss} {aud}");
    }
    let slashless = server.check(&token!("iss": "https://a.example"));
    assert_has!(slashless, "wrong-issuer", "\"https://a.example\"", "\"https://a.example/\"");
}

#[test]
fn two_hundred_groups_fit_and_the_size_limit_is_named() {
    let server = Setup::hs256().start();
    let token = token!("groups": (0..200).map(|n| format!("{n:044}")).collect::<Vec<_>>());
    assert!(token.len() > 12_000);
    assert_eq!(server.word(&format!("JWT.CHECK {token} CLAIM groups {:044}", 199)), "valid");
    assert_has!(server.check(&token!("filler": "x".repeat(50_000))), "malformed", "max-token-size");
}

#[test]
fn what_is_no_signed_jwt_is_refused_by_name() {
    let server = Setup::hs256().start();
    let xml = r#"{"alg":"http://www.w3.org/2001/04/xmldsig-more#hmac-sha256"}"#;
    for (token, status, cause) in [
        ("a.b.c.d.e".into(), "malformed", "JWE"),
        ("2YotnFZFEjr1zCsicMWpAA".into(), "malformed", "opaque"),
        (String::new(), "malformed", "empty"),
        (format!("\"{}\"", token!()), "malformed", "quotes"),
        (with_header(r#"{"alg":"HS256","zip":"DEF"}"#), "malformed", "zip"),
        (with_header(r#"{"alg":"HS256","crit":["b64"],"b64":false}"#), "malformed", "crit"),
        (with_header(r#"{"alg":"HS256","alg":"none"}"#), "malformed", "twice"),
        (with_header(xml), "unknown-key", "XML"),
        (Signer::new("HS256").sign("[1]"), "malformed", "payload"),
        (Signer::with_secret("HS256", "x").sign("[1]"), "bad-signature", "signature"),
    ] {
        assert_has!(server.check(&token), status, cause);
    }
}
