//! Flushes, swaps and evictions.

use testkit::*;

use super::*;
use crate::persistence::durable;

#[test]
fn each_kind_of_flush_is_a_loss() {
    let server = Setup::hs256().start();
    for (command, event) in [
        ("FLUSHALL", "flush"),
        ("FLUSHALL ASYNC", "flush"),
        ("FLUSHDB", "flush"),
        ("FLUSHDB ASYNC", "flush"),
        ("EVAL redis.call('FLUSHDB') 0", "flush"),
        ("SWAPDB 0 1", "SWAPDB"),
    ] {
        let token = revoked_on(&server);
        // Its verdict is remembered by now.
        let bystander = earlier_token();
        assert_eq!([server.status(&bystander), server.status(&bystander)], ["valid"; 2]);
        server.ask(command);
        assert_eq!(server.status(&bystander), "revoked", "{command}");
        assert_lost(&server, &token, event);
        assert_eq!(server.ask("JWT.ADOPT *"), "1");
    }
}

#[test]
fn each_kind_of_revocation_is_something_to_lose() {
    let server = Setup::hs256().start();
    for command in [
        format!("CONSUME {}", token!()),
        "ENDSESSION alice phone".into(),
        "BUMPVER alice".into(),
        "BAN alice".into(),
        "ENDOTHERS alice phone".into(),
        "REVOKEALL * CLAIM sub alice".into(),
        "REVOKEALL * BEFORE 1000 REALM *".into(),
    ] {
        server.pipeline([format!("JWT.{command}"), "FLUSHALL".into()]);
        assert_eq!(server.ask("JWT.ADOPT *"), "1", "{command}");
    }
}

#[test]
fn a_transaction_sees_its_own_flush() {
    let server = Setup::hs256().start();
    let check = format!("JWT.CHECK {}", revoked_on(&server));
    let replies = server.pipeline(["MULTI", "FLUSHALL", &check, "EXEC"].map(Into::into));
    assert_has!(replies[3], "OK revoked");
}

#[test]
fn a_loss_is_logged_published_and_audited() {
    let server = Setup::hs256().line("jwt.audit-retention 9000").start();
    revoked_on(&server);
    let subscriber = server.subscribe();
    server.ok("FLUSHDB");
    let (event, second) = (subscriber.event(), server.count("jwt_lost_at"));
    assert_eq!(event["at"].as_i64().unwrap() / 1000, second);
    let expected =
        json!({"event": "loss", "db": 0, "realm": "*", "cutoff": second - 1, "cause": "flush"});
    assert_eq!(merged(event, json!({"at": null, "user": null})), expected);
    assert_has!(server.log(), "a loss", "FLUSHDB", "JWT.ADOPT");
    assert_has!(server.ask("XRANGE jwt-audit - +"), r#""event":"loss""#);
    let statuses = [second - 1, second].map(|iat| server.status(&token!("iat": iat)));
    assert_eq!(statuses, ["revoked", "valid"]);
}

#[test]
fn a_second_flush_does_not_undo_the_loss() {
    let server = Setup::hs256().start();
    let token = revoked_on(&server);
    for command in ["FLUSHALL", "FLUSHALL", "FLUSHDB", "SWAPDB 0 1", "DEBUG RELOAD"] {
        server.pipeline([command, "SELECT 0"].map(Into::into));
        assert_lost(&server, &token, "flush");
    }
}

#[test]
fn a_flush_that_takes_no_revocation_logs_nobody_out() {
    let server = Setup::hs256().start();
    server.pipeline(["SET unrelated 1", "FLUSHALL"].map(Into::into));
    let token = revoked_on(&server);
    let commands =
        ["SELECT 1", "SET cache 1", "FLUSHDB", "SWAPDB 1 2", "SWAPDB 0 0", "DEBUG RELOAD"];
    server.pipeline(commands.map(Into::into));
    server.ok("SELECT 0");
    assert_nothing_lost(&server, &[&token]);
}

#[test]
fn an_aof_keeps_a_flushs_loss_and_its_adoption() {
    let mut server = durable().start();
    let token = revoked_on(&server);
    server.ok("FLUSHALL");
    let ledger = server.ask("HGETALL jwt-ledger:");
    server.restart();
    assert_lost(&server, &token, "flush");
    assert_eq!(server.ask("HGETALL jwt-ledger:"), ledger);
    assert_eq!(server.ask("JWT.ADOPT *"), "1");
    server.restart();
    assert_nothing_lost(&server, &[]);
}

/// `FLUSHALL` writes an empty snapshot at once, which tells of no loss.
#[test]
fn a_crash_after_a_flush_keeps_the_loss() {
    let mut server = stock().start();
    let token = revoked_on(&server);
    server.ok("FLUSHALL");
    server.restart();
    assert_lost(&server, &token, "restart");
}

fn evict_everything(server: &Server, policy: &str) {
    server.ok(&format!("CONFIG SET maxmemory-policy {policy} maxmemory 1"));
    eventually("the eviction", || {
        server.ask("SET filler 1");
        server.count("jwt_entries") == 0
    });
    server.ok("CONFIG SET maxmemory-policy noeviction maxmemory 0");
}

#[test]
fn an_eviction_stays_a_loss_once_the_policy_is_mended() {
    for policy in ["allkeys-random", "volatile-ttl"] {
        let server = Setup::hs256().start();
        let token = revoked_on(&server);
        evict_everything(&server, policy);
        assert_lost(&server, &token, "eviction");
    }
}

#[test]
fn evicting_the_ledger_does_not_undo_a_loss() {
    let server = Setup::hs256().start();
    let token = revoked_on(&server);
    server.ok("FLUSHALL");
    server.ok("CONFIG SET maxmemory-policy allkeys-random maxmemory 1");
    eventually("the eviction", || server.count("evicted_keys") > 0);
    server.ok("CONFIG SET maxmemory-policy noeviction maxmemory 0");
    assert_lost(&server, &token, "flush");
}

#[test]
fn what_the_operator_lets_go_is_no_loss() {
    let server = Setup::hs256().line("jwt.allow-eviction yes").start();
    revoked_on(&server);
    evict_everything(&server, "allkeys-random");
    assert_nothing_lost(&server, &[]);

    let server = Setup::hs256().line("jwt.max-entries 2\njwt.when-full evict").start();
    server.await_scan();
    (0..5).for_each(|_| drop(revoked_on(&server)));
    assert_eq!(server.count("jwt_entries"), 2);
    assert_nothing_lost(&server, &[]);
}
