//! `redis-jwt revoke-all` on a cluster, with replicas to wait for and without.

use std::process::Stdio;
use std::time::Instant;

use testkit::cluster::{node, replica_of_first, shards};
use testkit::{Server, now, program};

use crate::report::{Targets, print_table, progress, rounded};
use crate::rounds::{Contender, Sample, compete};

pub fn run(targets: &mut Targets) {
    progress("ending all tokens of a cluster, without replicas and with");
    let (plain, mut replicated) = (shards(node), shards(node));
    let _replicas = [(); 3].map(|()| {
        replicated.rotate_left(1);
        replica_of_first(&replicated)
    });
    let [without, with] = compete(5, [sweeping(&plain[0]), sweeping(&replicated[0])]);
    let row = [&without, &with].map(|series| rounded(series.median(|run| run.p50) / 1000.0));
    print_table("`revoke-all` on three shards, in ms", &["Alone", "With replicas"], &[row.into()]);
    let what = "`revoke-all` with a replica for each shard, to without";
    targets.at_most(what, with.ratio(|run| run.p50, &[&without]), 3.0, "×");
}

/// Each turn moves the cutoff on, so that every slot is written.
fn sweeping(entry: &Server) -> Contender<'_> {
    let mut before = now() - 100;
    Box::new(move || {
        before += 1;
        let (mut sweep, start) = (program(), Instant::now());
        sweep.args(["revoke-all", "--yes", "--before", &before.to_string()]);
        let status = sweep.env("REDIS_URL", entry.url()).stdout(Stdio::null()).status();
        assert!(status.unwrap().success());
        Sample { p50: start.elapsed().as_secs_f64() * 1e6, ..Sample::default() }
    })
}
