//! The module's memory is bounded, and it leaves nothing behind.

use std::fs;

use testkit::*;

/// Clients' buffers and the server's own statistics come and go.
const SLACK: i64 = 300 << 10;

pub fn module_threads(server: &Server) -> usize {
    let tasks = fs::read_dir(format!("/proc/{}/task", server.pid())).unwrap();
    let names = tasks.filter_map(|task| fs::read_to_string(task.ok()?.path().join("comm")).ok());
    names.filter(|name| name.starts_with("jwt-")).count()
}

#[track_caller]
fn await_memory_below(server: &Server, limit: i64) {
    eventually("used_memory is back", || server.count("used_memory") < limit);
}

fn check_different(server: &Server, tokens: std::ops::Range<usize>) {
    let (client, signer, exp) = (server.connect(), Signer::new("HS256"), now() + 3600);
    let check = |n| {
        format!("JWT.CHECK {}", signer.sign(&format!(r#"{{"sub":"{n}","jti":"{n}","exp":{exp}}}"#)))
    };
    assert!(client.pipeline(tokens.map(check)).iter().all(|reply| reply.starts_with("valid")));
}

#[test]
fn a_million_tokens_stay_within_the_cache_size() {
    let server = Setup::hs256().line("jwt.cache-size 4mb").start();
    server.await_scan();
    let empty = server.count("used_memory");
    check_different(&server, 0..1_000_000);
    assert!(server.count("jwt_cache_bytes") > 3 << 20);
    await_memory_below(&server, empty + (4 << 20) + SLACK);
    server.ok("CONFIG SET jwt.cache-size 0");
    await_memory_below(&server, empty + SLACK);
}

#[test]
fn a_thousand_rebuilds_leave_memory_flat() {
    let server = Setup::hs256().start();
    server.ok("DEBUG POPULATE 300 jwt-blacklist");
    server.await_scan();
    let (before, rebuilds) = (server.count("used_memory"), server.count("jwt_bloom_rebuilds"));
    for _ in 0..1000 {
        server.ok("JWT.REBUILD");
        server.await_scan();
        server.ok("JWT.RELOAD");
        server.ask("CONFIG GET jwt.*");
    }
    assert_eq!(server.count("jwt_bloom_rebuilds"), rebuilds + 1000);
    await_memory_below(&server, before + SLACK);
}

#[test]
fn unloading_leaves_no_thread_and_no_memory() {
    let signer = Signer::new("ES384");
    let server =
        Setup::without_module().file("secret", SECRET).file("keys", signer.key_file()).start();
    server.ok("SET jwt-blacklist:a 1");
    let cycle = || {
        server.ok(&format!(
            "MODULE LOAD {} secret-file secret key-file keys workers 2",
            module_path()
        ));
        assert_eq!(server.status(&signer.token(json!({"jti": "a"}))), "revoked");
        check_different(&server, 0..500);
        assert!(module_threads(&server) > 0);
        server.await_scan();
        eventually("the unload", || server.ask("MODULE UNLOAD jwt") == "OK");
        eventually("the threads are gone", || module_threads(&server) == 0);
    };
    cycle();
    let before = server.count("used_memory");
    (0..20).for_each(|_| cycle());
    await_memory_below(&server, before + SLACK);
    assert_has!(server.check("x"), "unknown command");
}

/// Counted by jemalloc, beside a command of the server's own with the same arguments.
#[test]
fn a_cache_hit_allocates_nothing() {
    const CALLS: usize = 20_000;
    // A thread's cache would report its counts late. Builds differ in the variable's name.
    let setup =
        Setup::hs256().env("MALLOC_CONF", "tcache:false").env("JE_MALLOC_CONF", "tcache:false");
    let (server, token) = (setup.start(), token!("sid": "phone", "aud": ["a", "b"]));
    server.await_scan();
    let allocations = || {
        let stats = server.ask("MEMORY MALLOC-STATS");
        let total = stats.lines().find(|line| line.starts_with("total:")).expect("jemalloc");
        total.split_whitespace().nth(6).unwrap().parse::<f64>().unwrap()
    };
    let per_call = |command: String| {
        let before = allocations();
        (0..CALLS).for_each(|_| drop(server.ask(&command)));
        (allocations() - before) / CALLS as f64
    };
    let [floor, check] =
        ["EXISTS", "JWT.CHECK"].map(|name| per_call(format!("{name} {token} CLAIM aud b")));
    assert!(floor > 1.0 && check < floor + 0.5, "{check} allocations beside {floor}");
    assert_eq!(server.count("jwt_checks_valid"), CALLS as i64);
}

#[test]
fn the_cache_stops_short_of_maxmemory() {
    let server = Setup::hs256().line("maxmemory 10mb").start();
    server.await_scan();
    check_different(&server, 0..30_000);
    assert!(server.count("jwt_cache_bytes") > 2 << 20);
    assert_eq!(server.ask("JWT.REVOKEID alice a"), "1");
    server.ok("SET unrelated 1");
}

#[test]
fn the_cache_gives_way_before_a_revocation_is_refused() {
    let server = Setup::hs256().start();
    server.await_scan();
    let empty = server.count("used_memory");
    check_different(&server, 0..20_000);
    let room = server.count("jwt_cache_bytes") / 2;
    assert!(room > 4 << 20);
    // In one go, so that the timer cannot make room first.
    let replies = server.pipeline([
        format!("CONFIG SET maxmemory {}", server.count("used_memory") + room),
        format!("SETRANGE data {} x", room * 5 / 4),
        "JWT.REVOKEID alice a".into(),
    ]);
    assert_eq!(replies[2], "1", "{replies:?}");

    server.ask("DEL data");
    server.ok(&format!("CONFIG SET maxmemory {}", empty + (2 << 20)));
    let replies = server.pipeline((0..40_000).map(|n| format!("JWT.REVOKEID alice {n}")));
    // A later one may fit again, since the client's buffers count too.
    let stored = replies.iter().position(|reply| reply != "1").expect("memory runs out");
    assert_has!(replies[stored], "OOM");
    assert!(stored >= 5000, "{stored}");
    assert_eq!(server.count("jwt_cache_bytes"), 0);
}
