//! `BY` and `REASON`, the stream `jwt-audit`, and `JWT.HISTORY`.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread;

use serde_json::Value;
use testkit::*;

use crate::cutoffs::with_shop;
use crate::logout::logout_token;
use crate::persistence::{aof, durable};
use crate::replication::{catch_up, follow};
use crate::sessions::{in_session, log_in};

pub fn audited(setup: Setup) -> Setup {
    setup.line("jwt.audit-retention 1000")
}

/// Oldest first.
pub fn stream(client: &Client, name: &str) -> Vec<Value> {
    let record = |entry: redis::Value| {
        let fields = pairs(&entry.into_sequence().unwrap()[1]);
        assert!(fields.keys().eq(["event"]));
        shown(&fields["event"]).parse().unwrap()
    };
    let entries = client.value(&format!("XRANGE {name} - +")).into_sequence().unwrap();
    entries.into_iter().map(record).collect()
}

pub fn history(client: &Client, arguments: &str) -> Vec<Value> {
    let records = client.value(&format!("JWT.HISTORY {arguments}")).into_sequence().unwrap();
    records.iter().map(|record| shown(record).parse().unwrap()).collect()
}

pub fn column(records: &[Value], member: &str) -> Vec<Value> {
    records.iter().map(|record| record[member].clone()).collect()
}

#[test]
fn every_write_is_announced_and_recorded_with_who_and_why() {
    let server = audited(Setup::hs256().load_with("issuer op logout-audience client")).start();
    server.ok("ACL SETUSER desk on nopass ~* &* +@all");
    let (subscriber, desk, cutoff) = (server.subscribe(), server.connect(), now() - 100);
    desk.ok("AUTH desk any");
    let [a, b, c] = ["a", "b", "c"].map(|id| token!("iss": "op", "jti": id));
    let mut published = Vec::new();
    for (command, events) in [
        (format!("REVOKE {a}"), json!([{"event": "revoke", "id": "a"}])),
        ("REVOKEID alice d".into(), json!([{"event": "revoke", "id": "d"}])),
        (format!("CONSUME {b}"), json!([{"event": "consume", "id": "b"}])),
        (
            format!("CONSUME {b} ONREUSE NONE"),
            json!([{"event": "reuse", "id": "b", "ended": "none"}]),
        ),
        (format!("CONSUME {c}"), json!([{"event": "consume", "id": "c"}])),
        (
            format!("CONSUME {c} ONREUSE SUBJECT"),
            json!([{"event": "reuse", "id": "c", "ended": "subject", "version": 1}]),
        ),
        (
            "STARTSESSION alice s INFO Pixel".into(),
            json!([{"event": "start-session", "session": "s", "version": 1}]),
        ),
        (
            "STARTSESSION alice t MAX 1".into(),
            json!([
                {"event": "end-session", "session": "s"},
                {"event": "start-session", "session": "t", "version": 1},
            ]),
        ),
        ("ENDOTHERS alice t".into(), json!([{"event": "end-others", "session": "t"}])),
        ("ENDSESSION alice t OWNED".into(), json!([{"event": "end-session", "session": "t"}])),
        (
            format!("LOGOUT {}", logout_token(json!({"jti": "e"}))),
            json!([{"event": "end-session", "id": "e", "session": "phone"}]),
        ),
        ("BUMPVER alice".into(), json!([{"event": "bump", "version": 2}])),
        ("SETVER alice 9".into(), json!([{"event": "bump", "version": 9}])),
        ("BAN alice".into(), json!([{"event": "ban", "version": 10}])),
        ("UNBAN alice".into(), json!([{"event": "unban"}])),
        (
            format!("REVOKEALL * BEFORE {cutoff}"),
            json!([{"event": "revoke-all", "subject": null, "cutoff": cutoff}]),
        ),
        (
            format!("REVOKEALL * BEFORE {cutoff} CLAIM azp app FORCE REALM *"),
            json!([{
                "event": "revoke-all", "subject": null, "realm": "*",
                "cutoff": cutoff, "claim": "azp", "value": "app",
            }]),
        ),
    ] {
        assert_ne!(desk.word(&format!("JWT.{command} BY support REASON theft")), "ERR");
        for expected in events.as_array().unwrap() {
            let event = subscriber.event();
            let common = json!({
                "realm": "default", "db": 0, "subject": "alice", "at": event["at"],
                "by": "support", "reason": "theft", "user": "desk",
            });
            assert_eq!(event, merged(common, expected.clone()));
            published.push(event);
        }
    }
    published.retain(|event| event["event"] != "consume");
    assert_eq!(stream(&server, "jwt-audit"), published);
    published.retain(|event| event["subject"] == "alice");
    published.reverse();
    assert_eq!(history(&server, "alice"), published);
}

#[test]
fn a_timed_ban_is_recorded_with_its_end() {
    let server = audited(Setup::hs256()).start();
    server.ask("JWT.BAN alice EX 500");
    let until = server.number("HGET jwt-subject:alice banned-until");
    assert_eq!(column(&history(&server, "alice"), "until"), [until]);
}

#[test]
fn by_and_reason_take_any_text_of_256_bytes() {
    let server = audited(Setup::hs256()).start();
    let (longest, forging) = ("é".repeat(128), "\",\"user\":\"root\0\n");
    for option in ["BY", "REASON"] {
        assert_has!(ask!(server, "JWT.BAN alice {option} {longest}x"), "ERR", option, "256");
    }
    assert_has!(server.ask("JWT.BAN alice USER root"), "syntax error");
    assert_eq!(server.ask("DBSIZE"), "0");
    assert_eq!(server.call(&["JWT.BAN", "alice", "BY", forging, "REASON", &longest]), "1");
    let record = &history(&server, "alice")[0];
    assert_eq!([&record["by"], &record["reason"], &record["user"]], [forging, &longest, "default"]);
}

#[test]
fn a_script_or_transaction_is_recorded_under_its_senders_name() {
    let server = audited(Setup::hs256()).start();
    let bump = "return redis.call('JWT.BUMPVER', 'alice')";
    let library =
        format!("#!lua name=auth\nredis.register_function('bump', function() {bump} end)");
    assert_eq!(server.call(&["FUNCTION", "LOAD", &library]), "auth");
    // This user may not write the trail itself, nor delete it.
    server.ok("ACL SETUSER desk on nopass -@all +jwt.bumpver +eval +fcall +multi +exec");
    let desk = server.connect();
    desk.ok("AUTH desk any");
    server.ok("CONFIG SET requirepass secret");
    assert_eq!([desk.call(&["EVAL", bump, "0"]), desk.ask("FCALL bump 0")], ["1", "2"]);
    assert_eq!(desk.pipeline(["MULTI", "JWT.BUMPVER alice", "EXEC"].map(Into::into))[2], "3");
    assert_eq!(server.call(&["EVAL", bump, "0"]), "4");
    assert_eq!(column(&stream(&server, "jwt-audit"), "user"), ["desk", "desk", "desk", "default"]);
    assert_eq!(server.ask("ACL LOG"), "");
}

#[test]
fn nothing_is_recorded_by_default() {
    let server = Setup::hs256().start();
    server.ask("JWT.BAN alice BY support");
    assert_eq!(server.keys(), ["jwt-subject:alice"]);
    assert!(history(&server, "alice").is_empty());
}

#[test]
fn a_command_that_replies_that_nothing_was_new_adds_no_record() {
    let server = audited(Setup::hs256().load_with("issuer op logout-audience client")).start();
    let spent = token!("iss": "op");
    ask!(server, "JWT.CONSUME {spent}");
    let writes = [
        format!("REVOKE {}", token!("iss": "op")),
        format!("LOGOUT {}", logout_token(json!({}))),
        "REVOKEID alice a".into(),
        "ENDSESSION alice a".into(),
        "SETVER alice 3".into(),
    ];
    let idle = [format!("REVOKE {spent}"), "UNBAN alice".into(), "ENDSESSION alice b OWNED".into()];
    server.pipeline(writes.iter().chain(&writes).chain(&idle).map(|own| format!("JWT.{own}")));
    assert_eq!(stream(&server, "jwt-audit").len(), writes.len());
}

#[test]
fn a_history_keeps_the_last_hundred_of_one_realm() {
    let server = audited(with_shop()).start();
    server.pipeline((0..130).map(|_| "JWT.BUMPVER alice".into()));
    server.ask("JWT.BAN alice REALM shop");
    let versions = |arguments| column(&history(&server, arguments), "version");
    let kept: Vec<_> = (31..=130).rev().collect();
    assert_eq!(versions("alice"), kept);
    assert_eq!(versions("alice COUNT 9223372036854775807"), kept);
    assert_eq!(versions("alice COUNT 2"), [130, 129]);
    assert_eq!(versions("alice REALM shop"), [1]);
    assert_eq!(
        [server.ask("LLEN jwt-history:alice"), server.ask("XLEN jwt-audit")],
        ["100", "131"]
    );
    assert_eq!(server.word("JWT.HISTORY alice COUNT 0"), "ERR");
}

#[test]
fn a_login_that_replaces_many_sessions_records_each() {
    let server = audited(Setup::hs256()).start();
    server.pipeline((0..150).map(|n| format!("JWT.STARTSESSION alice {n}")));
    log_in(&server, &["only MAX 1"]);
    let mut records = stream(&server, "jwt-audit");
    assert_eq!(column(&records[150..300], "event"), ["end-session"; 150]);
    records.reverse();
    assert_eq!(history(&server, "alice"), records[..100]);
    assert_eq!(server.ask("LLEN jwt-history:alice"), "100");
}

#[test]
fn records_older_than_the_retention_go_away_without_a_write_and_over_maxmemory() {
    for maxmemory in [0, 1] {
        let server = audited(Setup::hs256()).start();
        server.ok("SELECT 3");
        server.pipeline((0..200).map(|n| format!("JWT.BUMPVER user-{}", n % 2)));
        // Their keys would last for the earlier retention.
        server.ok(&format!("CONFIG SET jwt.audit-retention 1 maxmemory {maxmemory}"));
        eventually("the stream is empty", || server.ask("XLEN jwt-audit") == "0");
        assert_eq!(server.ask("KEYS jwt-history:*"), "");
        assert_eq!(server.ask("JWT.GETVER user-0"), "100");
    }
}

#[test]
fn trimming_keeps_the_records_within_the_retention_and_reaches_replicas() {
    let [primary, replica] = [(); 2].map(|()| audited(Setup::hs256()).tcp().start());
    follow(&replica, &primary);
    let old = json!({"event": "bump", "at": 1000, "realm": "default", "subject": "alice"});
    primary.pipeline([
        "MULTI".into(),
        format!("XADD jwt-audit 1000-0 event {old}"),
        format!("LPUSH jwt-history:alice {old}"),
        "JWT.BAN alice".into(),
        "EXEC".into(),
    ]);
    eventually("the old record goes", || primary.ask("XLEN jwt-audit") == "1");
    catch_up(&replica, &primary);
    for server in [&primary, &replica] {
        assert_eq!(column(&stream(server, "jwt-audit"), "event"), ["ban"]);
        assert_eq!(server.ask("LLEN jwt-history:alice"), "1");
    }
}

#[test]
fn a_record_that_cannot_be_written_is_counted_and_the_revocation_goes_ahead() {
    for obstacle in [
        "SET jwt-audit 1",
        "SET jwt-history:alice 1",
        "XADD jwt-audit 18446744073709551615-18446744073709551615 event {}",
        "CONFIG SET maxmemory 1",
    ] {
        let server = audited(Setup::hs256()).start();
        let subscriber = server.subscribe();
        server.ask(obstacle);
        assert_eq!([server.ask("JWT.BUMPVER alice"), server.ask("JWT.BAN alice")], ["1", "2"]);
        assert_eq!(server.status(&token!()), "banned");
        assert_eq!(subscriber.event()["event"], "bump");
        assert_eq!(server.count("jwt_audit_errors"), 2, "{obstacle}");
        assert_eq!(server.log().matches("an audit record was not written").count(), 1);
    }
}

#[test]
fn a_record_is_in_the_transaction_of_its_write_and_holds_no_token() {
    let (server, token) = (audited(durable()).start(), in_session("phone"));
    ask!(server, "JWT.REVOKE {token} SESSION");
    let file = aof(&server).to_uppercase();
    let lines = ["MULTI", "SET", "XADD", "LPUSH", "EXEC"].map(|name| format!("\r\n{name}\r\n"));
    assert!(lines.each_ref().map(|line| file.find(line).unwrap()).is_sorted(), "{file}");
    assert_eq!(file.matches(&lines[0]).count(), 1);
    assert!(token.split('.').all(|part| !aof(&server).contains(part)));
}

#[test]
fn kill_9_loses_no_acknowledged_record_and_parts_none_from_its_write() {
    let mut server = audited(durable()).start();
    let (writer, acknowledged) = (server.connect(), AtomicUsize::new(0));
    thread::scope(|scope| {
        scope.spawn(|| {
            while writer.try_call(&["JWT.BUMPVER", "alice"]).is_ok() {
                acknowledged.fetch_add(1, Relaxed);
            }
        });
        eventually("some bumps", || acknowledged.load(Relaxed) >= 30);
        server.ask("BGREWRITEAOF");
        server.await_info("aof_rewrite_in_progress", "0");
        server.kill();
    });
    server.restart();
    let version = server.number("JWT.GETVER alice");
    assert!(version >= acknowledged.into_inner() as i64);
    assert_eq!(column(&stream(&server, "jwt-audit"), "version"), Vec::from_iter(1..=version));
    assert_eq!(history(&server, "alice")[0]["version"], version);
}

#[test]
fn a_replica_has_the_same_trail_and_continues_it_after_a_failover() {
    let [mut primary, replica] = [(); 2].map(|()| audited(Setup::hs256()).tcp().start());
    primary.ask("JWT.BUMPVER alice");
    follow(&replica, &primary);
    primary.ask("JWT.BAN alice BY support");
    catch_up(&replica, &primary);
    for read in ["XRANGE jwt-audit - +", "JWT.HISTORY alice", "PEXPIRETIME jwt-audit"] {
        assert_eq!(replica.ask(read), primary.ask(read));
    }
    primary.kill();
    replica.ok("REPLICAOF NO ONE");
    replica.ask("JWT.UNBAN alice");
    assert_eq!(column(&stream(&replica, "jwt-audit"), "event"), ["bump", "ban", "unban"]);
}
