//! One JSON Web Key (RFC 7517).
//!
//! Publishers fill the optional members from other standards, or with `null`. So a member counts
//! only where it is understood, and no library's strict type reads the whole.

use serde_json::{Map, Value};

use super::document::pem_blocks;
use super::material::{Curve, Material, UNCOMPRESSED, significant};
use super::{Algorithm, decode_base64, der};
use crate::base::text::quoted;

type Members = Map<String, Value>;

/// Encryption, and the keys that SPIFFE and Open Banking list for certificates and other tokens.
const OTHER_USES: [&str; 6] = ["enc", "encrypt", "encryption", "tls", "x509-svid", "wit-svid"];
const ENCRYPTING_OPERATIONS: [&str; 6] =
    ["encrypt", "decrypt", "wrapkey", "unwrapkey", "derivekey", "derivebits"];
/// How their names start (RFC 7518 sections 4.1 and 5.1).
const ENCRYPTING_ALGORITHMS: [&str; 9] =
    ["RSA1_5", "RSA-OAEP", "ECDH", "A128", "A192", "A256", "DIR", "PBES2", "HPKE"];

pub(super) fn kid(members: &Members) -> Option<String> {
    match members.get("kid")? {
        Value::Null => None,
        Value::String(kid) => (!kid.is_empty()).then(|| kid.clone()),
        other => Some(other.to_string()),
    }
}

pub(super) fn is_private(members: &Members) -> bool {
    ["d", "p", "q", "dp", "dq", "qi"].iter().any(|name| text(members, name).is_some())
}

/// Spring Security OAuth's `token_key` is an `alg`, and a `value` in PEM.
pub(super) fn is_key(members: &Members) -> bool {
    let has = |name| members.contains_key(name);
    has("kty") || has("x5c") || (has("alg") && has("value"))
}

/// The key, and the one algorithm that it is limited to. The error says why it is unusable.
pub(super) fn read(members: &Members) -> Result<(Material, Option<Algorithm>), String> {
    check_purpose(members)
        .map_err(|what| format!("its {what}, which is not for signing tokens"))?;
    let only = text(members, "alg")
        .and_then(|alg| Algorithm::named(alg).or_else(|| Algorithm::named(&alg.to_uppercase())));
    Ok((material(members)?, only))
}

fn check_purpose(members: &Members) -> Result<(), String> {
    let among = |name, known: &[&str]| {
        texts(members, name).find(|text| known.iter().any(|word| text.eq_ignore_ascii_case(word)))
    };
    if let Some(usage) = among("use", &OTHER_USES) {
        return Err(format!("use is {}", quoted(usage)));
    }
    if let Some(operation) = among("key_ops", &ENCRYPTING_OPERATIONS)
        && among("key_ops", &["sign", "verify"]).is_none()
    {
        return Err(format!("key_ops has {}", quoted(operation)));
    }
    let alg = text(members, "alg").unwrap_or_default();
    if ENCRYPTING_ALGORITHMS.iter().any(|start| alg.to_uppercase().starts_with(start)) {
        return Err(format!("alg is {}", quoted(alg)));
    }
    Ok(())
}

/// The key that the members spell out themselves, if they do.
pub(super) fn numbers(members: &Members) -> Option<Result<Material, String>> {
    let has = |name| text(members, name).is_some();
    let rsa = |modulus| Ok(Material::Rsa { modulus, exponent: bytes(members, "e")? });
    match key_type(members).as_str() {
        "OCT" => Some(bytes(members, "k").map(Material::Secret)),
        "RSA" if has("n") => Some(bytes(members, "n").and_then(rsa)),
        "EC" | "OKP" if has("x") => Some(point(members)),
        _ => None,
    }
}

/// Azure Key Vault adds where the key is kept.
fn key_type(members: &Members) -> String {
    text(members, "kty").unwrap_or_default().to_uppercase().replace("-HSM", "")
}

fn material(members: &Members) -> Result<Material, String> {
    let has = |name| text(members, name).is_some();
    let kty = text(members, "kty").unwrap_or_default();
    match key_type(members).as_str() {
        _ if let Some(material) = numbers(members) => material,
        _ if has("x5c") => der::public_key(&bytes(members, "x5c")?)
            .unwrap_or_else(|| Err("its x5c is no certificate".into())),
        _ if has("value") => pem_blocks(text(members, "value").unwrap_or_default())?
            .first()
            .and_then(|block| der::public_key(block.contents()))
            .unwrap_or_else(|| Err("its value is no public key in PEM".into())),
        "RSA" => Err("its n is missing".into()),
        "EC" | "OKP" => Err("its x is missing".into()),
        _ => Err(format!("its kty is {}, and not RSA, EC, OKP or oct", quoted(kty))),
    }
}

fn point(members: &Members) -> Result<Material, String> {
    let crv = text(members, "crv").unwrap_or_default();
    let (curve, width) = match crv.to_lowercase().as_str() {
        "ed25519" => return Ok(Material::Point(Curve::Ed25519, bytes(members, "x")?)),
        "p-256" | "secp256r1" | "prime256v1" => (Curve::P256, 32),
        "p-384" | "secp384r1" => (Curve::P384, 48),
        "p-521" | "secp521r1" => (Curve::P521, 66),
        _ => {
            let crv = quoted(crv);
            return Err(format!("its crv is {crv}, and not P-256, P-384, P-521 or Ed25519"));
        }
    };
    let (x, y) = (coordinate(members, "x", width)?, coordinate(members, "y", width)?);
    Ok(Material::Point(curve, [vec![UNCOMPRESSED], x, y].concat()))
}

/// A member's text, or the texts in its array.
fn texts<'a>(members: &'a Members, name: &str) -> impl Iterator<Item = &'a str> + use<'a> {
    let values = match members.get(name) {
        Some(Value::Array(values)) => values,
        other => other.map_or(&[][..], std::slice::from_ref),
    };
    values.iter().filter_map(Value::as_str).filter(|text| !text.is_empty())
}

fn text<'a>(members: &'a Members, name: &str) -> Option<&'a str> {
    texts(members, name).next()
}

fn bytes(members: &Members, name: &str) -> Result<Vec<u8>, String> {
    let text = text(members, name).ok_or_else(|| format!("its {name} is missing or empty"))?;
    decode_base64(text).ok_or_else(|| format!("its {name} is not base64"))
}

/// Issuers that write coordinates as big integers drop or add leading zeros.
fn coordinate(members: &Members, name: &str, width: usize) -> Result<Vec<u8>, String> {
    let number = bytes(members, name)?;
    let number = significant(&number);
    let zeros = width.checked_sub(number.len()).ok_or_else(|| format!("its {name} is too long"))?;
    Ok([&vec![0; zeros], number].concat())
}
