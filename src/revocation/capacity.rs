//! `max-entries` and `when-full`.

use super::event::{About, Action};
use super::tracker::Listed;
use super::{Counter, Engine, Error, Store, WhenFull};
use crate::base::time::Millis;

impl Engine {
    /// Comes before a new token entry, and before any other write of the same command.
    pub(super) fn make_room(&self, store: &impl Store, realm: &str) -> Result<(), Error> {
        let (limit, when_full) = (self.settings().max_entries.0, self.settings().when_full);
        let is_full = || limit > 0 && self.tracker.entries() >= limit;
        while is_full() && self.drop_soonest(store, store.now() - 1)? {}
        if !is_full() {
            return Ok(());
        }
        if when_full == WhenFull::Reject {
            return Err(Error::Full(format!(
                "max-entries ({limit}) is reached: raise it, or use JWT.BUMPVER"
            )));
        }
        // Until a scan has listed the entries, nobody knows which expire soonest. Going over the
        // limit meanwhile does less harm than reviving the wrong tokens.
        if !self.tracker.has_listed_all() {
            return Ok(());
        }
        let (tenth, mut dropped) = ((self.tracker.entries() / 10).max(1), 0);
        while dropped < tenth && self.drop_soonest(store, Millis::MAX)? {
            self.stats.count(Counter::Evictions);
            dropped += 1;
        }
        store.warn(&format!(
            "max-entries ({limit}) is reached: when-full evict dropped {dropped} entries, whose tokens are valid again"
        ));
        About { realm, ..About::default() }.announce(store, Action::Evict);
        Ok(())
    }

    /// Looks up one expiry that a key event left open, so that `make_room` need not do them all at
    /// once. Returns whether there was one.
    pub fn settle_expiry(&self, store: &impl Store) -> bool {
        let unsettled = self.tracker.soonest().filter(Listed::is_unsettled);
        unsettled.map(|listed| self.confirm(store, &listed)).is_some()
    }

    /// Deletes the entry that ends soonest, unless that is after `latest`.
    fn drop_soonest(&self, store: &impl Store, latest: Millis) -> Result<bool, Error> {
        let before = self.tracker.entries();
        while let Some(listed) = self.tracker.soonest().filter(|listed| listed.ends <= latest) {
            if self.confirm(store, &listed) {
                in_db(store, listed.db, || store.delete(&listed.name))?;
                self.tracker.relist(&listed, None);
                return Ok(true);
            }
            if self.tracker.entries() < before {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether the entry is as listed. If not, the list is corrected.
    fn confirm(&self, store: &impl Store, listed: &Listed) -> bool {
        let entry = in_db(store, listed.db, || store.entry(&listed.name));
        let ends = entry.map(|entry| entry.ends.unwrap_or(Millis::MAX));
        if ends != Some(listed.ends) {
            self.tracker.relist(listed, ends);
        }
        ends == Some(listed.ends)
    }
}

fn in_db<T>(store: &impl Store, db: super::Db, work: impl FnOnce() -> T) -> T {
    struct Back<'a, S: Store>(&'a S, super::Db);

    impl<S: Store> Drop for Back<'_, S> {
        fn drop(&mut self) {
            self.0.select(self.1);
        }
    }

    let _back = Back(store, store.db());
    store.select(db);
    work()
}
