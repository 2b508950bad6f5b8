//! Seeded mixes of revocations with kills, restarts, flushes and failovers, on real servers.
//!
//! After each fault, no token whose revocation was acknowledged is valid, and no good token is
//! refused unless the fault could take a revocation away.
//!
//! `JWT_TEST_FAULT_SECONDS=3600` goes on with further seeds for that long, and `--nocapture` shows
//! the counts. `JWT_TEST_SEEDS=7..8` chooses the seeds.

mod deployment;
mod trial;
mod writer;

use std::collections::BTreeMap;
use std::time::Instant;

use deployment::{Persistence, Topology};
use trial::Trial;

#[derive(Debug, Default)]
struct Counts(BTreeMap<String, usize>);

impl Counts {
    fn add(&mut self, what: impl Into<String>, count: usize) {
        *self.0.entry(what.into()).or_default() += count;
    }
}

/// Seeds take the kinds of persistence in turn.
fn holds(topology: Topology, rounds: usize) {
    let seconds = std::env::var("JWT_TEST_FAULT_SECONDS").ok().map(|text| text.parse().unwrap());
    let usual = 0..if seconds.is_some() { u64::MAX } else { Persistence::ALL.len() as u64 };
    let (start, mut counts) = (Instant::now(), Counts::default());
    let is_in_time = |_: &u64| seconds.is_none_or(|seconds| start.elapsed().as_secs() < seconds);
    for seed in crate::chosen_seeds().unwrap_or(usual).take_while(is_in_time) {
        let persistence = Persistence::ALL[seed as usize % Persistence::ALL.len()];
        let mut trial = Trial::new(topology, persistence, seed, &mut counts);
        (0..rounds).for_each(|_| trial.round());
        drop(trial);
        counts.add("seeds", 1);
    }
    println!("{topology:?}, {} s: {:?}", start.elapsed().as_secs(), counts.0);
    assert!(counts.0["acknowledged"] > 0 && counts.0["good tokens checked"] > 0);
}

#[test]
fn on_a_single_server() {
    holds(Topology::Single, 30);
}

#[test]
fn with_a_replica() {
    holds(Topology::Replicated, 10);
}

#[test]
fn in_a_cluster() {
    holds(Topology::Cluster, 4);
}
