//! With the defaults, a token passes only for the kind that it is.

use testkit::*;

use testkit::cluster::{node, owning_all_slots};

fn under_typ(typ: &str) -> String {
    let header = json!({"alg": "HS256", "typ": typ}).to_string();
    Signer::new("HS256").sign_under(&header, claims(json!({})).to_string())
}

#[test]
fn a_refresh_or_id_token_passes_a_check_only_if_its_mark_is_asked_for() {
    let server = Setup::hs256().start();
    let anywhere = ["typ", "type", "token_type", "token_use", "use"]
        .into_iter()
        .flat_map(|claim| ["refresh", "REFRESH_token"].map(|mark| (claim, mark)));
    for (claim, mark) in anywhere.chain([("typ", "Offline"), ("typ", "ID"), ("token_use", "id")]) {
        let token = token!(claim: mark, "scope": "read");
        assert_has!(server.check(&token), "wrong-claim", format!("CLAIM {claim} \"{mark}\""));
        assert_has!(ask!(server, "JWT.EXPLAIN {token}"), "status wrong-claim");
        for (demand, status) in [
            (format!("CLAIM {claim} {mark}"), "valid"),
            (format!("ANYOF {claim} 2 access {mark}"), "valid"),
            (format!("ANYOF {claim} 1 access"), "wrong-claim"),
            ("CLAIM sub alice SCOPE read TYP JWT".into(), "wrong-claim"),
        ] {
            assert_eq!(server.word(&format!("JWT.CHECK {token} {demand}")), status, "{demand}");
        }
        assert_eq!(server.status(&token), "wrong-claim", "a remembered verdict is for its demands");
        assert_eq!(server.word(&format!("JWT.CONSUME {token}")), "valid");
    }
    let token = under_typ("application/Refresh+JWT");
    assert_has!(server.check(&token), "wrong-claim", "TYP");
    assert_eq!(server.word(&format!("JWT.CHECK {token} TYP refresh+jwt")), "valid");
}

#[test]
fn an_access_token_is_not_spent_unless_its_mark_is_asked_for() {
    let server = Setup::hs256().start();
    for (token, demand) in [
        (token!("token_type": "access"), "CLAIM token_type access"),
        (token!("use": "Access_Token"), "CLAIM use Access_Token"),
        (token!("typ": "Bearer"), "CLAIM typ Bearer"),
        (under_typ("at+jwt"), "TYP at+jwt"),
    ] {
        assert_has!(ask!(server, "JWT.CONSUME {token}"), "wrong-claim", "an access token");
        assert_eq!(server.status(&token), "valid");
        assert_eq!(server.word(&format!("JWT.CONSUME {token} {demand}")), "valid");
    }
}

#[test]
fn nothing_else_is_taken_for_a_mark() {
    let server = Setup::hs256().start();
    for token in [token!("nonce": "n", "at_hash": "h"), token!("type": "id"), token!("use": 7)] {
        assert_eq!(server.status(&token), "valid");
        assert_eq!(server.word(&format!("JWT.CONSUME {token}")), "valid");
    }
}

#[test]
fn a_bound_token_needs_its_proof_seen_to() {
    let server = Setup::hs256().start();
    for cnf in [json!({"jkt": "key"}), json!({"x5t#S256": "certificate"})] {
        let token = token!("cnf": cnf);
        assert_eq!(server.call(&["JWT.CHECK", &format!("DPoP {token}"), "BOUND"])[..5], *"valid");
        assert_has!(server.check(&token), "wrong-claim", "JWT.PROVE", "BOUND");
        assert_eq!(server.word(&format!("JWT.CONSUME {token}")), "wrong-claim");
        assert_eq!(server.word(&format!("JWT.CONSUME {token} BOUND")), "valid");
    }
    assert_eq!(ask!(server, "JWT.REVOKE {}", token!("cnf": {"jkt": "key"})), "1");
}

#[test]
fn a_second_secret_is_for_refresh_tokens_and_shares_the_revocations() {
    let secret = "the secret of refresh tokens, which is another one";
    let setup = Setup::hs256().file("second", secret).line("jwt.refresh-secret-file second");
    let (server, second) = (setup.start(), Signer::with_secret("HS256", secret));
    let [refresh, later] = [(); 2].map(|()| second.token(json!({"type": "refresh"})));
    assert_has!(ask!(server, "JWT.CHECK {refresh} CLAIM type refresh"), "wrong-claim", "CONSUME");
    assert_has!(ask!(server, "JWT.CONSUME {}", token!()), "wrong-claim", "refresh-secret-file");
    assert_eq!(server.status(&token!()), "valid");
    assert_eq!(server.word(&format!("JWT.CONSUME {refresh}")), "valid");
    assert_eq!(server.ask("JWT.BAN alice"), "1");
    assert_eq!(server.word(&format!("JWT.CONSUME {later}")), "banned");
    assert_has!(server.ask("CONFIG SET jwt.refresh-secret-file secret"), "this secret too");
}

#[test]
fn a_time_in_milliseconds_is_malformed() {
    let server = Setup::hs256().start();
    for name in ["exp", "iat", "nbf"] {
        for time in [json!(now_millis()), json!(now_millis().to_string()), json!(9.99e12)] {
            assert_has!(server.check(&token!(name: time)), "malformed", name, "milliseconds");
        }
    }
    assert_eq!(server.status(&token!("exp": 253_402_300_799i64)), "valid");
    assert!(!server.log().contains("milliseconds"));
}

#[test]
fn a_token_without_iat_is_logged_once_and_counted() {
    let server = Setup::hs256().start();
    for token in [token!(), token!("iat": null), token!("iat": null)] {
        assert_eq!(server.status(&token), "valid");
    }
    assert_eq!(server.log().matches("without iat").count(), 1);
    assert_eq!(server.count("jwt_tokens_without_iat"), 2);
}

#[test]
fn a_subject_with_a_brace_is_told_its_tag() {
    let (node, token) = (owning_all_slots(node()), token!("sub": "a}b"));
    let error = node.check(&format!("{{a}}b}}{token}"));
    assert_has!(error, "JWTSLOT");
    assert_eq!(node.status(&format!("{}{token}", &error[error.rfind('{').unwrap()..])), "valid");
}
