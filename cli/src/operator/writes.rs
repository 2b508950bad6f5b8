//! Many writes, which count as done only once the replicas have them and no primary has changed.
//!
//! A write that waits for replicas holds up those behind it. So only each primary's last one waits,
//! and confirms the others with it.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::bail;
use futures_util::future::join_all;
use tokio::signal::unix::{SignalKind, signal};

use super::output::Output;
use super::sweep::{self, Job};
use crate::redis::{Failure, Redis, info};

/// Each failover costs one.
const ATTEMPTS: usize = 4;

/// The replies, in the order of the jobs. Each job must take `NOWAIT`.
pub async fn send(
    redis: &Redis,
    out: &mut Output,
    what: &str,
    jobs: &[Job],
) -> anyhow::Result<Vec<Result<i64, Failure>>> {
    for _ in 0..ATTEMPTS {
        let before = histories(redis).await?;
        let replies = send_once(redis, out, what, jobs).await?;
        let is_out_of_reach =
            replies.iter().any(|reply| reply.as_ref().is_err_and(Failure::may_pass));
        if is_out_of_reach || before == histories(redis).await? {
            return Ok(replies);
        }
        out.note(format_args!("a primary has changed meanwhile, so these {what} are sent again"));
    }
    bail!("the primaries keep changing, so this is not complete: run it again")
}

async fn send_once(
    redis: &Redis,
    out: &mut Output,
    what: &str,
    jobs: &[Job],
) -> anyhow::Result<Vec<Result<i64, Failure>>> {
    let layout = redis.layout(redis.deadline()).await?;
    let by_owner = jobs.iter().enumerate().map(|(n, job)| (layout.owner(job.0).to_string(), n));
    let last: BTreeSet<_> = by_owner.collect::<BTreeMap<_, _>>().into_values().collect();
    let (mut quick, mut waiting) = (Vec::new(), Vec::new());
    for (index, (slot, command)) in jobs.iter().enumerate() {
        match last.contains(&index) {
            true => waiting.push((*slot, command.clone())),
            false => quick.push((*slot, command.clone().arg("NOWAIT").take())),
        }
    }
    let mut replies = sweep::send_in_rounds(redis, out, what, &quick).await;
    // A node that is out of reach has had its time.
    let failures = replies.iter().filter_map(|reply| reply.as_ref().err());
    let lost: BTreeMap<_, _> =
        failures.filter(|it| it.code.is_none()).map(|it| (it.node.clone(), it.clone())).collect();
    for (index, job) in last.into_iter().zip(waiting) {
        let reply = match lost.get(&layout.owner(job.0).to_string()) {
            Some(failure) => Err(failure.clone()),
            None => sweep::send_in_rounds(redis, out, what, &[job]).await.remove(0),
        };
        replies.insert(index, reply);
    }
    Ok(replies)
}

/// Each primary's replication id, which a promotion or a restart changes. `None` if it is silent.
async fn histories(redis: &Redis) -> Result<BTreeSet<Option<String>>, Failure> {
    let primaries = redis.layout(redis.deadline()).await?.primaries();
    let infos = join_all(primaries.iter().map(|node| info(node, "replication", redis.deadline())));
    Ok(infos.await.into_iter().map(|info| info.ok()?.remove("master_replid")).collect())
}

/// Work that is stopped half way must not end in silence.
pub async fn unless_interrupted<T>(
    work: impl Future<Output = anyhow::Result<T>>,
) -> anyhow::Result<T> {
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    tokio::select! {
        result = work => return result,
        _ = interrupt.recv() => {}
        _ = terminate.recv() => {}
    }
    bail!("interrupted, so this is not complete: run it again")
}
