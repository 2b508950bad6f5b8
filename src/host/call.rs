//! Running one of the server's own commands.

use std::ffi::CStr;

use redis_module::raw;

use super::Context;
use super::string::{OwnedString, borrowed};

/// Callers accept only the kind that they expect.
#[derive(Debug, PartialEq)]
pub enum Called {
    Integer(i64),
    Text(String),
    Error(String),
    /// Any other reply, or none at all.
    Other,
}

impl Context {
    pub fn call(&self, command: &CStr, arguments: &[&[u8]]) -> Called {
        self.call_as(c"Ev", command, arguments)
    }

    /// The command, and not the module's own, goes to the replicas and the AOF. The server wraps
    /// all that one module command sends this way in `MULTI`.
    pub fn call_replicated(&self, command: &CStr, arguments: &[&[u8]]) -> Called {
        self.call_as(c"!Ev", command, arguments)
    }

    fn call_as(&self, format: &CStr, command: &CStr, arguments: &[&[u8]]) -> Called {
        let arguments: Vec<_> =
            arguments.iter().map(|argument| OwnedString::new(argument)).collect();
        // SAFETY: `v` takes a vector of strings and its length, and the server takes references of
        // its own. The reply is copied before it is freed.
        unsafe {
            let reply = api!(RedisModule_Call)(
                self.0,
                command.as_ptr(),
                format.as_ptr(),
                arguments.as_ptr(),
                arguments.len(),
            );
            if reply.is_null() {
                return Called::Other;
            }
            let text = || {
                let mut length = 0;
                let start = api!(RedisModule_CallReplyStringPtr)(reply, &mut length);
                String::from_utf8_lossy(borrowed(start, length)).into_owned()
            };
            let called = match api!(RedisModule_CallReplyType)(reply) as isize {
                raw::REDISMODULE_REPLY_INTEGER => {
                    Called::Integer(api!(RedisModule_CallReplyInteger)(reply))
                }
                raw::REDISMODULE_REPLY_STRING => Called::Text(text()),
                raw::REDISMODULE_REPLY_ERROR => Called::Error(text()),
                _ => Called::Other,
            };
            api!(RedisModule_FreeCallReply)(reply);
            called
        }
    }
}
