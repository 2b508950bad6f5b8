//! What the rules may read of the keyspace, and what the engine may do to it.

use super::change::Write;
use crate::base::time::Millis;
use crate::revocation::entry::Entry;
use crate::revocation::error::Error;

pub type Db = u32;

/// What a key event says of its key.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum KeyChange {
    Arrived,
    Left,
    /// Follows `Arrived` for a command that may have replaced a key without a `Left`.
    MayHaveReplaced,
    /// Its expiry or its fields.
    Changed,
}

/// A key's size and expiry, whatever its type.
#[derive(Clone, Copy)]
pub struct Extent {
    /// Its items, or a string's bytes.
    pub length: usize,
    pub ends: Option<Millis>,
}

/// The fields that were asked of a hash, in that order.
pub struct Fields<T> {
    pub values: Vec<Option<T>>,
    /// When the hash expires.
    pub ends: Option<Millis>,
}

/// The selected database.
pub trait Keyspace {
    type Text: AsRef<[u8]>;

    fn extent(&self, name: &str) -> Option<Extent>;
    fn entry(&self, name: &[u8]) -> Option<Entry>;
    /// A key of another type is [`Error::NoHash`], since it may have held a revocation.
    fn fields(
        &self,
        name: &str,
        fields: &[impl AsRef<str>],
    ) -> Result<Option<Fields<Self::Text>>, Error>;
    /// Empty if the hash is absent.
    fn all_fields(&self, name: &str) -> Result<Vec<(String, String)>, Error>;
    /// Empty if the hash is absent. It leaves the values unread.
    fn field_names(&self, name: &str) -> Result<Vec<String>, Error>;
    /// A list's items, as `LRANGE` counts them.
    fn items(&self, name: &str, first: i64, last: i64) -> Result<Vec<String>, Error>;
    /// A stream's first records from before a moment, each behind its id.
    fn records_before(
        &self,
        name: &str,
        moment: Millis,
        count: usize,
    ) -> Result<Vec<(String, String)>, Error>;

    fn exists(&self, name: &str) -> bool {
        self.extent(name).is_some()
    }

    /// Like [`Self::fields`], where an absent hash is one that lacks them all.
    fn values(
        &self,
        name: &str,
        fields: &[impl AsRef<str>],
    ) -> Result<Vec<Option<Self::Text>>, Error> {
        let absent = || fields.iter().map(|_| None).collect();
        Ok(self.fields(name, fields)?.map_or_else(absent, |found| found.values))
    }

    fn field(&self, name: &str, field: &str) -> Result<Option<Self::Text>, Error> {
        Ok(self.values(name, &[field])?.pop().flatten())
    }
}

/// All databases. Any method may cause key events before it returns, since even a read expires keys.
pub trait Store: Keyspace {
    fn db(&self) -> Db;
    /// Returns whether there is such a database.
    fn select(&self, db: Db) -> bool;
    fn write(&self, write: &Write) -> Result<(), Error>;
    /// Cannot fail: the write that it announces has happened.
    fn publish(&self, channel: &str, message: &str);

    /// `None` if there is no such database.
    fn in_db<T>(&self, db: Db, work: impl FnOnce() -> T) -> Option<T> {
        /// Puts the client back on its own database, after a panic too.
        struct Return<'a, S: Store + ?Sized>(&'a S, Db);

        impl<S: Store + ?Sized> Drop for Return<'_, S> {
            fn drop(&mut self) {
                self.0.select(self.1);
            }
        }

        let _return = Return(self, self.db());
        self.select(db).then(work)
    }
}

/// The whole numbers of a stored value, between its commas. `None` if one of them is no such thing.
pub(crate) fn numbers(value: &[u8]) -> Option<Vec<i64>> {
    str::from_utf8(value).ok()?.split(',').map(|number| number.parse().ok()).collect()
}
