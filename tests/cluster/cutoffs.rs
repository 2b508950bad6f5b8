//! A cutoff is stored in every slot, and moves and fails over with it.

use testkit::cluster::owning_all_slots;
use testkit::*;

use super::warm_cache::move_key_by_key;
use super::{Routed, move_atomically, node, replica_of_first, shards};
use crate::audit::{audited, column, stream};
use crate::cutoffs::assert_warm_tokens_see_each_change;

fn of(subject: &str) -> String {
    format!("{{{subject}}}{}", token!("sub": subject, "tenant": "acme", "iat": now() - 600))
}

/// For each slot, the smallest number that hashes to it.
fn tags() -> Vec<u32> {
    let mut tags = vec![0; 16384];
    for tag in (0..120_000u32).rev() {
        let checksum = crc16::State::<crc16::XMODEM>::calculate(tag.to_string().as_bytes());
        tags[usize::from(checksum) % 16384] = tag;
    }
    tags
}

#[test]
fn a_command_takes_a_tag_and_covers_that_slot() {
    let node = owning_all_slots(node());
    for target in ["*", "alice", "{}", "{alice}x", "{a}{b}"] {
        assert_has!(ask!(node, "JWT.REVOKEALL {target}"), "ERR", "{tag}", "JWT.BUMPVER");
    }
    assert_eq!(node.ask("DBSIZE"), "0");
    let neighbour = tags()[749].to_string();
    node.number(&format!("JWT.REVOKEALL {{{neighbour}}}"));
    let statuses = ["alice", &neighbour, "bob"].map(|subject| node.status(&of(subject)));
    assert_eq!(statuses, ["revoked", "revoked", "valid"]);
    assert_eq!(node.keys(), [format!("jwt-cutoffs:{{{neighbour}}}")]);
}

#[test]
fn sent_to_all_slots_it_ends_every_token_and_is_recorded_once() {
    let (nodes, tags, before) = (shards(|| audited(node())), tags(), now());
    let mut answered = 0;
    for node in &nodes {
        let commands = tags.iter().map(|tag| format!("JWT.REVOKEALL {{{tag}}} BEFORE {before}"));
        answered += node.pipeline(commands).iter().filter(|own| own.parse() == Ok(before)).count();
    }
    assert_eq!(answered, 16384);
    let mut client = Routed::to(&nodes);
    for n in 0..100 {
        let without_subject = format!("{{{n}}}{}", token!("sub": null, "jti": n, "iat": before));
        let with_subject =
            format!("{{user{n}}}{}", token!("sub": format!("user{n}"), "iat": before));
        for token in [with_subject, without_subject] {
            assert_eq!(client.word(&["JWT.CHECK", &token]), "revoked");
        }
    }
    let trail = format!("jwt-audit:{{{}}}", tags[0]);
    assert_eq!(nodes.each_ref().map(|node| node.ask("KEYS jwt-audit*")), [&trail, "", ""]);
    assert_eq!(column(&stream(&nodes[0], &trail), "cutoff"), [before]);
}

#[test]
fn a_cached_token_sees_each_new_cutoff() {
    let node = owning_all_slots(node());
    assert_warm_tokens_see_each_change(&node, "{alice}", |command| _ = node.number(command));
}

/// The first node remembers the token's cutoffs, and gets no check while the slot is away.
fn assert_cutoffs_travel(nodes: &[Server], move_slot: fn(&[Server], usize, usize)) {
    let (ended_here, ended_there) = (of("alice"), format!("{{alice}}{}", token!("azp": "app")));
    let statuses = |node: &Server| [node.status(&ended_here), node.status(&ended_there)];
    nodes[0].number("JWT.REVOKEALL {alice} CLAIM tenant acme");
    assert_eq!(statuses(&nodes[0]), ["revoked", "valid"]);
    move_slot(nodes, 0, 1);
    assert_eq!(statuses(&nodes[1]), ["revoked", "valid"]);
    nodes[1].number("JWT.REVOKEALL {alice} CLAIM azp app");
    move_slot(nodes, 1, 0);
    assert_eq!(statuses(&nodes[0]), ["revoked"; 2]);
}

#[test]
fn cutoffs_move_with_their_slot_key_by_key() {
    assert_cutoffs_travel(&shards(node), move_key_by_key);
}

#[test]
fn cutoffs_move_with_their_slot_atomically() {
    let nodes = shards(node);
    if nodes[0].is_redis_before(8, 4) {
        return assert_has!(nodes[1].ask("CLUSTER MIGRATION IMPORT 0 999"), "unknown subcommand");
    }
    assert_cutoffs_travel(&nodes, move_atomically);
}

#[test]
fn a_cutoff_fails_over_with_its_slot() {
    let mut nodes = shards(node);
    let (replica, token) = (replica_of_first(&nodes), of("alice"));
    let commands = ["JWT.REVOKEALL {alice} CLAIM tenant acme REALM *", "WAIT 1 60000"];
    assert_eq!(nodes[0].pipeline(commands.map(Into::into))[1], "1");
    nodes[0].kill();
    eventually("the failover", || {
        let status = replica.status(&token);
        assert_ne!(status, "valid");
        status == "revoked"
    });
    assert_eq!(replica.status(&format!("{{alice}}{}", token!())), "valid");
}
