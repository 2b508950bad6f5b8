//! One issuer's keys and settings, and the verification of a token against them.

use std::ops::Deref;
use std::sync::Arc;

use super::claims::Claims;
use super::jws::Jws;
use super::missing_key;
use super::no_keys::NoKeys;
use super::payload::claim;
use super::rejection::Rejection;
use super::rules::{LOGOUT_RULES, Rule, TRUST_RULES};
use super::settings::RealmSettings;
use crate::base::text;
use crate::base::time::{MINUTE, Millis};
use crate::keys::{
    Algorithm, Certificates, Key, KeyRole, KeySet, Origin, Verifier, read_certificates, read_secret,
};

/// Bounds the work that a token without a `kid` can cause.
const MAX_KEYS_TRIED: usize = 8;

/// How long a logout token without `exp` is accepted.
const LOGOUT_LIFETIME: Millis = 10 * MINUTE;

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
    /// The key that could decide is not there yet.
    NoKeys(NoKeys),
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
    /// `None` until the key URL has answered.
    pub fetched: Option<Arc<KeySet>>,
    /// From `jwks-ca-file`.
    pub url_roots: Option<Certificates>,
    /// Why its files could not be read, when their old keys were to end. It then verifies nothing.
    pub suspended: Option<String>,
}

impl Realm {
    /// Reads the files that the settings name.
    pub fn load(name: &str, settings: RealmSettings) -> Result<Self, String> {
        let allow_weak = settings.allow_weak_keys;
        let secret =
            |file: &[u8], role| read_secret(file, settings.secret_encoding, role, allow_weak);
        let mut set = KeySet::default();
        if let Some(path) = &settings.secret_file {
            set = text::load("secret-file", path, |file| secret(file, KeyRole::Local))?;
        }
        if let Some(path) = &settings.key_file {
            let read = |file: &[u8]| KeySet::parse(file, Origin::File { allow_weak });
            let KeySet { keys, notes, skipped, .. } = text::load("key-file", path, read)?;
            set.keys.extend(keys);
            set.notes.extend(notes);
            set.skipped = skipped;
        }
        if let Some(path) = &settings.refresh_secret_file {
            let KeySet { keys, notes, .. } = text::load("refresh-secret-file", path, |file| {
                let second = secret(file, KeyRole::Refresh)?;
                let is_known = |key: &Key| set.keys.iter().any(|known| known.is_same_as(key));
                if second.keys.iter().any(is_known) {
                    return Err(
                        "access tokens have this secret too: use another, or unset it".into()
                    );
                }
                Ok(second)
            })?;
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
            suspended: None,
        })
    }

    pub fn keys(&self) -> impl Iterator<Item = &Key> {
        self.from_files.keys.iter().chain(self.fetched.iter().flat_map(|set| &set.keys))
    }

    pub fn has_source(&self) -> bool {
        !self.from_files.keys.is_empty() || self.settings.key_url().is_some()
    }

    /// Whether it has all keys that it is meant to have, and at least one.
    pub fn check_ready(&self) -> Result<(), NoKeys> {
        self.check_not_suspended()?;
        let realm = || self.name.clone();
        match (self.settings.key_url(), &self.fetched, self.keys().next()) {
            (Some((setting, _)), None, _) => {
                Err(NoKeys::AwaitingUrl { realm: realm(), setting, fetch_error: None })
            }
            (Some((setting, _)), Some(set), None) => Err(NoKeys::Withdrawn {
                realm: realm(),
                setting,
                why: set.why_empty().unwrap_or_default(),
            }),
            (None, _, None) => Err(NoKeys::NoSource { realm: realm() }),
            _ => Ok(()),
        }
    }

    /// The keys that its predecessor has fetched, if its own settings would have led to them too.
    pub fn inherited_keys(&self, old: &Self) -> Option<Arc<KeySet>> {
        let publisher = self.settings.publisher()?;
        let is_same_url = self.settings.key_url() == old.settings.key_url();
        old.fetched.clone().filter(|set| is_same_url && publisher.accepts(set.metadata.as_ref()))
    }

    /// Whether both have the same settings, and the same from their files.
    pub fn is_configured_as(&self, other: &Self) -> bool {
        (&self.settings, &self.url_roots, &self.suspended)
            == (&other.settings, &other.url_roots, &other.suspended)
            && self.from_files.same_keys(&other.from_files)
            && self.from_files.notes == other.from_files.notes
    }

    pub fn verify(&self, jws: &Jws) -> Result<Verified, Unverified> {
        self.verify_by(jws, TRUST_RULES)
    }

    pub fn verify_logout(&self, jws: &Jws) -> Result<Verified, Unverified> {
        let Verified(mut claims) = self.verify_by(jws, LOGOUT_RULES)?;
        claims.times.exp = claims.times.exp.or(claims.times.iat.map(|iat| iat + LOGOUT_LIFETIME));
        Ok(Verified(claims))
    }

    fn verify_by(&self, jws: &Jws, rules: &[(&str, Rule)]) -> Result<Verified, Unverified> {
        let claims = Claims::read(jws, self.signing_key(jws)?.label.clone(), &self.settings)?;
        rules.iter().try_for_each(|(_, rule)| rule(&claims, &self.settings))?;
        Ok(Verified(claims))
    }

    /// The key that signed the token. Keys come from the settings alone: `jku`, `x5u` and `jwk`
    /// in the header are never read (RFC 8725 section 3.10).
    pub fn signing_key(&self, jws: &Jws) -> Result<&Key, Unverified> {
        self.check_not_suspended().map_err(Unverified::NoKeys)?;
        let algorithm = self.algorithm(jws)?;
        let mut tried = 0;
        for (key, verifier) in self.candidates(jws, algorithm) {
            if verifier.verifies(jws.signed, &jws.signature) {
                return Ok(key);
            }
            tried += 1;
        }
        Err(self.no_key_verified(jws, algorithm, tried))
    }

    /// Roughly what [`Self::signing_key`] costs at worst.
    pub fn verification_micros(&self, jws: &Jws) -> u32 {
        let cost = |algorithm| self.candidates(jws, algorithm).map(|(_, key)| key.micros()).sum();
        self.algorithm(jws).map_or(0, cost)
    }

    /// The token's `kid`, if the key URL may have gained that key since the last fetch.
    pub fn kid_to_fetch<'a>(&self, jws: &'a Jws) -> Option<&'a str> {
        let is_new = self.settings.key_url().is_some() && !self.knows_kid(jws);
        jws.header.kid.as_deref().filter(|_| is_new && !self.is_of_another_issuer(jws))
    }

    /// No key could make such a token good here.
    fn is_of_another_issuer(&self, jws: &Jws) -> bool {
        let (issuers, Ok(payload)) = (self.settings.issuers(), jws.unverified_payload()) else {
            return false;
        };
        let iss = claim(&payload, "iss").ok().flatten();
        !issuers.is_empty() && iss.is_some_and(|iss| !issuers.iter().any(|own| iss.holds(own)))
    }

    fn check_not_suspended(&self) -> Result<(), NoKeys> {
        match &self.suspended {
            Some(why) => Err(NoKeys::Suspended { realm: self.name.clone(), why: why.clone() }),
            None => Ok(()),
        }
    }

    fn knows_kid(&self, jws: &Jws) -> bool {
        jws.header.kid.is_some() && self.keys().any(|key| key.kid() == jws.header.kid.as_deref())
    }

    /// RFC 8725 sections 3.1 and 3.2.
    fn algorithm(&self, jws: &Jws) -> Result<Algorithm, Rejection> {
        let allowed = &self.settings.algorithms;
        match Algorithm::named(&jws.header.alg) {
            Some(algorithm) if allowed.is_empty() || allowed.contains(&algorithm) => Ok(algorithm),
            Some(_) => Err(Rejection::AlgLeftOut { alg: jws.header.alg.clone() }),
            None => Err(Rejection::AlgUnknown { alg: jws.header.alg.clone() }),
        }
    }

    /// Keys with the token's `kid` first, then those that no `kid` rules out.
    fn candidates(
        &self,
        jws: &Jws,
        algorithm: Algorithm,
    ) -> impl Iterator<Item = (&Key, &Verifier)> {
        let kid = jws.header.kid.as_deref();
        let named = self.keys().filter(move |key| kid.is_some() && key.kid() == kid);
        let unnamed = self.keys().filter(move |key| kid.is_none() || key.kid().is_none());
        let fitting =
            named.chain(unnamed).filter_map(move |key| Some((key, key.verifier(algorithm)?)));
        fitting.take(MAX_KEYS_TRIED)
    }

    fn no_key_verified(&self, jws: &Jws, algorithm: Algorithm, tried: usize) -> Unverified {
        let alg = jws.header.alg.clone();
        // A key URL serves no secrets, so it has no say on an HMAC that a secret has refused.
        let is_decided = tried > 0 && (alg.starts_with("HS") || self.knows_kid(jws));
        match (self.check_ready(), tried) {
            (Err(why @ (NoKeys::AwaitingUrl { .. } | NoKeys::NoSource { .. })), _)
                if !is_decided =>
            {
                Unverified::NoKeys(why)
            }
            (_, 0) => Rejection::NoKeyFits {
                alg,
                kid: jws.header.kid.clone(),
                cause: missing_key::explain(self, algorithm, jws.header.kid.as_deref()).into(),
                fetch_error: None,
                fetch: None,
            }
            .into(),
            _ if jws.has_nonce() && alg == "RS256" => Rejection::ForGraph.into(),
            (_, MAX_KEYS_TRIED) => Rejection::BadSignatureSoFar { alg, tried }.into(),
            _ => Rejection::BadSignature { alg, realm: self.name.clone() }.into(),
        }
    }
}
