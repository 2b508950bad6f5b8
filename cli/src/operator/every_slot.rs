//! A check in a cluster reads one slot only, so a cutoff, a block or an adoption goes to all.
//!
//! Slot 0 keeps the audit record, and comes last. So an unfinished sweep leaves no record, and leaves
//! slots that differ, which `status` finds.

use anyhow::Context;
use futures_util::future::join_all;
use redis::Cmd;

use super::output::Output;
use super::{sweep, writes};
use crate::redis::{Failure, Lane, Layout, Redis, SLOTS, module_info, tag_of};

/// The command for `*` or a slot's tag. Where a first slot has taken it, its reply comes too.
pub trait Command: Fn(&str, Option<i64>) -> Cmd {}

impl<F: Fn(&str, Option<i64>) -> Cmd> Command for F {}

/// Returns all replies. It fails unless every slot has the write.
pub async fn send(
    redis: &Redis,
    out: &mut Output,
    command: impl Command,
) -> anyhow::Result<Vec<i64>> {
    writes::unless_interrupted(async {
        let layout = redis.layout(redis.deadline()).await?;
        let (mut replies, mut last) = (Vec::new(), (0, command("*", None)));
        if layout.is_cluster() {
            let first = first_slot(redis, &layout, &command).await?;
            let job = |slot| (slot, command(tag_of(slot), Some(first)));
            let jobs: Vec<_> = (1..SLOTS).map(job).collect();
            let sent = writes::send(redis, out, "slots", &jobs).await?;
            let sent: Option<_> =
                sweep::report(out, "slots", SLOTS.into(), sent).into_iter().collect();
            replies = sent.context("this is not complete: mend that, and run this again")?;
            replies.push(first);
            last = job(0);
        }
        replies.push(sweep::send_in_rounds(redis, out, "servers", &[last]).await.remove(0)?);
        Ok(replies)
    })
    .await
}

/// It refuses a wrong command once, before the others are touched. Each node judges a claim's name by
/// the tokens that it has seen, so one that knows the name is enough.
async fn first_slot(
    redis: &Redis,
    layout: &Layout,
    command: &impl Command,
) -> Result<i64, Failure> {
    let mut slots = layout.outer_slots();
    slots.retain(|&slot| slot != 0);
    let infos = slots.iter().map(|&slot| module_info(layout.owner(slot), redis.deadline()));
    let has_seen_tokens = join_all(infos).await.into_iter().map(|info| {
        info.ok().map(|info| info.get("cache_misses").is_some_and(|count| count != "0"))
    });
    let ranked: Vec<_> = has_seen_tokens.zip(slots).collect();
    let best = ranked.iter().map(|(rank, _)| *rank).max();
    let mut refusal = Failure::new(layout.owner(0), "no slot has a primary");
    for (_, slot) in ranked.iter().filter(|(rank, _)| Some(*rank) == best) {
        let command = command(tag_of(*slot), None).arg("NOWAIT").take();
        match redis.call(Lane::Other, *slot, &command, redis.deadline()).await {
            Err(failure) if failure.may_pass() || failure.has_code("JWTNOEFFECT") => {
                refusal = failure;
            }
            reply => return reply,
        }
    }
    Err(refusal)
}
