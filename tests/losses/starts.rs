//! Which starts are losses.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::{fs, thread};

use testkit::*;

use super::*;

#[test]
fn a_crash_of_a_stock_server_is_a_loss() {
    for has_snapshot in [false, true] {
        let mut server = stock().start();
        if has_snapshot {
            revoked_on(&server);
            server.ok("SAVE");
        }
        let token = revoked_on(&server);
        server.restart();
        assert_lost(&server, &token, "restart");
        assert_eq!(server.status(&token!("iat": null)), "revoked");
        assert_eq!(ask!(server, "JWT.ISREVOKED {token}"), "1");
        assert_eq!(server.word(&format!("JWT.CONSUME {token}")), "revoked");
        assert_has!(server.log(), "a loss, so tokens from before it are refused");
    }
}

#[test]
fn a_loss_survives_every_kind_of_restart() {
    let mut server = stock().start();
    let token = revoked_on(&server);
    server.restart();
    server.restart();
    assert_lost(&server, &token, "restart");
    let ledger = server.ask("HGET jwt-ledger: *");
    restart_cleanly(&mut server);
    assert_lost(&server, &token, "restart");
    server.restart();
    assert_lost(&server, &token, "restart");
    assert_eq!(server.ask("HGET jwt-ledger: *"), ledger, "the last two were no further losses");
}

#[test]
fn without_persistence_a_clean_restart_is_a_loss() {
    let mut server = Setup::hs256().start();
    let token = revoked_on(&server);
    restart_cleanly(&mut server);
    assert_lost(&server, &token, "restart");
}

#[test]
fn an_older_dump_is_a_loss() {
    let mut server = stock().start();
    revoked_on(&server);
    server.ok("SAVE");
    let older = fs::read(server.folder().join("dump.rdb")).unwrap();
    let token = revoked_on(&server);
    server.stop();
    server.write("dump.rdb", older);
    server.restart();
    assert_lost(&server, &token, "restart");
}

#[test]
fn an_aof_that_is_newly_put_into_redis_conf_is_a_loss() {
    let mut server = stock().start();
    let token = revoked_on(&server);
    server.configure("appendonly yes");
    restart_cleanly(&mut server);
    assert_lost(&server, &token, "restart");
}

#[test]
fn an_aof_that_was_switched_off_for_a_while_is_a_loss() {
    let mut server = stock().line("appendonly yes").start();
    revoked_on(&server);
    server.ok("CONFIG SET appendonly no");
    let token = revoked_on(&server);
    server.restart();
    assert_lost(&server, &token, "restart");
}

#[test]
fn a_revocation_during_a_snapshot_is_not_in_it() {
    let mut server = stock().start();
    let token = token!();
    server.pipeline(["BGSAVE".into(), format!("JWT.REVOKE {token}")]);
    await_persistence(&server);
    server.restart();
    assert_lost(&server, &token, "restart");
}

/// The server takes connections while it loads, and serves them before its first tick.
#[test]
fn a_client_that_waits_through_the_load_sees_the_loss() {
    let mut server = stock().start();
    server.ok("DEBUG POPULATE 300");
    server.ok("SAVE");
    server.configure("key-load-delay 1000\nloading-process-events-interval-bytes 1024");
    let (token, url, is_over) = (revoked_on(&server), server.url(), AtomicBool::new(false));
    server.kill();
    let first_verdict = thread::scope(|scope| {
        let _stop = crate::SetOnDrop(&is_over);
        let client = scope.spawn(|| {
            let mut client = None;
            eventually("it listens", || {
                client = Client::open(&url).ok();
                client.is_some() || is_over.load(Relaxed)
            });
            let client = client.unwrap();
            std::iter::repeat_with(|| client.status(&token)).find(|status| status != "LOADING")
        });
        server.restart();
        client.join().unwrap()
    });
    assert_eq!(first_verdict.unwrap(), "revoked");
}

#[test]
fn a_clean_restart_logs_nobody_out() {
    let mut server = stock().start();
    let mut tokens = Vec::new();
    for _ in 0..2 {
        tokens.push(revoked_on(&server));
        restart_cleanly(&mut server);
    }
    // Nothing was revoked since the snapshot.
    server.ok("SET unrelated 1");
    server.restart();
    assert_nothing_lost(&server, &[&tokens[0], &tokens[1]]);
    assert!(!server.log().contains("a loss"));
}

#[test]
fn a_crash_after_a_snapshot_with_all_revocations_logs_nobody_out() {
    for command in ["SAVE", "BGSAVE"] {
        let mut server = stock().start();
        let token = revoked_on(&server);
        server.ask(command);
        await_persistence(&server);
        server.restart();
        assert_nothing_lost(&server, &[&token]);
    }
}

#[test]
fn a_crash_with_an_aof_logs_nobody_out() {
    let mut server = crate::persistence::durable().start();
    let first = revoked_on(&server);
    server.restart();
    server.ask("BGREWRITEAOF");
    await_persistence(&server);
    let second = revoked_on(&server);
    server.restart();
    assert_nothing_lost(&server, &[&first, &second]);
    assert!(!server.log().contains("AOF is off"));
}

#[test]
fn the_log_tells_what_a_crash_costs_and_its_advice_works() {
    let mut server = stock().line("appendfsync always").start();
    server.await_log("a crash after a revocation logs everybody out");
    assert_has!(server.log(), "CONFIG SET appendonly yes and then CONFIG REWRITE");
    assert_eq!(server.info("aof_enabled"), "0");
    let before = revoked_on(&server);
    server.ok("CONFIG SET appendonly yes");
    server.ok("CONFIG REWRITE");
    await_persistence(&server);
    let after = revoked_on(&server);
    server.restart();
    assert_nothing_lost(&server, &[&before, &after]);
}

#[test]
fn a_crash_where_nothing_was_revoked_logs_nobody_out() {
    for setup in [stock(), Setup::hs256(), stock().line("jwt.empty-start new")] {
        let mut server = setup.start();
        server.ok("SET unrelated 1");
        assert_nothing_lost(&server, &[]);
        server.restart();
        assert_nothing_lost(&server, &[]);
    }
}

#[test]
fn revocations_that_have_expired_are_nothing_to_lose() {
    let mut server = stock().start();
    ask!(server, "JWT.REVOKE {}", token!("jti": "a"));
    server.ask("PEXPIREAT jwt-blacklist:a 1");
    // A change of settings brings the state file up to date, as each tick does.
    server.ok("CONFIG SET hz 10");
    server.restart();
    assert_nothing_lost(&server, &[]);
}

/// Earlier versions kept plain keys, and neither a ledger nor a state file.
#[test]
fn the_first_start_on_older_data_logs_nobody_out() {
    for persistence in ["save 3600 1", "appendonly yes"] {
        let mut server = Setup::without_module().file("secret", SECRET).line(persistence).start();
        server.ok("SET jwt-blacklist:old 1");
        let arguments = "secret-file secret empty-start lost";
        server.configure(&format!("loadmodule '{}' {arguments}", module_path()));
        restart_cleanly(&mut server);
        let old = token!("jti": "old");
        assert_nothing_lost(&server, &[&old]);
        server.restart();
        assert_nothing_lost(&server, &[&old]);
        server.ok("FLUSHALL");
        assert_lost(&server, &old, "flush");
    }
}

#[test]
fn loading_the_module_anew_logs_nobody_out_and_forgets_nothing() {
    let mut server = stock().start();
    let token = revoked_on(&server);
    eventually("it unloads", || server.ask("MODULE UNLOAD jwt") == "OK");
    assert_eq!(server.call(&["MODULE", "LOAD", &module_path(), "secret-file", "secret"]), "OK");
    server.await_scan();
    assert_nothing_lost(&server, &[&token]);
    server.restart();
    assert_lost(&server, &token, "restart");
}

#[test]
fn under_empty_start_lost_a_first_start_is_a_loss_and_no_later_one() {
    let mut server = stock().line("jwt.empty-start lost").start();
    assert_lost(&server, &earlier_token(), "restart");
    assert_eq!(server.ask("JWT.ADOPT *"), "1");
    assert_nothing_lost(&server, &[]);
    restart_cleanly(&mut server);
    assert_nothing_lost(&server, &[]);
    server.restart();
    assert_nothing_lost(&server, &[]);
}

#[test]
fn only_the_databases_that_held_revocations_have_a_loss() {
    let mut server = stock().start();
    server.ok("SELECT 3");
    let token = revoked_on(&server);
    server.restart();
    assert_eq!(server.status(&earlier_token()), "valid");
    server.ok("SELECT 3");
    assert_lost(&server, &token, "restart");
}
