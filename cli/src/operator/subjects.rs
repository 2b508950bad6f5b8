//! Reading every subject's record from one primary.

use futures_util::future::try_join_all;
use redis::{Cmd, FromRedisValue, cmd};

use crate::redis::{Failure, Keys, Lane, Node, Redis};

/// The `banned-until` of a ban without an end.
const FOR_GOOD: i64 = -1;

pub struct Record {
    pub realm: String,
    pub subject: String,
    pub version: i64,
    /// Only one that is in force.
    pub ban: Option<Ban>,
    /// `JWT.FORGET` has erased the subject, so the record is on its way out.
    pub is_expiring: bool,
}

#[derive(Clone, Copy)]
pub enum Ban {
    ForGood,
    Until { unix_millis: i64, seconds_left: i64 },
}

pub struct Scan<'a> {
    redis: &'a Redis,
    node: &'a Node,
    is_cluster: bool,
    keys: Keys<'a>,
}

impl<'a> Scan<'a> {
    pub async fn start(redis: &'a Redis, node: &'a Node) -> Result<Self, Failure> {
        let is_cluster = redis.layout(redis.deadline()).await?.is_cluster();
        Ok(Self { redis, node, is_cluster, keys: Keys::matching(redis, node, "jwt-subject[:/]*") })
    }

    /// The next few, which may be none, or repeat earlier ones. `None` once all have come.
    pub async fn next(&mut self) -> Result<Option<Vec<Record>>, Failure> {
        let Some(names) = self.keys.next().await? else { return Ok(None) };
        let (seconds, micros): (i64, i64) = self.call(&cmd("TIME")).await?;
        let now = seconds * 1000 + micros / 1000;
        // The module writes no name that is not text.
        let names = names.iter().filter_map(|name| str::from_utf8(name).ok());
        let records = try_join_all(names.map(|name| self.read(name, now))).await?;
        Ok(Some(records.into_iter().flatten().collect()))
    }

    async fn read(&self, name: &str, now: i64) -> Result<Option<Record>, Failure> {
        let Some((realm, subject)) = parse_name(name, self.is_cluster) else {
            return Ok(None);
        };
        let named = |failure: Failure| Failure {
            message: format!("{} (the key {name:?})", failure.message),
            ..failure
        };
        let fields = cmd("HMGET").arg((name, "version", "banned-until")).take();
        let (version, until): (Option<i64>, Option<i64>) =
            self.call(&fields).await.map_err(named)?;
        let ban = until.and_then(|unix_millis| match unix_millis {
            FOR_GOOD => Some(Ban::ForGood),
            _ => (unix_millis > now)
                .then(|| Ban::Until { unix_millis, seconds_left: (unix_millis - now) / 1000 + 1 }),
        });
        let is_expiring = self.call::<i64>(cmd("TTL").arg(name)).await? != -1;
        let (realm, subject, version) = (realm.into(), subject.into(), version.unwrap_or(0));
        Ok(Some(Record { realm, subject, version, ban, is_expiring }))
    }

    async fn call<T: FromRedisValue>(&self, command: &Cmd) -> Result<T, Failure> {
        self.node.call(Lane::Other, command, self.redis.deadline()).await
    }
}

/// From `jwt-subject[/<realm>]:[{<tag>}]<subject>`. In a cluster, no check reads a name without tag.
pub fn parse_name(name: &str, is_cluster: bool) -> Option<(&str, &str)> {
    let (stem, id) = name.split_once(':')?;
    let realm = stem.split_once('/').map_or("default", |(_, realm)| realm);
    let subject = if is_cluster { id.strip_prefix('{')?.split_once('}')?.1 } else { id };
    Some((realm, subject))
}
