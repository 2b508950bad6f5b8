//! Safe wrappers over the Redis module API: all the `unsafe`, and the panic boundary.
//!
//! These use the `redis-module` crate's raw bindings. Its own wrappers panic on a NUL byte, pass
//! log messages as format strings, and report a failed `RM_Call` as a success.
//!
//! Two facts make most of it sound. The server calls a module only while it holds its global lock,
//! and every pointer that it passes stays valid until that call returns. A [`Context`] is lent for
//! one such call, and neither it nor anything borrowed from it can leave the call or the thread.
#![allow(unsafe_code)]

/// A function that every supported server has.
macro_rules! api {
    ($function:ident) => {{ redis_module::raw::$function }.expect(stringify!($function))};
}

mod allocator;
mod arguments;
mod blocked;
mod boundary;
mod call;
mod command;
mod context;
mod events;
mod info;
mod instance;
mod keyspace;
mod lifecycle;
mod reply;
mod scan;
mod settings;
mod string;

pub use arguments::Args;
pub use blocked::{Blocked, Resume};
pub use call::Called;
pub use command::{Arg, ArgKind, Handler, Registrar, Spec};
pub use context::{Context, Level, log, now};
pub use info::Info;
pub use instance::{Module, ServerEvent, Source};
pub(crate) use lifecycle::export;
pub use lifecycle::{on_load, on_unload};
pub use scan::Cursor;
pub use settings::{Setting, Settings};
pub use string::OwnedString;

const OK: std::ffi::c_int = redis_module::raw::REDISMODULE_OK as _;
const ERR: std::ffi::c_int = redis_module::raw::REDISMODULE_ERR as _;
