//! One file per topic. Each test starts its own throwaway servers.

mod audit;
mod bad_input;
mod blocks;
mod cache;
mod capacity;
mod checking;
mod clocks;
mod cluster;
mod confirming;
mod consuming;
mod cutoffs;
mod endings;
mod events;
mod eviction;
mod explain;
mod faults;
mod filter;
mod fingerprints;
mod forgetting;
mod health;
mod key_forms;
mod key_servers;
mod key_urls;
mod kinds;
mod logout;
mod losses;
mod lua_example;
mod manual;
mod memory;
mod model;
mod no_effect;
mod panics;
mod paths;
mod persistence;
mod proofs;
mod properties;
mod realms;
mod reloading;
mod remembering;
mod replication;
mod reused_ids;
mod revoking;
mod rights;
mod rotation;
mod saved_keys;
mod secrecy;
mod security_events;
mod sessions;
mod settings;
mod shared_keys;
mod stored_format;
mod subjects;
mod timeouts;
mod token_forms;
mod unloading;
mod workers;

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

fn chosen_seeds() -> Option<Range<u64>> {
    let range = std::env::var("JWT_TEST_SEEDS").ok()?;
    let (first, end) = range.split_once("..").expect("a range such as 100..3000");
    Some(first.parse().unwrap()..end.parse().unwrap())
}

/// Stops a test's background threads even when the test fails.
struct SetOnDrop<'a>(&'a AtomicBool);

impl Drop for SetOnDrop<'_> {
    fn drop(&mut self) {
        self.0.store(true, Relaxed);
    }
}
