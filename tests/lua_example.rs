//! `examples/lua/check-and-limit.lua`.

use testkit::*;

#[test]
fn it_limits_each_subject_and_counts_valid_tokens_alone() {
    let server = Setup::hs256().start();
    let sha = server.call(&["SCRIPT", "LOAD", include_str!("../examples/lua/check-and-limit.lua")]);
    let request = |token: &str| server.word(&format!("EVALSHA {sha} 0 {token} 2 600"));
    let (alice, revoked) = (token!(), token!());
    assert_eq!(ask!(server, "JWT.REVOKE {revoked}"), "1");

    assert_eq!([request(&revoked), request(&forged(&alice))], ["revoked", "bad-signature"]);
    assert_eq!([&alice, &alice, &token!()].map(|t| request(t)), ["valid", "valid", "rate-limited"]);
    assert_eq!(request(&token!("sub": "bob")), "valid");
    assert_eq!(request(&token!("sub": null)), "wrong-claim");
    assert!((1..=600).contains(&server.number("TTL rate:alice")));
}
