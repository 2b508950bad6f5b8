//! Reading the selected database.

use std::ffi::{c_int, c_void};
use std::marker::PhantomData;
use std::ptr;

use redis_module::raw::{self, RedisModuleKey, RedisModuleString};
use smallvec::SmallVec;

use super::Context;
use super::string::{OwnedString, borrowed};

/// The values of the fields that were asked for, and the hash's expiry.
type HashFields = (Vec<Option<OwnedString>>, Option<i64>);

/// A key that exists, open for reading.
pub struct Key<'a>(pub(super) *mut RedisModuleKey, pub(super) PhantomData<&'a Context>);

impl Context {
    pub fn exists(&self, name: &[u8]) -> bool {
        // SAFETY: the context and the name are live.
        unsafe { api!(RedisModule_KeyExists)(self.0, OwnedString::new(name).as_ptr()) != 0 }
    }

    /// `read` can capture nothing, so it cannot change the keyspace while the key is open.
    pub fn read<T>(&self, name: &[u8], read: fn(&Key) -> T) -> Option<T> {
        self.open(name).map(|key| read(&key))
    }

    /// `None` if the key is absent, and `Some(None)` if it is no hash.
    pub fn hash_fields(
        &self,
        name: &[u8],
        fields: &[impl AsRef<str>],
    ) -> Option<Option<HashFields>> {
        // The caller's `as_ref` could change the keyspace, so it runs before the key is open.
        let fields: SmallVec<[&str; 4]> = fields.iter().map(AsRef::as_ref).collect();
        let key = self.open(name)?;
        let read = || (fields.iter().map(|field| key.field(field)).collect(), key.expiry());
        Some(key.is(raw::REDISMODULE_KEYTYPE_HASH).then(read))
    }

    fn open(&self, name: &[u8]) -> Option<Key<'_>> {
        const MODE: c_int = raw::REDISMODULE_READ as _;
        // SAFETY: the context and the name are live, and the key takes its own reference to the name.
        let key =
            unsafe { api!(RedisModule_OpenKey)(self.0, OwnedString::new(name).as_ptr(), MODE) };
        (!key.is_null()).then(|| Key(key, PhantomData))
    }
}

impl Key<'_> {
    /// Unix milliseconds.
    pub fn expiry(&self) -> Option<i64> {
        // SAFETY: the key is open.
        let expiry = unsafe { api!(RedisModule_GetAbsExpire)(self.0) };
        (expiry != i64::from(raw::REDISMODULE_NO_EXPIRE)).then_some(expiry)
    }

    /// Its items, or a string's bytes.
    pub fn length(&self) -> usize {
        // SAFETY: the key is open.
        unsafe { api!(RedisModule_ValueLength)(self.0) }
    }

    /// `None` for another type or a shorter value. Reading a number as text would make the server
    /// store it as text from then on.
    pub fn text_longer_than(&self, shortest: usize) -> Option<&[u8]> {
        // SAFETY: the key is open and a string, and nothing writes to it while it is borrowed.
        unsafe {
            if !self.is(raw::REDISMODULE_KEYTYPE_STRING) || self.length() <= shortest {
                return None;
            }
            let mut length = 0;
            let start =
                api!(RedisModule_StringDMA)(self.0, &mut length, raw::REDISMODULE_READ as _);
            Some(borrowed(start, length))
        }
    }

    fn field(&self, name: &str) -> Option<OwnedString> {
        let name = OwnedString::new(name.as_bytes());
        let (mut value, end) = (ptr::null_mut::<RedisModuleString>(), ptr::null::<c_void>());
        // SAFETY: the key is open, the list of pairs ends in null, and the value is ours.
        unsafe {
            api!(RedisModule_HashGet)(self.0, 0, name.as_ptr(), &raw mut value, end);
            OwnedString::adopt(value)
        }
    }

    fn is(&self, kind: isize) -> bool {
        // SAFETY: the key is open.
        unsafe { api!(RedisModule_KeyType)(self.0) as isize == kind }
    }
}

impl Drop for Key<'_> {
    fn drop(&mut self) {
        // SAFETY: the key is open, and closed once.
        unsafe { api!(RedisModule_CloseKey)(self.0) }
    }
}
