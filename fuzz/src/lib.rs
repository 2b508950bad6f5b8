//! What must hold for any bytes. The fuzzers and the seeded property tests both run these.
//!
//! Each returns whether the input was accepted, so that a test can tell that it got that far.

use std::path::Path;
use std::sync::{Arc, LazyLock};

use aws_lc_rs::hmac;
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use redis_jwt::base::setting::{Group, Input};
use redis_jwt::keys::{Algorithm, KeySet, Origin, SecretEncoding, read_certificates, read_secret};
use redis_jwt::token::{
    Claims, Demand, Jws, Presented, Realm, RealmSettings, TRUST_RULES, check_kind, check_rights,
    parse_realms,
};
use serde_json::Value;

const SECRET: &[u8] = b"a secret that appears in none of the seeds";

static REALM: LazyLock<Realm> = LazyLock::new(|| {
    let keys = read_secret(SECRET, SecretEncoding::Raw, false).unwrap();
    let empty = Realm::load("default", RealmSettings::default()).unwrap();
    Realm { from_files: Arc::new(keys), ..empty }
});

fn verifies(argument: &[u8]) -> bool {
    let jws = Presented::read(argument, 65_536).and_then(|presented| Jws::parse(presented.token));
    jws.is_ok_and(|jws| REALM.verify(&jws).is_ok())
}

/// A few demands are answered by walking the payload, and many from tables.
fn assert_both_lookups_agree(claims: &Claims, payload_bytes: usize) {
    const BYTES_WALKED_BEFORE_TABLES: usize = 16 << 10;
    let enough_for_tables = 5 + BYTES_WALKED_BEFORE_TABLES / payload_bytes;
    let absences = ["/a/0/b", "a.b", "aud", "/events"].map(Demand::NoClaim);
    let others =
        [Demand::Claim { name: "aud", value: "a" }, Demand::Typ("JWT"), Demand::Scope("a")];
    for demand in absences.into_iter().chain(others) {
        let check = if demand.is_for_rights() { check_rights } else { check_kind };
        let many = vec![demand; enough_for_tables];
        assert_eq!(check(claims, &many[..1]), check(claims, &many));
    }
}

/// The input as a token, and then its first line as a header over the rest, signed and unsigned.
pub fn token(input: &[u8]) -> bool {
    assert!(!verifies(input));
    let line_end = input.iter().position(|&byte| byte == b'\n').unwrap_or(0);
    let (header, payload) = input.split_at(line_end);
    let signed = [header, payload].map(|part| URL_SAFE_NO_PAD.encode(part)).join(".");
    let under = |secret| {
        let signature = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, secret), signed.as_bytes());
        format!("{signed}.{}", URL_SAFE_NO_PAD.encode(signature))
    };
    for unsigned in [format!("{signed}."), under(b"")] {
        assert!(!verifies(unsigned.as_bytes()));
    }

    let token = under(SECRET);
    let Ok(jws) = Jws::parse(token.as_bytes()) else { return false };
    _ = REALM.verify_logout(&jws);
    let Ok(claims) = REALM.verify(&jws) else { return false };
    assert_eq!(claims.payload().as_bytes(), payload);
    assert_both_lookups_agree(&claims, payload.len());
    let strict = RealmSettings { audience: vec!["b".into()], ..RealmSettings::default() };
    TRUST_RULES
        .iter()
        .for_each(|(_, rule)| drop(rule(&claims, &strict).map_err(|why| why.to_string())));
    let now = 1_800_000_000_000;
    if claims.times.check(&REALM.settings, now).is_ok() {
        assert!(claims.times.honoured_until(&REALM.settings).is_some_and(|until| until > now));
    }
    // The application's own parser must find the same identity in the payload as the module.
    if let Ok(Value::Object(theirs)) = serde_json::from_slice(payload) {
        let id = claims.has_own_id.then_some(claims.id.as_str());
        let read =
            [("jti", id), ("sub", claims.subject.as_deref()), ("sid", claims.session.as_deref())];
        for (name, ours) in read {
            match theirs.get(name) {
                None | Some(Value::Null) => assert_eq!(ours, None),
                Some(Value::String(text)) => assert_eq!(ours.unwrap_or_default(), text),
                Some(other) => assert_eq!(ours.unwrap().parse::<Value>().unwrap(), *other),
            }
        }
    }
    true
}

pub fn keys(input: &[u8]) -> bool {
    _ = read_certificates(input);
    if let Ok(set) = KeySet::parse(input, Origin::Url) {
        for algorithm in [Algorithm::HS256, Algorithm::HS384, Algorithm::HS512] {
            assert!(set.keys.iter().all(|key| key.verifier(algorithm).is_none()));
        }
    }
    for encoding in [SecretEncoding::Text, SecretEncoding::Base64, SecretEncoding::Hex] {
        _ = read_secret(input, encoding, true);
    }
    let Ok(set) = KeySet::parse(input, Origin::File { allow_weak: false }) else { return false };
    assert!(!set.keys.is_empty());
    for key in &set.keys {
        let mut verifiers = Algorithm::ALL.iter().filter_map(|&algorithm| key.verifier(algorithm));
        let first = verifiers.next().expect("a key serves some algorithm");
        assert!(!first.verifies(b"message", b""));
    }
    true
}

pub fn realms(input: &[u8]) -> bool {
    let Ok(realms) = parse_realms(input, Path::new("/folder")) else { return false };
    for (name, settings) in realms {
        assert!(!name.is_empty() && name != "default" && !name.contains([':', '{', '/', '*']));
        assert!(settings.default_lifetime() > 0 && settings.clock_tolerance() > 0);
        for name in ["leeway", "max-ttl", "algorithms", "jwks-url", "id-claim"] {
            let mut copy = settings.clone();
            copy.set(name, Input::Text(&settings.get(name).unwrap())).unwrap();
            assert_eq!(copy.get(name), settings.get(name));
        }
    }
    true
}
