//! The read-only decisions on a token.

use std::cell::RefCell;
use std::collections::BTreeSet;

use super::admission::Prepared;
use super::decision::{Case, Standing};
use super::names::{Kind, Names};
use super::record::Record;
use super::tracker::Suspects;
use super::{Admitted, Counter, Engine, Error, Store};
use crate::base::text::quoted;
use crate::base::time::Millis;
use crate::token::{Demand, LongLived};

/// The realms that have had each warning.
#[derive(Default)]
pub(super) struct Warnings {
    no_subject: RefCell<BTreeSet<String>>,
    long_lived: RefCell<BTreeSet<String>>,
}

impl Engine {
    /// `Ok` means valid.
    pub fn check(
        &self,
        store: &impl Store,
        admitted: &Admitted,
        demands: &[Demand],
    ) -> Result<(), Error> {
        let token = &*admitted.token;
        let now = self.check_in_itself(store, admitted, demands)?;
        let suspects = self.tracker.suspects(&token.probe);
        let standing = self.counted_standing(store, &token.names, suspects)?;
        token.case(standing, now).decide()?;
        if suspects.any() {
            token.check_still_in_time(store)?;
        }
        self.warn_of_limits(store, token, now);
        Ok(())
    }

    pub fn is_revoked(&self, store: &impl Store, admitted: &Admitted) -> Result<bool, Error> {
        let token = &*admitted.token;
        admitted.check_reach(store)?;
        self.check_nothing_is_evicted(store)?;
        let standing =
            self.counted_standing(store, &token.names, self.tracker.suspects(&token.probe))?;
        let (times, settings, now) = (&token.claims.times, &token.realm.settings, store.now());
        // Its revocation, if it had one, may be forgotten.
        let outlived = times.check_expiry(settings, now).is_ok()
            && times.check_lifetime(settings, now).is_err();
        Ok(outlived || token.case(standing, now).decide().is_err())
    }

    /// All that comes before the keyspace. Returns the time at which the token was judged.
    pub(super) fn check_in_itself(
        &self,
        store: &impl Store,
        admitted: &Admitted,
        demands: &[Demand],
    ) -> Result<Millis, Error> {
        let (token, now) = (&*admitted.token, store.now());
        token.claims.check_kind(demands)?;
        token.claims.times.check(&token.realm.settings, now)?;
        admitted.check_reach(store)?;
        self.check_nothing_is_evicted(store)?;
        Ok(now)
    }

    fn counted_standing(
        &self,
        store: &impl Store,
        names: &Names,
        suspects: Suspects,
    ) -> Result<Standing, Error> {
        if !suspects.any() {
            return Ok(Standing::default());
        }
        standing(store, names, suspects, |found| {
            self.stats.count(Counter::Lookups);
            if !found && suspects.are_from_filter() {
                self.stats.count(Counter::FalsePositives);
            }
        })
    }

    pub(super) fn warn_of_limits(&self, store: &impl Store, token: &Prepared, now: Millis) {
        let (name, settings) = (&token.realm.name, &token.realm.settings);
        let is_first = |warned: &RefCell<BTreeSet<String>>| {
            !warned.borrow().contains(name) && warned.borrow_mut().insert(name.clone())
        };
        if token.claims.subject.is_none() && is_first(&self.warnings.no_subject) {
            store.warn(&format!(
                "realm {name} accepted a token without the claim {}, which no bump or ban can reach: check subject-claim",
                quoted(&settings.subject_claim.0)
            ));
        }
        if token.claims.times.exp_passes_cap(settings, now) && is_first(&self.warnings.long_lived) {
            let consequence = match settings.long_lived {
                LongLived::Limit => "will be too-long-lived from then on",
                LongLived::Allow => "would outlast its revocation, under long-lived allow",
            };
            store.warn(&format!(
                "realm {name} accepted a token whose exp is beyond max-ttl ({} s) and which {consequence}: raise max-ttl",
                settings.max_ttl.0
            ));
        }
    }
}

impl Prepared {
    pub fn case(&self, standing: Standing, now: Millis) -> Case<'_> {
        Case { claims: &self.claims, settings: &self.realm.settings, standing, now }
    }

    /// An entry ends with its token. If that moment came during the lookups, they missed it.
    pub fn check_still_in_time(&self, store: &impl Store) -> Result<(), Error> {
        Ok(self.claims.times.check(&self.realm.settings, store.now())?)
    }
}

/// Looks the suspects up, and tells `looked_up` of each whether it was there.
pub(super) fn standing(
    store: &impl Store,
    names: &Names,
    suspects: Suspects,
    looked_up: impl Fn(bool),
) -> Result<Standing, Error> {
    let exists = |name: &String| {
        let found = store.exists(name);
        looked_up(found);
        found
    };
    let mut record = None;
    if let Some(name) = names.subject.as_ref().filter(|_| suspects.include(Kind::Subject)) {
        record = Record::read(store, name)?;
        looked_up(record.is_some());
    }
    Ok(Standing {
        record: record.unwrap_or_default(),
        session_ended: suspects.include(Kind::Session)
            && names.session.as_ref().is_some_and(exists),
        has_entry: suspects.include(Kind::Token) && exists(&names.entry),
    })
}
