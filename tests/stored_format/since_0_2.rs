//! The forms that began with 0.2.0.

use testkit::*;

use super::{HOUR, LONGEST, Store};

pub const KINDS: [fn(&Store); 6] =
    [attempts, ended_sessions, logouts, lists, other_sessions, cutoffs];

/// `JWT.CONSUME ... ATTEMPT first`.
fn attempts(store: &Store) {
    let spent = store.token(json!({"jti": "a"}));
    store.put_token("a", &format!("used:{}:a7937b64b8caa58f", now_millis()), HOUR);
    store.reload();
    store.assert_cause(json!({"jti": "a"}), "token");
    assert_eq!(store.send("CONSUME", &spent, " ATTEMPT first"), "valid");
    assert_eq!(store.send("CONSUME", &spent, " ATTEMPT second"), "reused");
}

/// One that ended under `unique-sessions no`, and those that left a list.
fn ended_sessions(store: &Store) {
    let (second, causes) = (now() - 600, ["session", "replaced", "idle", "lifetime", "cutoff"]);
    store.put(1, "phone", &format!("upto:{second}500"), LONGEST);
    for cause in causes {
        store.put(1, cause, &format!("left:{cause}:{second}500"), LONGEST);
    }
    store.reload();
    store.assert_status(json!({"sid": "phone", "iat": second}), "revoked");
    store.assert_status(json!({"sid": "phone", "iat": second + 1}), "valid");
    for cause in causes {
        store.assert_cause(json!({"sid": cause}), cause);
        assert_eq!(store.start(cause), "revoked");
    }
}

/// `JWT.LOGOUT` with a session and a subject.
fn logouts(store: &Store) {
    let second = now() - 600;
    store.server.ok(&format!("SET {} 1", store.name("jwt-seen-logout", "a:phone")));
    let sessionless = store.name("jwt-sessionless", store.subject);
    store.server.ok(&format!("SET {sessionless} upto:{second}500"));
    store.reload();
    store.assert_status(json!({"iat": second}), "revoked");
    store.assert_status(json!({"iat": second + 1}), "valid");
    store.assert_status(json!({"iat": second, "sid": "laptop"}), "valid");
    let events = json!({"http://schemas.openid.net/event/backchannel-logout": {}});
    let logout =
        json!({"iss": "op", "aud": "client", "events": events, "jti": "a", "sid": "phone"});
    assert_eq!(store.send("LOGOUT", &store.token(logout), ""), "0");
}

/// `JWT.STARTSESSION` without a timeout, with `IDLE`, and with `LIFETIME`.
fn lists(store: &Store) {
    let (at, deadline) = (now_millis() - HOUR, now_millis() - 1000);
    store.put_list(&format!("s:phone {at},{at},-2592000000,0,1 i:phone Pixel"));
    store.put_list(&format!("s:idle {at},{at},60000,0,2"));
    store.put_list(&format!("s:lifetime {at},{at},-2592000000,{deadline},3"));
    store.reload();
    store.assert_status(json!({"sid": "phone"}), "valid");
    for cause in ["idle", "lifetime"] {
        store.assert_cause(json!({"sid": cause}), cause);
    }
    let phone = format!("session phone started {at} active {at} ends nil info Pixel");
    assert_eq!(store.about_subject("SESSIONS", ""), phone);
    assert_eq!(store.about_subject("STARTSESSION", " laptop MAX 1"), "started 0 phone");
}

/// `JWT.ENDOTHERS` for one session, and later for `phone`.
fn other_sessions(store: &Store) {
    let (first, second) = (now() - 900, now() - 600);
    store.put_list(&format!("others {second}500,{first}500,phone"));
    store.reload();
    for (session, last) in [("phone", first), ("laptop", second)] {
        store.assert_status(json!({"sid": session, "iat": last}), "revoked");
        store.assert_status(json!({"sid": session, "iat": last + 1}), "valid");
    }
}

/// `JWT.REVOKEALL` on all tokens and on a claim, for one realm and for all.
fn cutoffs(store: &Store) {
    let (all, tenant) = (now() - 900, now() - 600);
    for is_shared in [false, true] {
        store.server.delete_all();
        let name = store.cutoffs_name(is_shared);
        store.put_fields(&name, &format!("tokens {all} sessions {all}500 sent {all}500"));
        store.put_fields(&name, &format!(r#"claims ["tenant"] "tenant"=acme {tenant}"#));
        store.put_list(&format!("s:before {all}400,{all}400,-2592000000,0,1"));
        store.put_list(&format!("s:after {all}600,{all}600,-2592000000,0,2"));
        store.reload();
        for (changes, expected) in [
            (json!({"iat": all}), "revoked"),
            (json!({"iat": all + 1}), "valid"),
            (json!({"iat": tenant, "tenant": "acme"}), "revoked"),
            (json!({"iat": tenant + 1, "tenant": "acme"}), "valid"),
            (json!({"iat": tenant, "tenant": "other"}), "valid"),
            (json!({"sid": "before"}), "revoked"),
            (json!({"sid": "after"}), "valid"),
        ] {
            store.assert_status(changes, expected);
        }
    }
}
