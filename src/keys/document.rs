//! A key file or a key URL's answer, in each form in which issuers publish keys.

use std::collections::BTreeSet;

use serde_json::{Map, Value};

use super::der::{self, Certificate};
use super::material::Material;
use super::{Algorithm, Key, KeyRole, Metadata, decode_base64, jwk, private_forms, public_forms};
use crate::base::text::{self, quoted};

const PEM_START: &str = "-----BEGIN";
/// Each token that no key fits is compared with them.
const MAX_SKIPPED_KEPT: usize = 64;

#[derive(Clone, Copy, PartialEq)]
pub enum Origin {
    File {
        allow_weak: bool,
    },
    /// Whatever a URL serves is public, so it yields no secrets.
    Url,
}

#[derive(Default)]
pub struct KeySet {
    pub keys: Vec<Key>,
    /// For the log: each key that was passed over or looks mistaken, and why.
    pub notes: Vec<String>,
    /// For the verdict on a token that needs one of them.
    pub skipped: Vec<Skipped>,
    /// What led to these keys, if they come from `discovery-url`.
    pub metadata: Option<Metadata>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Skipped {
    pub kid: Option<String>,
    pub why: String,
}

impl KeySet {
    /// A document without a usable key is an error. Errors quote no key material.
    pub fn parse(document: &[u8], origin: Origin) -> Result<Self, String> {
        let set = Reader::read_document(document, origin)?.set;
        set.why_empty().map_or(Ok(set), Err)
    }

    /// A key URL's answer. A well-formed set may have no usable key: the issuer has withdrawn them.
    pub fn parse_published(document: &[u8]) -> Result<Self, String> {
        let Reader { set, is_key_set, .. } = Reader::read_document(document, Origin::Url)?;
        // authentik answers `{}` while it signs with a secret.
        let with_cure = |why| format!("{why}; check the URL, and that the issuer has a key pair");
        set.why_empty().filter(|_| !is_key_set).map(with_cure).map_or(Ok(set), Err)
    }

    pub fn why_empty(&self) -> Option<String> {
        self.keys.is_empty().then(|| match self.notes.first() {
            Some(first) => format!("it holds no usable key: {first}"),
            None => "it holds no keys".into(),
        })
    }

    /// Whether both hold and skip the same keys, in any order, on the same authority.
    pub fn same_keys(&self, other: &Self) -> bool {
        fn sorted(set: &KeySet) -> (Vec<impl Ord>, BTreeSet<&Skipped>) {
            let mut identities: Vec<_> = set.keys.iter().map(Key::identity).collect();
            identities.sort();
            (identities, set.skipped.iter().collect())
        }
        sorted(self) == sorted(other) && self.metadata == other.metadata
    }
}

struct Reader {
    set: KeySet,
    origin: Origin,
    /// It is a JWKS or has a key, so it cannot be some other answer, such as an error.
    is_key_set: bool,
}

impl Reader {
    fn read_document(document: &[u8], origin: Origin) -> Result<Self, String> {
        let text = text::decode(document).ok_or(match origin {
            Origin::Url => "it is not text: use the URL of the issuer's JWKS",
            Origin::File { .. } => {
                "it is not text; a DER key converts with: openssl pkey -pubin -inform DER -in KEY"
            }
        })?;
        let mut reader = Self { set: KeySet::default(), origin, is_key_set: false };
        match (private_forms::find(text.trim()), origin) {
            (None, _) => reader.read(text.trim())?,
            // Anyone may be able to sign now. To fail would keep the keys of the last answer.
            (Some(_), Origin::Url) => {
                reader.is_key_set = true;
                reader.add(None, Err("its private key is published".into()));
            }
            (Some(command), Origin::File { .. }) => {
                return Err(format!(
                    "it holds a private key, which the module never needs; derive the public key \
                     with: {command}"
                ));
            }
        }
        Ok(reader)
    }

    fn read(&mut self, text: &str) -> Result<(), String> {
        let (looks_like_json, has_pem) = (text.starts_with(['{', '[']), text.contains(PEM_START));
        match serde_json::from_str(text) {
            Ok(Value::Array(keys)) => self.read_jwks(keys),
            Ok(Value::Object(members)) => self.read_object(members),
            // "[name]" may head a PEM block; a certificate map that was cut short must not pass.
            Err(error) if text.starts_with('{') || (looks_like_json && !has_pem) => {
                Err(format!("it is not well-formed JSON: {error}"))
            }
            _ if text.starts_with('<') => {
                Err("it is HTML or XML, not a key set: use the jwks_uri in the issuer's \
                 /.well-known/openid-configuration"
                    .into())
            }
            _ if has_pem => self.read_pem(text, None),
            _ if text.contains("\"kty\"") => {
                Err("it has other text before its JSON, such as a comment: remove that".into())
            }
            _ if text.is_empty() => Ok(()),
            _ if public_forms::is_ssh_key(text) => {
                Err("it holds an SSH key, which converts with: ssh-keygen -e -m PKCS8 -f KEY"
                    .into())
            }
            // Keycloak's console shows a key as the inside of a PEM block.
            _ => decode_base64(text)
                .and_then(|der| der::public_key(&der))
                .map(|material| self.add(None, material.map(|material| (material, None))))
                .ok_or_else(|| {
                    let cure = match self.origin {
                        Origin::Url => "use the URL of the issuer's JWKS",
                        Origin::File { .. } => "an HMAC secret belongs in secret-file",
                    };
                    format!("it is none of PEM, a JWK, a JWKS and a map of certificates; {cure}")
                }),
        }
    }

    fn read_object(&mut self, mut members: Map<String, Value>) -> Result<(), String> {
        let keys = match members.remove("keys") {
            Some(Value::Array(keys)) => Some(keys),
            // Go writes an empty list so.
            Some(Value::Null) => Some(Vec::new()),
            _ => None,
        };
        if let Some(keys) = keys {
            self.is_key_set = true;
            return self.read_jwks(keys);
        }
        if jwk::is_key(&members) {
            self.is_key_set = true;
            return self.read_jwks(vec![members.into()]);
        }
        if members.contains_key("jwks_uri") {
            return Err(
                "it is an OpenID discovery document: give its URL as discovery-url, or its \
                        jwks_uri as jwks-url"
                    .into(),
            );
        }
        members.iter().try_for_each(|(kid, value)| match value.as_str() {
            Some(pem) if pem.contains(PEM_START) => self.read_pem(pem, Some(kid)),
            _ => Err(format!(
                "it is JSON with the member {}, and none of a JWK, a JWKS and a map of \
                 certificates: use the issuer's JWKS",
                quoted(kid)
            )),
        })
    }

    fn read_jwks(&mut self, keys: Vec<Value>) -> Result<(), String> {
        for key in keys {
            match key {
                Value::Object(members) => self.add(jwk::kid(&members), jwk::read(&members)),
                _ => self.add(None, Err("it is no JSON object".into())),
            }
        }
        Ok(())
    }

    fn read_pem(&mut self, text: &str, kid: Option<&String>) -> Result<(), String> {
        self.is_key_set = true;
        let blocks = pem_blocks(text)?;
        let certificates: Vec<_> =
            blocks.iter().map(|block| Certificate::read(block.contents())).collect();
        let is_issuer =
            |own: &Certificate| certificates.iter().flatten().any(|other| own.has_issued(other));
        for (block, certificate) in blocks.iter().zip(&certificates) {
            let material = match der::public_key(block.contents()) {
                _ if certificate.as_ref().is_some_and(is_issuer) => {
                    Err("it has issued another certificate here, so it is a CA's".into())
                }
                Some(material) => material,
                None => Err(format!("its {} block holds no public key", quoted(block.tag()))),
            };
            self.add(kid.cloned(), material.map(|material| (material, None)));
        }
        Ok(())
    }

    fn add(&mut self, kid: Option<String>, read: Result<(Material, Option<Algorithm>), String>) {
        let position = self.set.keys.len() + self.set.notes.len() + 1;
        let label = kid.as_deref().map_or_else(|| position.to_string(), quoted);
        let key = read.and_then(|(material, only)| match (self.origin, &material) {
            (Origin::Url, Material::Secret(_)) => {
                Err("a key URL may serve public keys only".into())
            }
            (_, Material::Secret(secret)) if public_forms::is_public_key(secret) => {
                Err("its secret is a public key, with which anyone could sign".into())
            }
            (Origin::Url, _) => Key::new(kid.clone(), (material, only), KeyRole::Published, false),
            (Origin::File { allow_weak }, _) => {
                Key::new(kid.clone(), (material, only), KeyRole::Local, allow_weak)
            }
        });
        match key {
            Ok(key) => self.set.keys.push(key),
            Err(why) => {
                self.set.notes.push(format!("key {label} is skipped, since {why}"));
                if self.set.skipped.len() < MAX_SKIPPED_KEPT {
                    self.set.skipped.push(Skipped { kid, why });
                }
            }
        }
    }
}

pub(super) fn pem_blocks(text: &str) -> Result<Vec<pem::Pem>, String> {
    // Keys that went through an environment variable have their line ends written out. And
    // to the PEM parser a blank line would end a block's headers.
    let text = text.replace("\\r", "\n").replace("\\n", "\n").replace('\r', "\n");
    let lines: Vec<_> = text.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
    pem::parse_many(lines.join("\n"))
        .ok()
        .filter(|blocks| blocks.len() == text.matches(PEM_START).count())
        .ok_or_else(|| "a PEM block in it is damaged or cut short".into())
}
