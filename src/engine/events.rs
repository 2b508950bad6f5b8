//! What the server reports about its keys. None of this may touch the keyspace.

use super::state::Engine;
use crate::capacity::Key;
use crate::revocation::{Db, KeyChange, KeyName, Kind, Topology};

impl Engine {
    /// Whether a check may read this key. The server's other keys cost no more than this.
    pub fn follows(&self, name: &[u8]) -> bool {
        self.naming.parse(name).is_some_and(|(parts, _)| Kind::REVOKING.contains(&parts.kind))
    }

    pub fn key_changed(&self, db: Db, name: &[u8], change: KeyChange) {
        let Some(key) = self.followed_key(db, name) else { return };
        self.memo.key_changed(key.kind, key.fingerprint, change);
        if key.kind == Kind::Token || key.lacks_tag {
            self.counts.borrow_mut().key_changed(key, change);
            self.schedule.borrow_mut().are_counts_doubtful |= change == KeyChange::MayHaveReplaced;
        }
    }

    /// `None` is all databases. The filter keeps the names: the old data may still be served.
    pub fn flushed(&self, db: Option<Db>) {
        self.memo.forget_verdicts();
        self.garbage.discard(self.counts.borrow_mut().flushed(db));
    }

    pub fn swapped(&self, a: Db, b: Db) {
        self.memo.forget_verdicts();
        self.counts.borrow_mut().swapped(a, b);
        if self.schedule.borrow().started.is_some() {
            self.restart_scan();
        }
    }

    /// A load can replace the data without saying which keys left.
    pub fn loaded(&self) {
        self.memo.forget_verdicts();
        self.garbage.discard(self.counts.borrow_mut().take_expiries());
        self.restart_scan();
    }

    /// For when a key event may have been lost: the filter is bypassed until the next scan ends.
    pub fn distrust(&self) {
        self.memo.drop_filter();
        self.loaded();
    }

    pub(super) fn followed_key<'a>(&self, db: Db, name: &'a [u8]) -> Option<Key<'a>> {
        let (parts, tag) = self.naming.parse(name)?;
        let parts = Some(parts).filter(|parts| Kind::REVOKING.contains(&parts.kind))?;
        let fingerprint = self.memo.fingerprint(parts);
        let of_whole_name = |_| self.memo.fingerprint(KeyName { id: name, ..parts });
        Some(Key {
            kind: parts.kind,
            lacks_tag: tag.is_none() && self.naming.topology() == Topology::Cluster,
            fingerprint,
            identity: tag.map_or(fingerprint, of_whole_name),
            db,
            name,
        })
    }
}
