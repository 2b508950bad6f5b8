//! A good check through `redis-jwt serve`, while strangers flood it.

use std::process::{Command, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

use testkit::{Service, Signer, forged};

use crate::report::{Targets, print_table, progress, rounded};
use crate::rounds::{Contender, Sample, compete, quantile};
use crate::servers;
use crate::tokens::Token;

pub fn run(targets: &mut Targets) {
    progress("checking over HTTP in a flood");
    let (server, signer) = (servers::with_revocations(0, ""), Signer::new("ES384"));
    servers::trust(&server, &signer);
    let service = Service::configured(&server.url(), "[policy.default]");
    let [good, other] = [0, 1].map(|n| Token::new(&signer, n).text);
    let floods = ["x".repeat(other.len()), forged(&other)];
    let [junk, costly] = compete(5, floods.each_ref().map(|bad| amid(&service, &good, bad)));
    let row = [&junk, &costly].map(|series| rounded(series.median(|turn| turn.p50) / 1000.0));
    let header = ["Junk", "Forged ES384 tokens"];
    print_table("A good check amid 500 flooding connections, in ms", &header, &[row.into()]);
    let what = "A good check through the service amid forged ES384 tokens, to amid junk";
    targets.at_most(what, costly.ratio(|turn| turn.p50, &[&junk]), 5.0, "×");
}

fn amid<'a>(service: &'a Service, good: &str, bad: &'a str) -> Contender<'a> {
    let (mut client, bearer) = (service.connect(), format!("Authorization: Bearer {good}"));
    let mut check = move || {
        let start = Instant::now();
        assert_eq!(client.request("GET /check/default", &[&bearer], "").status, 200);
        start.elapsed().as_secs_f64() * 1e6
    };
    check();
    Box::new(move || {
        let mut flood = Command::new("wrk")
            .args(["--threads=1", "--connections=500", "--duration=2s", "--header"])
            .arg(format!("Authorization: Bearer {bad}"))
            .arg(format!("http://127.0.0.1:{}/check/default", service.port))
            .stdout(Stdio::null())
            .spawn()
            .expect("wrk is on PATH");
        sleep(Duration::from_millis(500));
        let (start, mut waits) = (Instant::now(), Vec::new());
        while start.elapsed() < Duration::from_secs(1) {
            waits.push(check());
        }
        assert!(flood.wait().unwrap().success());
        Sample { p50: quantile(&mut waits, 0.5), ..Sample::default() }
    })
}
