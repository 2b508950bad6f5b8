//! `JWT.CHECK`: its statuses, its algorithms, and the ways in which it can be called.

use redis::Value;
use testkit::*;

const ALGORITHMS: [&str; 14] = [
    "HS256", "HS384", "HS512", "RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256",
    "ES384", "ES512", "EdDSA", "Ed25519",
];

#[test]
fn a_valid_token_gets_its_payload_back_byte_for_byte() {
    let server = Setup::hs256().start();
    let payload = format!("{{ \"sub\":\"é\\u0000\",\n\"big\":1e400, \"exp\":{} }} ", now() + 60);
    let token = Signer::new("HS256").sign(&payload);
    let expected = ["valid", &payload].map(|text| Value::BulkString(text.into()));
    for client in [server.connect(), server.connect_resp3()] {
        assert_eq!(client.value(&format!("JWT.CHECK {token}")), Value::Array(expected.to_vec()));
    }
}

#[test]
fn statuses_are_decided_in_order() {
    let server = Setup::hs256().line("jwt.issuer us").line("jwt.audience api").start();
    server.ok("SET jwt-blacklist:x 1");
    server.ask("JWT.BAN mallory");
    let mut claims = json!({
        "iss": "them", "aud": "web", "use": "id", "nbf": now() + 100, "exp": now() - 100,
        "iat": now() - 40 * 86_400, "sub": "mallory", "tv": 7, "jti": "x",
    });
    let status = |token: &str| server.word(&format!("JWT.CHECK {token} CLAIM use access"));
    assert_eq!(status(&token(claims.clone()).replacen('.', "", 1)), "malformed");
    assert_eq!(status(&Signer::new("ES256").token(claims.clone())), "unknown-key");
    assert_eq!(status(&Signer::with_secret("HS256", "x").token(claims.clone())), "bad-signature");
    for (expected, mend) in [
        ("wrong-issuer", json!({"iss": "us"})),
        ("wrong-audience", json!({"aud": "api"})),
        ("wrong-claim", json!({"use": "access"})),
        ("not-yet-valid", json!({"nbf": 0})),
        ("expired", json!({"exp": now() + 100})),
        ("too-long-lived", json!({"iat": now()})),
        ("banned", json!({"sub": "alice"})),
        ("stale-version", json!({"tv": 0})),
        ("revoked", json!({"jti": "y"})),
        ("valid", json!({})),
    ] {
        assert_eq!(status(&token(claims.clone())), expected);
        assert_eq!(server.count(&format!("jwt_checks_{}", expected.replace('-', "_"))), 1);
        claims = merged(claims, mend);
    }
}

#[test]
fn each_algorithm_verifies_and_a_key_serves_its_own_kind_alone() {
    let rsa = Signer::new("RS256");
    let signers = ALGORITHMS.map(|alg| match &alg[..2] {
        "RS" | "PS" => Signer::with_pem(alg, rsa.private_pem.as_bytes()),
        _ => Signer::new(alg),
    });
    let kind = |signer: &Signer| match &signer.alg[..2] {
        "ES" => signer.alg.clone(),
        family => family.replace("PS", "RS"),
    };
    let server = Setup::trusting(&rsa).start();
    for owner in &signers {
        server.write("keys", owner.key_file());
        server.ok("JWT.RELOAD");
        let token = owner.token(json!({}));
        assert_eq!(server.status(&token), "valid", "{}", owner.alg);
        assert_eq!(server.status(&forged(&token)), "bad-signature", "{}", owner.alg);
        for other in signers.iter().filter(|other| kind(other) != kind(owner)) {
            assert_eq!(server.status(&other.token(json!({}))), "unknown-key", "{}", other.alg);
        }
    }
}

#[test]
fn a_token_that_openssl_signed_is_valid() {
    let signer = Signer::new("RS256");
    let server = Setup::trusting(&signer).file("private", &signer.private_pem).start();
    let signed = [r#"{"alg":"RS256"}"#, &claims(json!({})).to_string()].map(base64url).join(".");
    let signature =
        openssl(&format!("dgst -sha256 -sign {}/private", server.folder().display()), &signed);
    assert_eq!(server.status(&format!("{signed}.{}", base64url(signature))), "valid");
}

#[test]
fn a_public_key_is_no_hmac_secret_and_none_is_no_algorithm() {
    let signer = Signer::new("RS256");
    let server = Setup::trusting(&signer).start();
    let confused = Signer::with_secret("HS256", signer.public_pem()).token(json!({}));
    assert_eq!(server.status(&confused), "unknown-key");
    for alg in ["none", "None", "NONE"] {
        let parts =
            [json!({"alg": alg}), claims(json!({}))].map(|part| base64url(part.to_string()));
        assert_has!(server.check(&format!("{}.", parts.join("."))), "unknown-key", "unsigned");
    }
}

#[test]
fn algorithms_narrows_what_the_keys_allow() {
    let server = Setup::hs256().line("jwt.algorithms HS384,HS512").start();
    assert_has!(server.check(&token!()), "unknown-key", "algorithms");
    assert_eq!(server.status(&Signer::new("HS512").token(json!({}))), "valid");
}

#[test]
fn claim_and_typ_keep_other_kinds_of_token_out() {
    let server = Setup::hs256().start();
    let payload = claims(json!({"use": "access", "aud": ["a", "orders"], "level": 2, "mfa": true}));
    let token =
        Signer::new("HS256").sign_under(r#"{"alg":"HS256","typ":"at+jwt"}"#, payload.to_string());
    for (options, expected) in [
        ("CLAIM use access claim aud orders CLAIM level 2 CLAIM mfa true", "valid"),
        ("TYP at+jwt", "valid"),
        ("typ application/AT+JWT", "valid"),
        ("CLAIM use access CLAIM aud order", "wrong-claim"),
        ("CLAIM use Access", "wrong-claim"),
        ("CLAIM absent null", "wrong-claim"),
        ("TYP JWT", "wrong-claim"),
        ("CLAIM use", "ERR"),
        ("TYP a TYP b", "ERR"),
        ("SESSION", "ERR"),
    ] {
        assert_eq!(server.word(&format!("JWT.CHECK {token} {options}")), expected, "{options}");
    }
    assert_has!(ask!(server, "JWT.CHECK {token} CLAIM use id"), "\"use\"", "\"access\"", "\"id\"");
}

#[test]
fn leeway_stretches_both_ends() {
    let server = Setup::hs256().start();
    let tokens = [token!("exp": now() - 10), token!("nbf": now() + 50), token!("iat": now() + 120)];
    let statuses = || tokens.each_ref().map(|token| server.status(token));
    assert_eq!(statuses(), ["expired", "not-yet-valid", "not-yet-valid"]);
    server.ok("CONFIG SET jwt.leeway 100");
    assert_eq!(statuses(), ["valid"; 3]);
}

#[test]
fn commands_work_in_scripts_functions_and_transactions() {
    let signer = Signer::new("ES384");
    let server = Setup::trusting(&signer).start();
    let body = "local before = redis.call('JWT.CHECK', ARGV[1])[1] \
        return {before, redis.call('JWT.REVOKE', ARGV[1]), redis.call('JWT.CHECK', ARGV[1])[1]}";
    let library =
        format!("#!lua name=l\nredis.register_function('f', function(_, ARGV) {body} end)");
    assert_eq!(server.call(&["FUNCTION", "LOAD", &library]), "l");
    for client in [server.connect(), server.connect_resp3()] {
        let [a, b, c, d] = [(); 4].map(|()| signer.token(json!({})));
        assert_eq!(client.call(&["EVAL", body, "0", &a]), "valid 1 revoked");
        assert_eq!(client.call(&["FCALL", "f", "0", &b]), "valid 1 revoked");
        let read_only = "return redis.call('JWT.CHECK', ARGV[1])[1]";
        assert_eq!(client.call(&["EVAL_RO", read_only, "0", &c]), "valid");
        let queued = ["ISREVOKED", "REVOKE", "ISREVOKED"].map(|name| format!("JWT.{name} {d}"));
        let transaction = ["MULTI".into()].into_iter().chain(queued).chain(["EXEC".into()]);
        assert_eq!(client.pipeline(transaction)[4], "0 1 1");
    }
}

#[test]
fn state_belongs_to_the_selected_database() {
    let (server, token) = (Setup::hs256().start(), token!());
    server.ok("SELECT 3");
    assert_eq!(ask!(server, "JWT.REVOKE {token}"), "1");
    assert_eq!(server.status(&token), "revoked");
    assert_eq!(server.connect().status(&token), "valid");
}

#[test]
fn a_hash_tag_is_ignored_outside_a_cluster() {
    let (server, token) = (Setup::hs256().start(), token!("jti": "x"));
    assert_eq!(server.status(&format!("{{anything}}{token}")), "valid");
    assert_eq!(ask!(server, "JWT.REVOKE {{alice}}{token}"), "1");
    assert_eq!(server.keys(), ["jwt-blacklist:x"]);
}

#[test]
fn without_keys_the_module_says_what_to_configure() {
    let server = Setup::without_keys().start();
    assert_has!(server.check(&token!()), "JWTUNAVAILABLE", "secret-file", "key-file", "jwks-url");
    assert_eq!(server.status("nonsense"), "malformed");
    assert_eq!(server.ask("JWT.BUMPVER alice"), "1");
}

#[test]
fn an_evicting_policy_stops_decisions_but_not_revocations() {
    let (server, good) = (Setup::hs256().start(), token!());
    server.ok("CONFIG SET maxmemory-policy volatile-lru");
    assert_eq!(server.status(&good), "valid");
    server.ok("CONFIG SET maxmemory 1gb");
    for command in ["CHECK", "ISREVOKED", "CONSUME"] {
        assert_has!(ask!(server, "JWT.{command} {good}"), "JWTUNAVAILABLE", "noeviction");
    }
    assert_eq!(server.status(&token!("exp": 1)), "expired");
    assert_eq!(server.status(&forged(&good)), "bad-signature");
    assert_eq!(ask!(server, "JWT.REVOKE {}", token!()), "1");
    server.ok("CONFIG SET jwt.allow-eviction yes");
    assert_eq!(server.status(&good), "valid");
    server.ok("CONFIG SET jwt.allow-eviction no maxmemory-policy noeviction");
    assert_eq!(server.status(&good), "valid");
}
