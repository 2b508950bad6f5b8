//! The settings that hold for all realms.

use crate::base::setting::{Bytes, Count, Seconds, Value, settings, words};
use crate::base::time::Millis;
use crate::revocation::audit::Retention;
use crate::revocation::{TokenPrefix, Topology};

settings! {
    /// `docs/configuration.md` describes each.
    ServerSettings {
        "token-prefix" => token_prefix: TokenPrefix = TokenPrefix::default(),
        "max-token-size" => max_token_size: Bytes<1, { 1 << 20 }> = Bytes(64 << 10),
        "bloom-capacity" => bloom_capacity: Count<1_000_000_000> = Count(1_000_000),
        "bloom-error-rate" => bloom_error_rate: ErrorRate = ErrorRate(0.01),
        "bloom-rebuild-interval" => bloom_rebuild_interval: Seconds<1> = Seconds(3600),
        "cache-size" => cache_size: Bytes<0, { 1 << 40 }> = Bytes(64 << 20),
        "max-entries" => max_entries: Count<{ i64::MAX }> = Count(0),
        "when-full" => when_full: WhenFull = WhenFull::Reject,
        "audit-retention" => audit_retention: Seconds<0> = Seconds(0),
        "allow-eviction" => allow_eviction: bool = false,
    }
}

impl ServerSettings {
    /// `None` while the audit trail is off.
    pub fn retention(&self, now: Millis) -> Option<Retention> {
        Some(Retention { duration: self.audit_retention.millis(), now })
            .filter(|retention| retention.duration > 0)
    }

    /// The Bloom filter's capacity and error rate, if there is to be one. A scan skips a slot that
    /// is being imported, so a cluster's filter could lack names.
    pub fn filter(&self, topology: Topology) -> Option<(usize, f64)> {
        let is_wanted = topology == Topology::Standalone && self.bloom_capacity.0 > 0;
        is_wanted.then_some((self.bloom_capacity.0, self.bloom_error_rate.0))
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum WhenFull {
    Reject,
    Evict,
}

words!(WhenFull { "reject" => Self::Reject, "evict" => Self::Evict });

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ErrorRate(pub f64);

impl Value for ErrorRate {
    fn parse(text: &str) -> Result<Self, String> {
        let rate = text.parse().ok().filter(|rate| (0.000_001..=0.5).contains(rate));
        rate.map(Self).ok_or_else(|| "expected a fraction from 0.000001 to 0.5".into())
    }

    fn render(&self) -> String {
        self.0.to_string()
    }
}
