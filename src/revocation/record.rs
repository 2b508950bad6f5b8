//! A subject's record: its version, the moment of its last bump, and its ban.

use super::{Error, Store};
use crate::base::text::quoted;
use crate::base::time::{FAR, Millis};

pub(super) const VERSION: &str = "version";
pub(super) const CUTOFF: &str = "cutoff";
pub(super) const BANNED_UNTIL: &str = "banned-until";
pub const RECORD_FIELDS: [&str; 3] = [VERSION, CUTOFF, BANNED_UNTIL];

/// The `banned-until` of a ban without an end.
pub(super) const FOR_GOOD: Millis = -1;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Record {
    pub version: i64,
    pub cutoff: Option<Millis>,
    pub banned_until: Option<Millis>,
}

impl Record {
    /// A record that cannot be read is an error, since it may hold a ban.
    pub fn read(store: &impl Store, name: &str) -> Result<Option<Self>, Error> {
        let Some([version, cutoff, banned_until]) = store.record(name)? else {
            return Ok(None);
        };
        let number = |field: &str, value: Option<Vec<u8>>, least: i64| {
            let Some(value) = value else { return Ok(None) };
            let number = str::from_utf8(&value).ok().and_then(|text| text.parse().ok());
            number.filter(|&number: &i64| number >= least).map(Some).ok_or_else(|| {
                Error::Unavailable(format!(
                    "the {field} in {} cannot be read: mend it with HSET",
                    quoted(name)
                ))
            })
        };
        Ok(Some(Self {
            version: number(VERSION, version, 0)?.unwrap_or(0),
            cutoff: number(CUTOFF, cutoff, 0)?.map(|cutoff| cutoff.min(FAR)),
            banned_until: number(BANNED_UNTIL, banned_until, FOR_GOOD)?,
        }))
    }

    pub fn is_banned(&self, now: Millis) -> bool {
        self.banned_until.is_some_and(|until| until == FOR_GOOD || until > now)
    }
}
