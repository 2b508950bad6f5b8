//! One database's token entries by the time at which they end, for `max-entries`.
//!
//! The collections are trees, since a hash table would stall the server each time it doubles.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound::{Included, Unbounded};
use std::sync::Arc;

use crate::base::time::Millis;

pub type Name = Arc<[u8]>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rank {
    /// A key event does not tell the expiry, so it has to be looked up.
    Unknown,
    EndsAt(Millis),
    /// Written during an eviction, which must not take it.
    Spared,
}

#[derive(Default)]
pub struct Expiries {
    by_name: BTreeMap<Name, Rank>,
    by_rank: BTreeSet<(Rank, Name)>,
}

impl Expiries {
    pub(super) fn len(&self) -> usize {
        self.by_name.len()
    }

    pub fn rank(&self, name: &[u8]) -> Option<Rank> {
        self.by_name.get(name).copied()
    }

    /// The first entry of this rank or a later one.
    pub fn first_from(&self, rank: Rank) -> Option<&(Rank, Name)> {
        self.by_rank.range((Included((rank, Name::default())), Unbounded)).next()
    }

    pub fn insert(&mut self, name: &[u8], rank: Rank) {
        let name = self.remove(name).unwrap_or_else(|| name.into());
        self.by_name.insert(name.clone(), rank);
        self.by_rank.insert((rank, name));
    }

    pub fn remove(&mut self, name: &[u8]) -> Option<Name> {
        let (name, rank) = self.by_name.remove_entry(name)?;
        self.by_rank.take(&(rank, name)).map(|(_, name)| name)
    }
}
