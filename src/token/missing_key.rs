//! Why none of a realm's keys fits a token.

use std::collections::BTreeSet;
use std::fmt;

use super::realm::Realm;
use super::rejection::either;
use crate::base::setting::Value;
use crate::keys::{Algorithm, Key};

const MAX_KIDS_SHOWN: usize = 4;

/// What a realm has in place of the key that a token needs.
#[derive(Clone, Debug, PartialEq)]
pub enum MissingKey {
    /// The key with the token's `kid` was not loaded.
    Skipped { why: String },
    /// The key with the token's `kid` serves only these.
    OtherAlgorithm { key: String, algorithms: Vec<Algorithm> },
    /// Those of the keys that serve the token's algorithm.
    OtherKids { kids: Vec<String>, are_more: bool },
    /// `skipped` is why a key that no `kid` rules out was not loaded.
    NoneOfItsKind { served: Vec<Algorithm>, skipped: Option<String> },
}

pub(super) fn explain(realm: &Realm, algorithm: Algorithm, kid: Option<&str>) -> MissingKey {
    if let Some(key) = realm.keys().find(|key| kid.is_some() && key.kid() == kid) {
        let algorithms = key.algorithms().collect();
        return MissingKey::OtherAlgorithm { key: key.to_string(), algorithms };
    }
    let sets = || [&realm.from_files].into_iter().chain(&realm.fetched);
    let skipped = || sets().flat_map(|set| &set.skipped);
    if let Some(key) = skipped().find(|key| kid.is_some() && key.kid.as_deref() == kid) {
        return MissingKey::Skipped { why: key.why.clone() };
    }
    let fitting = realm.keys().filter(|key| key.verifier(algorithm).is_some());
    let mut kids = fitting.filter_map(Key::kid).map(String::from);
    let shown: Vec<_> = kids.by_ref().take(MAX_KIDS_SHOWN).collect();
    if !shown.is_empty() {
        return MissingKey::OtherKids { kids: shown, are_more: kids.next().is_some() };
    }
    let served: BTreeSet<_> = realm.keys().flat_map(Key::algorithms).collect();
    let unnamed = skipped().find(|key| kid.is_none() || key.kid.is_none());
    MissingKey::NoneOfItsKind {
        served: served.into_iter().collect(),
        skipped: unnamed.map(|key| key.why.clone()),
    }
}

impl fmt::Display for MissingKey {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Skipped { why } => {
                write!(f, "that key was skipped, since {why}; mend it, or sign with another")
            }
            Self::OtherAlgorithm { key, algorithms } => write!(
                f,
                "the {key} serves only {}; sign with that, or mend the key's alg",
                algorithms.render()
            ),
            Self::OtherKids { kids, are_more } => write!(
                f,
                "the keys for that alg have kid {}{}; check that the token is this issuer's, and \
                 that its key is published",
                either(kids),
                if *are_more { " or others" } else { "" }
            ),
            Self::NoneOfItsKind { served, skipped } => {
                match served.render().as_str() {
                    "" => f.write_str("the realm has no usable key")?,
                    served => write!(f, "the realm's keys serve only {served}")?,
                }
                if let Some(why) = skipped {
                    write!(f, ", and one was skipped, since {why}")?;
                }
                f.write_str(
                    "; a secret belongs in secret-file, a public key in key-file or at jwks-url",
                )
            }
        }
    }
}
