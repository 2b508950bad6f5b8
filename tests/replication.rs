//! Replicas serve checks, and take over.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::thread;

use testkit::*;

pub fn follow(replica: &Server, primary: &Server) {
    replica.ok(&format!("REPLICAOF 127.0.0.1 {}", primary.port()));
    replica.await_info("master_link_status", "up");
    catch_up(replica, primary);
}

pub fn catch_up(replica: &Server, primary: &Server) {
    // A counter would start again after a flush.
    static MARKS: AtomicUsize = AtomicUsize::new(0);
    let mark = MARKS.fetch_add(1, Relaxed).to_string();
    primary.ok(&format!("SET {{mark}} {mark}"));
    eventually("the replica catches up", || replica.ask("GET {mark}") == mark);
}

pub fn patient() -> Setup {
    Setup::hs256().tcp().patient()
}

pub fn pair() -> (Server, Server) {
    let [primary, replica] = [(); 2].map(|()| patient().start());
    follow(&replica, &primary);
    (primary, replica)
}

fn revoked_on(primary: &Client) -> String {
    let token = token!();
    assert_eq!(ask!(primary, "JWT.REVOKE {token} NOWAIT"), "1");
    token
}

#[test]
fn a_replica_checks_after_each_kind_of_sync() {
    for (diskless, load) in [("no", "disabled"), ("yes", "on-empty-db"), ("yes", "swapdb")] {
        let primary = Setup::hs256().tcp().line(&format!("repl-diskless-sync {diskless}")).start();
        let replica = Setup::hs256().tcp().line(&format!("repl-diskless-load {load}")).start();
        replica.await_scan();
        let before = revoked_on(&primary);
        assert_eq!(replica.status(&before), "valid");
        follow(&replica, &primary);
        assert_eq!(replica.log().contains("to parser"), diskless == "yes", "{}", replica.log());

        primary.ask("CLIENT KILL TYPE replica");
        let while_cut_off = revoked_on(&primary);
        catch_up(&replica, &primary);
        assert_eq!(primary.count("sync_partial_ok"), 1);

        primary.ok("DEBUG CHANGE-REPL-ID");
        primary.ask("CLIENT KILL TYPE replica");
        let before_second_sync = revoked_on(&primary);
        catch_up(&replica, &primary);
        assert_eq!(primary.count("sync_full"), 2);

        for token in [before, while_cut_off, before_second_sync] {
            assert_eq!(replica.status(&token), "revoked");
        }
        assert_eq!(replica.status(&token!()), "valid");
        replica.await_info("jwt_entries", "3");
    }
}

#[test]
fn a_replica_gets_the_events_and_refuses_writes() {
    let (primary, replica) = pair();
    let subscriber = replica.subscribe();
    assert_eq!(
        primary.pipeline(["JWT.BAN alice NOWAIT".into(), "WAIT 1 60000".into()]),
        ["1", "1"]
    );
    assert_eq!(replica.status(&token!()), "banned");
    assert_eq!(subscriber.event()["event"], "ban");
    assert_eq!(replica.word("JWT.UNBAN alice"), "READONLY");
    assert_eq!(replica.word(&format!("JWT.CONSUME {}", token!())), "READONLY");
}

#[test]
fn a_replica_without_the_module_follows() {
    let (primary, replica) = (Setup::hs256().tcp().start(), Setup::without_module().tcp().start());
    follow(&replica, &primary);
    let [a, b] = ["a", "b"].map(|id| token!("jti": id, "sid": id));
    let commands = ["REVOKE #a SESSION", "CONSUME #b", "CONSUME #b", "BAN alice", "UNBAN alice"];
    primary.pipeline(
        commands.map(|command| format!("JWT.{command}").replace("#a", &a).replace("#b", &b)),
    );
    catch_up(&replica, &primary);
    assert_eq!(replica.keys().len(), 6);
    assert_eq!(replica.ask("DEBUG DIGEST"), primary.ask("DEBUG DIGEST"));
    assert_eq!(replica.ask("PEXPIRETIME jwt-session:b"), primary.ask("PEXPIRETIME jwt-session:b"));
}

#[test]
fn a_cut_off_replica_can_be_told_to_refuse() {
    let (mut primary, replica) = pair();
    replica.ok("CONFIG SET replica-serve-stale-data no");
    primary.kill();
    eventually("the replica notices", || replica.status(&token!()) == "MASTERDOWN");
}

#[test]
fn a_replica_minds_an_evicting_policy_too() {
    let (_primary, replica) = pair();
    replica.ok("CONFIG SET maxmemory 1gb maxmemory-policy allkeys-lru");
    assert_eq!(replica.status(&token!()), "JWTUNAVAILABLE");
}

#[test]
fn sentinel_promotes_a_replica_that_keeps_the_promise() {
    let (mut primary, mut replica) = pair();
    let sentinel = sentinel_of(&primary);
    let token = revoked_on(&primary);
    assert_eq!(primary.ask("WAIT 1 60000"), "1");
    primary.kill();
    sentinel.ok("SENTINEL SET main down-after-milliseconds 1000 failover-timeout 5000");
    await_promotion(&sentinel, &mut replica);
    assert_eq!([replica.status(&token), replica.status(&revoked_on(&replica))], ["revoked"; 2]);
}

#[test]
fn pauses_and_a_failover_under_load_lose_nothing() {
    let signer = Signer::new("ES384");
    let [primary, replica] =
        [(); 2].map(|()| Setup::trusting(&signer).tcp().line("jwt.cache-size 0").start());
    follow(&replica, &primary);
    let (acknowledged, done) = (AtomicUsize::new(0), AtomicBool::new(false));
    let token = |n: usize| signer.token(json!({"jti": n}));
    let await_more = || {
        let target = acknowledged.load(Relaxed) + 20;
        eventually("more revocations", || acknowledged.load(Relaxed) >= target);
    };
    // A demoted server hangs up on the clients that it had blocked.
    let try_on_primary = |command: &str, token: String| {
        primary
            .connect()
            .try_call(&[command, &token])
            .map(|reply| shown(&reply))
            .unwrap_or_default()
    };
    thread::scope(|scope| {
        let _stop = crate::SetOnDrop(&done);
        scope.spawn(|| {
            while !done.load(Relaxed) {
                // The repeat of an unconfirmed write replies 0.
                let reply = try_on_primary("JWT.REVOKE", token(acknowledged.load(Relaxed)));
                if reply.parse::<u8>().is_ok() {
                    acknowledged.fetch_add(1, Relaxed);
                }
            }
        });
        await_more();
        for _ in 0..3 {
            scope.spawn(|| {
                while !done.load(Relaxed) {
                    let reply = try_on_primary("JWT.CHECK", token(acknowledged.load(Relaxed) - 1));
                    assert!(!reply.starts_with("valid"));
                }
            });
        }
        for kind in ["WRITE", "ALL"].repeat(3) {
            primary.ok(&format!("CLIENT PAUSE 50 {kind}"));
            await_more();
        }
        primary.ok("FAILOVER");
        replica.await_info("role", "master");
        primary.await_info("master_failover_state", "no-failover");
    });
    for n in 0..acknowledged.into_inner() {
        assert_eq!([&primary, &replica].map(|server| server.status(&token(n))), ["revoked"; 2]);
    }
}
