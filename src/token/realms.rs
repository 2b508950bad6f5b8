//! All configured realms, and which of them judges a token.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::claims::claim;
use super::rules::shown;
use super::{Jws, Realm, Rejection, Status};
use crate::base::json::Json;
use crate::base::text::quoted;

pub const DEFAULT_REALM: &str = "default";

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum RealmChoice<'a> {
    #[default]
    Default,
    Named(&'a str),
    /// `REALM *`
    ByIssuer,
}

#[derive(Clone)]
pub struct Realms {
    default: Arc<Realm>,
    by_name: BTreeMap<String, Arc<Realm>>,
    by_issuer: BTreeMap<String, Arc<Realm>>,
}

impl Realms {
    /// One of `realms` is the default realm.
    pub fn new(realms: impl IntoIterator<Item = Realm>) -> Result<Self, String> {
        let (mut by_name, mut by_issuer) = (BTreeMap::new(), BTreeMap::new());
        for realm in realms.into_iter().map(Arc::new) {
            for issuer in &realm.settings.issuer {
                if let Some(other) = by_issuer.insert(issuer.clone(), realm.clone())
                    && other.name != realm.name
                {
                    let (issuer, a, b) = (quoted(issuer), &other.name, &realm.name);
                    return Err(format!("issuer: the realms {a} and {b} both have {issuer}"));
                }
            }
            by_name.insert(realm.name.clone(), realm);
        }
        Ok(Self { default: by_name[DEFAULT_REALM].clone(), by_name, by_issuer })
    }

    pub fn default_realm(&self) -> &Arc<Realm> {
        &self.default
    }

    pub fn named(&self, name: &str) -> Option<&Arc<Realm>> {
        self.by_name.get(name)
    }

    pub fn iter(&self) -> impl Iterator<Item = &Arc<Realm>> {
        self.by_name.values()
    }

    /// The one place where a claim is read before the signature holds. It only picks the keys.
    pub fn by_issuer(&self, jws: &Jws) -> Result<&Arc<Realm>, Rejection> {
        let payload = jws.unverified_payload()?;
        let iss = claim(&payload, "iss")?;
        iss.and_then(Json::text).and_then(|iss| self.by_issuer.get(&*iss)).ok_or_else(|| {
            Status::WrongIssuer
                .because(format!("iss is {}, which is no realm's issuer", shown(iss)))
        })
    }
}
