//! What any release has stored keeps its meaning. The keys and values are spelled out, so that they
//! cannot change with the code. This file has the forms that began with 0.1.0.

mod since_0_2;
mod since_0_3;

use serde_json::Value;
use testkit::*;

const HOUR: i64 = 3_600_000;
/// The default `max-ttl` and a minute.
const LONGEST: i64 = 30 * 24 * HOUR + 60_000;

/// One way of naming keys.
struct Store {
    server: Server,
    realm: &'static str,
    /// What the names of token entries, session entries and subject records start with.
    prefixes: [&'static str; 3],
    subject: &'static str,
    /// Empty outside a cluster.
    tag: &'static str,
    slot_tag: &'static str,
}

impl Store {
    fn put(&self, kind: usize, id: &str, value: &str, lasts: i64) {
        let (prefix, tag, ends) = (self.prefixes[kind], self.tag, now_millis() + lasts);
        self.server.ok(&format!("SET {prefix}{tag}{id} {value} PXAT {ends}"));
    }

    fn put_token(&self, id: &str, value: &str, lasts: i64) {
        self.put(0, id, value, lasts);
    }

    fn put_session(&self, session: &str) {
        self.put(1, session, "1", LONGEST);
    }

    fn put_record(&self, fields: &str) {
        let Self { prefixes: [.., prefix], tag, subject, .. } = self;
        assert!(self.server.number(&format!("HSET {prefix}{tag}{subject} {fields}")) > 0);
    }

    /// The name of a key that `token-prefix` does not affect, such as `jwt-devices`.
    fn name(&self, stem: &str, id: &str) -> String {
        format!("{}{}{id}", self.prefixes[1].replace("jwt-session", stem), self.tag)
    }

    fn put_fields(&self, name: &str, fields: &str) {
        assert!(self.server.number(&format!("HSET {name} {fields}")) > 0);
    }

    fn put_list(&self, fields: &str) {
        self.put_fields(&self.name("jwt-devices", self.subject), fields);
    }

    /// In a cluster they belong to a whole slot, whose tag is its smallest number.
    fn cutoffs_name(&self, is_shared: bool) -> String {
        let stem = match is_shared {
            true => "jwt-shared-cutoffs:".into(),
            false => self.prefixes[1].replace("jwt-session", "jwt-cutoffs"),
        };
        format!("{stem}{}", self.slot_tag)
    }

    #[track_caller]
    fn assert_cause(&self, changes: Value, expected: &str) {
        let Self { server, tag, realm, .. } = self;
        let token = format!("{tag}{} REALM {realm}", self.token(changes));
        assert_eq!(crate::sessions::cause(server, &token), expected);
    }

    /// The status of `JWT.STARTSESSION`.
    fn start(&self, login: &str) -> String {
        self.about_subject("STARTSESSION", &format!(" {login}")).split(' ').next().unwrap().into()
    }

    fn token(&self, changes: Value) -> String {
        let claims = merged(claims(json!({"sub": self.subject})), changes);
        Signer::new("HS256").sign(&claims.to_string())
    }

    /// The first word of the reply.
    fn send(&self, command: &str, token: &str, options: &str) -> String {
        let Self { server, tag, realm, .. } = self;
        server.word(&format!("JWT.{command} {tag}{token}{options} REALM {realm}"))
    }

    fn about_subject(&self, command: &str, options: &str) -> String {
        ask!(self.server, "JWT.{command} {}{options} REALM {}", self.subject, self.realm)
    }

    #[track_caller]
    fn assert_status(&self, changes: Value, expected: &str) {
        self.assert_verdict(&self.token(changes), expected);
    }

    #[track_caller]
    fn assert_verdict(&self, token: &str, expected: &str) {
        assert_eq!(self.send("CHECK", token, ""), expected);
        assert_eq!(self.send("ISREVOKED", token, ""), if expected == "valid" { "0" } else { "1" });
        if expected != "valid" {
            assert_eq!(self.send("CONSUME", token, ""), expected);
        }
    }

    /// An upgraded server finds its data in a file, and not through key events.
    fn reload(&self) {
        self.server.ok("DEBUG RELOAD");
        self.server.await_scan();
    }
}

/// A token without `jti` is stored under the hash of its header and payload.
fn hashed_id(token: &str) -> String {
    let digest = openssl("dgst -sha256 -r", token.rsplit_once('.').unwrap().0);
    format!("sha256:{}", str::from_utf8(&digest[..64]).unwrap())
}

/// `JWT.REVOKE`, and `JWT.REVOKEID` with and without `EXAT`.
fn revoked_tokens(store: &Store) {
    let anonymous = store.token(json!({"jti": null}));
    for (id, lasts) in [("a", HOUR), ("b", LONGEST), ("42", HOUR), (&hashed_id(&anonymous), HOUR)] {
        store.put_token(id, "1", lasts);
    }
    store.reload();
    for id in [json!("a"), json!("b"), json!(42)] {
        store.assert_status(json!({"jti": id}), "revoked");
    }
    store.assert_verdict(&anonymous, "revoked");
    store.assert_status(json!({"jti": "c", "sid": "a"}), "valid");
    store.assert_status(json!({"jti": null, "other": 1}), "valid");
    assert_eq!(store.send("REVOKE", &store.token(json!({"jti": "a"})), ""), "0");
    assert_eq!(store.about_subject("REVOKEID", " b"), "0");
}

/// `JWT.CONSUME`.
fn consumed_tokens(store: &Store) {
    let spent = store.token(json!({"jti": "a", "sid": "phone", "iat": now() - 900}));
    store.put_token("a", &format!("used:{}", now_millis() - 120_000), HOUR);
    store.reload();
    assert_eq!(store.send("CHECK", &spent, ""), "revoked");
    assert_eq!(store.send("CONSUME", &spent, " GRACE 300"), "valid");
    store.assert_status(json!({"sid": "phone"}), "valid");
    assert_eq!(store.send("CONSUME", &spent, " GRACE 60"), "reused");
    store.assert_status(json!({"sid": "phone"}), "revoked");
}

/// A replay, which turned the token's entry into `1` and ended its session.
fn reused_tokens(store: &Store) {
    store.put_token("a", "1", HOUR);
    store.put_session("phone");
    store.reload();
    store.assert_status(json!({"sid": "phone"}), "revoked");
    // It is no second theft, and has no grace.
    let stolen = store.token(json!({"jti": "a", "sid": "laptop"}));
    assert_eq!(store.send("CONSUME", &stolen, " GRACE 300 ONREUSE SUBJECT"), "revoked");
    store.assert_status(json!({"sid": "laptop"}), "valid");
}

/// `JWT.ENDSESSION` and `JWT.REVOKE ... SESSION`. The entry covers a token of any age.
fn ended_sessions(store: &Store) {
    store.put_session("phone");
    store.reload();
    for iat in [json!(now() - 900), json!(now() + 30), json!(null)] {
        store.assert_status(json!({"sid": "phone", "iat": iat}), "revoked");
    }
    store.assert_status(json!({"sid": "laptop", "jti": "phone"}), "valid");
    store.assert_status(json!({}), "valid");
    assert_eq!(store.about_subject("ENDSESSION", " phone"), "0");
}

/// `JWT.BUMPVER`, and a replay under `ONREUSE SUBJECT`.
fn bumps(store: &Store) {
    let second = now() - 600;
    store.put_record(&format!("version 2 cutoff {}", second * 1000 + 500));
    store.reload();
    for (changes, expected) in [
        (json!({"iat": second - 1}), "stale-version"),
        (json!({"iat": second}), "stale-version"),
        (json!({"iat": second + 1}), "valid"),
        (json!({"iat": null}), "stale-version"),
        (json!({"tv": 1}), "stale-version"),
        (json!({"tv": 2}), "valid"),
        (json!({"tv": 3}), "stale-version"),
        (json!({"tv": 2, "iat": second}), "valid"),
        (json!({"tv": 2, "iat": null}), "valid"),
        (json!({"tv": 2, "iat": second - 600}), "stale-version"),
    ] {
        store.assert_status(changes, expected);
    }
    assert_eq!(store.about_subject("BUMPVER", ""), "3");
}

/// `JWT.SETVER`, which sets no cutoff.
fn set_versions(store: &Store) {
    store.put_record("version 7");
    store.reload();
    store.assert_status(json!({"tv": 6}), "stale-version");
    store.assert_status(json!({"tv": 7, "iat": now() - 900}), "valid");
    store.assert_status(json!({"iat": null}), "valid");
    assert_eq!(store.about_subject("SETVER", " 3"), "7");
}

/// `JWT.BAN` for good, for an hour, for a time that has passed, and after `JWT.UNBAN`.
fn bans(store: &Store) {
    let (now, until) = (now_millis(), |end| format!(" banned-until {end}"));
    for (ban, in_force) in [
        (until(-1), true),
        (until(now + HOUR), true),
        (until(now - 1000), false),
        ("".into(), false),
    ] {
        store.server.delete_all();
        store.put_record(&format!("version 1 cutoff {}{ban}", now - 600_000));
        store.reload();
        store.assert_status(json!({"tv": 1}), if in_force { "banned" } else { "valid" });
        for command in ["ISBANNED", "UNBAN"] {
            assert_eq!(store.about_subject(command, ""), if in_force { "1" } else { "0" });
        }
        store.assert_status(json!({"tv": 1}), "valid");
        store.assert_status(json!({"iat": now / 1000 - 900}), "stale-version");
    }
}

fn assert_every_kind(store: &Store) {
    for kind in
        [revoked_tokens, consumed_tokens, reused_tokens, ended_sessions, bumps, set_versions, bans]
            .into_iter()
            .chain(since_0_2::KINDS)
            .chain(since_0_3::KINDS)
    {
        store.server.delete_all();
        kind(store);
    }
}

const DEFAULT: [&str; 3] = ["jwt-blacklist:", "jwt-session:", "jwt-subject:"];
const SHOP: [&str; 3] = ["jwt-blacklist/shop:", "jwt-session/shop:", "jwt-subject/shop:"];

fn setup() -> Setup {
    let realms = json!({"shop": {"secret-file": "secret", "logout-audience": "client"}});
    let setup = Setup::hs256().load_with("logout-audience client realms-file realms.json");
    setup.file("realms.json", realms.to_string())
}

fn single(setup: Setup) -> Store {
    Store {
        server: setup.start(),
        realm: "default",
        prefixes: DEFAULT,
        subject: "alice",
        tag: "",
        slot_tag: "",
    }
}

fn cluster() -> Store {
    let store = single(setup().cluster_node());
    store.server.ok("CLUSTER ADDSLOTSRANGE 0 16383");
    let is_up = || store.server.ask("CLUSTER INFO").contains("cluster_state:ok");
    eventually("the cluster is up", is_up);
    store
}

#[test]
fn in_the_default_realm() {
    assert_every_kind(&single(setup()));
}

#[test]
fn in_a_named_realm() {
    assert_every_kind(&Store { realm: "shop", prefixes: SHOP, ..single(setup()) });
}

#[test]
fn under_a_token_prefix_which_only_the_default_realms_tokens_take() {
    let store = single(setup().line("jwt.token-prefix bl_"));
    let store = Store { prefixes: ["bl_", "jwt-session:", "jwt-subject:"], ..store };
    assert_every_kind(&store);
    assert_every_kind(&Store { realm: "shop", prefixes: SHOP, ..store });
}

#[test]
fn in_a_cluster_under_each_form_of_tag() {
    let mut store = cluster();
    // Braces cannot hold the last two, so their tag is the smallest number of the same slot.
    for (subject, tag, slot_tag) in [
        ("alice", "{alice}", "{10419}"),
        ("a{b}c", "{b}", "{20203}"),
        ("a{b", "{a{b}", "{16189}"),
        ("a}b", "{20658}", "{20658}"),
        ("{}", "{42430}", "{42430}"),
    ] {
        for (realm, prefixes) in [("default", DEFAULT), ("shop", SHOP)] {
            store = Store { realm, prefixes, subject, tag, slot_tag, ..store };
            assert_every_kind(&store);
        }
    }
}

#[test]
fn in_a_cluster_a_token_without_a_subject_is_tagged_with_its_id() {
    let store = Store { tag: "{a}", ..cluster() };
    let token = token!("sub": null, "jti": "a");
    store.assert_verdict(&token, "valid");
    store.put_token("a", "1", HOUR);
    store.reload();
    store.assert_verdict(&token, "revoked");
}
