//! The operator's commands. Each goes to every node that it concerns, and fails if one of them does.

mod adopt;
mod audit;
mod bans;
mod blocks;
mod ending;
mod every_slot;
mod explain;
mod import;
mod moment;
mod output;
mod ownership;
mod reload;
mod revoke_all;
mod status;
mod subjects;
mod sweep;
mod user;
mod writes;

use std::process::ExitCode;
use std::time::Duration;

use anyhow::ensure;
use output::Output;

use crate::redis::{self, Redis};

/// For one reply. A sweep tries again for longer.
const REDIS_PATIENCE: Duration = Duration::from_secs(3);

#[derive(clap::Subcommand)]
pub enum Command {
    /// Say why a token is valid, or why it is not
    ///
    /// The token comes on standard input, which keeps it out of the shell's history. Nothing is
    /// changed. Example: redis-jwt explain --scope orders:read < token.txt
    Explain(Formatted<explain::Options>),
    /// Show each node's health, version and fingerprints, and where they differ
    ///
    /// Nodes with equal fingerprints have the same keys and the same settings. It fails if a node
    /// is unhealthy or differs from the others. A cluster's replicas are listed, and do not fail it.
    Status(Format),
    /// Make every node read its key files again, and fetch its key URLs
    ///
    /// It waits for the fetches. A node with a bad file or a failed fetch keeps its old keys, and is
    /// named. `redis-jwt status` shows whether the nodes agree afterwards.
    Reload(Format),
    /// End every token issued so far, or those with one claim, such as a tenant's
    ///
    /// This cannot be undone: the users log in again. It is safe to repeat, and waits for slots that
    /// are moving. Example: redis-jwt revoke-all --claim tenant=acme --reason offboarded
    RevokeAll(Formatted<revoke_all::Options>),
    /// Refuse a user's old and new tokens
    ///
    /// Example: redis-jwt ban --token --reason offboarded < token.txt
    Ban(Formatted<user::Ban>),
    /// Lift a ban. Tokens from before it stay dead.
    Unban(Formatted<user::Write>),
    /// End all of a user's tokens, or one session's. She can log in again.
    SignOut(Formatted<user::SignOut>),
    /// List a user's started sessions
    Sessions(Formatted<user::Who>),
    /// Refuse the old and new tokens of a tenant, a client or a signing key
    ///
    /// It is safe to repeat. Example: redis-jwt block --claim tenant=acme --reason unpaid
    Block(Formatted<blocks::Options>),
    /// Lift a block. Tokens from before it stay dead.
    Unblock(Formatted<blocks::Target>),
    /// List the blocks in force, in all realms
    Blocks(Format),
    /// Accept a loss, so that the tokens from before it count again
    ///
    /// A token whose revocation was lost is then valid again. `redis-jwt status` tells of a loss.
    Adopt(Formatted<adopt::Options>),
    /// List who revoked what, oldest first
    ///
    /// Records are kept while the module's setting audit-retention is above 0.
    /// Example: redis-jwt audit --since 12h --subject alice
    Audit(Formatted<audit::Options>),
    /// List the subjects that are banned now, in all realms
    Bans(Format),
    /// Take in a saved list of bans and blocks, a hand-written blacklist, or another server's bans
    ///
    /// It is safe to repeat. What cannot be taken is named, and the rest goes in. With --from alone it
    /// copies versions and bans for a move to a cluster: follow that with `redis-jwt revoke-all`.
    /// Example: redis-jwt import --blacklist 'blacklist:*'
    Import(Formatted<import::Options>),
}

#[derive(clap::Args)]
pub struct Format {
    /// Print one JSON object a line
    #[arg(long)]
    json: bool,
}

#[derive(clap::Args)]
pub struct Formatted<T: clap::Args> {
    #[command(flatten)]
    options: T,
    #[command(flatten)]
    format: Format,
}

impl Command {
    fn format(&self) -> &Format {
        match self {
            Self::Status(format)
            | Self::Reload(format)
            | Self::Bans(format)
            | Self::Blocks(format)
            | Self::Ban(Formatted { format, .. })
            | Self::Unban(Formatted { format, .. })
            | Self::SignOut(Formatted { format, .. })
            | Self::Sessions(Formatted { format, .. })
            | Self::Block(Formatted { format, .. })
            | Self::Unblock(Formatted { format, .. })
            | Self::Adopt(Formatted { format, .. })
            | Self::Explain(Formatted { format, .. })
            | Self::RevokeAll(Formatted { format, .. })
            | Self::Audit(Formatted { format, .. })
            | Self::Import(Formatted { format, .. }) => format,
        }
    }
}

pub async fn run(access: &redis::Options, command: Command) -> anyhow::Result<ExitCode> {
    // Of two clusters, one would be left out in silence.
    ensure!(access.names_one_place(), "give --redis once: any one node of a cluster is enough");
    let redis = &Redis::open(access, REDIS_PATIENCE)?;
    let out = &mut Output::new(command.format().json);
    match command {
        Command::Explain(given) => explain::run(redis, out, given.options).await?,
        Command::Status(_) => status::run(redis, out).await?,
        Command::Reload(_) => reload::run(redis, out).await?,
        Command::RevokeAll(given) => revoke_all::run(redis, out, given.options).await?,
        Command::Audit(given) => audit::run(redis, out, given.options).await?,
        Command::Bans(_) => bans::run(redis, out).await?,
        Command::Ban(given) => user::ban(redis, out, given.options).await?,
        Command::Unban(given) => user::unban(redis, out, given.options).await?,
        Command::SignOut(given) => user::sign_out(redis, out, given.options).await?,
        Command::Sessions(given) => user::sessions(redis, out, given.options).await?,
        Command::Block(given) => blocks::block(redis, out, given.options).await?,
        Command::Unblock(given) => blocks::unblock(redis, out, given.options).await?,
        Command::Blocks(_) => blocks::list(redis, out).await?,
        Command::Adopt(given) => adopt::run(redis, out, given.options).await?,
        Command::Import(given) => import::run(access, redis, out, given.options).await?,
    }
    Ok(out.exit_code())
}

/// Parses `NAME=VALUE`. An unset shell variable or a stray space would match no token.
fn name_and_value(text: &str) -> Result<(String, String), &'static str> {
    let is_clean = |side: &str| !side.is_empty() && side.trim() == side;
    match text.split_once('=') {
        Some((name, value)) if is_clean(name) && is_clean(value) => Ok((name.into(), value.into())),
        _ => {
            Err("expected a claim's name and value without spaces around them, such as tenant=acme")
        }
    }
}
