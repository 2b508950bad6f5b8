//! `redis-jwt bans`.

use std::collections::BTreeSet;

use anyhow::Context;
use serde::{Deserialize, Serialize};

use super::moment;
use super::output::{Output, Row, word};
use super::ownership::Ownership;
use super::subjects::{Ban, Record, Scan};
use crate::redis::{Failure, Node, Redis, module_info};

/// A line of `bans --json`, which `import --file` reads back. An audit record must not pass for one.
#[derive(Deserialize, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Banned {
    pub realm: String,
    pub subject: String,
    /// Unix milliseconds. `None` for good.
    #[serde(deserialize_with = "Option::deserialize")]
    pub until: Option<i64>,
}

impl Banned {
    fn of(Record { realm, subject, ban, .. }: Record) -> Option<Self> {
        let until = match ban? {
            Ban::ForGood => None,
            Ban::Until { unix_millis, .. } => Some(unix_millis),
        };
        Some(Self { realm, subject, until })
    }
}

impl Row for Banned {
    fn lines(&self) -> Vec<String> {
        let until = self.until.map_or("JWT.UNBAN".into(), |millis| moment::shown(millis / 1000));
        vec![format!("{:12}  until {until:20}  {}", self.realm, word(&self.subject))]
    }
}

pub async fn run(redis: &Redis, out: &mut Output) -> anyhow::Result<()> {
    let (layout, mut bans) = (redis.layout(redis.deadline()).await?, BTreeSet::new());
    let ownership = Ownership::at_rest(redis).await;
    for node in layout.primaries() {
        if let Err(failure) = collect(redis, out, &node, &mut bans).await {
            out.fail(failure);
        }
    }
    bans.iter().try_for_each(|ban| out.row(ban))?;
    let is_whole = async { ownership?.check_unchanged(redis).await };
    is_whole.await.context("bans may be missing")?;
    if bans.is_empty() && !out.has_failed() {
        out.note(format_args!("nobody is banned in database {}", redis.database));
    }
    Ok(())
}

async fn collect(
    redis: &Redis,
    out: &mut Output,
    node: &Node,
    bans: &mut BTreeSet<Banned>,
) -> Result<(), Failure> {
    module_info(node, redis.deadline()).await?;
    let (mut scan, mut read) = (Scan::start(redis, node).await?, 0);
    while let Some(records) = scan.next().await? {
        read += records.len();
        bans.extend(records.into_iter().filter_map(Banned::of));
        out.progress(format_args!("{node}: {read} subjects read"));
    }
    Ok(())
}
