//! Seeded random histories. At every step the module must answer as a naive model does, which has
//! no filter and no cache and shares no code with it.

mod core;
mod fake_store;
mod history;
mod naive;
mod real;

use std::collections::BTreeSet;

use history::{Clock, History, Step};
use naive::Model;

trait System {
    const CLOCK: Clock;

    fn now(&self) -> i64;
    /// The first word of the reply. Steps that are no commands of the module answer nothing.
    fn take(&mut self, step: &Step) -> String;
    /// In the selected database, in order.
    fn keys(&mut self) -> Vec<String>;
    /// `jwt_entries`, once it has settled.
    fn entries(&mut self) -> usize;
}

/// Returns the answers that came up.
fn compare<S: System>(mut system: S, seed: u64, steps: usize) -> BTreeSet<String> {
    let (mut history, mut model) = (History::new(seed, S::CLOCK), Model::new(system.now()));
    let mut answers = BTreeSet::new();
    for number in 0..steps {
        let step = history.next(model.now);
        let (answer, expected) = (system.take(&step), model.take(&step));
        let place = || format!("the model differs at step {number} of seed {seed}: {step:?}");
        assert_eq!(answer, expected, "{}", place());
        assert_eq!(system.keys(), model.keys(), "{}", place());
        answers.insert(answer);
    }
    assert_eq!(system.entries(), model.entries(), "seed {seed}");
    answers
}

#[track_caller]
fn assert_came_up(answers: &BTreeSet<String>, expected: &str) {
    let missing: Vec<_> = expected.split(' ').filter(|word| !answers.contains(*word)).collect();
    assert!(missing.is_empty(), "the histories never led to {missing:?}");
}

const COMMON_ANSWERS: &str = "valid bad-signature wrong-claim expired too-long-lived banned \
    stale-version revoked reused JWTINVALID JWTLIFETIME ERR";

#[test]
fn the_core_agrees_on_a_hand_set_clock() {
    let answers = (0..300).flat_map(|seed| compare(core::Core::new(), seed, 1000)).collect();
    assert_came_up(&answers, &format!("{COMMON_ANSWERS} not-yet-valid"));
}

#[test]
fn a_real_server_agrees() {
    let answers = (0..4).flat_map(|seed| compare(real::Real::new(), seed, 1500)).collect();
    assert_came_up(&answers, COMMON_ANSWERS);
}

#[test]
#[should_panic(expected = "the model differs")]
fn a_filter_that_misses_names_is_noticed() {
    compare(core::Core::deaf_to_key_events(), 0, 1000);
}
