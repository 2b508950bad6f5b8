//! Cached checks where there is something to look up: records, and a cluster.

use testkit::{Server, Signer};

use crate::load::{Exchange, Load, PIPELINE};
use crate::report::{Targets, progress};
use crate::rounds::{CPU, compete, sending};
use crate::servers::{self, MILLION};
use crate::tokens::{self, Token};

pub fn run(targets: &mut Targets) {
    progress("checking subjects with records, and in a cluster");
    let signer = Signer::new("HS256");
    let tokens = tokens::issue(&signer, tokens::COUNT);
    let checks = tokens::checks(&tokens);
    let server = servers::with_revocations(MILLION, "");
    servers::trust(&server, &signer);
    bump_all(&server, &tokens);
    let both = [&tokens::floor(&tokens), &checks];
    let [floor, cached] = compete(31, both.map(|commands| sending(&server, commands, PIPELINE)));
    let ratio = cached.ratio(CPU, &[&floor]);
    targets.at_most("Cached, every subject with a record, to the floor", ratio, 1.05, "×");

    let node = servers::cluster_node();
    node.ok(&format!("DEBUG POPULATE {MILLION} other 1"));
    servers::trust(&node, &signer);
    let tag =
        |token: Token| Token { text: format!("{{{}}}{}", token.subject, token.text), ..token };
    let tagged: Vec<_> = tokens.into_iter().map(tag).collect();
    let both = [tokens::floor(&tagged), tokens::checks(&tagged)];
    let [floor, cached] = compete(31, both.map(|commands| sending(&node, &commands, PIPELINE)));
    targets.at_most("Cached, in a cluster, to the floor", cached.ratio(CPU, &[&floor]), 1.55, "×");
}

/// A record as a password change leaves it, but with the version that the tokens have.
pub fn bump_all(server: &Server, tokens: &[Token]) {
    let bump = |token: &Token| {
        let fields = ["version", "0", "cutoff", "1700000000000"];
        Exchange::new(
            &[&["HSET", &format!("jwt-subject:{}", token.subject)], &fields[..]].concat(),
            ":2\r\n",
        )
    };
    Load::new(server, &tokens.iter().map(bump).collect::<Vec<_>>(), PIPELINE).run_once();
}
