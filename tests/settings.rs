//! Settings as directives, load arguments and `CONFIG SET`.

use testkit::*;

const WRONG: [(&str, &str); 14] = [
    ("leeway", "-1"),
    ("leeway", "5s"),
    ("max-ttl", "0"),
    ("max-ttl", "9223372036854775807"),
    ("default-ttl", "1.5"),
    ("long-lived", "forever"),
    ("require-id", "maybe"),
    ("algorithms", "HS256,none"),
    ("secret-encoding", "base32"),
    ("jwks-url", "http://keys.example/"),
    ("bloom-error-rate", "1"),
    ("cache-size", "lots"),
    ("key-file", "missing"),
    ("realms-file", "missing"),
];

#[test]
fn a_wrong_value_is_refused_by_name_in_all_three_places() {
    let server = Setup::hs256().start();
    let before = pairs(&server.value("CONFIG GET jwt.*"));
    for (name, value) in WRONG {
        assert_has!(ask!(server, "CONFIG SET jwt.issuer x jwt.{name} {value}"), "ERR", name);
        assert_has!(Setup::hs256().line(&format!("jwt.{name} {value}")).refusal(), name);
        let log = Setup::hs256().load_with(&format!("{name} {value}")).refusal();
        assert_has!(log, format!("cannot load: {name}"));
    }
    assert_eq!(pairs(&server.value("CONFIG GET jwt.*")), before);
    assert_eq!(server.status(&token!()), "valid");
}

#[test]
fn a_wrong_name_stops_the_load() {
    assert_has!(Setup::hs256().load_with("audiance api").refusal(), "audiance");
    assert_has!(Setup::hs256().load_with("leeway").refusal(), "leeway", "missing");
    let server = Setup::hs256().start();
    assert_has!(server.ask("CONFIG SET jwt.audiance api"), "ERR", "audiance");
    // The server itself refuses an unknown directive, and Redis 7 does not say which.
    let complaint = if server.is_redis_before(8, 0) { "Module Configuration" } else { "audiance" };
    assert_has!(Setup::hs256().line("jwt.audiance api").refusal(), complaint);
}

#[test]
fn a_failed_module_load_leaves_the_server_whole() {
    let server = Setup::without_module().file("secret", SECRET).start();
    for arguments in ["leeway soon", "secret-file missing"] {
        assert_eq!(server.word(&format!("MODULE LOAD {} {arguments}", module_path())), "ERR");
        server.ok("SET jwt-blacklist:a 1");
        assert_eq!(server.ask("CONFIG GET jwt.*"), "");
        assert_has!(server.check("x"), "unknown command");
    }
    server.ok(&format!("MODULE LOADEX {} CONFIG jwt.secret-file secret", module_path()));
    assert_eq!(server.status(&token!("jti": "a")), "revoked");
}

#[test]
fn a_rewrite_keeps_a_change_over_the_load_argument() {
    let mut server = Setup::hs256().load_with("LEEWAY 5 jwt.max-ttl 5000").start();
    assert_eq!(server.ask("CONFIG GET jwt.leeway"), "jwt.leeway 5");
    server.ok("CONFIG SET jwt.leeway 0 jwt.audience api");
    server.ok("CONFIG REWRITE");
    server.restart();
    assert_eq!(server.ask("CONFIG GET jwt.leeway"), "jwt.leeway 0");
    assert_eq!(server.ask("CONFIG GET jwt.max-ttl"), "jwt.max-ttl 5000");
    assert_eq!(server.status(&token!()), "wrong-audience");
}

#[test]
fn two_settings_hold_from_the_load_on() {
    let server = Setup::hs256().start();
    for change in ["token-prefix x:", "workers 2"] {
        assert_has!(ask!(server, "CONFIG SET jwt.{change}"), "immutable");
    }
}

#[test]
fn a_damaged_key_file_blocks_no_other_setting() {
    let server = Setup::hs256().start();
    server.write("secret", "");
    server.ok("CONFIG SET jwt.audience api");
    assert_eq!(server.status(&token!()), "wrong-audience");
}

#[test]
fn the_load_warns_of_move_on_valkey_before_9_1_1_and_nowhere_else() {
    let server = Setup::hs256().start();
    let version = server.info("valkey_version");
    let release: Vec<u32> = version.split('.').map_while(|part| part.parse().ok()).collect();
    let is_named_faulty = !release.is_empty() && release < vec![9, 1, 1];
    assert_eq!(server.log().contains("replicate MOVE"), is_named_faulty, "{version}");

    server.ok("SET key 1");
    assert_eq!(server.ask("MOVE key 1"), "1");
    let has_fault = !server.ask("CLIENT INFO").contains(" db=0 ");
    assert!(is_named_faulty || !has_fault, "this release has the fault, and gets no warning");
}
