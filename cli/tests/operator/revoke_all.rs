use std::io::{BufRead, BufReader};

use testkit::cluster::{node, replica_of_first};
use testkit::*;

use super::{Outcome, begin_move, run, run_with, start, status, with_shop};

/// How many slots of these nodes hold a cutoff on all realms.
fn covered_slots(nodes: &[Server]) -> usize {
    let names = nodes.iter().flat_map(|node| node.keys());
    names.filter(|name| name.starts_with("jwt-shared-cutoffs:")).count()
}

#[test]
fn it_asks_first() {
    let server = Setup::hs256().start();
    for answer in ["", "\n", "no\n", "yes please not\n"] {
        let errors = run_with(&server, "revoke-all", answer).failed().errors;
        assert_has!(errors, "every token issued up to now, in all realms", "nothing was revoked");
    }
    assert_eq!(server.status(&token!()), "valid");
    assert_has!(run_with(&server, "revoke-all", "Y\r\n").succeeded().out, "Ended every token");
    assert_eq!(server.status(&token!()), "revoked");
}

#[test]
fn it_ends_what_its_options_name_and_no_more() {
    let server = with_shop(Setup::hs256()).start();
    let subscriber = server.subscribe();
    let statuses = |claims: serde_json::Value| {
        let token = token(merged(claims, json!({"iss": "shop"})));
        ["default", "shop"].map(|realm| server.word(&format!("JWT.CHECK {token} REALM {realm}")))
    };
    run(&server, "revoke-all -y --claim org.id=a=b --realm shop --by eve --reason left")
        .succeeded();
    assert_eq!(statuses(json!({"org": {"id": "a=b"}})), ["valid", "revoked"]);
    assert_eq!(statuses(json!({"org": {"id": "a"}})), ["valid", "valid"]);
    let event = subscriber.event();
    assert_eq!([&event["by"], &event["reason"]], ["eve", "left"]);

    run(&server, "revoke-all --yes --before 10m").succeeded();
    assert_eq!(statuses(json!({"iat": now() - 700})), ["revoked"; 2]);
    assert_eq!(statuses(json!({"iat": now() - 500})), ["valid"; 2]);

    let cutoff =
        |options: &str| run(&server, &format!("revoke-all -y --json{options}")).column("cutoff");
    assert_eq!(cutoff(" --before 1700000000"), cutoff(" --before 1h"), "it never moves back");
    cutoff(" --before +50s");
    assert_eq!(statuses(json!({"iat": now() + 30})), ["revoked"; 2]);
}

#[test]
fn a_wrong_option_ends_nothing() {
    let nodes = shards(node);
    for (options, cause) in [
        ("--claim tenant", "such as tenant=acme"),
        ("--claim tenant=", "such as tenant=acme"),
        ("--claim tenant=acme\r", "without spaces"),
        ("--before 12", "such as 12h"),
        ("--before 2026-01-31", "with its zone"),
        ("--before +1h", "BEFORE"),
        ("--realm shop", "shop"),
    ] {
        assert_has!(run(&nodes[0], &format!("revoke-all --yes {options}")).failed().errors, cause);
    }
    assert!(nodes.iter().all(|node| node.keys().is_empty()));
}

#[test]
fn it_succeeds_during_a_reshard_and_can_be_repeated() {
    let nodes = shards(|| node().line("jwt.audit-retention 3600"));
    let command = format!("revoke-all --yes --before {}", now() - 1);
    std::thread::scope(|scope| {
        scope.spawn(|| reshard(&nodes[0], &nodes[1], 1500));
        eventually("slots move", || nodes[1].word("GET {3560}") == "nil");
        run(&nodes[2], &command).succeeded();
    });
    assert_eq!(covered_slots(&nodes), 16_384);
    for subject in 0..50 {
        assert_eq!(
            status(&nodes, &token!("sub": subject, "iat": now() - 600), "default"),
            "revoked"
        );
    }
    run(&nodes[2], &command).succeeded();
    assert_eq!(run(&nodes[2], "audit --json").column("event"), json!(["revoke-all"]));
}

#[test]
fn it_waits_for_a_slot_that_is_moving_and_says_so() {
    let nodes = shards(node);
    begin_move(&nodes);
    let mut child = start(&nodes[0].url(), "revoke-all --yes", b"");
    let mut progress = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
    let waiting = format!(" slots, waiting for {}", address(&nodes[0]));
    assert!(progress.any(|line| line.contains(&waiting)));

    let to = nodes[1].ask("CLUSTER MYID");
    [1, 0].iter().for_each(|&n| nodes[n].ok(&format!("CLUSTER SETSLOT 749 NODE {to}")));
    Outcome::of(child).succeeded();
    assert_eq!(status(&nodes, &token!("iat": now() - 600), "default"), "revoked");
}

#[test]
fn an_interrupted_one_says_so_and_leaves_no_record_and_fails_status() {
    let nodes = shards(|| node().line("jwt.audit-retention 3600"));
    begin_move(&nodes);
    let mut child = start(&nodes[0].url(), "revoke-all --yes", b"");
    let mut errors = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
    assert!(errors.any(|line| line.contains("waiting for")));
    signal(child.id(), "INT");
    assert!(errors.any(|line| line.contains("interrupted, so this is not complete")));
    Outcome::of(child).failed();
    nodes[..2].iter().for_each(|node| node.ok("CLUSTER SETSLOT 749 STABLE"));
    assert_eq!(run(&nodes[0], "audit").succeeded().out, "");
    assert_has!(run(&nodes[0], "status").failed().errors, "slots differ");

    run(&nodes[0], "revoke-all --yes").succeeded();
    run(&nodes[0], "status").succeeded();
}

#[test]
fn it_is_complete_although_a_primary_dies_with_its_replica_behind() {
    let mut nodes = shards(node);
    let replica = replica_of_first(&nodes);
    signal(replica.pid(), "STOP");
    // What the replica's socket holds would still reach it.
    nodes[0].number("CLIENT KILL TYPE replica");
    let child = start(&nodes[1].url(), "revoke-all --yes", b"");
    eventually("the primary has taken some", || covered_slots(&nodes[..1]) > 2000);
    nodes[0].kill();
    signal(replica.pid(), "CONT");
    Outcome::of(child).succeeded();
    assert_eq!(covered_slots(&nodes[1..]) + covered_slots(&[replica]), 16_384);
}

#[test]
fn it_outlasts_a_failover() {
    let mut nodes = shards(node);
    let replica = replica_of_first(&nodes);
    nodes[0].kill();
    run(&nodes[1], "revoke-all --yes").succeeded();
    assert_eq!(covered_slots(&nodes[1..]) + covered_slots(&[replica]), 16_384);
}

#[test]
fn a_frozen_shard_is_named_and_the_others_get_the_cutoff() {
    let nodes = shards(|| node().line("cluster-require-full-coverage no"));
    signal(nodes[0].pid(), "STOP");
    let outcome = run(&nodes[1], "revoke-all --yes").failed();
    assert_has!(outcome.errors, address(&nodes[0]), "of 16384 slots)", "run this again");
    assert_eq!(outcome.out, "");
    assert_eq!(covered_slots(&nodes[1..]), 16_384 - 5461);

    signal(nodes[0].pid(), "CONT");
    run(&nodes[1], "revoke-all --yes").succeeded();
    assert_eq!(covered_slots(&nodes), 16_384);
}
