//! `SCOPE`, `ANYOF` and `NOCLAIM`, and refusals that name their cause.

use testkit::*;

#[test]
fn a_scope_is_found_as_issuers_shape_it() {
    let server = Setup::hs256().start();
    for (claims, expected) in [
        (json!({"scope": "openid orders:read orders:write"}), "valid"),
        (json!({"scope": " orders:read  x"}), "valid"),
        (json!({"scope": ["x", "orders:read"]}), "valid"),
        (json!({"scp": "x orders:read"}), "valid"),
        (json!({"scope": "x", "scp": ["orders:read"]}), "valid"),
        (json!({"scope": "orders:readonly Orders:Read x,orders:read"}), "forbidden"),
        (json!({"scope": ["x orders:read"]}), "forbidden"),
        (json!({"scopes": "orders:read"}), "forbidden"),
    ] {
        let token = token(claims.clone());
        assert_eq!(
            server.word(&format!("JWT.CHECK {token} SCOPE orders:read")),
            expected,
            "{claims}"
        );
    }
    assert_eq!(server.count("jwt_checks_forbidden"), 3);

    let escaped = format!(r#"{{"exp":{},"scope":"api:\/\/a\u0020b"}}"#, now() + 60);
    let token = Signer::new("HS256").sign(&escaped);
    assert_eq!(server.word(&format!("JWT.CHECK {token} SCOPE api://a SCOPE b")), "valid");
    assert_has!(ask!(server, "JWT.CHECK {token} CLAIM scope b"), "wrong-claim", "SCOPE");
    assert_has!(
        server.call(&["JWT.CHECK", &token, "SCOPE", "api://a b"]),
        "forbidden",
        "of its own"
    );
}

#[test]
fn all_demands_must_hold() {
    let server = Setup::hs256().start();
    let token = token!("scope": "a b", "roles": ["staff", 7], "tier": "gold", "cnf": {"jkt": "k"});
    for (options, expected) in [
        ("SCOPE a scope b ANYOF roles 2 admin staff ANYOF tier 1 gold NOCLAIM act", "valid"),
        ("ANYOF roles 1 7", "valid"),
        ("ANYOF tier 2 SCOPE gold", "valid"),
        ("SCOPE a SCOPE c", "forbidden"),
        ("ANYOF roles 1 staff ANYOF tier 2 silver bronze", "forbidden"),
        ("ANYOF absent 1 x", "forbidden"),
        ("NOCLAIM cnf", "wrong-claim"),
        ("SCOPE c NOCLAIM cnf.jkt", "wrong-claim"),
        ("ANYOF roles 0", "ERR"),
        ("ANYOF roles 2 staff", "ERR"),
        ("ANYOF roles 257 staff", "ERR"),
        ("ANYOF roles staff", "ERR"),
        ("SCOPE ", "ERR"),
    ] {
        assert_eq!(
            server.word(&format!("JWT.CHECK {token} BOUND {options}")),
            expected,
            "{options}"
        );
    }
    assert_has!(ask!(server, "JWT.CHECK {token}{}", " SCOPE a".repeat(65)), "ERR", "64");
    let rules =
        &pairs(&server.value(&format!("JWT.EXPLAIN {token} BOUND ANYOF tier 1 iron")))["rules"];
    assert_has!(shown(&pairs(rules)["rights"]), "forbidden", "gold", "iron");
}

#[test]
fn forbidden_comes_after_every_other_rejection_and_spends_nothing() {
    let (server, token) = (Setup::hs256().start(), token!("scope": "a", "sid": "phone"));
    let consume = |options: &str| server.word(&format!("JWT.CONSUME {token} {options}"));
    assert_eq!((consume("SCOPE b"), server.ask("DBSIZE")), ("forbidden".into(), "0".into()));
    assert_eq!([consume("SCOPE a"), consume("SCOPE b GRACE 60")], ["valid", "forbidden"]);
    assert_eq!([consume("SCOPE b"), consume("SCOPE b")], ["reused", "revoked"]);
    assert_eq!(server.status(&token!("sid": "phone")), "revoked");
    assert_eq!(server.word(&format!("JWT.CHECK {} SCOPE b", token!("exp": now() - 1))), "expired");
}

#[test]
fn many_demands_on_a_large_token_give_the_same_answers() {
    let server = Setup::hs256().start();
    let names: Vec<_> = (0..2000).map(|n| format!("n{n}")).collect();
    let token = token!("scope": names.join(" "), "app": {"roles": names});
    let many: String =
        (0..31).map(|n| format!(" SCOPE n{n} CLAIM app.roles n{}", 1999 - n)).collect();
    for (last, expected) in [
        ("ANYOF /app/roles/7 2 x n7", "valid"),
        ("SCOPE n2000", "forbidden"),
        ("CLAIM app.roles n2000", "wrong-claim"),
        ("NOCLAIM app.roles", "wrong-claim"),
    ] {
        assert_eq!(server.word(&format!("JWT.CHECK {token}{many} {last}")), expected);
    }
}

#[test]
fn a_refusal_names_its_cause() {
    let signer = Signer::new("RS256");
    let template = "https://login.example/{tenantid}/v2.0";
    let server = Setup::trusting(&signer).line(&format!("jwt.issuer {template}")).start();
    let token = signer.token(json!({"iss": "https://login.example/a/v2.0"}));
    for realm in ["default", "*"] {
        let reply = ask!(server, "JWT.CHECK {token} REALM {realm}");
        assert_has!(reply, "wrong-issuer", "templates are not expanded", "each tenant");
    }
    for scheme in ["DPoP", "Token", "JWT"] {
        assert_has!(server.check(&format!("{scheme} {token}")), "malformed", scheme);
    }
    let for_graph = signer.sign_under(r#"{"alg":"RS256","nonce":"n"}"#, "{}");
    assert_has!(server.check(&forged(&for_graph)), "bad-signature", "only Graph");
}
