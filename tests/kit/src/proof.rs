//! A client that proves that it holds a key (RFC 9449).

use std::collections::BTreeMap;

use aws_lc_rs::digest::{SHA256, digest};
use serde_json::{Value, json};

use crate::{Signer, base64url, claims, merged, now};

/// With `GET`, the request that a proof is usually for.
pub const PROVEN_URL: &str = "https://api.example.com/orders";

impl Signer {
    /// RFC 7638.
    pub fn thumbprint(&self) -> String {
        let members = merged(self.jwk(), json!({"kid": null}));
        let sorted: BTreeMap<_, _> = members.as_object().unwrap().iter().collect();
        base64url(digest(&SHA256, serde_json::to_string(&sorted).unwrap().as_bytes()))
    }

    /// A new proof for the token, with these changes to its claims.
    pub fn proof(&self, token: &str, changes: Value) -> String {
        self.proof_under(json!({}), token, changes)
    }

    /// The same, with changes to its header too.
    pub fn proof_under(&self, header: Value, token: &str, changes: Value) -> String {
        let header = merged(json!({"typ": "dpop+jwt", "alg": self.alg, "jwk": self.jwk()}), header);
        let usual = claims(json!({
            "sub": null, "exp": null, "iat": now(), "htm": "GET", "htu": PROVEN_URL,
            "ath": base64url(digest(&SHA256, token.as_bytes())),
        }));
        self.sign_under(&header.to_string(), merged(usual, changes).to_string())
    }
}
