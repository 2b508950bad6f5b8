//! What `max-entries` goes by: how many token entries there are, and when each ends. It also counts
//! the keys that lack their hash tag. Key events keep both current, and scans correct them.
#![forbid(unsafe_code)]

mod expiries;

use std::collections::{BTreeMap, BTreeSet};
use std::mem;

pub use expiries::Rank;
use expiries::{Expiries, Name};

use crate::base::time::Millis;
use crate::memo::Fingerprint;
use crate::revocation::{Db, KeyChange, Kind};

/// One of the module's keys.
#[derive(Clone, Copy)]
pub struct Key<'a> {
    pub db: Db,
    pub name: &'a [u8],
    pub fingerprint: Fingerprint,
    /// Unlike the fingerprint, it tells apart the keys that have one id under different hash tags.
    pub identity: Fingerprint,
    pub kind: Kind,
    pub realm: &'a [u8],
    pub lacks_tag: bool,
}

/// A token entry as the list of expiries has it.
pub struct RankedEntry {
    pub rank: Rank,
    pub db: Db,
    pub name: Name,
}

/// Kept by key events, and corrected by a recount.
#[derive(Default)]
struct Tally {
    count: usize,
    /// The keys that a recount has met so far. A scan can meet a name twice.
    recounted: BTreeSet<Fingerprint>,
}

impl Tally {
    /// Before the first recount has ended, keys from before the module's load are not in `count`.
    fn at_least(&self) -> usize {
        self.count.max(self.recounted.len())
    }
}

#[derive(Default)]
pub struct DbCounts {
    entries: Tally,
    /// The keys of all other kinds.
    others: Tally,
    untagged: Tally,
    expiries: Expiries,
}

impl DbCounts {
    fn tallies(&mut self, key: Key) -> impl Iterator<Item = &mut Tally> {
        let of_kind = if key.kind == Kind::Token { &mut self.entries } else { &mut self.others };
        [of_kind].into_iter().chain(key.lacks_tag.then_some(&mut self.untagged))
    }
}

/// Methods that give up a collection return it, since it can be too large to free on the spot.
#[derive(Default)]
pub struct Counts {
    by_db: BTreeMap<Db, DbCounts>,
    pub is_recounting: bool,
    /// Only under `max-entries`.
    pub lists_expiries: bool,
    pub has_listed_all: bool,
    /// Meanwhile, entries that are written get [`Rank::Spared`].
    pub is_evicting: bool,
}

impl Counts {
    pub fn entries(&self) -> usize {
        let count =
            |db: &DbCounts| if self.has_listed_all { db.expiries.len() } else { db.entries.count };
        self.by_db.values().map(count).sum()
    }

    /// Keys that came into a cluster under a single server's names.
    pub fn untagged(&self) -> usize {
        self.by_db.values().map(|db| db.untagged.at_least()).sum()
    }

    pub fn dbs_with_revocations(&self) -> impl Iterator<Item = Db> {
        let holds_any =
            |counts: &DbCounts| counts.entries.at_least() + counts.others.at_least() > 0;
        self.by_db.iter().filter(move |(_, counts)| holds_any(counts)).map(|(db, _)| *db)
    }

    pub fn key_changed(&mut self, key: Key, change: KeyChange) {
        let db = self.by_db.entry(key.db).or_default();
        for tally in db.tallies(key) {
            match change {
                KeyChange::Arrived => {
                    tally.count += 1;
                    tally.recounted.extend(self.is_recounting.then_some(key.identity));
                }
                KeyChange::Left => {
                    tally.count = tally.count.saturating_sub(1);
                    tally.recounted.remove(&key.identity);
                }
                KeyChange::MayHaveReplaced | KeyChange::Changed => {}
            }
        }
        match change {
            _ if key.kind != Kind::Token || !self.lists_expiries => {}
            KeyChange::Left => drop(db.expiries.remove(key.name)),
            _ if self.is_evicting => db.expiries.insert(key.name, Rank::Spared),
            _ => db.expiries.insert(key.name, Rank::Unknown),
        }
    }

    pub fn scanned(&mut self, key: Key, ends: Option<Millis>) {
        if !self.is_recounting {
            return;
        }
        for tally in self.by_db.entry(key.db).or_default().tallies(key) {
            tally.recounted.insert(key.identity);
        }
        if key.kind == Kind::Token {
            self.list(key.db, key.name, ends);
        }
    }

    /// The entry is there, and ends then or never.
    pub fn list(&mut self, db: Db, name: &[u8], ends: Option<Millis>) {
        let expiries = &mut self.by_db.entry(db).or_default().expiries;
        let is_spared = self.is_evicting && expiries.rank(name) == Some(Rank::Spared);
        if self.lists_expiries && !is_spared {
            expiries.insert(name, Rank::EndsAt(ends.unwrap_or(Millis::MAX)));
        }
    }

    pub fn unlist(&mut self, db: Db, name: &[u8]) {
        self.by_db.entry(db).or_default().expiries.remove(name);
    }

    /// In all databases, the first entry of this rank or a later one.
    pub fn first_from(&self, rank: Rank) -> Option<RankedEntry> {
        let firsts =
            self.by_db.iter().map(|(db, counts)| counts.expiries.first_from(rank).zip(Some(*db)));
        let ((rank, name), db) = firsts.flatten().min()?;
        Some(RankedEntry { rank: *rank, db, name: name.clone() })
    }

    /// Only a complete recount replaces the counts.
    pub fn end_recount(&mut self, is_complete: bool) -> Vec<BTreeSet<Fingerprint>> {
        let is_complete = mem::take(&mut self.is_recounting) && is_complete;
        self.has_listed_all |= is_complete && self.lists_expiries;
        let end = |tally: &mut Tally| {
            if is_complete {
                tally.count = tally.recounted.len();
            }
            mem::take(&mut tally.recounted)
        };
        self.by_db
            .values_mut()
            .flat_map(|db| [end(&mut db.entries), end(&mut db.others), end(&mut db.untagged)])
            .collect()
    }

    pub fn take_expiries(&mut self) -> Vec<Expiries> {
        self.has_listed_all = false;
        self.by_db.values_mut().map(|db| mem::take(&mut db.expiries)).collect()
    }

    /// `None` is all databases.
    pub fn flushed(&mut self, db: Option<Db>) -> Vec<(Db, DbCounts)> {
        self.by_db.extract_if(.., |number, _| db.is_none_or(|db| db == *number)).collect()
    }

    pub fn swapped(&mut self, a: Db, b: Db) {
        let swapped = [(b, self.by_db.remove(&a)), (a, self.by_db.remove(&b))];
        self.by_db.extend(swapped.into_iter().filter_map(|(db, counts)| Some((db, counts?))));
    }
}
