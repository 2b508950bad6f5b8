//! `import --blacklist`: a hand-written blacklist, with a key for each token or id.

use anyhow::{Context, ensure};
use futures_util::future::try_join_all;
use redis::cmd;
use serde::Serialize;

use super::{REASON, Refused};
use crate::operator::output::{Output, Row, word};
use crate::operator::ownership::Ownership;
use crate::operator::sweep::Job;
use crate::operator::writes;
use crate::redis::{Failure, Keys, Lane, Node, Redis, server_millis, slot_of, tag_of};
use crate::token::likely_slot;

const WILDCARDS: [char; 4] = ['*', '?', '[', ']'];
const LONGEST_VALUE: usize = 64 << 10;

/// What the blacklist's keys look like.
pub struct Kind<'a> {
    pattern: &'a str,
    /// The text just before the pattern's last `*`, and whether the pattern starts with it.
    separator: (String, bool),
    realm: &'a str,
    are_ids: bool,
}

enum Entry {
    Token(String),
    /// With the Unix second at which its key expires.
    Id(String, Option<i64>),
}

#[derive(Default, Serialize)]
struct Imported {
    tokens: usize,
    ids: usize,
    refused: Refused,
}

impl Row for Imported {
    fn lines(&self) -> Vec<String> {
        let Self { tokens, ids, refused: Refused(refused) } = self;
        vec![format!(
            "Revoked: tokens {tokens}, ids {ids}. Keys that could not be taken: {refused}."
        )]
    }
}

pub async fn run(
    source: &Redis,
    target: &Redis,
    out: &mut Output,
    kind: &Kind<'_>,
) -> anyhow::Result<()> {
    let is_cluster = target.layout(target.deadline()).await?.is_cluster();
    let (ownership, mut imported) = (Ownership::at_rest(source).await?, Imported::default());
    for node in source.layout(source.deadline()).await?.primaries() {
        let mut keys = Keys::matching(source, &node, kind.pattern);
        while let Some(names) = keys.next().await? {
            let now = server_millis(target).await?;
            let reads = names.iter().map(|name| kind.read(source, &node, name, now));
            let mut entries = Vec::new();
            for (name, entry) in names.iter().zip(try_join_all(reads).await?) {
                match entry {
                    Ok(Some(Entry::Id(..))) if is_cluster => {
                        let why = "in a cluster an id needs its subject: use `revoke-all`";
                        imported.refused.add(out, shown(name), why);
                    }
                    Ok(entry) => entries.extend(entry.map(|entry| (&name[..], entry))),
                    Err(why) => imported.refused.add(out, shown(name), why),
                }
            }
            imported.revoke(target, out, kind.realm, is_cluster, entries).await?;
            out.progress(format_args!("{} keys taken", imported.tokens + imported.ids));
        }
    }
    ownership.check_unchanged(source).await.context("the import may not be complete")?;
    let total = imported.tokens + imported.ids + imported.refused.0;
    ensure!(total > 0, "no key in database {} matches {}", source.database, word(kind.pattern));
    Ok(out.row(&imported)?)
}

impl Imported {
    async fn revoke(
        &mut self,
        redis: &Redis,
        out: &mut Output,
        realm: &str,
        is_cluster: bool,
        entries: Vec<(&[u8], Entry)>,
    ) -> anyhow::Result<()> {
        let mut open: Vec<_> =
            entries.into_iter().map(|(name, entry)| (name, entry, None)).collect();
        while !open.is_empty() {
            let job = |(_, entry, refusal): &(_, Entry, Option<_>)| {
                entry.job(realm, is_cluster, refusal.as_ref())
            };
            let jobs: Vec<_> = open.iter().map(job).collect();
            let replies = writes::send(redis, out, "keys", &jobs).await?;
            for ((name, entry, earlier), reply) in
                std::mem::take(&mut open).into_iter().zip(replies)
            {
                match (reply, &entry) {
                    (Ok(_), Entry::Token(_)) => self.tokens += 1,
                    (Ok(_), Entry::Id(..)) => self.ids += 1,
                    (Err(failure), _)
                        if earlier.is_none()
                            && ["JWTSLOT", "JWTLIFETIME"]
                                .iter()
                                .any(|code| failure.has_code(code)) =>
                    {
                        open.push((name, entry, Some(failure)));
                    }
                    (Err(failure), _) => {
                        ensure!(
                            !failure.may_pass(),
                            "{failure}, so this is not complete: run it again"
                        );
                        self.refused.add(out, shown(name), failure.cause());
                    }
                }
            }
        }
        Ok(())
    }
}

impl Entry {
    /// A `refusal` has named the right slot, or an expiry past the longest that a token lasts.
    fn job(&self, realm: &str, is_cluster: bool, refusal: Option<&Failure>) -> Job {
        let more = ("REALM", realm, REASON);
        match self {
            Self::Token(token) if is_cluster => {
                let slot = refusal.map_or_else(|| likely_slot(token), |it| slot_of(&it.message));
                (slot, cmd("JWT.REVOKE").arg(([tag_of(slot), token].concat(), more)).take())
            }
            Self::Token(token) => (0, cmd("JWT.REVOKE").arg((token, more)).take()),
            Self::Id(id, ends) => {
                let ends = ends.filter(|_| refusal.is_none()).map(|ends| ("EXAT", ends));
                (0, cmd("JWT.REVOKEID").arg((id, id, ends, more)).take())
            }
        }
    }
}

impl<'a> Kind<'a> {
    pub fn new(pattern: &'a str, realm: &'a str, are_ids: bool) -> anyhow::Result<Self> {
        let start = pattern
            .strip_suffix('*')
            .context("the pattern must end in *, as 'blacklist:*' does")?;
        let literal = start.rsplit(WILDCARDS).next().unwrap_or_default();
        let separator = (literal.replace('\\', ""), literal == start);
        ensure!(
            separator.1 || !literal.is_empty(),
            "the pattern needs some text before its last *"
        );
        Ok(Self { pattern, separator, realm, are_ids })
    }

    /// The inner error says why the key cannot be taken. `None` if there is nothing to take.
    async fn read(
        &self,
        redis: &Redis,
        node: &Node,
        name: &[u8],
        now: i64,
    ) -> Result<Result<Option<Entry>, &'static str>, Failure> {
        let Ok(name) = str::from_utf8(name) else { return Ok(Err("its name is not UTF-8")) };
        let named = token_in(name);

        let (value, ttl) =
            (cmd("GETRANGE").arg((name, 0, LONGEST_VALUE)).take(), cmd("PTTL").arg(name).take());
        let (value, ttl) = tokio::join!(
            node.call::<Vec<u8>>(Lane::Other, &value, redis.deadline()),
            node.call::<i64>(Lane::Other, &ttl, redis.deadline()),
        );
        let value = match value {
            Err(failure) if failure.has_code("WRONGTYPE") => match named {
                Some(_) => String::new(),
                None => return Ok(Err("it is no string, so it may list many tokens")),
            },
            value => String::from_utf8_lossy(&value?).into_owned(),
        };
        let (id, ttl) = (self.id_in(name), ttl?);
        Ok(match named.or_else(|| token_in(&value)) {
            _ if ttl == -2 => Ok(None),
            _ if value.eq_ignore_ascii_case("false") => {
                Err("its value is false, so it may not be revoked")
            }
            Some(token) => Ok(Some(Entry::Token(token.into()))),
            None if !self.are_ids && id.contains(':') => Err(
                "it has further parts: put them into the pattern. If they belong to the id, add --ids",
            ),
            None if !self.are_ids && looks_like_a_hash(id) => Err(
                "it ends in a hash, from which no token can be told. If that is an id, add --ids",
            ),
            // A second more, so that the moment is still ahead when it arrives.
            None => Ok(Some(Entry::Id(id.into(), (ttl >= 0).then(|| (now + ttl) / 1000 + 2)))),
        })
    }

    fn id_in<'n>(&self, name: &'n str) -> &'n str {
        let id = match &self.separator {
            (prefix, true) => name.strip_prefix(prefix),
            (separator, false) => name.rsplit_once(separator).map(|(_, id)| id),
        };
        id.unwrap_or(name)
    }
}

/// The one that the text ends in.
fn token_in(text: &str) -> Option<&str> {
    let text = text.trim_end_matches(['"', '\'', '}']).trim_end();
    let start = text.rsplitn(3, '.').nth(2)?;
    let is_foreign = |letter: char| !letter.is_ascii_alphanumeric() && !"-_=".contains(letter);
    let header = start.rsplit(is_foreign).next()?;
    Some(&text[start.len() - header.len() + header.find("eyJ")?..])
}

/// SHA-1 and SHA-2, in hex or base64. MD5 has the length of a UUID, and passes for an id.
fn looks_like_a_hash(id: &str) -> bool {
    let is_hex = id.bytes().all(|byte| byte.is_ascii_hexdigit());
    let is_base64 = id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+/-_=".contains(&byte));
    (is_hex && [40, 56, 64, 96, 128].contains(&id.len()))
        || (is_base64 && [43, 44, 86, 88].contains(&id.len()))
}

/// A token is a credential, so only the end of its signature is shown.
fn shown(name: &[u8]) -> String {
    let name = String::from_utf8_lossy(name);
    let Some(start) = name.find("eyJ") else { return word(&name) };
    let end: String = name.chars().skip(name.chars().count().saturating_sub(8)).collect();
    word(&format!("{}...{end}", &name[..start]))
}
