//! The settings that stored revocations depend on, and what a change of them means.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::base::setting::{CENTURY_SECONDS, Seconds, Value};
use crate::base::time::{FAR, Millis, SECOND, seconds};
use crate::revocation::TokenPrefix;
use crate::revocation::cut::{Birth, Cut, Source};
use crate::token::{DEFAULT_REALM, Realm, RealmSettings, Realms, Times};

/// Those under which a realm's revocations were written.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Terms {
    /// The four identity claims, and the default realm's `token-prefix`.
    names: Vec<String>,
    /// All that the realm has had, and that no other realm has taken over.
    issuers: BTreeSet<String>,
    /// Tells which realm took the place of one without an issuer.
    keys: Option<String>,
    pub(super) limits: Limits,
}

/// In seconds. They decide how long an entry lasts.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub struct Limits {
    max_ttl: i64,
    default_ttl: i64,
    leeway: i64,
}

/// Tokens from before a limit was raised keep the old ones, since their entries end by those.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Serialize)]
pub struct EarlierLimits {
    pub until: Millis,
    limits: Limits,
}

/// What has to follow from the settings of today.
pub struct Review {
    /// The realms whose tokens no longer find these revocations.
    pub lost_in: BTreeSet<String>,
    pub earlier: Option<EarlierLimits>,
    /// Once that is written down, these are the terms.
    pub terms: Terms,
}

impl Terms {
    pub fn of(realm: &Realm, prefix: &TokenPrefix) -> Self {
        let settings = &realm.settings;
        let RealmSettings { id_claim, subject_claim, session_claim, version_claim, .. } = settings;
        let claims = [id_claim, subject_claim, session_claim, version_claim].map(Value::render);
        let prefix = (realm.name == DEFAULT_REALM).then(|| prefix.render());
        Self {
            names: claims.into_iter().chain(prefix).collect(),
            issuers: settings.issuers().iter().cloned().collect(),
            keys: key_source(settings).filter(|_| settings.issuers().is_empty()),
            limits: Limits {
                max_ttl: settings.max_ttl.0,
                default_ttl: settings.default_lifetime() / SECOND,
                leeway: settings.leeway.0,
            },
        }
    }

    /// For a revocation that is written under these terms, where `old` were stored.
    pub fn after(mut self, old: &Self) -> Self {
        self.issuers.extend(old.issuers.iter().cloned());
        self
    }

    /// `has_terms` says whether a realm has revocations of its own.
    pub fn review(
        &self,
        name: &str,
        (realms, prefix): (&Realms, &TokenPrefix),
        has_terms: impl Fn(&str) -> bool,
        now: Millis,
    ) -> Review {
        let mut review = Review { lost_in: BTreeSet::new(), earlier: None, terms: self.clone() };
        review.terms.issuers.retain(|issuer| {
            let heir = realms.of_issuer(issuer).filter(|realm| realm.name != name);
            review.lost_in.extend(heir.map(|realm| realm.name.clone()));
            heir.is_none()
        });
        let Some(realm) = realms.named(name).filter(|realm| realm.has_source()) else {
            if let Some(heir) = self.heir_by_keys(realms).filter(|heir| !has_terms(&heir.name)) {
                review.lost_in.insert(heir.name.clone());
                review.terms.keys = None;
            }
            return review;
        };
        let today = Self::of(realm, prefix).after(&review.terms);
        review.lost_in.extend((today.names != self.names).then(|| name.into()));
        // A lower limit counts only once a revocation is written under it.
        let limits = today.limits.each(self.limits, i64::max);
        review.earlier =
            (limits != self.limits).then_some(EarlierLimits { until: now, limits: self.limits });
        review.terms = Self { limits, ..today };
        review
    }

    /// Realms that share their keys tell nothing of each other.
    fn heir_by_keys<'a>(&self, realms: &'a Realms) -> Option<&'a Realm> {
        let keys = self.keys.as_ref()?;
        let mut heirs =
            realms.iter().filter(|realm| key_source(&realm.settings).as_ref() == Some(keys));
        heirs.next().filter(|_| heirs.next().is_none()).map(AsRef::as_ref)
    }
}

/// A digest, since a key URL can hold a credential.
fn key_source(settings: &RealmSettings) -> Option<String> {
    let file = settings.secret_file.as_ref().or(settings.key_file.as_ref());
    let source = settings.key_url().map(|(_, url)| url.render()).or(file.map(Value::render))?;
    let digest = ring::digest::digest(&ring::digest::SHA256, source.as_bytes());
    Some(hex::encode(&digest.as_ref()[..8]))
}

impl Limits {
    fn each(self, other: Self, pick: fn(i64, i64) -> i64) -> Self {
        Self {
            max_ttl: pick(self.max_ttl, other.max_ttl),
            default_ttl: pick(self.default_ttl, other.default_ttl),
            leeway: pick(self.leeway, other.leeway),
        }
    }

    pub(super) fn are_plausible(self) -> bool {
        [self.max_ttl, self.default_ttl, self.leeway]
            .iter()
            .all(|n| (0..=CENTURY_SECONDS).contains(n))
    }
}

impl EarlierLimits {
    pub(super) fn is_plausible(&self) -> bool {
        (0..FAR).contains(&self.until) && self.limits.are_plausible()
    }

    /// Refuses all that either does.
    pub(super) fn and(self, other: Self) -> Self {
        Self {
            until: self.until.max(other.until),
            limits: self.limits.each(other.limits, i64::min),
        }
    }

    /// The settings that this token is held to, if it is an earlier one. A token without `iat` may
    /// be one if it could have been accepted by then.
    pub(in crate::revocation) fn for_token(
        self,
        times: &Times,
        today: &RealmSettings,
    ) -> Option<RealmSettings> {
        let Limits { max_ttl, default_ttl, leeway } = self.limits;
        let is_earlier = match times.iat {
            None => times.exp.is_some_and(|exp| seconds(exp) <= seconds(self.until) + max_ttl),
            iat => Cut::new(self.until, Source::Bump).covers(Birth::at(iat)),
        };
        is_earlier.then(|| RealmSettings {
            max_ttl: Seconds(max_ttl.min(today.max_ttl.0)),
            default_ttl: Seconds(default_ttl.min(today.default_ttl.0)),
            leeway: Seconds(leeway.min(today.leeway.0)),
            ..today.clone()
        })
    }
}
