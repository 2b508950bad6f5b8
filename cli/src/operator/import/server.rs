//! `import --from`: another server's versions, bans and blocks, for a move to a cluster.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::{Context, ensure};
use futures_util::future::try_join_all;
use redis::cmd;
use serde::Serialize;

use super::{REASON, restoring};
use crate::operator::output::{Output, Row};
use crate::operator::ownership::Ownership;
use crate::operator::subjects::{Ban, Record, Scan};
use crate::operator::sweep::{self, Job};
use crate::operator::{blocks, every_slot, writes};
use crate::redis::{Failure, Node, Redis, info, server_millis, slot_of};

#[derive(Default, Serialize)]
struct Imported {
    versions: usize,
    bans: usize,
    blocks: usize,
}

impl Row for Imported {
    fn lines(&self) -> Vec<String> {
        let Self { versions, bans, blocks } = self;
        vec![
            format!("Copied: versions {versions}, bans {bans}, blocks {blocks}."),
            "Revoked tokens are valid here until you run `redis-jwt revoke-all`.".into(),
        ]
    }
}

pub async fn run(source: &Redis, target: &Redis, out: &mut Output) -> anyhow::Result<()> {
    let sources = source.layout(source.deadline()).await?.primaries();
    let targets = target.layout(target.deadline()).await?.primaries();
    let (source_ids, target_ids) =
        (run_ids(source, &sources).await?, run_ids(target, &targets).await?);
    ensure!(
        source.database != target.database || source_ids.is_disjoint(&target_ids),
        "--from and --redis name the same server"
    );

    let ownership = Ownership::at_rest(source).await?;
    let mut imported = Imported::default();
    for node in sources {
        let mut scan = Scan::start(source, &node).await?;
        while let Some(mut records) = scan.next().await? {
            // A copy of an erased subject's record would stay for good.
            records.retain(|record| !record.is_expiring || record.ban.is_some());
            // Versions come first, since a ban raises the version that it finds.
            let versions: Vec<_> = records.iter().filter_map(set_version).collect();
            let bans: Vec<_> = records.iter().filter_map(ban).collect();
            for (what, jobs) in [("versions", &versions), ("bans", &bans)] {
                let replies = writes::send(target, out, what, jobs).await?;
                sweep::report(out, what, jobs.len(), replies);
                ensure!(
                    !out.has_failed(),
                    "the copy is not complete: mend that, and run this again"
                );
            }
            imported.versions += versions.len();
            imported.bans += bans.len();
            out.progress(format_args!("{} versions copied", imported.versions));
        }
    }
    let (blocks, now) = (blocks::in_force(source).await?, server_millis(source).await?);
    for block in &blocks {
        every_slot::send(target, out, |route: &str, _| restoring(block, route, now)).await?;
    }
    imported.blocks = blocks.len();
    ownership.check_unchanged(source).await.context("the copy may not be complete")?;
    if imported.versions + imported.bans == 0 {
        out.note(format_args!(
            "database {} of --from has no versions and no bans. A URL that ends in /3 names another.",
            source.database
        ));
    }
    Ok(out.row(&imported)?)
}

/// They tell servers apart, by whatever name each is reached.
async fn run_ids(redis: &Redis, nodes: &[Arc<Node>]) -> Result<BTreeSet<String>, Failure> {
    let infos = try_join_all(nodes.iter().map(|node| info(node, "server", redis.deadline())));
    Ok(infos.await?.iter_mut().filter_map(|info| info.remove("run_id")).collect())
}

fn set_version(Record { realm, subject, version, .. }: &Record) -> Option<Job> {
    let command = cmd("JWT.SETVER").arg((subject, version, "REALM", realm, REASON)).take();
    (*version > 0).then(|| (slot_of(subject), command))
}

fn ban(Record { realm, subject, ban, .. }: &Record) -> Option<Job> {
    let length = match (*ban)? {
        Ban::ForGood => None,
        Ban::Until { seconds_left, .. } => Some(("EX", seconds_left)),
    };
    Some((slot_of(subject), cmd("JWT.BAN").arg((subject, length, "REALM", realm, REASON)).take()))
}
