//! Why none of a realm's keys fits a token.

use std::collections::BTreeSet;

use super::realm::Realm;
use super::rejection::MissingKey;
use crate::keys::{Algorithm, Key};

const MAX_KIDS_SHOWN: usize = 4;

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
