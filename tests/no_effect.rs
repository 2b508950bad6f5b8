//! A write that can end nothing says so.

use testkit::*;

use crate::logout::logout_token;

fn having_seen(token: &str) -> Server {
    let server = Setup::hs256().line("jwt.logout-audience client").start();
    assert_eq!(server.status(token), "valid");
    server
}

#[test]
fn a_write_by_a_claim_that_no_token_has_had_is_applied_and_names_the_setting() {
    let logout = format!("LOGOUT {}", logout_token(json!({"sub": null})));
    for (write, setting) in [
        ("BAN alice", "subject-claim"),
        ("BUMPVER alice", "subject-claim"),
        ("SETVER alice 3", "subject-claim"),
        ("FORGET alice", "subject-claim"),
        ("ENDOTHERS alice laptop", "subject-claim"),
        ("ENDSESSION alice phone", "session-claim"),
        (&logout, "session-claim"),
        ("REVOKEID alice t1", "id-claim"),
    ] {
        let meant = token!("jti": "t1", "sid": "phone", "tv": 0);
        let server = having_seen(&token!("sub": null, "jti": null, "user_id": "alice"));
        assert_has!(ask!(server, "JWT.{write}"), "JWTNOEFFECT", setting);
        assert_ne!(server.status(&meant), "valid", "{write}");
        assert!(ask!(server, "JWT.{write}").parse::<i64>().is_ok(), "a token has it now: {write}");
    }
}

#[test]
fn a_list_as_subject_is_reached_by_its_text_alone() {
    let token = token!("sub": ["42", "alice"]);
    let server = having_seen(&token);
    assert_has!(server.ask("JWT.BAN 42"), "JWTNOEFFECT", "subject-claim");
    assert_eq!(server.ask(r#"JWT.BAN ["42","alice"]"#), "1");
    assert_eq!(server.status(&token), "banned");
}

#[test]
fn a_write_that_ends_something_in_another_way_succeeds() {
    let server = having_seen(&token!("jti": null));
    assert_eq!(server.word("JWT.STARTSESSION alice phone"), "started");
    assert_eq!(server.ask("JWT.ENDSESSION alice phone"), "1");
    assert_eq!(server.ask("JWT.REVOKEID alice sha256:00"), "1");
    assert_eq!(ask!(server, "JWT.LOGOUT {}", logout_token(json!({"sid": "other"}))), "1");
}

#[test]
fn a_node_that_has_seen_no_token_under_these_settings_refuses_nothing() {
    let server = Setup::hs256().start();
    assert_eq!(server.ask("JWT.BLOCK * CLAIM tenant_id x"), "1");
    assert_eq!(server.status(&token!("sub": null, "user_id": 42)), "valid");
    server.ok("CONFIG SET jwt.subject-claim user_id");
    assert_eq!(server.ask("JWT.BAN 42"), "1");
}

#[test]
fn a_cutoff_or_block_on_a_claim_that_no_recent_token_has_needs_force() {
    for command in ["JWT.REVOKEALL", "JWT.BLOCK"] {
        let server = having_seen(&token!("tenant": "x", "org": {"rare": 1}));
        for _ in 0..200 {
            assert_eq!(server.status(&token!("tenant": "x", "org": {"id": 1})), "valid");
        }
        for (claim, realm) in [("tenant_id", "default"), ("org.name", "*")] {
            let answer = ask!(server, "{command} * CLAIM {claim} x REALM {realm}");
            assert_has!(answer, "JWTNOEFFECT", claim, "FORCE");
        }
        assert_eq!(server.keys(), [""; 0]);
        for (teams, deep) in [(json!([]), json!({})), (json!([{"id": 1}]), json!({"d": 1}))] {
            let token = token!("teams": teams, "org": {"a": {"b": {"c": deep}}});
            assert_eq!(server.status(&token), "valid");
        }
        assert_eq!(server.word(&format!("{command} * CLAIM teams.0.id 1")), "JWTNOEFFECT");
        let hidden = ["/teams/0/id 1", "org.a.b.c.d 1"];
        let plain = ["tenant y", "org.rare 2", "tenant_id x FORCE", "tenant_id y"];
        for claim in hidden.into_iter().chain(plain) {
            assert!(server.number(&format!("{command} * CLAIM {claim}")) > 0);
        }
    }
}

#[test]
fn a_write_to_an_unused_default_realm_is_an_error() {
    let realms = json!({"shop": {"secret-file": "secret"}}).to_string();
    let setup = Setup::without_keys().file("secret", SECRET).file("realms", realms);
    let server = setup.line("jwt.realms-file realms").start();
    for write in ["BAN a", "ENDSESSION a b", "STARTSESSION a b", "REVOKEALL *", "BLOCK * CLAIM a b"]
    {
        assert_has!(ask!(server, "JWT.{write}"), "ERR", "REALM");
    }
    assert_eq!(server.keys(), [""; 0]);
    assert_eq!(server.ask("JWT.BAN alice REALM shop"), "1");
}
