//! Redis Cluster: three real shards, and a real cluster client.

mod cutoffs;
mod moving;
mod routing;
mod sessions_and_audit;
mod warm_cache;

use redis::cluster::{ClusterClient, ClusterConnection};
use testkit::cluster::{node, replica_of_first};
use testkit::*;

/// Moves the slots below 1000. Needs Redis 8.4 or Valkey 9.
pub fn move_atomically(nodes: &[Server], from: usize, to: usize) {
    let (driver, command) = if nodes[to].info("valkey_version").is_empty() {
        (&nodes[to], "CLUSTER MIGRATION IMPORT 0 999".into())
    } else {
        let target = nodes[to].ask("CLUSTER MYID");
        (&nodes[from], format!("CLUSTER MIGRATESLOTS SLOTSRANGE 0 999 NODE {target}"))
    };
    assert_ne!(driver.word(&command), "ERR");
    await_owner(nodes, &nodes[to]);
}

/// Until all of these nodes agree on who serves `alice`.
pub fn await_owner(nodes: &[Server], owner: &Server) {
    let moved = format!("MOVED 749 {}", address(owner));
    for node in nodes.iter().filter(|node| node.port() != owner.port()) {
        eventually("the slot has moved", || node.ask("GET alice") == moved);
    }
    eventually("the owner serves it", || owner.ask("GET alice") == "nil");
}

struct Routed(ClusterConnection);

impl Routed {
    fn to(nodes: &[Server]) -> Self {
        let urls: Vec<_> = nodes.iter().map(|node| format!("redis://{}", address(node))).collect();
        // By default it waits minutes between its last retries.
        let client = ClusterClient::builder(urls).min_retry_wait(1).max_retry_wait(100).build();
        Self(client.unwrap().get_connection().unwrap())
    }

    fn call(&mut self, words: &[&str]) -> String {
        let reply = redis::cmd(words[0]).arg(&words[1..]).query(&mut self.0);
        reply.map_or_else(
            |error| {
                format!("{} {}", error.code().unwrap_or("IO"), error.detail().unwrap_or_default())
            },
            |value| shown(&value),
        )
    }

    fn word(&mut self, words: &[&str]) -> String {
        self.call(words).split(' ').next().unwrap().into()
    }

    /// The token behind the tag that the error asks for.
    fn tagged(&mut self, command: &str, token: &str) -> String {
        let error = self.call(&[command, token]);
        assert_has!(error, "JWTSLOT");
        format!("{}{token}", &error[error.find('{').unwrap()..])
    }
}
