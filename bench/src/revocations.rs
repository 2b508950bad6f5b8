//! What a revocation costs, and how long it waits for a replica.

use testkit::{Server, Setup, Signer, await_replicas};

use crate::load::{Exchange, Load, PIPELINE};
use crate::report::{Targets, print_table, progress, rounded};
use crate::rounds::{CPU, Contender, Sample, Series, compete};
use crate::servers;
use crate::tokens::{self, Token};

/// Exchanges, so that a turn is about as long with pipelines as without.
const EXCHANGES_PER_TURN: usize = 100;

pub fn run(targets: &mut Targets) {
    progress("revoking beside SET, without a replica and with one");
    let signer = Signer::new("HS256");
    let [alone, primary] = [(); 2].map(|()| servers::with_revocations(0, ""));
    let replica = Setup::hs256().tcp().line(&format!("replicaof 127.0.0.1 {}", primary.port()));
    let _replica = replica.start();
    await_replicas(&primary, 1);
    for server in [&alone, &primary] {
        servers::trust(server, &signer);
    }

    let [set, revoke] =
        compete(15, [setting(&alone, PIPELINE, &[]), revoking(&alone, &signer, PIPELINE)]);
    let wait = [Exchange::new(&["WAIT", "1", "0"], ":1\r\n")];
    let [set_and_wait, confirmed] =
        compete(15, [setting(&primary, 1, &wait), revoking(&primary, &signer, 1)]);
    let row = |what: &str, figure, revoke: &Series, peer_name: &str, peer: &Series| {
        vec![
            what.into(),
            rounded(revoke.median(figure)),
            format!("{} for {peer_name}", rounded(peer.median(figure))),
            format!("{}×", rounded(revoke.ratio(figure, &[peer]))),
        ]
    };
    let rows = [
        row("Without replicas: CPU in pipelines", CPU, &revoke, "`SET`", &set),
        row(
            "With a replica: the median wait",
            |s| s.p50,
            &confirmed,
            "`SET` and `WAIT`",
            &set_and_wait,
        ),
    ];
    print_table("A revocation, in µs", &["", "`JWT.REVOKE`", "Beside", "Ratio"], &rows);
    let wait = confirmed.median(|sample| sample.p50) / 1000.0;
    targets.at_most("A revocation's acknowledgement, with a replica on loopback", wait, 5.0, " ms");
}

/// Each turn revokes new tokens, which were checked before, as at a logout.
pub fn revoking<'a>(server: &'a Server, signer: &'a Signer, depth: usize) -> Contender<'a> {
    let mut numbers = 0..;
    Box::new(move || {
        let turn = numbers.by_ref().take(EXCHANGES_PER_TURN * depth);
        let tokens: Vec<_> = turn.map(|n| Token::new(signer, n)).collect();
        Load::new(server, &tokens::checks(&tokens), PIPELINE).run_once();
        let revoke = |token: &Token| Exchange::new(&["JWT.REVOKE", &token.text], ":1\r\n");
        let mut load = Load::new(server, &Vec::from_iter(tokens.iter().map(revoke)), depth);
        Sample::take(server, || load.run_once())
    })
}

/// Each turn sets new keys that expire, as a hand-written blacklist does. `then` follows each.
pub fn setting<'a>(server: &'a Server, depth: usize, then: &'a [Exchange]) -> Contender<'a> {
    let mut numbers = 0_u64..;
    Box::new(move || {
        let set = |n| {
            let name = format!("blacklist:{n:036}");
            let set = Exchange::new(&["SET", &name, "1", "NX", "EX", "3600"], "+OK\r\n");
            [&[set], then].concat()
        };
        let commands: Vec<_> =
            numbers.by_ref().take(EXCHANGES_PER_TURN * depth).flat_map(set).collect();
        let mut load = Load::new(server, &commands, depth * (1 + then.len()));
        Sample::take(server, || load.run_once())
    })
}
