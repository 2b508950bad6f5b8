//! Servers that hold revocations.

use std::fs;
use std::thread::available_parallelism;

use testkit::cluster::owning_all_slots;
use testkit::{Server, Setup, Signer};

use crate::tokens::{AUDIENCE, ISSUER};

pub const MILLION: usize = 1_000_000;

/// Leaves room for a run's own writes, so that no rebuild starts in the middle of it.
const SPARE_NAMES: usize = 12_000;

/// Its filter is as good as full. `settings` are load arguments.
pub fn with_revocations(count: usize, settings: &str) -> Server {
    let server = Setup::without_module().load_with(&load_arguments(settings)).tcp().start();
    let is_filtered = server.info("jwt_bloom_state") != "off";
    fill(&server, count, if is_filtered { count + SPARE_NAMES } else { 0 });
    server
}

pub fn load_arguments(settings: &str) -> String {
    format!("issuer {ISSUER} audience {AUDIENCE} {settings}")
}

/// It holds all slots, and no keys.
pub fn cluster_node() -> Server {
    owning_all_slots(Setup::without_module().load_with(&load_arguments("")).cluster_node())
}

/// Replaces all that the server holds.
pub fn fill(server: &Server, revocations: usize, bloom_capacity: usize) {
    server.ok("FLUSHALL");
    // If it held revocations, that was a loss, which would refuse the tokens that are signed already.
    server.number("JWT.ADOPT *");
    server.ok(&format!("CONFIG SET jwt.bloom-capacity {bloom_capacity}"));
    server.await_scan();
    server.ok(&format!("DEBUG POPULATE {revocations} jwt-blacklist 1"));
    assert_eq!(server.count("jwt_entries"), revocations as i64);
}

pub fn trust(server: &Server, signer: &Signer) {
    server.write(&signer.alg, signer.key_file());
    server.ok(&format!("CONFIG SET jwt.key-file {}", signer.alg));
}

pub fn description() -> String {
    let server = Setup::without_module().start();
    let version = match server.info("valkey_version").as_str() {
        "" => format!("Redis {}", server.info("redis_version")),
        version => format!("Valkey {version}"),
    };
    let processors = fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let model = processors.lines().find_map(|line| line.strip_prefix("model name\t: "));
    let cores = available_parallelism().unwrap();
    format!("{version}, on {cores} cores of {}.", model.unwrap_or("an unnamed processor"))
}
