//! Losses and replication.

use testkit::*;

use super::*;
use crate::replication::{catch_up, follow, pair};

#[test]
fn a_loss_and_its_adoption_replicate() {
    let (primary, replica) = pair();
    let token = revoked_on(&primary);
    let subscriber = replica.subscribe();
    primary.ok("FLUSHALL");
    catch_up(&replica, &primary);
    assert_lost(&replica, &token, "flush");
    assert!((0..2).any(|_| subscriber.event()["event"] == "loss"));
    assert_eq!(replica.ask("DEBUG DIGEST"), primary.ask("DEBUG DIGEST"));
    assert_eq!(replica.word("JWT.ADOPT *"), "READONLY");

    let newcomer = Setup::hs256().tcp().start();
    follow(&newcomer, &primary);
    assert_lost(&newcomer, &token, "flush");
    assert_eq!(primary.ask("JWT.ADOPT * NOWAIT"), "1");
    for node in [&replica, &newcomer] {
        catch_up(node, &primary);
        node.ok("REPLICAOF NO ONE");
        assert_nothing_lost(node, &[]);
    }
}

#[test]
fn a_flush_that_is_adopted_at_once_leaves_no_loss_on_the_replica() {
    let (primary, replica) = pair();
    revoked_on(&primary);
    primary.pipeline(["MULTI", "FLUSHALL", "JWT.ADOPT *", "EXEC"].map(Into::into));
    catch_up(&replica, &primary);
    assert_nothing_lost(&replica, &[]);
}

#[test]
fn a_primary_that_comes_back_empty_tells_its_replica() {
    let (mut primary, replica) = pair();
    let token = revoked_on(&primary);
    catch_up(&replica, &primary);
    primary.restart();
    eventually("the full sync", || replica.info("master_replid") == primary.info("master_replid"));
    replica.await_info("master_link_status", "up");
    assert_lost(&replica, &token, "restart");
}

#[test]
fn a_full_sync_logs_nobody_out() {
    for load in ["disabled", "swapdb"] {
        let primary = stock().tcp().start();
        let token = revoked_on(&primary);
        let lines = format!("repl-diskless-load {load}\njwt.empty-start lost");
        let replica = stock().tcp().line(&lines).start();
        follow(&replica, &primary);
        assert_nothing_lost(&replica, &[&token]);
        primary.ok("DEBUG CHANGE-REPL-ID");
        primary.ask("CLIENT KILL TYPE replica");
        catch_up(&replica, &primary);
        assert_eq!(primary.count("sync_full"), 2);
        replica.ok("REPLICAOF NO ONE");
        assert_nothing_lost(&replica, &[&token]);
        assert_nothing_lost(&primary, &[&token]);
    }
}

#[test]
fn a_replicas_crash_logs_nobody_out() {
    let (primary, mut replica) = pair();
    replica.ok("CONFIG REWRITE");
    replica.ok("SAVE");
    let token = revoked_on(&primary);
    catch_up(&replica, &primary);
    replica.restart();
    catch_up(&replica, &primary);
    assert_nothing_lost(&replica, &[&token]);
    replica.ok("REPLICAOF NO ONE");
    assert_nothing_lost(&replica, &[&token]);
}

#[test]
fn a_crashed_replica_that_is_promoted_before_it_syncs_has_a_loss() {
    let (mut primary, mut replica) = pair();
    replica.ok("CONFIG REWRITE");
    let token = revoked_on(&primary);
    catch_up(&replica, &primary);
    primary.kill();
    replica.restart();
    assert_eq!(replica.status(&token), "JWTUNAVAILABLE");
    replica.ok("REPLICAOF NO ONE");
    assert_lost(&replica, &token, "restart");
}

#[test]
fn a_failover_in_sync_logs_nobody_out() {
    let (primary, replica) = pair();
    let token = revoked_on(&primary);
    primary.ok("FAILOVER");
    replica.await_info("role", "master");
    primary.await_info("master_link_status", "up");
    for node in [&primary, &replica] {
        assert_nothing_lost(node, &[&token]);
    }
}

/// As in a rolling change of redis.conf, which begins with the replicas.
#[test]
fn a_replica_with_another_identity_claim_refuses_earlier_tokens() {
    let primary = stock().tcp().start();
    let token = revoked_on(&primary);
    let replica = stock().tcp().line("jwt.id-claim other").start();
    follow(&replica, &primary);
    assert_lost(&replica, &token, "settings");
    assert_nothing_lost(&primary, &[&token]);
    revoked_on(&primary);
    primary.ok("CONFIG SET jwt.max-ttl 99999999");
    catch_up(&replica, &primary);
    assert_lost(&replica, &token, "settings");
}

#[test]
fn a_replica_that_has_never_synced_or_is_cut_off_refuses_to_judge() {
    let (mut primary, replica) = pair();
    let token = earlier_token();
    assert_eq!([replica.status(&token), replica.status(&token)], ["valid"; 2]);
    primary.kill();
    replica.await_info("master_link_status", "down");
    let never_synced =
        Setup::hs256().line(&format!("replicaof 127.0.0.1 {}", primary.port())).start();
    let told_later = Setup::hs256().start();
    assert_eq!(told_later.status(&token), "valid");
    told_later.ok(&format!("REPLICAOF 127.0.0.1 {}", primary.port()));
    for node in [&replica, &never_synced, &told_later] {
        for question in ["CHECK #", "ISREVOKED #", "HEALTH", "GETVER a", "ISBANNED a", "SESSIONS a"]
        {
            let reply = node.ask(&format!("JWT.{question}").replace('#', &token));
            assert_has!(reply, "JWTUNAVAILABLE", "link");
        }
    }
    primary.restart();
    replica.await_status(&token, "valid");
}
