//! The file of `--config`, at the start and after SIGHUP.

use testkit::*;

#[test]
fn a_wrong_file_is_refused_by_name() {
    let too_many = format!("[policy.a]\nscope = {:?}", ["read"; 65]);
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
        ("", "the file is empty"),
        ("# To do.\n", "the file is empty"),
        ("policy.a.require-dpop = true", "need a resource"),
        ("policy.a.resource = 'api.example.com'", "write a URL such as"),
        ("policy.a.resource = 'https://me:hunter2@a/'", "without a user"),
        ("policy.a.resource = 'https://a/\"'", "write a URL such as"),
        ("policy.a.resource = 'https://a/x'\npolicy.b.resource = 'https://b/x'", "have one path"),
        ("policy.a.audience = []", "no token could pass"),
        ("policy.a.header = 'a b'", "a header's name"),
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
fn sighup_takes_up_a_good_file_and_no_other() {
    let (_server, service) = super::serving("policy.default.scope = ['a']");
    let mut kept_open = service.connect();
    let reload = |config: &str, logged: &str| {
        std::fs::write(service.folder().join("serve.toml"), config).unwrap();
        signal(service.pid(), "HUP");
        service.await_log(logged);
        let has_failed =
            service.get("/metrics", &[]).body.contains("\nredis_jwt_http_reload_failed 1");
        (["a", "b"].map(|scope| service.status(&token!("scope": scope))), has_failed)
    };
    assert_eq!(reload("", "the file is empty"), ([200, 403], true));
    assert_eq!(reload("realm = 'default'", "no policy any more"), ([200, 403], true));
    assert_eq!(reload("policy.default.scope = ['b'", "line 1"), ([200, 403], true));
    assert_eq!(kept_open.request("GET /healthz", &[], "").status, 200);
    assert_eq!(
        reload("policy.default.scope = ['b']", "read serve.toml again"),
        ([403, 200], false)
    );
    assert_eq!(kept_open.request("GET /healthz", &[], "").status, 200);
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
    let rights = json!({"scope": "orders:read", "realm_access": {"roles": ["staff", "buyer"]}});
    let header = r#"{"alg":"HS256","typ":"at+jwt"}"#;
    let token = Signer::new("HS256").sign_under(header, claims(rights).to_string());
    assert_eq!(service.check("orders", &token).header("x-auth-roles"), Some("staff,buyer"));
}
