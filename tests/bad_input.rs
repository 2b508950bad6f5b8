//! Bad input gets a clear answer, and writes nothing.

use testkit::*;

const COMMANDS: [&str; 14] = [
    "JWT.CHECK TOKEN CLAIM a b TYP c REALM default",
    "JWT.CONSUME TOKEN GRACE 1 ONREUSE NONE CLAIM a b REALM default",
    "JWT.EXPLAIN TOKEN CLAIM a b TYP c",
    "JWT.ISREVOKED TOKEN REALM default",
    "JWT.LOGOUT TOKEN",
    "JWT.REVOKE TOKEN SESSION",
    "JWT.REVOKEID alice a EXAT 1",
    "JWT.ENDSESSION alice a REALM nowhere",
    "JWT.BUMPVER alice REALM nowhere",
    "JWT.GETVER alice REALM default",
    "JWT.SETVER alice 0",
    "JWT.BAN alice EX 0",
    "JWT.ISBANNED alice",
    "JWT.UNBAN alice",
];

const NASTY: [&str; 5] = ["\0", "a\0b", "%s%n%s%n%999999d", "a\r\n+OK\r\n", "\u{1b}[2J\u{85}"];

/// None of [`COMMANDS`] writes, and no single changed argument can make it.
fn try_in_each_position(server: &Server, argument: &[u8]) {
    let token = token!();
    for command in COMMANDS {
        let command = command.replace("TOKEN", &token);
        let words: Vec<_> = command.split(' ').map(str::as_bytes).collect();
        for position in 1..words.len() {
            let mut changed = words.clone();
            changed[position] = argument;
            let reply = server.call(&changed);
            assert!(!reply.starts_with("valid") && reply.len() < 2000, "{command}: {position}");
        }
    }
    assert_eq!(server.ask("DBSIZE"), "0");
}

#[test]
fn any_bytes_in_any_argument() {
    let server = Setup::hs256().start();
    for argument in NASTY.map(str::as_bytes).into_iter().chain([&b""[..], b"\xff\xfe", b"{", b".."])
    {
        try_in_each_position(&server, argument);
    }
    for value in NASTY {
        for name in ["key-file", "leeway", "algorithms", "jwks-url"] {
            assert_has!(
                server.call(&["CONFIG", "SET", &format!("jwt.{name}"), value]),
                "ERR",
                name
            );
        }
    }
}

#[test]
fn a_huge_argument_is_refused_by_its_size() {
    let server = Setup::hs256().start();
    try_in_each_position(&server, &[b'9'; 1 << 20]);
    let huge = "e".repeat(100 << 20);
    assert_has!(server.check(&huge), "malformed", "max-token-size");
    assert_has!(server.call(&["JWT.BAN", &huge]), "ERR", "max-token-size");
    assert_has!(server.call(&["CONFIG", "SET", "jwt.issuer", &huge]), "ERR", "64 KB");
    assert_has!(ask!(server, "JWT.CHECK x{}", " CLAIM a b".repeat(65)), "ERR", "64");
}

#[test]
fn text_in_a_claim_stays_text() {
    let server = Setup::hs256().start();
    for text in NASTY {
        let token = token!("sub": text, "jti": text, "sid": text, "iss": text);
        assert_eq!(server.status(&token), "valid");
        assert_eq!(ask!(server, "JWT.REVOKE {token} SESSION"), "1");
        assert_eq!(server.status(&token), "revoked");
        assert_eq!(server.call(&["EXISTS", &format!("jwt-blacklist:{text}")]), "1");
    }
    server.ok("CONFIG SET jwt.issuer us");
    for text in NASTY {
        let reply = ask!(server, "JWT.REVOKE {}", token!("iss": text));
        assert_has!(reply, "JWTINVALID wrong-issuer", format!("{text:?}"));
        server.write(
            "keys",
            json!({"keys": [{"kid": text}, Signer::new("HS256").jwk()]}).to_string(),
        );
        server.ok("CONFIG SET jwt.key-file keys");
        server.ok("JWT.RELOAD");
        assert_has!(server.log(), format!("key {text:?} is skipped"));
    }
    let signer = Signer::new("HS256");
    let not_utf8 = signer.sign_under(r#"{"alg":"HS256"}"#, b"{\"sub\":\"\xff\"}");
    for token in [not_utf8, signer.sign(r#"{"sub":"\ud800"}"#)] {
        assert_eq!(server.status(&token), "malformed");
    }
}

#[test]
fn times_at_the_ends_of_their_range() {
    let server = Setup::hs256().line("jwt.leeway 3153600000").start();
    let ends =
        ["0", "-1", "9223372036854775807", "-9223372036854775808", "1e999", "-1e999", "1e-999"];
    for (iat, exp) in ends.into_iter().flat_map(|iat| ends.map(|exp| (iat, exp))) {
        let token =
            Signer::new("HS256").sign(&format!(r#"{{"iat":{iat},"nbf":{iat},"exp":{exp}}}"#));
        assert_ne!(server.status(&token), "valid");
        assert_eq!(server.word(&format!("JWT.EXPLAIN {token}")), "status");
        assert!(["1", "JWTLIFETIME"].contains(&&*server.word(&format!("JWT.REVOKE {token}"))));
    }
    server.delete_all();
    let (max, token) = (i64::MAX, token!());
    for number in [max.to_string(), "-1".into(), "1,5".into(), format!("{max}0")] {
        assert_has!(ask!(server, "JWT.BAN alice EX {number}"), "ERR EX");
        assert_has!(ask!(server, "JWT.CONSUME {token} GRACE {number}"), "ERR GRACE");
        assert_has!(ask!(server, "JWT.REVOKEID alice a EXAT {number}"), "EXAT");
    }
    // Only EXAT takes a fraction.
    assert_has!(server.ask("JWT.BAN alice EX 1.5"), "ERR EX");
    assert_has!(ask!(server, "JWT.CONSUME {token} GRACE 1.5"), "ERR GRACE");
    assert_eq!(server.keys().len(), 0);
}

#[test]
fn versions_at_the_ends_of_their_range() {
    let (server, max) = (Setup::hs256().start(), i64::MAX);
    for wrong in ["-1".into(), format!("{max}0")] {
        assert_has!(ask!(server, "JWT.SETVER alice {wrong}"), "ERR the version");
    }
    assert_eq!(server.number(&format!("JWT.SETVER alice {max}")), max);
    assert_eq!(
        [max, max - 1].map(|tv| server.status(&token!("tv": tv))),
        ["valid", "stale-version"]
    );
    assert_eq!(server.status(&token!("tv": u64::MAX)), "stale-version");
    assert_eq!([server.number("JWT.BUMPVER alice"), server.number("JWT.GETVER alice")], [max; 2]);
}

#[test]
fn deep_nesting_costs_no_stack() {
    let (server, signer) =
        (Setup::hs256().line("jwt.max-token-size 1mb").start(), Signer::new("HS256"));
    let deep = "[".repeat(150_000) + &"]".repeat(150_000);
    let payload = format!(r#"{{"aud":{deep},"exp":{}}}"#, now() + 60);
    let token = signer.sign_under(&format!(r#"{{"alg":"HS256","x":{deep}}}"#), payload);
    assert_eq!(server.status(&token), "valid");
    assert_eq!(server.word(&format!("JWT.CHECK {token} CLAIM aud a")), "wrong-claim");
    assert_eq!(server.status(&signer.sign(&"{\"a\":".repeat(100_000))), "malformed");
    server.write("deep", format!(r#"{{"keys":{deep}}}"#));
    for setting in ["key-file", "realms-file"] {
        assert_has!(ask!(server, "CONFIG SET jwt.{setting} deep"), "ERR", setting);
    }
}
