//! Which nodes there are, and which of them serves what.

use std::collections::BTreeMap;
use std::sync::Arc;

use redis::{ConnectionAddr, Value, cmd};
use tokio::time::Instant;

use super::failure::Failure;
use super::node::{Fields, Lane, Node, text};
use super::slots::SLOTS;

pub enum Layout {
    Single(Arc<Node>),
    Sentinel {
        primary: Arc<Node>,
        sentinel: Arc<Node>,
        primary_name: String,
    },
    /// `ranges` has each range's first slot and its owner, under its last slot.
    Cluster {
        source: Arc<Node>,
        ranges: BTreeMap<u16, (u16, Arc<Node>)>,
    },
}

pub struct Member {
    pub node: Arc<Node>,
    pub is_replica: bool,
}

impl Member {
    pub fn primary(node: Arc<Node>) -> Self {
        Self { node, is_replica: false }
    }
}

impl Layout {
    pub fn is_cluster(&self) -> bool {
        matches!(self, Self::Cluster { .. })
    }

    /// A slot without an owner goes to any node, which then says why.
    pub fn owner(&self, slot: u16) -> &Arc<Node> {
        match self {
            Self::Single(primary) | Self::Sentinel { primary, .. } => primary,
            Self::Cluster { source, ranges } => match ranges.range(slot..).next() {
                Some((_, (first, owner))) if *first <= slot => owner,
                _ => source,
            },
        }
    }

    /// The nodes that checks go to. Never empty.
    pub fn primaries(&self) -> Vec<Arc<Node>> {
        match self {
            Self::Cluster { ranges, .. } if !ranges.is_empty() => {
                let named = ranges.values().map(|(_, node)| (node.to_string(), node.clone()));
                named.collect::<BTreeMap<_, _>>().into_values().collect()
            }
            _ => vec![self.owner(0).clone()],
        }
    }

    pub fn unowned_slots(&self) -> u16 {
        let Self::Cluster { ranges, .. } = self else { return 0 };
        let lengths = ranges.iter().map(|(last, (first, _))| last - first + 1);
        SLOTS.saturating_sub(lengths.sum())
    }

    /// Each primary's first slot, and then each one's last. A reshard moves one slot at a time, so
    /// at least one of them is at rest. Never empty.
    pub fn outer_slots(&self) -> Vec<u16> {
        let mut ends = BTreeMap::new();
        if let Self::Cluster { ranges, .. } = self {
            for (&last, (first, node)) in ranges {
                ends.entry(node.to_string()).or_insert((*first, last)).1 = last;
            }
        }
        let (firsts, lasts): (Vec<_>, Vec<_>) = ends.into_values().unzip();
        if firsts.is_empty() { vec![0] } else { [firsts, lasts].concat() }
    }

    /// Primaries first, and then replicas. A cluster and a Sentinel also list those that are down.
    pub async fn members(&self, deadline: Instant) -> Result<Vec<Member>, Failure> {
        let (source, others) = match self {
            Self::Single(node) => (node, replicas_in_info(node, deadline).await?),
            Self::Sentinel { primary, sentinel, primary_name } => {
                let command = cmd("SENTINEL").arg("REPLICAS").arg(primary_name).take();
                let replicas: Vec<Fields> = sentinel.call(Lane::Other, &command, deadline).await?;
                (
                    primary,
                    replicas
                        .iter()
                        .map(|fields| Reported::new(fields, "ip", "port", true))
                        .collect(),
                )
            }
            Self::Cluster { source, .. } => (source, nodes_in_shards(source, deadline).await?),
        };
        let mut members: Vec<_> = self.primaries().into_iter().map(Member::primary).collect();
        for Reported { host, port, is_replica } in others {
            let node = Arc::new(Node::new(source.neighbour(&host, port)));
            if members.iter().all(|known| known.node.to_string() != node.to_string()) {
                members.push(Member { node, is_replica });
            }
        }
        members.sort_by_key(|member| (member.is_replica, member.node.to_string()));
        Ok(members)
    }
}

/// A node as another one reports it.
pub(super) struct Reported {
    pub host: String,
    pub port: u16,
    is_replica: bool,
}

impl Reported {
    pub fn new(fields: &Fields, host: &str, port: &str, is_replica: bool) -> Self {
        let port = text(fields, port).parse().unwrap_or_default();
        Self { host: text(fields, host), port, is_replica }
    }
}

async fn replicas_in_info(node: &Node, deadline: Instant) -> Result<Vec<Reported>, Failure> {
    let info: String = node.call(Lane::Other, cmd("INFO").arg("replication"), deadline).await?;
    let replica = |line: &str| {
        let (host, rest) = line.split_once(":ip=")?.1.split_once(",port=")?;
        let port = rest.split(',').next()?.parse().ok()?;
        Some(Reported { host: host.into(), port, is_replica: true })
    };
    Ok(info.lines().filter_map(replica).collect())
}

async fn nodes_in_shards(source: &Node, deadline: Instant) -> Result<Vec<Reported>, Failure> {
    let is_tls = matches!(source.info.addr(), ConnectionAddr::TcpTls { .. });
    let port = if is_tls { "tls-port" } else { "port" };
    let shards: Vec<Fields> =
        source.call(Lane::Other, cmd("CLUSTER").arg("SHARDS"), deadline).await?;
    let mut listed = Vec::new();
    for mut shard in shards {
        for node in source.read::<Vec<Fields>>(shard.remove("nodes").unwrap_or(Value::Nil))? {
            // A primary that has failed over keeps its role until it is back, as a replica.
            let is_replica = text(&node, "role") != "master" || text(&node, "health") == "fail";
            listed.push(Reported::new(&node, "endpoint", port, is_replica));
        }
    }
    Ok(listed)
}
