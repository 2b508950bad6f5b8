//! Recognises a private key in a key file or a key URL's answer, under whatever name.

use serde_json::Value;
use x509_cert::der::Decode;
use x509_cert::der::asn1::AnyRef;

use super::document::pem_blocks;
use super::{decode_base64, jwk};

/// PEM and OpenSSH, PGP, PuTTY and .NET's XML.
const MARKS: [&str; 4] = ["PRIVATE KEY-----", "PRIVATE KEY BLOCK", "Private-Lines:", "<InverseQ>"];

/// If the document holds one, the command that derives its public key.
pub(super) fn find(text: &str) -> Option<&'static str> {
    const OPENSSL: &str = "openssl pkey -in PRIVATE.pem -pubout";
    fn in_json(value: &Value) -> Option<&'static str> {
        match value {
            Value::Object(members) if jwk::is_key(members) && jwk::is_private(members) => {
                Some("jq 'del(.. | objects | .d, .p, .q, .dp, .dq, .qi)'")
            }
            Value::Object(members) => members.values().find_map(in_json),
            Value::Array(items) => items.iter().find_map(in_json),
            Value::String(text) => is_in_text(text).then_some(OPENSSL),
            _ => None,
        }
    }
    match serde_json::from_str(text) {
        Ok(json) => in_json(&json),
        Err(_) => is_in_text(text).then_some(OPENSSL),
    }
}

fn is_in_text(text: &str) -> bool {
    let in_pem = || pem_blocks(text).unwrap_or_default().into_iter().map(pem::Pem::into_contents);
    MARKS.iter().any(|mark| text.contains(mark))
        || decode_base64(text).into_iter().chain(in_pem()).any(|der| is_private_der(&der))
}

/// PKCS#8, PKCS#1 and SEC 1 all start with a version of 0 or 1, and no public form does.
fn is_private_der(der: &[u8]) -> bool {
    let parts = Vec::<AnyRef>::from_der(der).unwrap_or_default();
    parts.len() > 1 && parts[0].decode_as::<u8>().is_ok_and(|version| version <= 1)
}
