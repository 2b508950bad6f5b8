//! What the ledgers are owed after an event. None of this may touch the keyspace.

use std::cell::Ref;

use super::{Owed, Place, Stamp};
use crate::base::time::{Millis, seconds};
use crate::engine::{Engine, Leads};
use crate::revocation::ledger::{ALL_REALMS, Ledger, Loss, LossCause, Page, Terms};
use crate::revocation::{Db, Slot, Topology};

impl Engine {
    /// Those that a loss would have to add.
    pub fn leads(&self) -> Ref<'_, Leads> {
        self.habits.leads_of_last_endings()
    }

    /// In all realms, and in all of this node's slots.
    pub fn note_loss(&self, db: Db, loss: Loss, leads: &Leads) {
        // Evictions come in their thousands, and a second loss in one second refuses nothing more.
        let is_alike =
            |known: Loss| seconds(known.at) == seconds(loss.at) && known.cause == loss.cause;
        let books = self.books.borrow();
        let is_known = loss.cause == LossCause::Eviction
            && (books.owed_losses().any(|owed| owed.0 == db && is_alike(owed.1))
                || books.in_db(db).take(1).any(|(_, ledger)| ledger.losses().any(is_alike)));
        drop(books);
        if !is_known {
            self.owe(db, None, ALL_REALMS, Page::of_loss(loss), false);
            for (realm, &lead) in leads {
                self.owe(db, None, realm, Page::of_loss(Loss { lead, ..loss }), false);
            }
        }
    }

    /// The primary's data is the truth now. What still follows from the settings is owed anew.
    pub fn trust_primary(&self, now: Millis) {
        self.books.borrow_mut().owed.clear();
        self.memo.forget_verdicts();
        self.review_all(now);
    }

    /// A replica hears of its primary's losses this way, so its own guesses end.
    pub fn ledger_replicated(&self, db: Db, name: &[u8]) {
        let Some(place) = self.place_of_ledger(db, name) else { return };
        self.books.borrow_mut().owed.retain_mut(|owed| {
            let is_met = owed.db == db && owed.slots.remove(&place.slot);
            !(is_met && owed.slots.is_empty())
        });
    }

    /// Returns whether this is a ledger's name.
    pub(in crate::engine) fn ledger_changed(&self, db: Db, name: &[u8]) -> bool {
        let Some(place) = self.place_of_ledger(db, name) else { return false };
        let mut books = self.books.borrow_mut();
        books.fresh.remove(&place);
        books.unread.insert(place);
        true
    }

    /// For when ledgers may have come or gone without a key event.
    pub(in crate::engine) fn doubt_ledgers(&self) {
        let books = &mut *self.books.borrow_mut();
        books.fresh.clear();
        books.unread.extend(books.ledgers.keys());
    }

    /// The database has lost its ledger, or all of its keys. What the ledger refused stays refused.
    pub(in crate::engine) fn carry_over(&self, db: Db) {
        let (mut books, mut kept) = (self.books.borrow_mut(), Ledger::default());
        let stored = books.in_db(db).flat_map(|(_, ledger)| &ledger.0);
        let owed = books.owed.iter().filter(|owed| owed.db == db);
        for (realm, page) in stored.chain(owed.map(|owed| (&owed.realm, &owed.page))) {
            match kept.0.get_mut(realm) {
                Some(known) => known.add(page),
                None => kept.add(realm, page),
            }
        }
        let is_announced = books.owed.iter().all(|owed| owed.db != db || owed.is_announced);
        books.owed.retain(|owed| owed.db != db);
        drop(books);
        for (realm, page) in kept.0 {
            self.owe(db, None, &realm, Page { terms: None, ..page }, is_announced);
        }
    }

    /// After [`Self::carry_over`], when the database's keys are no longer the same.
    pub(in crate::engine) fn forget_db(&self, db: Db) {
        let mut books = self.books.borrow_mut();
        let gone: Vec<_> = books.ledgers.extract_if(.., |place, _| place.db == db).collect();
        books.fresh.clear();
        books.unread.insert(Place { db, slot: 0 });
        books.holders.remove(&db);
        books.unstamped.retain(|(number, _), _| *number != db);
        books.last_losses = None;
        self.garbage.discard(gone);
    }

    /// One of the realm's revocations was written just now, or else found.
    pub(in crate::engine) fn note_holder(&self, db: Db, realm: &[u8], is_written: bool) {
        let Ok(realm) = str::from_utf8(realm) else { return };
        let known =
            self.books.borrow().holders.get(&db).and_then(|realms| realms.get(realm).copied());
        if known.is_none_or(|was_written| is_written && !was_written) {
            self.want_stamp(db, realm, is_written);
        }
    }

    pub(super) fn want_stamp(&self, db: Db, name: &str, is_for_new_write: bool) {
        let Some(realm) = self.realms().named(name).cloned() else { return };
        let terms = Terms::of(&realm, &self.settings().token_prefix);
        let mut books = self.books.borrow_mut();
        *books.holders.entry(db).or_default().entry(name.into()).or_default() |= is_for_new_write;
        let stamp = books.unstamped.entry((db, name.into()));
        stamp.or_insert(Stamp { terms, is_for_new_write }).is_for_new_write |= is_for_new_write;
        books.is_resting = false;
    }

    /// What a load has brought was written under other settings, perhaps.
    pub(in crate::engine) fn holders_were_found(&self) {
        self.books
            .borrow_mut()
            .unstamped
            .values_mut()
            .for_each(|stamp| stamp.is_for_new_write = false);
    }

    /// After a change of settings.
    pub(in crate::engine) fn review_all(&self, now: Millis) {
        let mut books = self.books.borrow_mut();
        books.holders.values_mut().flatten().for_each(|(_, was_written)| *was_written = false);
        let has_terms = |ledger: &Ledger| ledger.0.values().any(|page| page.terms.is_some());
        let with_terms = books.ledgers.iter().filter(|(_, ledger)| has_terms(ledger));
        let places: Vec<_> = with_terms.map(|(place, _)| *place).collect();
        let mut unstamped = std::mem::take(&mut books.unstamped);
        drop(books);
        places.into_iter().for_each(|place| self.review(place, now));
        for ((db, name), stamp) in unstamped.iter_mut().filter(|(_, it)| it.is_for_new_write) {
            stamp.terms = self.follow_terms(*db, name, &stamp.terms, |_| false, now);
        }
        self.books.borrow_mut().unstamped = unstamped;
    }

    pub(super) fn review(&self, place: Place, now: Millis) {
        let ledger = self.books.borrow().ledger(place);
        let has_terms = |realm: &str| ledger.0.get(realm).is_some_and(|page| page.terms.is_some());
        for (name, page) in &ledger.0 {
            let Some(terms) = &page.terms else { continue };
            let new = self.follow_terms(place.db, name, terms, has_terms, now);
            let terms = Some(new).filter(|new| new != &**terms).map(Box::new);
            self.owe(place.db, Some(place.slot), name, Page { terms, ..Page::default() }, true);
        }
    }

    /// Holds a realm's terms against the settings of today, and returns those that take their place.
    /// A changed claim can send a token to another slot, so what follows is owed to all.
    fn follow_terms(
        &self,
        db: Db,
        name: &str,
        terms: &Terms,
        has_terms: impl Fn(&str) -> bool,
        now: Millis,
    ) -> Terms {
        let lead = self.realms().named(name).map_or(0, |realm| self.habits.lead(realm, now));
        let today = (&*self.realms(), &self.settings().token_prefix);
        let review = terms.review(name, today, has_terms, now + lead);
        for realm in &review.lost_in {
            let lead = self.leads().get(name).copied().unwrap_or(0);
            let loss = Loss { at: now, cause: LossCause::Settings, lead };
            self.owe(db, None, realm, Page::of_loss(loss), false);
        }
        let earlier = Page { earlier: review.earlier.into_iter().collect(), ..Page::default() };
        self.owe(db, None, name, earlier, true);
        review.terms
    }

    /// To one slot, or to all.
    fn owe(&self, db: Db, slot: Option<u16>, realm: &str, page: Page, is_announced: bool) {
        if page == Page::default() {
            return;
        }
        let slots = match (slot, self.naming.topology()) {
            (None, Topology::Cluster) => (0..Slot::COUNT).collect(),
            _ => [slot.unwrap_or(0)].into(),
        };
        let mut books = self.books.borrow_mut();
        // A later loss in all realms and slots leaves nothing of an earlier one.
        if realm == ALL_REALMS {
            let is_earlier =
                |old: &Owed| old.page.loss.map(|loss| loss.at) <= page.loss.map(|loss| loss.at);
            books.owed.retain(|old| !(old.db == db && old.realm == realm && is_earlier(old)));
        }
        books.owed.push(Owed { db, realm: realm.into(), page, slots, next: None, is_announced });
        books.is_resting = false;
        self.memo.forget_verdicts();
    }

    fn place_of_ledger(&self, db: Db, name: &[u8]) -> Option<Place> {
        Some(Place { db, slot: self.naming.slot_of_ledger(name)? })
    }
}
