//! `JWT.FORGET`.

use testkit::*;

use crate::audit::{audited, column, history, stream};
use crate::cutoffs::with_shop;
use crate::sessions::{in_session, listed, log_in};

const RECORD_ENDS: &str = "PEXPIRETIME jwt-subject:alice";

#[test]
fn it_ends_all_tokens_and_erases_history_and_sessions() {
    let server = audited(with_shop()).start();
    let tokens = [in_session("phone"), token!("tv": 0), token!("iat": now())];
    log_in(&server, &["phone INFO Pixel", "phone REALM shop"]);
    assert!(tokens.iter().all(|token| server.status(token) == "valid"));
    assert_eq!(server.ask("JWT.FORGET alice BY privacy REASON request"), "1");
    assert_eq!(tokens.map(|token| server.status(&token)), ["stale-version"; 3]);
    assert_eq!(
        server.keys(),
        [
            "jwt-audit",
            "jwt-devices/shop:alice",
            "jwt-history/shop:alice",
            "jwt-session:phone",
            "jwt-subject:alice"
        ]
    );
    assert!(history(&server, "alice").is_empty() && listed(&server, "alice").is_empty());

    let records = stream(&server, "jwt-audit");
    assert_eq!(column(&records, "event"), ["start-session", "start-session", "forget"]);
    assert_eq!([&records[2]["by"], &records[2]["reason"]], ["privacy", "request"]);
    assert!(!server.ask("XRANGE jwt-audit - +").contains("Pixel"));
}

#[test]
fn it_bumps_and_announces_though_nothing_was_stored() {
    let (server, token) = (audited(Setup::hs256()).start(), token!());
    let subscriber = server.subscribe();
    assert_eq!(server.ask("JWT.FORGET alice"), "0");
    assert_eq!(server.status(&token), "stale-version");
    let event = subscriber.event();
    assert_eq!([&event["event"], &event["subject"]], ["forget", "alice"]);
    assert_eq!(event["version"], 1);
    assert_eq!(server.keys(), ["jwt-subject:alice"]);
}

#[test]
fn the_rest_expires_when_an_ended_session_would() {
    let server = Setup::hs256().load_with("max-ttl 1000 leeway 10").start();
    server.ask("JWT.BUMPVER alice");
    log_in(&server, &["phone IDLE 9000"]);
    server.pipeline(["JWT.ENDSESSION bob before", "JWT.FORGET alice"].map(Into::into));
    server.ask("JWT.ENDSESSION bob after");
    let ends = |key: &str| server.number(&format!("PEXPIRETIME {key}"));
    for key in server.keys() {
        assert!((ends("jwt-session:before")..=ends("jwt-session:after")).contains(&ends(&key)));
    }
}

#[test]
fn the_record_stays_under_a_ban_or_long_lived_allow() {
    for (reason, status) in
        [("JWT.BAN alice", "banned"), ("CONFIG SET jwt.long-lived allow", "stale-version")]
    {
        let server = Setup::hs256().start();
        server.pipeline(["JWT.FORGET alice", reason, "JWT.FORGET alice"].map(Into::into));
        assert_eq!([server.ask(RECORD_ENDS), server.status(&token!())], ["-1", status]);
    }
}

#[test]
fn a_later_write_keeps_the_record() {
    let server = Setup::hs256().start();
    let fresh = token!("iat": now() + 50);
    for commands in [
        "BUMPVER alice".into(),
        "BAN alice EX 1".into(),
        "SETVER alice 9".into(),
        "STARTSESSION alice phone".into(),
        format!("CONSUME {fresh};CONSUME {fresh} ONREUSE SUBJECT"),
    ] {
        server.delete_all();
        server.ask("JWT.FORGET alice");
        assert!(server.number(RECORD_ENDS) > now_millis());
        server.pipeline(commands.split(';').map(|command| format!("JWT.{command}")));
        assert_eq!(server.ask(RECORD_ENDS), "-1", "{commands}");
    }
}

#[test]
fn it_revives_nothing_that_the_list_had_ended() {
    let server = Setup::hs256().start();
    let tokens = [in_session("unlisted"), token!("sid": "listed", "tv": 1, "iat": now() + 50)];
    log_in(&server, &["listed"]);
    server.pipeline(["JWT.ENDOTHERS alice phone", "JWT.FORGET alice"].map(Into::into));
    assert_eq!(tokens.map(|token| server.status(&token)), ["stale-version", "revoked"]);
}

#[test]
fn it_works_in_a_script_and_over_maxmemory() {
    let server = audited(Setup::hs256()).start();
    server.pipeline(["alice", "bob"].map(|who| format!("JWT.STARTSESSION {who} {who} INFO Pixel")));
    assert_eq!(server.call(&["EVAL", "return redis.call('JWT.FORGET', 'bob')", "0"]), "1");
    server.ok("CONFIG SET maxmemory 1");
    assert_eq!(server.ask("JWT.FORGET alice"), "1");
    assert_eq!(server.ask("KEYS jwt-[dh]*"), "");
}
