//! The forms that began with 0.3.0, as they are read and as they are written.

use testkit::*;

use super::{HOUR, LONGEST, Store};
use crate::sessions::log_in;

pub const KINDS: [fn(&Store); 4] = [revoked_tokens, ended_sessions, lists, cutoffs];

/// `JWT.REVOKE` under `unique-sessions no`.
fn revoked_tokens(store: &Store) {
    store.put_token("a", &format!("revoked:{}", now_millis() - 60_000), HOUR);
    store.reload();
    store.assert_cause(json!({"jti": "a"}), "token");
    assert_eq!(store.send("CONSUME", &store.token(json!({"jti": "a"})), " GRACE 300"), "revoked");
}

/// `ended:` is for good. `left:` can start again, unless a moment on top of it is still ahead.
fn ended_sessions(store: &Store) {
    let (past, ahead) = (now_millis() - HOUR, now_millis() + HOUR);
    store.put(1, "final", &format!("ended:replaced:{past}"), LONGEST);
    store.put(1, "open", &format!("left:idle:{past}"), LONGEST);
    store.put(1, "covered", &format!("left:cutoff:{past}:{ahead}"), LONGEST);
    store.reload();
    for (session, cause) in [("final", "replaced"), ("open", "idle"), ("covered", "cutoff")] {
        store.assert_cause(json!({"sid": session}), cause);
    }
    set_unique_sessions(store, false);
    let logins = ["final", "open", "covered"].map(|session| store.start(session));
    assert_eq!(logins, ["revoked", "started", "revoked"]);
    set_unique_sessions(store, true);
}

fn set_unique_sessions(store: &Store, is_unique: bool) {
    let word = if is_unique { "yes" } else { "no" };
    let shop =
        json!({"secret-file": "secret", "logout-audience": "client", "unique-sessions": word});
    store.server.write("realms.json", json!({"shop": shop}).to_string());
    store.server.ok("JWT.RELOAD");
    store.server.ok(&format!("CONFIG SET jwt.unique-sessions {word}"));
}

/// The last number says whether the session was active under `unique-sessions yes`.
fn lists(store: &Store) {
    let at = now_millis() - HOUR;
    store.put_list(&format!("s:phone {at},{at},-2592000000,0,{at}000,{at}000,1"));
    store.put_list(&format!("s:final {at},{at},60000,0,{at}001,{at}001,1"));
    store.put_list(&format!("s:open {at},{at},60000,0,{at}002,{at}002,0"));
    store.reload();
    let phone = format!("session phone started {at} active {at} ends nil info nil");
    assert_eq!(store.about_subject("SESSIONS", ""), phone);
    set_unique_sessions(store, false);
    assert_eq!(["open", "final"].map(|session| store.start(session)), ["started", "revoked"]);
    set_unique_sessions(store, true);
}

/// A cutoff's turn tells the logins of its own second apart.
fn cutoffs(store: &Store) {
    let (all, tenant) = (now() - 900, now() - 600);
    let name = store.cutoffs_name(false);
    store.put_fields(&name, &format!("tokens {all},{all}500001 any-claim {tenant},{tenant}500000"));
    store.put_fields(&name, &format!(r#"claims ["tenant"] "tenant"=acme {tenant},{tenant}500000"#));
    for (session, turn) in [("before", 500_000), ("after", 500_002)] {
        let turn = format!("{all}{turn}");
        store.put_list(&format!("s:{session} {all}500,{all}500,-2592000000,0,{turn},{turn},1"));
    }
    store.reload();
    for (changes, expected) in [
        (json!({"iat": all}), "revoked"),
        (json!({"iat": all + 1}), "valid"),
        (json!({"sid": "before"}), "revoked"),
        (json!({"sid": "after", "iat": all}), "valid"),
        (json!({"sid": "after", "iat": all - 1}), "revoked"),
        (json!({"iat": tenant, "tenant": "acme"}), "revoked"),
        (json!({"iat": tenant + 1, "tenant": "acme"}), "valid"),
    ] {
        store.assert_status(changes, expected);
    }
    // Only `any-claim` says that the listed session may have ended.
    assert_eq!(store.start("laptop MAX 1 WHENFULL REJECT"), "started");
}

/// Names each time by its unit, which its number of digits tells.
fn shape(value: &str) -> String {
    let named = |part: &str| {
        let digits = part.trim_end_matches([',', ':']);
        let unit = match digits.parse::<u64>().map(|_| digits.len()) {
            Ok(10) => "<s>",
            Ok(13) => "<ms>",
            Ok(16) => "<turn>",
            _ => digits,
        };
        part.replace(digits, unit)
    };
    value.split_inclusive([',', ':']).map(named).collect()
}

#[test]
fn the_commands_write_these_forms() {
    let server = Setup::hs256().start();
    log_in(&server, &["replaced", "phone MAX 1"]);
    server.ask("JWT.REVOKEID alice plain");
    server.ok("CONFIG SET jwt.unique-sessions no");
    log_in(&server, &["left", "laptop IDLE 3600 LIFETIME 7200"]);
    for command in [
        "ENDSESSION alice left",
        "REVOKEID alice dated",
        "REVOKEALL *",
        "REVOKEALL * CLAIM tenant acme",
    ] {
        server.number(&format!("JWT.{command}"));
    }
    for (read, expected) in [
        ("GET jwt-blacklist:plain", "1"),
        ("GET jwt-blacklist:dated", "revoked:<ms>"),
        ("GET jwt-session:replaced", "ended:replaced:<ms>"),
        ("GET jwt-session:left", "left:session:<ms>"),
        ("HGET jwt-devices:alice s:phone", "<ms>,<ms>,-2592000000,0,<turn>,<turn>,1,0"),
        ("HGET jwt-devices:alice s:laptop", "<ms>,<ms>,3600000,<ms>,<turn>,<turn>,0,0"),
        ("HGET jwt-cutoffs: tokens", "<s>,<turn>"),
        ("HGET jwt-cutoffs: any-claim", "<s>,<turn>"),
        (r#"HGET jwt-cutoffs: "tenant"=acme"#, "<s>,<turn>"),
        ("HGET jwt-cutoffs: claims", r#"["tenant"]"#),
    ] {
        assert_eq!(shape(&server.ask(read)), expected, "{read}");
    }
}
