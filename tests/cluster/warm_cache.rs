//! In a cluster a cached token remembers that it was valid too. However one of its keys comes or
//! changes, the next check must see it.

use redis::Value;
use testkit::cluster::{fail_over_to, owning_all_slots};
use testkit::*;

use super::{await_owner, move_atomically, node, replica_of_first, shards};
use crate::filter::{ARRIVALS, ARRIVALS_FROM_DATABASE_1};

/// A token of the subject `{alice}<name>`, whose id and session are `name` too. The node has
/// cached it, and accepts it without a lookup.
#[track_caller]
fn warm(node: &Client, name: &str) -> String {
    let claims = token!("sub": format!("{{alice}}{name}"), "jti": name, "sid": name, "tv": 0);
    let token = format!("{{alice}}{claims}");
    assert_eq!(node.status(&token), "valid");
    let lookups = node.count("jwt_lookups");
    assert_eq!((node.status(&token), node.count("jwt_lookups")), ("valid".into(), lookups));
    token
}

fn entry(name: &str) -> String {
    format!("jwt-blacklist:{{alice}}{name}")
}

/// One warm token for each kind of key.
struct Victims([String; 3]);

impl Victims {
    fn warm_on(node: &Client) -> Self {
        Self(["id", "session", "subject"].map(|name| warm(node, name)))
    }

    fn end_on(&self, node: &Client) {
        for command in
            ["REVOKEID {alice}id id", "ENDSESSION {alice}session session", "BAN {alice}subject"]
        {
            assert_eq!(ask!(node, "JWT.{command}"), "1");
        }
    }

    /// Twice, since the first check renews what is remembered.
    #[track_caller]
    fn assert_ended_on(&self, node: &Client) {
        let hits = node.count("jwt_cache_hits");
        for _ in 0..2 {
            let statuses = self.0.each_ref().map(|token| node.status(token));
            assert_eq!(statuses, ["revoked", "revoked", "banned"]);
        }
        assert_eq!(node.count("jwt_cache_hits"), hits + 6);
    }
}

fn assert_arrivals_are_seen(node: &Server, arrivals: &[&str]) {
    for (n, arrival) in arrivals.iter().enumerate() {
        for prefix in ["jwt-blacklist", "jwt-session"] {
            let name = format!("{prefix}-{n}");
            let (token, key) = (warm(node, &name), format!("{prefix}:{{alice}}{name}"));
            let replies = node.pipeline(arrival.replace('#', &key).split(';').map(Into::into));
            assert_eq!(node.status(&token), "revoked", "{arrival}: {replies:?}");
        }
    }
}

#[test]
fn a_key_is_seen_whichever_command_creates_it() {
    let node = owning_all_slots(node());
    assert_arrivals_are_seen(&node, &ARRIVALS);
    let victims = Victims::warm_on(&node);
    victims.end_on(&node);
    victims.assert_ended_on(&node);

    let token = warm(&node, "restored");
    let Value::BulkString(dump) = node.value(&format!("DUMP {}", entry("id"))) else { panic!() };
    assert_eq!(node.call(&[&b"RESTORE"[..], entry("restored").as_bytes(), b"0", &dump]), "OK");
    assert_eq!(node.status(&token), "revoked");
}

#[test]
fn a_change_to_a_key_that_is_there_is_seen() {
    let node = owning_all_slots(node());
    let (token, record) = (warm(&node, "a"), "jwt-subject:{alice}{alice}a");
    for (command, expected) in [
        (format!("HSET {record} unrelated 1"), "valid"),
        (format!("HSET {record} version 1"), "stale-version"),
        (format!("HSET {record} version 0"), "valid"),
        ("JWT.BAN {alice}a".into(), "banned"),
        (format!("DEL {record}"), "valid"),
        ("JWT.BUMPVER {alice}a".into(), "stale-version"),
        ("FLUSHALL".into(), "revoked"),
        ("JWT.ADOPT {alice}".into(), "valid"),
        (format!("JWT.CONSUME {token}"), "revoked"),
        (format!("PEXPIREAT {} 1", entry("a")), "valid"),
        (format!("SET {} 1", entry("a")), "revoked"),
    ] {
        node.ask(&command);
        assert_eq!([node.status(&token), node.status(&token)], [expected; 2], "{command}");
    }
}

/// The lookup finds nothing, though the key is still in the server's table.
#[test]
fn a_key_that_expired_during_a_pause_is_seen_when_it_is_written_again() {
    let node = owning_all_slots(node());
    node.pipeline([format!("SET {} 1 PX 50", entry("a")), "CLIENT PAUSE 600000 WRITE".into()]);
    eventually("it expires", || ask!(node, "EXISTS {}", entry("a")) == "0");
    let token = warm(&node, "a");
    node.pipeline(["CLIENT UNPAUSE".into(), format!("SET {} 1", entry("a"))]);
    assert_eq!(node.status(&token), "revoked");
}

#[test]
fn the_keys_of_a_reload_are_seen() {
    let node = owning_all_slots(node());
    Victims::warm_on(&node).end_on(&node);
    node.ok("SAVE");
    for key in node.keys() {
        assert_eq!(ask!(node, "DEL {key}"), "1");
    }
    let victims = Victims::warm_on(&node);
    node.ok("DEBUG RELOAD NOSAVE NOFLUSH MERGE");
    victims.assert_ended_on(&node);
}

fn migrate_all_keys(source: &Server, target: &Server) {
    for key in source.keys() {
        source.ok(&format!("MIGRATE 127.0.0.1 {} {key} 0 60000", target.port()));
    }
}

#[test]
fn the_keys_that_migrate_from_another_cluster_are_seen() {
    let [source, target] = [(); 2].map(|()| owning_all_slots(node()));
    let victims = Victims::warm_on(&target);
    victims.end_on(&source);
    migrate_all_keys(&source, &target);
    victims.assert_ended_on(&target);
}

pub(super) fn move_key_by_key(nodes: &[Server], from: usize, to: usize) {
    let (source, target) = (&nodes[from], &nodes[to]);
    let [from, to] = [source, target].map(|node| node.ask("CLUSTER MYID"));
    target.ok(&format!("CLUSTER SETSLOT 749 IMPORTING {from}"));
    source.ok(&format!("CLUSTER SETSLOT 749 MIGRATING {to}"));
    migrate_all_keys(source, target);
    for node in [target, source] {
        node.ok(&format!("CLUSTER SETSLOT 749 NODE {to}"));
    }
    await_owner(nodes, target);
}

/// The first node gets no check while the slot is away, so only the keys' return can tell it.
fn assert_a_round_trip_is_seen(nodes: &[Server], move_slot: fn(&[Server], usize, usize)) {
    let victims = Victims::warm_on(&nodes[0]);
    // Its record does not come back, so no key of its own can tell.
    let versioned = format!("{{alice}}{}", token!("tv": 1));
    assert_eq!(nodes[0].ask("JWT.SETVER alice 1"), "1");
    assert_eq!(nodes[0].status(&versioned), "valid");
    move_slot(nodes, 0, 1);
    victims.end_on(&nodes[1]);
    assert_eq!(nodes[1].ask("DEL jwt-subject:{alice}alice"), "1");
    move_slot(nodes, 1, 0);
    victims.assert_ended_on(&nodes[0]);
    assert_eq!(nodes[0].status(&versioned), "stale-version");
}

#[test]
fn a_revocation_made_while_the_slot_was_away_is_seen() {
    assert_a_round_trip_is_seen(&shards(node), move_key_by_key);
}

#[test]
fn a_revocation_made_between_two_atomic_migrations_is_seen() {
    let nodes = shards(node);
    if nodes[0].is_redis_before(8, 4) {
        return assert_has!(nodes[1].ask("CLUSTER MIGRATION IMPORT 0 999"), "unknown subcommand");
    }
    assert_a_round_trip_is_seen(&nodes, move_atomically);
}

fn take_over(nodes: &[Server], replica: &Server, primary: &Server) {
    eventually("the replica is in step", || {
        replica.info("master_link_status") == "up" && primary.ask("WAIT 1 100") == "1"
    });
    fail_over_to(replica);
    primary.await_info("role", "slave");
    await_owner(nodes, replica);
}

#[test]
fn a_revocation_made_while_the_node_was_a_replica_is_seen() {
    let nodes = shards(node);
    let (first, second) = (&nodes[0], &replica_of_first(&nodes));
    let (victims, good) = (Victims::warm_on(first), warm(first, "good"));
    take_over(&nodes, second, first);
    first.ok("READONLY");
    first.await_info("master_link_status", "up");
    assert_eq!([first.status(&good), second.status(&good)], ["JWTUNAVAILABLE", "valid"]);
    victims.end_on(second);

    take_over(&nodes, first, second);
    victims.assert_ended_on(first);
    second.ok("READONLY");
    second.await_info("master_link_status", "up");
    assert_eq!([first.status(&good), second.status(&good)], ["valid", "JWTUNAVAILABLE"]);
}

#[test]
fn what_is_absent_from_one_database_is_not_taken_for_absent_from_another() {
    let plain = node().start();
    if plain.ask("CONFIG GET cluster-databases").is_empty() {
        return assert_has!(plain.ask("SELECT 1"), "not allowed in cluster mode");
    }
    let node = owning_all_slots(node().line("cluster-databases 2"));
    assert_arrivals_are_seen(&node, &ARRIVALS_FROM_DATABASE_1);
    let other = node.connect();
    other.ok("SELECT 1");
    for (name, revoking, spared) in [("zero", &*node, &other), ("one", &other, &*node)] {
        let token = warm(&node, name);
        assert_eq!(ask!(revoking, "JWT.REVOKE {token}"), "1");
        for _ in 0..2 {
            assert_eq!([spared.status(&token), revoking.status(&token)], ["valid", "revoked"]);
        }
    }
}
