//! Replicas and Sentinel, which tell of each step before the other side has taken it.

use crate::{Server, Setup, ask, eventually};

/// Until the primary streams to them, which can be a second after their own links are up. A cluster
/// does not replicate the probe, so there they may still be loading.
pub fn await_replicas(primary: &Server, count: usize) {
    eventually("the replicas follow", || {
        // A probe from before they are online may reach none, and leave `WAIT` nothing to wait for.
        let online = primary.ask("INFO replication").matches("state=online").count();
        primary.ask("PUBLISH probe x");
        ask!(primary, "WAIT {count} 100") == count.to_string() && online == count
    });
}

/// A primary and its replica, in step.
pub fn replicated(setup: impl Fn() -> Setup) -> [Server; 2] {
    let setup = || setup().tcp().patient();
    let primary = setup().start();
    let replica = setup().line(&format!("replicaof 127.0.0.1 {}", primary.port())).start();
    await_replicas(&primary, 1);
    [primary, replica]
}

/// A Sentinel that knows the primary as `main`, and its replica.
pub fn sentinel_of(primary: &Server) -> Server {
    let monitor = format!("sentinel monitor main 127.0.0.1 {} 1", primary.port());
    let sentinel = Setup::sentinel().line(&monitor).start();
    eventually("it knows the replica", || {
        sentinel.ask("SENTINEL REPLICAS main").contains("master-link-status ok")
    });
    sentinel
}

pub fn begin_failover(sentinel: &Server) {
    eventually("the failover begins", || sentinel.ask("SENTINEL FAILOVER main") == "OK");
}

/// Sentinel closes the connections of the server that it promotes. Only those made after this last.
pub fn await_promotion(sentinel: &Server, replica: &mut Server) {
    let address = format!("127.0.0.1 {}", replica.port());
    eventually("the promotion", || {
        sentinel.ask("SENTINEL GET-MASTER-ADDR-BY-NAME main") == address
    });
    replica.reconnect();
}
