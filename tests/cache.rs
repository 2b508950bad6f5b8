//! The cache of verified tokens saves work, and changes no answer.

use testkit::*;

#[test]
fn a_hit_still_judges_time_and_revocations() {
    let server = Setup::hs256().start();
    server.await_scan();
    let (revoked, bumped) = (token!(), token!("sub": "bob"));
    for token in [&revoked, &bumped, &revoked, &bumped] {
        assert_eq!(server.status(token), "valid");
    }
    assert_eq!((server.count("jwt_cache_hits"), server.count("jwt_cache_misses")), (2, 2));
    ask!(server, "JWT.REVOKE {revoked}");
    server.ask("JWT.BUMPVER bob");
    assert_eq!([server.status(&revoked), server.status(&bumped)], ["revoked", "stale-version"]);

    let brief = token!("exp": now() + 2);
    eventually("the token expires", || server.status(&brief) == "expired");
    assert_eq!(server.count("jwt_cache_misses"), 3);
}

#[test]
fn a_hit_outlives_no_key_and_no_setting() {
    let (old, new) = (Signer::new("ES256"), Signer::new("ES256"));
    let server = Setup::trusting(&old).start();
    let token = old.token(json!({"uid": "u1"}));
    server.ask("JWT.BAN u1");
    for (setting, value, usual, expected) in [
        ("issuer", "other", "", "wrong-issuer"),
        ("algorithms", "RS256", "", "unknown-key"),
        ("subject-claim", "uid", "sub", "banned"),
        ("max-token-size", "10", "64kb", "malformed"),
        ("max-ttl", "1", "2592000", "too-long-lived"),
    ] {
        assert_eq!(server.status(&token), "valid");
        server.ok(&format!("CONFIG SET jwt.{setting} {value}"));
        assert_eq!(server.status(&token), expected);
        server.ok(&format!("CONFIG SET jwt.{setting} {usual}"));
        assert_eq!(server.number("JWT.ADOPT *") == 1, setting == "subject-claim");
    }
    assert_eq!(server.status(&token), "valid");
    server.write("keys", new.key_file());
    server.ok("JWT.RELOAD");
    assert_eq!(server.status(&token), "bad-signature");
}

#[test]
fn forged_tokens_neither_hit_nor_enter() {
    let (server, genuine) = (Setup::hs256().start(), token!());
    assert_eq!(server.status(&genuine), "valid");
    let bytes = server.count("jwt_cache_bytes");
    for _ in 0..100 {
        assert_eq!(server.status(&forged(&genuine)), "bad-signature");
    }
    assert_eq!((server.count("jwt_cache_bytes"), server.count("jwt_cache_hits")), (bytes, 0));
}

#[test]
fn hot_tokens_survive_a_stream_of_one_off_tokens() {
    let server = Setup::hs256().line("jwt.cache-size 1mb").start();
    let hot: Vec<_> = (0..200).map(|_| format!("JWT.CHECK {}", token!())).collect();
    server.pipeline([&hot[..]; 3].concat());
    server.pipeline((0..20_000).map(|_| format!("JWT.CHECK {}", token!())));
    let hits = server.count("jwt_cache_hits");
    server.pipeline(hot);
    assert_eq!(server.count("jwt_cache_hits") - hits, 200);
    assert!(server.count("jwt_cache_bytes") <= 1 << 20);
}

#[test]
fn size_zero_turns_it_off() {
    let (server, token) = (Setup::hs256().line("jwt.cache-size 0").start(), token!());
    assert_eq!([server.status(&token), server.status(&token)], ["valid"; 2]);
    assert_eq!((server.count("jwt_cache_hits"), server.count("jwt_cache_bytes")), (0, 0));
}
