//! A subject's list and its audit records are in its slot, and go where the slot goes.

use testkit::cluster::owning_all_slots;
use testkit::*;

use super::warm_cache::move_key_by_key;
use super::{move_atomically, node, replica_of_first, shards};
use crate::audit::{audited, column, history, stream};
use crate::sessions::{assert_warm_tokens_see_the_list, cause, in_session, listed, log_in};

fn write_on(owner: &Server) {
    log_in(owner, &["old", "phone MAX 1"]);
    assert_eq!(owner.ask("JWT.ENDOTHERS alice phone"), "0");
}

#[track_caller]
fn assert_all_is_on(owner: &Server) {
    assert_eq!(listed(owner, "alice"), ["phone"]);
    let tokens = ["old", "phone", "unlisted"].map(|own| format!("{{alice}}{}", in_session(own)));
    assert_eq!(tokens.map(|token| cause(owner, &token)), ["replaced", "nil", "session"]);
    let mut records = stream(owner, &owner.ask("KEYS jwt-audit*"));
    assert_eq!(
        column(&records, "event"),
        ["start-session", "end-session", "start-session", "end-others"]
    );
    records.reverse();
    assert_eq!(history(owner, "alice"), records);
}

#[test]
fn subjects_of_one_slot_share_a_stream_in_that_slot() {
    let node = owning_all_slots(audited(node()));
    for subject in ["alice", "{alice}2", "bob", "{}odd}"] {
        assert_eq!(node.word(&format!("JWT.STARTSESSION {subject} phone")), "started");
        assert_eq!((listed(&node, subject).len(), history(&node, subject).len()), (1, 1));
    }
    for (subject, keys) in [("alice", 5), ("bob", 3), ("{}odd}", 3)] {
        let slot = ask!(node, "CLUSTER KEYSLOT {subject}");
        assert_eq!(node.number(&format!("CLUSTER COUNTKEYSINSLOT {slot}")), keys, "{subject}");
    }
    assert_eq!(node.ask("JWT.FORGET alice"), "1");
    assert_eq!(node.ask("KEYS jwt-[dh]*}alice"), "");
    node.ok("JWT.HEALTH");
}

#[test]
fn each_slots_stream_is_trimmed_without_a_write() {
    let node = owning_all_slots(audited(node()));
    node.pipeline(["JWT.BAN alice".into(), "JWT.BAN bob".into()]);
    let streams = node.ask("KEYS jwt-audit*");
    assert_eq!(streams.split(' ').count(), 2);
    node.ok("CONFIG SET jwt.audit-retention 1");
    for name in streams.split(' ') {
        eventually("the stream is empty", || ask!(node, "XLEN {name}") == "0");
    }
    assert_eq!(node.ask("KEYS jwt-history*"), "");
}

#[test]
fn a_cached_token_sees_each_change_to_the_list() {
    let node = owning_all_slots(node());
    assert_warm_tokens_see_the_list(&node, "{alice}", |command| _ = node.ask(command));
}

#[test]
fn a_half_moved_slot_refuses_every_command() {
    let [source, target, _other] = &shards(|| audited(node()));
    write_on(source);
    let [from, to] = [source, target].map(|node| node.ask("CLUSTER MYID"));
    target.ok(&format!("CLUSTER SETSLOT 749 IMPORTING {from}"));
    source.ok(&format!("CLUSTER SETSLOT 749 MIGRATING {to}"));
    for command in [
        "REVOKEALL {alice}",
        "STARTSESSION alice old",
        "SESSIONS alice",
        "ENDOTHERS alice old",
        "HISTORY alice",
        "FORGET alice",
    ] {
        assert_has!(target.pipeline(["ASKING".into(), format!("JWT.{command}")])[1], "TRYAGAIN");
        assert!(["ASK", "TRYAGAIN"].contains(&&*source.word(&format!("JWT.{command}"))));
    }
    assert_eq!(target.keys().len(), 0);
}

#[test]
fn a_reshard_loses_no_session_and_no_record() {
    let nodes = shards(|| audited(node()));
    write_on(&nodes[0]);
    move_key_by_key(&nodes, 0, 1);
    assert_all_is_on(&nodes[1]);
    if !nodes[0].is_redis_before(8, 4) {
        move_key_by_key(&nodes, 1, 0);
        move_atomically(&nodes, 0, 2);
        assert_all_is_on(&nodes[2]);
    }
}

#[test]
fn a_failover_loses_no_session_and_no_record() {
    let mut nodes = shards(|| audited(node()));
    let replica = replica_of_first(&nodes);
    write_on(&nodes[0]);
    assert_eq!(nodes[0].ask("WAIT 1 60000"), "1");
    nodes[0].kill();
    eventually("the failover", || replica.ask("JWT.GETVER alice") == "0");
    assert_all_is_on(&replica);
}
