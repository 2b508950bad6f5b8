//! The count of entries, `max-entries`, and `maxmemory`.

use testkit::*;

pub fn limited(entries: usize, when_full: &str) -> Server {
    let server = Setup::hs256().load_with(&format!("max-entries {entries} when-full {when_full}"));
    let server = server.start();
    server.await_scan();
    server
}

#[test]
fn the_count_follows_the_keyspace() {
    for limit in [0, 100] {
        let mut server = limited(limit, "reject");
        for (command, entries) in [
            ("JWT.REVOKEID alice a", 1),
            ("JWT.ENDSESSION alice s", 1),
            ("JWT.BUMPVER alice", 1),
            ("MSET jwt-blacklist:b 1 jwt-blacklist/shop:c 1 other 1", 3),
            ("SET jwt-blacklist:b 2", 3),
            ("RENAME other jwt-blacklist:d", 4),
            ("RENAME jwt-blacklist:d jwt-blacklist:b", 3),
            ("COPY jwt-blacklist:a jwt-blacklist:b REPLACE", 3),
            ("RENAME jwt-blacklist/shop:c elsewhere", 2),
            ("SADD jwt-blacklist:set x", 3),
            ("SREM jwt-blacklist:set x", 2),
            ("DEL jwt-blacklist:a", 1),
            ("SET jwt-blacklist:e 1", 2),
            ("PEXPIRE jwt-blacklist:e 20", 1),
            ("SWAPDB 0 1", 1),
            ("SET jwt-blacklist:b 1", 2),
            ("DEBUG RELOAD", 2),
            ("FLUSHDB", 1),
            ("SAVE", 1),
            ("FLUSHDB ASYNC", 1),
        ] {
            server.ask(command);
            eventually(command, || server.count("jwt_entries") == entries);
        }
        server.restart();
        assert_eq!(server.count("jwt_entries"), 1);
        server.ok("FLUSHALL");
        assert_eq!(server.count("jwt_entries"), 0);
    }
}

#[test]
fn reject_refuses_new_entries_and_nothing_else() {
    let server = limited(2, "reject");
    let [a, b, c] = [(); 3].map(|()| token!("sid": "phone"));
    assert_eq!([&a, &b, &a].map(|token| ask!(server, "JWT.REVOKE {token}")), ["1", "1", "0"]);
    for command in
        [format!("REVOKE {c} SESSION"), format!("CONSUME {c}"), "REVOKEID alice x".into()]
    {
        assert_has!(ask!(server, "JWT.{command}"), "JWTFULL", "max-entries");
    }
    assert_eq!(server.keys().len(), 2);
    assert_eq!([server.ask("JWT.ENDSESSION alice s"), server.ask("JWT.BUMPVER alice")], ["1", "1"]);
}

#[test]
fn expired_entries_are_reclaimed_first() {
    for when_full in ["reject", "evict"] {
        let server = limited(2, when_full);
        server.ok("DEBUG SET-ACTIVE-EXPIRE 0");
        server.ask("JWT.REVOKEID alice kept");
        server.ok("SET jwt-blacklist:brief 1 PX 30");
        let written = now_millis();
        eventually("the entry has expired", || now_millis() > written + 40);
        assert_eq!(server.ask("JWT.REVOKEID alice new"), "1");
        assert_eq!(server.keys(), ["jwt-blacklist:kept", "jwt-blacklist:new"]);
        assert_eq!(server.count("jwt_evictions"), 0);
    }
}

#[test]
fn after_a_lowered_limit_each_write_reclaims_only_a_few_entries() {
    let server = limited(100_000, "reject");
    server.ok("DEBUG SET-ACTIVE-EXPIRE 0");
    server.ask("JWT.REVOKEID alice kept");
    server.pipeline((0..5000).map(|n| format!("SET jwt-blacklist:{n} 1 PX 2000")));
    let written = now_millis();
    server.ok("JWT.REBUILD");
    server.await_scan();
    eventually("the entries have expired", || now_millis() > written + 2010);
    server.ok("CONFIG SET jwt.max-entries 100");

    let replies = server.pipeline(["DBSIZE", "JWT.REVOKEID alice first", "DBSIZE"].map(Into::into));
    let [before, added, after] = [0, 1, 2].map(|n| replies[n].parse::<i64>().unwrap());
    assert!(added == 1 && before - after < 500, "{replies:?}");
    for n in 0..98 {
        assert_eq!(ask!(server, "JWT.REVOKEID alice new-{n}"), "1");
    }
    assert_has!(server.ask("JWT.REVOKEID alice one-too-many"), "JWTFULL");
    assert_eq!((server.keys().len(), server.count("jwt_evictions")), (100, 0));
    assert_eq!(server.status(&token!("jti": "kept")), "revoked");
}

#[test]
fn over_maxmemory_a_subject_can_still_be_stopped() {
    let (server, token) = (Setup::hs256().start(), token!("sid": "phone"));
    server.ok("CONFIG SET maxmemory 1");
    for command in ["REVOKE #", "CONSUME #", "LOGOUT #", "REVOKEID alice a", "ENDSESSION alice s"] {
        assert_eq!(server.word(&format!("JWT.{}", command.replace('#', &token))), "OOM");
    }
    assert_eq!((server.ask("DBSIZE"), server.status(&token)), ("0".into(), "valid".into()));
    assert_eq!([server.ask("JWT.BUMPVER alice"), server.ask("JWT.BAN alice")], ["1", "2"]);
    assert_eq!(server.status(&token), "banned");
}

#[test]
fn a_revocation_lost_to_maxmemory_is_counted_and_logged() {
    for (is_allowed, line) in [("yes", "evicted a revocation"), ("no", "eviction under maxmemory")]
    {
        let server = Setup::hs256().line(&format!("jwt.allow-eviction {is_allowed}")).start();
        server.ask("JWT.REVOKEID alice a");
        server.ok("CONFIG SET maxmemory-policy volatile-ttl maxmemory 1");
        server.await_info("jwt_lost_to_maxmemory", "1");
        server.await_log(line);
    }
}

#[test]
fn over_maxmemory_a_transaction_or_script_adds_no_entry() {
    let server = Setup::hs256().start();
    server.ok("CONFIG SET maxmemory 1");
    let replies = server.pipeline(["MULTI", "JWT.REVOKEID alice a", "EXEC"].map(Into::into));
    assert_has!(replies.concat(), "OOM");
    assert_has!(server.ask("EVAL return(redis.call('JWT.REVOKEID','alice','a')) 0"), "OOM");
    assert_eq!(server.ask("DBSIZE"), "0");
}
