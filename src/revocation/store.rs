//! All that the engine knows of the world.

use super::Error;
use crate::base::time::Millis;

pub type Db = u32;

/// The values of [`super::RECORD_FIELDS`], in that order.
pub type RawRecord = [Option<Vec<u8>>; 3];

const CONSUMED: &str = "used:";

/// A token's or a session's key. Any value or type means revoked.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Entry {
    /// `None` if the key never expires.
    pub ends: Option<Millis>,
    pub consumed_at: Option<Millis>,
}

impl Entry {
    pub(super) const REVOKED: &str = "1";

    /// `value` is `None` for a key that is no string.
    pub fn read(value: Option<&[u8]>, ends: Option<Millis>) -> Self {
        let digits = value
            .and_then(|value| value.strip_prefix(CONSUMED.as_bytes()))
            .filter(|digits| digits.len() < 20);
        Self {
            ends,
            consumed_at: digits.and_then(|digits| str::from_utf8(digits).ok()?.parse().ok()),
        }
    }

    pub(super) fn consumed(at: Millis) -> String {
        format!("{CONSUMED}{at}")
    }

    pub(super) fn lasts_until(self, time: Millis) -> bool {
        self.ends.is_none_or(|ends| ends >= time)
    }
}

/// The selected database, and the server around it.
///
/// Any method may report key changes to the engine's [`super::Tracker`] before it returns, since
/// even a read expires keys. So the engine holds no borrow across a call.
pub trait Store {
    fn now(&self) -> Millis;
    fn db(&self) -> Db;
    fn select(&self, db: Db);

    /// The `maxmemory-policy`, if it is one that deletes keys and there is a `maxmemory`.
    fn evicting_policy(&self) -> Option<String>;
    fn is_replica(&self) -> bool;
    /// Whether all keys of the tag's slot are on this node. Asked in a cluster only.
    fn holds_whole_slot(&self, tag: &str) -> bool;

    fn exists(&self, name: &str) -> bool;
    fn entry(&self, name: &[u8]) -> Option<Entry>;
    fn record(&self, name: &str) -> Result<Option<RawRecord>, Error>;

    fn set(&self, name: &str, value: &str, ends: Option<Millis>) -> Result<(), Error>;
    fn expire_at(&self, name: &str, ends: Millis) -> Result<(), Error>;
    fn delete(&self, name: &[u8]) -> Result<(), Error>;
    fn set_fields(&self, name: &str, fields: &[(&str, i64)]) -> Result<(), Error>;
    fn delete_field(&self, name: &str, field: &str) -> Result<(), Error>;

    /// Cannot fail: the write that it announces has happened.
    fn publish(&self, channel: &str, message: &str);
    fn warn(&self, message: &str);
}
