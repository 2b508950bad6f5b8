//! What the module keeps in memory about the keyspace: the filter, and the count of entries.
//!
//! The filter in use is always a superset of the keys. It comes from a complete scan, during and
//! after which every arriving name was added, and nothing is ever taken out of it.

mod filter;
mod ledger;
mod scan;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::mem;
use std::rc::Rc;
use std::sync::Arc;

use filter::{Filter, Fingerprint};
pub(super) use filter::{Probe, Suspects};
use ledger::{Ledger, UNSETTLED};
pub use scan::ScanOrder;
use scan::{Scan, Schedule};

use super::names::{Kind, Names, Naming};
use super::{Db, Discard, ServerSettings, Topology};
use crate::base::time::Millis;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum KeyChange {
    Arrived,
    Left,
    /// Follows `Arrived` for a command that may have replaced a key without a `Left`.
    MayHaveReplaced,
    ExpiryChanged,
}

/// An entry as the list of expiries has it.
pub(super) struct Listed {
    pub ends: Millis,
    pub db: Db,
    pub name: Arc<[u8]>,
}

impl Listed {
    pub fn is_unsettled(&self) -> bool {
        self.ends == UNSETTLED
    }
}

pub struct Tracker {
    naming: Rc<Naming>,
    topology: Topology,
    hasher: ahash::RandomState,
    state: RefCell<State>,
}

struct State {
    plan: Plan,
    filter: Option<Filter>,
    /// Rises with every change to `filter`.
    edition: u64,
    rebuilds: u64,
    ledgers: BTreeMap<Db, Ledger>,
    has_listed_all: bool,
    scan: Option<Scan>,
    schedule: Schedule,
    discard: Discard,
}

/// What the settings ask for.
#[derive(Clone, Copy, PartialEq)]
struct Plan {
    capacity: usize,
    error_rate: f64,
    interval: Millis,
    lists_expiries: bool,
}

impl Plan {
    fn new(settings: &ServerSettings, topology: Topology) -> Self {
        Self {
            // A scan skips a slot that is being imported, so a cluster's filter could lack names.
            capacity: if topology == Topology::Cluster { 0 } else { settings.bloom_capacity.0 },
            error_rate: settings.bloom_error_rate.0,
            interval: settings.bloom_rebuild_interval.millis(),
            lists_expiries: settings.max_entries.0 > 0,
        }
    }
}

impl Tracker {
    pub(super) fn new(
        naming: Rc<Naming>,
        settings: &ServerSettings,
        topology: Topology,
        discard: Discard,
    ) -> Self {
        let mut state = State {
            plan: Plan::new(settings, topology),
            filter: None,
            edition: 1,
            rebuilds: 0,
            ledgers: BTreeMap::new(),
            has_listed_all: false,
            scan: None,
            schedule: Schedule::default(),
            discard,
        };
        state.restart_scan();
        Self { naming, topology, hasher: ahash::RandomState::new(), state: state.into() }
    }

    pub(super) fn configure(&self, settings: &ServerSettings) {
        let (state, plan) = (&mut *self.state.borrow_mut(), Plan::new(settings, self.topology));
        let old = mem::replace(&mut state.plan, plan);
        if plan != (Plan { interval: plan.interval, ..old }) {
            state.restart_scan();
        }
        if plan.capacity == 0 {
            state.replace_filter(None);
        }
        if plan.lists_expiries != old.lists_expiries {
            state.discard_expiries();
        }
    }

    /// Whether the name is one of the module's. The server's other keys cost no more than this.
    pub fn follows(&self, name: &[u8]) -> bool {
        self.naming.kind_of(name).is_some()
    }

    pub fn key_changed(&self, db: Db, name: &[u8], change: KeyChange) {
        let Some(kind) = self.naming.kind_of(name) else { return };
        let (state, fingerprint) = (&mut *self.state.borrow_mut(), self.fingerprint(name));
        if change == KeyChange::Arrived {
            let next = state.scan.as_mut().and_then(|scan| scan.filter.as_mut());
            state.filter.iter_mut().chain(next).for_each(|filter| filter.add(fingerprint));
            state.edition += 1;
        }
        if kind == Kind::Token {
            state.entry_changed(db, name, fingerprint, change);
        }
    }

    /// `None` is all databases. The filter keeps the names: the old data may still be served.
    pub fn flushed(&self, db: Option<Db>) {
        let state = &mut *self.state.borrow_mut();
        let flushed: Vec<_> =
            state.ledgers.extract_if(.., |own, _| db.is_none_or(|db| db == *own)).collect();
        (state.discard)(Box::new(flushed));
    }

    pub fn swapped(&self, a: Db, b: Db) {
        let state = &mut *self.state.borrow_mut();
        let swapped = [(b, state.ledgers.remove(&a)), (a, state.ledgers.remove(&b))];
        state.ledgers.extend(swapped.into_iter().filter_map(|(db, ledger)| Some((db, ledger?))));
        if state.scan.is_some() {
            state.restart_scan();
        }
    }

    /// A load can replace the data without saying which keys left.
    pub fn loaded(&self) {
        let state = &mut *self.state.borrow_mut();
        state.discard_expiries();
        state.restart_scan();
    }

    /// For when a key event may have been lost: the filter is bypassed until the next scan ends.
    pub fn distrust(&self) {
        self.state.borrow_mut().replace_filter(None);
        self.loaded();
    }

    /// Token entries in all databases.
    pub fn entries(&self) -> usize {
        self.state.borrow().entries()
    }

    pub fn info(&self) -> [(&'static str, String); 6] {
        let state = self.state.borrow();
        let next = state.scan.as_ref().and_then(|scan| scan.filter.as_ref());
        let readiness = match state.filter {
            Some(_) => "ready",
            None if state.plan.capacity > 0 => "building",
            None => "off",
        };
        [
            ("entries", state.entries().to_string()),
            ("scanning", u8::from(state.scan.is_some() || state.schedule.requested).to_string()),
            ("bloom_state", readiness.into()),
            ("bloom_items", state.filter.as_ref().map_or(0, |filter| filter.items).to_string()),
            (
                "bloom_bytes",
                state.filter.iter().chain(next).map(Filter::bytes).sum::<usize>().to_string(),
            ),
            ("bloom_rebuilds", state.rebuilds.to_string()),
        ]
    }

    pub(super) fn probe(&self, names: &Names) -> Probe {
        let by_kind = [Some(&names.entry), names.session.as_ref(), names.subject.as_ref()];
        Probe::new(by_kind.map(|name| name.map(|name| self.fingerprint(name.as_bytes()))))
    }

    pub(super) fn suspects(&self, probe: &Probe) -> Suspects {
        let state = self.state.borrow();
        state.filter.as_ref().map_or(Suspects::ALL, |filter| filter.suspects(probe, state.edition))
    }

    pub(super) fn has_listed_all(&self) -> bool {
        self.state.borrow().has_listed_all
    }

    pub(super) fn soonest(&self) -> Option<Listed> {
        let state = self.state.borrow();
        let firsts =
            state.ledgers.iter().filter_map(|(db, ledger)| Some((ledger.expiries.soonest()?, *db)));
        firsts.min().map(|((ends, name), db)| Listed { ends: *ends, db, name: name.clone() })
    }

    /// Corrects the list: the entry ends at `ends`, or is gone.
    pub(super) fn relist(&self, listed: &Listed, ends: Option<Millis>) {
        let mut state = self.state.borrow_mut();
        let expiries = &mut state.ledgers.entry(listed.db).or_default().expiries;
        match ends {
            Some(ends) => expiries.insert(&listed.name, ends),
            None => drop(expiries.remove(&listed.name)),
        }
    }

    fn fingerprint(&self, name: &[u8]) -> Fingerprint {
        self.hasher.hash_one(name)
    }
}

impl State {
    fn entries(&self) -> usize {
        let count = |ledger: &Ledger| {
            if self.has_listed_all { ledger.expiries.len() } else { ledger.tally }
        };
        self.ledgers.values().map(count).sum()
    }

    fn entry_changed(&mut self, db: Db, name: &[u8], fingerprint: Fingerprint, change: KeyChange) {
        let ledger = self.ledgers.entry(db).or_default();
        match change {
            KeyChange::Arrived => {
                ledger.tally += 1;
                if self.scan.as_ref().is_some_and(|scan| scan.recounts) {
                    ledger.census.insert(fingerprint);
                }
            }
            KeyChange::Left => {
                ledger.tally = ledger.tally.saturating_sub(1);
                ledger.census.remove(&fingerprint);
                ledger.expiries.remove(name);
                return;
            }
            KeyChange::MayHaveReplaced => self.schedule.doubtful = true,
            KeyChange::ExpiryChanged => {}
        }
        if self.plan.lists_expiries {
            ledger.expiries.insert(name, UNSETTLED);
        }
    }

    fn replace_filter(&mut self, filter: Option<Filter>) {
        self.edition += 1;
        if let Some(old) = mem::replace(&mut self.filter, filter) {
            (self.discard)(Box::new(old));
        }
    }

    fn discard_expiries(&mut self) {
        let all: Vec<_> =
            self.ledgers.values_mut().map(|ledger| mem::take(&mut ledger.expiries)).collect();
        (self.discard)(Box::new(all));
        self.has_listed_all = false;
    }
}
