//! `redis-jwt revoke-all`.

use jiff::Timestamp;
use redis::{Cmd, cmd};
use serde::Serialize;

use super::ending::{Note, realms_in_words, warn_of_lists};
use super::output::{Output, Row, word};
use super::{every_slot, moment, name_and_value};
use crate::redis::Redis;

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
    /// Accept a claim that no recent token has
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    note: Note,
}

impl Options {
    /// The first slot tells the time by a server's clock: if this machine's were behind, the newest
    /// tokens would survive.
    fn command(&self, route: &str, first_cutoff: Option<i64>) -> Cmd {
        let claim = self.claim.as_ref().map(|(name, value)| ("CLAIM", name, value));
        let before = self.before.map(Timestamp::as_second).or(first_cutoff);
        let force = (self.force || first_cutoff.is_some()).then_some("FORCE");
        let more = (claim, before.map(|before| ("BEFORE", before)), force, &self.note);
        cmd("JWT.REVOKEALL").arg((route, "REALM", &self.realm, more)).take()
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
        let realm = realms_in_words(self.realm);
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
    warn_of_lists(out, options.claim.as_ref());
    let reach = options.reach(redis.database, options.before.map(Timestamp::as_second));
    options.note.confirm(redis, out, &format!("ends {}", reach.in_words())).await?;
    let command = |route: &str, first| options.command(route, first);
    let cutoffs = every_slot::send(redis, out, command).await?;
    Ok(out.row(&options.reach(redis.database, cutoffs.into_iter().min()))?)
}
