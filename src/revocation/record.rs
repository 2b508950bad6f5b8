//! A subject's record: its version, the moment of its last bump, and its ban.

use super::error::Error;
use super::keys::Keys;
use crate::base::time::{FAR, Millis};

pub(super) const VERSION: &str = "version";
pub(super) const CUTOFF: &str = "cutoff";
pub(super) const BANNED_UNTIL: &str = "banned-until";
pub const RECORD_FIELDS: [&str; 3] = [VERSION, CUTOFF, BANNED_UNTIL];

/// The `banned-until` of a ban without an end.
pub(super) const FOR_GOOD: Millis = -1;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Record {
    pub version: i64,
    pub cutoff: Option<Millis>,
    pub banned_until: Option<Millis>,
}

impl Record {
    /// A record that cannot be read is an error, since it may hold a ban.
    pub fn read(keys: &impl Keys, name: &str) -> Result<Option<Self>, Error> {
        let Some([version, cutoff, banned_until]) = keys.record(name).checked(name)? else {
            return Ok(None);
        };
        Ok(Some(Self {
            version: number(name, VERSION, version, 0)?.unwrap_or(0),
            cutoff: number(name, CUTOFF, cutoff, 0)?.map(|cutoff| cutoff.min(FAR)),
            banned_until: number(name, BANNED_UNTIL, banned_until, FOR_GOOD)?,
        }))
    }

    pub fn is_banned(&self, now: Millis) -> bool {
        self.banned_until.is_some_and(|until| until == FOR_GOOD || until > now)
    }
}

/// A hash's field that holds a whole number from `least` up, if it is there.
pub(super) fn number(
    name: &str,
    field: &'static str,
    value: Option<impl AsRef<[u8]>>,
    least: i64,
) -> Result<Option<i64>, Error> {
    let Some(value) = value else { return Ok(None) };
    let number = str::from_utf8(value.as_ref()).ok().and_then(|text| text.parse().ok());
    let unreadable = || Error::Damaged { name: name.into(), field };
    Ok(Some(number.filter(|&number: &i64| number >= least).ok_or_else(unreadable)?))
}
