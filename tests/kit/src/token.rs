//! The usual token, and changes to it.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde_json::{Value, json};

use crate::{Signer, now};

pub fn base64url(bytes: impl AsRef<[u8]>) -> String {
    URL_SAFE_NO_PAD.encode(bytes)
}

/// A `null` among the changes removes the member.
pub fn merged(mut object: Value, changes: Value) -> Value {
    let members = object.as_object_mut().unwrap();
    for (name, value) in changes.as_object().unwrap() {
        match value {
            Value::Null => members.remove(name),
            _ => members.insert(name.clone(), value.clone()),
        };
    }
    object
}

/// For the subject `alice`, with a new id, issued five seconds ago and good for an hour.
pub fn claims(changes: Value) -> Value {
    static ISSUED: AtomicU64 = AtomicU64::new(0);
    let id = format!("id-{}", ISSUED.fetch_add(1, Relaxed));
    merged(json!({"sub": "alice", "jti": id, "iat": now() - 5, "exp": now() + 3600}), changes)
}

/// The usual claims with these changes, under HS256.
pub fn token(changes: Value) -> String {
    Signer::new("HS256").token(changes)
}

/// The token's header and signature around another payload.
pub fn forged(token: &str) -> String {
    let parts: Vec<_> = token.split('.').collect();
    [parts[0], &base64url(claims(json!({"sub": "admin"})).to_string()), parts[2]].join(".")
}

/// `token!("sub": "bob")` is short for `token(json!({"sub": "bob"}))`.
#[macro_export]
macro_rules! token {
    ($($changes:tt)*) => { $crate::token($crate::json!({$($changes)*})) };
}
