//! `JWT.REVOKEALL` on a single server.

use testkit::*;

use crate::explain::explain;
use crate::persistence::durable;
use crate::replication::{catch_up, follow, pair};
use crate::sessions::{cause, listed};

fn realms(names: &[&str]) -> String {
    let realm = |name: &&str| (name.to_string(), json!({"secret-file": "secret"}));
    serde_json::Value::Object(names.iter().map(realm).collect()).to_string()
}

pub fn with_shop() -> Setup {
    Setup::hs256().file("realms.json", realms(&["shop"])).line("jwt.realms-file realms.json")
}

#[test]
fn it_ends_the_tokens_issued_up_to_its_second_and_those_without_iat() {
    let (server, before) = (Setup::hs256().start(), now() - 100);
    assert_eq!(server.number(&format!("JWT.REVOKEALL * BEFORE {before}")), before);
    for (iat, expected) in [
        (json!(before - 1), "revoked"),
        (json!(before), "revoked"),
        (json!(before as f64 + 0.9), "revoked"),
        (json!(null), "revoked"),
        (json!(before + 1), "valid"),
    ] {
        for subject in [json!("alice"), json!(null)] {
            assert_eq!(server.status(&token!("iat": iat, "sub": subject)), expected, "{iat}");
        }
    }
    let old = token!("iat": before);
    assert_has!(server.check(&old), "JWT.REVOKEALL", before.to_string());
    assert_eq!(cause(&server, &old), "cutoff");
    assert_eq!(ask!(server, "JWT.ISREVOKED {old}"), "1");
    assert_eq!(server.word(&format!("JWT.CONSUME {old}")), "revoked");
}

#[test]
fn it_defaults_to_now_and_neither_moves_back_nor_expires() {
    let (server, earliest, fresh) = (Setup::hs256().start(), now(), token!("iat": now()));
    let cutoff = server.number("JWT.REVOKEALL *");
    assert!((earliest..=now()).contains(&cutoff));
    assert_eq!(server.number("JWT.REVOKEALL * BEFORE 1000"), cutoff);
    assert_eq!(server.status(&fresh), "revoked");
    assert_eq!(server.keys(), ["jwt-cutoffs:"]);
    assert_eq!(server.ask("TTL jwt-cutoffs:"), "-1");
}

#[test]
fn before_may_be_ahead_by_a_minute_plus_leeway() {
    let server = Setup::hs256().line("jwt.leeway 200").start();
    for before in [now() + 400, now_millis(), i64::MAX] {
        assert_has!(ask!(server, "JWT.REVOKEALL * BEFORE {before}"), "ERR BEFORE", "seconds");
    }
    assert_eq!(server.ask("DBSIZE"), "0");
    let before = now() + 260;
    assert_eq!(server.number(&format!("JWT.REVOKEALL * BEFORE {before}")), before);
    assert_eq!(server.status(&token!("iat": before)), "revoked");
}

#[test]
fn with_a_claim_it_ends_the_tokens_that_equal_or_contain_the_value() {
    let server = Setup::hs256().start();
    for claim in ["tenant acme", "tenant 42", "org.id 7", "/a~1b/0 x", "odd=\"name v"] {
        server.number(&format!("JWT.REVOKEALL * CLAIM {claim}"));
    }
    for (changes, expected) in [
        (json!({"tenant": "acme"}), "revoked"),
        (json!({"tenant": "acme", "iat": null}), "revoked"),
        (json!({"tenant": ["globex", "acme"]}), "revoked"),
        (json!({"tenant": 42}), "revoked"),
        (json!({"org": {"id": "7"}}), "revoked"),
        (json!({"a/b": ["x"]}), "revoked"),
        (json!({"odd=\"name": "v"}), "revoked"),
        (json!({"tenant": "acme", "iat": now() + 30}), "valid"),
        (json!({"tenant": "acme-west"}), "valid"),
        (json!({"tenant": ["globex", "7"]}), "valid"),
        (json!({"client": "acme"}), "valid"),
    ] {
        assert_eq!(server.status(&token(changes.clone())), expected, "{changes}");
    }
    assert_has!(server.check(&token!("tenant": "acme")), "\"tenant\"");
}

#[test]
fn no_spelling_of_a_claim_slips_past_its_cutoff() {
    let server = Setup::hs256().start();
    server.number("JWT.REVOKEALL * CLAIM tenant acme");
    for (members, expected) in [
        (r#""ten\u0061nt": "\u0061cme""#, "revoked"),
        (r#""tenant": "acme", "tenant": "globex""#, "malformed"),
        (r#""tenant": "globex", "tenant": "acme""#, "malformed"),
    ] {
        let token = Signer::new("HS256").sign(&format!(r#"{{"exp": {}, {members}}}"#, now() + 600));
        assert_eq!(server.status(&token), expected, "{members}");
    }
}

#[test]
fn a_long_list_is_held_against_few_cutoffs_and_against_many() {
    let server = Setup::hs256().start();
    let with_groups = |last: &str| {
        let groups: Vec<_> = (0..2000).map(|n| format!("g{n}")).chain([last.into()]).collect();
        token!("groups": groups)
    };
    for count in [1, 100, 3000] {
        server.pipeline((0..count).map(|n| format!("JWT.REVOKEALL * CLAIM groups ended{n}")));
        // Neither the same value in another claim nor an older cutoff counts.
        server.number("JWT.REVOKEALL * CLAIM team g1");
        server.number("JWT.REVOKEALL * CLAIM groups g2 BEFORE 1000");
        let statuses = ["ended0", "other"].map(|last| server.status(&with_groups(last)));
        assert_eq!(statuses, ["revoked", "valid"], "{count}");
    }
}

#[test]
fn a_realm_takes_cutoffs_on_sixteen_claim_names() {
    let server = with_shop().start();
    for n in 0..16 {
        server.number(&format!("JWT.REVOKEALL * CLAIM c{n} a"));
    }
    assert_has!(server.ask("JWT.REVOKEALL * CLAIM c16 a"), "ERR", "16 claim names", "c15");
    server.number("JWT.REVOKEALL * CLAIM c15 b");
    server.number("JWT.REVOKEALL * CLAIM c16 a REALM shop");
    let statuses = [token!("c15": "b"), token!("c16": "a")].map(|own| server.status(&own));
    assert_eq!(statuses, ["revoked", "valid"]);
}

#[test]
fn it_covers_one_realm_or_all_even_those_added_later() {
    let (server, token) = (with_shop().start(), token!("tenant": "acme"));
    let status_in = |realm| server.word(&format!("JWT.CHECK {token} REALM {realm}"));
    for reach in ["", " CLAIM tenant acme"] {
        for (option, expected) in [
            ("", ["revoked", "valid", "valid"]),
            (" REALM shop", ["valid", "revoked", "valid"]),
            (" REALM *", ["revoked"; 3]),
        ] {
            server.write("realms.json", realms(&["shop"]));
            server.delete_all();
            server.ok("JWT.RELOAD");
            server.number(&format!("JWT.REVOKEALL *{reach}{option}"));
            server.write("realms.json", realms(&["shop", "later"]));
            server.ok("JWT.RELOAD");
            assert_eq!(["default", "shop", "later"].map(status_in), expected, "{reach}{option}");
        }
    }
}

#[test]
fn one_that_could_end_nothing_is_an_error() {
    let setup = Setup::without_keys().file("secret", SECRET).file("realms", realms(&["shop"]));
    let server = setup.line("jwt.realms-file realms").start();
    assert_has!(server.ask("JWT.REVOKEALL *"), "ERR", "would end nothing", "REALM *");
    assert_has!(server.ask("JWT.REVOKEALL * REALM shpo"), "ERR", "no realm");
    assert_has!(server.ask("JWT.REVOKEALL * CLAIM tenant  REALM shop"), "ERR", "empty");
    for target in ["alice", "{alice}", "**", ""] {
        assert_has!(ask!(server, "JWT.REVOKEALL {target} REALM shop"), "send *", "JWT.BUMPVER");
    }
    assert_eq!(server.ask("DBSIZE"), "0");
}

#[test]
fn a_realms_cutoff_ends_the_sessions_last_active_up_to_it() {
    for realm in ["default", "*"] {
        let (server, ahead) = (Setup::hs256().start(), token!("sid": "old", "iat": now() + 50));
        server.ask("JWT.STARTSESSION alice old");
        server.number(&format!("JWT.REVOKEALL * BEFORE {} REALM {realm}", now() - 100));
        server.number(&format!("JWT.REVOKEALL * CLAIM tenant acme REALM {realm}"));
        assert_eq!(server.status(&ahead), "valid");

        let replies = server.pipeline([
            format!("JWT.REVOKEALL * REALM {realm}"),
            "JWT.STARTSESSION alice old".into(),
            "JWT.STARTSESSION alice new MAX 1 WHENFULL REJECT".into(),
        ]);
        assert_eq!(replies[1..], ["revoked 0 ", "started 0 "]);
        assert_eq!(listed(&server, "alice"), ["new"]);
        assert_eq!(cause(&server, &ahead), "cutoff");
        assert_eq!(server.status(&token!("sid": "new", "iat": now() + 1)), "valid");
    }
}

/// Each step changes a key that is already there, which is what a remembered lookup could miss.
pub fn assert_warm_tokens_see_each_change(checker: &Client, tag: &str, write: impl Fn(&str)) {
    let target = if tag.is_empty() { "*" } else { tag };
    for realm in ["default", "*"] {
        let tokens = [
            token!("tenant": format!("a{realm}")),
            token!("tenant": format!("b{realm}")),
            token!("azp": format!("c{realm}")),
        ]
        .map(|token| format!("{tag}{token}"));
        for (token, claim) in tokens.iter().zip(["tenant a", "tenant b", "azp c"]) {
            let command = format!("JWT.REVOKEALL {target} CLAIM {claim}{realm} REALM {realm}");
            for command in [format!("{command} BEFORE 1000"), command] {
                assert_eq!([checker.status(token), checker.status(token)], ["valid"; 2]);
                write(&command);
            }
            assert_eq!([checker.status(token), checker.status(token)], ["revoked"; 2]);
        }
    }
    let token = format!("{tag}{}", token!());
    assert_eq!(checker.status(&token), "valid");
    write(&format!("JWT.REVOKEALL {target}"));
    assert_eq!(checker.status(&token), "revoked");
}

#[test]
fn a_cached_token_sees_each_new_cutoff_with_and_without_the_filter() {
    for capacity in [0, 1000] {
        let server = Setup::hs256().line(&format!("jwt.bloom-capacity {capacity}")).start();
        server.await_scan();
        assert_warm_tokens_see_each_change(&server, "", |command| _ = server.number(command));
        assert!(server.count("jwt_cache_hits") > 20);
    }
}

#[test]
fn a_cached_token_sees_the_cutoffs_of_the_database_that_it_is_checked_in() {
    let (server, token) = (Setup::hs256().start(), token!());
    server.number("JWT.REVOKEALL * BEFORE 1000");
    for (command, expected) in [
        ("PING", "valid"),
        ("SELECT 1", "valid"),
        ("JWT.REVOKEALL *", "revoked"),
        ("SELECT 0", "valid"),
        ("SWAPDB 0 1;SELECT 1;JWT.ADOPT *;SELECT 0", "revoked"),
        ("SAVE", "revoked"),
        ("RENAME jwt-cutoffs: aside", "valid"),
        ("JWT.REVOKEALL * BEFORE 1000", "valid"),
        ("COPY aside jwt-cutoffs: REPLACE", "revoked"),
        ("DEL jwt-cutoffs:", "valid"),
        // Valkey 9.1.0 leaves the client on the last database that it has loaded.
        ("DEBUG RELOAD NOSAVE;SELECT 0", "revoked"),
    ] {
        command.split(';').for_each(|own| assert_ne!(server.word(own), "ERR"));
        assert_eq!([server.status(&token), server.status(&token)], [expected; 2], "{command}");
    }
}

#[test]
fn a_replica_sees_each_cutoff_and_keeps_it_as_a_primary() {
    let (mut primary, replica) = pair();
    assert_warm_tokens_see_each_change(&replica, "", |command| {
        primary.number(command);
        catch_up(&replica, &primary);
    });
    assert_eq!(replica.word("JWT.REVOKEALL *"), "READONLY");
    primary.kill();
    replica.ok("REPLICAOF NO ONE");
    let newcomer = Setup::hs256().tcp().start();
    follow(&newcomer, &replica);
    for server in [&replica, &newcomer] {
        assert_eq!(server.status(&token!("iat": now() - 600)), "revoked");
        assert_eq!(server.ask("TTL jwt-cutoffs:"), "-1");
    }
}

#[test]
fn it_survives_kill_9() {
    for rewrite in [false, true] {
        let (mut server, before) = (durable().start(), now() - 100);
        let tokens = [token!("iat": before), token!("tenant": "acme"), token!()];
        server.number(&format!("JWT.REVOKEALL * BEFORE {before}"));
        server.number("JWT.REVOKEALL * CLAIM tenant acme REALM *");
        if rewrite {
            server.ask("BGREWRITEAOF");
            server.await_info("aof_rewrite_in_progress", "0");
        }
        server.restart();
        for _before_and_after_the_first_scan in 0..2 {
            let statuses = tokens.each_ref().map(|token| server.status(token));
            assert_eq!(statuses, ["revoked", "revoked", "valid"]);
            server.await_scan();
        }
        assert_eq!(server.ask("TTL jwt-shared-cutoffs:"), "-1");
    }
}

#[test]
fn it_works_over_maxmemory() {
    let (server, token) = (Setup::hs256().start(), token!());
    server.ok("CONFIG SET maxmemory 1");
    assert_eq!(server.word("SET other 1"), "OOM");
    server.number("JWT.REVOKEALL *");
    assert_eq!(server.status(&token), "revoked");
}

#[test]
fn a_script_or_transaction_sees_its_own_cutoff() {
    let server = Setup::hs256().start();
    let [a, b] = ["a", "b"].map(|tenant| token!("tenant": tenant));
    let script = "local function status() return redis.call('JWT.CHECK', ARGV[1])[1] end
        local before = status()
        redis.call('JWT.REVOKEALL', '*', 'CLAIM', 'tenant', 'a')
        return {before, status()}";
    assert_eq!(server.call(&["EVAL", script, "0", &a]), "valid revoked");
    let check = format!("JWT.ISREVOKED {b}");
    let commands = ["MULTI", &check, "JWT.REVOKEALL * CLAIM tenant b", &check, "EXEC"];
    let replies = server.pipeline(commands.map(Into::into));
    assert!(replies[4].starts_with("0 ") && replies[4].ends_with(" 1"), "{replies:?}");
}

#[test]
fn damaged_cutoffs_make_checks_fail() {
    let server = Setup::hs256().start();
    for damage in [
        "SET jwt-cutoffs: 1",
        "HSET jwt-cutoffs: tokens soon",
        "HSET jwt-shared-cutoffs: claims tenant",
        r#"HSET jwt-cutoffs: claims ["sub"] "sub"=alice -1"#,
    ] {
        server.delete_all();
        server.ask(damage);
        let status = server.status(&token!());
        assert!(["JWTDAMAGED", "WRONGTYPE"].contains(&&*status), "{damage}: {status}");
    }
}

#[test]
fn explain_shows_the_rule_and_the_keys_once_there_is_a_cutoff() {
    let (server, token) = (Setup::hs256().start(), token!("tenant": "acme"));
    assert!(!explain(&server, &token).keys().any(|name| name.contains("cutoff")));
    server.number("JWT.REVOKEALL * BEFORE 1000");
    let found = explain(&server, &token);
    assert_eq!([&found["rules.cutoff"], &found["key-names.cutoffs"]], ["ok", "jwt-cutoffs:"]);

    server.number("JWT.REVOKEALL * CLAIM tenant acme REALM *");
    let found = explain(&server, &token);
    assert_eq!(format!("{} {}", found["status"], found["detail"]), server.check(&token));
    assert_has!(found["rules.cutoff"], "revoked", "JWT.REVOKEALL", "\"tenant\"");
    assert_eq!(found["key-names.shared-cutoffs"], "jwt-shared-cutoffs:");
}
