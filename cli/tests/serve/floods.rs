//! Strangers take neither the service's memory nor the checks' turn. Past its cap, it would abort.

use rlimit::{Resource, increase_nofile_limit, prlimit};
use testkit::*;

use super::ending::{log_out, logout_claims, revoke};

fn cap_memory(service: &Service, megabytes: u64) {
    let cap = megabytes << 20;
    prlimit(service.pid() as i32, Resource::DATA, Some((cap, cap)), None).unwrap();
}

/// Each on a connection of its own, which stays open.
fn send_all(service: &Service, count: usize, request: &str) -> Vec<Http> {
    increase_nofile_limit(16_000).unwrap();
    let send = |_| {
        let mut client = service.connect();
        client.send(request);
        client
    };
    (0..count).map(send).collect()
}

fn posting(route: &str, form: &str) -> String {
    format!("POST {route} HTTP/1.1\r\nContent-Length: {}\r\n\r\n{form}", form.len())
}

/// On a busy machine some are displaced by later ones, or run out of time.
#[track_caller]
fn assert_answers(clients: &mut [Http], expected: u16) {
    let answers = clients.iter_mut().filter_map(Http::response);
    let statuses: Vec<_> =
        answers.map(|answer| answer.status).filter(|&code| code != 503).collect();
    assert!(
        !statuses.is_empty() && statuses.iter().all(|&status| status == expected),
        "{statuses:?}"
    );
}

#[test]
fn forms_of_many_fields_take_no_more_than_their_bytes() {
    let server = Setup::hs256().start();
    let service = Service::on(&server.url());
    cap_memory(&service, 512);
    let form = format!("token=x{}", "&a".repeat(65_000));
    assert_answers(&mut send_all(&service, 3000, &posting("/revoke", &form)), 400);
    assert_has!(service.post("/revoke", &[], &form).body, "more than 100 fields");
    assert_eq!(service.status(&token!()), 200);
}

#[test]
fn junk_is_not_copied_for_each_realm() {
    let names = (0..100).map(|number| format!("r{number}"));
    let realm = |name: String| (name.clone(), json!({"secret-file": "secret", "issuer": [name]}));
    let realms = serde_json::Value::from_iter(names.clone().map(realm)).to_string();
    let server = Setup::hs256().file("realms", realms).line("jwt.realms-file realms").start();
    let config: String = names.map(|name| format!("policy.{name}.realm = '{name}'\n")).collect();
    let service = Service::configured(&server.url(), &config);
    cap_memory(&service, 512);
    let form = format!("token={}", "x".repeat(60_000));
    assert_answers(&mut send_all(&service, 1000, &posting("/revoke", &form)), 200);
    let token = token!("iss": "r99");
    eventually("it is revoked", || revoke(&service, &token) == 200);
    assert_eq!(service.check("r99", &token).status, 401);
}

#[test]
fn an_idle_connection_keeps_nothing_of_a_large_request() {
    let server = Setup::hs256().start();
    let service = Service::on(&server.url());
    cap_memory(&service, 96);
    let request = format!("GET /healthz HTTP/1.1\r\nA: {}\r\n\r\n", "a".repeat(120_000));
    let mut idle = Vec::new();
    for _ in 0..300 {
        let mut clients = send_all(&service, 10, &request);
        assert_answers(&mut clients, 200);
        idle.extend(clients);
    }
    assert_eq!(idle[0].request("GET /healthz", &[], "").status, 200);
}

#[test]
fn unfinished_forms_hold_up_nobody() {
    let server = Setup::hs256().line("jwt.logout-audience web").start();
    let limits = ["--max-in-flight", "10", "--max-connections", "100"];
    let service = Service::start(&[&["--redis", &server.url()], &limits[..]].concat(), &[]);
    let start = "POST /revoke HTTP/1.1\r\nContent-Length: 9\r\nExpect: 100-continue\r\n\r\n";
    let mut unfinished = Vec::new();
    for _ in 0..100 {
        let mut clients = send_all(&service, 10, start);
        assert_answers(&mut clients, 100);
        unfinished.extend(clients);
    }
    assert_eq!([service.status(&token!()), service.get("/readyz", &[]).status], [200; 2]);
    assert_eq!(
        [revoke(&service, &token!()), log_out(&service, &token(logout_claims("sso")))],
        [200; 2]
    );
    assert_eq!(unfinished[0].response().unwrap().status, 503);
}

/// A slow signature holds up its connection to Redis, or in a write the whole server.
#[test]
fn a_forged_token_reaches_no_write_and_no_connection_of_known_tokens() {
    let signer = Signer::new("ES384");
    let server = Setup::trusting(&signer).line("jwt.logout-audience web").start();
    let service = Service::on(&server.url());
    let good = signer.token(json!({}));
    let checking = || server.ask("CLIENT LIST").matches("cmd=jwt.check").count();
    assert_eq!([service.status(&good), service.status(&forged(&good))], [200, 401]);
    assert_eq!(checking(), 1);
    assert_eq!((service.status(&good), checking()), (200, 2));

    let forged_logout = Signer::new("ES384").token(logout_claims("sso"));
    assert_eq!([revoke(&service, &forged(&good)), log_out(&service, &forged_logout)], [200, 400]);
    assert_eq!(checking(), 4);
    let commands = server.ask("INFO commandstats");
    assert!(!commands.contains("jwt.revoke") && !commands.contains("jwt.logout"), "{commands}");
}
