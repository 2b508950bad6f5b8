//! Walking one node's keys.

use redis::cmd;

use super::{Failure, Lane, Node, Redis};

const KEYS_AT_ONCE: usize = 1000;

pub struct Keys<'a> {
    redis: &'a Redis,
    node: &'a Node,
    pattern: &'a str,
    /// `None` at the end.
    cursor: Option<u64>,
}

impl<'a> Keys<'a> {
    pub fn matching(redis: &'a Redis, node: &'a Node, pattern: &'a str) -> Self {
        Self { redis, node, pattern, cursor: Some(0) }
    }

    /// The next few names, which may be none, or repeat earlier ones. `None` once all have come.
    pub async fn next(&mut self) -> Result<Option<Vec<Vec<u8>>>, Failure> {
        let Some(cursor) = self.cursor else { return Ok(None) };
        let scan = cmd("SCAN").arg((cursor, "MATCH", self.pattern, "COUNT", KEYS_AT_ONCE)).take();
        let (cursor, names) = self.node.call(Lane::Other, &scan, self.redis.deadline()).await?;
        self.cursor = Some(cursor).filter(|&cursor| cursor != 0);
        Ok(Some(names))
    }
}
