//! It never fails open, and recovers by itself.

use std::os::unix::fs::symlink;

use testkit::*;

fn answers(service: &Service) -> [u16; 5] {
    let logout = merged(super::ending::logout_claims("sso"), json!({"sub": "bob"}));
    let form = format!("token={}&logout_token={}", token!(), token(logout));
    let posts = ["/revoke", "/logout"].map(|route| service.post(route, &[], &form).status);
    let probes = ["/readyz", "/healthz"].map(|route| service.get(route, &[]).status);
    [service.status(&token!()), posts[0], posts[1], probes[0], probes[1]]
}

const UP: [u16; 5] = [200; 5];
const DOWN: [u16; 5] = [503, 503, 503, 503, 200];

#[test]
fn a_dead_or_frozen_server_gives_503() {
    let setup = Setup::hs256().line("jwt.logout-audience web").line("appendonly yes");
    let mut server = setup.line("appendfsync no").tcp().start();
    server.kill();
    let service = Service::on(&server.url());
    assert_eq!(answers(&service), DOWN);
    server.restart();
    eventually("it has found the server", || answers(&service) == UP);

    signal(server.pid(), "STOP");
    assert_eq!(answers(&service), DOWN);
    signal(server.pid(), "CONT");
    // No late reply is taken for another request's.
    assert_eq!(service.status("junk"), 401);
    assert_eq!(answers(&service), UP);

    server.restart();
    assert_eq!(answers(&service), UP);
    server.kill();
    assert_eq!(answers(&service), DOWN);
}

#[test]
fn every_error_gives_503_and_is_logged_without_the_token() {
    let evicting = Setup::hs256().line("maxmemory 1gb").line("maxmemory-policy allkeys-lru");
    for (setup, cause) in [
        (Setup::without_module(), "is the module loaded"),
        (Setup::without_keys(), "has no keys"),
        (evicting, "can delete revocations"),
        (Setup::hs256().line("user default on nopass +ping"), "NOPERM"),
        (Setup::hs256().line("requirepass hunter2"), "NOAUTH"),
    ] {
        let server = setup.start();
        let service = Service::on(&server.url());
        assert_eq!([service.status(&token!()), service.get("/readyz", &[]).status], [503; 2]);
        service.await_log(cause);
    }
}

#[test]
fn a_paused_write_holds_up_no_check() {
    let server = Setup::hs256().start();
    let service = Service::on(&server.url());
    server.ok("CLIENT PAUSE 90000 WRITE");
    std::thread::scope(|scope| {
        let write = scope.spawn(|| service.post("/revoke", &[], &format!("token={}", token!())));
        while !write.is_finished() {
            assert_eq!(service.status(&token!()), 200);
        }
        assert_eq!(write.join().unwrap().status, 503);
    });
}

#[test]
fn it_is_not_ready_while_its_address_leads_to_a_replica() {
    let primary = Setup::hs256().tcp().start();
    let replica = Setup::hs256().line(&format!("replicaof 127.0.0.1 {}", primary.port())).start();
    replica.await_info("master_link_status", "up");
    let address = primary.folder().join("service");
    symlink(replica.folder().join("socket"), &address).unwrap();
    let service = Service::on(&format!("unix://{}", address.display()));
    assert_eq!([service.status(&token!()), service.get("/readyz", &[]).status], [200, 503]);
    service.await_log("it is a replica");

    std::fs::remove_file(&address).unwrap();
    symlink(primary.folder().join("socket"), &address).unwrap();
    assert_eq!([service.get("/readyz", &[]).status, service.status(&token!())], [200; 2]);
    assert_eq!(primary.count("jwt_checks_valid"), 1);
}

#[test]
fn it_is_ready_while_any_of_its_realms_is() {
    let issuer = Issuer::http(Answer::Status(503));
    let realms = json!({
        "up": {"secret-file": "secret", "issuer": ["up"]},
        "down": {"jwks-url": issuer.url(), "issuer": ["down"]},
    });
    let setup = Setup::without_keys().file("secret", SECRET).file("realms", realms.to_string());
    let server = setup.line("jwt.realms-file realms").start();
    let readiness = |config| Service::configured(&server.url(), config).get("/readyz", &[]).status;
    let both = "policy.a.realm = 'up'\npolicy.b.realm = 'down'";
    assert_eq!(
        [both, "realm = '*'", "realm = 'down'", "[policy.a]"].map(readiness),
        [200, 200, 503, 503]
    );
    server.write("realms", json!({"down": realms["down"]}).to_string());
    server.ok("JWT.RELOAD");
    assert_eq!(readiness("realm = '*'"), 503);
}

#[test]
fn a_realm_whose_file_is_bad_does_not_make_it_ready() {
    let server = Setup::hs256().line("jwt.issuer sso").start();
    let service = Service::configured(&server.url(), "realm = '*'");
    assert_eq!(service.get("/readyz", &[]).status, 200);
    server.write("secret", "");
    server.ok("CONFIG SET jwt.secret-file secret");
    assert_eq!(
        [service.status(&token!("iss": "sso")), service.get("/readyz", &[]).status],
        [503; 2]
    );
}
