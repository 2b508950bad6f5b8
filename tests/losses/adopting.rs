//! `JWT.ADOPT`.

use testkit::*;

use super::*;

fn after_flush(setup: Setup) -> (Server, String) {
    let server = setup.start();
    let token = revoked_on(&server);
    server.ok("FLUSHALL");
    (server, token)
}

#[test]
fn earlier_tokens_count_again_but_for_those_that_are_still_revoked() {
    let (server, lost) = after_flush(Setup::hs256());
    let revoked_since = revoked_on(&server);
    assert_eq!([server.ask("JWT.ADOPT *"), server.ask("JWT.ADOPT *")], ["1", "0"]);
    assert_eq!(server.status(&lost), "valid");
    assert_nothing_lost(&server, &[&revoked_since]);
    server.ok("FLUSHALL");
    assert_lost(&server, &lost, "flush");
}

#[test]
fn it_has_an_event_and_an_audit_record() {
    let (server, _) = after_flush(Setup::hs256().line("jwt.audit-retention 9000"));
    let subscriber = server.subscribe();
    assert_eq!(server.ask("JWT.ADOPT * BY desk REASON drill"), "1");
    let event = subscriber.event();
    let fields = ["event", "realm", "by", "reason"].map(|name| event[name].clone());
    assert_eq!(fields, ["adopt", "*", "desk", "drill"]);
    assert_has!(server.ask("XREVRANGE jwt-audit + - COUNT 1"), r#""event":"adopt""#, "drill");
}

#[test]
fn one_realm_can_adopt_alone() {
    let realms = r#"{"shop": {"secret-file": "secret"}}"#;
    let setup = Setup::hs256().file("realms", realms).line("jwt.realms-file realms");
    let (server, token) = after_flush(setup);
    let statuses = || {
        ["default", "shop"].map(|realm| server.word(&format!("JWT.CHECK {token} REALM {realm}")))
    };
    assert_eq!(statuses(), ["revoked"; 2]);
    assert_eq!([(); 2].map(|()| server.ask("JWT.ADOPT * REALM shop")), ["1", "0"]);
    assert_eq!(statuses(), ["revoked", "valid"]);
    assert_eq!(server.word("JWT.ADOPT * REALM nowhere"), "ERR");
    assert_eq!(server.ask("JWT.ADOPT *"), "1");
    assert_eq!(statuses(), ["valid"; 2]);
}

#[test]
fn it_works_in_scripts_and_transactions() {
    let (server, _) = after_flush(Setup::hs256());
    assert_eq!(server.call(&["EVAL", "return redis.call('JWT.ADOPT', '*')", "0"]), "1");
    revoked_on(&server);
    let replies = server.pipeline(["MULTI", "FLUSHALL", "JWT.ADOPT *", "EXEC"].map(Into::into));
    assert_eq!(replies[3], "OK 1");
    assert_nothing_lost(&server, &[]);
}

#[test]
fn it_takes_only_a_star_on_a_single_server() {
    let (server, token) = after_flush(Setup::hs256());
    for arguments in ["", " alice", " {alice}", " * junk"] {
        assert_eq!(server.word(&format!("JWT.ADOPT{arguments}")), "ERR", "{arguments}");
    }
    assert_lost(&server, &token, "flush");
}

#[test]
fn a_ledger_that_cannot_be_read_refuses_every_token_until_it_is_adopted() {
    let server = Setup::hs256().start();
    for damage in
        ["HSET jwt-ledger: * junk", "HSET jwt-ledger: default {\"loss\":1}", "SET jwt-ledger: 1"]
    {
        server.pipeline(["MULTI", "DEL jwt-ledger:", damage, "EXEC"].map(Into::into));
        assert_has!(server.check(&new_token()), "revoked", "jwt-ledger cannot be read");
        let token = revoked_on(&server);
        assert_eq!(server.ask("JWT.ADOPT *"), "1", "{damage}");
        assert_nothing_lost(&server, &[&token]);
    }
}

#[test]
fn a_loss_leaves_no_session_that_blocks_a_login() {
    let mut server = stock().start();
    assert_eq!(server.word("JWT.STARTSESSION alice phone"), "started");
    server.ok("SAVE");
    revoked_on(&server);
    let second = now();
    eventually("the next second", || now() > second);
    server.restart();
    assert_eq!(server.word("JWT.STARTSESSION alice laptop MAX 1 WHENFULL REJECT"), "started");
    assert_eq!(server.status(&token!("sid": "laptop", "iat": now())), "valid");
}
