//! Versions and bans.

use testkit::*;

#[test]
fn a_version_claim_must_equal_the_version() {
    let server = Setup::hs256().start();
    let statuses = || [0, 1, 2].map(|version| server.status(&token!("tv": version)));
    assert_eq!(server.ask("JWT.GETVER alice"), "0");
    assert_eq!(statuses(), ["valid", "stale-version", "stale-version"]);
    assert_eq!([server.ask("JWT.BUMPVER alice"), server.ask("JWT.GETVER alice")], ["1", "1"]);
    assert_eq!(statuses(), ["stale-version", "valid", "stale-version"]);
    for version in [json!("1"), json!(1.0)] {
        assert_eq!(server.status(&token!("tv": version)), "valid");
    }
    for version in [json!("one"), json!(1.5), json!([1]), json!(true)] {
        assert_eq!(server.status(&token!("tv": version)), "stale-version");
    }
    assert_eq!(server.status(&token!("sub": "bob", "tv": 0)), "valid");
    assert_eq!(server.ask("TTL jwt-subject:alice"), "-1");
}

#[test]
fn a_bump_revives_no_token_whose_version_was_ahead() {
    let (server, ahead) = (Setup::hs256().start(), token!("tv": 1, "iat": now() - 120));
    server.ask("JWT.BUMPVER alice");
    assert_eq!(server.status(&ahead), "stale-version");
}

#[test]
fn without_a_version_claim_the_cutoff_decides() {
    let (server, before) = (Setup::hs256().start(), now_millis());
    server.ask("JWT.BUMPVER alice");
    let cutoff = server.number("HGET jwt-subject:alice cutoff");
    assert!((before..=now_millis()).contains(&cutoff));
    let second = cutoff / 1000;
    assert_eq!(server.status(&token!("iat": second - 1)), "stale-version");
    assert_has!(server.check(&token!("iat": second)), "stale-version", "same second", "GETVER");
    assert_has!(server.check(&token!("iat": null)), "stale-version", "no iat", "GETVER");
    assert_eq!(server.status(&token!("iat": second + 1)), "valid");
}

#[test]
fn an_import_never_lowers_the_version_and_sets_no_cutoff() {
    let server = Setup::hs256().start();
    assert_eq!([5, 3].map(|version| ask!(server, "JWT.SETVER alice {version}")), ["5", "5"]);
    assert_eq!(server.ask("HGETALL jwt-subject:alice"), "version 5");
    assert_eq!(server.status(&token!("tv": 5, "iat": now() - 3000)), "valid");
    assert_eq!(server.status(&token!()), "valid");
    assert_eq!(server.ask("JWT.BUMPVER alice"), "6");
}

#[test]
fn a_ban_refuses_new_tokens_and_old_ones_stay_dead() {
    let (server, old, new) = (Setup::hs256().start(), token!("tv": 0), token!("tv": 1));
    assert_eq!(
        ["ISBANNED", "UNBAN", "BAN"].map(|name| ask!(server, "JWT.{name} alice")),
        ["0", "0", "1"]
    );
    assert_eq!([server.status(&old), server.status(&new)], ["banned"; 2]);
    assert_eq!(ask!(server, "JWT.ISREVOKED {new}"), "1");
    assert_eq!(
        ["ISBANNED", "UNBAN", "ISBANNED"].map(|name| ask!(server, "JWT.{name} alice")),
        ["1", "1", "0"]
    );
    assert_eq!([server.status(&old), server.status(&new)], ["stale-version", "valid"]);
}

#[test]
fn a_ban_ends_by_itself_and_is_never_shortened() {
    let server = Setup::hs256().start();
    let until = || server.number("HGET jwt-subject:bob banned-until");
    server.ask("JWT.BAN bob EX 1000");
    let first = until();
    assert!((first - now_millis() - 1_000_000).abs() < 20_000);
    assert_eq!((server.ask("JWT.BAN bob EX 1"), until()), ("2".into(), first));
    server.ask("JWT.BAN bob");
    server.ask("JWT.BAN bob EX 5000");
    assert_eq!(until(), -1);

    server.ask("JWT.BAN alice EX 1");
    eventually("the ban ends", || server.status(&token!("tv": 1)) == "valid");
}

#[test]
fn a_record_that_cannot_be_read_is_never_valid() {
    let (server, token) = (Setup::hs256().start(), token!());
    for (damage, code) in [
        ("SET jwt-subject:alice 3", "WRONGTYPE"),
        ("XADD jwt-subject:alice * version 0", "WRONGTYPE"),
        ("HSET jwt-subject:alice version x", "JWTDAMAGED"),
        ("HSET jwt-subject:alice version -1", "JWTDAMAGED"),
        ("HSET jwt-subject:alice cutoff 1.5", "JWTDAMAGED"),
        ("HSET jwt-subject:alice banned-until never", "JWTDAMAGED"),
    ] {
        server.delete_all();
        server.ask(damage);
        let stored = server.ask("DEBUG DIGEST");
        for command in ["CHECK", "ISREVOKED", "CONSUME"] {
            assert_has!(ask!(server, "JWT.{command} {token}"), code, "jwt-subject:alice");
        }
        for command in ["GETVER", "BUMPVER", "BAN", "UNBAN", "ISBANNED"] {
            assert_has!(ask!(server, "JWT.{command} alice"), code);
        }
        assert_eq!(server.ask("DEBUG DIGEST"), stored);
    }
}

#[test]
fn the_first_token_without_a_subject_logs_a_warning() {
    let server = Setup::hs256().start();
    assert_eq!([(); 2].map(|()| server.status(&token!("sub": null))), ["valid"; 2]);
    assert_eq!(server.log().matches("subject-claim").count(), 1);
}

#[test]
fn a_write_removes_an_expiry_from_the_record() {
    let server = Setup::hs256().start();
    server.ask("JWT.BUMPVER alice");
    for write in
        ["BUMPVER alice", "BAN alice EX 5000", "BAN alice", "UNBAN alice", "SETVER alice 9"]
    {
        assert_eq!(server.ask("EXPIRE jwt-subject:alice 1000"), "1");
        ask!(server, "JWT.{write}");
        assert_eq!(server.ask("TTL jwt-subject:alice"), "-1", "{write}");
    }
}

#[test]
fn a_record_that_may_have_been_evicted_gives_no_answer() {
    let server = Setup::hs256().start();
    let answers = || ["ISBANNED", "GETVER"].map(|name| server.word(&format!("JWT.{name} alice")));
    server.ok("CONFIG SET maxmemory-policy allkeys-lru");
    assert_eq!(answers(), ["0"; 2]);
    server.ok("CONFIG SET maxmemory 1gb");
    assert_eq!(answers(), ["JWTUNAVAILABLE"; 2]);
    server.ok("CONFIG SET jwt.allow-eviction yes");
    assert_eq!(answers(), ["0"; 2]);
}
