//! The Bloom filter is a superset of the keys, however they arrive.

use redis::Value;
use testkit::*;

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
    assert_eq!(server.count("jwt_lookups"), 3);
}

#[test]
fn it_learns_of_a_key_however_it_arrives() {
    let server = ready();
    for (n, arrival) in [
        "SET # 1",
        "MSET other 1 # 1",
        "INCR #",
        "SETBIT # 0 1",
        "HSET # a b",
        "XADD # * a b",
        "SET x 1;RENAME x #",
        "SET x 1;COPY x #",
        "SADD set 1;SUNIONSTORE # set",
        "RPUSH list 1;SORT list STORE #",
        "SELECT 1;SET x 1;COPY x # DB 0;SELECT 0",
        "SELECT 1;SET # 1;MOVE # 0;SELECT 0",
        "SELECT 1;SET # 1;SWAPDB 0 1;SELECT 0",
        "EVAL redis.call('SET',KEYS[1],1) 1 #",
    ]
    .into_iter()
    .enumerate()
    {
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
