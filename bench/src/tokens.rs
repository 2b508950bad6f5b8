//! Access tokens as an identity provider issues them, and the commands that carry them.

use std::time::Instant;

use aws_lc_rs::digest::{SHA256, digest};
use aws_lc_rs::signature::{self, ParsedPublicKey, VerificationAlgorithm};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use testkit::{Signer, base64url, json, now};

use crate::load::Exchange;
use crate::rounds::{Contender, Sample, TURN};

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
        let [id, subject, session] = ["id", "subject", "session"].map(|kind| {
            base64url(&digest(&SHA256, format!("{kind}{n}").as_bytes()).as_ref()[..27])
        });
        let payload = json!({
            "iss": ISSUER, "aud": AUDIENCE, "iat": now(), "exp": now() + 3600,
            "jti": id, "sub": subject, "sid": session, "tv": 0,
            "scope": "openid orders:read", "email": format!("user{n:05}@example.com"),
            "roles": ["customer"],
        });
        let payload = payload.to_string();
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

/// aws-lc-rs alone, in this process, on a parsed key and decoded signatures. For HMAC it is nothing.
pub fn bare_signature<'a>(signer: &Signer, tokens: &'a [Token]) -> Contender<'a> {
    let scheme: &dyn VerificationAlgorithm = match signer.alg.as_str() {
        "RS256" => &signature::RSA_PKCS1_2048_8192_SHA256,
        "ES256" => &signature::ECDSA_P256_SHA256_FIXED,
        "EdDSA" => &signature::ED25519,
        _ => return Box::new(Sample::default),
    };
    let key = ParsedPublicKey::new(scheme, pem::parse(signer.public_pem()).unwrap().contents());
    let key = key.unwrap();
    let split = |token: &'a Token| {
        let (signed, signature) = token.text.rsplit_once('.').unwrap();
        (signed, URL_SAFE_NO_PAD.decode(signature).unwrap())
    };
    let parts: Vec<_> = tokens.iter().map(split).collect();
    Box::new(move || {
        let start = Instant::now();
        let turn = parts.iter().cycle().take_while(|_| start.elapsed() < TURN);
        let count = turn
            .inspect(|(signed, signature)| key.verify_sig(signed.as_bytes(), signature).unwrap())
            .count();
        Sample { cpu: start.elapsed().as_secs_f64() * 1e6 / count as f64, ..Sample::default() }
    })
}
