//! `JWT.EXPLAIN`.

use std::collections::BTreeMap;

use testkit::*;

/// With the nested maps' members as `rules.expiry` and the like.
pub fn explain(client: &Client, arguments: &str) -> BTreeMap<String, String> {
    let mut flat = BTreeMap::new();
    for (name, value) in pairs(&client.value(&format!("JWT.EXPLAIN {arguments}"))) {
        if matches!(name.as_str(), "rules" | "key-names") {
            flat.extend(
                pairs(&value).iter().map(|(part, value)| (format!("{name}.{part}"), shown(value))),
            );
        } else {
            flat.insert(name, shown(&value));
        }
    }
    flat
}

#[test]
fn a_valid_token_shows_its_key_its_names_and_its_end() {
    let signer = Signer::new("RS256").kid("2026");
    let server = Setup::trusting(&signer).line("jwt.leeway 10").start();
    let claims = claims(json!({"jti": "a", "sid": "phone"}));
    for client in [server.connect(), server.connect_resp3()] {
        let found = explain(&client, &signer.sign(&claims.to_string()));
        assert_eq!(
            [&found["status"], &found["signature"], &found["realm"]],
            ["valid", "verified", "default"]
        );
        assert_eq!(found["key"], "RSA-2048 key with kid \"2026\"");
        assert_has!(found["header"], "\"alg\":\"RS256\"");
        assert_eq!(found["claims"], claims.to_string());
        let names =
            ["token", "session", "subject"].map(|kind| &found[&format!("key-names.{kind}")]);
        assert_eq!(names, ["jwt-blacklist:a", "jwt-session:phone", "jwt-subject:alice"]);
        assert_eq!(found["honoured-until"], (claims["exp"].as_i64().unwrap() + 10).to_string());
        assert_eq!(found.values().filter(|result| *result == "ok").count(), 15);
        assert_eq!(found["cause"], "nil");
    }
}

#[test]
fn every_failed_rule_says_what_it_found_and_wanted() {
    let server = Setup::hs256().line("jwt.audience api").start();
    server.ask("JWT.BAN alice EX 500");
    let arguments = format!("{} CLAIM use access", token!("aud": "web", "exp": now() - 5, "tv": 0));
    let found = explain(&server, &arguments);
    assert_eq!(
        format!("{} {}", found["status"], found["detail"]),
        ask!(server, "JWT.CHECK {arguments}")
    );
    assert_has!(found["rules.audience"], "wrong-audience", "\"web\"", "\"api\"");
    assert_has!(found["rules.kind"], "wrong-claim", "absent", "\"access\"");
    assert_has!(found["rules.expiry"], "expired");
    assert_has!(found["rules.ban"], "banned until 1");
    assert_has!(found["rules.version"], "is 0", "is 1");
    assert_eq!(found["rules.token"], "ok");
}

#[test]
fn it_marks_what_is_unverified_and_shows_no_secret() {
    let (server, genuine) = (Setup::hs256().start(), token!());
    let found = explain(&server, &forged(&genuine));
    assert_eq!([&found["status"], &found["key"]], ["bad-signature", "nil"]);
    assert_has!(found["signature"], "unverified");
    assert_has!(found["claims"], "admin");
    assert!(!found.contains_key("rules.ban"));
    assert_eq!(explain(&server, "junk")["status"], "malformed");

    let reply = ask!(server, "JWT.EXPLAIN {genuine}");
    assert!(!reply.contains(SECRET) && !reply.contains(genuine.rsplit('.').next().unwrap()));
    assert_eq!(["jwt_cache_bytes", "jwt_checks_valid"].map(|field| server.count(field)), [0, 0]);
    assert_eq!(server.ask("DBSIZE"), "0");
}

#[test]
fn it_works_while_checks_are_unavailable() {
    let server = Setup::hs256().line("maxmemory 1gb").line("maxmemory-policy allkeys-lru").start();
    let found = explain(&server, &token!());
    assert_eq!(found["status"], "error");
    assert_has!(found["detail"], "JWTUNAVAILABLE", "allkeys-lru");
}
