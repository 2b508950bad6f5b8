//! The servers of a trial, and what can happen to them.

use testkit::*;

/// Subjects have one of these hash tags. A cluster serves only their slots, which keeps it quick.
pub const TAGS: [&str; 3] = ["{a}", "{b}", "{c}"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Topology {
    Single,
    Replicated,
    /// One shard, with a replica.
    Cluster,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Persistence {
    Nothing,
    Snapshots,
    Aof,
}

impl Persistence {
    pub const ALL: [Self; 3] = [Self::Nothing, Self::Snapshots, Self::Aof];

    fn lines(self) -> &'static str {
        match self {
            Self::Nothing => "save ''",
            Self::Snapshots => "save 3600 1",
            // Under `everysec` the server itself holds writes back while the disk is slow.
            Self::Aof => "appendonly yes\nappendfsync no",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    /// The primary comes back as the primary.
    Kill,
    CleanRestart,
    Flush,
    /// A snapshot, or a rewrite of the AOF.
    Save,
    KillDuringSave,
    KillReplica,
    PlannedFailover,
    /// The primary comes back as a replica.
    KillAndFailOver,
    /// As Sentinel does it: the primary takes writes for a while yet.
    PromoteUnannounced,
}

pub struct Deployment {
    pub topology: Topology,
    pub persistence: Persistence,
    /// The primary comes first.
    pub nodes: Vec<Server>,
}

impl Deployment {
    pub fn start(topology: Topology, persistence: Persistence) -> Self {
        let node = || {
            let setup = Setup::hs256().line(persistence.lines()).line("hz 100");
            match topology {
                Topology::Single => setup,
                Topology::Replicated => setup.tcp(),
                Topology::Cluster => setup.cluster_node().line("cluster-require-full-coverage no"),
            }
            .start()
        };
        let count = if topology == Topology::Single { 1 } else { 2 };
        let deployment =
            Self { topology, persistence, nodes: (0..count).map(|_| node()).collect() };
        if topology == Topology::Cluster {
            deployment.form_cluster();
        }
        deployment.assign_roles();
        deployment.settle();
        deployment
    }

    fn form_cluster(&self) {
        let (primary, replica) = (self.primary(), &self.nodes[1]);
        for tag in TAGS {
            primary.ok(&format!("CLUSTER ADDSLOTS {}", ask!(primary, "CLUSTER KEYSLOT {tag}")));
        }
        cluster::meet(replica, primary);
        let id = primary.ask("CLUSTER MYID");
        eventually("it knows its primary", || ask!(replica, "CLUSTER REPLICATE {id}") == "OK");
    }

    pub fn primary(&self) -> &Server {
        &self.nodes[0]
    }

    /// A cluster's replica answers no checks.
    pub fn checking_nodes(&self) -> &[Server] {
        if self.topology == Topology::Cluster { &self.nodes[..1] } else { &self.nodes }
    }

    pub fn faults(&self) -> Vec<Fault> {
        use Fault::*;
        let mut faults = vec![Kill, CleanRestart, Flush, Save, KillDuringSave];
        if self.topology != Topology::Single {
            faults.extend([KillReplica, PlannedFailover, KillAndFailOver, PromoteUnannounced]);
        }
        faults
    }

    pub fn suffer(&mut self, fault: Fault) {
        let is_cluster = self.topology == Topology::Cluster;
        let promote = if is_cluster { "CLUSTER FAILOVER TAKEOVER" } else { "REPLICAOF NO ONE" };
        match fault {
            Fault::Kill => self.nodes[0].restart(),
            Fault::CleanRestart => {
                self.nodes[0].stop();
                self.nodes[0].restart();
            }
            Fault::Flush => self.primary().ok("FLUSHALL"),
            Fault::Save => self.begin_save(),
            Fault::KillDuringSave => {
                self.begin_save();
                self.kill_with_child();
                self.nodes[0].restart();
            }
            Fault::KillReplica => self.nodes[1].restart(),
            Fault::PlannedFailover if is_cluster => cluster::fail_over_to(&self.nodes[1]),
            Fault::PlannedFailover => self.primary().ok("FAILOVER"),
            Fault::KillAndFailOver => {
                self.nodes[0].kill();
                self.nodes[1].ok(promote);
                self.nodes[0].restart();
            }
            Fault::PromoteUnannounced => self.nodes[1].ok(promote),
        }
        if matches!(
            fault,
            Fault::PlannedFailover | Fault::KillAndFailOver | Fault::PromoteUnannounced
        ) {
            self.nodes[1].await_info("role", "master");
            self.nodes.swap(0, 1);
        }
    }

    fn begin_save(&self) {
        let command = if self.persistence == Persistence::Aof { "BGREWRITEAOF" } else { "BGSAVE" };
        assert_has!(self.primary().ask(command), "Background");
    }

    /// As a container's end does. An orphan could put its snapshot in place at any later moment.
    fn kill_with_child(&mut self) {
        let pid = self.primary().pid();
        signal(pid, "STOP");
        let children = std::fs::read_to_string(format!("/proc/{pid}/task/{pid}/children"));
        for child in children.unwrap_or_default().split_whitespace() {
            signal(child.parse().unwrap(), "KILL");
        }
        self.nodes[0].kill();
    }

    /// A cluster does this itself.
    pub fn assign_roles(&self) {
        if let (Topology::Replicated, [primary, replica]) = (self.topology, &self.nodes[..]) {
            replica.await_info("master_failover_state", "no-failover");
            assert_has!(ask!(replica, "REPLICAOF 127.0.0.1 {}", primary.port()), "OK");
        }
    }

    /// Until all nodes have the same data, and have put it where their persistence says.
    pub fn settle(&self) {
        let primary = self.primary();
        if self.topology == Topology::Cluster {
            for node in &self.nodes {
                eventually("the cluster is up", || node.ask("CLUSTER INFO").contains("state:ok"));
                eventually("its links are up", || {
                    !node.ask("CLUSTER NODES").contains("disconnected")
                });
            }
            let id = primary.ask("CLUSTER MYID");
            eventually("the primary knows its replica", || {
                ask!(primary, "CLUSTER REPLICAS {id}").contains("slave")
            });
        }
        if let Some(replica) = self.nodes.get(1) {
            eventually("the replica is back", || {
                replica.info("master_link_status") == "up"
                    && primary.info("slave0").contains("state=online")
                    && replica.info("master_replid") == primary.info("master_replid")
            });
            let mark = ask!(primary, "INCR {}mark", TAGS[0]);
            assert_eq!(primary.ask("WAIT 1 80000"), "1", "{mark}");
        }
        for node in &self.nodes {
            for job in
                ["aof_rewrite_scheduled", "aof_rewrite_in_progress", "rdb_bgsave_in_progress"]
            {
                node.await_info(job, "0");
            }
        }
    }
}
