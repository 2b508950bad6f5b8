//! The ledger: what a database, or a cluster's slot, has to remember about its revocations as a whole.
//!
//! It is a hash with a [`Page`] of JSON for each realm, and one for all realms. It is no revocation
//! itself. A page holds the last [`Loss`], the [`Terms`] under which the realm's revocations were
//! written, and the limits that earlier tokens keep.

mod loss;
mod terms;

use std::collections::BTreeMap;

pub use loss::{Loss, LossCause};
use serde::{Deserialize, Serialize};
pub use terms::{EarlierLimits, Terms};

use super::{Keyspace, Write};
use crate::base::time::{FAR, Millis};

pub const ALL_REALMS: &str = "*";

/// Beyond this, the oldest two become one.
const MAX_EARLIER_LIMITS: usize = 8;

#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(default)]
pub struct Page {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub loss: Option<Loss>,
    /// The moment of a loss in all realms that this realm alone has accepted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub adopted: Option<Millis>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub terms: Option<Box<Terms>>,
    /// Oldest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub earlier: Vec<EarlierLimits>,
}

impl Page {
    /// One that cannot be read may have held any loss.
    fn read(json: &str) -> Self {
        let is_plausible = |page: &Self| {
            page.loss.is_none_or(Loss::is_plausible)
                && page.terms.iter().all(|terms| terms.limits.are_plausible())
                && page.earlier.iter().all(EarlierLimits::is_plausible)
        };
        serde_json::from_str(json).ok().filter(is_plausible).unwrap_or_else(Self::damaged)
    }

    fn damaged() -> Self {
        Self::of_loss(Loss::new(FAR, LossCause::Damage))
    }

    pub fn of_loss(loss: Loss) -> Self {
        Self { loss: Some(loss), ..Self::default() }
    }

    /// Afterwards it refuses all that either did.
    pub fn add(&mut self, newer: &Self) {
        self.loss = Loss::latest(self.loss.into_iter().chain(newer.loss));
        self.adopted = self.adopted.max(newer.adopted);
        self.terms = newer.terms.clone().or(self.terms.take());
        for limits in &newer.earlier {
            if !self.earlier.contains(limits) {
                self.earlier.push(*limits);
            }
        }
        while self.earlier.len() > MAX_EARLIER_LIMITS {
            let oldest = self.earlier.remove(0);
            self.earlier[0] = self.earlier[0].and(oldest);
        }
    }
}

/// Its pages, by realm.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Ledger(pub BTreeMap<String, Page>);

/// What a ledger holds against one realm's tokens.
#[derive(Clone, Debug, Default)]
pub struct Standing {
    pub loss: Option<Loss>,
    pub earlier: Vec<EarlierLimits>,
}

impl Standing {
    /// From pages, each under its realm.
    pub fn of<'a>(realm: &str, pages: impl Iterator<Item = (&'a str, &'a Page)>) -> Self {
        let (mut own, mut shared, mut adopted, mut earlier) = (None, None, None, Vec::new());
        pages.for_each(|(name, page)| {
            if name == ALL_REALMS {
                shared = Loss::latest(shared.into_iter().chain(page.loss));
            } else if name == realm {
                own = Loss::latest(own.into_iter().chain(page.loss));
                adopted = adopted.max(page.adopted);
                earlier.extend(&page.earlier);
            }
        });
        let shared = shared.filter(|loss| Some(loss.at) > adopted);
        Self { loss: Loss::latest(own.into_iter().chain(shared)), earlier }
    }
}

impl Ledger {
    pub fn read(keyspace: &impl Keyspace, name: &str) -> Self {
        if !keyspace.exists(name) {
            return Self::default();
        }
        let read = |(realm, json): (String, String)| (realm, Page::read(&json));
        Self(match keyspace.all_fields(name) {
            Ok(fields) => fields.into_iter().map(read).collect(),
            Err(_) => [(ALL_REALMS.into(), Page::damaged())].into(),
        })
    }

    pub fn add(&mut self, realm: &str, page: &Page) {
        self.0.entry(realm.into()).or_default().add(page);
    }

    pub fn losses(&self) -> impl Iterator<Item = Loss> {
        self.0.values().filter_map(|page| page.loss)
    }

    /// Takes out those of one realm's losses, or of all realms', that `is_meant`. Returns them.
    pub fn adopt(&mut self, realm: &str, is_meant: impl Fn(Loss) -> bool) -> Vec<Loss> {
        let shared = self.0.get(ALL_REALMS).and_then(|page| page.loss);
        let mut adopted = Vec::new();
        if realm != ALL_REALMS {
            let page = self.0.entry(realm.into()).or_default();
            let shared = shared.filter(|&loss| is_meant(loss) && Some(loss.at) > page.adopted);
            page.adopted = page.adopted.max(shared.map(|loss| loss.at));
            adopted.extend(shared);
        }
        for (_, page) in self.0.iter_mut().filter(|(name, _)| realm == ALL_REALMS || *name == realm)
        {
            adopted.extend(page.loss.take_if(|loss| is_meant(*loss)));
        }
        let is_shared_left = self.0.get(ALL_REALMS).is_some_and(|page| page.loss.is_some());
        self.0.retain(|_, page| {
            page.adopted.take_if(|_| !is_shared_left);
            *page != Page::default()
        });
        adopted
    }

    /// What turns the stored ledger `old` into this one.
    pub fn writes_from(&self, old: &Self, name: String) -> Vec<Write> {
        if self.0.is_empty() && !old.0.is_empty() {
            return vec![Write::Delete { name: name.into() }];
        }
        let json = |page| serde_json::to_string(page).expect("text and numbers serialise");
        let changed = self.0.iter().filter(|(realm, page)| old.0.get(*realm) != Some(page));
        let changed: Vec<_> = changed.map(|(realm, page)| (realm.clone(), json(page))).collect();
        let gone: Vec<_> =
            old.0.keys().filter(|realm| !self.0.contains_key(*realm)).cloned().collect();
        let set =
            (!changed.is_empty()).then(|| Write::SetFields { name: name.clone(), fields: changed });
        let delete = (!gone.is_empty()).then_some(Write::DeleteFields { name, fields: gone });
        set.into_iter().chain(delete).collect()
    }
}
