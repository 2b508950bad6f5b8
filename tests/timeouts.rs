//! `IDLE` and `LIFETIME`, and what becomes of a list that nobody comes back to.

use testkit::*;

use crate::replication::{catch_up, pair};
use crate::sessions::{await_next_second, cause, in_session, listed, log_in, sessions};

/// `started`, `active` and `ends` of the session that was last active.
fn times(client: &Client) -> [i64; 3] {
    let latest = sessions(client, "alice").remove(0);
    ["started", "active", "ends"].map(|name| latest[name].parse().unwrap())
}

fn await_next_millisecond() {
    let start = now_millis();
    eventually("the clock moves", || now_millis() > start);
}

#[test]
fn activity_puts_off_the_idle_timeout_and_keeps_the_start() {
    let server = Setup::hs256().start();
    log_in(&server, &["phone IDLE 500 INFO Pixel"]);
    let [started, mut last_active, _] = times(&server);
    let consume = format!("JWT.CONSUME {} GRACE 500", in_session("phone"));
    for activity in [&consume, &consume, "JWT.STARTSESSION alice phone"] {
        await_next_millisecond();
        server.ask(activity);
        let [own_start, active, ends] = times(&server);
        assert!(active > last_active, "{activity}");
        assert_eq!([own_start, ends], [started, active + 500_000]);
        last_active = active;
    }
    assert_eq!(sessions(&server, "alice")[0]["info"], "Pixel");
}

#[test]
fn nothing_extends_a_lifetime() {
    let server = Setup::hs256().start();
    log_in(&server, &["phone LIFETIME 500"]);
    let [started, ..] = times(&server);
    await_next_millisecond();
    for options in ["", " LIFETIME 500", " LIFETIME 9000", " IDLE 9000"] {
        log_in(&server, &[&format!("phone{options}")]);
        assert_eq!(server.word(&format!("JWT.CONSUME {}", in_session("phone"))), "valid");
        assert_eq!(times(&server)[2], started + 500_000, "{options}");
    }
}

#[test]
fn a_session_that_has_timed_out_is_revoked_for_good() {
    let (primary, replica) = pair();
    log_in(&primary, &["idle IDLE 1", "lifetime LIFETIME 1", "live"]);
    catch_up(&replica, &primary);
    let tokens = ["idle", "lifetime"].map(|session| token!("sid": session, "iat": now() + 50));
    // No write comes between these checks, so only the clock can end a cached token.
    for server in [&replica, &primary] {
        tokens.iter().for_each(|token| server.await_status(token, "revoked"));
        assert_eq!(listed(server, "alice"), ["live"]);
    }
    for (command, reply) in [
        (format!("CONSUME {}", tokens[0]), "revoked"),
        ("STARTSESSION alice idle IDLE 500".into(), "revoked"),
        ("ENDSESSION alice idle OWNED".into(), "0"),
        // This one takes them off the list.
        ("STARTSESSION alice new MAX 2 WHENFULL REJECT".into(), "started"),
        ("STARTSESSION alice lifetime".into(), "revoked"),
        ("ENDOTHERS alice idle".into(), "2"),
    ] {
        assert_eq!(primary.word(&format!("JWT.{command}")), reply, "{command}");
        assert_eq!(tokens.each_ref().map(|token| cause(&primary, token)), ["idle", "lifetime"]);
    }
    assert_eq!(primary.ask("HKEYS jwt-devices:alice"), "others");
}

#[test]
fn idle_defaults_to_max_ttl_and_a_higher_one_revives_nothing() {
    let server = Setup::hs256().line("jwt.max-ttl 1").start();
    let ahead = token!("sid": "phone", "iat": now() + 50);
    log_in(&server, &["phone"]);
    server.await_status(&ahead, "revoked");
    server.ok("CONFIG SET jwt.max-ttl 9000");
    assert_eq!(cause(&server, &ahead), "idle");
}

#[test]
fn where_ids_are_reused_a_new_start_revives_no_token_of_a_timed_out_session() {
    let server = Setup::hs256().line("jwt.unique-sessions no").start();
    log_in(&server, &["a IDLE 1", "b IDLE 1"]);
    let earlier = token!("sid": "a", "iat": now());
    server.await_status(&in_session("b"), "revoked");
    // An issuer whose clock is ahead has gone on signing for `b`, and that is revoked outright.
    let [revoked, sibling] = [now() + 59; 2].map(|iat| token!("sid": "b", "iat": iat));
    assert_eq!(ask!(server, "JWT.REVOKE {revoked} SESSION"), "1");

    await_next_second();
    log_in(&server, &["a"]);
    // A token that `b` got now would be older than the one that ended it.
    assert_eq!(server.word("JWT.STARTSESSION alice b"), "revoked");
    assert_eq!([server.status(&earlier), server.status(&sibling)], ["revoked"; 2]);
    assert_eq!(server.status(&token!("sid": "a", "iat": now())), "valid");
}

#[test]
fn all_goes_away_once_no_token_of_the_subject_can_be_alive() {
    let server = Setup::hs256().load_with("max-ttl 1000 leeway 10 audit-retention 500").start();
    log_in(&server, &["replaced", "other MAX 1", "phone IDLE 2000 INFO Pixel"]);
    let [.., ends] = times(&server);
    server.ask("JWT.ENDOTHERS alice phone");
    let expiry = |key: &str| server.number(&format!("PEXPIRETIME {key}"));
    // The last token may be signed as the session ends, by a clock that is a minute ahead.
    let last_token_ends = ends + (1000 + 10 + 60) * 1000;
    assert_eq!(expiry("jwt-devices:alice"), last_token_ends);
    let keys = server.keys();
    assert_eq!(keys.len(), 5);
    for key in keys {
        assert!((now_millis()..=last_token_ends).contains(&expiry(&key)), "{key}");
    }
}
