//! Work that the main thread must not wait for. Nothing here knows of Redis.
#![forbid(unsafe_code)]

mod fetch;
mod key_urls;
mod pool;

pub use key_urls::KeyUrls;
pub use pool::Pool;
