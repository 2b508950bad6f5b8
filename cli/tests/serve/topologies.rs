//! Sentinel, a cluster, TLS and ACL users.

use testkit::cluster::{node, replica_of_first};
use testkit::*;

use super::ending::{logout_claims, revoke};

#[track_caller]
fn assert_checks_and_revokes(service: &Service, token: &str) {
    assert_eq!(
        [service.status(token), revoke(service, token), service.status(token)],
        [200, 200, 401]
    );
}

#[test]
fn it_follows_sentinel_while_the_old_primary_still_answers() {
    let with_password = || Setup::hs256().tcp().line("requirepass pw").line("masterauth pw");
    let primary = with_password().start();
    let mut replica =
        with_password().line(&format!("replicaof 127.0.0.1 {}", primary.port())).start();
    primary.ok("AUTH pw");
    await_replicas(&primary, 1);
    let monitor = format!("sentinel monitor main 127.0.0.1 {} 1", primary.port());
    let sentinel = || Setup::sentinel().line(&monitor).line("sentinel auth-pass main pw").start();
    let (mut first, second) = (sentinel(), sentinel());
    eventually("they have met", || first.ask("SENTINEL SENTINELS main").contains("runid"));
    let url = format!("redis://:pw@{}", address(&first));
    let service = Service::start(&["--redis", &url, "--sentinel", "main"], &[]);
    assert_checks_and_revokes(&service, &token!());
    assert_has!(
        service.get("/metrics", &[]).body,
        format!("{}\",role=\"replica\"", replica.port())
    );

    first.kill();
    // Without Sentinel's hand, the old primary never learns of the ban.
    primary.ok("ACL SETUSER default -replicaof -slaveof");
    begin_failover(&second);
    await_promotion(&second, &mut replica);
    replica.ok("AUTH pw");
    assert_eq!(replica.ask("JWT.BAN alice"), "1");
    let token = token!();
    eventually("the service asks the new primary", || service.status(&token) == 401);
    assert_eq!(primary.status(&token), "valid");
}

#[test]
fn no_acknowledged_revocation_is_lost_in_a_failover() {
    let [old, mut new] = replicated(Setup::hs256);
    let sentinel = sentinel_of(&old);
    let service = Service::start(&["--redis", &sentinel.url(), "--sentinel", "main"], &[]);
    let mut acknowledged = Vec::new();
    let mut revoke_another = || {
        let token = token!();
        acknowledged.extend((revoke(&service, &token) == 200).then_some(token));
        acknowledged.len()
    };
    eventually("some are acknowledged", || revoke_another() >= 10);
    await_replicas(&old, 1);
    begin_failover(&sentinel);
    // Where the module cannot wait, its promise pauses until it has seen the replica leave.
    if !old.waits_for_replicas() {
        old.await_info("connected_slaves", "0");
    }
    std::thread::scope(|scope| {
        let promotion = scope.spawn(|| await_promotion(&sentinel, &mut new));
        while !promotion.is_finished() {
            revoke_another();
        }
    });
    eventually("the service writes to the new primary", || {
        revoke_another();
        new.count("jwt_revocations") >= 10
    });
    acknowledged.iter().for_each(|token| assert_eq!(new.status(token), "revoked"));
}

#[test]
fn a_sentinel_can_have_its_own_password() {
    let primary = Setup::hs256().tcp().start();
    let monitor = format!("sentinel monitor main 127.0.0.1 {} 1", primary.port());
    let sentinel = Setup::sentinel().line(&monitor).line("requirepass own").start();
    let url = sentinel.url();
    let with = |more: &[&str]| Service::start(&[&["--redis", &url], more].concat(), &[]);
    assert_eq!(with(&["--sentinel", "main", "--sentinel-password", "own"]).status(&token!()), 200);
    for (arguments, cause) in [
        (
            ["--sentinel", "main", "--sentinel-password", "wrong"],
            "refused the user or the password",
        ),
        (["--sentinel", "other", "--sentinel-password", "own"], "knows no primary"),
    ] {
        let service = with(&arguments);
        assert_eq!(service.status(&token!()), 503);
        service.await_log(cause);
    }
}

#[test]
fn one_single_server_does_not_stand_in_for_another() {
    let servers = [(); 2].map(|()| Setup::hs256().start());
    let service =
        Service::start(&["--redis", &servers[0].url(), "--redis", &servers[1].url()], &[]);
    assert_eq!(service.status(&token!()), 503);
    service.await_log("give --redis once");
}

#[test]
fn it_routes_every_subject_in_a_cluster() {
    let nodes = shards(node);
    let service = Service::on(&nodes[0].url());
    let subjects = json!(["alice", "bob", "carol", "a}b", "{}", "x{y}", "é\n", 42, 1.5, "", null]);
    for subject in subjects.as_array().unwrap() {
        assert_checks_and_revokes(&service, &token!("sub": subject, "sid": subject.to_string()));
    }
    assert_eq!(service.status("junk"), 401);
    assert_eq!(service.get("/readyz", &[]).status, 200);
    // The service's guess is now wrong, and the module corrects it.
    nodes.iter().for_each(|node| node.ok("CONFIG SET jwt.subject-claim user.id"));
    for subject in subjects.as_array().unwrap() {
        // The change was a loss, which earlier tokens do not outlive.
        assert_checks_and_revokes(&service, &token!("user": {"id": subject}, "iat": now() + 1));
    }
}

#[test]
fn a_reshard_and_a_failover_revive_nothing() {
    let mut nodes = shards(node);
    let replica = replica_of_first(&nodes);
    let service = Service::on(&nodes[0].url());
    let (dead, alive) = (token!(), token!());
    assert_checks_and_revokes(&service, &dead);
    for (from, to) in [(0, 1), (1, 0)] {
        std::thread::scope(|scope| {
            let moving = scope.spawn(|| reshard(&nodes[from], &nodes[to], 800));
            while !moving.is_finished() {
                assert!([401, 503].contains(&service.status(&dead)));
            }
        });
        assert_eq!([service.status(&dead), service.status(&alive)], [401, 200]);
    }
    eventually("the replica has it", || replica.keys() == nodes[0].keys());
    nodes[0].kill();
    eventually("the replica has taken over", || service.status(&alive) == 200);
    assert_eq!(service.status(&dead), 401);
}

#[test]
fn a_frozen_shard_holds_up_no_other() {
    let nodes = shards(|| node().line("cluster-require-full-coverage no"));
    let service = Service::on(&nodes[0].url());
    let both = || [token!(), token!("sub": "bob")].map(|token| service.status(&token));
    assert_eq!(both(), [200; 2]);
    signal(nodes[0].pid(), "STOP");
    assert_eq!(both(), [503, 200]);
    signal(nodes[0].pid(), "CONT");
    eventually("it is back", || both() == [200; 2]);
}

#[test]
fn it_logs_in_over_mutual_tls() {
    let request = "req -x509 -newkey rsa:2048 -nodes -keyout /dev/stdout -subj /CN=localhost";
    let extensions = "-addext subjectAltName=DNS:localhost -addext basicConstraints=CA:FALSE";
    let pem = String::from_utf8(openssl(&format!("{request} {extensions}"), "")).unwrap();
    let port = free_port();
    let mut setup = Setup::hs256().file("pem", &pem).line(&format!("tls-port {port}"));
    for setting in ["tls-cert-file", "tls-key-file", "tls-ca-cert-file"] {
        setup = setup.line(&format!("{setting} pem"));
    }
    let server = setup.line("user serve on >hunter/2 +select +jwt.check +jwt.revoke").start();
    let with = |password: &str, files: &str| {
        let arguments = format!("--redis rediss://serve:{password}@localhost:{port}/3 {files}");
        Service::start(&Vec::from_iter(arguments.split(' ')), &[("pem", &pem)])
    };
    let all_files = "--cacert pem --cert pem --key pem";
    assert_checks_and_revokes(&with("hunter%2F2", all_files), &token!());
    assert_has!(server.info("db3"), "expires=1");
    for (password, files) in [
        ("hunter3", all_files),
        ("hunter%2F2", "--cacert pem"),
        ("hunter%2F2", "--cert pem --key pem"),
    ] {
        let service = with(password, files);
        assert_eq!(service.status(&token!()), 503);
        service.await_log("unavailable");
        assert!(!(service.log() + &service.get("/metrics", &[]).body).contains("hunter"));
    }
}

#[test]
fn the_manuals_user_may_do_all_that_the_service_does() {
    let mut manual = include_str!("../../../docs/gateways.md").lines();
    let user = manual.find(|line| line.starts_with("user serve ")).unwrap();
    let with_user = |setup: Setup| setup.line(user).line("jwt.logout-audience web");
    let (single, nodes) = (with_user(Setup::hs256().tcp()).start(), shards(|| with_user(node())));
    for (servers, database) in [(std::slice::from_ref(&single), 3), (&nodes[..], 0)] {
        let url = format!("redis://serve:serve-password@{}/{database}", address(&servers[0]));
        let service =
            Service::configured(&url, "policy.default.resource = 'https://api.example.com'");
        let holder = Signer::new("ES256");
        let bound = token!("sub": "bob", "cnf": {"jkt": holder.thumbprint()});
        let proven = [
            format!("Authorization: DPoP {bound}"),
            format!("DPoP: {}", holder.proof(&bound, json!({}))),
            "X-Forwarded-Method: GET\r\nX-Forwarded-Uri: /orders".into(),
        ];
        assert_checks_and_revokes(&service, &token!("sid": "laptop"));
        let form = format!("logout_token={}", token(logout_claims("sso")));
        assert_eq!(service.post("/logout", &[], &form).status, 200);
        assert_eq!(service.status(&token!("sid": "phone")), 401);
        assert_eq!(service.get("/check/default", &proven.each_ref().map(|it| &**it)).status, 200);
        assert_eq!(service.get("/readyz", &[]).status, 200);
        assert_eq!(service.get("/metrics", &[]).body.matches("_node_info{").count(), servers.len());
        servers.iter().for_each(|server| assert_eq!(server.ask("ACL LOG"), ""));
    }
}
