//! What the keyspace holds on one token. None of it depends on the time.

use super::cut::{Birth, Cut, Source};
use super::cutoff::{Hit, Summary};
use super::ledger::Standing;
use super::session::{self, LISTING, Listing, OTHERS, Others};
use super::subject::Record;
use super::{Entry, Error, Keyspace, Kind, Kinds, Scope};
use crate::base::time::Millis;
use crate::token::Claims;

#[derive(Clone, Debug, Default)]
pub struct Stored {
    /// The keys that are there.
    pub found: Kinds,
    pub(super) standing: Standing,
    pub(super) record: Record,
    pub(super) token: Option<Entry>,
    pub(super) session: Option<Entry>,
    pub(super) listing: Option<Listing>,
    pub(super) cutoffs_on_all: Vec<Cut>,
    /// The cutoffs and blocks on its claims and its signing key.
    pub(super) hits: Vec<Hit>,
    /// Those on its session, on its subject's other sessions, or on the tokens without one.
    pub(super) session_cuts: Vec<Cut>,
    /// When the first of the hashes expires.
    first_expiry: Option<Millis>,
}

impl Stored {
    /// Reads those of the token's keys that may exist.
    pub fn read(
        keyspace: &impl Keyspace,
        scope: Scope,
        claims: &Claims,
        standing: Standing,
        may_exist: impl Fn(Kind) -> bool,
    ) -> Result<Self, Error> {
        let mut stored = Self { standing, ..Self::default() };
        for (kind, id) in scope.keys_of(claims).filter(|&(kind, _)| may_exist(kind)) {
            if stored.add(keyspace, kind, &scope.name(kind, id), claims)? {
                stored.found.insert(kind);
            }
        }
        Ok(stored)
    }

    /// Until when a `valid` that rests on this holds, unless a key event comes first. `None` if it
    /// rests on an entry, which can change without one.
    pub fn holds_until(&self) -> Option<Millis> {
        let timeout = self.listing.map(|listing| listing.timeout().at);
        let first = timeout.into_iter().chain(self.first_expiry).min();
        (!self.found.has_entry()).then(|| first.unwrap_or(Millis::MAX))
    }

    pub(super) fn birth_of(&self, claims: &Claims) -> Birth {
        Birth { at: claims.times.iat, login: self.listing.map(|listing| listing.login) }
    }

    /// Returns whether the key is there.
    fn add(
        &mut self,
        keyspace: &impl Keyspace,
        kind: Kind,
        name: &str,
        claims: &Claims,
    ) -> Result<bool, Error> {
        let expiry = match kind {
            _ if kind.is_entry() => {
                let entry = keyspace.entry(name.as_bytes());
                return Ok(entry.map(|entry| self.add_entry(kind, entry)).is_some());
            }
            Kind::Subject => {
                let Some(record) = Record::read(keyspace, name)? else { return Ok(false) };
                self.record = record;
                record.ends
            }
            Kind::SessionList => {
                let session = claims.session.as_deref();
                let fields = [&[LISTING, session.unwrap_or_default()].concat(), OTHERS];
                let Some(list) = keyspace.fields(name, &fields)? else { return Ok(false) };
                self.listing = list.values[0].as_ref().map(|value| Listing::read(value.as_ref()));
                if let Some(others) = &list.values[1] {
                    self.session_cuts.extend(Others::read(name, others.as_ref())?.cut_for(session));
                }
                list.ends
            }
            _ => {
                let Some(summary) = Summary::read(keyspace, name)? else { return Ok(false) };
                self.cutoffs_on_all.extend(summary.on_all());
                self.hits.extend(summary.hits(keyspace, name, claims)?);
                summary.ends
            }
        };
        self.first_expiry = self.first_expiry.into_iter().chain(expiry).min();
        Ok(true)
    }

    fn add_entry(&mut self, kind: Kind, entry: Entry) {
        match kind {
            Kind::Token => self.token = Some(entry),
            Kind::Session => {
                self.session = Some(entry);
                self.session_cuts.extend(session::cut_of(entry));
            }
            _ => {
                let up_to = entry.end().map(|end| end.at).max(entry.issued_up_to());
                self.session_cuts.extend(up_to.map(|up_to| Cut::new(up_to, Source::Logout)));
            }
        }
    }
}
