//! A proof adds to a check, and counts once.

use super::Outcome;
use crate::model::run::Seen;
use crate::model::step::{TokenVerb, Verb};
use crate::model::system::is_valid;
use crate::model::watch::Watch;

pub fn a_proof_lets_in_a_good_token_once(seen: &Seen, watch: &Watch) -> Outcome {
    let (Some(command), Some(Verb::Token(token, TokenVerb::Prove { is_good, .. }))) =
        (seen.command(), seen.verb())
    else {
        return Ok(());
    };
    if command.realm.unwrap_or("default") != token.issuer {
        return Ok(());
    }
    let checked = &watch.find(token).expect("a sent token is watched").before;
    if !is_valid(checked) {
        ensure!(seen.answer == *checked, "PROVE says {}, and EXPLAIN {checked}", seen.answer);
        return Ok(());
    }
    let expected = if *is_good { "valid" } else { "bad-proof" };
    ensure!(seen.status() == expected, "a proof that should be {expected} is {}", seen.answer);
    let again = seen.system.send(command);
    ensure!(again.starts_with("bad-proof"), "the same proof is then {again}");
    seen.reach(format!("proof:{expected}"));
    Ok(())
}
