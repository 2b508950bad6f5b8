//! Reading the selected database.

use std::ffi::{c_int, c_void};
use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::ptr;

use redis_module::raw::{
    self, RedisModuleCtx, RedisModuleKey, RedisModuleScanCursor, RedisModuleString,
};

use super::Context;
use super::boundary::guard;
use super::string::{OwnedString, borrowed, bytes_of};

/// A key that exists, open for reading.
pub struct Key<'a>(*mut RedisModuleKey, PhantomData<&'a Context>);

impl Context {
    pub fn exists(&self, name: &[u8]) -> bool {
        // SAFETY: the context and the name are live.
        unsafe { api!(RedisModule_KeyExists)(self.0, OwnedString::new(name).as_ptr()) != 0 }
    }

    /// The key is closed before anything else can touch the keyspace.
    pub fn read<T>(&self, name: &[u8], read: fn(&Key) -> T) -> Option<T> {
        const MODE: c_int = raw::REDISMODULE_READ as _;
        // SAFETY: the context and the name are live, and the key takes its own reference to the name.
        let key =
            unsafe { api!(RedisModule_OpenKey)(self.0, OwnedString::new(name).as_ptr(), MODE) };
        (!key.is_null()).then(|| read(&Key(key, PhantomData)))
    }
}

impl Key<'_> {
    /// Unix milliseconds.
    pub fn expiry(&self) -> Option<i64> {
        // SAFETY: the key is open.
        let expiry = unsafe { api!(RedisModule_GetAbsExpire)(self.0) };
        (expiry != i64::from(raw::REDISMODULE_NO_EXPIRE)).then_some(expiry)
    }

    /// `None` for another type or a shorter value. Reading a number as text would make the server
    /// store it as text from then on.
    pub fn text_longer_than(&self, shortest: usize) -> Option<&[u8]> {
        // SAFETY: the key is open and a string, and nothing writes to it while it is borrowed.
        unsafe {
            if !self.is(raw::REDISMODULE_KEYTYPE_STRING)
                || api!(RedisModule_ValueLength)(self.0) <= shortest
            {
                return None;
            }
            let mut length = 0;
            let start =
                api!(RedisModule_StringDMA)(self.0, &mut length, raw::REDISMODULE_READ as _);
            Some(borrowed(start, length))
        }
    }

    /// `None` if the key is no hash.
    pub fn fields<const N: usize>(&self, names: [&str; N]) -> Option<[Option<Vec<u8>>; N]> {
        let field = |name: &str| {
            let (name, mut value) =
                (OwnedString::new(name.as_bytes()), ptr::null_mut::<RedisModuleString>());
            // SAFETY: the key is an open hash, the list of pairs ends in null, and the value is ours.
            let value = unsafe {
                api!(RedisModule_HashGet)(
                    self.0,
                    0,
                    name.as_ptr(),
                    &raw mut value,
                    ptr::null::<c_void>(),
                );
                OwnedString::adopt(value)
            };
            value.map(|value| value.bytes().to_vec())
        };
        self.is(raw::REDISMODULE_KEYTYPE_HASH).then(|| names.map(field))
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

/// A position in one database.
pub struct Cursor(*mut RedisModuleScanCursor);

struct Visit<'a> {
    visitor: &'a mut dyn FnMut(&[u8], Option<&Key>),
    panicked: bool,
}

impl Cursor {
    pub fn new() -> Self {
        // SAFETY: it takes nothing.
        Self(unsafe { api!(RedisModule_ScanCursorCreate)() })
    }

    /// Visits a few keys. Returns whether there are more.
    pub fn advance(
        &mut self,
        context: &Context,
        visitor: &mut dyn FnMut(&[u8], Option<&Key>),
    ) -> bool {
        let mut visit = Visit { visitor, panicked: false };
        // SAFETY: the context and the cursor are live, and `visit` outlives the callbacks.
        let more = unsafe {
            api!(RedisModule_Scan)(context.0, self.0, Some(on_key), (&raw mut visit).cast())
        };
        assert!(!visit.panicked, "a scan that has missed a key must not finish");
        more != 0
    }
}

impl Drop for Cursor {
    fn drop(&mut self) {
        // SAFETY: the cursor is ours, and destroyed once.
        unsafe { api!(RedisModule_ScanCursorDestroy)(self.0) }
    }
}

unsafe extern "C" fn on_key(
    _: *mut RedisModuleCtx,
    name: *mut RedisModuleString,
    key: *mut RedisModuleKey,
    visit: *mut c_void,
) {
    // SAFETY: `visit` is what `advance` passed, and the name lives for this call.
    let (visit, name) = unsafe { (&mut *visit.cast::<Visit>(), bytes_of(name)) };
    // The server closes this one.
    let key = (!key.is_null()).then(|| ManuallyDrop::new(Key(key, PhantomData)));
    visit.panicked |= guard(|| (visit.visitor)(name, key.as_deref())).is_none();
}
