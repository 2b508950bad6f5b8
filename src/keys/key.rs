//! One key, prepared for the algorithms of its own kind and for no others.

use std::fmt;
use std::ops::RangeInclusive;

use aws_lc_rs::signature::{self, ParsedPublicKey, RsaPublicKeyComponents};
use jsonwebtoken::DecodingKey;
use jsonwebtoken::crypto::aws_lc::DEFAULT_PROVIDER;
use ring::{digest, hmac};

use super::Algorithm;
use crate::base::text::quoted;

/// RFC 7518 section 3.2.
const MIN_SECRET_BYTES: usize = 32;
/// RFC 7518 section 3.3 sets the lower bound, and the library the upper.
const RSA_BITS: RangeInclusive<usize> = 2048..=8192;

#[derive(Clone, Copy)]
pub(super) enum Curve {
    P256,
    P384,
    P521,
    Ed25519,
}

pub(super) enum Material {
    Secret(Vec<u8>),
    Rsa { modulus: Vec<u8>, exponent: Vec<u8> },
    Point(Curve, Vec<u8>),
}

pub struct Verifier {
    algorithm: Algorithm,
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

pub struct Key {
    kid: Option<String>,
    kind: String,
    digest: digest::Digest,
    public_digest_bytes: usize,
    verifiers: Vec<Verifier>,
}

impl Key {
    /// The error says why the key is unusable.
    pub(super) fn new(
        kid: Option<String>,
        material: Material,
        only: Option<Algorithm>,
        allow_weak: bool,
    ) -> Result<Self, String> {
        let (kind, bytes, mut verifiers) = match &material {
            Material::Secret(secret) => {
                ("HMAC secret".into(), secret.clone(), macs(secret, allow_weak)?)
            }
            Material::Rsa { modulus, exponent } => {
                let (n, e) = (significant(modulus), significant(exponent));
                let bits = n.first().map_or(0, |top| n.len() * 8 - top.leading_zeros() as usize);
                (format!("RSA-{bits} key"), [n, e].concat(), rsa(n, e, bits)?)
            }
            Material::Point(curve, point) => {
                let (name, verifier) = on_curve(*curve, point)?;
                (format!("{name} key"), point.clone(), vec![verifier])
            }
        };
        if let Some(only) = only {
            verifiers.retain(|verifier| verifier.algorithm == only);
            if verifiers.is_empty() {
                return Err(format!("its alg {} does not go with its {kind}", only.name()));
            }
        }
        let public_digest_bytes = match &material {
            Material::Secret(secret) if secret.len() < MIN_SECRET_BYTES => 0,
            Material::Secret(_) => 2,
            _ => digest::SHA256_OUTPUT_LEN,
        };
        let digest = digest::digest(&digest::SHA256, &bytes);
        Ok(Self { kid, kind, digest, public_digest_bytes, verifiers })
    }

    pub fn kid(&self) -> Option<&str> {
        self.kid.as_deref()
    }

    pub fn verifier(&self, algorithm: Algorithm) -> Option<&Verifier> {
        self.verifiers.iter().find(|verifier| verifier.algorithm == algorithm)
    }

    pub fn algorithms(&self) -> impl Iterator<Item = Algorithm> {
        self.verifiers.iter().map(|verifier| verifier.algorithm)
    }

    /// Tells keys apart between nodes, and may be shown. A secret gives it two bytes of its digest,
    /// too few to confirm a guess, and a weak one gives none.
    pub fn fingerprint(&self) -> Vec<u8> {
        let algorithms: Vec<_> =
            self.verifiers.iter().map(|verifier| verifier.algorithm.name()).collect();
        let description = format!("{:?} {algorithms:?}", self.kid);
        [description.as_bytes(), &self.digest.as_ref()[..self.public_digest_bytes]].concat()
    }

    /// Equal for keys that accept the same tokens.
    pub(super) fn identity(&self) -> impl Ord + '_ {
        let algorithms: Vec<_> = self.algorithms().collect();
        (self.kid(), self.digest.as_ref(), algorithms)
    }
}

/// Says which key this is, and nothing that derives from a secret.
impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.kid() {
            Some(kid) => write!(f, "{} with kid {}", self.kind, quoted(kid)),
            None => write!(f, "{} without a kid", self.kind),
        }
    }
}

pub(super) fn significant(number: &[u8]) -> &[u8] {
    &number[number.iter().take_while(|&&byte| byte == 0).count()..]
}

fn macs(secret: &[u8], allow_weak: bool) -> Result<Vec<Verifier>, String> {
    match secret.len() {
        0 => return Err("the secret is empty".into()),
        length if length < MIN_SECRET_BYTES && !allow_weak => {
            return Err(format!(
                "the secret has {length} bytes, and under {MIN_SECRET_BYTES} it can be guessed \
                 from any token: use a longer one, or set allow-weak-keys yes"
            ));
        }
        _ => {}
    }
    let hashes = [
        (Algorithm::HS256, hmac::HMAC_SHA256),
        (Algorithm::HS384, hmac::HMAC_SHA384),
        (Algorithm::HS512, hmac::HMAC_SHA512),
    ];
    let prepare = |(algorithm, hash)| {
        let method = Method::Mac(Box::new(hmac::Key::new(hash, secret)));
        Verifier { algorithm, method, micros: 1 }
    };
    Ok(hashes.map(prepare).into())
}

fn rsa(n: &[u8], e: &[u8], bits: usize) -> Result<Vec<Verifier>, String> {
    if !RSA_BITS.contains(&bits) {
        return Err(format!("it has {bits} bits, and RSA needs 2048 to 8192"));
    }
    let paddings = [
        (Algorithm::RS256, &signature::RSA_PKCS1_2048_8192_SHA256),
        (Algorithm::RS384, &signature::RSA_PKCS1_2048_8192_SHA384),
        (Algorithm::RS512, &signature::RSA_PKCS1_2048_8192_SHA512),
        (Algorithm::PS256, &signature::RSA_PSS_2048_8192_SHA256),
        (Algorithm::PS384, &signature::RSA_PSS_2048_8192_SHA384),
        (Algorithm::PS512, &signature::RSA_PSS_2048_8192_SHA512),
    ];
    let micros = (bits * bits / (512 * 512)) as u32;
    let prepare = |(algorithm, padding)| {
        let key = RsaPublicKeyComponents { n, e }.to_parsed_public_key(padding);
        let key = key.map_err(|_| "its modulus and exponent are no RSA key")?;
        Ok(Verifier { algorithm, method: Method::Signature(key), micros })
    };
    paddings.into_iter().map(prepare).collect()
}

fn on_curve(curve: Curve, point: &[u8]) -> Result<(&'static str, Verifier), String> {
    let (name, algorithm, scheme, micros): (_, _, &dyn signature::VerificationAlgorithm, _) =
        match curve {
            Curve::P256 => ("P-256", Algorithm::ES256, &signature::ECDSA_P256_SHA256_FIXED, 50),
            Curve::P384 => ("P-384", Algorithm::ES384, &signature::ECDSA_P384_SHA384_FIXED, 200),
            Curve::P521 => ("P-521", Algorithm::ES512, &signature::ECDSA_P521_SHA512_FIXED, 350),
            Curve::Ed25519 => ("Ed25519", Algorithm::EdDSA, &signature::ED25519, 40),
        };
    let key =
        ParsedPublicKey::new(scheme, point).map_err(|_| format!("it is no point on {name}"))?;
    let method = match curve {
        Curve::P256 => {
            Method::Library(DecodingKey::from_ec_der(point), jsonwebtoken::Algorithm::ES256)
        }
        Curve::P384 => {
            Method::Library(DecodingKey::from_ec_der(point), jsonwebtoken::Algorithm::ES384)
        }
        Curve::P521 => Method::Signature(key),
        Curve::Ed25519 => {
            Method::Library(DecodingKey::from_ed_der(point), jsonwebtoken::Algorithm::EdDSA)
        }
    };
    Ok((name, Verifier { algorithm, method, micros }))
}
