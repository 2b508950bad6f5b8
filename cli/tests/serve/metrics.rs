//! `/metrics`.

use testkit::*;

#[test]
fn the_service_and_each_node_have_their_figures() {
    let issuer = Issuer::http(Answer::Status(503));
    let primary = Setup::hs256().tcp().line(&format!("jwt.jwks-url {}", issuer.url())).start();
    let replica = Setup::hs256().tcp().line(&format!("replicaof 127.0.0.1 {}", primary.port()));
    let replica = replica.start();
    await_replicas(&primary, 1);
    let service = Service::on(&primary.url());
    assert_eq!([service.status(&token!()), service.status("junk")], [200, 401]);

    let [first, second] = [(&primary, "primary"), (&replica, "replica")]
        .map(|(node, role)| format!(r#"node="{}",role="{role}""#, address(node)));
    assert_has!(
        service.get("/metrics", &[]).body,
        "redis_jwt_http_requests_total{code=\"401\",route=\"/check\"} 1\n",
        "redis_jwt_http_requests_total{code=\"503\",route=\"/revoke\"} 0\n",
        "redis_jwt_http_checks_total{policy=\"default\",status=\"malformed\"} 1\n",
        "redis_jwt_http_request_duration_seconds_count{route=\"/check\"} 2\n",
        format!("redis_jwt_checks_valid_total{{{first}}} 1\n"),
        format!("redis_jwt_checks_valid_total{{{second}}} 0\n"),
        format!("redis_jwt_node_replicas{{{first}}} 1\n"),
        format!("redis_jwt_state_file_failed{{{first}}} 0\n"),
        format!("redis_jwt_keys{{{first}}} 1\n"),
        format!("redis_jwt_reload_failed{{{first}}} 0\n"),
        format!("redis_jwt_node_healthy{{{second}}} 1\n"),
        format!("keys_fingerprint=\"{}\"", primary.info("jwt_keys_fingerprint")),
        "realm=\"default\",role=\"primary\"} -1\n",
    );
}

#[test]
fn a_node_that_is_down_shows_as_such() {
    let mut server = Setup::hs256().tcp().start();
    let service = Service::on(&server.url());
    let up = format!("redis_jwt_node_up{{node=\"{}\",role=\"primary\"}}", address(&server));
    assert_has!(service.get("/metrics", &[]).body, format!("{up} 1\n"));
    server.kill();
    for service in [service, Service::on(&server.url())] {
        assert_has!(service.get("/metrics", &[]).body, format!("{up} 0\n"));
    }
}

#[test]
fn a_loss_shows_until_it_is_adopted() {
    let server = Setup::hs256().tcp().start();
    let service = Service::on(&server.url());
    let lost_at = format!("redis_jwt_lost_at{{node=\"{}\",role=\"primary\"}}", address(&server));
    assert_eq!(super::ending::revoke(&service, &token!()), 200);
    server.ok("FLUSHALL");
    assert_eq!(service.status(&token!()), 401);
    assert_ne!(server.info("jwt_lost_at"), "0");
    let figure = format!("{lost_at} {}\n", server.info("jwt_lost_at"));
    assert_has!(service.get("/metrics", &[]).body, figure, "redis_jwt_lost_at gauge");
    assert_eq!(server.ask("JWT.ADOPT *"), "1");
    assert_has!(service.get("/metrics", &[]).body, format!("{lost_at} 0\n"));
}
