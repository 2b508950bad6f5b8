//! All configured realms, and which of them judges a token.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::jws::Jws;
use super::payload::{claim, shown};
use super::realm::Realm;
use super::rejection::{Rejection, is_template};
use crate::base::json::Json;
use crate::base::text::quoted;
use crate::base::time::Millis;

pub const DEFAULT_REALM: &str = "default";

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum RealmChoice<'a> {
    #[default]
    Default,
    Named(&'a str),
    /// `REALM *`
    ByIssuer,
}

pub struct Realms {
    default: Arc<Realm>,
    by_name: BTreeMap<String, Arc<Realm>>,
    by_issuer: BTreeMap<String, Arc<Realm>>,
    any_is_template: bool,
    widest_clock_tolerance: Millis,
}

impl Realms {
    /// One of `realms` is the default realm.
    pub fn new(realms: impl IntoIterator<Item = Arc<Realm>>) -> Result<Self, String> {
        let (mut by_name, mut by_issuer) = (BTreeMap::new(), BTreeMap::new());
        for realm in realms {
            for issuer in realm.settings.issuers() {
                if let Some(other) = by_issuer.insert(issuer.clone(), realm.clone())
                    && other.name != realm.name
                {
                    let (issuer, a, b) = (quoted(issuer), &other.name, &realm.name);
                    return Err(format!("issuer: the realms {a} and {b} both have {issuer}"));
                }
            }
            by_name.insert(realm.name.clone(), realm);
        }
        let any_is_template = by_issuer.keys().any(|issuer| is_template(issuer));
        let tolerances = by_name.values().map(|realm| realm.settings.clock_tolerance());
        let widest_clock_tolerance = tolerances.max().unwrap_or_default();
        Ok(Self {
            widest_clock_tolerance,
            default: by_name[DEFAULT_REALM].clone(),
            by_name,
            by_issuer,
            any_is_template,
        })
    }

    /// Puts a realm with other keys in the place of the one of its name.
    pub fn replace(&mut self, realm: Realm) {
        let realm = Arc::new(realm);
        for issuer in realm.settings.issuers() {
            self.by_issuer.insert(issuer.clone(), realm.clone());
        }
        if realm.name == DEFAULT_REALM {
            self.default = realm.clone();
        }
        self.by_name.insert(realm.name.clone(), realm);
    }

    /// Whether nothing has replaced this realm.
    pub fn is_current(&self, realm: &Arc<Realm>) -> bool {
        self.named(&realm.name).is_some_and(|current| Arc::ptr_eq(current, realm))
    }

    pub fn is_same_as(&self, other: &Self) -> bool {
        self.by_name.len() == other.by_name.len()
            && other.iter().all(|realm| self.is_current(realm))
    }

    /// All but a default realm that has no source of keys, beside others.
    pub fn in_use(&self) -> impl Iterator<Item = &Arc<Realm>> {
        self.iter().filter(|realm| !self.is_unused(realm))
    }

    pub fn is_unused(&self, realm: &Realm) -> bool {
        realm.name == DEFAULT_REALM && !realm.has_source() && self.by_name.len() > 1
    }

    pub fn widest_clock_tolerance(&self) -> Millis {
        self.widest_clock_tolerance
    }

    pub fn default_realm(&self) -> &Arc<Realm> {
        &self.default
    }

    pub fn named(&self, name: &str) -> Option<&Arc<Realm>> {
        self.by_name.get(name)
    }

    pub fn of_issuer(&self, issuer: &str) -> Option<&Arc<Realm>> {
        self.by_issuer.get(issuer)
    }

    pub fn iter(&self) -> impl Iterator<Item = &Arc<Realm>> {
        self.by_name.values()
    }

    /// The one place where a claim is read before the signature holds. It only picks the keys.
    pub fn by_issuer(&self, jws: &Jws) -> Result<&Arc<Realm>, Rejection> {
        let payload = jws.unverified_payload()?;
        let iss = claim(&payload, "iss")?;
        let realm = iss.and_then(Json::text).and_then(|iss| self.of_issuer(&iss));
        realm.ok_or_else(|| Rejection::NoRealmHasIssuer {
            has: shown(iss),
            any_is_template: self.any_is_template,
        })
    }
}
