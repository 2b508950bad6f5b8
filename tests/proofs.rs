//! `JWT.PROVE`, against sections 4.3 and 7 of RFC 9449.

use testkit::*;

use testkit::cluster::{node, owning_all_slots};

fn bound_to(holder: &Signer) -> String {
    token!("cnf": {"jkt": holder.thumbprint()}, "scope": "read")
}

fn prove(server: &Client, token: &str, proof: &str) -> String {
    server.call(&["JWT.PROVE", token, proof, "GET", PROVEN_URL, "WITHCAUSE"])
}

#[test]
fn a_proof_of_any_public_key_counts_once() {
    let server = Setup::hs256().start();
    for alg in ["ES256", "ES384", "ES512", "EdDSA", "Ed25519", "RS256", "PS512"] {
        let holder = Signer::new(alg);
        let token = bound_to(&holder);
        let proof = holder.proof(&token, json!({}));
        let explained = || ask!(server, "JWT.EXPLAIN {token} PROOF {proof} GET {PROVEN_URL}");
        assert_has!(explained(), "status valid", "proof ok");
        assert_has!(prove(&server, &format!("dpop {token}"), &proof), "valid {");
        assert_has!(prove(&server, &token, &proof), "bad-proof", "used before");
        assert_has!(explained(), "status bad-proof");
    }
}

#[test]
fn each_fault_of_a_proof_is_named_and_spends_nothing() {
    let (server, [holder, thief]) = (Setup::hs256().start(), ["ES256"; 2].map(Signer::new));
    let token = bound_to(&holder);
    let with = |changes| holder.proof(&token, changes);
    let under = |header| holder.proof_under(header, &token, json!({}));
    let rsa =
        |n: usize, e: &str| json!({"jwk": {"kty": "RSA", "n": base64url(vec![255; n]), "e": e}});
    for (proof, cause) in [
        (String::new(), "is empty"),
        ("junk".into(), "malformed"),
        (with(json!({"pad": "x".repeat(8000)})), "longer than 8192"),
        (under(json!({"typ": "JWT"})), "typ"),
        (under(json!({"alg": "none"})), "alg"),
        (under(json!({"alg": "HS256"})), "alg"),
        (under(json!({"alg": "ES384"})), "does not go with"),
        (under(json!({"jwk": null})), "no jwk"),
        (under(json!({"jwk": merged(holder.jwk(), json!({"d": "AQAB"}))})), "private"),
        (under(json!({"jwk": Signer::new("HS256").jwk()})), "a secret"),
        (under(rsa(513, "AQAB")), "4096 bits"),
        (under(rsa(256, "AQAAAAAB")), "exponent"),
        (thief.proof(&token, json!({})), "cnf.jkt other-key"),
        (thief.proof_under(json!({"jwk": holder.jwk()}), &token, json!({})), "signature"),
        (holder.proof(&bound_to(&holder), json!({})), "another token"),
        (with(json!({"ath": null})), "no ath"),
        (with(json!({"jti": ""})), "no jti"),
        (with(json!({"iat": null})), "no iat"),
        (with(json!({"iat": now() - 62})), "behind"),
        (with(json!({"iat": now() + 100})), "ahead"),
        (with(json!({"htm": "POST"})), "htm"),
    ] {
        assert_has!(prove(&server, &token, &proof), "bad-proof", cause);
    }
    let unbound = token!();
    assert_has!(prove(&server, &unbound, &holder.proof(&unbound, json!({}))), "no cnf.jkt");
    assert_eq!(server.keys(), [""; 0]);

    server.ok("CONFIG SET jwt.proof-window 300");
    assert_has!(prove(&server, &token, &with(json!({"iat": now() - 200}))), "valid {");
}

#[test]
fn urls_are_compared_in_their_normal_form() {
    let (server, holder) = (Setup::hs256().start(), Signer::new("ES256"));
    let token = bound_to(&holder);
    for (htu, url, status) in [
        ("https://a.example/b", "https://a.example/b?q=[1]#f", "valid"),
        ("HTTPS://A.example:443/x/../%62", "https://a.example/b", "valid"),
        ("http://a.example", "http://a.example:80/", "valid"),
        ("https://a.example/%c3%a4", "https://a.example/%C3%A4", "valid"),
        ("https://a.example/a|b", "https://a.example/a|b", "valid"),
        ("https://a.example/b", "http://a.example/b", "bad-proof"),
        ("https://a.example/b", "https://a.example:8443/b", "bad-proof"),
        ("https://a.example/b", "https://a.example/B", "bad-proof"),
        ("https://a.example/b", "https://a.example/b/", "bad-proof"),
        ("https://a.example/a%2Fb", "https://a.example/a/b", "bad-proof"),
        ("https://a.example/a|b", "https://a.example/c|d", "bad-proof"),
    ] {
        let proof = holder.proof(&token, json!({"htu": htu}));
        assert_eq!(server.word(&format!("JWT.PROVE {token} {proof} GET {url}")), status, "{htu}");
    }
}

#[test]
fn a_bad_proof_comes_after_a_revocation_and_before_rights() {
    let (server, holder) = (Setup::hs256().start(), Signer::new("ES256"));
    let token = bound_to(&holder);
    let proof = holder.proof(&token, json!({}));
    let status = |proof: &str, scope| {
        server.word(&format!("JWT.PROVE {token} {proof} GET {PROVEN_URL} SCOPE {scope}"))
    };
    assert_eq!([status("junk", "write"), status(&proof, "write")], ["bad-proof", "forbidden"]);
    assert_eq!(status(&proof, "read"), "valid");
    assert_eq!(ask!(server, "JWT.REVOKE {token}"), "1");
    assert_eq!(status("junk", "read"), "revoked");
    let refresh = token!("cnf": {"jkt": holder.thumbprint()}, "typ": "Refresh");
    assert_has!(prove(&server, &refresh, &holder.proof(&refresh, json!({}))), "wrong-claim");
}

#[test]
fn a_marker_is_small_ends_with_the_window_and_is_no_revocation() {
    let (server, holder) = (Setup::hs256().line("jwt.max-entries 1").start(), Signer::new("ES256"));
    let (token, events, iat) = (bound_to(&holder), server.subscribe(), now());
    for jti in ["a", "b"].map(|letter| letter.repeat(4000)) {
        let proof = holder.proof(&token, json!({"jti": jti, "iat": iat}));
        assert_has!(prove(&server, &token, &proof), "valid {");
    }
    for marker in server.keys() {
        assert_eq!(marker.len(), "jwt-proof:".len() + 32);
        assert_eq!(server.number(&format!("PEXPIRETIME {marker}")) / 1000, iat + 60);
    }
    server.ok("FLUSHALL");
    assert_eq!(server.count("jwt_lost_at"), 0);
    assert_eq!(ask!(server, "JWT.REVOKE {token}"), "1");
    assert_eq!(events.event()["event"], "revoke");
}

#[test]
fn a_spent_proof_stays_spent_on_a_promoted_replica() {
    let (primary, holder) = (Setup::hs256().tcp().start(), Signer::new("ES256"));
    let replica = Setup::hs256().line(&format!("replicaof 127.0.0.1 {}", primary.port())).start();
    let token = bound_to(&holder);
    replica.await_info("master_link_status", "up");
    let proof = holder.proof(&token, json!({}));
    assert_has!(prove(&replica, &token, &proof), "READONLY");
    assert_has!(prove(&primary, &token, &proof), "valid {");
    eventually("the marker has arrived", || replica.keys().len() == 1);
    replica.ok("REPLICAOF NO ONE");
    assert_has!(prove(&replica, &token, &proof), "used before");
}

#[test]
fn in_a_cluster_and_a_script_it_is_spent_in_its_tokens_slot() {
    let (node, holder) = (owning_all_slots(node()), Signer::new("ES256"));
    let token = bound_to(&holder);
    let (proof, tagged) = (holder.proof(&token, json!({})), format!("{{alice}}DPoP {token}"));
    assert_has!(prove(&node, &format!("{{bob}}{token}"), &proof), "JWTSLOT");
    let script = "return redis.call('JWT.PROVE', KEYS[1], ARGV[1], 'GET', ARGV[2])";
    assert_has!(node.call(&["EVAL", script, "1", &tagged, &proof, PROVEN_URL]), "valid {");
    assert_has!(prove(&node, &tagged, &proof), "used before");
}
