//! A command's reply. The server writes it as RESP2 or RESP3.

use std::ffi::{CStr, c_long};

use super::Context;
use super::string::one_line;

impl Context {
    pub fn reply_integer(&self, number: i64) {
        // SAFETY: the context is live.
        unsafe { api!(RedisModule_ReplyWithLongLong)(self.0, number) };
    }

    pub fn reply_text(&self, text: &str) {
        // SAFETY: the context is live, and the bytes are copied.
        unsafe {
            api!(RedisModule_ReplyWithStringBuffer)(self.0, text.as_ptr().cast(), text.len())
        };
    }

    pub fn reply_word(&self, word: &CStr) {
        // SAFETY: the context is live, and the bytes are copied.
        unsafe { api!(RedisModule_ReplyWithSimpleString)(self.0, word.as_ptr()) };
    }

    pub fn reply_null(&self) {
        // SAFETY: the context is live.
        unsafe { api!(RedisModule_ReplyWithNull)(self.0) };
    }

    /// `error` starts with its code word.
    pub fn reply_error(&self, error: &str) {
        // SAFETY: the context is live, and the bytes are copied.
        unsafe { api!(RedisModule_ReplyWithError)(self.0, one_line(error).as_ptr()) };
    }

    /// The items follow.
    pub fn reply_array(&self, items: usize) {
        // SAFETY: the context is live.
        unsafe { api!(RedisModule_ReplyWithArray)(self.0, items as c_long) };
    }

    /// The names and values follow.
    pub fn reply_map(&self, pairs: usize) {
        // SAFETY: the context is live.
        unsafe { api!(RedisModule_ReplyWithMap)(self.0, pairs as c_long) };
    }
}
