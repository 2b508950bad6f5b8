//! Whether all of a cluster's slots have the same cutoffs and blocks.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{BuildHasher, RandomState};

use futures_util::{StreamExt, TryStreamExt, stream};
use redis::cmd;

use crate::demands::DEFAULT_REALM;
use crate::redis::{Failure, Lane, Redis, SLOTS, tag_of};

const AT_ONCE: usize = 128;

/// With more, only the slots where a sweep begins and ends are compared.
const MAX_REALMS_READ_WHOLE: usize = 8;

/// How many slots are not like most.
pub async fn odd_ones(redis: &Redis, realms: BTreeSet<&str>) -> Result<usize, Failure> {
    let slots = match realms.len() <= MAX_REALMS_READ_WHOLE {
        true => (0..SLOTS).collect(),
        false => redis.layout(redis.deadline()).await?.outer_slots(),
    };
    let stem = |realm| {
        if realm == DEFAULT_REALM { "jwt-cutoffs".into() } else { format!("jwt-cutoffs/{realm}") }
    };
    let stems: Vec<_> = realms.into_iter().map(stem).chain(["jwt-shared-cutoffs".into()]).collect();
    let hasher = RandomState::new();
    let digest = async |slot| {
        let mut digest = 0;
        for stem in &stems {
            let command = cmd("HGETALL").arg(format!("{stem}:{}", tag_of(slot))).take();
            let hash: BTreeMap<String, String> =
                redis.call(Lane::Other, slot, &command, redis.deadline()).await?;
            digest = hasher.hash_one((digest, Vec::from_iter(hash.iter().filter_map(meaning))));
        }
        Ok::<_, Failure>(digest)
    };
    let digests: Vec<_> =
        stream::iter(slots).map(digest).buffer_unordered(AT_ONCE).try_collect().await?;
    let mut counts = BTreeMap::<_, usize>::new();
    digests.iter().for_each(|digest| *counts.entry(digest).or_default() += 1);
    Ok(digests.len() - counts.into_values().max().unwrap_or(0))
}

/// Without what each slot takes from its own clock: see "Stored format" in `docs/architecture.md`.
fn meaning<'a>((field, value): (&'a String, &'a String)) -> Option<(&'a str, &'a str)> {
    let numbers: Vec<_> = value.split(',').collect();
    let meaning = match numbers.get(3) {
        None => numbers[0],
        Some(&"0") => "lifted",
        Some(_) => "blocked",
    };
    (field == "tokens" || field.contains('=')).then_some((field, meaning))
}
