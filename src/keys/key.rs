//! One key, prepared for the algorithms of its own kind and for no others.

use std::fmt;
use std::sync::Arc;

use ring::digest;

use super::material::{Material, bits, significant};
use super::{Algorithm, Verifier};
use crate::base::text::quoted;

/// RFC 7518 section 3.2.
const MIN_SECRET_BYTES: usize = 32;

/// What the rules know of the key that verified a token.
#[derive(Debug)]
pub struct KeyLabel {
    pub kid: Option<String>,
    pub thumbprint: Option<String>,
    pub role: KeyRole,
}

impl KeyLabel {
    /// What `JWT.BLOCK ... KEY` can call it. The first is the one that a block is stored under.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.thumbprint.iter().chain(&self.kid).map(String::as_str)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum KeyRole {
    Local,
    /// From a URL, so it may sign for the provider's other customers too.
    Published,
    /// From `refresh-secret-file`.
    Refresh,
}

pub struct Key {
    pub label: Arc<KeyLabel>,
    kind: String,
    digest: digest::Digest,
    public_digest_bytes: usize,
    verifiers: Vec<Verifier>,
}

impl Key {
    /// The error says why the key is unusable.
    pub(super) fn new(
        kid: Option<String>,
        (material, only): (Material, Option<Algorithm>),
        role: KeyRole,
        allow_weak: bool,
    ) -> Result<Self, String> {
        let (kind, bytes) = match &material {
            Material::Secret(secret) => {
                check_strength(secret, allow_weak)?;
                ("HMAC secret".into(), secret.clone())
            }
            Material::Rsa { modulus: n, exponent: e } => {
                (format!("RSA-{} key", bits(n)), [significant(n), significant(e)].concat())
            }
            Material::Point(curve, point) => (format!("{} key", curve.name()), point.clone()),
        };
        let fitting = Algorithm::ALL.iter().filter_map(|&one| Verifier::new(&material, one));
        let fitting = fitting.map(|verifier| Ok(verifier?.through_library(&material)));
        let mut verifiers = fitting.collect::<Result<Vec<_>, String>>()?;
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
        let label = KeyLabel { kid, thumbprint: material.thumbprint(), role }.into();
        Ok(Self { label, kind, digest, public_digest_bytes, verifiers })
    }

    pub fn kid(&self) -> Option<&str> {
        self.label.kid.as_deref()
    }

    /// Whether both verify the same signatures, whatever their labels.
    pub fn is_same_as(&self, other: &Self) -> bool {
        self.digest.as_ref() == other.digest.as_ref()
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
        let description = format!("{:?} {algorithms:?} {:?}", self.kid(), self.label.role);
        [description.as_bytes(), &self.digest.as_ref()[..self.public_digest_bytes]].concat()
    }

    /// Equal for keys that accept the same tokens.
    pub(super) fn identity(&self) -> impl Ord + '_ {
        let algorithms: Vec<_> = self.algorithms().collect();
        (self.kid(), self.digest.as_ref(), algorithms, self.label.role)
    }
}

fn check_strength(secret: &[u8], allow_weak: bool) -> Result<(), String> {
    match secret.len() {
        0 => Err("the secret is empty".into()),
        length if length < MIN_SECRET_BYTES && !allow_weak => Err(format!(
            "the secret has {length} bytes, and under {MIN_SECRET_BYTES} it can be guessed from any \
             token: use a longer one, or set allow-weak-keys yes"
        )),
        _ => Ok(()),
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
