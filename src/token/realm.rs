//! One issuer's keys and settings, and the verification of a token against them.

use std::ops::Deref;
use std::sync::Arc;

use super::{Claims, Jws, RealmSettings, Rejection, Status, logout};
use crate::base::text::{self, quoted};
use crate::keys::{
    Algorithm, Certificates, Key, KeySet, Origin, Verifier, read_certificates, read_secret,
};

/// Bounds the work that a token without a `kid` can cause.
const MAX_KEYS_TRIED: usize = 8;

/// Claims whose signature, issuer and audience hold. Only a [`Realm`] makes one.
#[derive(Debug)]
pub struct Verified(Claims);

impl Deref for Verified {
    type Target = Claims;

    fn deref(&self) -> &Claims {
        &self.0
    }
}

#[derive(Debug, PartialEq)]
pub enum Unverified {
    Rejected(Rejection),
    /// The key that could decide is not there yet. Says what to do about it.
    NoKeys(String),
}

impl From<Rejection> for Unverified {
    fn from(rejection: Rejection) -> Self {
        Self::Rejected(rejection)
    }
}

/// Never changed once made: new keys or settings make a new realm.
#[derive(Clone)]
pub struct Realm {
    pub name: String,
    pub settings: RealmSettings,
    pub from_files: Arc<KeySet>,
    /// `None` until `jwks-url` has answered.
    pub fetched: Option<Arc<KeySet>>,
    /// From `jwks-ca-file`.
    pub url_roots: Option<Certificates>,
}

impl Realm {
    /// Reads the files that the settings name.
    pub fn load(name: &str, settings: RealmSettings) -> Result<Self, String> {
        let allow_weak = settings.allow_weak_keys;
        let mut set = KeySet::default();
        if let Some(path) = &settings.secret_file {
            let read = |file: &[u8]| read_secret(file, settings.secret_encoding, allow_weak);
            set = text::load("secret-file", path, read)?;
        }
        if let Some(path) = &settings.key_file {
            let read = |file: &[u8]| KeySet::parse(file, Origin::File { allow_weak });
            let KeySet { keys, notes } = text::load("key-file", path, read)?;
            set.keys.extend(keys);
            set.notes.extend(notes);
        }
        let roots = |path| text::load("jwks-ca-file", path, read_certificates);
        let url_roots = settings.jwks_ca_file.as_deref().map(roots).transpose()?;
        Ok(Self {
            name: name.into(),
            settings,
            from_files: Arc::new(set),
            fetched: None,
            url_roots,
        })
    }

    pub fn keys(&self) -> impl Iterator<Item = &Key> {
        self.from_files.keys.iter().chain(self.fetched.iter().flat_map(|set| &set.keys))
    }

    pub fn verify(&self, jws: &Jws) -> Result<Verified, Unverified> {
        self.verify_for(jws, "audience", &self.settings.audience)
    }

    pub fn verify_logout(&self, jws: &Jws) -> Result<Verified, Unverified> {
        let verified = self.verify_for(jws, "logout-audience", &self.settings.logout_audience)?;
        logout::check_form(&verified, &self.settings)?;
        Ok(verified)
    }

    fn verify_for(
        &self,
        jws: &Jws,
        setting: &str,
        audience: &[String],
    ) -> Result<Verified, Unverified> {
        self.signing_key(jws)?;
        let claims = Claims::read(jws, &self.settings)?;
        claims.check_issuer(&self.settings)?;
        claims.check_audience(setting, audience)?;
        Ok(Verified(claims))
    }

    /// The key that signed the token. Keys come from the settings alone: `jku`, `x5u` and `jwk`
    /// in the header are never read (RFC 8725 section 3.10).
    pub fn signing_key(&self, jws: &Jws) -> Result<&Key, Unverified> {
        let algorithm = self.algorithm(jws)?;
        let mut tried = 0;
        for (key, verifier) in self.candidates(jws, algorithm) {
            if verifier.verifies(jws.signed, &jws.signature) {
                return Ok(key);
            }
            tried += 1;
        }
        Err(self.no_key_verified(jws, tried))
    }

    /// Roughly what [`Self::signing_key`] costs at worst.
    pub fn verification_micros(&self, jws: &Jws) -> u32 {
        let cost = |algorithm| self.candidates(jws, algorithm).map(|(_, key)| key.micros()).sum();
        self.algorithm(jws).map_or(0, cost)
    }

    /// Whether the token names a key that the key URL may have gained since the last fetch.
    pub fn should_refetch_for(&self, jws: &Jws) -> bool {
        self.settings.jwks_url.is_some() && jws.kid.is_some() && !self.knows_kid(jws)
    }

    fn knows_kid(&self, jws: &Jws) -> bool {
        jws.kid.is_some() && self.keys().any(|key| key.kid() == jws.kid.as_deref())
    }

    /// RFC 8725 sections 3.1 and 3.2.
    fn algorithm(&self, jws: &Jws) -> Result<Algorithm, Rejection> {
        let allowed = &self.settings.algorithms;
        let cause = match Algorithm::named(&jws.alg) {
            Some(algorithm) if allowed.is_empty() || allowed.contains(&algorithm) => {
                return Ok(algorithm);
            }
            Some(_) => "which the setting algorithms leaves out",
            None if jws.alg.eq_ignore_ascii_case("none") => {
                "and an unsigned token is never accepted"
            }
            None if jws.alg.starts_with("http") => {
                "an XML URI, where a JWT has a name such as HS256"
            }
            None => "which is not supported",
        };
        Err(Status::UnknownKey.because(format!("alg is {}, {cause}", quoted(&jws.alg))))
    }

    /// Keys with the token's `kid` first, then those that no `kid` rules out.
    fn candidates(
        &self,
        jws: &Jws,
        algorithm: Algorithm,
    ) -> impl Iterator<Item = (&Key, &Verifier)> {
        let kid = jws.kid.as_deref();
        let named = self.keys().filter(move |key| kid.is_some() && key.kid() == kid);
        let unnamed = self.keys().filter(move |key| kid.is_none() || key.kid().is_none());
        let fitting =
            named.chain(unnamed).filter_map(move |key| Some((key, key.verifier(algorithm)?)));
        fitting.take(MAX_KEYS_TRIED)
    }

    fn no_key_verified(&self, jws: &Jws, tried: usize) -> Unverified {
        let (name, alg) = (&self.name, &jws.alg);
        let awaits_url = self.settings.jwks_url.is_some() && self.fetched.is_none();
        // A key URL serves no secrets, so it has no say on an HMAC that a secret has refused.
        let decided = tried > 0 && (alg.starts_with("HS") || self.knows_kid(jws));
        if awaits_url && !decided {
            return Unverified::NoKeys(format!(
                "the jwks-url of realm {name} has not answered yet; INFO jwt shows its last error"
            ));
        }
        if self.keys().next().is_none() {
            return Unverified::NoKeys(format!(
                "realm {name} has no keys: set jwt.secret-file, jwt.key-file or jwt.jwks-url"
            ));
        }
        let kid =
            || jws.kid.as_deref().map_or("no kid".into(), |kid| format!("kid {}", quoted(kid)));
        Unverified::Rejected(match tried {
            0 => Status::UnknownKey.because(format!(
                "no key from secret-file, key-file or jwks-url fits alg {alg} with {}",
                kid()
            )),
            MAX_KEYS_TRIED => Status::BadSignature.because(format!(
                "the signature matches none of the first {tried} {alg} keys, and only a kid on \
                 both token and key reaches further"
            )),
            _ => Status::BadSignature
                .because(format!("the signature matches no {alg} key of realm {name}")),
        })
    }
}
