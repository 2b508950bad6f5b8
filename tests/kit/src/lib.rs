//! Throwaway servers and freshly signed tokens. Nothing here shares code with the module.
//!
//! `JWT_TEST_SERVER` names the server's binary, `JWT_TEST_MODULE` the module, and
//! `JWT_TEST_PROGRAM` the program `redis-jwt`.

mod client;
pub mod cluster;
mod http;
mod issuer;
mod program;
mod proof;
mod replicas;
mod server;
mod signer;
mod token;

use std::thread::sleep;
use std::time::{Duration, Instant, SystemTime};

pub use client::{Client, pairs, shown};
pub use cluster::{address, administer, reshard, shards};
pub use http::{Http, Response};
pub use issuer::{Answer, Issuer};
pub use program::{Service, program, signal};
pub use proof::PROVEN_URL;
pub use replicas::{await_promotion, await_replicas, begin_failover, replicated, sentinel_of};
pub use serde_json::json;
pub use server::{Server, Setup, cli, free_port, module_path};
pub use signer::{SECRET, Signer, openssl};
pub use token::{base64url, claims, forged, merged, token};

/// Sends a command, written as a format string with spaces between the arguments.
#[macro_export]
macro_rules! ask {
    ($client:expr, $($command:tt)+) => { $client.ask(&format!($($command)+)) };
}

#[macro_export]
macro_rules! assert_has {
    ($text:expr, $($part:expr),+ $(,)?) => {{
        let text = &$text;
        $(
            let part = &$part[..];
            assert!(text.contains(part), "{part:?} is not in {text:?}");
        )+
    }};
}

/// Unix seconds.
pub fn now() -> i64 {
    now_millis() / 1000
}

pub fn now_millis() -> i64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap().as_millis() as i64
}

/// The deadline only ends a hang: it is far beyond what any machine needs.
#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < Duration::from_secs(90), "never happened: {what}");
        sleep(Duration::from_millis(5));
    }
}
