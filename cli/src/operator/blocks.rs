//! `redis-jwt block`, `unblock` and `blocks`.

use std::path::PathBuf;

use anyhow::ensure;
use redis::{Cmd, cmd};
use serde::{Deserialize, Serialize};

use super::ending::{Note, realms_in_words, warn_of_lists};
use super::output::{Output, Row, word};
use super::{every_slot, moment, name_and_value};
use crate::redis::{Fields, Lane, Redis, field, tag_of, text};

#[derive(clap::Args)]
#[group(id = "target", required = true, multiple = false, args = ["claim", "signing_key"])]
pub struct Target {
    /// The tokens whose claim is exactly this value, or is an array that contains it
    #[arg(long, value_name = "NAME=VALUE", value_parser = name_and_value)]
    claim: Option<(String, String)>,
    /// The tokens of this signing key: its kid or its thumbprint, as `status` shows them
    #[arg(id = "signing_key", long = "key", value_name = "KID", allow_hyphen_values = true)]
    key: Option<String>,
    /// Only in this realm. The default is all realms.
    #[arg(long, value_name = "NAME", default_value = "*", hide_default_value = true)]
    realm: String,
    /// For TLS: the client certificate's private key
    #[arg(id = "tls_key", long = "tls-key", value_name = "FILE")]
    _tls_key: Option<PathBuf>,
    #[command(flatten)]
    note: Note,
}

#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    target: Target,
    /// Only for this long, such as 2h. The default is until `unblock`.
    #[arg(long = "for", value_name = "DURATION", value_parser = moment::seconds_in)]
    seconds: Option<i64>,
    /// Accept a claim that no recent token has, or a key that is not loaded
    #[arg(long)]
    force: bool,
}

/// A line of `blocks --json`, which `import --file` reads back.
#[derive(Deserialize, PartialEq, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Block {
    pub realm: String,
    pub claim: Option<String>,
    pub value: Option<String>,
    pub key: Option<String>,
    kid: Option<String>,
    /// Unix milliseconds, as is `until`.
    since: Option<i64>,
    /// `None` for good.
    #[serde(deserialize_with = "Option::deserialize")]
    pub until: Option<i64>,
}

impl Block {
    fn of(Target { claim, key, realm, .. }: &Target) -> Self {
        let (claim, value) = claim.clone().unzip();
        Self {
            realm: realm.clone(),
            claim,
            value,
            key: key.clone(),
            kid: None,
            since: None,
            until: None,
        }
    }

    fn read(fields: &Fields) -> Self {
        let [claim, value, key, kid] =
            ["claim", "value", "key", "kid"].map(|name| field(fields, name));
        let [since, until] = ["since", "until"].map(|name| field(fields, name));
        Self { realm: text(fields, "realm"), claim, value, key, kid, since, until }
    }

    pub fn command(&self, name: &str, route: &str) -> Cmd {
        let claim = self.claim.as_ref().map(|name| ("CLAIM", name, &self.value));
        let key = self.key.as_ref().map(|key| ("KEY", key));
        cmd(name).arg((route, claim, key, "REALM", &self.realm)).take()
    }

    fn target_in_words(&self) -> String {
        let shown = |text: &Option<String>| word(text.as_deref().unwrap_or_default());
        match (&self.key, &self.kid) {
            (None, _) => format!("{}={}", shown(&self.claim), shown(&self.value)),
            (_, None) => format!("the key {}", shown(&self.key)),
            (_, Some(kid)) => format!("the key {} (kid {})", shown(&self.key), word(kid)),
        }
    }

    fn in_words(&self) -> String {
        format!("{}, in {}", self.target_in_words(), realms_in_words(&self.realm))
    }

    fn has_target_of(&self, asked: &Self) -> bool {
        let is_its_key = self.key == asked.key || (asked.key.is_some() && self.kid == asked.key);
        (&self.claim, &self.value) == (&asked.claim, &asked.value) && is_its_key
    }
}

impl Row for Block {
    fn lines(&self) -> Vec<String> {
        let until = self.until.map_or("unblock".into(), |millis| moment::shown(millis / 1000));
        vec![format!("{:12}  until {until:20}  {}", self.realm, self.target_in_words())]
    }
}

#[derive(Serialize)]
struct Changed {
    #[serde(flatten)]
    block: Block,
    changed: bool,
    #[serde(skip)]
    verb: &'static str,
}

impl Row for Changed {
    fn lines(&self) -> Vec<String> {
        vec![format!("{} {}.", self.verb, self.block.in_words())]
    }
}

pub async fn block(redis: &Redis, out: &mut Output, options: Options) -> anyhow::Result<()> {
    let (Options { target, seconds, force }, block) = (&options, Block::of(&options.target));
    warn_of_lists(out, target.claim.as_ref());
    let what = format!("refuses every old and new token with {}", block.in_words());
    target.note.confirm(redis, out, &what).await?;
    let command = |route: &str, first: Option<i64>| {
        let force = (*force || first.is_some()).then_some("FORCE");
        let more = (seconds.map(|seconds| ("EX", seconds)), force, &target.note);
        block.command("JWT.BLOCK", route).arg(more).take()
    };
    let changed = every_slot::send(redis, out, command).await?.contains(&1);
    let in_force = in_force(redis).await?.into_iter();
    let mut stored = in_force.filter(|it| it.realm == block.realm && it.has_target_of(&block));
    let block = stored.next().unwrap_or(Block::of(target));
    Ok(out.row(&Changed { block, changed, verb: "Blocked" })?)
}

/// Without a realm's name it lifts the block wherever it is.
pub async fn unblock(redis: &Redis, out: &mut Output, target: Target) -> anyhow::Result<()> {
    let mut asked = vec![Block::of(&target)];
    for other in in_force(redis).await? {
        let is_another_realms = other.realm != target.realm && other.has_target_of(&asked[0]);
        if is_another_realms && target.realm == "*" {
            asked.push(other);
        } else if is_another_realms {
            ensure!(other.realm != "*", "this block is on all realms: leave out --realm");
        }
    }
    let is_alone = asked.len() == 1;
    for block in asked {
        let command = |route: &str, _| block.command("JWT.UNBLOCK", route).arg(&target.note).take();
        let changed = every_slot::send(redis, out, command).await?.contains(&1);
        if changed || is_alone {
            let verb = if changed { "Unblocked" } else { "There was no block on" };
            out.row(&Changed { block, changed, verb })?;
        }
    }
    Ok(())
}

pub async fn list(redis: &Redis, out: &mut Output) -> anyhow::Result<()> {
    let blocks = in_force(redis).await?;
    if blocks.is_empty() {
        out.note(format_args!("nothing is blocked in database {}", redis.database));
    }
    Ok(blocks.iter().try_for_each(|block| out.row(block))?)
}

/// In a cluster, those that a sweep has brought to its last slot.
pub async fn in_force(redis: &Redis) -> anyhow::Result<Vec<Block>> {
    let route = if redis.layout(redis.deadline()).await?.is_cluster() { tag_of(0) } else { "*" };
    let command = cmd("JWT.BLOCKS").arg((route, "REALM", "*")).take();
    let blocks: Vec<Fields> = redis.call(Lane::Other, 0, &command, redis.deadline()).await?;
    Ok(blocks.iter().map(Block::read).collect())
}
