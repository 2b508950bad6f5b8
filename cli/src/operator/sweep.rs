//! Sending many commands to their slots, through reshards and failovers.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};
use std::time::{Duration, Instant};

use futures_util::{StreamExt, stream};
use redis::{Cmd, FromRedisValue};
use tokio::time::sleep;

use super::output::Output;
use crate::redis::{Failure, Lane, Redis};

/// Few enough that the checks of other clients do not wait behind them.
const AT_ONCE: usize = 128;

/// With nothing getting through. It is twice a cluster's default time to notice a dead primary.
const GIVE_UP_AFTER: Duration = Duration::from_secs(30);
const PAUSE: Duration = Duration::from_millis(200);

/// A command that is safe to repeat, and its slot.
pub type Job = (u16, Cmd);

/// The replies, in the order of the jobs. A failure is reported, and leaves `None`. `what` names
/// the jobs, in the plural.
pub async fn send<T: FromRedisValue>(
    redis: &Redis,
    out: &mut Output,
    what: &str,
    jobs: &[Job],
) -> Vec<Option<T>> {
    let replies = send_in_rounds(redis, out, what, jobs).await;
    report(out, what, jobs.len(), replies)
}

/// The same, for a caller that reports failures itself.
pub async fn send_in_rounds<T: FromRedisValue>(
    redis: &Redis,
    out: &mut Output,
    what: &str,
    jobs: &[Job],
) -> Vec<Result<T, Failure>> {
    let mut replies = BTreeMap::new();
    let mut open: Vec<usize> = (0..jobs.len()).collect();
    let start = Instant::now();
    let (mut done, mut last_success) = (0, start);
    loop {
        let silent = SilentNodes::default();
        let attempts = std::mem::take(&mut open).into_iter().map(|index| {
            let silent = &silent;
            async move { (index, attempt(redis, silent, &jobs[index]).await) }
        });
        let mut attempts = stream::iter(attempts).buffer_unordered(AT_ONCE);
        while let Some((index, reply)) = attempts.next().await {
            match &reply {
                Ok(_) => {
                    (done, last_success) = (done + 1, Instant::now());
                    // An import sends many quick batches, and shows its own total.
                    if last_success - start > PAUSE {
                        out.progress(format_args!("{done} of {} {what}", jobs.len()));
                    }
                }
                Err(failure) if failure.may_pass() => {
                    open.push(index);
                    let total = jobs.len();
                    out.progress(format_args!("{done} of {total} {what}, waiting for {failure}"));
                }
                Err(_) => {}
            }
            replies.insert(index, reply);
        }
        if open.is_empty() || last_success.elapsed() > GIVE_UP_AFTER {
            return replies.into_values().collect();
        }
        sleep(PAUSE).await;
    }
}

/// Those that gave no answer in this round. Their other slots do not wait for a timeout each.
type SilentNodes = RefCell<HashMap<String, Failure>>;

async fn attempt<T: FromRedisValue>(
    redis: &Redis,
    silent: &SilentNodes,
    (slot, command): &Job,
) -> Result<T, Failure> {
    let deadline = redis.deadline();
    let owner = redis.layout(deadline).await?.owner(*slot).to_string();
    if let Some(failure) = silent.borrow().get(&owner) {
        return Err(failure.clone());
    }
    redis.call(Lane::Other, *slot, command, deadline).await.inspect_err(|failure| {
        if failure.code.is_none() {
            silent.borrow_mut().insert(failure.node.clone(), failure.clone());
        }
    })
}

/// Names each failed node once for each kind of failure.
pub fn report<T>(
    out: &mut Output,
    what: &str,
    total: usize,
    replies: Vec<Result<T, Failure>>,
) -> Vec<Option<T>> {
    let mut failures = BTreeMap::new();
    let mut count = |mut failure: Failure| {
        if failure.has_code("ASK") || failure.has_code("TRYAGAIN") {
            failure.message += ": a slot is stuck in a move, so run `redis-cli --cluster fix`";
        }
        let kind = (failure.node.clone(), failure.code.clone());
        failures.entry(kind).or_insert((failure, 0)).1 += 1;
    };
    let replies = replies.into_iter().map(|reply| reply.map_err(&mut count).ok()).collect();
    for (failure, count) in failures.into_values() {
        match total {
            1 => out.fail(failure),
            _ => out.fail(format_args!("{failure} ({count} of {total} {what})")),
        }
    }
    replies
}
