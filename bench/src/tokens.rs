//! Access tokens as an identity provider issues them, and the commands that carry them.

use aws_lc_rs::digest::{SHA256, digest};
use serde_json::Value;
use testkit::{Signer, base64url, json, merged, now};

use crate::load::Exchange;

pub const COUNT: usize = 10_000;
pub const ISSUER: &str = "https://id.example.com/realms/shop";
pub const AUDIENCE: &str = "orders";

pub struct Token {
    pub text: String,
    pub payload: String,
    pub id: String,
    pub subject: String,
    pub session: String,
}

impl Token {
    /// The `n`th token has the same claims under every algorithm.
    pub fn new(signer: &Signer, n: usize) -> Self {
        Self::with_claims(signer, n, json!({}))
    }

    pub fn with_claims(signer: &Signer, n: usize, more: Value) -> Self {
        let [id, subject, session] = ["id", "subject", "session"].map(|kind| {
            base64url(&digest(&SHA256, format!("{kind}{n}").as_bytes()).as_ref()[..27])
        });
        let payload = json!({
            "iss": ISSUER, "aud": AUDIENCE, "iat": now(), "exp": now() + 3600,
            "jti": id, "sub": subject, "sid": session, "tv": 0,
            "scope": "openid orders:read", "email": format!("user{n:05}@example.com"),
            "realm_access": {"roles": ["customer"]},
        });
        let payload = merged(payload, more).to_string();
        Self { text: signer.sign(&payload), payload, id, subject, session }
    }
}

pub fn issue(signer: &Signer, count: usize) -> Vec<Token> {
    (0..count).map(|n| Token::new(signer, n)).collect()
}

pub fn checks(tokens: &[Token]) -> Vec<Exchange> {
    tokens.iter().map(|token| Exchange::verdict(&token.text, "valid", &token.payload)).collect()
}

/// The least that any command costs which is sent a whole token.
pub fn floor(tokens: &[Token]) -> Vec<Exchange> {
    tokens.iter().map(|token| Exchange::new(&["EXISTS", &token.text], ":0\r\n")).collect()
}
