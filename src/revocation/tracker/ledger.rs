//! One database's token entries: how many there are and, under `max-entries`, when each ends.
//!
//! The collections are trees, since a hash table would stall the server each time it doubles.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::filter::Fingerprint;
use crate::base::time::Millis;

/// A key event does not tell the expiry. This sorts first, so it is looked up before it matters.
pub(super) const UNSETTLED: Millis = Millis::MIN;

#[derive(Default)]
pub(super) struct Ledger {
    /// Kept by key events.
    pub tally: usize,
    /// The entries that a recount has met so far. A scan can meet a name twice.
    pub census: BTreeSet<Fingerprint>,
    pub expiries: Expiries,
}

#[derive(Default)]
pub(super) struct Expiries {
    by_name: BTreeMap<Arc<[u8]>, Millis>,
    by_end: BTreeSet<(Millis, Arc<[u8]>)>,
}

impl Expiries {
    pub fn len(&self) -> usize {
        self.by_name.len()
    }

    pub fn soonest(&self) -> Option<&(Millis, Arc<[u8]>)> {
        self.by_end.first()
    }

    pub fn insert(&mut self, name: &[u8], ends: Millis) {
        let name = self.remove(name).unwrap_or_else(|| name.into());
        self.by_name.insert(name.clone(), ends);
        self.by_end.insert((ends, name));
    }

    pub fn remove(&mut self, name: &[u8]) -> Option<Arc<[u8]>> {
        let (name, ends) = self.by_name.remove_entry(name)?;
        self.by_end.take(&(ends, name)).map(|(_, name)| name)
    }
}
