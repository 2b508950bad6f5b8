//! One key, prepared for one algorithm.

use std::ops::RangeInclusive;

use aws_lc_rs::signature::{self, ParsedPublicKey, RsaParameters, RsaPublicKeyComponents};
use jsonwebtoken::DecodingKey;
use jsonwebtoken::crypto::aws_lc::DEFAULT_PROVIDER;
use ring::hmac;

use super::Algorithm;
use super::material::{Curve, Material, bits, significant};

/// RFC 7518 section 3.3 sets the lower bound, and the library the upper.
const RSA_BITS: RangeInclusive<usize> = 2048..=8192;

pub struct Verifier {
    pub(super) algorithm: Algorithm,
    method: Method,
    micros: u32,
}

/// `docs/architecture.md` says why there are three.
enum Method {
    Library(DecodingKey, jsonwebtoken::Algorithm),
    Mac(Box<hmac::Key>),
    Signature(ParsedPublicKey),
}

impl Verifier {
    /// `None` if the algorithm is for another kind of key. The error says why the key is unusable.
    pub(super) fn new(material: &Material, algorithm: Algorithm) -> Option<Result<Self, String>> {
        let (method, micros) = match material {
            Material::Secret(secret) => {
                (Ok(Method::Mac(hmac::Key::new(hash_of(algorithm)?, secret).into())), 1)
            }
            Material::Rsa { modulus, exponent } => {
                let micros = bits(modulus).pow(2) / (512 * 512);
                (rsa(modulus, exponent, padding_of(algorithm)?), micros as u32)
            }
            Material::Point(curve, point) => {
                let (scheme, micros) = scheme_of(*curve, algorithm)?;
                let key = ParsedPublicKey::new(scheme, point);
                let off_curve = |_| format!("it is no point on {}", curve.name());
                (key.map(Method::Signature).map_err(off_curve), micros)
            }
        };
        Some(method.map(|method| Self { algorithm, method, micros }))
    }

    /// Hands the key to `jsonwebtoken`, where that has the algorithm at the same cost.
    pub(super) fn through_library(self, material: &Material) -> Self {
        use jsonwebtoken::Algorithm::{ES256, ES384, EdDSA};
        let (key, algorithm) = match material {
            Material::Point(Curve::P256, point) => (DecodingKey::from_ec_der(point), ES256),
            Material::Point(Curve::P384, point) => (DecodingKey::from_ec_der(point), ES384),
            Material::Point(Curve::Ed25519, point) => (DecodingKey::from_ed_der(point), EdDSA),
            _ => return self,
        };
        Self { method: Method::Library(key, algorithm), ..self }
    }

    pub fn verifies(&self, message: &[u8], signature: &[u8]) -> bool {
        match &self.method {
            // Its verifiers cannot be shared between threads, so one is made for each signature.
            Method::Library(key, algorithm) => (DEFAULT_PROVIDER.verifier_factory)(algorithm, key)
                .is_ok_and(|verifier| verifier.verify(message, &signature.to_vec()).is_ok()),
            Method::Mac(key) => hmac::verify(key, message, signature).is_ok(),
            Method::Signature(key) => key.verify_sig(message, signature).is_ok(),
        }
    }

    /// Roughly what one verification costs, to decide whether it is worth a thread.
    pub fn micros(&self) -> u32 {
        self.micros
    }
}

fn hash_of(algorithm: Algorithm) -> Option<hmac::Algorithm> {
    Some(match algorithm {
        Algorithm::HS256 => hmac::HMAC_SHA256,
        Algorithm::HS384 => hmac::HMAC_SHA384,
        Algorithm::HS512 => hmac::HMAC_SHA512,
        _ => return None,
    })
}

fn padding_of(algorithm: Algorithm) -> Option<&'static RsaParameters> {
    Some(match algorithm {
        Algorithm::RS256 => &signature::RSA_PKCS1_2048_8192_SHA256,
        Algorithm::RS384 => &signature::RSA_PKCS1_2048_8192_SHA384,
        Algorithm::RS512 => &signature::RSA_PKCS1_2048_8192_SHA512,
        Algorithm::PS256 => &signature::RSA_PSS_2048_8192_SHA256,
        Algorithm::PS384 => &signature::RSA_PSS_2048_8192_SHA384,
        Algorithm::PS512 => &signature::RSA_PSS_2048_8192_SHA512,
        _ => return None,
    })
}

/// With its cost in microseconds.
fn scheme_of(
    curve: Curve,
    algorithm: Algorithm,
) -> Option<(&'static dyn signature::VerificationAlgorithm, u32)> {
    Some(match (curve, algorithm) {
        (Curve::P256, Algorithm::ES256) => (&signature::ECDSA_P256_SHA256_FIXED, 50),
        (Curve::P384, Algorithm::ES384) => (&signature::ECDSA_P384_SHA384_FIXED, 200),
        (Curve::P521, Algorithm::ES512) => (&signature::ECDSA_P521_SHA512_FIXED, 350),
        (Curve::Ed25519, Algorithm::EdDSA) => (&signature::ED25519, 40),
        _ => return None,
    })
}

fn rsa(n: &[u8], e: &[u8], padding: &'static RsaParameters) -> Result<Method, String> {
    if !RSA_BITS.contains(&bits(n)) {
        return Err(format!("it has {} bits, and RSA needs 2048 to 8192", bits(n)));
    }
    let components = RsaPublicKeyComponents { n: significant(n), e: significant(e) };
    let key = components.to_parsed_public_key(padding);
    Ok(Method::Signature(key.map_err(|_| "its modulus and exponent are no RSA key")?))
}
