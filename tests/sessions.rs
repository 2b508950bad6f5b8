//! A subject's list of sessions: starting, limiting, showing and ending them.

use std::collections::BTreeMap;
use std::sync::Barrier;
use std::thread;

use testkit::*;

use crate::cutoffs::with_shop;
use crate::explain::explain;
use crate::logout::logout_token;
use crate::persistence::durable;
use crate::replication::{catch_up, pair};

/// Issued before anything that the test does, however long that takes.
pub fn in_session(session: &str) -> String {
    token!("sid": session, "iat": now() - 600)
}

/// What `WITHCAUSE` adds to a check.
pub fn cause(client: &Client, token: &str) -> String {
    shown(&client.value(&format!("JWT.CHECK {token} WITHCAUSE")).into_sequence().unwrap()[2])
}

pub fn sessions(client: &Client, subject: &str) -> Vec<BTreeMap<String, String>> {
    let as_text = |map| pairs(map).into_iter().map(|(name, own)| (name, shown(&own))).collect();
    let reply = client.value(&format!("JWT.SESSIONS {subject}")).into_sequence().unwrap();
    reply.iter().map(as_text).collect()
}

pub fn listed(client: &Client, subject: &str) -> Vec<String> {
    sessions(client, subject).into_iter().map(|own| own["session"].clone()).collect()
}

/// Starts each of these sessions of `alice`, which may be followed by options.
#[track_caller]
pub fn log_in(client: &Client, logins: &[&str]) {
    for login in logins {
        assert_eq!(client.word(&format!("JWT.STARTSESSION alice {login}")), "started", "{login}");
    }
}

/// An id starts again no sooner than in the second after its end.
pub fn await_next_second() {
    let second = now();
    eventually("the next second", || now() > second);
}

/// The reply to a command that must not write.
#[track_caller]
fn without_a_write(client: &Client, command: &str) -> String {
    let changes = client.count("rdb_changes_since_last_save");
    let reply = client.ask(command);
    assert_eq!(client.count("rdb_changes_since_last_save"), changes, "{command}");
    reply
}

#[test]
fn a_login_is_listed_and_told_its_version() {
    let (server, earliest) = (Setup::hs256().start(), now_millis());
    server.ask("JWT.SETVER alice 7");
    let login = ["JWT.STARTSESSION", "alice", "phone", "VERSION", "7", "INFO", "Pixel, \0 Köln"];
    assert_eq!(server.call(&login), "started 7 ");
    log_in(&server, &["laptop"]);
    assert_eq!(server.status(&token!("sid": "phone", "tv": 7)), "valid");
    for client in [server.connect(), server.connect_resp3()] {
        let [laptop, phone] = &sessions(&client, "alice")[..] else { panic!("two sessions") };
        assert!(phone.keys().eq(["active", "ends", "info", "session", "started"]));
        assert_eq!([&phone["session"], &phone["info"]], ["phone", "Pixel, \0 Köln"]);
        assert_eq!([&laptop["info"], &laptop["ends"]], ["nil"; 2]);
        assert_eq!(phone["started"], phone["active"]);
        assert!((earliest..=now_millis()).contains(&phone["started"].parse().unwrap()));
    }
    assert!(listed(&server, "bob").is_empty());
}

#[test]
fn a_refused_login_says_why_and_writes_nothing() {
    let server = Setup::hs256().line("jwt.audit-retention 1000").start();
    log_in(&server, &["phone", "ended"]);
    for command in ["BAN bob", "ENDSESSION alice ended", "ENDSESSION alice unlisted"] {
        assert_eq!(ask!(server, "JWT.{command}"), "1");
    }
    for (login, expected) in [
        ("bob new VERSION 0", "banned 1 "),
        ("alice new VERSION 1", "stale-version 0 "),
        ("alice phone VERSION 1", "stale-version 0 "),
        ("alice ended", "revoked 0 "),
        ("alice unlisted MAX 1", "revoked 0 "),
        ("alice new MAX 1 WHENFULL REJECT", "too-many-sessions 0 "),
    ] {
        assert_eq!(without_a_write(&server, &format!("JWT.STARTSESSION {login}")), expected);
    }
    let long = format!("INFO {}", "x".repeat(1025));
    for option in ["MAX 0", "MAX 1001", "IDLE 0", "LIFETIME -1", "WHENFULL x", "REALM *", &long] {
        let login = format!("JWT.STARTSESSION alice new {option}");
        assert!(without_a_write(&server, &login).starts_with("ERR"), "{option}");
    }
    log_in(&server, &["phone MAX 1 WHENFULL REJECT", &format!("new {}", &long[..1029])]);
}

#[test]
fn at_max_the_least_recently_active_are_replaced() {
    let server = Setup::hs256().start();
    log_in(&server, &["a", "b", "c", "d", "a"]);
    assert_eq!(server.word(&format!("JWT.CONSUME {}", in_session("b"))), "valid");
    // None of these is activity.
    assert_eq!(server.status(&in_session("c")), "valid");
    assert_eq!(server.word(&format!("JWT.CONSUME {} SCOPE x", in_session("c"))), "forbidden");
    assert_eq!(listed(&server, "alice"), ["b", "a", "d", "c"]);

    assert_eq!(server.ask("JWT.STARTSESSION alice e MAX 3"), "started 0 c d");
    assert_eq!(listed(&server, "alice"), ["e", "b", "a"]);
    assert_eq!(cause(&server, &token!("sid": "c", "iat": now() + 50)), "replaced");
    assert_eq!(server.status(&in_session("a")), "valid");
}

#[test]
fn fifty_racing_logins_never_leave_more_than_max() {
    for when_full in ["REPLACE", "REJECT"] {
        let (server, barrier) = (Setup::hs256().start(), &Barrier::new(50));
        let replies: Vec<_> = thread::scope(|scope| {
            let race = |n| {
                let client = server.connect();
                scope.spawn(move || {
                    barrier.wait();
                    let reply =
                        ask!(client, "JWT.STARTSESSION alice {n} MAX 3 WHENFULL {when_full}");
                    assert!(listed(&client, "alice").len() <= 3);
                    reply
                })
            };
            let racers: Vec<_> = (0..50).map(race).collect();
            racers.into_iter().map(|racer| racer.join().unwrap()).collect()
        });
        let started: Vec<_> = (0..50).filter(|&n| replies[n].starts_with("started")).collect();
        assert_eq!(started.len(), if when_full == "REPLACE" { 50 } else { 3 });
        let live = listed(&server, "alice");
        assert_eq!(live.len(), 3);
        for session in started.iter().map(usize::to_string) {
            let names_it = |reply: &&String| reply.split(' ').skip(2).any(|own| own == session);
            let expected = if live.contains(&session) { (0, "nil") } else { (1, "replaced") };
            let times_replaced = replies.iter().filter(names_it).count();
            assert_eq!((times_replaced, &*cause(&server, &in_session(&session))), expected);
        }
    }
}

#[test]
fn a_list_is_bounded_and_each_ended_session_costs_one_entry() {
    for (option, max) in [(" MAX 3", 3), ("", 1000)] {
        let server = Setup::hs256().start();
        server.pipeline((0..1020).map(|n| format!("JWT.STARTSESSION alice {n} INFO x{option}")));
        assert_eq!(listed(&server, "alice").len(), max);
        assert_eq!(server.number("HLEN jwt-devices:alice"), 2 * max as i64);
        let mut expected: Vec<_> = (0..1020 - max).map(|n| format!("jwt-session:{n}")).collect();
        expected.push("jwt-devices:alice".into());
        expected.sort();
        assert_eq!(server.keys(), expected);
        assert_has!(server.info("db0"), format!(",expires={},", expected.len()));
    }
}

#[test]
fn owned_ends_only_a_session_on_the_subjects_list() {
    let server = Setup::hs256().start();
    log_in(&server, &["phone", "laptop"]);
    for other in ["bob phone", "alice unlisted"] {
        assert_eq!(without_a_write(&server, &format!("JWT.ENDSESSION {other} OWNED")), "0");
    }
    assert_eq!(["phone", "unlisted"].map(|own| server.status(&in_session(own))), ["valid"; 2]);
    assert_eq!(server.ask("JWT.ENDSESSION alice phone OWNED"), "1");
    assert_eq!(without_a_write(&server, "JWT.ENDSESSION alice phone OWNED"), "0");
    assert_eq!(cause(&server, &in_session("phone")), "session");
    assert_eq!(listed(&server, "alice"), ["laptop"]);
}

#[test]
fn however_a_session_leaves_the_list_none_of_its_tokens_is_valid() {
    for unique in ["yes", "no"] {
        let settings = format!("issuer op logout-audience client unique-sessions {unique}");
        let server = Setup::hs256().load_with(&settings).start();
        let holder = token!("iss": "op", "sid": "phone");
        let dated_ahead =
            format!("LOGOUT {}", logout_token(json!({"sub": null, "iat": now() + 59})));
        for commands in [
            "ENDSESSION alice phone".into(),
            "STARTSESSION alice laptop MAX 1".into(),
            "ENDOTHERS alice laptop".into(),
            "BUMPVER alice".into(),
            "BAN alice;UNBAN alice".into(),
            "FORGET alice".into(),
            "REVOKEALL *".into(),
            format!("REVOKE {holder} SESSION"),
            format!("CONSUME {holder};CONSUME {holder}"),
            format!("CONSUME {holder};CONSUME {holder} ONREUSE SUBJECT"),
            format!("LOGOUT {}", logout_token(json!({}))),
            format!("LOGOUT {}", logout_token(json!({"sid": null}))),
            dated_ahead.clone(),
        ] {
            server.delete_all();
            log_in(&server, &["phone"]);
            server.pipeline(commands.split(';').map(|command| format!("JWT.{command}")));
            assert!(!listed(&server, "alice").contains(&"phone".into()), "{commands}");
            let version = server.number("JWT.GETVER alice");
            let ahead = token!("iss": "op", "sid": "phone", "iat": now() + 50, "tv": version);
            assert_eq!(server.explained(&ahead), "revoked", "{commands}");
            // That logout token is dated ahead, and so is the end that it brings.
            let may_restart = unique == "no" && commands != dated_ahead;
            if may_restart {
                await_next_second();
            }
            let again = if may_restart { "started" } else { "revoked" };
            assert_eq!(server.word("JWT.STARTSESSION alice phone"), again, "{commands}");
            assert_ne!(server.status(&holder), "valid", "{commands}");
        }
    }
}

#[test]
fn where_ids_are_reused_a_session_starts_again_without_its_earlier_tokens() {
    let server = Setup::hs256().line("jwt.unique-sessions no").start();
    log_in(&server, &["phone INFO old"]);
    let earlier = [token!("sid": "phone", "iat": now()), token!("sid": "phone", "iat": null)];
    log_in(&server, &["laptop MAX 1"]);
    await_next_second();
    log_in(&server, &["phone"]);
    assert_eq!(earlier.map(|token| server.status(&token)), ["revoked"; 2]);
    assert_eq!(server.status(&token!("sid": "phone", "iat": now())), "valid");
    assert_eq!(sessions(&server, "alice")[0]["info"], "nil");
}

#[test]
fn endothers_ends_all_tokens_so_far_but_one_sessions() {
    let server = Setup::hs256().start();
    log_in(&server, &["phone", "laptop", "tablet", "gone"]);
    server.ask("JWT.ENDSESSION alice gone");
    let others = [
        in_session("laptop"),
        token!("sid": "unlisted", "iat": now()),
        token!("sid": "unlisted", "iat": null),
        token!("tv": 0),
    ];
    assert_eq!(server.ask("JWT.ENDOTHERS alice phone"), "2");
    assert_eq!(others.map(|token| cause(&server, &token)), ["session"; 4]);
    for spared in [
        in_session("phone"),
        token!("sid": "phone", "iat": null),
        token!("sub": "bob", "sid": "unlisted"),
        token!("sid": "unlisted", "iat": now() + 1),
    ] {
        assert_eq!(server.status(&spared), "valid");
    }
    assert_eq!(listed(&server, "alice"), ["phone"]);
    assert_eq!(server.ask("JWT.GETVER alice"), "0");
}

#[test]
fn sparing_a_session_revives_none_of_its_tokens() {
    let server = Setup::hs256().start();
    log_in(&server, &["listed"]);
    let tokens = ["a", "b", "listed"].map(in_session);
    let statuses = || tokens.each_ref().map(|token| server.status(token));
    server.ask("JWT.ENDOTHERS alice a");
    assert_eq!(statuses(), ["valid", "revoked", "revoked"]);
    for spared in ["b", "b", "listed", "a"] {
        assert_eq!(ask!(server, "JWT.ENDOTHERS alice {spared}"), "0");
        assert_eq!(statuses(), ["revoked"; 3], "{spared}");
    }
    log_in(&server, &["a", "b MAX 1"]);
    assert_eq!(statuses(), ["revoked"; 3]);
}

#[test]
fn withcause_is_null_unless_the_token_is_revoked() {
    let server = Setup::hs256().line("jwt.long-lived allow").start();
    let (revoked, spent) = (token!(), token!());
    server.pipeline([format!("JWT.REVOKE {revoked}"), "JWT.BAN bob".into()]);
    assert_eq!(server.ask("JWT.REVOKEALL * BEFORE 1000"), "1000");
    for (command, token, expected) in [
        ("CHECK", &spent, ["valid", "nil"]),
        ("CONSUME", &spent, ["valid", "nil"]),
        ("CHECK", &spent, ["revoked", "token"]),
        ("CONSUME", &spent, ["reused", "nil"]),
        ("CONSUME", &revoked, ["revoked", "session"]),
        ("CHECK", &token!("iat": 1000), ["revoked", "cutoff"]),
        ("CHECK", &token!("sub": "bob"), ["banned", "nil"]),
        ("CHECK", &"junk".into(), ["malformed", "nil"]),
    ] {
        let reply = server.value(&format!("JWT.{command} {token} WITHCAUSE"));
        let [status, _, cause] = &reply.into_sequence().unwrap()[..] else { panic!("3 elements") };
        assert_eq!([shown(status), shown(cause)], expected);
    }
}

#[test]
fn each_realm_has_its_own_lists() {
    let (server, token) = (with_shop().start(), in_session("phone"));
    log_in(&server, &["phone", "phone REALM shop"]);
    assert_eq!(server.ask("JWT.STARTSESSION alice laptop MAX 1 REALM shop"), "started 0 phone");
    assert_eq!(server.ask("JWT.ENDOTHERS alice tablet REALM shop"), "1");
    assert_eq!(server.word(&format!("JWT.CHECK {token} REALM shop")), "revoked");
    assert_eq!(server.status(&token), "valid");
    assert_eq!([listed(&server, "alice").len(), listed(&server, "alice REALM shop").len()], [1, 0]);
}

/// `ENDOTHERS` ends an unlisted session through the list alone, which a cached token remembers.
pub fn assert_warm_tokens_see_the_list(checker: &Client, tag: &str, write: impl Fn(&str)) {
    let [a, b, c] = ["a", "b", "c"].map(|session| format!("{tag}{}", in_session(session)));
    for (command, expected) in [
        ("GETVER alice", ["nil", "nil", "nil"]),
        ("STARTSESSION alice a", ["nil", "nil", "nil"]),
        ("STARTSESSION alice d MAX 1", ["replaced", "nil", "nil"]),
        ("ENDOTHERS alice c", ["replaced", "session", "nil"]),
        ("ENDOTHERS alice b", ["replaced", "session", "session"]),
    ] {
        write(&format!("JWT.{command}"));
        for _ in 0..2 {
            assert_eq!([&a, &b, &c].map(|token| cause(checker, token)), expected, "{command}");
        }
    }
}

#[test]
fn a_cached_token_sees_each_change_to_the_list() {
    for capacity in [0, 1000] {
        let server = Setup::hs256().line(&format!("jwt.bloom-capacity {capacity}")).start();
        server.await_scan();
        assert_warm_tokens_see_the_list(&server, "", |command| _ = server.ask(command));
        assert!(server.count("jwt_cache_hits") > 20);
    }
}

#[test]
fn a_replica_reads_the_list_and_refuses_to_change_it() {
    let (primary, replica) = pair();
    assert_warm_tokens_see_the_list(&replica, "", |command| {
        primary.ask(command);
        catch_up(&replica, &primary);
    });
    log_in(&primary, &["phone IDLE 500 INFO Pixel"]);
    catch_up(&replica, &primary);
    assert_eq!(sessions(&replica, "alice"), sessions(&primary, "alice"));
    for command in ["STARTSESSION alice x", "ENDOTHERS alice x", "FORGET alice"] {
        assert_eq!(replica.word(&format!("JWT.{command}")), "READONLY");
    }
}

#[test]
fn the_list_survives_kill_9() {
    let mut server = durable().start();
    log_in(&server, &["a", "b LIFETIME 500 INFO Pixel", "c MAX 2"]);
    assert_eq!(server.ask("JWT.ENDOTHERS alice b"), "1");
    let before = sessions(&server, "alice");
    server.restart();
    assert_eq!(sessions(&server, "alice"), before);
    let causes = ["a", "b", "c", "unlisted"].map(|own| cause(&server, &in_session(own)));
    assert_eq!(causes, ["replaced", "nil", "session", "session"]);
}

#[test]
fn scripts_functions_and_transactions_use_the_list() {
    let server = Setup::hs256().start();
    let body = "local reply = redis.call('JWT.STARTSESSION', 'alice', ARGV[1], 'MAX', 1)
        return {reply, #redis.call('JWT.SESSIONS', 'alice')}";
    assert_eq!(server.call(&["EVAL", body, "0", "a"]), "started 0  1");
    let library =
        format!("#!lua name=auth\nredis.register_function('login', function(_, ARGV) {body} end)");
    assert_eq!(server.call(&["FUNCTION", "LOAD", &library]), "auth");
    assert_eq!(server.ask("FCALL login 0 b"), "started 0 a 1");

    let check = format!("JWT.ISREVOKED {}", in_session("b"));
    let commands = ["MULTI", &check, "JWT.ENDOTHERS alice c", &check, "EXEC"];
    assert_eq!(server.pipeline(commands.map(Into::into))[4], "0 1 1");
}

#[test]
fn over_maxmemory_no_session_starts_and_others_still_end() {
    let server = Setup::hs256().start();
    log_in(&server, &["phone", "laptop"]);
    server.ok("CONFIG SET maxmemory 1");
    assert!(without_a_write(&server, "JWT.STARTSESSION alice new").starts_with("OOM"));
    assert_eq!(server.ask("JWT.ENDOTHERS alice phone"), "1");
    assert_eq!(server.status(&in_session("laptop")), "revoked");
    assert_eq!(listed(&server, "alice"), ["phone"]);

    server.ok("CONFIG SET maxmemory 1gb maxmemory-policy volatile-lru");
    for command in ["JWT.STARTSESSION alice new", "JWT.SESSIONS alice"] {
        assert_eq!(server.word(command), "JWTUNAVAILABLE");
    }
}

#[test]
fn a_damaged_list_passes_no_token_and_holds_up_no_bump() {
    let server = Setup::hs256().start();
    for damage in [
        "SET jwt-devices:alice 1".into(),
        "HSET jwt-devices:alice s:phone junk".into(),
        "HSET jwt-devices:alice others junk".into(),
        format!("HSET jwt-devices:alice others {},,laptop", i64::MAX),
        format!("HSET jwt-cutoffs: tokens {0} sessions {0}", i64::MAX),
    ] {
        server.delete_all();
        server.ask(&damage);
        assert_ne!(server.status(&in_session("phone")), "valid", "{damage}");
        server.pipeline(["JWT.STARTSESSION alice a".into(), "JWT.ENDOTHERS alice a".into()]);
        assert_eq!(server.ask("JWT.BUMPVER alice"), "1", "{damage}");
    }
}

#[test]
fn explain_shows_the_list_and_why_a_session_has_ended() {
    let (server, token) = (Setup::hs256().start(), in_session("phone"));
    assert!(!explain(&server, &token).contains_key("key-names.devices"));
    log_in(&server, &["phone", "laptop MAX 1"]);
    server.ask("JWT.ENDOTHERS alice laptop");
    let found = explain(&server, &token);
    assert_eq!(found["key-names.devices"], "jwt-devices:alice");
    assert_has!(found["rules.session"], "revoked", "replaced");
    assert_has!(explain(&server, &in_session("unlisted"))["rules.session"], "JWT.ENDOTHERS");
}
