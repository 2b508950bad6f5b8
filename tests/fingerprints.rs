//! The fingerprints in `INFO jwt`, by which an operator finds the node that differs.

use std::collections::BTreeSet;

use testkit::*;

use crate::key_urls::{following, signer};

fn fingerprints(server: &Server) -> [String; 2] {
    ["keys", "settings"].map(|of| server.info(&format!("jwt_{of}_fingerprint")))
}

/// Whether the keys' fingerprint changes, and whether the settings' does.
fn changes(server: &Server, action: impl FnOnce()) -> [bool; 2] {
    let before = fingerprints(server);
    action();
    let after = fingerprints(server);
    [0, 1].map(|n| before[n] != after[n])
}

#[test]
fn nodes_that_decide_alike_agree() {
    let (a, b) = (signer("a"), signer("b"));
    let [one, other] = [("one", [&a, &b]), ("other", [&b, &a])].map(|(path, keys)| {
        Setup::hs256().file(path, Signer::jwks(&keys)).line(&format!("jwt.key-file {path}")).start()
    });
    assert_eq!(fingerprints(&one), fingerprints(&other));
    assert_eq!(changes(&one, || one.ok("JWT.RELOAD")), [false, false]);
    assert_eq!(changes(&one, || one.ok("CONFIG SET jwt.default-ttl 1")), [false, true]);
    assert_eq!(changes(&one, || one.write("secret", SECRET.repeat(2))), [false, false]);
    assert_eq!(changes(&one, || one.ok("JWT.RELOAD")), [true, false]);
}

#[test]
fn they_follow_key_urls_and_named_realms() {
    let issuer = Issuer::http(Answer::keys(&[&signer("a")]));
    let realms = |leeway| json!({"shop": {"secret-file": "secret", "leeway": leeway}}).to_string();
    let setup = following(&issuer).file("secret", SECRET).file("realms", realms(1));
    let (server, new) = (setup.line("jwt.realms-file realms").start(), signer("a"));
    server.await_info("jwt_keys", "2");
    server.write("realms", realms(2));
    assert_eq!(changes(&server, || server.ok("JWT.RELOAD")), [false, true]);
    let rotate = || {
        issuer.answer(Answer::keys(&[&new]));
        server.ok("JWT.RELOAD");
        server.await_status(&new.token(json!({})), "valid");
    };
    assert_eq!(changes(&server, rotate), [true, false]);
}

#[test]
fn they_confirm_no_guess_of_a_weak_secret() {
    let server = Setup::hs256().line("jwt.allow-weak-keys yes").start();
    let shown = ["changeme", "hunter2", "a longer passphrase"].map(|secret| {
        server.write("secret", secret);
        server.ok("JWT.RELOAD");
        fingerprints(&server)
    });
    assert!(!shown[0][0].is_empty());
    assert_eq!(BTreeSet::from(shown).len(), 1);
}
