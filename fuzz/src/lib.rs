//! What must hold for any bytes. The fuzzers and the seeded property tests both run these.
//!
//! Each returns whether the input was accepted, so that a test can tell that it got that far.

use std::path::Path;
use std::sync::{Arc, LazyLock};

use aws_lc_rs::digest::{SHA256, digest};
use aws_lc_rs::hmac;
use aws_lc_rs::signature::{Ed25519KeyPair, KeyPair};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use redis_jwt::base::setting::{Group, Input};
use redis_jwt::keys::{
    Algorithm, KeyRole, KeySet, Origin, SecretEncoding, read_certificates, read_secret,
};
use redis_jwt::token::{
    Claims, Demand, Jws, Presented, Proof, Realm, RealmSettings, Request, TRUST_RULES, Use,
    check_kind, check_rights, parse_realms,
};
use serde_json::Value;

const SECRET: &[u8] = b"a secret that appears in none of the seeds";

const NOW: i64 = 1_800_000_000_000;

static REALM: LazyLock<Realm> = LazyLock::new(|| {
    let keys = read_secret(SECRET, SecretEncoding::Raw, KeyRole::Local, false).unwrap();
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
        let check = |demands: &[Demand]| match demands[0].is_for_rights() {
            true => check_rights(claims, demands),
            false => check_kind(claims, &REALM.settings, Use::Access, demands),
        };
        let many = vec![demand; enough_for_tables];
        assert_eq!(check(&many[..1]), check(&many));
    }
}

/// The input's first line as a header over the rest, which comes first.
fn signed_part(input: &[u8]) -> (&[u8], String) {
    let line_end = input.iter().position(|&byte| byte == b'\n').unwrap_or(0);
    let (header, payload) = input.split_at(line_end);
    (payload, [header, payload].map(|part| URL_SAFE_NO_PAD.encode(part)).join("."))
}

fn with_mac(signed: &str, secret: &[u8]) -> String {
    let signature = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, secret), signed.as_bytes());
    format!("{signed}.{}", URL_SAFE_NO_PAD.encode(signature))
}

/// The input as a token, and then its first line as a header over the rest, signed and unsigned.
pub fn token(input: &[u8]) -> bool {
    assert!(!verifies(input));
    let (payload, signed) = signed_part(input);
    let under = |secret| with_mac(&signed, secret);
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
    if claims.times.check(&REALM.settings, NOW).is_ok() {
        assert!(claims.times.honoured_until(&REALM.settings).is_some_and(|until| until > NOW));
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

/// The input as a proof's header and claims, in which `$x` is the holder's key and `$ath` her token.
pub fn proof(input: &[u8]) -> bool {
    let hashed = |text: &str| URL_SAFE_NO_PAD.encode(digest(&SHA256, text.as_bytes()));
    let [holder, thief] = [1, 2].map(|n| Ed25519KeyPair::from_seed_unchecked(&[n; 32]).unwrap());
    let x = URL_SAFE_NO_PAD.encode(holder.public_key());
    let jkt = hashed(&format!(r#"{{"crv":"Ed25519","kty":"OKP","x":"{x}"}}"#));
    let bound = format!("{{\"alg\":\"HS256\"}}\n{{\"cnf\":{{\"jkt\":\"{jkt}\"}}}}");
    let token = with_mac(&signed_part(bound.as_bytes()).1, SECRET);
    let claims = REALM.verify(&Jws::parse(token.as_bytes()).unwrap()).unwrap();
    let holds = |proof: &[u8]| {
        let request = Request { proof, method: b"GET", url: b"https://api.example.com/orders" };
        let checked = Proof::check(request, (token.as_bytes(), &claims), &REALM.settings, NOW);
        checked.map_err(|why| why.to_string()).is_ok_and(|proof| proof.ends() > NOW)
    };
    assert!(!holds(input));
    let text = String::from_utf8_lossy(input).replace("$x", &x).replace("$ath", &hashed(&token));
    let (_, signed) = signed_part(text.as_bytes());
    let by = |key: &Ed25519KeyPair| {
        format!("{signed}.{}", URL_SAFE_NO_PAD.encode(key.sign(signed.as_bytes())))
    };
    for forged in [by(&thief), format!("{signed}."), with_mac(&signed, x.as_bytes())] {
        assert!(!holds(forged.as_bytes()));
    }
    holds(by(&holder).as_bytes())
}

pub fn keys(input: &[u8]) -> bool {
    _ = read_certificates(input);
    if let Ok(set) = KeySet::parse(input, Origin::Url) {
        for algorithm in [Algorithm::HS256, Algorithm::HS384, Algorithm::HS512] {
            assert!(set.keys.iter().all(|key| key.verifier(algorithm).is_none()));
        }
    }
    for encoding in [SecretEncoding::Text, SecretEncoding::Base64, SecretEncoding::Hex] {
        _ = read_secret(input, encoding, KeyRole::Local, true);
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
