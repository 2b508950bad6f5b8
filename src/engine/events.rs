//! What the server reports about its keys. None of this may touch the keyspace.

use std::collections::BTreeSet;

use super::state::Engine;
use super::stats::Counter;
use crate::base::time::Millis;
use crate::capacity::Key;
use crate::revocation::ledger::{Loss, LossCause};
use crate::revocation::{Db, KeyChange, KeyName, Kind, Topology};

impl Engine {
    /// The kind of a key that a check depends on. The server's other keys cost no more than this.
    pub fn followed_kind(&self, name: &[u8]) -> Option<Kind> {
        let kind = self.naming.parse(name)?.0.kind;
        (kind == Kind::Ledger || Kind::REVOKING.contains(&kind)).then_some(kind)
    }

    pub fn key_changed(&self, db: Db, name: &[u8], change: KeyChange) {
        let Some(key) = self.revoking_key(db, name) else {
            if self.ledger_changed(db, name) {
                self.memo.forget_verdicts();
            }
            return;
        };
        self.memo.key_changed(key.kind, key.fingerprint, change);
        self.counts.borrow_mut().key_changed(key, change);
        self.schedule.borrow_mut().are_counts_doubtful |= change == KeyChange::MayHaveReplaced;
        if change != KeyChange::Left {
            self.note_holder(db, key.realm, true);
        }
    }

    /// `maxmemory` has taken a followed key.
    pub fn evicted(&self, db: Db, name: &[u8], now: Millis) {
        let is_revocation = self.followed_kind(name) != Some(Kind::Ledger);
        self.stats.add(Counter::LostToEviction, is_revocation.into());
        match (self.settings().allow_eviction, is_revocation) {
            (true, _) => {}
            (false, true) => self.note_loss(db, Loss::new(now, LossCause::Eviction), &self.leads()),
            (false, false) => self.carry_over(db),
        }
        self.key_changed(db, name, KeyChange::Left);
    }

    /// `None` is all databases. The filter keeps the names: the old data may still be served.
    pub fn flushed(&self, db: Option<Db>, now: Millis) {
        let dbs = db.map_or_else(|| self.dbs_in_books(), |db| [db].into());
        self.keys_taken(dbs, Loss::new(now, LossCause::Flush));
        // A test suite flushes between tests, and one test's tokens say nothing of the next one's.
        if db.is_none() {
            self.admission.forget_habits();
        }
        self.garbage.discard(self.counts.borrow_mut().flushed(db));
    }

    pub fn swapped(&self, a: Db, b: Db, now: Millis) {
        if a == b {
            return;
        }
        self.keys_taken([a, b].into(), Loss::new(now, LossCause::Swap));
        self.counts.borrow_mut().swapped(a, b);
        if self.schedule.borrow().started.is_some() {
            self.restart_scan();
        }
    }

    fn keys_taken(&self, dbs: BTreeSet<Db>, loss: Loss) {
        self.memo.forget_verdicts();
        let holding: Vec<_> = self.counts.borrow().dbs_with_revocations().collect();
        for db in dbs {
            self.carry_over(db);
            self.forget_db(db);
            if holding.contains(&db) {
                self.note_loss(db, loss, &self.leads());
            }
        }
    }

    /// A load can replace the data without saying which keys left.
    pub fn loaded(&self) {
        self.keys_moved();
        self.holders_were_found();
        self.garbage.discard(self.counts.borrow_mut().take_expiries());
    }

    /// For when keys may have come or gone without key events.
    pub fn keys_moved(&self) {
        self.memo.forget_verdicts();
        self.doubt_ledgers();
        self.restart_scan();
    }

    /// For when a key event may have been lost: the filter is bypassed until the next scan ends.
    pub fn distrust(&self) {
        self.memo.drop_filter();
        self.loaded();
    }

    pub(super) fn revoking_key<'a>(&self, db: Db, name: &'a [u8]) -> Option<Key<'a>> {
        let (parts, tag) = self.naming.parse(name)?;
        let parts = Some(parts).filter(|parts| Kind::REVOKING.contains(&parts.kind))?;
        let fingerprint = self.memo.fingerprint(parts);
        let of_whole_name = |_| self.memo.fingerprint(KeyName { id: name, ..parts });
        Some(Key {
            kind: parts.kind,
            realm: parts.realm,
            lacks_tag: tag.is_none() && self.naming.topology() == Topology::Cluster,
            fingerprint,
            identity: tag.map_or(fingerprint, of_whole_name),
            db,
            name,
        })
    }
}
