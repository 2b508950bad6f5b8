//! The Bloom filter is a superset of the keys, however they arrive.

use redis::Value;
use testkit::*;

/// Commands that create the key `#`. Their other keys share a slot with `alice`.
pub const ARRIVALS: [&str; 12] = [
    "SET # 1",
    "MSET {alice}other 1 # 1",
    "INCR #",
    "SETBIT # 0 1",
    "HSET # a b",
    "XADD # * a b",
    "SET {alice}x 1;RENAME {alice}x #",
    "SET {alice}x 1;COPY {alice}x #",
    "SADD {alice}set 1;SUNIONSTORE # {alice}set",
    "RPUSH {alice}list 1;SORT {alice}list STORE #",
    "EVAL redis.call('SET',KEYS[1],1) 1 #",
    "MULTI;SET # 1;EXEC",
];
pub const ARRIVALS_FROM_DATABASE_1: [&str; 2] =
    ["SELECT 1;SET {alice}x 1;COPY {alice}x # DB 0;SELECT 0", "SELECT 1;SET # 1;MOVE # 0;SELECT 0"];
const SWAP: &str = "SELECT 1;SET # 1;SWAPDB 0 1;SELECT 0";

fn ready() -> Server {
    let server = Setup::hs256().start();
    server.await_info("jwt_bloom_state", "ready");
    server
}

fn rebuild(server: &Server) {
    server.ok("JWT.REBUILD");
    server.await_scan();
}

#[test]
fn a_token_with_nothing_against_it_costs_no_lookup() {
    let server = ready();
    server.ask("JWT.BAN mallory");
    ask!(server, "JWT.REVOKE {} SESSION", token!("sid": "lost"));
    server.ok("CONFIG RESETSTAT");
    for n in 0..100 {
        assert_eq!(server.status(&token!("sub": n, "sid": n, "tv": 0)), "valid");
    }
    assert_eq!(
        ["jwt_lookups", "keyspace_misses", "keyspace_hits"].map(|f| server.count(f)),
        [0; 3]
    );

    server.ok("CONFIG SET jwt.bloom-capacity 0");
    assert_eq!(server.info("jwt_bloom_state"), "off");
    assert_eq!(server.status(&token!("sid": "lost")), "revoked");
    // Its id, its session, its record, its list, and both kinds of cutoff.
    assert_eq!(server.count("jwt_lookups"), 6);
}

#[test]
fn it_learns_of_a_key_however_it_arrives() {
    let server = ready();
    let from_elsewhere = ARRIVALS_FROM_DATABASE_1.iter().chain([&SWAP]);
    for (n, arrival) in ARRIVALS.iter().chain(from_elsewhere).enumerate() {
        let token = token!("jti": n);
        assert_eq!(server.status(&token), "valid");
        server.pipeline(
            arrival.replace('#', &format!("jwt-blacklist:{n}")).split(';').map(Into::into),
        );
        assert_eq!(server.status(&token), "revoked", "{arrival}");
    }
    server.ok("SET x 1");
    let Value::BulkString(dump) = server.value("DUMP x") else { panic!() };
    assert_eq!(server.call(&[&b"RESTORE"[..], b"jwt-session:restored", b"0", &dump]), "OK");
    assert_eq!(server.status(&token!("sid": "restored")), "revoked");
}

#[test]
fn it_learns_of_the_keys_in_a_reload() {
    let (server, token) = (ready(), token!());
    ask!(server, "JWT.REVOKE {token}");
    server.ok("SAVE");
    server.ok("FLUSHDB");
    assert_eq!(server.ask("JWT.ADOPT *"), "1");
    rebuild(&server);
    assert_eq!((server.count("jwt_bloom_items"), server.status(&token)), (0, "valid".into()));
    let replies = server.pipeline(["DEBUG RELOAD NOSAVE".into(), format!("JWT.CHECK {token}")]);
    assert_has!(replies[1], "revoked");
}

#[test]
fn it_is_bypassed_after_a_load_on_a_full_server() {
    let server = Setup::without_module().file("secret", SECRET).start();
    server.ok("DEBUG POPULATE 200000 jwt-blacklist");
    // In a script, since Valkey looks up all of a pipeline's commands before it runs the first.
    let check =
        format!("EVAL return(redis.call('JWT.CHECK',ARGV[1])) 0 {}", token!("jti": 199_999));
    let load = format!("MODULE LOAD {} secret-file secret", module_path());
    let replies = server.pipeline([load, check.clone(), "INFO jwt".into()]);
    assert_has!(replies[1], "revoked");
    assert_has!(replies[2], "jwt_bloom_state:building");
    server.await_info("jwt_bloom_state", "ready");
    assert_eq!((server.word(&check), server.count("jwt_entries")), ("revoked".into(), 200_000));
}

#[test]
fn writes_and_swaps_during_a_rebuild_are_kept() {
    let server = ready();
    let other = server.connect();
    other.ok("SELECT 9");
    other.ok("SET jwt-session:swapped 1");
    server.ok("DEBUG POPULATE 300000 filler");
    server.ok("JWT.REBUILD");
    let mut written = 0;
    while server.info("jwt_scanning") == "1" {
        server.ok(&format!("SET jwt-blacklist:{written} 1"));
        written += 1;
        if written == 5 {
            // The scan is in database 0, and the session's key moves behind its cursor.
            server.ok("SWAPDB 0 9");
            server.ok("SELECT 9");
        }
    }
    assert!(written > 5, "the rebuild comes in slices");
    // Otherwise the swap's loss would refuse these, whatever the filter says.
    assert_eq!(server.ask("JWT.ADOPT *"), "1");
    for id in 0..written {
        assert_eq!(server.status(&token!("jti": id)), "revoked");
    }
    assert_eq!(server.connect().status(&token!("sid": "swapped")), "revoked");
    assert_eq!(server.count("jwt_entries"), written);
}

#[test]
fn the_timer_sheds_expired_names() {
    let server = ready();
    server.pipeline((0..100).map(|n| format!("SET jwt-blacklist:{n} 1 PX 1")));
    server.await_info("jwt_entries", "0");
    assert_eq!(server.status(&token!("jti": 7)), "valid");
    assert_eq!(["jwt_bloom_items", "jwt_bloom_false_positives"].map(|f| server.count(f)), [100, 1]);
    server.ok("CONFIG SET jwt.bloom-rebuild-interval 1");
    server.await_info("jwt_bloom_items", "0");
}

#[test]
fn it_grows_when_it_is_outgrown() {
    let server = Setup::hs256().line("jwt.bloom-capacity 100").start();
    server.await_scan();
    assert!(server.count("jwt_bloom_bytes") < 200);
    server.pipeline((0..5000).map(|n| format!("SET jwt-blacklist:{n} 1")));
    eventually("a larger filter", || server.count("jwt_bloom_bytes") > 6000);
    server.await_scan();
    let checks = server.pipeline((0..5000).map(|n| format!("JWT.CHECK {}", token!("jti": n))));
    assert!(checks.iter().all(|reply| reply.starts_with("revoked")));
}

const HUGE_FILTER: &str = "jwt.bloom-capacity 1000000000 jwt.bloom-error-rate 0.000001";

#[test]
fn a_filter_that_cannot_fit_is_refused_at_load() {
    let setup = Setup::hs256().line("maxmemory 100mb").load_with(&HUGE_FILTER.replace("jwt.", ""));
    assert_has!(setup.refusal(), "cannot load", "bloom-capacity", "maxmemory");
}

#[test]
fn a_filter_that_cannot_fit_is_refused_by_config_set() {
    let server = ready();
    let before = server.ask("CONFIG GET jwt.bloom-capacity");
    let refusal = ask!(server, "CONFIG SET maxmemory 100mb {HUGE_FILTER}");
    assert_has!(refusal, "bloom-capacity", "more than maxmemory");
    assert_eq!(server.ask("CONFIG GET jwt.bloom-capacity"), before);
    assert_eq!(server.info("maxmemory"), "0");

    server.ok("CONFIG SET maxmemory 20mb");
    assert_has!(server.ask("CONFIG SET jwt.bloom-capacity 20000000"), "more than maxmemory");
    server.ok("CONFIG SET jwt.bloom-capacity 20000000 maxmemory 200mb");
    server.await_scan();
    assert!(server.count("jwt_bloom_bytes") > 20 << 20);
}

#[test]
fn without_memory_to_grow_it_gets_fuller_and_misses_nothing() {
    const ENTRIES: i64 = 50_000;
    let server = Setup::hs256().load_with("bloom-capacity 100 bloom-error-rate 0.000001").start();
    server.await_scan();
    server.pipeline([
        format!("DEBUG POPULATE {ENTRIES} jwt-blacklist"),
        "CONFIG SET maxmemory 1".into(),
    ]);
    rebuild(&server);
    let cramped = server.count("jwt_bloom_bytes");
    assert_eq!(server.info("jwt_bloom_state"), "ready");
    assert!(server.count("jwt_bloom_items") >= ENTRIES);
    let checks = (0..ENTRIES).step_by(10).map(|n| format!("JWT.CHECK {}", token!("jti": n)));
    assert!(server.pipeline(checks).iter().all(|reply| reply.starts_with("revoked")));

    server.ok("CONFIG SET maxmemory 0");
    rebuild(&server);
    assert!(server.count("jwt_bloom_bytes") > 4 * cramped);
}
