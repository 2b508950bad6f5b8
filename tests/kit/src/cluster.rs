//! Real clusters.

use std::process::Output;
use std::time::{Duration, Instant};

use crate::{Server, Setup, ask, await_replicas, cli, eventually};

/// Accepts what [`crate::token`] signs.
pub fn node() -> Setup {
    Setup::hs256().cluster_node().line("cluster-node-timeout 3000").patient()
}

fn run_manager(arguments: &str) -> Output {
    cli().arg("--cluster").args(arguments.split(' ')).arg("--cluster-yes").output().unwrap()
}

pub fn administer(arguments: &str) {
    let output = run_manager(arguments);
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stdout));
}

/// The manager refuses to begin until every node, replicas too, has heard of the last change.
fn await_agreement(entry: &Server) {
    let check = format!("check {}", address(entry));
    eventually("all nodes agree", || run_manager(&check).status.success());
}

/// Moves the lowest slots of `from`.
pub fn reshard(from: &Server, to: &Server, slots: u16) {
    let entry = address(from);
    await_agreement(from);
    let [source, target] = [from, to].map(|node| node.ask("CLUSTER MYID"));
    let what = format!("--cluster-from {source} --cluster-to {target} --cluster-slots {slots}");
    administer(&format!("reshard {entry} {what}"));
}

pub fn address(node: &Server) -> String {
    format!("127.0.0.1:{}", node.port())
}

pub fn meet(node: &Server, other: &Server) {
    let bus = other.ask("CONFIG GET cluster-port").replace("cluster-port ", "");
    node.ok(&format!("CLUSTER MEET 127.0.0.1 {} {bus}", other.port()));
}

/// The shards own their slots in this order. `alice` hashes to slot 749, on the first.
pub fn shards(setup: impl Fn() -> Setup) -> [Server; 3] {
    let nodes = [(); 3].map(|()| setup().start());
    administer(&format!("create {}", nodes.each_ref().map(address).join(" ")));
    for node in &nodes {
        eventually("the cluster is up", || node.ask("CLUSTER INFO").contains("cluster_state:ok"));
    }
    nodes
}

pub fn replica_of_first(nodes: &[Server]) -> Server {
    let replica = node().start();
    let primary = nodes[0].ask("CLUSTER MYID");
    await_agreement(&nodes[0]);
    administer(&format!("add-node {} {}", address(&replica), address(&nodes[0])));
    eventually("it knows its primary", || ask!(replica, "CLUSTER REPLICATE {primary}") == "OK");
    replica.await_info("master_link_status", "up");
    await_replicas(&nodes[0], 1);
    for node in nodes {
        eventually("it is known", || ask!(node, "CLUSTER REPLICAS {primary}").contains("slave"));
    }
    replica
}

/// A cluster of one.
pub fn owning_all_slots(setup: Setup) -> Server {
    let node = setup.start();
    node.ok("CLUSTER ADDSLOTSRANGE 0 16383");
    eventually("the cluster is up", || node.ask("CLUSTER INFO").contains("cluster_state:ok"));
    node
}

/// A planned failover. Just after a start, the cluster can lose the request or a vote on its way.
pub fn fail_over_to(replica: &Server) {
    let mut asked = None::<Instant>;
    eventually("the replica has taken over", || {
        if asked.is_none_or(|asked| asked.elapsed() > Duration::from_secs(6)) {
            replica.ask("CLUSTER FAILOVER");
            asked = Some(Instant::now());
        }
        replica.info("role") == "master"
    });
}
