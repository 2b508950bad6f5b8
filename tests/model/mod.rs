//! Seeded random histories, on the engine with a hand-set clock and on a real server. After every
//! step the [`properties`] must hold. They know the manual and the answers, and nothing of the code.
//!
//! `JWT_TEST_SEEDS=100..3000` runs other histories than the usual few.

mod core;
mod history;
mod intent;
mod properties;
mod real;
mod run;
mod step;
mod system;
mod watch;
mod world;

use std::collections::BTreeSet;

use run::run;
use system::System;
use world::{Clock, World};

/// Few enough that the short histories of a real server reach them, however its clock runs.
const ON_ANY_CLOCK: &str = "valid revoked stale-version cause:token cause:session login:started \
    event:revoke event:end-session event:consume event:start-session realm:default realm:shop \
    stayed-ended compared-with-alone";

const ON_A_HAND_SET_CLOCK: &str = "bad-signature wrong-issuer wrong-claim expired not-yet-valid \
    too-long-lived banned reused forbidden JWTINVALID JWTLIFETIME JWTUNAVAILABLE ERR \
    cause:replaced cause:cutoff cause:idle cause:lifetime health:OK health:JWTUNAVAILABLE \
    login:banned login:stale-version login:revoked login:too-many-sessions \
    event:bump event:ban event:unban event:reuse event:revoke-all event:end-others event:forget \
    cause:blocked event:block event:unblock proof:valid proof:bad-proof ended:sessionless \
    ended:none ended:session ended:subject realm:late realm:* left-the-list dead-token-met-login";

/// Every second history is an orderly one.
#[track_caller]
fn holds<S: System>(
    start: fn(World) -> S,
    clock: Clock,
    is_cluster: bool,
    seeds: u64,
    steps: usize,
) {
    let run_one =
        |seed| run(start(World { clock, is_cluster, is_orderly: seed % 2 == 0 }), seed, steps);
    let reached: BTreeSet<_> =
        crate::chosen_seeds().unwrap_or(0..seeds).flat_map(run_one).collect();
    let more = if clock == Clock::HandSet { ON_A_HAND_SET_CLOCK } else { "" };
    let expected = ON_ANY_CLOCK.split_whitespace().chain(more.split_whitespace());
    let missing: Vec<_> = expected.filter(|word| !reached.contains(*word)).collect();
    assert!(missing.is_empty(), "the histories never led to {missing:?}");
}

#[test]
fn the_properties_hold_on_a_hand_set_clock() {
    holds(core::Core::new, Clock::HandSet, false, 40, 500);
}

#[test]
fn the_properties_hold_in_a_cluster() {
    holds(core::Core::new, Clock::HandSet, true, 16, 500);
}

#[test]
fn the_properties_hold_on_a_real_server() {
    holds(real::Real::new, Clock::Real, false, 2, 600);
}

#[test]
fn the_properties_hold_on_a_real_cluster_node() {
    holds(real::Real::new, Clock::Real, true, 2, 600);
}

#[test]
#[should_panic(expected = "CHECK says valid")]
fn a_store_that_is_deaf_to_key_events_is_caught() {
    let world = World { clock: Clock::HandSet, is_cluster: false, is_orderly: false };
    run(core::Core::deaf_to_key_events(world), 0, 1000);
}
