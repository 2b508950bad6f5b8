//! What the service refuses to start with.

use testkit::*;

#[test]
fn a_wrong_file_is_refused_by_name() {
    let too_many = format!("[policy.a]\nscope = {:?}", ["read"; 64]);
    for (config, cause) in [
        ("relm = 'a'", "line 1: unknown field `relm`"),
        ("[policy.a]\nscopes = ['a']", "line 2: unknown field `scopes`"),
        ("[client.a]\nsecret = 'hunter2'", "unknown field `secret`"),
        ("[client.a]\nsecret-file = 'absent'", "cannot read absent"),
        ("[client.a]\nsecret-file = 'empty'", "is empty"),
        ("[policy.a]\nscope = ['read write']", "is not one scope"),
        (&too_many, "more than 64 demands"),
        ("[policy.a]\nany-of = { roles = [] }", "takes 1 to 256 values"),
        ("[policy.a]\nany-of = { realm_access.roles = ['a'] }", "with dots in quotes"),
        ("[policy.a]\nclaim = { role = ['a', 'b'] }", "use any-of"),
        ("[policy.a]\nheaders = { Content-Length = 'sub' }", "\"Content-Length\" cannot be"),
        ("[policy.a]\nheaders = { 'a b' = 'sub' }", "\"a b\" cannot be"),
        ("[policy.'a/b']", "a policy's name"),
        ("realm = 'Shop'", "realm \"Shop\""),
    ] {
        let files = [("serve.toml", config), ("empty", "\n")];
        let error = Service::try_start(&["--config", "serve.toml"], &files).err().unwrap();
        assert_has!(error, "serve.toml", cause);
        assert!(!error.contains("hunter2"));
    }
}

#[test]
fn a_file_from_windows_is_the_same() {
    let server = Setup::hs256().start();
    let service = Service::configured(&server.url(), "\u{feff}[policy.a]\r\nscope = ['a']\r\n");
    assert_eq!(
        ["a", "b"].map(|scope| service.check("a", &token!("scope": scope)).status),
        [200, 403]
    );
}

#[test]
fn no_message_shows_the_password() {
    for url in ["redis://:hunter2#@localhost", "redis://user:hunter2/x@localhost", "hunter2"] {
        let error = Service::try_start(&["--redis", url], &[]).err().unwrap();
        assert!(error.contains("%2F") && !error.contains("hunter2"), "{error}");
    }
    let help = program().args(["serve", "--help"]).env("REDIS_URL", "redis://:hunter2@a").output();
    let help = String::from_utf8(help.unwrap().stdout).unwrap();
    assert!(help.contains("REDIS_URL") && !help.contains("hunter2"), "{help}");
}

#[test]
fn the_manuals_file_does_what_it_says() {
    let (_, rest) = include_str!("../../../docs/gateways.md").split_once("```toml\n").unwrap();
    let files = [("serve.toml", rest.split_once("```").unwrap().0), ("kong.secret", "secret")];
    let server = Setup::hs256().start();
    let service = Service::start(&["--redis", &server.url(), "--config", "serve.toml"], &files);
    let rights = json!({"scope": "orders:read", "token_use": "access",
        "realm_access": {"roles": ["staff", "buyer"]}});
    let header = r#"{"alg":"HS256","typ":"at+jwt"}"#;
    let token = Signer::new("HS256").sign_under(header, claims(rights).to_string());
    assert_eq!(service.check("orders", &token).header("x-auth-roles"), Some("staff,buyer"));
}
