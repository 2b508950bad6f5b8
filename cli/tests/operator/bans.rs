use testkit::cluster::node;
use testkit::*;

use super::{ODD_SUBJECTS, begin_move, routed, run, with_shop};

fn assert_lists_the_bans_in_force(nodes: &[Server]) {
    assert_has!(run(&nodes[0], "bans").succeeded().errors, "nobody is banned");
    for subject in ODD_SUBJECTS.into_iter().chain(["lifted"]) {
        routed(nodes, &["JWT.BAN", subject]);
    }
    routed(nodes, &["JWT.UNBAN", "lifted"]);
    routed(nodes, &["JWT.BAN", "over", "EX", "1"]);
    routed(nodes, &["JWT.BAN", "bob", "EX", "3600", "REALM", "shop"]);
    for node in nodes {
        node.pipeline((0..4000).map(|n| format!("JWT.BUMPVER {n}")));
    }
    eventually("the short ban ends", || routed(nodes, &["JWT.ISBANNED", "over"]) == "0");

    let mut bans = run(&nodes[0], "bans --json").succeeded().objects();
    let timed = bans.pop().unwrap();
    assert_eq!([&timed["realm"], &timed["subject"]], ["shop", "bob"]);
    assert!((now()..=now() + 3600).contains(&(timed["until"].as_i64().unwrap() / 1000)));
    let mut subjects = ODD_SUBJECTS;
    subjects.sort();
    assert_eq!(
        bans,
        subjects.map(|subject| json!({"realm": "default", "subject": subject, "until": null}))
    );
    assert_eq!(run(&nodes[0], "bans").out.lines().count(), subjects.len() + 1);
}

#[test]
fn on_one_server() {
    assert_lists_the_bans_in_force(&[with_shop(Setup::hs256()).start()]);
}

#[test]
fn in_a_cluster() {
    assert_lists_the_bans_in_force(&shards(|| with_shop(node())));
}

#[test]
fn a_list_that_may_be_incomplete_is_a_failure() {
    let nodes = shards(node);
    routed(&nodes, &["JWT.BAN", "alice"]);
    begin_move(&nodes);
    assert_has!(run(&nodes[2], "bans").failed().errors, address(&nodes[0]), "slots are moving");

    assert_has!(run(&Setup::without_module().start(), "bans").failed().errors, "not loaded");
    let server = Setup::hs256().start();
    server.ok("SET jwt-subject:alice damaged");
    assert_has!(run(&server, "bans").failed().errors, "WRONGTYPE", "jwt-subject:alice");
}
