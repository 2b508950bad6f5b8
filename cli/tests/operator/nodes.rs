//! `status` and `reload`.

use testkit::cluster::{node, replica_of_first};
use testkit::*;

use super::{Outcome, run, start};

/// The object on this node.
fn row(outcome: &Outcome, node: &Server) -> serde_json::Value {
    outcome.objects().into_iter().find(|row| row["node"] == address(node)).unwrap()
}

#[test]
fn status_names_the_node_that_differs_or_is_unhealthy() {
    let nodes = shards(node);
    let mut replica = replica_of_first(&nodes);
    let outcome = run(&nodes[1], "status --json").succeeded();
    assert_eq!(outcome.column("health"), json!(["ok", "ok", "ok", "standby"]));
    assert_eq!(row(&outcome, &replica)["keys_fingerprint"], replica.info("jwt_keys_fingerprint"));
    assert_has!(
        run(&replica, "status").succeeded().out,
        address(&replica),
        env!("CARGO_PKG_VERSION")
    );

    replica.ok("CONFIG SET jwt.leeway 5");
    assert_has!(
        run(&nodes[1], "status").succeeded().errors,
        address(&replica),
        "its settings: leeway ("
    );
    replica.kill();
    assert_eq!(row(&run(&nodes[1], "status --json").succeeded(), &replica)["health"], "failed");

    nodes[0].ok("CONFIG SET jwt.leeway 5");
    nodes[2].ok("CONFIG SET maxmemory 1gb maxmemory-policy allkeys-lru");
    let outcome = run(&nodes[1], "status --json").failed();
    assert_eq!(
        nodes.each_ref().map(|node| row(&outcome, node)["differs"].take()),
        [json!(["settings"]), json!([]), json!([])]
    );
    assert_has!(outcome.errors, format!("{}: differs", address(&nodes[0])));
    assert_has!(outcome.errors, format!("{}: JWTUNAVAILABLE maxmemory-policy", address(&nodes[2])));
}

#[test]
fn a_replica_that_serves_checks_counts() {
    let [primary, replica] = replicated(Setup::hs256);
    assert_eq!(
        run(&primary, "status --json").succeeded().column("role"),
        json!(["primary", "replica"])
    );
    replica.write("other", SECRET.to_uppercase());
    replica.ok("CONFIG SET jwt.secret-file other");
    assert_has!(run(&primary, "status").failed().errors, address(&replica), "its keys");
}

#[test]
fn status_tells_of_a_replica_that_is_not_in_sync() {
    let [primary, replica] = replicated(Setup::hs256);
    signal(replica.pid(), "STOP");
    let told = format!("its replica {} is not in sync", address(&replica));
    eventually("it is late", || run(&primary, "status").failed().errors.contains(&told));
}

#[test]
fn status_says_when_the_module_is_missing() {
    assert_has!(run(&Setup::without_module().start(), "status").failed().errors, "is not loaded");
}

#[test]
fn reload_reaches_every_node_past_one_that_fails() {
    let nodes = shards(node);
    let replica = replica_of_first(&nodes);
    let all = [&nodes[0], &nodes[1], &nodes[2], &replica];
    let old = replica.info("jwt_keys_fingerprint");
    all.iter().for_each(|node| node.replace("secret", SECRET.to_uppercase()));
    nodes[1].replace("secret", "");
    let outcome = run(&nodes[0], "reload --json").failed();
    assert_has!(outcome.errors, address(&nodes[1]), "secret");
    assert_eq!(all.map(|node| row(&outcome, node)["reloaded"].take()), [true, false, true, true]);
    assert_eq!(all.map(|node| node.info("jwt_keys_fingerprint") != old), [true, false, true, true]);
    assert_has!(run(&nodes[0], "status").failed().errors, "its keys", "last reload failed");

    nodes[1].replace("secret", SECRET.to_uppercase());
    run(&nodes[0], "reload").succeeded();
    assert_eq!(run(&nodes[0], "status").succeeded().errors, "");
}

#[test]
fn they_go_through_a_sentinel() {
    let [primary, replica] = replicated(Setup::hs256);
    let sentinel = sentinel_of(&primary);
    let through = |command| {
        Outcome::of(start(&sentinel.url(), &format!("{command} --sentinel main"), b"")).succeeded()
    };
    for command in ["status --json", "reload --json"] {
        assert_eq!(through(command).column("node"), json!([address(&primary), address(&replica)]));
    }
    through("revoke-all --yes");
    replica.await_status(&token!(), "revoked");
}

#[test]
fn status_fails_on_a_replica_that_is_cut_off() {
    let [mut primary, replica] = replicated(Setup::hs256);
    primary.kill();
    replica.await_info("master_link_status", "down");
    let outcome = run(&replica, "status --json").failed();
    assert_has!(outcome.errors, "cut off");
    assert_eq!(outcome.column("role"), json!(["replica"]));
}

#[test]
fn slots_without_a_primary_fail_status_and_bans() {
    let lone = node().line("cluster-require-full-coverage no").start();
    lone.ok("CLUSTER ADDSLOTSRANGE 0 16000");
    eventually("the cluster is up", || lone.ask("CLUSTER INFO").contains("cluster_state:ok"));
    assert_has!(run(&lone, "status").failed().errors, "383 slots have no primary");
    assert_has!(run(&lone, "bans").failed().errors, "16001 of 16384");
}

#[test]
fn reload_succeeds_only_once_a_withdrawn_key_is_gone() {
    let [old, new] = ["old", "new"].map(|kid| Signer::new("ES256").kid(kid));
    let issuer = Issuer::http(Answer::keys(&[&old]));
    let server = Setup::without_keys().line(&format!("jwt.jwks-url {}", issuer.url())).start();
    let token = old.token(json!({}));
    server.await_status(&token, "valid");
    issuer.answer(Answer::keys(&[&new]));
    run(&server, "reload").succeeded();
    assert_eq!(server.status(&token), "unknown-key");

    issuer.answer(Answer::Status(500));
    assert_has!(run(&server, "reload").failed().errors, "realm default failed", "500");
    assert_has!(run(&server, "status").succeeded().errors, "realm default failed");
}
