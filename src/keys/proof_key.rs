//! The key in a DPoP proof's header. Its sender has chosen it, so its cost is bounded.

use super::material::{Material, bits};
use super::{Algorithm, Verifier, jwk};

const MAX_RSA_BITS: usize = 4096;
const MAX_EXPONENT_BITS: usize = 32;

pub struct ProofKey {
    material: Material,
    pub thumbprint: String,
}

impl ProofKey {
    /// Does no arithmetic yet. The error says why the key is unusable.
    pub fn read(json: &str) -> Result<Self, String> {
        let members = serde_json::from_str(json).map_err(|_| "it is no JSON object")?;
        if jwk::is_private(&members) {
            return Err("it is a private key".into());
        }
        let material = jwk::numbers(&members).ok_or("it is no RSA, EC or OKP key")??;
        if let Material::Rsa { modulus, exponent } = &material
            && (bits(modulus) > MAX_RSA_BITS || bits(exponent) > MAX_EXPONENT_BITS)
        {
            return Err(format!(
                "RSA may have {MAX_RSA_BITS} bits at most, and its exponent {MAX_EXPONENT_BITS}"
            ));
        }
        Ok(Self { thumbprint: material.thumbprint().ok_or("it is a secret")?, material })
    }

    pub fn verifier(&self, algorithm: Algorithm) -> Result<Verifier, String> {
        Verifier::new(&self.material, algorithm)
            .unwrap_or_else(|| Err(format!("it does not go with alg {}", algorithm.name())))
    }
}
