//! `unique-ids no` and `unique-sessions no`: issuers that use an id again.

use testkit::*;

use crate::logout::logout_token;

#[test]
fn a_shared_id_stays_ended_after_the_first_token_has_expired() {
    let server = Setup::hs256().line("jwt.unique-ids no").start();
    let exp = now() + 100;
    for (id, write) in [
        ("a", format!("JWT.REVOKE {}", token!("jti": "a", "exp": exp))),
        ("b", format!("JWT.CONSUME {}", token!("jti": "b", "exp": exp))),
        ("c", format!("JWT.REVOKEID alice c EXAT {exp}")),
        ("d", format!("JWT.REVOKE {}", token!("jti": "d", "exp": now() - 1))),
    ] {
        let longest = now() + 30 * 86_400;
        server.ask(&write);
        assert_eq!(server.status(&token!("jti": id, "exp": longest)), "revoked");
        assert!(server.number(&format!("EXPIRETIME jwt-blacklist:{id}")) >= longest, "{id}");
    }
}

#[test]
fn each_way_to_end_a_session_spares_its_next_login() {
    let server = Setup::hs256().load_with("unique-sessions no logout-audience client").start();
    let holder = token!("sid": "phone");
    for writes in [
        vec!["JWT.ENDSESSION alice phone".into()],
        vec![format!("JWT.REVOKE {holder} SESSION")],
        vec![format!("JWT.LOGOUT {}", logout_token(json!({})))],
        vec![format!("JWT.CONSUME {holder}"); 2],
    ] {
        server.delete_all();
        let second = now();
        server.pipeline(writes);
        let statuses = [json!(second), json!(null), json!(now() + 1)]
            .map(|iat| server.explained(&token!("sid": "phone", "iat": iat)));
        assert_eq!(statuses, ["revoked", "revoked", "valid"]);
    }
}

#[test]
fn ending_a_session_again_moves_its_moment_on() {
    let server = Setup::hs256().line("jwt.unique-sessions no").start();
    assert_eq!(server.ask("JWT.ENDSESSION alice phone"), "1");
    let iat = now() + 1;
    let next_login = token!("sid": "phone", "iat": iat);
    assert_eq!(server.status(&next_login), "valid");
    eventually("its second", || now() >= iat);
    assert_eq!(server.ask("JWT.ENDSESSION alice phone"), "1");
    assert_eq!(server.status(&next_login), "revoked");
}

#[test]
fn the_entry_decides_its_reach_and_never_narrows() {
    let server = Setup::hs256().start();
    let later = |sid| server.status(&token!("sid": sid, "iat": now() + 30));
    server.ask("JWT.ENDSESSION alice phone");
    server.ok("CONFIG SET jwt.unique-sessions no");
    assert_eq!(
        ["phone", "laptop"].map(|sid| ask!(server, "JWT.ENDSESSION alice {sid}")),
        ["0", "1"]
    );
    assert_eq!(["phone", "laptop"].map(later), ["revoked", "valid"]);
    server.ok("CONFIG SET jwt.unique-sessions yes");
    assert_eq!(later("laptop"), "valid");
    assert_eq!(server.ask("JWT.ENDSESSION alice laptop"), "1");
    assert_eq!(later("laptop"), "revoked");
}
