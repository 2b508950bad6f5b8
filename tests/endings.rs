//! Tokens and listed sessions end by one rule, so a login's answer and its token's verdict agree.

use testkit::*;

use crate::logout::logout_token;
use crate::sessions::{await_next_second, cause, in_session, listed, log_in, sessions};

/// Signed in the second in which the subject's session was last active.
fn signed_at_login(server: &Server, session: &str) -> String {
    let all = sessions(server, "alice");
    let login = all.iter().find(|listed| listed["session"] == session).unwrap();
    let iat = login["active"].parse::<i64>().unwrap() / 1000;
    token!("sid": session, "iat": iat, "tenant": "acme")
}

#[test]
fn a_session_whose_tokens_are_dead_refuses_no_login() {
    for ending in
        ["SETVER alice 5", "REVOKEALL * CLAIM tenant acme", "REVOKEALL *", "BUMPVER alice"]
    {
        let server = Setup::hs256().start();
        log_in(&server, &["old MAX 1 WHENFULL REJECT"]);
        let old = token!("sid": "old", "tv": 0, "tenant": "acme");
        let login = |session| {
            server.word(&format!("JWT.STARTSESSION alice {session} MAX 1 WHENFULL REJECT"))
        };
        assert_eq!(login("new"), "too-many-sessions");
        server.number(&format!("JWT.{ending}"));
        assert_eq!([login("new"), login("third")], ["started", "too-many-sessions"], "{ending}");
        assert_eq!(listed(&server, "alice"), ["new"]);
        assert_ne!(server.status(&old), "valid");
    }
}

#[test]
fn a_login_right_after_an_ending_gets_a_valid_token_and_revives_none() {
    let ahead = now() + 50;
    for ending in [
        "REVOKEALL *".into(),
        "REVOKEALL * REALM *".into(),
        "REVOKEALL * CLAIM tenant acme".into(),
        format!("REVOKEALL * BEFORE {ahead}"),
        format!("REVOKEALL * CLAIM tenant acme BEFORE {ahead}"),
        "ENDOTHERS alice laptop".into(),
    ] {
        let server = Setup::hs256().start();
        let earlier = token!("sid": "phone", "tenant": "acme");
        let unlisted = token!("sid": "unlisted", "iat": now(), "tenant": "acme");
        server.pipeline([format!("JWT.{ending}"), "JWT.STARTSESSION alice phone".into()]);
        assert_eq!(server.status(&signed_at_login(&server, "phone")), "valid", "{ending}");
        assert_eq!([server.status(&earlier), server.status(&unlisted)], ["revoked"; 2], "{ending}");
    }
}

#[test]
fn a_cutoff_ends_a_login_that_an_earlier_one_with_a_later_before_has_spared() {
    let (server, ahead) = (Setup::hs256().start(), now() + 50);
    assert_eq!(server.number(&format!("JWT.REVOKEALL * BEFORE {ahead}")), ahead);
    log_in(&server, &["phone"]);
    let token = signed_at_login(&server, "phone");
    assert_eq!(server.status(&token), "valid");
    assert!(server.number("JWT.REVOKEALL *") >= ahead);
    assert_eq!(cause(&server, &token), "cutoff");
    assert!(listed(&server, "alice").is_empty());
}

#[test]
fn a_live_session_does_not_restart_while_a_claims_cutoff_covers_now() {
    let server = Setup::hs256().start();
    log_in(&server, &["phone"]);
    server.number(&format!("JWT.REVOKEALL * CLAIM tenant acme BEFORE {}", now() + 59));
    assert_eq!(server.word("JWT.STARTSESSION alice phone"), "revoked");
    assert_eq!(server.status(&in_session("phone")), "valid");
}

#[test]
fn a_restart_with_a_lifetime_that_is_over_ends_the_session() {
    let (server, at) = (Setup::hs256().start(), now_millis() - 60_000);
    ask!(server, "HSET jwt-devices:alice s:phone {at},{at},3600000,0,{at}000,{at}000,1");
    assert_eq!(server.word("JWT.STARTSESSION alice phone LIFETIME 30"), "revoked");
    assert_eq!(cause(&server, &in_session("phone")), "lifetime");
}

#[test]
fn an_expired_token_ends_no_later_login_of_its_session_id() {
    for is_listed in [false, true] {
        let server = Setup::hs256().line("jwt.unique-sessions no").start();
        let expired = token!("sid": "phone", "iat": now() - 900, "exp": now() - 600);
        if is_listed {
            log_in(&server, &["phone"]);
        }
        let later = token!("sid": "phone", "iat": now());
        for expected in ["1", "0", "0"] {
            assert_eq!(ask!(server, "JWT.REVOKE {expired} SESSION"), expected);
            assert_eq!(server.status(&later), "valid");
        }
        assert_eq!(ask!(server, "JWT.REVOKE {later} SESSION"), "1");
        assert_eq!(server.status(&in_session("phone")), "revoked");
    }
}

#[test]
fn a_session_that_ended_under_unique_sessions_never_starts_again() {
    let endings =
        ["ENDSESSION alice phone", "BUMPVER alice", "REVOKEALL *", "ENDOTHERS alice other"];
    let servers = endings.map(|ending| {
        let server = Setup::hs256().start();
        log_in(&server, &["phone"]);
        server.number(&format!("JWT.{ending}"));
        server.ok("CONFIG SET jwt.unique-sessions no");
        server
    });
    await_next_second();
    for (server, ending) in servers.iter().zip(endings) {
        assert_eq!(server.word("JWT.STARTSESSION alice phone"), "revoked", "{ending}");
        assert_eq!(server.status(&token!("sid": "phone", "iat": now())), "revoked", "{ending}");
    }
}

#[test]
fn an_id_does_not_start_again_in_the_second_of_its_end() {
    let server = Setup::hs256().line("jwt.unique-sessions no").start();
    let mut reply = String::new();
    eventually("an end and a login share a second", || {
        let second = now();
        server.delete_all();
        log_in(&server, &["phone"]);
        server.ask("JWT.ENDSESSION alice phone");
        reply = server.word("JWT.STARTSESSION alice phone");
        now() == second
    });
    assert_eq!(reply, "revoked");
    await_next_second();
    log_in(&server, &["phone"]);
}

#[test]
fn a_logout_token_is_acted_on_though_a_revoked_token_had_its_id() {
    let server = Setup::hs256().line("jwt.logout-audience client").start();
    server.pipeline(["JWT.REVOKEID alice shared".into(), "JWT.BUMPVER alice".into()]);
    let logout = logout_token(json!({"jti": "shared", "sid": null}));
    assert_eq!([(); 2].map(|()| ask!(server, "JWT.LOGOUT {logout}")), ["1", "0"]);
    assert_eq!(server.ask("JWT.GETVER alice"), "2");
}

#[test]
fn a_started_sessions_id_and_subject_have_256_bytes_at_most() {
    let (server, longest) = (Setup::hs256().start(), "x".repeat(256));
    for login in [format!("alice {longest}x"), format!("{longest}x phone")] {
        assert_has!(ask!(server, "JWT.STARTSESSION {login}"), "ERR", "256 bytes");
    }
    assert_eq!(server.ask("DBSIZE"), "0");
    assert_eq!(server.word(&format!("JWT.STARTSESSION {longest} {longest}")), "started");
    assert_eq!(ask!(server, "JWT.ENDSESSION alice {longest}x"), "1");
}

#[test]
fn at_the_highest_version_a_ban_holds_and_a_bump_ends_tokens() {
    let (server, highest) = (Setup::hs256().start(), i64::MAX);
    let token = token!("tv": highest);
    assert_eq!(server.number(&format!("JWT.SETVER alice {highest}")), highest);
    assert_eq!(server.status(&token), "valid");
    assert_eq!(server.number("JWT.BUMPVER alice"), highest);
    assert_eq!(server.status(&token), "stale-version");
    assert_eq!(server.number("JWT.BAN alice"), highest);
    let later = token!("tv": highest, "iat": now() + 1);
    assert_eq!(server.status(&later), "banned");
    assert_eq!(server.ask("JWT.UNBAN alice"), "1");
    assert_eq!(server.status(&later), "valid");
}
