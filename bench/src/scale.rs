//! The filter's size and errors, its rebuild, and checks among ten million revocations.

use std::time::Instant;

use testkit::{Server, Signer};

use crate::load::{Exchange, Load, PIPELINE, Run};
use crate::report::{Targets, progress};
use crate::rounds::{CPU, TURN, compete, quantile, sending};
use crate::servers::{self, MILLION};
use crate::tokens;

pub fn run(targets: &mut Targets) {
    let signer = Signer::new("HS256");
    let large = servers::with_revocations(0, "");
    servers::trust(&large, &signer);
    measure_filter(&large, &signer, targets);
    measure_rebuild(&large, targets);

    progress("storing ten million revocations");
    let small = servers::with_revocations(MILLION, "");
    servers::trust(&small, &signer);
    servers::fill(&large, 10 * MILLION, 10 * MILLION);
    let checks = tokens::checks(&tokens::issue(&signer, tokens::COUNT));
    for (state, cache_size) in [("cached", "64mb"), ("cold", "0")] {
        let contenders = [&small, &large].map(|server| {
            server.ok(&format!("CONFIG SET jwt.cache-size {cache_size}"));
            sending(server, &checks, PIPELINE)
        });
        let [small, large] = compete(31, contenders);
        let what = format!("HS256, {state}, among ten million revocations, to one million");
        targets.at_most(&what, large.ratio(CPU, &[&small]), 1.1, "×");
    }
}

fn measure_filter(server: &Server, signer: &Signer, targets: &mut Targets) {
    const TOKENS: usize = 50_000;
    const NAMES_PER_TOKEN: usize = 3;
    progress("asking a full filter");
    servers::fill(server, MILLION, MILLION);
    Load::new(server, &tokens::checks(&tokens::issue(signer, TOKENS)), PIPELINE).run_once();
    let megabytes = server.count("jwt_bloom_bytes") as f64 / 1e6;
    let wrong = server.count("jwt_bloom_false_positives") as f64;
    targets.at_most("The filter, for a million names", megabytes, 1.3, " MB");
    let share = wrong / (TOKENS * NAMES_PER_TOKEN) as f64;
    targets.at_most("Its false positives, when full", share * 100.0, 1.2, "%");
}

fn measure_rebuild(server: &Server, targets: &mut Targets) {
    progress("rebuilding the filter over three million keys");
    servers::fill(server, 3 * MILLION, 3 * MILLION);
    let mut bystander = Load::new(server, &[Exchange::new(&["GET", "absent"], "$-1\r\n")], 1);
    let start = Instant::now();
    server.ok("JWT.REBUILD");
    let turn = || (server.info("jwt_scanning") == "1").then(|| bystander.run_for(TURN));
    let mut run: Run = std::iter::from_fn(turn).collect();
    targets.at_most("A rebuild over three million keys", start.elapsed().as_secs_f64(), 30.0, " s");
    let p99 = quantile(&mut run.latencies, 0.99) / 1000.0;
    targets.at_most("Another client's p99 meanwhile", p99, 2.0, " ms");
}
