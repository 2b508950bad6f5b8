//! Input past a limit, and the end of the service.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use testkit::*;

#[test]
fn heads_and_bodies_have_a_size() {
    let server = Setup::hs256().start();
    let service = Service::on(&server.url());
    let padded = |bytes: usize| token!("pad": "x".repeat(bytes));
    assert_eq!(
        [40_000, 60_000, 120_000].map(|bytes| service.status(&padded(bytes))),
        [200, 401, 431]
    );
    assert_eq!(service.get("/healthz", &["A: b"; 100]).status, 431);

    assert_eq!(service.post("/revoke", &[], &format!("token={}", padded(40_000))).status, 200);
    assert_eq!(service.post("/revoke", &["Content-Length: 131073"], "").status, 413);
    let mut client = service.connect();
    client.send("POST /revoke HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n20001\r\n");
    client.send("x".repeat(0x20001));
    assert_eq!(client.response().unwrap().status, 413);
}

#[test]
fn a_slow_request_is_cut_off_and_an_idle_connection_is_not() {
    let server = Setup::hs256().start();
    let service = Service::on(&server.url());
    let [mut idle, mut second_request, silent, mut slow_body] = [(); 4].map(|()| service.connect());
    for client in [&mut idle, &mut second_request] {
        assert_eq!(client.request("GET /healthz", &[], "").status, 200);
    }
    let mut pipelined = service.connect();
    pipelined.send("GET /healthz HTTP/1.1\r\n\r\nGET /healthz HTTP/1.1\r\nA: ");
    assert_eq!(pipelined.response().unwrap().status, 200);
    second_request.send("GET /healthz HTTP/1.1\r\nA: ");
    slow_body.send("POST /revoke HTTP/1.1\r\nContent-Length: 9\r\n\r\ntoken");
    for mut client in [pipelined, second_request, silent, slow_body] {
        assert!(client.response().is_none());
    }
    assert_eq!(idle.request("GET /healthz", &[], "").status, 200);
}

#[test]
fn what_follows_a_large_request_is_read_as_it_was_meant() {
    let server = Setup::hs256().start();
    let service = Service::on(&server.url());
    let (large, mut client) = (format!("A: {}", "a".repeat(20_000)), service.connect());
    client.send(format!("GET /healthz HTTP/1.1\r\n{large}\r\n\r\nGET /check/def"));
    assert_eq!(client.response().unwrap().status, 200);
    client.send("ault HTTP/1.1\r\n\r\n");
    assert_eq!(client.response().unwrap().status, 401);

    let body = "GET /healthz HTTP/1.1\r\n\r\n";
    assert_eq!(client.request("POST /check/default", &[&large], body).status, 401);
    assert!(client.response().is_none());
}

/// Its body is still to come, and the service has asked for it.
fn begin_revoking(service: &Service, token: &str) -> Http {
    let (mut client, length) = (service.connect(), format!("Content-Length: {}", token.len() + 6));
    assert_eq!(client.request("POST /revoke", &[&length, "Expect: 100-continue"], "").status, 100);
    client
}

#[test]
fn each_kind_of_request_has_its_own_limit_in_flight() {
    let server = Setup::hs256().start();
    let service = Service::start(&["--redis", &server.url(), "--max-in-flight", "1"], &[]);
    server.ok("CLIENT PAUSE 90000 WRITE");
    let revoke = || super::ending::revoke(&service, &token!());
    let is_done = AtomicBool::new(false);
    std::thread::scope(|scope| {
        for _ in 0..2 {
            scope.spawn(|| eventually("it is over", || revoke() == 503 && is_done.load(Relaxed)));
        }
        service.await_log("see --max-in-flight");
        assert_eq!([service.status(&token!()), service.get("/readyz", &[]).status], [200; 2]);
        eventually("one is in flight", || {
            service.get("/metrics", &[]).body.contains("http_requests_in_flight 1\n")
        });
        is_done.store(true, Relaxed);
    });
    server.ok("CLIENT UNPAUSE");
    eventually("there is room again", || revoke() == 200);
}

#[test]
fn connections_are_limited() {
    let server = Setup::hs256().start();
    let service = Service::start(&["--redis", &server.url(), "--max-connections", "1"], &[]);
    let mut held = service.connect();
    assert_eq!(held.request("GET /healthz", &[], "").status, 200);
    assert_eq!(service.connect().response().unwrap().status, 503);
    assert_has!(held.request("GET /metrics", &[], "").body, "refused_connections_total 1\n");
    drop(held);
    eventually("there is room again", || service.status(&token!()) == 200);
}

#[test]
fn sigterm_lets_requests_finish() {
    let server = Setup::hs256().start();
    let (mut service, token) = (Service::on(&server.url()), token!());
    let (mut idle, mut busy) = (service.connect(), begin_revoking(&service, &token));
    assert_eq!(idle.request("GET /healthz", &[], "").status, 200);
    signal(service.pid(), "TERM");
    assert!(idle.response().is_none());
    assert!(std::net::TcpStream::connect(("127.0.0.1", service.port)).is_err());
    busy.send(format!("token={token}"));
    assert_eq!(busy.response().unwrap().status, 200);
    assert!(service.await_exit().success());
    assert_eq!(server.status(&token), "revoked");
}
