//! What only saves work. Without any of it, every answer is the same.
//!
//! A cached token remembers that it was valid. That holds until time could change it, or until a key
//! event names a key that can speak against the token. Any other token is looked up, and the Bloom
//! filter spares it the keys that are certainly absent.
//!
//! Even a read of the keyspace can expire a key and so report back here. No method lends a borrow.
#![forbid(unsafe_code)]

mod filter;
mod verdict;

use std::cell::RefCell;
use std::hash::{BuildHasher, RandomState};

use filter::Filter;
pub use filter::filter_bytes;
use verdict::{Changes, Stripes};
pub use verdict::{Occasion, Recalled, Remembered};

use crate::base::garbage::Garbage;
use crate::base::time::Millis;
use crate::revocation::{Db, KeyChange, KeyName, Kind, Kinds};
use crate::token::Demand;

/// A name's keyed hash. Nobody outside can choose names that collide.
pub type Fingerprint = u64;

pub struct Memo {
    name_hasher: ahash::RandomState,
    /// SipHash, since two lists of demands with one hash would pass for each other.
    demand_hasher: RandomState,
    changes: RefCell<Changes>,
    /// From a complete scan, during and after which every arriving name was added.
    filter: RefCell<Option<Filter>>,
    /// The one that a scan is filling.
    next_filter: RefCell<Option<Filter>>,
    garbage: Garbage,
}

/// What to look up for a token that remembers nothing.
pub struct Plan {
    pub kinds: Kinds,
    pub is_from_filter: bool,
    stripes: Stripes,
}

impl Memo {
    pub fn new(garbage: Garbage) -> Self {
        Self {
            name_hasher: ahash::RandomState::new(),
            demand_hasher: RandomState::new(),
            changes: Changes::new().into(),
            filter: RefCell::default(),
            next_filter: RefCell::default(),
            garbage,
        }
    }

    pub fn fingerprint(&self, name: KeyName) -> Fingerprint {
        self.name_hasher.hash_one(name)
    }

    pub fn key_changed(&self, kind: Kind, name: Fingerprint, change: KeyChange) {
        self.changes.borrow_mut().note(name);
        if change == KeyChange::Arrived {
            self.filter.borrow_mut().iter_mut().for_each(|filter| filter.add(kind, name));
            self.scanned(kind, name);
        }
    }

    /// For when keys may have come or gone without an event.
    pub fn forget_verdicts(&self) {
        self.changes.borrow_mut().void_all();
    }

    pub fn occasion(&self, db: Db, now: Millis, demands: &[Demand]) -> Occasion {
        let hash = if demands.is_empty() { 0 } else { self.demand_hasher.hash_one(demands) };
        Occasion { db, now, demands: hash | 1 }
    }

    pub fn recall(&self, token: &Remembered, occasion: Occasion) -> Recalled {
        token.recall(&self.changes.borrow(), occasion)
    }

    /// Comes before the lookups, so that a key event during them voids what they find.
    pub fn plan<'a>(&self, names: impl Iterator<Item = KeyName<'a>>) -> Plan {
        let (filter, mut kinds) = (self.filter.borrow(), Kinds::default());
        let mut stripes = self.changes.borrow().stripes();
        for name in names {
            let fingerprint = self.fingerprint(name);
            stripes.add(fingerprint);
            if filter.as_ref().is_none_or(|filter| filter.may_hold(name.kind, fingerprint)) {
                kinds.insert(name.kind);
            }
        }
        Plan { kinds, is_from_filter: filter.is_some(), stripes }
    }

    // The filter's scans.

    /// With fewer `bytes` than its capacity calls for, it only has more false positives.
    pub fn start_filter(&self, capacity: usize, bytes: usize) {
        self.next_filter.replace(Some(Filter::new(capacity, bytes)));
    }

    pub fn scanned(&self, kind: Kind, name: Fingerprint) {
        self.next_filter.borrow_mut().iter_mut().for_each(|filter| filter.add(kind, name));
    }

    /// Returns whether the scan was filling one.
    pub fn finish_filter(&self) -> bool {
        self.garbage.discard(self.filter.replace(self.next_filter.take()));
        self.filter.borrow().is_some()
    }

    pub fn abandon_next_filter(&self) {
        self.garbage.discard(self.next_filter.take());
    }

    pub fn drop_filter(&self) {
        self.garbage.discard(self.filter.take());
    }

    /// How many names it was given, if there is a filter.
    pub fn filter_items(&self) -> Option<usize> {
        self.filter.borrow().as_ref().map(|filter| filter.items)
    }

    pub fn is_filter_outgrown(&self) -> bool {
        self.filter.borrow().as_ref().is_some_and(Filter::is_outgrown)
    }

    pub fn filter_bytes(&self) -> usize {
        self.filter.borrow().iter().chain(&*self.next_filter.borrow()).map(Filter::bytes).sum()
    }
}
