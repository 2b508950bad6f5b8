//! A command that ends something replies once every replica has it.

use std::process::Stdio;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;
use std::time::Duration;

use testkit::cluster::{node, replica_of_first};
use testkit::*;

use crate::replication::{catch_up, follow, patient};

fn pair() -> (Server, Server) {
    let [primary, replica] = [(); 2].map(|()| patient().line("jwt.logout-audience client").start());
    follow(&replica, &primary);
    await_replicas(&primary, 1);
    (primary, replica)
}

fn endings() -> Vec<String> {
    let events = json!({"http://schemas.openid.net/event/backchannel-logout": {}});
    let (revoke, logout) = (
        format!("REVOKE {}", token!("sid": "phone")),
        format!("LOGOUT {}", token!("iss": "op", "aud": "client", "events": events)),
    );
    let others = ["REVOKEID a b", "ENDSESSION a b", "REVOKEALL * BEFORE 1000", "BUMPVER a"];
    let more = [
        "SETVER a 9",
        "BAN a",
        "ENDOTHERS a b",
        "FORGET a",
        "ADOPT *",
        "BLOCK * CLAIM sub a",
        "UNBLOCK * CLAIM sub a",
    ];
    [&*revoke, &logout]
        .iter()
        .chain(&others)
        .chain(&more)
        .map(|line| format!("JWT.{line}"))
        .collect()
}

/// Where the module cannot wait, the first write only finds out that the replica is late.
fn await_lateness(primary: &Server) {
    primary.ok("CONFIG SET jwt.replica-wait-ms 20");
    if !primary.waits_for_replicas() {
        eventually("it is late", || primary.word("JWT.BUMPVER {alice}probe") == "JWTUNCONFIRMED");
    }
}

#[test]
fn every_ending_waits_until_the_replica_has_it() {
    let (primary, replica) = pair();
    for command in endings().into_iter().filter(|_| primary.waits_for_replicas()) {
        let client = primary.connect();
        signal(replica.pid(), "STOP");
        // ADOPT has nothing to write, and must wait all the same.
        client.send(["INCR unrelated", &command, "PING"]);
        primary.await_info("blocked_clients", "1");
        signal(replica.pid(), "CONT");
        let replies = [(); 3].map(|()| shown(&client.receive()));
        assert!(
            replies[1].parse::<i64>().is_ok() && replies[2] == "PONG",
            "{command}: {replies:?}"
        );
        assert_eq!(replica.ask("DEBUG DIGEST"), primary.ask("DEBUG DIGEST"), "{command}");
    }
    assert_eq!(primary.count("jwt_unconfirmed"), 0);
}

#[test]
fn a_late_replica_makes_it_unconfirmed_though_in_force_until_it_catches_up() {
    let ((primary, replica), token) = (pair(), token!("sub": "bob"));
    signal(replica.pid(), "STOP");
    await_lateness(&primary);
    assert_has!(ask!(primary, "JWT.REVOKE {token}"), "JWTUNCONFIRMED", "send it again");
    assert_eq!(primary.status(&token), "revoked");

    // From now on it answers without waiting, also to a repeat that writes nothing.
    primary.ok("CONFIG SET jwt.replica-wait-ms 60000");
    let before = primary.count("jwt_unconfirmed");
    let commands = [endings(), vec![format!("JWT.REVOKE {token}")]].concat();
    for command in &commands {
        assert_eq!(primary.word(command), "JWTUNCONFIRMED", "{command}");
    }
    assert_eq!(primary.count("jwt_unconfirmed") - before, commands.len() as i64);

    signal(replica.pid(), "CONT");
    eventually("it is confirmed", || ask!(primary, "JWT.REVOKE {token}") == "0");
    assert_eq!(replica.status(&token), "revoked");
}

#[test]
fn replicas_that_show_one_address_each_count() {
    let primary = patient().start();
    let twins = [(); 2].map(|()| patient().line("replica-announce-port 6379").start());
    twins.iter().for_each(|twin| follow(twin, &primary));
    await_replicas(&primary, 2);
    signal(twins[0].pid(), "STOP");
    await_lateness(&primary);
    assert_eq!(primary.word("JWT.BAN bob"), "JWTUNCONFIRMED");
    catch_up(&twins[1], &primary);
    assert_eq!(ask!(primary, "WAIT 1 60000"), "1");
    assert_eq!(primary.word("JWT.BAN bob"), "JWTUNCONFIRMED");
}

#[test]
fn these_never_wait_and_are_never_unconfirmed() {
    let (primary, replica) = pair();
    signal(replica.pid(), "STOP");
    await_lateness(&primary);
    assert_eq!(primary.word("JWT.BAN bob"), "JWTUNCONFIRMED");
    assert_eq!(primary.word(&format!("JWT.CONSUME {}", token!())), "valid");
    assert_eq!(primary.word("JWT.STARTSESSION carol phone"), "started");
    assert_eq!(primary.ask("JWT.UNBAN bob"), "1");
    assert_eq!(primary.call(&["EVAL", "return redis.call('JWT.BUMPVER', 'dan')", "0"]), "1");
    assert_eq!(primary.pipeline(["MULTI", "JWT.BUMPVER dan", "EXEC"].map(Into::into))[2], "2");
    endings().iter().for_each(|command| _ = primary.number(&format!("{command} NOWAIT")));
    primary.ok("CONFIG SET jwt.replica-wait-ms 0");
    endings().iter().for_each(|command| _ = primary.number(command));
}

#[test]
fn the_slowest_of_two_replicas_counts() {
    let ((primary, _quick), slow) = (pair(), patient().start());
    follow(&slow, &primary);
    await_replicas(&primary, 2);
    signal(slow.pid(), "STOP");
    await_lateness(&primary);
    assert_eq!(primary.word("JWT.BAN bob"), "JWTUNCONFIRMED");
}

/// It forks for no snapshot until `freeze_in_snapshot`.
fn delaying_snapshots() -> Setup {
    patient().line("repl-diskless-sync-delay 600\nrdbcompression no")
}

fn freeze_in_snapshot(primary: &Server, receiver: u32) {
    // More than the sockets hold, so the snapshot cannot end.
    primary.ok("DEBUG POPULATE 300 filler 100000");
    signal(receiver, "STOP");
    primary.ok("CONFIG SET repl-diskless-sync-delay 0");
    primary.await_info("rdb_bgsave_in_progress", "1");
}

/// A primary and a replica that awaits its snapshot, for each way in which the server sends one.
fn pairs_before_a_snapshot() -> impl Iterator<Item = [Server; 2]> {
    let is_valkey = !patient().start().info("valkey_version").is_empty();
    let on_two_connections = is_valkey.then_some("dual-channel-replication-enabled yes");
    [""].into_iter().chain(on_two_connections).map(|line| {
        let [primary, replica] = [(); 2].map(|()| delaying_snapshots().line(line).start());
        replica.ok(&format!("REPLICAOF 127.0.0.1 {}", primary.port()));
        primary.await_log("Delay next BGSAVE");
        [primary, replica]
    })
}

/// It can be promoted with its snapshot alone, before it gets what was written meanwhile.
#[test]
fn a_new_replica_counts_from_the_moment_of_its_snapshot() {
    for [primary, replica] in pairs_before_a_snapshot() {
        let tokens = [token!(), token!()];
        let [before, during] = tokens.each_ref().map(|token| format!("JWT.REVOKE {token}"));
        assert_eq!(primary.ask(&before), "1");

        freeze_in_snapshot(&primary, replica.pid());
        await_lateness(&primary);
        assert_eq!(primary.word(&during), "JWTUNCONFIRMED");

        primary.ok("CONFIG SET jwt.replica-wait-ms 60000");
        signal(replica.pid(), "CONT");
        eventually("it is confirmed", || primary.ask(&during) == "0");
        assert_eq!(tokens.map(|token| replica.status(&token)), ["revoked"; 2]);
    }
}

/// Sentinel also promotes a replica that has only its old data.
#[test]
fn a_replica_that_leaves_before_its_snapshot_is_missed() {
    for [primary, replica] in pairs_before_a_snapshot() {
        // The module looks for new replicas once a millisecond at most.
        thread::sleep(Duration::from_millis(2));
        assert_eq!(primary.ask("JWT.BAN alice"), "1");
        replica.ok("REPLICAOF NO ONE");
        eventually("it is missed", || primary.word("JWT.BAN bob") == "JWTUNCONFIRMED");
    }
}

#[test]
fn a_backup_is_no_replica() {
    let primary = delaying_snapshots().start();
    let mut backup = cli();
    backup.args(["-u", &primary.url(), "--rdb", "backup"]).current_dir(primary.folder());
    let mut backup = backup.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    primary.await_log("Delay next BGSAVE");
    freeze_in_snapshot(&primary, backup.id());
    let during = primary.ask("JWT.BAN alice");
    signal(backup.id(), "CONT");
    assert!(backup.wait().unwrap().success());
    primary.await_info("connected_slaves", "0");
    assert_eq!([during, primary.ask("JWT.BAN bob")], ["1"; 2]);
}

#[test]
fn a_replica_that_has_left_is_missed_until_it_is_back_or_for_15_seconds() {
    let (primary, mut replica) = pair();
    replica.ok("CONFIG REWRITE");
    replica.kill();
    primary.await_info("connected_slaves", "0");
    assert_eq!(primary.word("JWT.BAN bob"), "JWTUNCONFIRMED");
    replica.restart();
    await_replicas(&primary, 1);
    primary.number("JWT.BAN bob");

    let before_leaving = now_millis();
    replica.ok("REPLICAOF NO ONE");
    primary.await_info("connected_slaves", "0");
    eventually("it is given up", || primary.ask("JWT.REVOKEID a b").parse::<i64>().is_ok());
    assert!(now_millis() - before_leaving >= 15_000);
}

#[test]
fn a_waiting_client_may_leave_and_may_lose_its_replica() {
    let (primary, mut replica) = pair();
    if !primary.waits_for_replicas() {
        return;
    }
    signal(replica.pid(), "STOP");
    let [leaving, staying] = [(); 2].map(|()| primary.connect());
    leaving.send(["JWT.BAN alice"]);
    staying.send(["JWT.BAN bob"]);
    primary.await_info("blocked_clients", "2");
    drop(leaving);
    primary.await_info("blocked_clients", "1");
    primary.ok("CLIENT PAUSE 60000 WRITE");
    replica.kill();
    assert_has!(shown(&staying.receive()), "JWTUNCONFIRMED");
    primary.ok("CLIENT UNPAUSE");
    assert_eq!(primary.status(&token!()), "banned");
}

#[test]
fn a_primary_that_is_demoted_acknowledges_nothing_that_still_waited() {
    let ((primary, replica), successor) = (pair(), patient().start());
    if !primary.waits_for_replicas() {
        return;
    }
    signal(replica.pid(), "STOP");
    let client = primary.connect();
    let reply = thread::scope(|scope| {
        let waiting = scope.spawn(|| client.try_call(&["JWT.BAN", "alice"]));
        primary.await_info("blocked_clients", "1");
        primary.ok(&format!("REPLICAOF 127.0.0.1 {}", successor.port()));
        waiting.join().unwrap()
    });
    assert!(!matches!(reply, Ok(redis::Value::Int(_))), "{reply:?}");
}

/// Valkey 9.0 and 9.1 would leave it unanswered if the module blocked this client.
#[test]
fn a_long_pipeline_is_answered_in_order() {
    let (primary, replica) = pair();
    let padding = "x".repeat(200);
    let commands = (0..300).map(|_| format!("JWT.BUMPVER alice REASON {padding}"));
    let expected: Vec<_> = (1..=300).map(|version| version.to_string()).collect();
    assert_eq!(primary.pipeline(commands), expected);
    catch_up(&replica, &primary);
    assert_eq!(replica.ask("JWT.GETVER alice"), "300");
}

#[test]
fn asking_the_replicas_leaves_nothing_in_an_aof() {
    let [primary, replica] = [(); 2].map(|()| patient().line("appendonly yes").start());
    follow(&replica, &primary);
    await_replicas(&primary, 1);
    replica.await_info("aof_rewrite_in_progress", "0");
    primary.number("JWT.BAN alice");
    catch_up(&replica, &primary);
    for server in [&primary, &replica] {
        assert!(!crate::persistence::aof(server).contains("GETACK"));
    }
}

#[test]
fn a_clusters_primary_waits_too() {
    let nodes = shards(node);
    let (primary, replica) = (&nodes[0], replica_of_first(&nodes));
    await_replicas(primary, 1);
    assert_eq!(primary.ask("JWT.BUMPVER alice"), "1");
    signal(replica.pid(), "STOP");
    await_lateness(primary);
    assert_eq!(primary.word("JWT.BUMPVER alice"), "JWTUNCONFIRMED");
    assert_eq!(nodes[1].ask("JWT.BUMPVER bob"), "1");
    signal(replica.pid(), "CONT");
    eventually("it is confirmed", || primary.ask("JWT.SETVER alice 1") == "2");
}

/// Sentinel promotes the replica first, and tells the old primary seconds later.
#[test]
fn a_planned_sentinel_failover_loses_nothing_that_was_acknowledged() {
    let (primary, mut replica) = pair();
    let sentinel = sentinel_of(&primary);
    let (is_over, must_wait_itself) = (AtomicBool::new(false), !primary.waits_for_replicas());
    let revoke = |client: &Client| {
        thread::sleep(Duration::from_millis(10));
        let (token, is_one) = (token!(), |reply| shown(&reply) == "1");
        let is_acknowledged = client.try_call(&["JWT.REVOKE", &token]).is_ok_and(is_one)
            && (!must_wait_itself || client.try_call(&["WAIT", "1", "250"]).is_ok_and(is_one));
        (token, is_acknowledged)
    };
    let sent: Vec<_> = thread::scope(|scope| {
        let (stop, client) = (crate::SetOnDrop(&is_over), primary.connect());
        let is_over = &is_over;
        let writer = scope.spawn(move || {
            let during = std::iter::from_fn(|| (!is_over.load(Relaxed)).then(|| revoke(&client)));
            during.chain(std::iter::once_with(|| revoke(&client))).collect()
        });
        eventually("the first revocations", || primary.count("jwt_entries") > 3);
        begin_failover(&sentinel);
        await_promotion(&sentinel, &mut replica);
        drop(stop);
        writer.join().unwrap()
    });
    assert!(sent.iter().any(|(_, is_acknowledged)| !is_acknowledged));
    for (token, _) in sent.iter().filter(|(_, is_acknowledged)| *is_acknowledged) {
        assert_eq!(replica.status(token), "revoked");
    }
    assert_eq!(replica.status(&token!()), "valid");
}
