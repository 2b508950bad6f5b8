//! Sending a token to the module: its hash tag, and the wait for a key fetch.

use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use redis::{Cmd, FromRedisValue};
use serde::Deserialize;
use serde_json::Value;
use tokio::time::{Instant, sleep};

use crate::redis::{Failure, Lane, Redis, slot_of, tag_of};

const FETCH_WAIT: Duration = Duration::from_secs(2);
const FIRST_FETCH_PAUSE: Duration = Duration::from_millis(25);

/// A command whose first argument is a token.
#[derive(Clone, Copy)]
pub struct TokenCommand<'a> {
    pub name: &'static str,
    pub lane: Lane,
    pub token: &'a str,
    pub options: &'a [String],
}

impl TokenCommand<'_> {
    pub async fn send<T: FromRedisValue>(self, redis: &Redis) -> Result<T, Failure> {
        let deadline = redis.deadline();
        let slot = redis.layout(deadline).await?.is_cluster().then(|| likely_slot(self.token));
        let send = async |slot: Option<u16>| {
            redis.call(self.lane, slot.unwrap_or(0), &self.behind_tag(slot), deadline).await
        };
        match send(slot).await {
            // The error names the right tag, as `MOVED` names the right node.
            Err(failure) if failure.has_code("JWTSLOT") => {
                Box::pin(send(Some(slot_of(&failure.message)))).await
            }
            reply => reply,
        }
    }

    /// Sends again while the token's key is being fetched. A write says so in its error, and
    /// `is_fetching` tells whether a reply says so.
    pub async fn send_patiently<T: FromRedisValue>(
        self,
        redis: &Redis,
        is_fetching: impl Fn(&T) -> bool,
    ) -> Result<T, Failure> {
        let (mut pause, mut until) = (FIRST_FETCH_PAUSE, None);
        loop {
            let reply = self.send(redis).await;
            if !reply.as_ref().map_or_else(|failure| failure.has_code("JWTFETCHING"), &is_fetching)
            {
                return reply;
            }
            let until = *until.get_or_insert_with(|| Instant::now() + FETCH_WAIT);
            match until.saturating_duration_since(Instant::now()) {
                Duration::ZERO => return reply,
                left => sleep(pause.min(left)).await,
            }
            pause *= 2;
        }
    }

    fn behind_tag(self, slot: Option<u16>) -> Cmd {
        let bytes = self.token.len() + self.options.iter().map(String::len).sum::<usize>();
        let mut command = Cmd::with_capacity(self.options.len() + 2, bytes + 32);
        command.arg(self.name);
        match slot {
            Some(slot) => command.arg([tag_of(slot), self.token].concat()),
            None => command.arg(self.token),
        };
        command.arg(self.options);
        command
    }
}

/// Guesses the slot from the usual claims, unverified. A wrong guess only costs a second try.
pub fn likely_slot(token: &str) -> u16 {
    #[derive(Deserialize)]
    struct Routing {
        sub: Option<Value>,
        jti: Option<Value>,
    }
    let claim = || {
        let payload = URL_SAFE_NO_PAD.decode(token.split('.').nth(1)?).ok()?;
        let Routing { sub, jti } = serde_json::from_slice(&payload).ok()?;
        sub.or(jti)
    };
    match claim() {
        Some(Value::String(text)) => slot_of(&text),
        Some(other) => slot_of(&other.to_string()),
        None => slot_of(token),
    }
}
