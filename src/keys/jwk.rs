//! One JSON Web Key (RFC 7517).

use jsonwebtoken::jwk::{AlgorithmParameters, EllipticCurve, Jwk, KeyOperations, PublicKeyUse};
use serde_json::{Map, Value};

use super::key::{Curve, Material, significant};
use super::{Algorithm, decode_base64, der};
use crate::base::text::quoted;

pub(super) fn kid(members: &Map<String, Value>) -> Option<String> {
    match members.get("kid")? {
        Value::Null => None,
        Value::String(kid) => (!kid.is_empty()).then(|| kid.clone()),
        other => Some(other.to_string()),
    }
}

/// The key, and the one algorithm that it is limited to. The error says why it is unusable.
pub(super) fn read(
    mut members: Map<String, Value>,
) -> Result<(Material, Option<Algorithm>), String> {
    // `Jwk` knows neither numeric ids nor ES512.
    members.remove("kid");
    let alg = members.remove("alg");
    let jwk: Jwk =
        serde_json::from_value(members.into()).map_err(|_| "it is no well-formed JWK")?;

    let other_use = jwk.common.public_key_use.is_some_and(|usage| usage != PublicKeyUse::Signature);
    let other_operations = jwk.common.key_operations.is_some_and(|operations| {
        !operations.iter().any(|op| matches!(op, KeyOperations::Verify | KeyOperations::Sign))
    });
    if other_use || other_operations {
        return Err("it is not for signatures".into());
    }
    let only = alg.as_ref().and_then(Value::as_str).filter(|name| !name.is_empty()).map(|name| {
        Algorithm::named(name).ok_or_else(|| format!("its alg {} is not supported", quoted(name)))
    });
    Ok((material(jwk.algorithm, jwk.common.x509_chain)?, only.transpose()?))
}

fn material(
    parameters: AlgorithmParameters,
    chain: Option<Vec<String>>,
) -> Result<Material, String> {
    match parameters {
        AlgorithmParameters::OctetKey(key) => Ok(Material::Secret(bytes("k", &key.value)?)),
        AlgorithmParameters::RSA(key) => {
            Ok(Material::Rsa { modulus: bytes("n", &key.n)?, exponent: bytes("e", &key.e)? })
        }
        AlgorithmParameters::OctetKeyPair(key) if key.curve == EllipticCurve::Ed25519 => {
            Ok(Material::Point(Curve::Ed25519, bytes("x", &key.x)?))
        }
        AlgorithmParameters::EllipticCurve(key) => {
            let (curve, width) = match key.curve {
                EllipticCurve::P256 => (Curve::P256, 32),
                EllipticCurve::P384 => (Curve::P384, 48),
                EllipticCurve::P521 => (Curve::P521, 66),
                _ => return Err("its curve is not supported".into()),
            };
            let (x, y) = (coordinate("x", &key.x, width)?, coordinate("y", &key.y, width)?);
            const UNCOMPRESSED: u8 = 4;
            Ok(Material::Point(curve, [vec![UNCOMPRESSED], x, y].concat()))
        }
        _ => match chain.as_deref() {
            Some([leaf, ..]) => der::public_key(&bytes("x5c", leaf)?)
                .unwrap_or_else(|| Err("its x5c is no certificate".into())),
            _ => Err("its key type or curve is not supported, or a part of it is missing".into()),
        },
    }
}

fn bytes(member: &str, text: &str) -> Result<Vec<u8>, String> {
    decode_base64(text).ok_or_else(|| format!("its {member} is not base64"))
}

/// Issuers that write coordinates as big integers drop or add leading zeros.
fn coordinate(member: &str, text: &str, width: usize) -> Result<Vec<u8>, String> {
    let number = bytes(member, text)?;
    let number = significant(&number);
    let zeros =
        width.checked_sub(number.len()).ok_or_else(|| format!("its {member} is too long"))?;
    Ok([&vec![0; zeros], number].concat())
}
