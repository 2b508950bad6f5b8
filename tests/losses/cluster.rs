//! Losses in a cluster, where each slot has a ledger of its own.

use testkit::cluster::{meet, node, replica_of_first};
use testkit::*;

use super::*;
use crate::cluster::{await_owner, move_atomically};

/// Slots 749, 8955 and 0.
const TAGS: [&str; 3] = ["{alice}", "{bob}", "{3560}"];

fn stock_node() -> Setup {
    node().line("save 3600 1\njwt.audit-retention 9000")
}

fn await_up(node: &Server) {
    eventually("the cluster is up", || node.ask("CLUSTER INFO").contains("cluster_state:ok"));
}

/// Serves the slots of [`TAGS`] and a few more, so that its ledgers are soon written.
fn lone(setup: Setup) -> Server {
    let node = setup.line("cluster-require-full-coverage no").start();
    node.ok("CLUSTER ADDSLOTSRANGE 0 999 8955 8955");
    await_up(&node);
    node
}

fn statuses(node: &Server) -> [String; 3] {
    TAGS.map(|tag| {
        node.status(&format!("{tag}{}", token!("sub": format!("{tag}other"), "iat": now() - 900)))
    })
}

fn await_ledgers(node: &Server, count: usize) {
    let ledgers = || node.value("KEYS jwt-ledger*").into_sequence().unwrap().len();
    eventually("each slot has the loss", || ledgers() == count);
}

#[test]
fn a_clean_restart_logs_nobody_out_and_a_crash_is_a_loss_in_every_slot() {
    let mut node = lone(stock_node());
    let first = revoked_on(&node);
    restart_cleanly(&mut node);
    await_up(&node);
    assert_eq!(statuses(&node), ["valid"; 3]);
    assert_nothing_lost(&node, &[&first]);

    let second = revoked_on(&node);
    assert_eq!(node.ask("JWT.BAN {bob}banned"), "1");
    node.restart();
    await_up(&node);
    assert_lost(&node, &second, "restart");
    assert_eq!(statuses(&node), ["revoked"; 3]);
    assert_eq!(node.ask("JWT.ISBANNED {bob}banned"), "1");
    assert_eq!([(); 2].map(|()| node.ask("JWT.ADOPT {bob}")), ["1", "0"]);
    assert_eq!(statuses(&node), ["revoked", "valid", "revoked"]);
}

/// One step of the timer writes into many slots, which the server sends on as one transaction.
#[test]
fn the_ledgers_reach_the_replica_and_the_aof_whole() {
    let mut nodes = [lone(stock_node().line("appendonly yes\nappendfsync no"))];
    let replica = stock_node().line("cluster-require-full-coverage no").start();
    meet(&replica, &nodes[0]);
    let id = nodes[0].ask("CLUSTER MYID");
    eventually("it knows its primary", || ask!(replica, "CLUSTER REPLICATE {id}") == "OK");
    replica.await_info("master_link_status", "up");
    let [primary] = &mut nodes;
    let token = revoked_on(primary);
    let subscriber = primary.subscribe();
    primary.ok("FLUSHALL");
    assert_eq!(subscriber.event()["event"], "loss");
    await_ledgers(primary, 1001);
    await_ledgers(&replica, 1001);
    assert_eq!(replica.count("jwt_lost_at"), primary.count("jwt_lost_at"));

    let ledger = primary.ask("HGETALL jwt-ledger:{10419}");
    primary.restart();
    await_up(primary);
    assert_lost(primary, &token, "flush");
    assert_eq!(primary.ask("HGETALL jwt-ledger:{10419}"), ledger);
    assert_eq!(statuses(primary), ["revoked"; 3]);

    primary.kill();
    replica.ok("CLUSTER FAILOVER TAKEOVER");
    await_up(&replica);
    assert_lost(&replica, &token, "flush");
    assert_eq!(statuses(&replica), ["revoked"; 3]);
    for slot in [0, 749, 8955] {
        assert_has!(ask!(replica, "CLUSTER GETKEYSINSLOT {slot} 9"), "jwt-ledger");
    }
    assert!(!replica.log().contains("CRITICAL"), "{}", replica.log());
}

fn has_atomic_migration(node: &Server) -> bool {
    let valkey = node.info("valkey_version");
    if valkey.is_empty() { !node.is_redis_before(8, 4) } else { !valkey.starts_with(['7', '8']) }
}

#[test]
fn resharding_a_new_node_and_a_failover_log_nobody_out() {
    let mut nodes = Vec::from(shards(stock_node));
    let token = revoked_on(&nodes[0]);
    let newcomer = stock_node().line("jwt.empty-start lost").start();
    administer(&format!("add-node {} {}", address(&newcomer), address(&nodes[0])));
    await_up(&newcomer);
    let id = newcomer.ask("CLUSTER MYID");
    eventually("all know it", || nodes.iter().all(|node| node.ask("CLUSTER NODES").contains(&id)));
    reshard(&nodes[0], &newcomer, 750);
    nodes.insert(0, newcomer);
    await_owner(&nodes, &nodes[0]);
    assert_nothing_lost(&nodes[0], &[&token]);

    let replica = replica_of_first(&nodes);
    testkit::cluster::fail_over_to(&replica);
    nodes.insert(0, replica);
    await_owner(&nodes, &nodes[0]);
    assert_nothing_lost(&nodes[0], &[&token]);

    if has_atomic_migration(&nodes[0]) {
        reshard(&nodes[2], &nodes[0], 251);
        move_atomically(&nodes, 0, 3);
        assert_nothing_lost(&nodes[3], &[&token]);
    }
    nodes.iter().for_each(|node| assert_eq!(node.count("jwt_lost_at"), 0));
}

#[test]
fn a_loss_stays_in_its_shard_and_moves_with_its_slots() {
    let nodes = shards(stock_node);
    let token = revoked_on(&nodes[0]);
    let of_bob = format!("{{bob}}{}", token!("sub": "bob"));
    nodes[0].ok("FLUSHALL");
    assert_lost(&nodes[0], &token, "flush");
    assert_eq!(nodes[1].status(&of_bob), "valid");
    await_ledgers(&nodes[0], 5461);

    reshard(&nodes[0], &nodes[1], 1000);
    await_owner(&nodes, &nodes[1]);
    assert_lost(&nodes[1], &token, "flush");
    assert_eq!(nodes[1].status(&of_bob), "valid");
    if has_atomic_migration(&nodes[0]) {
        move_atomically(&nodes, 1, 2);
        assert_lost(&nodes[2], &token, "flush");
        nodes[1].await_info("jwt_lost_at", "0");
    }
}

#[test]
fn a_changed_subject_claim_is_a_loss_in_every_slot() {
    let node = lone(stock_node());
    revoked_on(&node);
    node.ok("CONFIG SET jwt.subject-claim user");
    for tag in TAGS {
        assert_eq!(
            cause(&node, &format!("{tag}{}", token!("user": tag, "iat": now() - 900))),
            "lost"
        );
    }
}

#[test]
fn a_node_with_untagged_entries_refuses_to_judge() {
    let node = lone(stock_node());
    node.ok("SET jwt-blacklist:moved{alice} 1");
    assert_eq!(node.status(&earlier_token()), "JWTUNAVAILABLE");
    node.ask("DEL jwt-blacklist:moved{alice}");
    assert_nothing_lost(&node, &[]);
}
