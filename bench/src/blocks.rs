//! What blocks on other tenants cost a cached check.

use testkit::Signer;

use crate::lists::CUTOFF_CLAIMS;
use crate::load::PIPELINE;
use crate::report::{Targets, progress};
use crate::rounds::{CPU, compete, sending};
use crate::servers::{self, MILLION};
use crate::tokens;

const BLOCKS: usize = 10_000;

pub fn run(targets: &mut Targets) {
    progress("checking amid blocks");
    let signer = Signer::new("HS256");
    let both = [(); 2].map(|()| servers::with_revocations(MILLION, ""));
    both.iter().for_each(|server| servers::trust(server, &signer));
    let block = |n| format!("JWT.BLOCK * CLAIM {} v{n}", CUTOFF_CLAIMS[n % CUTOFF_CLAIMS.len()]);
    assert!(both[1].pipeline((0..BLOCKS).map(block)).iter().all(|reply| reply == "1"));
    let checks = tokens::checks(&tokens::issue(&signer, tokens::COUNT));
    let [without, with] =
        compete(61, both.each_ref().map(|server| sending(server, &checks, PIPELINE)));
    targets.at_most("Cached, amid 10,000 blocks, to none", with.ratio(CPU, &[&without]), 1.05, "×");
}
