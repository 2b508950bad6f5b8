//! A cached token remembers that it was valid. Whatever changes that counts on the next check.

use redis::Value;
use testkit::*;

use crate::replication::{catch_up, pair};
use crate::sessions::{cause, log_in};

/// A hash that a check reads. The field is harmless with one value, and ends the token with the other.
struct Hash {
    name: &'static str,
    field: &'static str,
    harmless: String,
    ending: String,
    status: &'static str,
}

fn hashes() -> Vec<Hash> {
    let hash = |name, field, harmless: &str, ending: &str, status| Hash {
        name,
        field,
        harmless: harmless.into(),
        ending: ending.into(),
        status,
    };
    let (second, at) = (now() + 3600, now_millis());
    let live = format!("{at},{at},3600000,0,{at}000,{at}000,1");
    vec![
        hash("jwt-subject:alice", "version", "0", "1", "stale-version"),
        hash("jwt-subject:alice", "banned-until", "0", "-1", "banned"),
        hash("jwt-devices:alice", "s:phone", &live, "1,1,1,0,1,1,1", "revoked"),
        hash(
            "jwt-devices:alice",
            "others",
            "1,,laptop",
            &format!("{second}000,,laptop"),
            "revoked",
        ),
        hash("jwt-cutoffs:", "tokens", "1", &second.to_string(), "revoked"),
        hash("jwt-shared-cutoffs:", "tokens", "1", &second.to_string(), "revoked"),
    ]
}

fn on_phone() -> String {
    token!("jti": "id", "sid": "phone", "tv": 0, "tenant": "acme")
}

/// Without the filter, so that only a remembered verdict saves a lookup.
fn start() -> Server {
    Setup::hs256().line("jwt.bloom-capacity 0").start()
}

#[track_caller]
fn assert_remembered(client: &Client, token: &str) {
    assert_eq!(client.status(token), "valid");
    let lookups = client.count("jwt_lookups");
    assert_eq!((client.status(token), client.count("jwt_lookups")), ("valid".into(), lookups));
}

/// Each puts the key `source` in the place of `name`.
const REPLACEMENTS: [fn(&Client, &str); 3] = [
    |client, name| client.ok(&format!("RENAME source {name}")),
    |client, name| assert_eq!(ask!(client, "COPY source {name} REPLACE"), "1"),
    |client, name| {
        let Value::BulkString(dump) = client.value("DUMP source") else { panic!("no source") };
        assert_eq!(client.call(&[b"RESTORE", name.as_bytes(), b"0", &dump, b"REPLACE"]), "OK");
    },
];

/// `settle` waits until `reader` has what `writer` was sent.
fn assert_writes_by_hand_count(writer: &Client, reader: &Client, settle: impl Fn()) {
    let token = on_phone();
    let after = |preparation: &[String], write: &dyn Fn()| {
        writer.delete_all();
        writer.pipeline(preparation.to_vec());
        settle();
        // The filter still has the names of the last round.
        reader.ok("JWT.REBUILD");
        reader.await_scan();
        assert_remembered(reader, &token);
        write();
        settle();
        reader.status(&token)
    };
    let send = |command: String| move || drop(writer.ask(&command));

    for Hash { name, field, harmless, ending, status } in hashes() {
        let keys =
            [format!("HSET {name} {field} {harmless}"), format!("HSET source {field} {ending}")];
        for keys in [&keys[..], &keys[1..]] {
            assert_eq!(
                after(keys, &send(format!("HSET {name} {field} {ending}"))),
                status,
                "{name}"
            );
            for replace in REPLACEMENTS {
                assert_eq!(after(keys, &|| replace(writer, name)), status, "{name} {field}");
            }
        }
        assert_eq!(after(&[], &send(format!("SET {name} 1"))), "WRONGTYPE", "{name}");
    }
    for name in ["jwt-blacklist:id", "jwt-session:phone"] {
        assert_eq!(after(&[], &send(format!("SET {name} 1"))), "revoked");
        for replace in REPLACEMENTS {
            assert_eq!(after(&["SET source 1".into()], &|| replace(writer, name)), "revoked");
        }
    }
    let on_claim = r#"HSET jwt-cutoffs: claims ["tenant"] "tenant"=acme 1"#;
    for (hash, write, status) in [
        (
            "HSET jwt-subject:alice version 0",
            "HINCRBY jwt-subject:alice version 1",
            "stale-version",
        ),
        ("HSET jwt-cutoffs: tokens 1", "HINCRBY jwt-cutoffs: tokens 9000000000", "revoked"),
        (on_claim, r#"HINCRBY jwt-cutoffs: "tenant"=acme 9000000000"#, "revoked"),
    ] {
        assert_eq!(after(&[hash.into()], &send(write.into())), status, "{write}");
    }
}

#[test]
fn a_write_by_hand_counts_with_and_without_the_filter() {
    for server in [start(), Setup::hs256().start()] {
        server.await_scan();
        assert_writes_by_hand_count(&server, &server, || ());
    }
}

#[test]
fn a_write_by_hand_counts_on_a_replica() {
    let (primary, replica) = pair();
    replica.await_info("jwt_bloom_state", "ready");
    assert_writes_by_hand_count(&primary, &replica, || catch_up(&replica, &primary));
}

/// A token that is valid only while the record holds its version, and one that is valid only while
/// the list says that its login came after the cutoff.
fn resting_on_hashes(server: &Server) -> [(String, &'static str, &'static str, &'static str); 2] {
    server.delete_all();
    server.ask("JWT.SETVER bob 1");
    server.number(&format!("JWT.REVOKEALL * CLAIM tenant acme BEFORE {}", now() + 59));
    log_in(server, &["laptop", "phone"]);
    let spared = token!("sid": "phone", "tenant": "acme", "iat": now());
    [
        (token!("sub": "bob", "tv": 1), "jwt-subject:bob", "version", "stale-version"),
        (spared, "jwt-devices:alice", "s:phone", "revoked"),
    ]
}

#[test]
fn a_hash_or_field_that_goes_away_counts() {
    let server = start();
    for removal in ["HDEL # @", "DEL #", "RENAME # gone", "PEXPIREAT # 1", "FLUSHDB"] {
        // A flush takes the cutoff too, so it ends the first token alone.
        let count = if removal == "FLUSHDB" { 1 } else { 2 };
        for (token, name, field, status) in resting_on_hashes(&server).into_iter().take(count) {
            assert_remembered(&server, &token);
            server.ask(&removal.replace('#', name).replace('@', field));
            server.ask("JWT.ADOPT *");
            assert_eq!(server.status(&token), status, "{removal}");
        }
    }
}

/// The server deletes no key by itself here, so only the remembered end can tell.
#[test]
fn a_hash_that_runs_out_counts_without_an_event() {
    let server = start();
    server.ok("DEBUG SET-ACTIVE-EXPIRE 0");
    for (token, name, _, status) in resting_on_hashes(&server) {
        assert_remembered(&server, &token);
        let ends = now_millis() + 300;
        ask!(server, "PEXPIREAT {name} {ends}");
        server.status(&token);
        eventually("it runs out", || now_millis() > ends + 1);
        assert_eq!(server.status(&token), status);
    }
}

#[test]
fn an_entry_that_spares_the_token_is_read_each_time() {
    let server = start();
    for (name, token) in [("jwt-session:phone", on_phone()), ("jwt-sessionless:alice", token!())] {
        for (write, status) in [
            ("SET # upto:1", "valid"),
            ("SET # 1", "revoked"),
            ("SET # upto:1", "valid"),
            ("APPEND # 999999999999", "revoked"),
            ("PEXPIRE # 0", "valid"),
            ("SET # 1", "revoked"),
        ] {
            server.ask(&write.replace('#', name));
            assert_eq!([server.status(&token), server.status(&token)], [status; 2], "{write}");
        }
    }
}

/// Other servers have no event for it, short of one for every `SET`.
#[test]
fn a_set_over_a_hash_counts_from_redis_8_2_on() {
    let (server, token) = (start(), on_phone());
    let has_event = server.info("valkey_version").is_empty() && !server.is_redis_before(8, 2);
    for Hash { name, field, harmless, .. } in hashes() {
        server.delete_all();
        ask!(server, "HSET {name} {field} {harmless}");
        assert_remembered(&server, &token);
        server.ok(&format!("SET {name} 1"));
        assert_eq!(server.status(&token), if has_event { "WRONGTYPE" } else { "valid" });
        assert_eq!(server.status(&token!("sid": "phone")), "WRONGTYPE");
    }
}

#[test]
fn a_verdict_holds_for_one_database() {
    let (server, token) = (start(), on_phone());
    let other = server.connect();
    other.ok("SELECT 1");
    assert_eq!(other.ask("JWT.BAN alice"), "1");
    for (valid, banned) in [(&*server, &other), (&other, &*server)] {
        for _ in 0..2 {
            assert_remembered(valid, &token);
            assert_eq!(banned.status(&token), "banned");
        }
        server.ok("SWAPDB 0 1");
        assert_eq!(banned.ask("JWT.ADOPT *"), "1");
    }
    assert_remembered(&server, &token);
    assert_eq!(other.ask("MOVE jwt-subject:alice 0"), "1");
    assert_eq!(server.status(&token), "banned");
}

#[test]
fn a_verdict_ends_with_its_sessions_timeout_or_its_token() {
    let server = start();
    log_in(&server, &["idle IDLE 2", "lifetime LIFETIME 2"]);
    let ends = now() + 3;
    let tokens = [token!("sid": "idle"), token!("sid": "lifetime"), token!("exp": ends)];
    // On a slow machine they have ended already, so these verdicts are not asserted.
    server.pipeline(tokens.iter().map(|token| format!("JWT.CHECK {token}")));
    eventually("their time is up", || now() >= ends);
    assert_eq!([cause(&server, &tokens[0]), cause(&server, &tokens[1])], ["idle", "lifetime"]);
    assert_eq!(server.status(&tokens[2]), "expired");
}

#[test]
fn a_verdict_answers_no_other_demands() {
    let (server, token) = (start(), token!("scope": "a b", "role": "ab", "ro": "x"));
    let cases = [
        ("", "valid"),
        (" SCOPE a", "valid"),
        (" SCOPE c", "forbidden"),
        (" SCOPE a SCOPE b", "valid"),
        (" SCOPE ab", "forbidden"),
        (" SCOPE a SCOPE c", "forbidden"),
        (" TYP a", "wrong-claim"),
        (" NOCLAIM a", "valid"),
        (" CLAIM role ab", "valid"),
        (" CLAIM ro leab", "wrong-claim"),
        (" ANYOF role 2 x ab", "valid"),
        (" ANYOF role 2 a b", "forbidden"),
        (" NOCLAIM role", "wrong-claim"),
    ];
    let status = |demands| server.word(&format!("JWT.CHECK {token}{demands}"));
    for (first, first_status) in cases {
        for (second, second_status) in cases {
            assert_eq!([status(first), status(second)], [first_status, second_status], "{second}");
        }
    }
    assert_eq!(status(" SCOPE a"), "valid");
    ask!(server, "JWT.REVOKE {token}");
    assert_eq!([status(" SCOPE a"), status(" SCOPE c")], ["revoked"; 2]);
}
