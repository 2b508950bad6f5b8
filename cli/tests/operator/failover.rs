//! Single writes through a failover. `serve` stands in for any command, since it keeps its
//! connections.

use std::os::unix::fs::symlink;

use testkit::*;

fn revoke(service: &Service, token: &str) -> u16 {
    service.post("/revoke", &[], &format!("token={token}")).status
}

#[test]
fn a_write_that_no_replica_confirms_is_repeated_and_then_an_outage() {
    let [primary, mut replica] = replicated(Setup::hs256);
    let (service, token) = (Service::on(&primary.url()), token!());
    eventually("a write is confirmed", || revoke(&service, &token!()) == 200);
    let before = primary.count("jwt_unconfirmed");
    replica.kill();
    primary.await_info("connected_slaves", "0");
    assert_eq!(revoke(&service, &token), 503);
    assert!(primary.count("jwt_unconfirmed") > before + 1);
    assert_eq!(primary.status(&token), "revoked");

    replica.restart();
    eventually("it is confirmed", || revoke(&service, &token) == 200);
    replica.await_status(&token, "revoked");
}

#[test]
fn an_unconfirmed_write_ends_on_the_primary_that_sentinel_has_promoted() {
    let [old, mut new] = replicated(Setup::hs256);
    let sentinel = sentinel_of(&old);
    let service = Service::start(&["--redis", &sentinel.url(), "--sentinel", "main"], &[]);
    eventually("a write is confirmed", || revoke(&service, &token!()) == 200);
    begin_failover(&sentinel);
    old.await_info("connected_slaves", "0");
    let token = token!();
    eventually("it is acknowledged", || revoke(&service, &token) == 200);
    await_promotion(&sentinel, &mut new);
    assert_eq!(new.status(&token), "revoked");
}

#[test]
fn a_demoted_server_behind_one_address_is_left() {
    let [old, new] = replicated(Setup::hs256);
    let link = old.folder().join("service");
    symlink(old.folder().join("socket"), &link).unwrap();
    let [writer, checker] = [(); 2].map(|()| Service::on(&format!("unix://{}", link.display())));
    eventually("a write is confirmed", || revoke(&writer, &token!()) == 200);
    assert_eq!(checker.status(&token!()), 200);

    old.ok("FAILOVER");
    old.await_info("master_failover_state", "no-failover");
    old.await_info("master_link_status", "up");
    std::fs::remove_file(&link).unwrap();
    symlink(new.folder().join("socket"), &link).unwrap();
    let token = token!();
    assert_eq!(revoke(&writer, &token), 200);
    assert_eq!(new.status(&token), "revoked");
    eventually("checks go to the new primary too", || {
        checker.status(&token!()) == 200 && new.count("jwt_checks_valid") > 0
    });
}
