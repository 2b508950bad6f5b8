//! `redis-jwt revoke-all`. A check in a cluster reads one slot only, so every slot gets the cutoff.

use std::io::{self, Write};

use anyhow::ensure;
use jiff::Timestamp;
use redis::{Cmd, cmd};
use serde::Serialize;

use super::output::{Output, Row, word};
use super::{moment, name_and_value, sweep};
use crate::redis::{Failure, Lane, Layout, Redis, SLOTS, tag_of};

#[derive(clap::Args)]
pub struct Options {
    /// End only the tokens whose claim is exactly this value, or is an array that contains it
    #[arg(long, value_name = "NAME=VALUE", value_parser = name_and_value)]
    claim: Option<(String, String)>,
    /// End only those issued up to then: 12h (ago), +1m (ahead, and a minute at most), Unix
    /// seconds, or 2026-01-31T09:00:00Z. The default is now, by the server's clock.
    #[arg(long, value_name = "TIME", value_parser = moment::parse)]
    before: Option<Timestamp>,
    /// End only this realm's tokens. The default is all realms.
    #[arg(long, value_name = "NAME", default_value = "*", hide_default_value = true)]
    realm: String,
    /// Who wants it, for the event and the audit trail
    #[arg(long, value_name = "TEXT")]
    by: Option<String>,
    /// Why, likewise
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
    /// Do not ask first
    #[arg(long, short)]
    yes: bool,
}

impl Options {
    fn command(&self, target: &str, before: Option<i64>) -> Cmd {
        let mut command = cmd("JWT.REVOKEALL");
        command.arg(target).arg("REALM").arg(&self.realm);
        command.arg(self.claim.as_ref().map(|(name, value)| ("CLAIM", name, value)));
        command.arg(before.map(|before| ("BEFORE", before)));
        command.arg(self.by.as_ref().map(|by| ("BY", by)));
        command.arg(self.reason.as_ref().map(|reason| ("REASON", reason)));
        command
    }

    fn reach(&self, db: i64, cutoff: Option<i64>) -> Reach<'_> {
        let (claim, value) = self.claim.as_ref().map(|(name, value)| (&**name, &**value)).unzip();
        Reach { db, realm: &self.realm, claim, value, cutoff }
    }
}

#[derive(Serialize)]
struct Reach<'a> {
    db: i64,
    realm: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    claim: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    value: Option<&'a str>,
    /// Unix seconds. `None` for now.
    cutoff: Option<i64>,
}

impl Reach<'_> {
    fn in_words(&self) -> String {
        let realm = match self.realm {
            "*" => "all realms".into(),
            name => format!("the realm {}", word(name)),
        };
        let claim = self.claim.zip(self.value);
        let claim = claim.map(|(name, value)| format!(" with {}={}", word(name), word(value)));
        let cutoff = self.cutoff.map_or("now".into(), moment::shown);
        format!(
            "every token{} issued up to {cutoff}, in {realm} of database {}",
            claim.unwrap_or_default(),
            self.db
        )
    }
}

impl Row for Reach<'_> {
    fn lines(&self) -> Vec<String> {
        vec![format!("Ended {}.", self.in_words())]
    }
}

pub async fn run(redis: &Redis, out: &mut Output, options: Options) -> anyhow::Result<()> {
    let layout = redis.layout(redis.deadline()).await?;
    let before = options.before.map(Timestamp::as_second);
    if let Some((name, value)) = &options.claim
        && (value.contains(',') || ["scope", "scp"].contains(&name.as_str()))
    {
        out.note("the value is matched whole: neither it nor a claim is split at commas or spaces");
    }
    if !options.yes {
        confirm(&layout, &options.reach(redis.database, before))?;
    }
    let cutoffs: Vec<Option<i64>> = if layout.is_cluster() {
        let first = first_cutoff(redis, &layout, &options, before).await?;
        let job = |slot| (slot, options.command(tag_of(slot), before.or(Some(first))));
        sweep::send(redis, out, "slots", &(0..SLOTS).map(job).collect::<Vec<_>>()).await
    } else {
        sweep::send(redis, out, "servers", &[(0, options.command("*", before))]).await
    };
    ensure!(!out.has_failed(), "some tokens may still be valid: mend that, and run this again");
    Ok(out.row(&options.reach(redis.database, cutoffs.into_iter().flatten().min()))?)
}

fn confirm(layout: &Layout, reach: &Reach) -> anyhow::Result<()> {
    let nodes: Vec<_> = layout.primaries().iter().map(ToString::to_string).collect();
    let (reach, nodes) = (reach.in_words(), nodes.join(", "));
    write!(io::stderr(), "This ends {reach}, on {nodes}.\nIt cannot be undone. Go on? [y/N] ")?;
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    let is_yes = ["y", "yes"].iter().any(|yes| answer.trim().eq_ignore_ascii_case(yes));
    ensure!(is_yes, "nothing was revoked: answer yes, or add --yes");
    Ok(())
}

/// One slot goes first. It refuses a wrong command once, and tells the time by a server's clock:
/// if this machine's were behind, the newest tokens would survive.
async fn first_cutoff(
    redis: &Redis,
    layout: &Layout,
    options: &Options,
    before: Option<i64>,
) -> Result<i64, Failure> {
    let mut outage = None;
    // One shard's outage must not keep the cutoff from the others.
    for slot in layout.outer_slots() {
        let command = options.command(tag_of(slot), before);
        match redis.call(Lane::Other, slot, &command, redis.deadline()).await {
            Err(failure) if failure.may_pass() => outage = Some(failure),
            reply => return reply,
        }
    }
    Err(outage.expect("there is a slot"))
}
