//! Revoking tokens and sessions, and how long the entries last.

use testkit::*;

const DAY: i64 = 86_400;

#[track_caller]
fn assert_lasts(server: &Server, key: &str, seconds: i64) {
    let ttl = server.number(&format!("TTL {key}"));
    assert!((seconds - 20..=seconds + 1).contains(&ttl), "{key} lasts {ttl} s, not {seconds}");
}

#[test]
fn a_revocation_is_one_plain_key() {
    let (server, token) = (Setup::hs256().start(), token!("jti": "a"));
    assert_eq!(ask!(server, "JWT.ISREVOKED {token}"), "0");
    assert_eq!(
        [ask!(server, "JWT.REVOKE {token}"), ask!(server, "JWT.REVOKE {token}")],
        ["1", "0"]
    );
    assert_eq!(ask!(server, "JWT.ISREVOKED {token}"), "1");
    assert_eq!([server.status(&token), server.status(&token!())], ["revoked", "valid"]);
    assert_eq!(server.keys(), ["jwt-blacklist:a"]);
    assert_eq!(server.ask("GET jwt-blacklist:a"), "1");
    assert_eq!((server.count("jwt_revocations"), server.count("jwt_entries")), (1, 1));
}

#[test]
fn an_entry_lasts_as_long_as_its_token_could() {
    let server = Setup::hs256().line("jwt.leeway 100").start();
    for (claims, seconds) in [
        (json!({"jti": "usual", "exp": now() + 500}), 600),
        (json!({"jti": "in-leeway", "exp": now() - 50}), 50),
        (json!({"jti": "early", "nbf": now() + 400, "exp": now() + 500}), 600),
        (json!({"jti": "year", "exp": now() + 365 * DAY}), 30 * DAY + 100),
        (json!({"jti": "endless", "exp": null}), 7 * DAY + 100),
        (json!({"jti": "ahead", "exp": null, "iat": now() + 150}), 7 * DAY + 250),
        (json!({"jti": "expired", "exp": now() - 500}), 7 * DAY),
    ] {
        let key = format!("jwt-blacklist:{}", claims["jti"].as_str().unwrap());
        assert_eq!(ask!(server, "JWT.REVOKE {}", token(claims)), "1");
        assert_lasts(&server, &key, seconds);
    }
    let exp = now() + 500;
    ask!(server, "JWT.REVOKE {}", token!("jti": "fraction", "exp": exp as f64 + 0.25));
    assert_eq!(server.number("PEXPIRETIME jwt-blacklist:fraction"), (exp + 101) * 1000);

    server.ok("CONFIG SET jwt.max-ttl 1000");
    ask!(server, "JWT.REVOKE {}", token!("jti": "capped-default", "exp": null));
    assert_lasts(&server, "jwt-blacklist:capped-default", 1100);
}

#[test]
fn revoking_again_lengthens_and_never_shortens() {
    let server = Setup::hs256().start();
    for (lifetime, reply, lasts) in [(500, "1", 500), (100, "0", 500), (900, "0", 900)] {
        assert_eq!(
            ask!(server, "JWT.REVOKE {}", token!("jti": "a", "exp": now() + lifetime)),
            reply
        );
        assert_lasts(&server, "jwt-blacklist:a", lasts);
    }
}

#[test]
fn a_hand_written_entry_counts_and_keeps_its_value() {
    let server = Setup::hs256().start();
    server.ok("SET jwt-blacklist:short true EX 100");
    server.ask("LPUSH jwt-blacklist:list x");
    for id in ["short", "list"] {
        assert_eq!(server.status(&token!("jti": id)), "revoked");
        assert_eq!(ask!(server, "JWT.REVOKE {}", token!("jti": id)), "0");
    }
    assert_eq!(server.ask("GET jwt-blacklist:short"), "true");
    assert_lasts(&server, "jwt-blacklist:short", 3600);
    assert_eq!(server.ask("TTL jwt-blacklist:list"), "-1");
}

#[test]
fn only_the_holder_of_a_real_token_can_revoke() {
    let server = Setup::hs256().line("jwt.issuer us").line("jwt.audience api").start();
    for (token, status) in [
        ("junk".into(), "malformed"),
        (forged(&token!()), "bad-signature"),
        (token!("aud": "api"), "wrong-issuer"),
        (token!("iss": "us"), "wrong-audience"),
    ] {
        for command in ["REVOKE", "ISREVOKED"] {
            assert_has!(ask!(server, "JWT.{command} {token}"), format!("JWTINVALID {status}: "));
        }
    }
    assert_eq!(server.ask("DBSIZE"), "0");
}

#[test]
fn a_token_without_an_id_goes_by_its_signed_bytes() {
    let signer = Signer::new("ES256");
    let server = Setup::trusting(&signer).start();
    let payload = claims(json!({"jti": null})).to_string();
    let (token, signed_again) = (signer.sign(&payload), signer.sign(&payload));
    assert_ne!(token, signed_again);
    assert_eq!(ask!(server, "JWT.REVOKE {token}"), "1");
    assert_eq!(server.status(&signed_again), "revoked");
    let digest = openssl("dgst -sha256 -r", token.rsplit_once('.').unwrap().0);
    assert_eq!(
        server.keys(),
        [format!("jwt-blacklist:sha256:{}", str::from_utf8(&digest[..64]).unwrap())]
    );

    server.ok("CONFIG SET jwt.require-id yes");
    let other = signer.token(json!({"jti": null, "n": 2}));
    for command in ["REVOKE", "CONSUME"] {
        assert_has!(ask!(server, "JWT.{command} {other}"), "JWTNOID", "require-id");
    }
    assert_eq!(server.status(&other), "valid");
}

#[test]
fn a_token_is_honoured_no_longer_than_its_revocation_would_last() {
    let server = Setup::hs256().start();
    let year = now() + 365 * DAY;
    for _ in 0..2 {
        assert_eq!(server.status(&token!("iat": now() - 29 * DAY, "exp": year)), "valid");
    }
    assert_eq!(server.log().matches("exp is beyond max-ttl").count(), 1);
    assert_eq!(server.status(&token!("iat": now() - 6 * DAY, "exp": null)), "valid");
    let outlived = [
        token!("iat": now() - 31 * DAY, "exp": year),
        token!("iat": now() - 8 * DAY, "exp": null),
        token!("iat": null, "exp": year),
        token!("iat": null, "exp": null),
    ];
    for token in &outlived {
        assert_has!(server.check(token), "too-long-lived", "-ttl");
        assert_eq!(ask!(server, "JWT.ISREVOKED {token}"), "1");
    }
    assert_eq!(ask!(server, "JWT.ISREVOKED {}", token!("iat": 1, "exp": 2)), "0");
    server.ok("CONFIG SET jwt.long-lived allow");
    assert_eq!(outlived.map(|token| server.status(&token)), ["valid"; 4]);
}

#[test]
fn a_revoked_long_lived_token_never_comes_back() {
    let server = Setup::hs256().line("jwt.max-ttl 2").start();
    let token = token!("iat": now(), "exp": now() + DAY);
    assert_eq!(ask!(server, "JWT.REVOKE {token}"), "1");
    eventually("the entry ends", || {
        assert_ne!(server.status(&token), "valid");
        server.keys().is_empty()
    });
    assert_eq!(server.status(&token), "too-long-lived");
}

#[test]
fn no_promise_is_made_that_the_entry_cannot_keep() {
    let server = Setup::hs256().start();
    let year = now() + 365 * DAY;
    let tokens =
        [token!("jti": "a", "iat": null, "exp": year), token!("iat": year - DAY, "exp": year)];
    for (token, cure) in tokens.iter().zip(["JWT.BUMPVER", "JWT.BAN"]) {
        assert_has!(ask!(server, "JWT.REVOKE {token}"), "JWTLIFETIME", "max-ttl", cure);
    }
    assert_eq!(server.ask("DBSIZE"), "0");
    server.ok("CONFIG SET jwt.long-lived allow");
    assert_eq!(ask!(server, "JWT.REVOKE {}", tokens[0]), "1");
    assert_lasts(&server, "jwt-blacklist:a", 30 * DAY);
}

#[test]
fn an_administrator_revokes_by_id() {
    let server = Setup::hs256().line("jwt.leeway 100").start();
    assert_eq!(
        [server.ask("JWT.REVOKEID alice a"), server.ask("JWT.REVOKEID alice a")],
        ["1", "0"]
    );
    assert_lasts(&server, "jwt-blacklist:a", 30 * DAY + 160);
    assert_eq!(server.status(&token!("jti": "a")), "revoked");
    assert_eq!(ask!(server, "JWT.REVOKEID alice b EXAT {}", now() + 500), "1");
    assert_lasts(&server, "jwt-blacklist:b", 600);
    assert_has!(ask!(server, "JWT.REVOKEID alice c EXAT {}", now() - 500), "ERR", "past");
    assert_has!(ask!(server, "JWT.REVOKEID alice c EXAT {}", now() + 31 * DAY), "JWTLIFETIME");
    assert_eq!(server.keys().len(), 2);

    let exp = now() + 500;
    assert_eq!(ask!(server, "JWT.REVOKEID alice d EXAT {exp}.123456"), "1");
    assert_eq!(server.number("EXPIRETIME jwt-blacklist:d"), exp + 101);
    assert_has!(ask!(server, "JWT.REVOKEID alice e EXAT {exp}.soon"), "ERR", "EXAT");
}

#[test]
fn ending_a_session_ends_one_device() {
    let server = Setup::hs256().start();
    let [access, refresh, laptop] = ["phone", "phone", "laptop"].map(|sid| token!("sid": sid));
    assert_has!(ask!(server, "JWT.REVOKE {} SESSION", token!()), "JWTNOSESSION", "session-claim");
    assert_eq!(server.ask("DBSIZE"), "0");
    assert_eq!(ask!(server, "JWT.REVOKE {access} SESSION"), "1");
    assert_eq!(ask!(server, "JWT.REVOKE {access} SESSION"), "0");
    assert_eq!([server.status(&refresh), server.status(&laptop)], ["revoked", "valid"]);
    assert_lasts(&server, "jwt-session:phone", 30 * DAY + 60);
    assert_eq!([(); 2].map(|()| server.ask("JWT.ENDSESSION alice laptop")), ["1", "0"]);
    assert_eq!(ask!(server, "JWT.ISREVOKED {laptop}"), "1");
}

#[test]
fn claim_names_and_the_prefix_are_settings() {
    let names = "id-claim uti subject-claim oid session-claim s version-claim v token-prefix bl_";
    let server = Setup::hs256().load_with(names).start();
    let token = token!("uti": "u", "oid": "o", "s": "phone", "v": 1);
    assert_eq!(server.status(&token), "stale-version");
    server.ask("JWT.SETVER o 1");
    assert_eq!(server.status(&token), "valid");
    ask!(server, "JWT.REVOKE {token} SESSION");
    assert_eq!(server.keys(), ["bl_u", "jwt-session:phone", "jwt-subject:o"]);
}
