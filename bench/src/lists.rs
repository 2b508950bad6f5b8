//! What session lists, cutoffs and the audit trail cost.

use testkit::{Server, Signer, now};

use crate::load::PIPELINE;
use crate::report::{Targets, progress};
use crate::revocations::revoking;
use crate::rounds::{CPU, compete, sending};
use crate::servers::{self, MILLION};
use crate::stored;
use crate::tokens::{self, Token};

const CUTOFFS: usize = 10_000;
/// The tokens have all three, so each has to be looked at.
pub const CUTOFF_CLAIMS: [&str; 3] = ["email", "scope", "realm_access.roles"];

pub fn run(targets: &mut Targets) {
    progress("checking amid sessions and cutoffs");
    let signer = Signer::new("HS256");
    let tokens = tokens::issue(&signer, tokens::COUNT);
    let server = servers::with_revocations(MILLION, "");
    servers::trust(&server, &signer);
    stored::bump_all(&server, &tokens);
    start_sessions_and_set_cutoffs(&server, &tokens);
    let both = [tokens::floor(&tokens), tokens::checks(&tokens)];
    let [floor, cached] = compete(31, both.map(|commands| sending(&server, &commands, PIPELINE)));
    let what = "Cached, with a record, a started session and 10,000 cutoffs, to the floor";
    targets.at_most(what, cached.ratio(CPU, &[&floor]), 1.05, "×");

    progress("revoking with and without the audit trail");
    let servers = ["", "audit-retention 86400"].map(|trail| servers::with_revocations(0, trail));
    servers.iter().for_each(|server| servers::trust(server, &signer));
    let [without, with] =
        compete(15, servers.each_ref().map(|server| revoking(server, &signer, PIPELINE)));
    let what = "A revocation with the audit trail, to one without";
    targets.at_most(what, with.ratio(CPU, &[&without]), 2.0, "×");
}

fn start_sessions_and_set_cutoffs(server: &Server, tokens: &[Token]) {
    let start = |token: &Token| format!("JWT.STARTSESSION {} {}", token.subject, token.session);
    assert!(server.pipeline(tokens.iter().map(start)).iter().all(|r| r.starts_with("started")));
    let before = now();
    let cut = |n| format!("JWT.REVOKEALL * CLAIM {} v{n} BEFORE {before}", CUTOFF_CLAIMS[n % 3]);
    assert!(server.pipeline((0..CUTOFFS).map(cut)).iter().all(|r| *r == before.to_string()));
}
