//! A ban covers later tokens too, so it has to outlive a crash itself.

use testkit::*;

use super::*;
use crate::replication::{catch_up, follow};

fn status_of_new_token(server: &Client, subject: &str) -> String {
    server.status(&token!("sub": subject, "iat": now() + 2))
}

#[test]
fn a_ban_survives_any_number_of_crashes() {
    for setup in [stock(), Setup::hs256()] {
        let mut server = setup.start();
        let subjects = ["mallory", "line\nbreak \"quoted\" \u{0} é"];
        server.call(&["JWT.BAN", subjects[0]]);
        server.call(&["JWT.BAN", subjects[1], "EX", "9000"]);
        let record = server.ask("HMGET jwt-subject:mallory version cutoff banned-until");
        for _ in 0..3 {
            server.restart();
            assert_eq!(
                subjects.map(|subject| status_of_new_token(&server, subject)),
                ["banned"; 2]
            );
            assert_eq!(status_of_new_token(&server, "bob"), "valid");
        }
        assert_eq!(server.ask("HMGET jwt-subject:mallory version cutoff banned-until"), record);
        assert_eq!(server.ask("JWT.ADOPT *"), "1");
        assert_eq!(status_of_new_token(&server, "mallory"), "banned");
    }
}

#[test]
fn bans_from_before_during_and_after_a_snapshot_survive() {
    let mut server = stock().start();
    server.pipeline(["JWT.BAN before", "BGSAVE", "JWT.BAN during"].map(Into::into));
    await_persistence(&server);
    server.ask("JWT.BAN after");
    server.restart();
    let subjects = ["before", "during", "after"];
    assert_eq!(subjects.map(|subject| status_of_new_token(&server, subject)), ["banned"; 3]);
}

#[test]
fn a_lifted_ban_stays_lifted() {
    let mut server = stock().start();
    let commands =
        ["JWT.BAN saved", "SAVE", "JWT.BAN recent", "JWT.UNBAN saved", "JWT.UNBAN recent"];
    server.pipeline(commands.map(Into::into));
    server.restart();
    assert_eq!(["saved", "recent"].map(|name| status_of_new_token(&server, name)), ["valid"; 2]);
}

#[test]
fn a_ban_that_was_flushed_does_not_come_back() {
    let mut server = stock().start();
    server.pipeline(["JWT.BAN early", "FLUSHDB", "JWT.BAN late"].map(Into::into));
    server.restart();
    let statuses = ["early", "late"].map(|subject| status_of_new_token(&server, subject));
    assert_eq!(statuses, ["valid", "banned"]);
}

#[test]
fn a_ban_comes_back_in_its_own_realm_and_database() {
    let realms = r#"{"shop": {"secret-file": "secret"}}"#;
    let mut server = stock().file("realms", realms).line("jwt.realms-file realms").start();
    server.pipeline(["SELECT 2", "MULTI", "JWT.BAN bob REALM shop", "EXEC"].map(Into::into));
    server.restart();
    let questions = ["JWT.ISBANNED bob REALM shop", "SELECT 2", "JWT.ISBANNED bob"];
    assert_eq!(server.pipeline(questions.map(Into::into)), ["0", "OK", "0"]);
    assert_eq!(server.ask(questions[0]), "1");
}

#[test]
fn a_promoted_replica_keeps_its_primarys_bans_through_a_crash() {
    let [primary, mut replica] = [(); 2].map(|()| stock().tcp().start());
    primary.ask("JWT.BAN synced");
    follow(&replica, &primary);
    primary.ask("JWT.BAN streamed");
    catch_up(&replica, &primary);
    replica.ok("REPLICAOF NO ONE");
    replica.restart();
    assert_eq!(
        ["synced", "streamed"].map(|name| status_of_new_token(&replica, name)),
        ["banned"; 2]
    );
}

#[test]
fn a_restored_ban_reaches_the_replica() {
    let [mut primary, replica] = [(); 2].map(|()| stock().tcp().start());
    follow(&replica, &primary);
    await_persistence(&primary);
    primary.ok("SAVE");
    primary.ask("JWT.BAN mallory");
    primary.restart();
    primary.await_info("connected_slaves", "1");
    catch_up(&replica, &primary);
    assert_eq!(status_of_new_token(&replica, "mallory"), "banned");
    assert_eq!(replica.ask("DEBUG DIGEST"), primary.ask("DEBUG DIGEST"));
}
