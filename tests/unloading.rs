//! `MODULE UNLOAD` is refused while the server still points to the module's commands.

use testkit::*;

fn assert_refused(server: &Server, why: &str) {
    let before = server.log().matches(why).count();
    assert_eq!(server.word("MODULE UNLOAD jwt"), "ERR");
    // Valkey minds ACL rules itself, and does not ask.
    let is_not_asked = why == "ACL rule" && !server.info("valkey_version").is_empty();
    assert!(is_not_asked || server.log().matches(why).count() > before);
}

fn idle() -> Server {
    let server = Setup::hs256().start();
    server.await_scan();
    server
}

#[test]
fn not_under_a_connection_that_could_run_a_freed_command() {
    let server = idle();
    let (other, token) = (server.connect(), token!());
    assert_eq!(other.status(&token), "valid");
    assert_refused(&server, "last command");

    let queued = other.pipeline(["MULTI".into(), format!("JWT.REVOKE {token}"), "PING".into()]);
    assert_eq!(queued, ["OK", "QUEUED", "QUEUED"]);
    assert_refused(&server, "MULTI");
    assert_eq!(other.ask("EXEC"), "1 PONG");
    drop(other);
    eventually("the unload", || server.ask("MODULE UNLOAD jwt") == "OK");
}

#[test]
fn not_under_an_acl_rule_that_names_its_commands() {
    let server = idle();
    let category = (!server.is_redis_before(7, 4)).then_some("+@jwt");
    for rules in ["+jwt.check", "+@all -jwt.ban", "(+jwt.check)"].into_iter().chain(category) {
        server.ok(&format!("ACL SETUSER gateway reset {rules}"));
        assert_refused(&server, "ACL rule");
    }
    server.ok("ACL SETUSER gateway reset +@read ~jwt.*");
    server.ok("MODULE UNLOAD jwt");
    assert_has!(server.ask("ACL LIST"), "gateway");
}
