//! An ending by time covers an issuer whose clock is ahead, and costs one in step nothing.

use testkit::*;

use crate::logout::logout_token;

#[test]
fn each_ending_by_time_adds_the_lead_that_tokens_have_shown() {
    for (ending, session) in [
        ("BUMPVER alice".into(), Some("phone")),
        ("FORGET alice".into(), Some("phone")),
        ("REVOKEALL *".into(), Some("phone")),
        ("REVOKEALL * REALM *".into(), Some("phone")),
        ("REVOKEALL * CLAIM sub alice".into(), Some("phone")),
        ("ENDOTHERS alice laptop".into(), Some("phone")),
        ("ENDSESSION alice phone".into(), Some("phone")),
        (format!("REVOKE {} SESSION SOFAR", token!("sid": "phone")), Some("phone")),
        (format!("LOGOUT {}", logout_token(json!({}))), None),
    ] {
        for has_seen_lead in [true, false] {
            let setup = Setup::hs256().line("jwt.logout-audience client\njwt.unique-sessions no");
            let (server, start) = (setup.start(), now());
            let ahead = |lead| token!("iat": start + lead, "sid": session);
            assert_eq!(server.status(&ahead(3600)), "not-yet-valid");
            assert_eq!(server.status(&ahead(if has_seen_lead { 30 } else { 0 })), "valid");
            server.number(&format!("JWT.{ending}"));
            assert_eq!(server.status(&ahead(30)) == "valid", !has_seen_lead, "{ending}");
            assert_eq!(server.status(&ahead(55)), "valid", "{ending}");
        }
    }
}

#[test]
fn a_lead_neither_moves_the_reply_nor_refuses_a_started_session() {
    let server = Setup::hs256().start();
    assert_eq!(server.status(&token!("iat": now() + 30)), "valid");
    let before = now();
    assert_eq!(server.number(&format!("JWT.REVOKEALL * BEFORE {before}")), before);
    assert_eq!(server.ask("JWT.BUMPVER alice"), "1");
    assert_eq!(server.word("JWT.STARTSESSION alice phone"), "started");
    for lead in [0, 30] {
        assert_eq!(server.status(&token!("iat": now() + lead, "sid": "phone", "tv": 1)), "valid");
    }
}

#[test]
fn a_token_that_an_ending_with_a_lead_has_killed_ends_no_later_login() {
    // Only a version tells a token that is dated after the login from that login's own.
    for (ending, lead) in [
        ("BUMPVER alice", 20),
        ("BUMPVER alice", -10),
        ("REVOKEALL *", -10),
        ("REVOKEALL * CLAIM sub alice", -10),
        ("ENDOTHERS alice laptop", -10),
    ] {
        for along in ["SESSION", "SESSION SOFAR"] {
            let server = Setup::hs256().line("jwt.unique-sessions no").start();
            let dead = token!("iat": now() + lead, "sid": "phone", "tv": 0);
            assert_eq!(server.status(&token!("iat": now() + 30)), "valid");
            server.number(&format!("JWT.{ending}"));
            assert_eq!(server.word("JWT.STARTSESSION alice phone"), "started");
            let version = server.number("JWT.GETVER alice");
            let later = token!("iat": now(), "sid": "phone", "tv": version);
            server.number(&format!("JWT.REVOKE {dead} {along}"));
            assert_eq!(server.status(&later), "valid", "{ending}, {along}");
            assert_has!(server.ask("JWT.SESSIONS alice"), "phone");
        }
    }
}

#[test]
fn a_loss_reaches_as_far_ahead_as_the_endings_that_it_took() {
    let crash: fn(&mut Server) = Server::restart;
    for lose in [crash, |server| server.ok("FLUSHDB"), |server| server.ok("FLUSHALL")] {
        for has_ended_with_lead in [true, false] {
            let (mut server, start) = (Setup::hs256().start(), now());
            let (ahead, revoked) = (token!("iat": start + 50), token!("iat": start + 40));
            assert_eq!(server.ask("JWT.BUMPVER bob"), "1");
            assert_eq!(server.status(&ahead), "valid");
            if has_ended_with_lead {
                assert_eq!(ask!(server, "JWT.REVOKE {revoked}"), "1");
            }
            lose(&mut server);
            assert_eq!(server.status(&revoked) == "valid", !has_ended_with_lead);
            assert_eq!(server.status(&token!("iat": now() + 50)), "valid");
            assert_eq!(server.word("JWT.STARTSESSION alice phone"), "started");
            assert_eq!(server.status(&token!("iat": now(), "sid": "phone")), "valid");
            assert_eq!(server.ask("JWT.ADOPT *"), "1");
            assert_eq!(server.status(&revoked), "valid");
        }
    }
}

#[test]
fn a_loss_that_reaches_ahead_hides_no_later_one() {
    let mut server = Setup::hs256().start();
    assert_eq!(ask!(server, "JWT.REVOKE {}", token!("iat": now() + 50)), "1");
    server.restart();
    assert_eq!(server.word("JWT.STARTSESSION alice phone"), "started");
    let iat = now();
    let token = token!("iat": iat, "sid": "phone");
    assert_eq!(server.status(&token), "valid");
    server.ok("SAVE");
    assert_eq!(ask!(server, "JWT.REVOKE {token}"), "1");
    eventually("its second is past", || now() > iat);
    server.restart();
    assert_eq!(server.status(&token), "revoked");
}
