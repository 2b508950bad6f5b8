//! Sessions whose id comes back, and what a thief can keep after a replay.

use std::thread::sleep;
use std::time::Duration;

use testkit::*;

#[test]
fn a_new_login_with_the_id_of_an_ended_session_is_valid() {
    let (server, start) = (Setup::hs256().start(), now());
    assert_eq!(server.ask("JWT.ENDSESSION alice phone"), "1");
    let soon = now() + 1;
    for (auth_time, status) in [
        (json!(null), "revoked"),
        (json!(start - 60), "revoked"),
        (json!(start), "revoked"),
        (json!(start * 1000), "revoked"),
        (json!(soon + 900), "revoked"),
        (json!(soon), "valid"),
    ] {
        let token = token!("sid": "phone", "iat": soon, "auth_time": auth_time);
        assert_eq!(server.status(&token), status, "{auth_time}");
    }

    let [old, new] =
        [start - 60, soon].map(|at| token!("sid": "phone", "iat": at, "auth_time": at));
    eventually("the new login is past", || now() > soon);
    server.number(&format!("JWT.REVOKE {old} SESSION"));
    assert_eq!(server.status(&new), "valid", "a dead token ends no later login");
    server.number("JWT.ENDSESSION alice phone");
    assert_eq!(server.status(&new), "revoked");
}

#[test]
fn a_token_that_was_revoked_alone_or_lost_ends_no_later_login() {
    let login = |at| token!("sid": "phone", "iat": at, "auth_time": at);
    for is_lost in [false, true] {
        let (server, old) = (Setup::hs256().start(), login(now() - 60));
        assert_eq!(ask!(server, "JWT.REVOKE {old}"), "1");
        if is_lost {
            server.ok("FLUSHDB");
        }
        let soon = now() + 1;
        eventually("the new login is past", || now() >= soon);
        for along in ["SESSION SOFAR", "SESSION"] {
            server.number(&format!("JWT.REVOKE {old} {along}"));
            assert_eq!(server.status(&login(soon)), "valid", "{along}");
        }
        assert_eq!(server.status(&token!("sid": "phone", "iat": soon)), "revoked");
    }
}

#[test]
fn a_reuse_without_a_session_ends_the_subjects_tokens_without_one() {
    for (option, thiefs) in [("GRACE 0", "revoked"), ("ONREUSE NONE", "valid")] {
        let (server, stolen) = (Setup::hs256().start(), token!());
        let consume = || server.word(&format!("JWT.CONSUME {stolen} {option}"));
        assert_eq!([consume(), consume()], ["valid", "reused"]);
        assert_eq!(server.status(&token!()), thiefs);
        for spared in [token!("sid": "phone"), token!("sub": "bob"), token!("iat": now() + 2)] {
            assert_eq!(server.status(&spared), "valid");
        }
    }
}

#[test]
fn a_replay_inside_the_grace_cannot_fork_a_listed_session() {
    let server = Setup::hs256().start();
    let consume = |token: &str, grace| server.word(&format!("JWT.CONSUME {token} GRACE {grace}"));
    let issued = |age| token!("sid": "phone", "iat": now() - age);
    assert_eq!(server.word("JWT.STARTSESSION alice phone"), "started");
    let [ours, thiefs] = [issued(100), issued(100)];
    assert_eq!(consume(&issued(200), 0), "valid", "a one-time token is no rotation");
    assert_eq!([consume(&ours, 30), consume(&ours, 30)], ["valid"; 2]);
    assert_eq!(consume(&issued(20), 30), "valid", "another tab's token");
    assert_eq!(consume(&issued(200), 0), "valid");
    assert_has!(ask!(server, "JWT.CONSUME {thiefs} GRACE 30"), "reused", "its session is ended");
    assert_eq!(server.status(&issued(0)), "revoked");

    let unlisted = || token!("sid": "laptop", "iat": now() - 100);
    assert_eq!([consume(&unlisted(), 30), consume(&unlisted(), 30)], ["valid"; 2]);
}

#[test]
fn so_far_ends_a_sessions_tokens_and_no_later_ones() {
    for is_listed in [false, true] {
        let (server, sent) = (Setup::hs256().start(), token!("sid": "shared"));
        if is_listed {
            assert_eq!(server.word("JWT.STARTSESSION alice shared"), "started");
        }
        assert_eq!(ask!(server, "JWT.REVOKE {sent} SESSION SOFAR"), "1");
        assert_eq!(server.status(&token!("sid": "shared")), "revoked");
        assert_eq!(server.ask("JWT.SESSIONS alice"), "");
        sleep(Duration::from_millis(1100));
        let later = token!("sid": "shared", "iat": now());
        assert_eq!(ask!(server, "JWT.REVOKE {sent} SESSION SOFAR"), "0");
        assert_eq!(server.status(&later), "valid");
        assert_eq!(server.word("JWT.STARTSESSION alice shared"), "started");
    }
}

#[test]
fn so_far_with_an_expired_token_ends_those_issued_up_to_its_expiry() {
    let server = Setup::hs256().start();
    let expired = token!("sid": "shared", "iat": now() - 900, "exp": now() - 600);
    assert_has!(ask!(server, "JWT.REVOKE {expired} SOFAR"), "ERR", "SESSION");
    assert_eq!(ask!(server, "JWT.REVOKE {expired} SESSION SOFAR"), "1");
    let status = |age| server.status(&token!("sid": "shared", "iat": now() - age));
    assert_eq!([700, 500].map(status), ["revoked", "valid"]);
}
