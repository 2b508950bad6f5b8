//! This build beside another one, such as the last release's, whose path is `JWT_BENCH_BASELINE`.

use std::env;

use testkit::{Setup, Signer, module_path};

use crate::load::PIPELINE;
use crate::report::{Targets, progress};
use crate::revocations::revoking;
use crate::rounds::{CPU, compete, sending};
use crate::servers::{self, MILLION};
use crate::tokens;

pub fn run(targets: &mut Targets) {
    let Ok(baseline) = env::var("JWT_BENCH_BASELINE") else {
        return progress("leaving out the baseline, since JWT_BENCH_BASELINE names no module");
    };
    progress("checking and revoking beside the baseline");
    let signer = Signer::new("HS256");
    let both = [baseline, module_path()].map(|path| {
        let path = std::fs::canonicalize(path).expect("the module exists");
        let arguments = servers::load_arguments(&format!("bloom-capacity {}", 2 * MILLION));
        let load = format!("loadmodule '{}' {arguments}", path.display());
        let server = Setup::without_module().line(&load).tcp().start();
        server.await_scan();
        server.ok(&format!("DEBUG POPULATE {MILLION} jwt-blacklist 1"));
        servers::trust(&server, &signer);
        server
    });

    let checks = tokens::checks(&tokens::issue(&signer, tokens::COUNT));
    for (what, cache_size, limit) in [("A first check", "0", 1.03), ("A cached check", "64mb", 1.0)]
    {
        let contenders = both.each_ref().map(|server| {
            server.ok(&format!("CONFIG SET jwt.cache-size {cache_size}"));
            sending(server, &checks, PIPELINE)
        });
        let [old, new] = compete(61, contenders);
        targets.at_most(&format!("{what}, to the baseline's"), new.ratio(CPU, &[&old]), limit, "×");
    }
    let [old, new] = compete(21, both.each_ref().map(|server| revoking(server, &signer, PIPELINE)));
    targets.at_most("A revocation, to the baseline's", new.ratio(CPU, &[&old]), 1.2, "×");
}
