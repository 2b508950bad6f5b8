//! `redis-jwt serve` under wrk, behind nginx and by itself.

use std::fs;
use std::net::TcpStream;
use std::path::Path;
use std::process::{Child, Command};

use testkit::{Service, Signer, eventually, free_port};

use crate::report::{Targets, print_table, progress, rounded};
use crate::rounds::{CPU, Contender, Figure, Sample, compete};
use crate::servers::{self, MILLION};
use crate::tokens;

const NGINX: &str = include_str!("../../examples/gateways/nginx.conf");
const POLICIES: &str = include_str!("../../examples/gateways/serve.toml");
const ROUNDS: usize = 7;
const IDLE_CONNECTIONS: usize = 10_000;
const PER_SECOND: Figure = |sample| sample.per_second;

/// For wrk: each request has the next token, and the last line has the run's figures.
const SCRIPT: &str = r#"
local requests, at = {}, 0
function init()
  for token in io.lines("tokens") do
    requests[#requests + 1] = wrk.format(nil, nil, { Authorization = "Bearer " .. token })
  end
end
function request()
  at = at % #requests + 1
  return requests[at]
end
function done(run, latency)
  local failed = 0
  for _, count in pairs(run.errors) do failed = failed + count end
  print(run.requests, run.duration, latency:percentile(50), latency:percentile(99), failed)
end
"#;

pub fn run(targets: &mut Targets) {
    progress("checking over HTTP");
    let (server, signer) = (servers::with_revocations(MILLION, ""), Signer::new("HS256"));
    servers::trust(&server, &signer);
    let tokens: Vec<_> =
        tokens::issue(&signer, tokens::COUNT).into_iter().map(|token| token.text).collect();
    server.write("tokens", tokens.join("\n"));
    server.write("wrk.lua", SCRIPT);

    let (folder, service) = (server.folder(), Service::configured(&server.url(), POLICIES));
    let [application, yes] = [(); 2].map(|()| Nginx::answering_200(folder));
    let [with_service, with_yes] =
        [service.port, yes.port].map(|asked| Nginx::gateway(folder, asked, application.port));
    let turns = |port, path, measured: u32| -> Contender {
        Box::new(move || wrk(folder, port, path, measured))
    };
    let all = compete(
        ROUNDS,
        [
            turns(with_yes.port, "/orders", yes.process.id()),
            turns(with_service.port, "/orders", service.pid()),
            turns(service.port, "/healthz", service.pid()),
            turns(service.port, "/check/default", service.pid()),
        ],
    );
    let names = [
        "nginx, asking an nginx that only answers 200",
        "nginx, asking the service",
        "The service's `/healthz`",
        "The service's `/check`",
    ];
    let figures: [Figure; 4] = [PER_SECOND, |own| own.p50, |own| own.p99, CPU];
    let rows = names.iter().zip(&all).map(|(name, series)| {
        [name.to_string()]
            .into_iter()
            .chain(figures.map(|own| rounded(series.median(own))))
            .collect()
    });
    let header = ["64 connections", "Requests/s", "p50, µs", "p99, µs", "CPU of the one asked, µs"];
    print_table("The gateway", &header, &rows.collect::<Vec<_>>());

    let [asking_yes, asking_service, healthz, check] = &all;
    let what = "Requests through nginx, asking the service to asking for a plain 200";
    targets.at_least(what, asking_service.ratio(PER_SECOND, &[asking_yes]), 0.85, "×");
    let what = "The service's CPU for a check, to `/healthz`";
    targets.at_most(what, check.ratio(CPU, &[healthz]), 2.0, "×");

    print_memory(&Service::configured(&server.url(), POLICIES), &tokens);
}

/// One second of load. Every request must succeed. The CPU time is that of the process `measured`.
fn wrk(folder: &Path, port: u16, path: &str, measured: u32) -> Sample {
    let before = cpu_micros(measured);
    let output = Command::new("wrk")
        .args(["--threads=1", "--connections=64", "--duration=1s", "--script=wrk.lua"])
        .arg(format!("http://127.0.0.1:{port}{path}"))
        .current_dir(folder)
        .output();
    let report = String::from_utf8(output.expect("wrk is on PATH").stdout).unwrap();
    let figures = report.lines().last().unwrap_or_default().split('\t').flat_map(str::parse);
    let [requests, micros, p50, p99, 0.0] = figures.collect::<Vec<f64>>()[..] else {
        panic!("requests have failed:\n{report}");
    };
    let cpu = (cpu_micros(measured) - before) / requests;
    Sample { cpu, main_thread_cpu: cpu, per_second: requests / micros * 1e6, p50, p99 }
}

/// Of all its threads.
fn cpu_micros(pid: u32) -> f64 {
    let threads = fs::read_dir(format!("/proc/{pid}/task")).unwrap().flatten();
    let times = threads.flat_map(|thread| fs::read_to_string(thread.path().join("schedstat")));
    times.map(|line| line.split(' ').next().unwrap().parse::<f64>().unwrap() / 1e3).sum()
}

fn print_memory(service: &Service, tokens: &[String]) {
    progress("holding connections");
    let megabytes = || {
        let status = fs::read_to_string(format!("/proc/{}/status", service.pid())).unwrap();
        let resident = status.split_whitespace().skip_while(|word| *word != "VmRSS:").nth(1);
        rounded(resident.unwrap().parse::<f64>().unwrap() / 1024.0)
    };
    rlimit::increase_nofile_limit(2 * IDLE_CONNECTIONS as u64).unwrap();
    let at_start = megabytes();
    let after_a_check = |token| {
        let (mut client, bearer) = (service.connect(), format!("Authorization: Bearer {token}"));
        assert_eq!(client.request("GET /check/default", &[&bearer], "").status, 200);
        client
    };
    let held: Vec<_> = tokens.iter().cycle().take(IDLE_CONNECTIONS).map(after_a_check).collect();
    let rows = [vec!["0".into(), at_start], vec![held.len().to_string(), megabytes()]];
    print_table("The service's memory", &["Connections, each after a check", "Resident MB"], &rows);
}

/// One process, as the service is.
struct Nginx {
    process: Child,
    port: u16,
}

impl Nginx {
    /// The example's configuration, on other ports.
    fn gateway(folder: &Path, asked: u16, application: u16) -> Self {
        Self::start(folder, |port| {
            NGINX
                .replace(":3000", &format!(":{application}"))
                .replace(":8080", &format!(":{port}"))
                .replace(":8480", &format!(":{asked}"))
        })
    }

    fn answering_200(folder: &Path) -> Self {
        let (preamble, _) = NGINX.split_once("upstream ").unwrap();
        Self::start(folder, |port| {
            // Like the service, it closes no connection that is in use.
            let server = format!("listen 127.0.0.1:{port}; keepalive_requests 1000000000;");
            format!("{preamble} server {{ {server} return 200; }} }}")
        })
    }

    fn start(folder: &Path, config: impl Fn(u16) -> String) -> Self {
        let port = free_port();
        let prefix = folder.join(port.to_string());
        fs::create_dir(&prefix).unwrap();
        fs::write(prefix.join("nginx.conf"), config(port)).unwrap();
        let spawned = Command::new("nginx")
            .args(["-e", "stderr", "-p", ".", "-c", "nginx.conf"])
            // Started by root, conda-forge's nginx wants a group `nobody`, which Debian lacks.
            .args(["-g", "daemon off; master_process off; user daemon;"])
            .current_dir(prefix)
            .spawn();
        let nginx = Self { process: spawned.expect("nginx is on PATH"), port };
        eventually("nginx listens", || TcpStream::connect(("127.0.0.1", port)).is_ok());
        nginx
    }
}

impl Drop for Nginx {
    fn drop(&mut self) {
        self.process.kill().unwrap();
        self.process.wait().unwrap();
    }
}
