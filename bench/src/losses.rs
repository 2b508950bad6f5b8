//! How long a cluster node holds up its clients while it writes a loss into all of its slots.

use std::time::{Duration, Instant};

use testkit::Server;

use crate::load::{Exchange, Load, Run};
use crate::report::{Targets, print_table, progress, rounded};
use crate::rounds::{TURN, quantile};
use crate::servers;

const SLOTS: i64 = 16_384;
const ROUNDS: usize = 5;

pub fn run(targets: &mut Targets) {
    progress("flushing cluster nodes with a revocation and without");
    let rounds = [(); ROUNDS].map(|()| round());
    let [first, second, peer, duration] =
        [0, 1, 2, 3].map(|figure| quantile(&mut rounds.map(|round| round[figure]), 0.5));
    let row = |what: &str, pause: f64| {
        vec![what.into(), rounded(pause), format!("{}×", rounded(pause / peer))]
    };
    let rows = [
        row("A flush that is no loss", peer),
        row(&format!("A loss, written within {} ms", rounded(duration)), first),
        row("A second loss", second),
    ];
    print_table("The longest wait of a cluster node's client", &["After", "ms", "Ratio"], &rows);
    let what = "The longest pause while a cluster node notices a loss";
    targets.at_most(what, first.max(second), 10.0, " ms");
}

/// The three pauses, and how long the first loss took to write, in milliseconds.
fn round() -> [f64; 4] {
    let node = servers::cluster_node();
    servers::trust(&node, &testkit::Signer::new("HS256"));
    let peer = {
        let start = Instant::now();
        longest_pause_after_flush(&node, || start.elapsed() > Duration::from_millis(500))
    };
    assert_eq!(node.ask("JWT.BUMPVER alice"), "1");
    let has_all_ledgers = || node.number("DBSIZE") == SLOTS;
    let start = Instant::now();
    let first = longest_pause_after_flush(&node, has_all_ledgers);
    let duration = start.elapsed().as_secs_f64() * 1000.0;
    // This one has 16,384 ledgers to carry over.
    let second = longest_pause_after_flush(&node, has_all_ledgers);
    [first, second, peer, duration]
}

/// Of the flush itself and of a stream of `PING`s, in milliseconds.
fn longest_pause_after_flush(node: &Server, is_over: impl Fn() -> bool) -> f64 {
    let [mut flush, mut pings] =
        [(&["FLUSHALL", "ASYNC"][..], "+OK\r\n"), (&["PING"], "+PONG\r\n")]
            .map(|(words, reply)| Load::new(node, &[Exchange::new(words, reply)], 1));
    let start = [flush.run_once(), pings.run_for(TURN)];
    let rest = std::iter::from_fn(|| (!is_over()).then(|| pings.run_for(TURN)));
    let mut run: Run = start.into_iter().chain(rest).collect();
    quantile(&mut run.latencies, 1.0) / 1000.0
}
