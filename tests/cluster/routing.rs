//! Each command reaches the slot of its keys, or fails.

use testkit::*;

use super::{Routed, node, shards};

#[test]
fn every_command_works_for_any_subject() {
    let nodes = shards(|| node().line("jwt.logout-audience client"));
    let (mut client, subscriber) = (Routed::to(&nodes), nodes[2].subscribe());
    for subject in ["alice", "bob", "erin", "a{b}c", "a{b", "a}b", "{}", "{{x}}", "line\nend", "é"]
    {
        let mut tagged =
            |changes| client.tagged("JWT.CHECK", &token(merged(json!({"sub": subject}), changes)));
        let [a, b, c, d] = ["a", "b", "c", "d"].map(|id| tagged(json!({"jti": id, "sid": id})));
        let (refresh, current) =
            (tagged(json!({"sid": "r"})), tagged(json!({"tv": 5, "sid": "new"})));
        let event = json!({"http://schemas.openid.net/event/backchannel-logout": {}});
        let logout =
            token!("sub": subject, "sid": "d", "iss": "op", "aud": "client", "events": event);
        let logout = client.tagged("JWT.LOGOUT", &logout);
        for (command, expected) in [
            (&["JWT.CHECK", &a][..], "valid"),
            (&["JWT.REVOKE", &a, "SESSION"], "1"),
            (&["JWT.CHECK", &a], "revoked"),
            (&["JWT.REVOKEID", subject, "b"], "1"),
            (&["JWT.ISREVOKED", &b], "1"),
            (&["JWT.ENDSESSION", subject, "c"], "1"),
            (&["JWT.CHECK", &c], "revoked"),
            (&["JWT.LOGOUT", &logout], "1"),
            (&["JWT.CHECK", &d], "revoked"),
            (&["JWT.CONSUME", &refresh], "valid"),
            (&["JWT.CONSUME", &refresh], "reused"),
            (&["JWT.SETVER", subject, "3"], "3"),
            (&["JWT.BUMPVER", subject], "4"),
            (&["JWT.BAN", subject], "5"),
            (&["JWT.ISBANNED", subject], "1"),
            (&["JWT.CHECK", &current], "banned"),
            (&["JWT.UNBAN", subject], "1"),
            (&["JWT.GETVER", subject], "5"),
            (&["JWT.CHECK", &current], "valid"),
            (&["JWT.EXPLAIN", &current], "status"),
        ] {
            assert_eq!(client.word(command), expected, "{} for {subject:?}", command[0]);
        }
    }
    assert_eq!(subscriber.event()["subject"], "alice");
    assert_eq!(client.call(&["GET", "jwt-blacklist:{alice}a"]), "1");
    assert_eq!(client.call(&["HGET", "jwt-subject:{alice}alice", "version"]), "5");
    assert_eq!(client.call(&["HGET", "jwt-subject:{b}a{b}c", "version"]), "5");

    let anonymous = client.tagged("JWT.CHECK", &token!("sub": null, "jti": "only-id", "sid": "s"));
    assert!(anonymous.starts_with("{only-id}"));
    assert_has!(
        client.call(&["JWT.REVOKE", &anonymous, "SESSION"]),
        "JWTNOSESSION",
        "subject-claim"
    );
    assert_eq!(client.call(&["JWT.REVOKE", &anonymous]), "1");
    assert_eq!(client.word(&["JWT.CHECK", &anonymous]), "revoked");
    for node in &nodes {
        assert_eq!([node.ask("JWT.RELOAD"), node.ask("JWT.REBUILD")], ["OK"; 2]);
        assert_eq!(node.info("jwt_bloom_state"), "off");
    }
    assert_has!(nodes[0].ask("CONFIG SET jwt.max-entries 5"), "max-entries", "maxmemory");
}

#[test]
fn a_wrong_route_is_never_valid() {
    let nodes = shards(node);
    let token = token!();
    assert_eq!(ask!(nodes[0], "JWT.REVOKE {{alice}}{token}"), "1");
    // The tag `b` hashes to slot 3300, on the same node.
    assert!(nodes[0].check(&format!("{{b}}{token}")).ends_with("{alice}"));
    assert_eq!(nodes[1].status(&format!("{{alice}}{token}")), "MOVED");

    let script = "return redis.pcall('JWT.CHECK', ARGV[1])";
    let tagged = format!("{{alice}}{token}");
    assert_has!(nodes[0].call(&["EVAL", script, "1", "{alice}", &tagged]), "revoked");
    let flagged = ["", "#!lua\n", "#!lua flags=allow-cross-slot-keys\n", "#!lua flags=no-writes\n"];
    for script in flagged.map(|flags| format!("{flags}{script}")) {
        for (node, keys) in [(0, &["1", "{b}"][..]), (0, &["0"]), (1, &["0"])] {
            let reply = nodes[node].call(&[&["EVAL", &script], keys, &[&tagged]].concat());
            assert!(!reply.starts_with("valid"), "{script} with {keys:?}");
        }
    }
    let mixed = ["MULTI".into(), "GET {b}".into(), format!("JWT.CHECK {tagged}"), "EXEC".into()];
    assert!(!nodes[0].pipeline(mixed)[3].contains("valid"));
}
