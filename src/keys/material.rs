//! A key's numbers, whatever form they came in.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use ring::digest;

/// The first byte of a point that has both coordinates.
pub(super) const UNCOMPRESSED: u8 = 4;

#[derive(Clone, Copy)]
pub(super) enum Curve {
    P256,
    P384,
    P521,
    Ed25519,
}

impl Curve {
    /// As a JWK's `crv` spells it.
    pub fn name(self) -> &'static str {
        match self {
            Self::P256 => "P-256",
            Self::P384 => "P-384",
            Self::P521 => "P-521",
            Self::Ed25519 => "Ed25519",
        }
    }
}

pub(super) enum Material {
    Secret(Vec<u8>),
    Rsa { modulus: Vec<u8>, exponent: Vec<u8> },
    Point(Curve, Vec<u8>),
}

impl Material {
    /// RFC 7638. A secret has none, since it would confirm a guess.
    pub fn thumbprint(&self) -> Option<String> {
        let text = |bytes: &[u8]| URL_SAFE_NO_PAD.encode(bytes);
        let members = match self {
            Self::Secret(_) => return None,
            Self::Rsa { modulus, exponent } => {
                let (n, e) = (text(significant(modulus)), text(significant(exponent)));
                format!(r#"{{"e":"{e}","kty":"RSA","n":"{n}"}}"#)
            }
            Self::Point(Curve::Ed25519, x) => {
                format!(r#"{{"crv":"Ed25519","kty":"OKP","x":"{}"}}"#, text(x))
            }
            Self::Point(curve, point) => {
                let both = point.strip_prefix(&[UNCOMPRESSED])?;
                let (crv, (x, y)) = (curve.name(), both.split_at(both.len() / 2));
                format!(r#"{{"crv":"{crv}","kty":"EC","x":"{}","y":"{}"}}"#, text(x), text(y))
            }
        };
        Some(text(digest::digest(&digest::SHA256, members.as_bytes()).as_ref()))
    }
}

pub(super) fn significant(number: &[u8]) -> &[u8] {
    &number[number.iter().take_while(|&&byte| byte == 0).count()..]
}

pub(super) fn bits(number: &[u8]) -> usize {
    let number = significant(number);
    number.first().map_or(0, |top| number.len() * 8 - top.leading_zeros() as usize)
}
