//! This node's copy of its ledgers, and what it has yet to write into them.
//!
//! A loss is noticed where nothing may be written: inside a key event, on a replica, or while writes
//! are paused. So it is first *owed*, in memory, where checks see it at once. [`writing`] then puts
//! it into the ledger of each slot, a few at a time. A replica owes until its primary has spoken.

mod noticing;
mod writing;

use std::collections::{BTreeMap, BTreeSet};

use ahash::HashSet;
pub use writing::work_on_ledgers;

use super::server::Server;
use super::state::Engine;
use crate::base::time::{Millis, seconds};
use crate::revocation::ledger::{ALL_REALMS, Ledger, Loss, Page, Standing, Terms};
use crate::revocation::{Db, Kind, Scope, Slot};
use crate::token::DEFAULT_REALM;

/// A database, and in a cluster one of its slots. It has one ledger and one audit stream.
#[derive(Clone, Copy, Default, Hash, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Place {
    pub db: Db,
    pub slot: u16,
}

impl Place {
    pub fn new(db: Db, slot: Option<&Slot>) -> Self {
        Self { db, slot: slot.map_or(0, |slot| slot.number) }
    }
}

#[derive(Default)]
pub(super) struct Books {
    /// As they were last read. None is empty.
    ledgers: BTreeMap<Place, Ledger>,
    /// Where nothing has happened since then. A command reads any other place's ledger first.
    fresh: HashSet<Place>,
    /// Where a ledger is known to have come or changed. The timer reads these.
    unread: BTreeSet<Place>,
    /// Oldest first, so that new terms are written after what follows from the old ones.
    owed: Vec<Owed>,
    /// The realms that have revocations in each database, and whether one was written under the
    /// settings of today.
    holders: BTreeMap<Db, BTreeMap<String, bool>>,
    /// The terms that a holder is still to be stamped with.
    unstamped: BTreeMap<(Db, String), Stamp>,
    /// Whether what could not be written is left until the next tick.
    is_resting: bool,
    /// The moment of each database's last loss. `None` after a change.
    last_losses: Option<BTreeMap<Db, Millis>>,
    last_logged: Option<Loss>,
}

/// A page that is to be added to the ledgers of some slots.
struct Owed {
    db: Db,
    realm: String,
    page: Page,
    slots: BTreeSet<u16>,
    /// The slot at which writing goes on. `None` until those of other nodes are taken out.
    next: Option<u16>,
    is_announced: bool,
}

impl Owed {
    fn is_for(&self, place: Place) -> bool {
        self.db == place.db && self.slots.contains(&place.slot)
    }
}

struct Stamp {
    terms: Terms,
    /// If not, its revocations were only found here, and stored terms know better.
    is_for_new_write: bool,
}

impl Books {
    /// With what is owed to it.
    fn ledger(&self, place: Place) -> Ledger {
        let mut ledger = self.ledgers.get(&place).cloned().unwrap_or_default();
        for owed in self.owed.iter().filter(|owed| owed.is_for(place)) {
            ledger.add(&owed.realm, &owed.page);
        }
        ledger
    }

    fn in_db(&self, db: Db) -> impl Iterator<Item = (&Place, &Ledger)> {
        self.ledgers.range(Place { db, slot: 0 }..=Place { db, slot: u16::MAX })
    }

    fn last_losses(&mut self) -> &BTreeMap<Db, Millis> {
        self.last_losses.get_or_insert_with(|| {
            let mut by_db = BTreeMap::new();
            for (place, ledger) in &self.ledgers {
                for loss in ledger.losses() {
                    let last = by_db.entry(place.db).or_insert(loss.at);
                    *last = loss.at.max(*last);
                }
            }
            by_db
        })
    }

    fn owed_losses(&self) -> impl Iterator<Item = (Db, Loss)> {
        self.owed.iter().filter_map(|owed| Some((owed.db, owed.page.loss?)))
    }
}

impl Engine {
    /// What the ledger of this slot, in the selected database, holds against the realm's tokens.
    pub(super) fn standing(&self, server: &impl Server, scope: Scope) -> Standing {
        let place = Place::new(server.db(), scope.slot);
        if !self.books.borrow().fresh.contains(&place) {
            self.read_ledger(server, place);
        }
        let books = self.books.borrow();
        let stored = books.ledgers.get(&place).into_iter().flat_map(|ledger| {
            let page = |realm| Some((realm, ledger.0.get(realm)?));
            [page(ALL_REALMS), page(scope.realm)].into_iter().flatten()
        });
        let owed = books.owed.iter().filter(|owed| owed.is_for(place));
        Standing::of(scope.realm, stored.chain(owed.map(|owed| (&*owed.realm, &owed.page))))
    }

    /// Unix seconds, or 0. `with_owed` is false where the primary may yet know better.
    pub fn lost_at(&self, with_owed: bool) -> i64 {
        let mut books = self.books.borrow_mut();
        let stored = books.last_losses().values().copied().max();
        let owed = books.owed_losses().map(|(_, loss)| loss.at).filter(|_| with_owed).max();
        stored.max(owed).map_or(0, seconds)
    }

    /// Whether there is a loss that the data does not tell of yet.
    pub fn owes_loss(&self) -> bool {
        self.books.borrow().owed_losses().next().is_some()
    }

    /// Those with a revocation or a loss, which a restart could forget.
    pub fn dbs_with_something_to_lose(&self) -> BTreeSet<Db> {
        let mut books = self.books.borrow_mut();
        let mut dbs: BTreeSet<_> = books.last_losses().keys().copied().collect();
        dbs.extend(books.owed_losses().map(|(db, _)| db));
        dbs.extend(self.counts.borrow().dbs_with_revocations());
        dbs
    }

    /// All of which anything is known.
    pub(super) fn dbs_in_books(&self) -> BTreeSet<Db> {
        let (mut dbs, books) = (self.dbs_with_something_to_lose(), self.books.borrow());
        dbs.extend(books.ledgers.keys().map(|place| place.db).chain(books.holders.keys().copied()));
        dbs.extend(books.owed.iter().map(|owed| owed.db));
        dbs
    }

    /// Only this version and later ones write any.
    pub fn has_ledgers(&self) -> bool {
        !self.books.borrow().ledgers.is_empty()
    }

    /// Whether [`work_on_ledgers`] should run before the current command's reply leaves.
    pub fn has_ledger_work(&self) -> bool {
        let books = self.books.borrow();
        let is_owing = !(books.owed.is_empty() && books.unstamped.is_empty());
        !books.unread.is_empty() || (is_owing && !books.is_resting)
    }

    fn ledger_name(&self, place: Place) -> String {
        let slot = self.naming.slot_numbered(place.slot);
        Scope { naming: &self.naming, realm: DEFAULT_REALM, slot: slot.as_ref() }
            .name(Kind::Ledger, "")
    }

    /// The place's database is the selected one. Within a command, so is its slot.
    fn read_ledger(&self, server: &impl Server, place: Place) {
        let ledger = Ledger::read(server, &self.ledger_name(place));
        let mut books = self.books.borrow_mut();
        books.fresh.insert(place);
        books.unread.remove(&place);
        let old = match ledger.0.is_empty() {
            true => books.ledgers.remove(&place),
            false => books.ledgers.insert(place, ledger.clone()),
        };
        let old = old.unwrap_or_default();
        if old != ledger {
            books.last_losses = None;
        }
        drop(books);
        // Terms leave with their slot, and the node's other revocations still need them.
        let is_gone =
            |realm: &&String| ledger.0.get(*realm).is_none_or(|page| page.terms.is_none());
        let with_terms = old.0.iter().filter(|(_, page)| page.terms.is_some());
        for realm in with_terms.map(|(realm, _)| realm).filter(is_gone) {
            self.want_stamp(place.db, realm, false);
        }
        self.review(place, server.now());
    }
}
