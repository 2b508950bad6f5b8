//! What all requests share.

use tokio::sync::Semaphore;

use super::config::Config;
use super::log::Log;
use super::metrics::Metrics;
use super::reply::{self, Reply};
use crate::redis::{Failure, Redis};
use crate::token::TokenCommand;

pub struct Service {
    pub config: Config,
    pub redis: Redis,
    pub metrics: Metrics,
    pub log: Log,
    /// Its permits are the requests that may still be taken on.
    pub room: Semaphore,
    pub max_in_flight: usize,
}

/// The status, the detail and the cause.
type CheckReply = (String, String, Option<String>);

pub enum Verdict {
    Valid { payload: String },
    Refused { status: String },
}

impl Service {
    pub fn new(config: Config, redis: Redis, max_in_flight: u32) -> anyhow::Result<Self> {
        let (metrics, max_in_flight) = (Metrics::new()?, max_in_flight as usize);
        let (log, room) = (Log::new(metrics.unlogged.clone()), Semaphore::new(max_in_flight));
        Ok(Self { config, redis, metrics, log, room, max_in_flight })
    }

    /// `options` are a policy's or a client's, which ask for the cause. `route` says in the log who
    /// asked.
    pub async fn check(
        &self,
        route: &str,
        token: &str,
        options: &[String],
    ) -> Result<Verdict, Failure> {
        // The module would skip a hash tag, where an upstream that splits at the dots finds claims.
        if token.trim_start().starts_with('{') {
            self.log.refusal(route, "malformed", "the token has a hash tag");
            return Ok(Verdict::Refused { status: "malformed".into() });
        }
        let command = TokenCommand { name: "JWT.CHECK", token, options };
        let is_fetching = |(_, _, cause): &CheckReply| cause.as_deref() == Some("fetching");
        let (status, detail, _) = command.send_patiently(&self.redis, is_fetching).await?;
        if status == "valid" {
            return Ok(Verdict::Valid { payload: detail });
        }
        self.log.refusal(route, &status, &detail);
        Ok(Verdict::Refused { status })
    }

    pub fn unavailable(&self, route: &str, why: impl ToString) -> Reply {
        self.log.outage(route, &why.to_string());
        reply::unavailable()
    }
}
