//! An issuer's key. The `openssl` command makes it, and writes the public forms.

use std::io::Write;
use std::process::{Command, Stdio};

use aws_lc_rs::rand::SystemRandom;
use aws_lc_rs::signature::{self, EcdsaKeyPair, Ed25519KeyPair, KeyPair, RsaKeyPair};
use aws_lc_rs::{hmac, rsa};
use serde_json::{Value, json};

use crate::{base64url, claims};

pub const SECRET: &str = "a test secret, which is long enough for each of the HMAC algorithms";

#[track_caller]
pub fn openssl(arguments: &str, input: impl AsRef<[u8]>) -> Vec<u8> {
    let mut child = Command::new("openssl")
        .args(arguments.split(' '))
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .expect("openssl is installed");
    child.stdin.take().unwrap().write_all(input.as_ref()).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}

enum Key {
    Mac(Box<hmac::Key>, Vec<u8>),
    Rsa(RsaKeyPair, &'static dyn signature::RsaEncoding),
    Ec(EcdsaKeyPair, &'static str),
    Ed(Ed25519KeyPair),
}

pub struct Signer {
    pub alg: String,
    pub kid: Option<String>,
    /// Empty for HMAC.
    pub private_pem: String,
    key: Key,
}

impl Signer {
    /// A new key each time, except that HMAC uses [`SECRET`].
    pub fn new(alg: &str) -> Self {
        let options = match alg {
            "HS256" | "HS384" | "HS512" => return Self::with_secret(alg, SECRET),
            "ES256" => "EC -pkeyopt ec_paramgen_curve:P-256",
            "ES384" => "EC -pkeyopt ec_paramgen_curve:P-384",
            "ES512" => "EC -pkeyopt ec_paramgen_curve:P-521",
            "EdDSA" | "Ed25519" => "ED25519",
            _ => return Self::rsa(alg, 2048),
        };
        Self::with_pem(alg, &openssl(&format!("genpkey -algorithm {options}"), ""))
    }

    pub fn rsa(alg: &str, bits: u32) -> Self {
        let command = format!("genpkey -quiet -algorithm RSA -pkeyopt rsa_keygen_bits:{bits}");
        Self::with_pem(alg, &openssl(&command, ""))
    }

    pub fn with_secret(alg: &str, secret: impl AsRef<[u8]>) -> Self {
        let hash = match alg {
            "HS256" => hmac::HMAC_SHA256,
            "HS384" => hmac::HMAC_SHA384,
            _ => hmac::HMAC_SHA512,
        };
        let key = Key::Mac(hmac::Key::new(hash, secret.as_ref()).into(), secret.as_ref().into());
        Self { alg: alg.into(), kid: None, private_pem: String::new(), key }
    }

    pub fn with_pem(alg: &str, private_pem: &[u8]) -> Self {
        let der = pem::parse(private_pem).unwrap().into_contents();
        let rsa = |padding| Key::Rsa(RsaKeyPair::from_pkcs8(&der).unwrap(), padding);
        let ec = |scheme, curve| Key::Ec(EcdsaKeyPair::from_pkcs8(scheme, &der).unwrap(), curve);
        let key = match alg {
            "RS256" => rsa(&signature::RSA_PKCS1_SHA256),
            "RS384" => rsa(&signature::RSA_PKCS1_SHA384),
            "RS512" => rsa(&signature::RSA_PKCS1_SHA512),
            "PS256" => rsa(&signature::RSA_PSS_SHA256),
            "PS384" => rsa(&signature::RSA_PSS_SHA384),
            "PS512" => rsa(&signature::RSA_PSS_SHA512),
            "ES256" => ec(&signature::ECDSA_P256_SHA256_FIXED_SIGNING, "P-256"),
            "ES384" => ec(&signature::ECDSA_P384_SHA384_FIXED_SIGNING, "P-384"),
            "ES512" => ec(&signature::ECDSA_P521_SHA512_FIXED_SIGNING, "P-521"),
            _ => Key::Ed(Ed25519KeyPair::from_pkcs8_maybe_unchecked(&der).unwrap()),
        };
        let private_pem = String::from_utf8(private_pem.into()).unwrap();
        Self { alg: alg.into(), kid: None, private_pem, key }
    }

    pub fn kid(self, kid: &str) -> Self {
        Self { kid: Some(kid.into()), ..self }
    }

    /// Signs the usual [`claims`] with these changes.
    pub fn token(&self, changes: Value) -> String {
        self.sign(&claims(changes).to_string())
    }

    pub fn sign(&self, payload: &str) -> String {
        let header =
            crate::merged(json!({"alg": self.alg, "typ": "JWT"}), json!({"kid": self.kid}));
        self.sign_under(&header.to_string(), payload)
    }

    pub fn sign_under(&self, header: &str, payload: impl AsRef<[u8]>) -> String {
        let signed = format!("{}.{}", base64url(header), base64url(payload));
        format!("{signed}.{}", base64url(self.signature(&signed)))
    }

    pub fn signature(&self, signed: &str) -> Vec<u8> {
        let (signed, random) = (signed.as_bytes(), SystemRandom::new());
        match &self.key {
            Key::Mac(key, _) => hmac::sign(key, signed).as_ref().into(),
            Key::Ec(pair, _) => pair.sign(&random, signed).unwrap().as_ref().into(),
            Key::Ed(pair) => pair.sign(signed).as_ref().into(),
            Key::Rsa(pair, padding) => {
                let mut signature = vec![0; pair.public_modulus_len()];
                pair.sign(*padding, &random, signed, &mut signature).unwrap();
                signature
            }
        }
    }

    pub fn public_pem(&self) -> String {
        String::from_utf8(openssl("pkey -pubout", &self.private_pem)).unwrap()
    }

    /// Self-signed, and good for a TLS server on `localhost`.
    pub fn certificate(&self) -> String {
        let command = "req -x509 -key /dev/stdin -subj /CN=localhost -days 1 \
            -addext subjectAltName=DNS:localhost -addext basicConstraints=critical,CA:FALSE";
        String::from_utf8(openssl(command, &self.private_pem)).unwrap()
    }

    /// Without `alg` and `use`.
    pub fn jwk(&self) -> Value {
        let key = match &self.key {
            Key::Mac(_, secret) => json!({"kty": "oct", "k": base64url(secret)}),
            Key::Rsa(pair, _) => {
                let key = rsa::PublicKeyComponents::<Vec<u8>>::from(pair.public_key());
                json!({"kty": "RSA", "n": base64url(key.n), "e": base64url(key.e)})
            }
            Key::Ec(pair, curve) => {
                let point = &pair.public_key().as_ref()[1..];
                let (x, y) = point.split_at(point.len() / 2);
                json!({"kty": "EC", "crv": curve, "x": base64url(x), "y": base64url(y)})
            }
            Key::Ed(pair) => {
                json!({"kty": "OKP", "crv": "Ed25519", "x": base64url(pair.public_key())})
            }
        };
        crate::merged(key, json!({"kid": self.kid}))
    }

    pub fn jwks(signers: &[&Self]) -> String {
        json!({"keys": signers.iter().map(|signer| signer.jwk()).collect::<Vec<_>>()}).to_string()
    }

    /// PEM, where that can say all there is to say.
    pub fn key_file(&self) -> String {
        if self.private_pem.is_empty() || self.kid.is_some() {
            self.jwk().to_string()
        } else {
            self.public_pem()
        }
    }
}
