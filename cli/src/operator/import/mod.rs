//! `redis-jwt import`. It sends the module's own commands, so the target names its keys itself.

mod blacklist;
mod file;
mod server;

use std::fmt::Display;
use std::path::PathBuf;

use anyhow::{Context, bail};

use super::blocks::Block;
use super::output::Output;
use super::writes;
use crate::demands::DEFAULT_REALM;
use crate::redis::{self, Redis};

const REASON: (&str, &str) = ("REASON", "imported");

/// Beyond this, what cannot be taken is only counted.
const MAX_NAMED: usize = 100;

#[derive(clap::Args)]
pub struct Options {
    /// The server to copy from, written as for --redis, which is the one to copy to
    #[arg(long, value_name = "URL", env = "REDIS_FROM_URL", hide_env_values = true)]
    from: Option<String>,
    /// Restore what `bans --json` and `blocks --json` wrote
    #[arg(long, value_name = "FILE", conflicts_with = "blacklist")]
    file: Option<PathBuf>,
    /// Take over the keys of a hand-written blacklist, such as 'blacklist:*'. The last * is a whole
    /// token or its id. They are read from --from, or else from --redis.
    #[arg(long, value_name = "PATTERN")]
    blacklist: Option<String>,
    /// The blacklist's keys end in ids, though these look like hashes or have a colon
    #[arg(long, requires = "blacklist")]
    ids: bool,
    /// The realm of the blacklist's tokens
    #[arg(long, value_name = "NAME", default_value = DEFAULT_REALM, requires = "blacklist")]
    realm: String,
}

pub async fn run(
    access: &redis::Options,
    target: &Redis,
    out: &mut Output,
    options: Options,
) -> anyhow::Result<()> {
    let open = |url: &String| Redis::open(&access.with_url(url), super::REDIS_PATIENCE);
    let source = options.from.as_ref().map(open).transpose().context("--from")?;
    writes::unless_interrupted(async {
        match (&options.file, &options.blacklist, &source) {
            (Some(path), ..) => file::run(target, out, path).await,
            (_, Some(pattern), _) => {
                let kind = blacklist::Kind::new(pattern, &options.realm, options.ids)?;
                blacklist::run(source.as_ref().unwrap_or(target), target, out, &kind).await
            }
            (.., Some(source)) => server::run(source, target, out).await,
            _ => bail!("give --file, --blacklist or --from"),
        }
    })
    .await
}

/// The `EX` of a ban or a block that lasts until then. Both are Unix milliseconds.
fn lasting(until: Option<i64>, now: i64) -> Option<(&'static str, i64)> {
    until.map(|until| ("EX", (until.saturating_sub(now) / 1000).max(0) + 1))
}

/// The block's tokens and keys may be unknown to a new server.
fn restoring(block: &Block, route: &str, now: i64) -> ::redis::Cmd {
    block.command("JWT.BLOCK", route).arg((lasting(block.until, now), "FORCE", REASON)).take()
}

/// What could not be taken. The rest goes in.
#[derive(Default, serde::Serialize)]
struct Refused(usize);

impl Refused {
    fn add(&mut self, out: &mut Output, name: impl Display, why: impl Display) {
        self.0 += 1;
        if self.0 <= MAX_NAMED {
            out.fail(format_args!("{name}: {why}"));
        }
    }
}
