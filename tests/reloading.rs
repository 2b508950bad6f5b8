//! Taking up changed files: `JWT.RELOAD`, `CONFIG SET` of the same path, and `file-refresh`.

use testkit::*;

const NEW_SECRET: &str = "the secret that replaces the one which has leaked";

fn new_token() -> String {
    Signer::with_secret("HS256", NEW_SECRET).token(json!({}))
}

fn with_shop() -> Setup {
    let realms = json!({"shop": {"secret-file": "shop"}}).to_string();
    Setup::hs256().file("shop", SECRET).file("realms", realms).line("jwt.realms-file realms")
}

fn in_shop(server: &Server, token: &str) -> String {
    server.word(&format!("JWT.CHECK {token} REALM shop"))
}

#[test]
fn a_failed_reload_shows_in_the_log_and_in_info_until_it_is_mended() {
    let server = with_shop().start();
    assert_eq!(server.info("jwt_last_reload_error"), "none");
    server.write("secret", "");
    assert_has!(server.ask("JWT.RELOAD"), "ERR", "secret-file", "empty");
    assert_has!(server.log(), "JWT.RELOAD failed", "empty");
    assert_eq!(server.status(&token!()), "valid");
    for unrelated in ["leeway 1", "realms-file realms"] {
        server.ok(&format!("CONFIG SET jwt.{unrelated}"));
        assert_has!(server.info("jwt_last_reload_error"), "secret-file", "empty");
    }
    server.write("secret", NEW_SECRET);
    server.ok("CONFIG SET jwt.secret-file secret");
    assert_eq!(server.info("jwt_last_reload_error"), "none");
}

#[test]
fn setting_the_same_path_ends_a_leaked_secret() {
    let (server, leaked) = (with_shop().start(), token!());
    for command in [
        "CONFIG SET jwt.secret-file secret",
        "config set JWT.SECRET-FILE secret",
        "CONFIG SET jwt.leeway 1 jwt.secret-file secret",
    ] {
        server.write("secret", SECRET);
        server.ok("JWT.RELOAD");
        assert_eq!(server.status(&leaked), "valid");
        server.write("secret", NEW_SECRET);
        let replies = server.pipeline([command.into(), format!("JWT.CHECK {leaked}")]);
        assert_has!(replies.join(" "), "OK bad-signature");
        assert_eq!(server.status(&new_token()), "valid");
    }
    assert_eq!(in_shop(&server, &leaked), "valid");
    server.write("shop", NEW_SECRET);
    server.ok("CONFIG SET jwt.realms-file realms");
    assert_eq!(in_shop(&server, &leaked), "bad-signature");
}

#[test]
fn setting_the_same_path_reads_a_key_file_again() {
    let (old, new) = (Signer::new("ES256"), Signer::new("ES256"));
    let (server, tokens) =
        (Setup::trusting(&old).start(), [&old, &new].map(|key| key.token(json!({}))));
    assert_eq!(server.status(&tokens[0]), "valid");
    server.write("keys", new.key_file());
    server.ok("CONFIG SET jwt.key-file keys");
    assert_eq!(tokens.map(|token| server.status(&token)), ["bad-signature", "valid"]);
}

#[test]
fn a_bad_file_at_the_same_path_never_leaves_the_leaked_secret_in_use() {
    let (server, leaked) = (with_shop().start(), token!());
    assert_eq!([server.status(&leaked), in_shop(&server, &leaked)], ["valid"; 2]);
    server.write("secret", "short");
    server.ok("CONFIG SET jwt.secret-file secret");
    for unrelated in
        ["PING", "CONFIG SET jwt.leeway 1", "CONFIG SET jwt.realms-file realms", "JWT.RELOAD"]
    {
        server.ask(unrelated);
        for reply in [server.check(&leaked), server.ask("JWT.HEALTH")] {
            assert_has!(reply, "JWTUNAVAILABLE", "secret-file", "JWT.RELOAD");
        }
    }
    assert_eq!(in_shop(&server, &leaked), "valid");
    assert_eq!(server.ask("JWT.BAN bob"), "1");
    server.write("secret", NEW_SECRET);
    server.ok("JWT.RELOAD");
    assert_eq!([server.status(&leaked), server.status(&new_token())], ["bad-signature", "valid"]);

    server.write("realms", "{");
    server.ok("CONFIG SET jwt.realms-file realms");
    assert_eq!(
        [in_shop(&server, &leaked), server.status(&new_token())],
        ["JWTUNAVAILABLE", "valid"]
    );
}

#[test]
fn file_refresh_takes_up_keys_and_realms_and_is_off_by_default() {
    let (server, unwatched) = (with_shop().line("jwt.file-refresh 1").start(), with_shop().start());
    let old = token!();
    assert_eq!(server.status(&old), "valid");
    unwatched.replace("secret", NEW_SECRET);
    server.replace("secret", NEW_SECRET);
    server.await_status(&old, "bad-signature");

    server.write("other", NEW_SECRET);
    server.replace("realms", json!({"shop": {"secret-file": "other"}}).to_string());
    eventually("the realm changes", || in_shop(&server, &old) == "bad-signature");
    server.replace("other", SECRET);
    eventually("its new file is watched too", || in_shop(&server, &old) == "valid");
    assert_eq!(unwatched.status(&old), "valid");
}

#[test]
fn file_refresh_keeps_the_old_keys_while_a_file_is_bad() {
    let (server, old) = (Setup::hs256().start(), token!());
    std::fs::remove_file(server.folder().join("secret")).unwrap();
    server.ok("CONFIG SET jwt.file-refresh 1");
    server.await_log("file-refresh failed");
    assert_has!(server.info("jwt_last_reload_error"), "secret-file");
    assert_eq!(server.status(&old), "valid");
    server.replace("secret", NEW_SECRET);
    server.await_status(&old, "bad-signature");
    assert_eq!(server.info("jwt_last_reload_error"), "none");
}

#[test]
fn a_file_that_is_read_again_ends_its_old_key_in_every_realm() {
    let realms = json!({"shop": {"secret-file": "./secret"}}).to_string();
    let server = Setup::hs256().file("realms", realms).line("jwt.realms-file realms").start();
    let check = format!("JWT.CHECK {} REALM shop", token!());
    assert_eq!(server.word(&check), "valid");
    server.write("secret", SECRET.to_uppercase());
    server.ok("CONFIG SET jwt.secret-file secret");
    assert_eq!(server.word(&check), "bad-signature");
}

#[test]
fn a_reload_takes_up_all_of_five_thousand_realms_before_it_replies() {
    let server = with_shop().start();
    let realm = |n| (format!("r{n}"), json!({"secret-file": "shop"}));
    let realms: serde_json::Map<_, _> = (0..5000).map(realm).collect();
    server.write("realms", json!(realms).to_string());
    let replies =
        server.pipeline(["JWT.RELOAD".into(), format!("JWT.CHECK {} REALM r4999", token!())]);
    assert_has!(replies.join(" "), "OK valid");
    assert_eq!(server.count("jwt_realms"), 5001);
}
