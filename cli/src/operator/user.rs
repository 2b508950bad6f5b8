//! `redis-jwt ban`, `unban`, `sign-out` and `sessions`: one command, on the subject's primary.

use anyhow::{Context, ensure};
use redis::{FromRedisValue, ToRedisArgs, cmd};
use serde::Serialize;

use super::ending::{Note, warn_of_tokens_without_iat};
use super::output::{Output, Row, word};
use super::{explain, moment, subjects, sweep};
use crate::demands::DEFAULT_REALM;
use crate::redis::{Fields, Redis, field, slot_of, text};

#[derive(clap::Args)]
pub struct Who {
    /// The value of the subject-claim in the user's tokens
    #[arg(required_unless_present = "token", conflicts_with = "token")]
    subject: Option<String>,
    /// Take the realm and the subject from a token on standard input. It may have expired.
    #[arg(long)]
    token: bool,
    /// The user's realm, if it is not `default` or the token's
    #[arg(long, value_name = "NAME")]
    realm: Option<String>,
}

#[derive(clap::Args)]
pub struct Write {
    #[command(flatten)]
    who: Who,
    #[command(flatten)]
    note: Note,
}

#[derive(clap::Args)]
pub struct Ban {
    #[command(flatten)]
    write: Write,
    /// Only for this long, such as 2h. The default is until `unban`.
    #[arg(long = "for", value_name = "DURATION", value_parser = moment::seconds_in)]
    seconds: Option<i64>,
}

#[derive(clap::Args)]
pub struct SignOut {
    #[command(flatten)]
    write: Write,
    /// End only this session
    #[arg(long, value_name = "ID", allow_hyphen_values = true)]
    session: Option<String>,
}

#[derive(Serialize)]
struct User {
    realm: String,
    subject: String,
}

impl User {
    async fn find(redis: &Redis, out: &Output, who: Who) -> anyhow::Result<Self> {
        let Some(subject) = who.subject else {
            return Self::of_token(redis, &explain::read_token(out)?, who.realm).await;
        };
        // Either would be a success that ends nothing.
        ensure!(subject.trim() == subject, "the subject has white space around it");
        let is_token = subject.contains("eyJ") && subject.matches('.').count() == 2;
        ensure!(!is_token, "a token goes on standard input, with --token");
        Ok(Self { realm: who.realm.unwrap_or(DEFAULT_REALM.into()), subject })
    }

    async fn of_token(redis: &Redis, token: &str, realm: Option<String>) -> anyhow::Result<Self> {
        let mut found =
            explain::ask(redis, token, &["REALM".into(), realm.clone().unwrap_or("*".into())])
                .await?;
        if found.realm.is_none() && realm.is_none() {
            found = explain::ask(redis, token, &[]).await?;
        }
        found.check_trusted()?;
        let is_cluster = redis.layout(redis.deadline()).await?.is_cluster();
        let record = found.key_names.iter().find(|(label, _)| label == "subject");
        let named = record.and_then(|(_, name)| subjects::parse_name(name, is_cluster));
        let (realm, subject) = named.context("the token has no subject: check subject-claim")?;
        Ok(Self { realm: realm.into(), subject: subject.into() })
    }

    async fn send<T: FromRedisValue>(
        &self,
        redis: &Redis,
        out: &mut Output,
        name: &str,
        more: impl ToRedisArgs,
    ) -> anyhow::Result<T> {
        let command = cmd(name).arg((&self.subject, more, "REALM", &self.realm)).take();
        let jobs = [(slot_of(&self.subject), command)];
        Ok(sweep::send_in_rounds(redis, out, "commands", &jobs).await.remove(0)?)
    }

    fn report(self, out: &Output, done: String, reply: i64) -> anyhow::Result<()> {
        Ok(out.row(&Done { user: self, reply, done })?)
    }
}

#[derive(Serialize)]
struct Done {
    #[serde(flatten)]
    user: User,
    /// The module's.
    reply: i64,
    #[serde(skip)]
    done: String,
}

impl Row for Done {
    fn lines(&self) -> Vec<String> {
        let User { realm, subject } = &self.user;
        vec![format!("{} {}, in the realm {realm}.", self.done, word(subject))]
    }
}

pub async fn ban(
    redis: &Redis,
    out: &mut Output,
    Ban { write, seconds }: Ban,
) -> anyhow::Result<()> {
    let user = User::find(redis, out, write.who).await?;
    let more = (seconds.map(|seconds| ("EX", seconds)), write.note);
    let version = user.send(redis, out, "JWT.BAN", more).await?;
    user.report(out, "Banned".into(), version)
}

pub async fn unban(redis: &Redis, out: &mut Output, write: Write) -> anyhow::Result<()> {
    let user = User::find(redis, out, write.who).await?;
    let lifted = user.send(redis, out, "JWT.UNBAN", write.note).await?;
    user.report(out, if lifted == 1 { "Unbanned" } else { "There was no ban on" }.into(), lifted)
}

pub async fn sign_out(redis: &Redis, out: &mut Output, options: SignOut) -> anyhow::Result<()> {
    let SignOut { write: Write { who, note }, session } = options;
    let user = User::find(redis, out, who).await?;
    let (name, done) = match &session {
        Some(id) => ("JWT.ENDSESSION", format!("Ended the session {} of", word(id))),
        None => {
            warn_of_tokens_without_iat(redis, out).await?;
            ("JWT.BUMPVER", "Ended every token of".into())
        }
    };
    let reply = user.send(redis, out, name, (session, note)).await?;
    user.report(out, done, reply)
}

/// Times are Unix milliseconds.
#[derive(Serialize)]
struct Session {
    session: String,
    started: Option<i64>,
    active: Option<i64>,
    ends: Option<i64>,
    info: Option<String>,
}

impl Row for Session {
    fn lines(&self) -> Vec<String> {
        let shown = |at: Option<i64>| at.map_or("-".into(), |millis| moment::shown(millis / 1000));
        let [started, active, ends] = [self.started, self.active, self.ends].map(shown);
        let (session, info) =
            (word(&self.session), self.info.as_deref().map(word).unwrap_or_default());
        vec![format!("{session}  started {started}  active {active}  ends {ends}  {info}")]
    }
}

pub async fn sessions(redis: &Redis, out: &mut Output, who: Who) -> anyhow::Result<()> {
    let user = User::find(redis, out, who).await?;
    let listed: Vec<Fields> = user.send(redis, out, "JWT.SESSIONS", None::<&str>).await?;
    if listed.is_empty() {
        out.note("no session is listed. Only those that JWT.STARTSESSION began are.");
    }
    for fields in &listed {
        let [started, active, ends] = ["started", "active", "ends"].map(|name| field(fields, name));
        let (session, info) = (text(fields, "session"), field(fields, "info"));
        out.row(&Session { session, started, active, ends, info })?;
    }
    Ok(())
}
