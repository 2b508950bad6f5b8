//! `JWT.HEALTH`.

use testkit::*;

use crate::key_urls::signer;

#[test]
fn it_names_the_cause_and_the_cure() {
    let server = Setup::without_keys().file("secret", SECRET).start();
    assert_has!(server.ask("JWT.HEALTH"), "JWTUNAVAILABLE", "no keys", "jwt.secret-file");
    server.ok("CONFIG SET jwt.secret-file secret");
    server.ok("JWT.HEALTH");
    server.ok("CONFIG SET maxmemory 1gb maxmemory-policy volatile-lru");
    for command in ["JWT.HEALTH", "JWT.HEALTH REALM default"] {
        assert_has!(server.ask(command), "JWTUNAVAILABLE", "volatile-lru", "noeviction");
    }
    server.ok("CONFIG SET jwt.allow-eviction yes");
    assert_eq!(server.call(&["EVAL", "return redis.call('JWT.HEALTH')", "0"]), "OK");
    assert_has!(server.ask("JWT.HEALTH REALM shop"), "ERR", "shop");
}

#[test]
fn every_realm_counts_but_an_unused_default() {
    let issuer = Issuer::http(Answer::Status(503));
    let realms = json!({"shop": {"jwks-url": issuer.url()}, "staff": {"secret-file": "secret"}});
    let setup = Setup::without_keys().file("secret", SECRET).file("realms", realms.to_string());
    let server = setup.line("jwt.realms-file realms").start();
    for command in ["JWT.HEALTH", "JWT.HEALTH REALM shop"] {
        assert_has!(server.ask(command), "JWTUNAVAILABLE", "shop", "jwks-url");
    }
    server.ok("JWT.HEALTH REALM staff");
    issuer.answer(Answer::keys(&[&signer("a")]));
    eventually("the keys arrive", || server.ask("JWT.HEALTH") == "OK");
    assert_eq!(server.word("JWT.HEALTH REALM default"), "JWTUNAVAILABLE");
}

#[test]
fn for_any_realm_one_that_a_token_can_pick_is_enough() {
    let silent = Issuer::http(Answer::Status(503));
    let realms = json!({"shop": {"jwks-url": silent.url(), "issuer": ["shop"]}});
    let server =
        Setup::hs256().file("realms", realms.to_string()).line("jwt.realms-file realms").start();
    assert_has!(server.ask("JWT.HEALTH REALM *"), "JWTUNAVAILABLE", "shop");
    server.ok("CONFIG SET jwt.issuer sso");
    server.ok("JWT.HEALTH REALM *");
    assert_eq!(server.word("JWT.HEALTH"), "JWTUNAVAILABLE");
}

#[test]
fn a_single_servers_replica_is_healthy() {
    let primary = Setup::hs256().tcp().start();
    let replica = Setup::hs256().line(&format!("replicaof 127.0.0.1 {}", primary.port())).start();
    replica.await_info("master_link_status", "up");
    replica.ok("JWT.HEALTH");
}

#[test]
fn entries_imported_into_a_cluster_are_reported_until_they_are_gone() {
    let single = Setup::hs256().tcp().line("jwt.logout-audience client").start();
    for n in 0..10 {
        let logout = crate::logout::logout_token(json!({"sub": n, "sid": n}));
        single.pipeline([
            format!("JWT.REVOKEID {n} {n}"),
            format!("JWT.BAN {n}"),
            format!("JWT.LOGOUT {logout}"),
            format!("SET unrelated:{n} 1"),
        ]);
    }
    let mut nodes = shards(|| Setup::hs256().cluster_node());
    nodes.iter().for_each(|node| node.ok("JWT.HEALTH"));
    administer(&format!("import {} --cluster-from {}", address(&nodes[0]), address(&single)));
    for node in &nodes {
        assert_has!(node.ask("JWT.HEALTH"), "JWTUNAVAILABLE", "hash tag");
        node.await_log("hash tag");
    }
    let [first, second, third] = &mut nodes;
    for name in first.keys().iter().filter(|name| name.starts_with("jwt-")) {
        assert_eq!(ask!(first, "UNLINK {name}"), "1");
    }
    first.ok("JWT.HEALTH");
    assert_eq!(first.log().matches("hash tag").count(), 1);
    second.ok("FLUSHALL");
    second.ok("JWT.HEALTH");
    third.ok("SAVE");
    third.restart();
    assert_has!(third.ask("JWT.HEALTH"), "JWTUNAVAILABLE", "hash tag");
}
