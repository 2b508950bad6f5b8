//! No change of settings revives a token.

use testkit::*;

use super::*;

/// At run time, and across a restart.
const WAYS: [fn(&mut Server, &str); 2] = [
    |server, setting| {
        server.ok(&format!("CONFIG SET jwt.{setting}"));
        server.ok("CONFIG REWRITE");
    },
    |server, setting| {
        server.configure(&format!("jwt.{setting}"));
        restart_cleanly(server);
    },
];

#[test]
fn a_changed_identity_claim_is_a_loss() {
    for change in WAYS {
        for name in ["id", "subject", "session", "version"] {
            let mut server = stock().start();
            let token = revoked_on(&server);
            change(&mut server, &format!("{name}-claim other"));
            assert_lost(&server, &token, "settings");
            assert_eq!(server.ask("JWT.ADOPT *"), "1");
            restart_cleanly(&mut server);
            assert_eq!(server.status(&earlier_token()), "valid");
        }
    }
}

#[test]
fn a_changed_token_prefix_is_a_loss() {
    let mut server = stock().start();
    let token = revoked_on(&server);
    WAYS[1](&mut server, "token-prefix other:");
    assert_lost(&server, &token, "settings");
}

#[test]
fn a_change_where_nothing_was_revoked_logs_nobody_out() {
    for change in WAYS {
        let mut server = stock().start();
        change(&mut server, "id-claim other");
        assert_nothing_lost(&server, &[]);
    }
}

#[test]
fn other_settings_log_nobody_out() {
    let mut server = stock().start();
    let token = revoked_on(&server);
    for setting in ["id-claim jti", "unique-sessions no", "max-ttl 9000", "cache-size 0"] {
        WAYS.iter().for_each(|change| change(&mut server, setting));
    }
    assert_nothing_lost(&server, &[&token]);
}

fn realms(name: &str, settings: serde_json::Value) -> String {
    json!({name: merged(json!({"secret-file": "secret"}), settings)}).to_string()
}

#[test]
fn a_renamed_realm_has_a_loss_and_no_other_realm() {
    for settings in [json!({"issuer": "shop"}), json!({"secret-file": "own"})] {
        let setup = stock().file("own", SECRET).file("realms", realms("old", settings.clone()));
        let server = setup.line("jwt.realms-file realms").start();
        let token = token!("iss": "shop");
        assert_eq!(ask!(server, "JWT.REVOKE {token} REALM old"), "1");
        server.write("realms", realms("new", settings));
        server.ok("JWT.RELOAD");
        assert_eq!(cause(&server, &format!("{token} REALM new")), "lost");
        assert_eq!(server.status(&earlier_token()), "valid");
        assert_eq!(server.ask("JWT.ADOPT * REALM new"), "1");
        server.ok("JWT.RELOAD");
        assert_eq!(server.word(&format!("JWT.CHECK {token} REALM new")), "valid");
    }
}

#[test]
fn a_realms_changed_claim_spares_the_other_realms() {
    let setup = stock().file("realms", realms("shop", json!({})));
    let server = setup.line("jwt.realms-file realms").start();
    let (in_default, in_shop) = (revoked_on(&server), format!("{} REALM shop", token!()));
    assert_eq!(ask!(server, "JWT.REVOKE {in_shop}"), "1");
    server.write("realms", realms("shop", json!({"id-claim": "other"})));
    server.ok("JWT.RELOAD");
    assert_eq!([cause(&server, &in_shop), cause(&server, &in_default)], ["lost", "token"]);
    assert_eq!(server.status(&earlier_token()), "valid");
}

#[test]
fn a_claim_that_changes_in_the_turn_of_the_first_revocation_is_a_loss_at_once() {
    let (server, token) = (stock().start(), token!());
    let (revoke, check) = (format!("JWT.REVOKE {token}"), format!("JWT.CHECK {token}"));
    let replies = server.pipeline([revoke, "CONFIG SET jwt.id-claim other".into(), check]);
    assert_has!(replies[2], "revoked", "JWT.ADOPT");
    assert_eq!(server.ask("JWT.ADOPT *"), "1");
    assert_eq!(server.status(&token), "valid");
}

/// Each token has run out under the first limit, so its entry may end at any moment.
#[test]
fn a_raised_limit_revives_no_token_and_logs_nobody_out() {
    let cases = [
        ("max-ttl 900", "max-ttl 9000", json!(now() + 3600)),
        ("default-ttl 900", "default-ttl 9000", json!(null)),
        ("leeway 0", "leeway 600", json!(now() - 1)),
    ];
    for change in WAYS {
        for (low, high, exp) in &cases {
            let mut server = stock().line(&format!("jwt.{low}")).start();
            let token = token!("jti": "a", "iat": now() - 1000, "exp": exp);
            assert_eq!(server.ask("JWT.REVOKEID alice a"), "1");
            change(&mut server, high);
            server.ask("PEXPIREAT jwt-blacklist:a 1");
            for _ in 0..2 {
                assert_has!(server.check(&token), "keeps the limits");
                assert_nothing_lost(&server, &[]);
                restart_cleanly(&mut server);
            }
        }
    }
}

#[test]
fn a_later_token_has_the_raised_limit() {
    let server = Setup::hs256().start();
    revoked_on(&server);
    server.ok("CONFIG SET jwt.leeway 600");
    let statuses = [-5, 5].map(|age| server.status(&token!("iat": now() - age, "exp": now() - 1)));
    assert_eq!(statuses, ["valid", "expired"]);
}

#[test]
fn where_nothing_was_revoked_a_raised_limit_holds_for_earlier_tokens_too() {
    let server = Setup::hs256().line("jwt.max-ttl 100").start();
    let token = token!("iat": now() - 500);
    assert_ne!(server.status(&token), "valid");
    server.ok("CONFIG SET jwt.max-ttl 9000");
    assert_eq!(server.status(&token), "valid");
}

#[test]
fn earlier_limits_outlast_a_flush_and_its_adoption() {
    let server = Setup::hs256().line("jwt.max-ttl 100").start();
    revoked_on(&server);
    server.pipeline(["CONFIG SET jwt.max-ttl 9000", "FLUSHALL", "JWT.ADOPT *"].map(Into::into));
    assert_has!(server.check(&token!("iat": now() - 500)), "keeps the limits");
}
