//! The fuzzers' properties, on seeded mutations of the fuzzers' seeds.

use std::fs;

use fastrand::Rng;
use testkit::*;

#[path = "../fuzz/src/lib.rs"]
mod parsers;

const SPLICES: [&str; 12] =
    ["\"", "\\", "\\u0000", "\\ud800", "{", "[", "null", "1e999", "-", "\n", ".", "\"sub\":1,"];

fn mutated(random: &mut Rng, seed: &[u8]) -> Vec<u8> {
    let mut bytes = seed.to_vec();
    for _ in 0..random.usize(1..3) {
        let start = random.usize(..bytes.len());
        let end = random.usize(start..bytes.len().min(start + 4));
        let new = match random.u8(..3) {
            0 => random.choice(SPLICES).unwrap().into(),
            1 => vec![random.u8(..)],
            _ => vec![random.alphanumeric() as u8],
        };
        bytes.splice(start..=end, new);
    }
    bytes
}

fn holds_on_mutations(target: &str, property: fn(&[u8]) -> bool) {
    let folder = format!("{}/fuzz/seeds/{target}", env!("CARGO_MANIFEST_DIR"));
    let mut accepted = 0;
    for file in fs::read_dir(folder).unwrap() {
        let (seed, mut random) = (fs::read(file.unwrap().path()).unwrap(), Rng::with_seed(7));
        accepted += (0..2000).filter(|_| property(&mutated(&mut random, &seed))).count();
    }
    assert!(accepted > 25, "only {accepted} inputs got past the first checks");
}

#[test]
fn the_token_parser() {
    holds_on_mutations("token", parsers::token);
}

#[test]
fn the_proof_parser() {
    holds_on_mutations("proof", parsers::proof);
}

#[test]
fn the_key_parser() {
    holds_on_mutations("keys", parsers::keys);
}

#[test]
fn the_realm_parser() {
    holds_on_mutations("realms", parsers::realms);
}

#[test]
fn no_change_to_a_cached_token_is_valid() {
    let (server, token, mut random) = (Setup::hs256().start(), token!(), Rng::with_seed(7));
    assert_eq!(server.status(&token), "valid");
    for _ in 0..5000 {
        let changed = mutated(&mut random, token.as_bytes());
        if changed.trim_ascii() != token.as_bytes() {
            assert!(!server.call(&[b"JWT.CHECK", &changed[..]]).starts_with("valid"));
        }
    }
}
