//! `redis-jwt adopt`.

use redis::cmd;
use serde::Serialize;

use super::ending::Note;
use super::every_slot;
use super::output::{Output, Row};
use crate::redis::Redis;

#[derive(clap::Args)]
pub struct Options {
    /// Only for this realm's tokens. The default is all realms.
    #[arg(long, value_name = "NAME", default_value = "*", hide_default_value = true)]
    realm: String,
    #[command(flatten)]
    note: Note,
}

#[derive(Serialize)]
struct Adopted {
    db: i64,
    adopted: bool,
}

impl Row for Adopted {
    fn lines(&self) -> Vec<String> {
        vec![match self.adopted {
            true => "Adopted. Earlier tokens count again, unless their revocation is still there."
                .into(),
            false => format!("Database {} has no loss to adopt.", self.db),
        }]
    }
}

pub async fn run(redis: &Redis, out: &mut Output, options: Options) -> anyhow::Result<()> {
    let Options { realm, note } = &options;
    let command = |route: &str, _| cmd("JWT.ADOPT").arg((route, "REALM", realm, note)).take();
    let replies = every_slot::send(redis, out, command).await?;
    Ok(out.row(&Adopted { db: redis.database, adopted: replies.contains(&1) })?)
}
