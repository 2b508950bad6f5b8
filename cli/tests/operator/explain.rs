use testkit::cluster::node;
use testkit::*;

use super::{run, run_with, with_shop};

#[test]
fn it_leads_with_the_verdict_and_shows_each_rule() {
    let server = Setup::hs256().start();
    let token = token!("jti": "t1", "tv": 0, "exp": 4_000_000_000_u32);
    server.ask("JWT.BUMPVER alice");
    let out = run_with(&server, "explain", &token).succeeded().out;
    assert!(out.starts_with("stale-version: the version-claim"), "{out}");
    assert_has!(out, "4000000000 (2096-10-02T07:06:40Z)", "jwt-blacklist:t1", "expiry          ok");
    assert!(!out.contains(&token));

    let [object] = &run_with(&server, "explain --json", &token).objects()[..] else { panic!() };
    assert_eq!([&object["status"], &object["claims"]["jti"]], ["stale-version", "t1"]);
    assert_eq!(
        [&object["rules"]["ban"], &object["key-names"]["subject"]],
        ["ok", "jwt-subject:alice"]
    );
}

#[test]
fn it_names_the_cause() {
    let (server, token) = (Setup::hs256().start(), token!("sid": "phone"));
    assert_eq!(run_with(&server, "explain --json", &token).column("cause"), json!([null]));
    server.ask("JWT.ENDSESSION alice phone");
    assert_eq!(run_with(&server, "explain --json", &token).column("cause"), json!(["session"]));
    assert_has!(run_with(&server, "explain", &token).out, "cause           session");
}

#[test]
fn it_takes_a_token_as_people_save_it() {
    let server = Setup::hs256().start();
    let token = token!();
    let utf16 = format!("\u{feff}{token}\r\n").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for input in
        [format!("Bearer {token}\n").into(), format!("\u{feff} {token}").into_bytes(), utf16]
    {
        assert!(run_with(&server, "explain", input).out.starts_with("valid"));
    }
    assert!(run_with(&server, "explain", b"\xff\x00junk").succeeded().out.starts_with("malformed"));
    assert_has!(run_with(&server, "explain", " \n").failed().errors, "no token");
    assert_has!(run_with(&server, "explain", vec![b'a'; 4 << 20]).failed().errors, "longer");
    let refusal = run(&server, &format!("explain {token}")).failed().errors;
    assert!(refusal.contains("standard input") && !refusal.contains(&token));
}

#[test]
fn it_passes_on_demands_and_finds_the_slot() {
    let nodes = shards(|| with_shop(node()).line("jwt.subject-claim user"));
    let token = "{alice}".to_owned()
        + &token!("user": "bob", "iss": "shop", "scope": "read", "roles": ["staff"], "use": "a");
    for (options, status) in [
        ("--scope read --claim use=a --any-of roles=admin,staff --typ jwt --no-claim cnf", "valid"),
        ("--scope write", "forbidden"),
        ("--any-of roles=admin,owner", "forbidden"),
        ("--claim use=b", "wrong-claim"),
        ("--typ at+jwt", "wrong-claim"),
        ("--no-claim use", "wrong-claim"),
    ] {
        let outcome = run_with(&nodes[0], &format!("explain --json --realm * {options}"), &token);
        assert_eq!(
            [outcome.column("status"), outcome.column("realm")],
            [json!([status]), json!(["shop"])]
        );
    }
}

#[test]
fn a_forged_claim_cannot_steer_the_terminal() {
    let server = Setup::hs256().start();
    let payload = base64url(json!({"x\nvalid: \x1b[2J": "\u{202e}\u{9b}"}).to_string());
    let token = token!();
    let parts: Vec<_> = token.split('.').collect();
    let out = run_with(&server, "explain", [parts[0], &payload, parts[2]].join(".")).out;
    assert_has!(out, "bad-signature", "unverified", r"x\nvalid: \u{1b}[2J", r"\u{202e}\u{9b}");
}

#[test]
fn it_fails_where_the_module_cannot_decide() {
    let server = Setup::hs256().line("maxmemory 1gb").line("maxmemory-policy allkeys-lru").start();
    assert_has!(run_with(&server, "explain", token!()).failed().out, "error: ", "allkeys-lru");
}
