//! Reading the selected database, and one write past the server's commands.

use std::ffi::{c_int, c_void};
use std::marker::PhantomData;
use std::ptr;

use redis_module::raw::{self, RedisModuleKey, RedisModuleString};
use smallvec::SmallVec;

use super::Context;
use super::string::{OwnedString, borrowed, bytes_of};

/// The values of the fields that were asked for, and the hash's expiry.
type HashFields = (Vec<Option<OwnedString>>, Option<i64>);

/// A key that exists, open for reading.
pub struct Key<'a>(pub(super) *mut RedisModuleKey, pub(super) PhantomData<&'a Context>);

impl Context {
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

    /// `None` if the key is no hash. Unlike `HGETALL`, this works while a cluster is down, on its
    /// replicas, and in a slot that is moving.
    pub fn whole_hash(&self, name: &[u8]) -> Option<Vec<(String, String)>> {
        let Some(key) = self.open(name) else { return Some(Vec::new()) };
        key.is(raw::REDISMODULE_KEYTYPE_HASH).then(|| key.all_fields())
    }

    /// Sets a hash's fields, or deletes those without a value, whatever state a cluster is in. It is
    /// replicated, and causes no key event. Returns whether the key was there before, and after.
    pub fn put_fields(&self, name: &[u8], fields: &[(String, Option<String>)]) -> (bool, bool) {
        const MODE: c_int = (raw::REDISMODULE_READ | raw::REDISMODULE_WRITE) as _;
        let was_there = self.open(name).is_some();
        for (field, value) in fields {
            let strings =
                [Some(field), value.as_ref()].map(|text| Some(OwnedString::new(text?.as_bytes())));
            // The address 1 is `REDISMODULE_HASH_DELETE`.
            let pointer = |string: &Option<OwnedString>| {
                string.as_ref().map_or(ptr::without_provenance_mut(1), OwnedString::as_ptr)
            };
            // SAFETY: a key that is opened for writing is never null, and the list of pairs ends in null.
            unsafe {
                let key = Key(
                    api!(RedisModule_OpenKey)(self.0, OwnedString::new(name).as_ptr(), MODE),
                    PhantomData,
                );
                api!(RedisModule_HashSet)(
                    key.0,
                    0,
                    pointer(&strings[0]),
                    pointer(&strings[1]),
                    ptr::null::<c_void>(),
                );
                api!(RedisModule_SetExpire)(key.0, raw::REDISMODULE_NO_EXPIRE.into());
            }
            match value {
                Some(value) => {
                    self.replicate(c"v", c"HSET", &[name, field.as_bytes(), value.as_bytes()])
                }
                None => self.replicate(c"v", c"HDEL", &[name, field.as_bytes()]),
            }
        }
        self.replicate(c"v", c"PERSIST", &[name]);
        (was_there, self.open(name).is_some())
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

    /// Of a hash.
    fn all_fields(&self) -> Vec<(String, String)> {
        let mut fields: Vec<(String, String)> = Vec::new();
        // SAFETY: the key is open, the cursor is destroyed once, and the list outlives the callbacks.
        unsafe {
            let (cursor, list) = (api!(RedisModule_ScanCursorCreate)(), (&raw mut fields).cast());
            while api!(RedisModule_ScanKey)(self.0, cursor, Some(on_field), list) != 0 {}
            api!(RedisModule_ScanCursorDestroy)(cursor);
        }
        fields
    }

    fn is(&self, kind: isize) -> bool {
        // SAFETY: the key is open.
        unsafe { api!(RedisModule_KeyType)(self.0) as isize == kind }
    }
}

unsafe extern "C" fn on_field(
    _: *mut RedisModuleKey,
    field: *mut RedisModuleString,
    value: *mut RedisModuleString,
    list: *mut c_void,
) {
    // SAFETY: `list` is what `all_fields` passed, and a hash's two strings live for this call.
    unsafe {
        let text = |string| String::from_utf8_lossy(bytes_of(string)).into_owned();
        (*list.cast::<Vec<(String, String)>>()).push((text(field), text(value)));
    }
}

impl Drop for Key<'_> {
    fn drop(&mut self) {
        // SAFETY: the key is open, and closed once.
        unsafe { api!(RedisModule_CloseKey)(self.0) }
    }
}
