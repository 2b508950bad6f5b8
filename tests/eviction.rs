//! `when-full evict`: a command starts it, and the timer does the rest.

use testkit::*;

use crate::capacity::limited;

const LIMIT: i64 = 20_000;
const TENTH: i64 = LIMIT / 10;

/// Entry 0 ends first.
fn full() -> Server {
    let setup = Setup::hs256().load_with(&format!("max-entries {LIMIT} when-full evict"));
    let server = setup.tcp().start();
    server.pipeline((0..LIMIT).map(|n| format!("SET jwt-blacklist:{n} 1 EX {}", 1000 + n * 100)));
    let_the_timer_run(&server);
    server
}

/// A scan shares its slices with the eviction.
fn let_the_timer_run(server: &Server) {
    server.ok("JWT.REBUILD");
    server.await_scan();
}

/// The server runs one short pipeline to its end before any timer.
#[track_caller]
fn start_eviction_and(server: &Server, commands: &[&str]) -> i64 {
    let all = [&["JWT.REVOKEID alice new", "DBSIZE"], commands].concat();
    let replies = server.pipeline(all.into_iter().map(Into::into));
    assert_eq!(replies[0], "1");
    assert!(replies[2..].iter().all(|reply| reply == "OK" || reply == "1"), "{replies:?}");
    // One key is the ledger.
    let dropped = LIMIT + 2 - replies[1].parse::<i64>().unwrap();
    assert!((1..TENTH / 4).contains(&dropped), "the command itself dropped {dropped}");
    dropped
}

#[track_caller]
fn await_end(server: &Server, dropped: i64) {
    eventually("the eviction ends", || server.log().contains("when-full evict dropped"));
    assert_has!(server.log(), format!("dropped {dropped} entries"));
    assert_eq!(server.count("jwt_evictions"), dropped);
}

#[test]
fn evict_drops_the_soonest_tenth_without_a_scan() {
    let server = limited(100_000, "evict");
    server.ok("DEBUG POPULATE 100000 other");
    server.pipeline((0..100_000).map(|n| format!("SET jwt-blacklist:{n} 1 EX {}", 1000 + n * 100)));
    let (subscriber, rebuilds) = (server.subscribe(), server.count("jwt_bloom_rebuilds"));
    server.ok("CONFIG RESETSTAT");
    assert_eq!(server.ask("JWT.REVOKEID alice new"), "1");

    eventually("the eviction ends", || server.log().contains("when-full evict dropped"));
    assert_eq!((server.count("jwt_evictions"), server.count("jwt_entries")), (10_000, 90_001));
    assert_eq!([9999, 10_000].map(|n| ask!(server, "EXISTS jwt-blacklist:{n}")), ["0", "1"]);
    assert_eq!(server.keys().len(), 190_001);
    assert_eq!(
        [subscriber.event(), subscriber.event()].map(|event| event["event"].clone()),
        ["evict", "revoke"]
    );
    assert_has!(server.log(), "dropped 10000 entries");
    assert_eq!((server.count("jwt_bloom_rebuilds"), server.count("jwt_scanning")), (rebuilds, 0));
    assert!(!server.ask("INFO commandstats").contains("cmdstat_scan"));
}

#[test]
fn evict_drops_at_least_one_in_any_database() {
    let server = limited(2, "evict");
    let elsewhere = server.connect();
    elsewhere.ok("SELECT 5");
    elsewhere.ok("SET jwt-blacklist:soon 1 EX 100");
    assert_eq!(["a", "b"].map(|id| ask!(server, "JWT.REVOKEID alice {id}")), ["1", "1"]);
    assert_eq!([server.keys().len(), elsewhere.keys().len()], [2, 0]);
}

#[test]
fn entries_written_meanwhile_are_spared_though_they_end_first() {
    let server = full();
    let revoke = format!("JWT.REVOKE {}", token!("jti": "brief", "exp": now() + 500));
    let by_hand = ["SET jwt-blacklist:by-hand 1 EX 500", "EXPIRE jwt-blacklist:1500 500"];
    start_eviction_and(&server, &[&revoke, by_hand[0], by_hand[1]]);
    await_end(&server, TENTH);
    let statuses = ["new", "brief", "by-hand", "1500", "2000", "2001"];
    assert_eq!(
        statuses.map(|id| server.status(&token!("jti": id))),
        ["revoked", "revoked", "revoked", "revoked", "valid", "revoked"]
    );
    assert_eq!(server.count("jwt_entries"), LIMIT - TENTH + 3);
}

#[test]
fn it_waits_out_a_pause_and_reaches_a_replica() {
    let (server, replica) = (full(), Setup::without_module().start());
    replica.ok(&format!("REPLICAOF 127.0.0.1 {}", server.port()));
    replica.await_info("master_link_status", "up");
    let dropped = start_eviction_and(&server, &["CLIENT PAUSE 600000 WRITE"]);
    let_the_timer_run(&server);
    assert_eq!(server.count("jwt_evictions"), dropped);
    server.ok("CLIENT UNPAUSE");
    await_end(&server, TENTH);
    eventually("the replica follows", || replica.ask("DBSIZE") == server.ask("DBSIZE"));
    assert_eq!(replica.keys(), server.keys());
}

#[test]
fn a_demotion_ends_it_for_good() {
    // This primary refuses to sync, so the data stays.
    let (server, primary) = (full(), Setup::without_module().tcp().start());
    primary.ok("ACL SETUSER default -psync -sync");
    let dropped =
        start_eviction_and(&server, &[&format!("REPLICAOF 127.0.0.1 {}", primary.port())]);
    await_end(&server, dropped);
    server.ok("REPLICAOF NO ONE");
    let_the_timer_run(&server);
    assert_eq!(server.keys().len() as i64, LIMIT + 1 - dropped);
}

#[test]
fn an_operator_can_call_it_off() {
    for setting in ["when-full reject", "max-entries 0", "max-entries 50000"] {
        let server = full();
        let dropped = start_eviction_and(&server, &[&format!("CONFIG SET jwt.{setting}")]);
        await_end(&server, dropped);
    }
}
