//! What the commands that end tokens have in common.

use std::io::{self, Write};

use anyhow::ensure;
use futures_util::future::join_all;
use redis::{RedisWrite, ToRedisArgs};

use super::output::{Output, word};
use crate::redis::{Redis, module_info};

#[derive(clap::Args)]
pub struct Note {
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

impl ToRedisArgs for Note {
    fn write_redis_args<W: ?Sized + RedisWrite>(&self, out: &mut W) {
        let by = self.by.as_ref().map(|by| ("BY", by));
        (by, self.reason.as_ref().map(|reason| ("REASON", reason))).write_redis_args(out);
    }
}

impl Note {
    /// `what` completes "This ...".
    pub async fn confirm(&self, redis: &Redis, out: &Output, what: &str) -> anyhow::Result<()> {
        warn_of_tokens_without_iat(redis, out).await?;
        if self.yes {
            return Ok(());
        }
        let primaries = redis.layout(redis.deadline()).await?.primaries();
        let nodes = primaries.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ");
        write!(io::stderr(), "This {what}, on {nodes}.\nEnded tokens stay dead. Go on? [y/N] ")?;
        let mut answer = String::new();
        io::stdin().read_line(&mut answer)?;
        let is_yes = ["y", "yes"].iter().any(|yes| answer.trim().eq_ignore_ascii_case(yes));
        ensure!(is_yes, "nothing was revoked: answer yes, or add --yes");
        Ok(())
    }
}

pub async fn warn_of_tokens_without_iat(redis: &Redis, out: &Output) -> anyhow::Result<()> {
    let primaries = redis.layout(redis.deadline()).await?.primaries();
    let infos = join_all(primaries.iter().map(|node| module_info(node, redis.deadline()))).await;
    if infos.iter().flatten().any(|info| info.get("tokens_without_iat").is_some_and(|n| n != "0")) {
        out.note("some tokens have no iat. Where this covers them, later logins are refused too, for good");
    }
    Ok(())
}

pub fn warn_of_lists(out: &Output, claim: Option<&(String, String)>) {
    if let Some((name, value)) = claim
        && (value.contains(',') || ["scope", "scp"].contains(&name.as_str()))
    {
        out.note("the value is matched whole: neither it nor a claim is split at commas or spaces");
    }
}

pub fn realms_in_words(realm: &str) -> String {
    if realm == "*" { "all realms".into() } else { format!("the realm {}", word(realm)) }
}
