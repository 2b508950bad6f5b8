//! A subject's record: its version, the moment of its last bump, and its ban.

mod writes;

pub(super) use writes::end_all_tokens;
pub use writes::{ban, bump, forget, raise_version, unban};

use super::store::keyspace::numbers;
use super::{Draft, Error, Keyspace, Kind};
use crate::base::time::{FAR, Millis};

const VERSION: &str = "version";
const CUTOFF: &str = "cutoff";
pub const BANNED_UNTIL: &str = "banned-until";
pub const RECORD_FIELDS: [&str; 3] = [VERSION, CUTOFF, BANNED_UNTIL];

/// The `banned-until` of a ban without an end.
const FOR_GOOD: Millis = -1;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Record {
    pub version: i64,
    /// The tokens that were issued up to then are ended.
    pub bumped_at: Option<Millis>,
    banned_until: Option<Millis>,
    /// When the record expires.
    pub(super) ends: Option<Millis>,
}

impl Record {
    /// A record that cannot be read is an error, since it may hold a ban.
    pub fn read(keyspace: &impl Keyspace, name: &str) -> Result<Option<Self>, Error> {
        let fields = RECORD_FIELDS;
        let Some(found) = keyspace.fields(name, &fields)? else { return Ok(None) };
        let number = |index: usize, least: i64| {
            let read = |value| match numbers(AsRef::as_ref(value)).as_deref() {
                Some(&[number]) if number >= least => Ok(number),
                _ => Err(Error::Damaged { name: name.into(), field: fields[index] }),
            };
            found.values[index].as_ref().map(read).transpose()
        };
        Ok(Some(Self {
            version: number(0, 0)?.unwrap_or(0),
            bumped_at: number(1, 0)?.map(|moment| moment.min(FAR)),
            banned_until: number(2, FOR_GOOD)?,
            ends: found.ends,
        }))
    }

    pub fn of(draft: &Draft<impl Keyspace>, subject: &str) -> Result<Self, Error> {
        Ok(Self::read(draft.keyspace, &draft.name(Kind::Subject, subject))?.unwrap_or_default())
    }

    pub fn is_banned(&self, now: Millis) -> bool {
        self.banned_until.is_some_and(|until| until == FOR_GOOD || until > now)
    }

    /// `None` for a ban without an end.
    pub(super) fn end_of_ban(&self) -> Option<Millis> {
        self.banned_until.filter(|&until| until != FOR_GOOD)
    }
}
