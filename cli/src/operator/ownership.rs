//! Who has which of a cluster's slots. A scan of the nodes is complete only if that stood still.

use anyhow::{bail, ensure};
use redis::cmd;

use crate::redis::{Lane, Redis, SLOTS};

/// For each primary: its epoch, which rises when it gains a slot, and its slots.
#[derive(PartialEq)]
pub struct Ownership(Vec<String>);

impl Ownership {
    /// Fails unless every slot is at rest on a node that answers. Empty outside a cluster.
    pub async fn at_rest(redis: &Redis) -> anyhow::Result<Self> {
        let layout = redis.layout(redis.deadline()).await?;
        if !layout.is_cluster() {
            return Ok(Self(Vec::new()));
        }
        let (mut parts, mut owned) = (Vec::new(), 0);
        for node in layout.primaries() {
            let nodes: String =
                node.call(Lane::Other, cmd("CLUSTER").arg("NODES"), redis.deadline()).await?;
            let myself = nodes.lines().find(|line| line.contains("myself,")).unwrap_or_default();
            // Six fields, the epoch, the link's state, and then the slots.
            let fields: Vec<_> = myself.split(' ').skip(6).collect();
            for slots in fields.iter().skip(2) {
                let Some(length) = length(slots) else {
                    bail!("{node}: slots are moving. If that lasts, run `redis-cli --cluster fix`");
                };
                owned += length;
            }
            parts.push(fields.join(" "));
        }
        ensure!(owned == u32::from(SLOTS), "the primaries own {owned} of {SLOTS} slots");
        Ok(Self(parts))
    }

    pub async fn check_unchanged(&self, redis: &Redis) -> anyhow::Result<()> {
        ensure!(*self == Self::at_rest(redis).await?, "slots have moved meanwhile");
        Ok(())
    }
}

/// Of `7` or `7-9`. `None` for a slot that is moving, which is in brackets.
fn length(slots: &str) -> Option<u32> {
    let (first, last) = slots.split_once('-').unwrap_or((slots, slots));
    Some(last.parse::<u32>().ok()?.checked_sub(first.parse().ok()?)? + 1)
}
