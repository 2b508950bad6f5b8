//! Keys that sign for more than one party: a provider's, a CA's, and one that has leaked.

use std::fs;

use testkit::*;

fn following(issuer: &Issuer, more: &str) -> Server {
    let setup = Setup::without_keys().line(&format!("jwt.jwks-url {}\n{more}", issuer.url()));
    let server = setup.start();
    eventually("the keys are there", || server.ask("JWT.HEALTH") == "OK");
    server
}

#[test]
fn under_a_key_url_an_issuer_and_an_audience_must_be_named() {
    let signer = Signer::new("ES256").kid("a");
    let issuer = Issuer::http(Answer::keys(&[&signer]));
    let (server, token) = (following(&issuer, ""), signer.token(json!({"iss": "x", "aud": ["y"]})));
    assert_eq!(server.status(&signer.token(json!({}))), "valid");
    assert_has!(server.check(&token), "wrong-issuer", "set issuer");
    assert_has!(ask!(server, "JWT.REVOKE {token}"), "JWTINVALID wrong-issuer");
    server.ok("CONFIG SET jwt.issuer *");
    assert_has!(server.check(&token), "wrong-audience", "set audience");
    server.ok("CONFIG SET jwt.audience *");
    assert_eq!(server.status(&token), "valid");
    assert_eq!(server.word(&format!("JWT.CHECK {token} REALM *")), "wrong-issuer");
    assert_has!(server.ask("CONFIG SET jwt.issuer *,x"), "stands alone");

    assert_eq!(Setup::trusting(&signer).start().status(&token), "valid");
}

#[test]
fn another_issuers_token_fetches_no_keys() {
    let issuer = Issuer::http(Answer::keys(&[&Signer::new("ES256").kid("a")]));
    let (server, stranger) = (following(&issuer, "jwt.issuer ours"), Signer::new("ES256").kid("b"));
    let [theirs, ours] = ["theirs", "ours"].map(|iss| stranger.token(json!({"iss": iss})));
    assert_has!(ask!(server, "JWT.REVOKE {theirs}"), "JWTINVALID unknown-key");
    assert_has!(ask!(server, "JWT.REVOKE {ours}"), "JWTFETCHING");
}

/// The leaf's certificate, and then its CA's.
fn chain(ca: &Signer, leaf: &Signer, leaf_name: &str) -> String {
    let server = Setup::without_module().file("key", &ca.private_pem).start();
    let [key, certificate] =
        ["key", "ca"].map(|name| server.folder().join(name).display().to_string());
    let own = openssl(&format!("req -x509 -key {key} -subj /CN=ca -days 1"), "");
    fs::write(&certificate, &own).unwrap();
    let request =
        openssl(&format!("req -new -key /dev/stdin -subj /CN={leaf_name}"), &leaf.private_pem);
    let issued = openssl(&format!("x509 -req -CA {certificate} -CAkey {key} -days 1"), request);
    String::from_utf8([issued, own].concat()).unwrap()
}

#[test]
fn a_chains_ca_signs_no_token() {
    let [ca, leaf] = ["ES256"; 2].map(Signer::new);
    for leaf_name in ["leaf", "ca"] {
        let setup = Setup::without_keys().file("keys", chain(&ca, &leaf, leaf_name));
        let server = setup.line("jwt.key-file keys").start();
        let statuses = [&leaf, &ca].map(|signer| server.status(&signer.token(json!({}))));
        assert_eq!(statuses, ["valid", "bad-signature"], "{leaf_name}");
        assert_has!(server.log(), "it is a CA's");
    }
}

#[test]
fn self_signed_certificates_of_one_name_all_count() {
    let signers = ["ES256"; 3].map(Signer::new);
    let as_ca = |signer: &Signer| {
        openssl("req -x509 -key /dev/stdin -subj /CN=localhost -days 1", &signer.private_pem)
    };
    let file = [as_ca(&signers[0]), as_ca(&signers[1]), signers[2].certificate().into()].concat();
    let server = Setup::without_keys().file("keys", file).line("jwt.key-file keys").start();
    assert_eq!(signers.map(|signer| server.status(&signer.token(json!({})))), ["valid"; 3]);
}

#[test]
fn a_key_url_that_serves_a_private_key_in_any_form_withdraws_its_keys() {
    let signer = Signer::new("RS256").kid("a");
    let pem = &signer.private_pem;
    let inside: String = pem.lines().filter(|line| !line.starts_with('-')).collect();
    let beside_its_own = |more| json!({"keys": [signer.jwk(), merged(signer.jwk(), more)]});
    let issuer = Issuer::http(Answer::keys(&[&signer]));
    let (server, token) = (following(&issuer, "jwt.jwks-cache-dir ."), signer.token(json!({})));
    for document in [
        format!("{}{pem}", signer.public_pem()),
        pem.replace("PRIVATE", "PUBLIC"),
        inside.clone(),
        json!({"a": pem}).to_string(),
        beside_its_own(json!({"kid": "b", "d": "AQAB"})).to_string(),
        beside_its_own(json!({"p": "AQAB", "q": "AQAB"})).to_string(),
    ] {
        for (answer, status) in [(Signer::jwks(&[&signer]), "valid"), (document, "unknown-key")] {
            issuer.answer(Answer::Body(answer));
            server.ok("JWT.RELOAD");
            server.await_status(&token, status);
        }
        for file in fs::read_dir(server.folder()).unwrap() {
            let text = fs::read_to_string(file.unwrap().path()).unwrap_or_default();
            assert!(!text.contains(&inside[..60]));
        }
    }
}

#[test]
fn a_changed_file_is_taken_up_by_default_and_never_half_written() {
    let (server, secret) = (Setup::hs256().start(), "a".repeat(400));
    assert_eq!(server.ask("CONFIG GET jwt.file-refresh"), "jwt.file-refresh 5");
    server.ok("CONFIG SET jwt.file-refresh 1");
    for length in (40..=400).step_by(10) {
        server.write("secret", &secret[..length]);
        std::thread::sleep(std::time::Duration::from_millis(80));
    }
    server.await_status(&Signer::with_secret("HS256", secret).token(json!({})), "valid");
    assert_eq!(server.log().matches("keys read from its files").count(), 2);
}
