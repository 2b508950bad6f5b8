//! No revoked token is valid while slots move or a replica takes over.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::thread;

use testkit::*;

use super::{Routed, address, move_atomically, node, replica_of_first, shards};

#[test]
fn a_half_moved_slot_answers_tryagain_on_both_sides() {
    let [source, target, _other] = &shards(node);
    let token = format!("{{alice}}{}", token!("jti": "a"));
    assert_eq!(ask!(source, "JWT.REVOKE {token}"), "1");
    let [from, to] = [source, target].map(|node| node.ask("CLUSTER MYID"));
    target.ok(&format!("CLUSTER SETSLOT 749 IMPORTING {from}"));
    source.ok(&format!("CLUSTER SETSLOT 749 MIGRATING {to}"));
    let assert_undecided = || {
        for command in
            [format!("CHECK {token}"), format!("CONSUME {token}"), "BUMPVER alice".into()]
        {
            let asked = target.pipeline(["ASKING".into(), format!("JWT.{command}")]);
            assert_has!(asked[1], "TRYAGAIN");
            assert!(["ASK", "TRYAGAIN"].contains(&&*source.word(&format!("JWT.{command}"))));
        }
    };
    assert_undecided();
    source.ok(&format!("MIGRATE 127.0.0.1 {} jwt-blacklist:{{alice}}a 0 60000", target.port()));
    assert_undecided();
    for node in [target, source] {
        node.ok(&format!("CLUSTER SETSLOT 749 NODE {to}"));
    }
    assert_eq!([source.status(&token), target.status(&token)], ["MOVED", "revoked"]);
}

/// Runs `disturb` while another client keeps checking revoked tokens in the slots below 1000.
fn under_a_checker(nodes: &[Server], disturb: impl FnOnce()) {
    let mut client = Routed::to(nodes);
    let is_low = |n: &i32| nodes[0].number(&format!("CLUSTER KEYSLOT {n}")) < 1000;
    let revoke = |n: i32| {
        let (subject, token) = (n.to_string(), format!("{{{n}}}{}", token!("sub": n)));
        let command = if n % 2 == 0 { ["JWT.REVOKE", &token] } else { ["JWT.BAN", &subject] };
        assert_eq!(client.call(&command), "1");
        token
    };
    let tokens: Vec<_> = (0..3000).filter(is_low).map(revoke).collect();
    let (done, checks) = (AtomicBool::new(false), AtomicUsize::new(0));
    thread::scope(|scope| {
        let _stop = crate::SetOnDrop(&done);
        scope.spawn(|| {
            let direct: Vec<_> = nodes.iter().map(Server::connect).collect();
            for token in tokens.iter().cycle().take_while(|_| !done.load(Relaxed)) {
                assert_ne!(client.word(&["JWT.CHECK", token]), "valid");
                for node in &direct {
                    let asked = node.pipeline(["ASKING".into(), format!("JWT.CHECK {token}")]);
                    assert!(!asked[1].starts_with("valid"));
                }
                checks.fetch_add(1, Relaxed);
            }
        });
        eventually("the checker runs", || checks.load(Relaxed) > 0);
        disturb();
    });
    let mut client = Routed::to(nodes);
    for token in &tokens {
        assert_eq!(client.call(&["JWT.ISREVOKED", token]), "1");
    }
}

#[test]
fn no_revoked_token_is_valid_during_a_reshard() {
    let nodes = shards(node);
    under_a_checker(&nodes, || reshard(&nodes[0], &nodes[1], 1000));
    assert_eq!(nodes[0].keys().len(), 0);
}

#[test]
fn no_revoked_token_is_valid_during_an_atomic_migration() {
    let nodes = shards(node);
    if nodes[0].is_redis_before(8, 4) {
        return assert_has!(nodes[1].ask("CLUSTER MIGRATION IMPORT 0 999"), "unknown subcommand");
    }
    under_a_checker(&nodes, || move_atomically(&nodes, 0, 1));
}

#[test]
fn a_replica_refuses_until_it_has_taken_over() {
    let mut nodes = shards(node);
    let replica = replica_of_first(&nodes);
    let (revoked, good) = (format!("{{alice}}{}", token!()), format!("{{alice}}{}", token!()));
    assert_eq!(
        nodes[0].pipeline([format!("JWT.REVOKE {revoked}"), "WAIT 1 60000".into()]),
        ["1", "1"]
    );
    replica.ok("READONLY");
    eventually("the replica answers", || replica.status(&good) == "JWTUNAVAILABLE");

    nodes[0].kill();
    eventually("the failover", || {
        assert_ne!(replica.status(&revoked), "valid");
        replica.status(&good) == "valid"
    });
    let moved = format!("MOVED 749 {}", address(&replica));
    for node in &nodes[1..] {
        eventually("the others have heard", || node.check(&revoked) == moved);
    }
    assert_has!(Routed::to(&nodes[1..]).call(&["JWT.CHECK", &revoked]), "revoked");
}
