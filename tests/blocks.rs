//! `JWT.BLOCK`, `JWT.UNBLOCK` and `JWT.BLOCKS`.

use testkit::*;

use crate::logout::logout_claims;
use testkit::cluster::{node, owning_all_slots};

fn verdict(server: &Client, token: &str) -> String {
    let reply = server.value(&format!("JWT.CHECK {token} WITHCAUSE")).into_sequence().unwrap();
    format!("{} {}", shown(&reply[0]), shown(&reply[2]))
}

/// Made after a block, and checked only then, so that it shows no lead before.
fn later(tenant: &str) -> String {
    token!("tenant": tenant, "iat": now() + 5)
}

#[test]
fn a_block_refuses_old_and_new_tokens_and_the_old_ones_stay_dead() {
    let (server, old) = (Setup::hs256().start(), token!("tenant": ["acme", "zeta"]));
    assert_eq!(verdict(&server, &old), "valid nil");
    assert_eq!([(); 2].map(|()| server.ask("JWT.BLOCK * CLAIM tenant acme")), ["1", "0"]);
    let new = later("acme");
    assert_eq!([&old, &new].map(|token| verdict(&server, token)), ["revoked blocked"; 2]);
    assert_eq!(server.word(&format!("JWT.CONSUME {new}")), "revoked");
    assert_has!(ask!(server, "JWT.EXPLAIN {new}"), "block revoked: the token's \"tenant\" is");
    assert_eq!(verdict(&server, &token!("tenant": "zeta")), "valid nil");

    assert_eq!([(); 2].map(|()| server.ask("JWT.UNBLOCK * CLAIM tenant acme")), ["1", "0"]);
    assert_eq!([&old, &new].map(|token| verdict(&server, token)), ["revoked cutoff", "valid nil"]);
    assert_eq!(server.ask("JWT.BLOCKS *"), "");
}

#[test]
fn a_block_runs_out_and_nothing_but_unblock_shortens_it() {
    let server = Setup::hs256().start();
    for write in ["CLAIM tenant acme", "CLAIM tenant acme EX 1", "CLAIM tenant zeta EX 1"] {
        server.number(&format!("JWT.BLOCK * {write}"));
    }
    server.number("JWT.REVOKEALL * CLAIM tenant acme");
    server.await_status(&later("zeta"), "valid");
    assert_eq!(verdict(&server, &later("acme")), "revoked blocked");
    assert_eq!(server.ask("JWT.UNBLOCK * CLAIM tenant zeta"), "0");
}

#[test]
fn blocks_are_listed_announced_and_recorded() {
    let server = Setup::hs256().line("jwt.audit-retention 600").start();
    let (events, start) = (server.subscribe(), now_millis());
    assert_eq!(server.ask(r#"JWT.BLOCK * CLAIM a="b c=d EX 600 BY desk REASON unpaid"#), "1");
    assert_eq!(server.ask("JWT.BLOCK * CLAIM tenant acme REALM *"), "1");
    let blocks = server.value("JWT.BLOCKS *").into_sequence().unwrap();
    let field = |index: usize, name: &str| shown(&pairs(&blocks[index])[name]);
    assert_eq!(["realm", "claim", "until"].map(|name| field(0, name)), ["*", "tenant", "nil"]);
    assert_eq!(["realm", "claim", "value"].map(|name| field(1, name)), ["default", "a=\"b", "c=d"]);
    let [since, until] = ["since", "until"].map(|name| field(1, name).parse::<i64>().unwrap());
    assert!(since >= start && until == since + 600_000);

    let event = events.event();
    assert_eq!([&event["event"], &event["value"], &event["by"]], ["block", "c=d", "desk"]);
    assert_eq!(
        (event["until"].as_i64(), events.event()["realm"].as_str()),
        (Some(until), Some("*"))
    );
    assert_eq!(server.ask("JWT.UNBLOCK * CLAIM tenant acme REALM *"), "1");
    assert_eq!(events.event()["event"], "unblock");
    assert_eq!(server.ask("XLEN jwt-audit"), "3");
    assert_has!(server.ask("JWT.BLOCK *"), "ERR", "either CLAIM");
}

#[test]
fn a_blocked_key_is_refused_under_any_kid_and_authorises_no_write() {
    for alg in ["RS256", "ES256", "EdDSA"] {
        let [leaked, other] = ["leaked,1", "other"].map(|kid| Signer::new(alg).kid(kid));
        let renamed = Signer::with_pem(alg, leaked.private_pem.as_bytes()).kid("renamed");
        let unnamed = Signer::with_pem(alg, leaked.private_pem.as_bytes());
        let setup = Setup::without_keys().file("keys", Signer::jwks(&[&leaked, &renamed, &other]));
        let server = setup.line("jwt.key-file keys\njwt.logout-audience client").start();
        let (token, thumbprint) = (leaked.token(json!({})), leaked.thumbprint());
        assert_has!(
            ask!(server, "JWT.EXPLAIN {token}"),
            format!("kid leaked,1 thumbprint {thumbprint}")
        );
        let shown = format!("realm=default,kid=leaked%2C1,thumbprint={thumbprint}");
        assert_eq!(server.info("jwt_key_0"), shown);

        assert_has!(server.ask("JWT.BLOCK * KEY laeked"), "JWTNOEFFECT", "FORCE");
        assert_eq!(server.ask("JWT.BLOCK * KEY leaked,1"), "1");
        assert_eq!(ask!(server, "JWT.BLOCK * KEY {thumbprint}"), "0");
        assert_has!(server.ask("JWT.BLOCKS *"), format!("key {thumbprint} kid leaked,1"));
        for signer in [&leaked, &renamed, &unnamed] {
            let forged = signer.token(json!({"iat": now() + 5, "sid": "phone"}));
            assert_eq!(verdict(&server, &forged), "revoked blocked");
            assert_has!(ask!(server, "JWT.REVOKE {forged} SESSION"), "JWTINVALID revoked");
        }
        let logout = leaked.sign(&logout_claims(json!({})));
        assert_has!(ask!(server, "JWT.LOGOUT {logout}"), "JWTINVALID revoked");
        assert_eq!(server.status(&other.token(json!({"sid": "phone"}))), "valid");

        assert_eq!(server.ask("JWT.UNBLOCK * KEY renamed"), "1");
        assert_eq!(verdict(&server, &token), "revoked cutoff");
    }
}

#[test]
fn a_key_can_be_blocked_before_it_is_loaded() {
    let (server, next) = (Setup::hs256().start(), Signer::new("ES256").kid("next"));
    assert_eq!(server.ask("JWT.BLOCK * KEY next FORCE"), "1");
    server.write("keys", next.key_file());
    server.ok("CONFIG SET jwt.key-file keys");
    let token = next.token(json!({"iat": now() + 5}));
    assert_eq!(verdict(&server, &token), "revoked blocked");
    assert_eq!(server.ask("JWT.UNBLOCK * KEY next"), "1");
    assert_eq!(verdict(&server, &token), "valid nil");
}

#[test]
fn a_block_and_its_lifting_survive_a_crash_under_snapshots() {
    let signer = Signer::new("ES256").kid("k");
    let setup = Setup::hs256().file("keys", signer.key_file());
    let mut server = setup.line("jwt.key-file keys\nsave 3600 1").start();
    assert_eq!(server.ask("JWT.BLOCK * CLAIM tenant lifted"), "1");
    server.ok("SAVE");
    for write in ["BLOCK * CLAIM tenant acme", "BLOCK * KEY k", "UNBLOCK * CLAIM tenant lifted"] {
        assert_eq!(ask!(server, "JWT.{write}"), "1");
    }
    for _ in 0..2 {
        server.kill();
        server.restart();
        let tokens = [later("acme"), signer.token(json!({"iat": now() + 5})), later("lifted")];
        let verdicts = tokens.map(|token| verdict(&server, &token));
        assert_eq!(verdicts, ["revoked blocked", "revoked blocked", "valid nil"]);
    }
}

#[test]
fn a_block_reaches_a_replicas_cached_token_and_works_over_maxmemory() {
    let (primary, token) = (Setup::hs256().tcp().start(), token!("tenant": "acme"));
    let replica = Setup::hs256().line(&format!("replicaof 127.0.0.1 {}", primary.port())).start();
    replica.await_status(&token, "valid");
    primary.ok("CONFIG SET maxmemory 1");
    eventually("it is confirmed", || primary.ask("JWT.BLOCK * CLAIM tenant acme").len() == 1);
    eventually("it has arrived", || verdict(&replica, &token) == "revoked blocked");
}

#[test]
fn in_a_cluster_a_block_is_for_one_slot() {
    let node = owning_all_slots(node());
    assert_has!(node.ask("JWT.BLOCK * CLAIM tenant acme"), "ERR", "{tag}");
    assert_eq!(node.ask("JWT.BLOCK {alice} CLAIM tenant acme"), "1");
    let of = |name: &str| format!("{{{name}}}{}", token!("sub": name, "tenant": "acme"));
    assert_eq!(["alice", "bob"].map(|name| node.status(&of(name))), ["revoked", "valid"]);
    assert_eq!(
        ["alice", "bob"].map(|tag| ask!(node, "JWT.BLOCKS {{{tag}}}").is_empty()),
        [false, true]
    );
}
