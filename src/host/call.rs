//! Running one of the server's own commands.

use std::ffi::CStr;

use errno::Errno;
use redis_module::raw;
use smallvec::SmallVec;

use super::Context;
use super::string::{OwnedString, borrowed};

/// Callers accept only the kind that they expect.
#[derive(Debug, PartialEq)]
pub enum Called {
    Integer(i64),
    Text(String),
    Error(String),
    List(Vec<Called>),
    Null,
    /// Any other reply, or none at all.
    Other,
}

impl Context {
    pub fn call(&self, command: &CStr, arguments: &[&[u8]]) -> Called {
        self.call_as(c"Ev", command, &copies(arguments))
    }

    /// Whether the server takes this command, which must only read. A dry run is quicker, and came
    /// with Redis 7.2.
    pub fn would_run(&self, command: &CStr, arguments: &[&[u8]]) -> bool {
        let arguments = copies(arguments);
        // SAFETY: it takes nothing.
        let has_dry_run = unsafe { api!(RedisModule_GetServerVersion)() } >= 0x07_02_00;
        (has_dry_run && self.passes_dry_run(command, &arguments))
            || !matches!(self.call_as(c"Ev", command, &arguments), Called::Error(_) | Called::Other)
    }

    /// The servers differ in the reply to a dry run that passes, and agree that a refusal sets `errno`.
    fn passes_dry_run(&self, command: &CStr, arguments: &[OwnedString]) -> bool {
        errno::set_errno(Errno(0));
        let reply = self.send(c"Dv", command, arguments);
        let has_passed = errno::errno() == Errno(0);
        if !reply.is_null() {
            // SAFETY: the reply is ours.
            unsafe { api!(RedisModule_FreeCallReply)(reply) };
        }
        has_passed
    }

    /// The command, and not the module's own, goes to the replicas and the AOF. The server wraps
    /// all that one module command sends this way in `MULTI`.
    pub fn call_replicated(&self, command: &CStr, arguments: &[&[u8]]) -> Called {
        self.call_as(c"!Ev", command, &copies(arguments))
    }

    /// Not while writes are paused.
    pub fn ask_replicas_for_offsets(&self) {
        self.replicate(c"Av", c"REPLCONF", &[b"GETACK", b"*"]);
    }

    /// Sends a command that has not run here to the replicas, and without `A` in `format` to the AOF.
    pub(super) fn replicate(&self, format: &CStr, command: &CStr, arguments: &[&[u8]]) {
        let (arguments, command, format) = (copies(arguments), command.as_ptr(), format.as_ptr());
        // SAFETY: `v` takes a vector of strings and its length, and the server takes references of
        // its own.
        unsafe {
            api!(RedisModule_Replicate)(
                self.0,
                command,
                format,
                arguments.as_ptr(),
                arguments.len(),
            )
        };
    }

    /// The ACL user of the connection or script that sent the command. Another module has none.
    pub fn user(&self) -> Option<String> {
        // SAFETY: the context is live, and the name is ours. The second function crashes some
        // servers if there is no user.
        let name = unsafe {
            let id = api!(RedisModule_GetClientId)(self.0);
            OwnedString::adopt(api!(RedisModule_GetClientUserNameById)(self.0, id)).or_else(|| {
                self.has_user()
                    .then(|| OwnedString::adopt(api!(RedisModule_GetCurrentUserName)(self.0)))?
            })
        };
        Some(String::from_utf8_lossy(name?.bytes()).into())
    }

    /// A call in the user's name shows it. Only `HELLO` is open to every user, and so leaves nothing
    /// in `ACL LOG`. Its own complaint, that the calling client has not logged in, shows that it ran.
    fn has_user(&self) -> bool {
        match self.call_as(c"CEv", c"HELLO", &[]) {
            Called::List(_) => true,
            Called::Error(error) => error.starts_with("NOAUTH HELLO"),
            _ => false,
        }
    }

    fn call_as(&self, format: &CStr, command: &CStr, arguments: &[OwnedString]) -> Called {
        let reply = self.send(format, command, arguments);
        if reply.is_null() {
            return Called::Other;
        }
        // SAFETY: the reply is ours, and is copied before it is freed.
        unsafe {
            let called = copy(reply);
            api!(RedisModule_FreeCallReply)(reply);
            called
        }
    }

    /// `format` has `v` as its only argument. The caller frees the reply.
    fn send(
        &self,
        format: &CStr,
        command: &CStr,
        arguments: &[OwnedString],
    ) -> *mut raw::RedisModuleCallReply {
        let (command, format) = (command.as_ptr(), format.as_ptr());
        // SAFETY: `v` takes a vector of strings and its length, and the server takes references of
        // its own.
        unsafe {
            api!(RedisModule_Call)(self.0, command, format, arguments.as_ptr(), arguments.len())
        }
    }
}

fn copies(arguments: &[&[u8]]) -> SmallVec<[OwnedString; 8]> {
    arguments.iter().map(|argument| OwnedString::new(argument)).collect()
}

/// # Safety
/// `reply` is live.
unsafe fn copy(reply: *mut raw::RedisModuleCallReply) -> Called {
    // SAFETY: the caller's contract, and an array's elements live as long as the array.
    unsafe {
        let text = || {
            let mut length = 0;
            let start = api!(RedisModule_CallReplyStringPtr)(reply, &mut length);
            String::from_utf8_lossy(borrowed(start, length)).into_owned()
        };
        let element = |index| copy(api!(RedisModule_CallReplyArrayElement)(reply, index));
        match api!(RedisModule_CallReplyType)(reply) as isize {
            raw::REDISMODULE_REPLY_INTEGER => {
                Called::Integer(api!(RedisModule_CallReplyInteger)(reply))
            }
            raw::REDISMODULE_REPLY_STRING => Called::Text(text()),
            raw::REDISMODULE_REPLY_NULL => Called::Null,
            raw::REDISMODULE_REPLY_ERROR => Called::Error(text()),
            raw::REDISMODULE_REPLY_ARRAY => {
                Called::List((0..api!(RedisModule_CallReplyLength)(reply)).map(element).collect())
            }
            _ => Called::Other,
        }
    }
}
