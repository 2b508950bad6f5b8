//! Writing the ledgers: what is owed to them, and `JWT.ADOPT`.

use super::Place;
use crate::engine::apply::{Note, Origin, apply};
use crate::engine::{Engine, Server};
use crate::revocation::ledger::{Ledger, Loss, Page};
use crate::revocation::{Action, Change, Db, Error, Event, Slot, Topology};

/// Terms can go into any slot that is not moving, and few move at once.
const SLOTS_TRIED: usize = 64;

/// One step of the timer's work. Returns whether there was one.
pub fn work_on_ledgers(engine: &Engine, server: &impl Server) -> bool {
    if engine.read_next_ledger(server) {
        return true;
    }
    let has_worked = engine.has_ledger_work()
        && server.may_write()
        && (engine.pay_next(server) || engine.stamp_next(server));
    engine.books.borrow_mut().is_resting = !has_worked;
    has_worked
}

impl Engine {
    /// At each tick: what could not be written is tried again.
    pub fn retry_ledgers(&self) {
        let mut books = self.books.borrow_mut();
        if std::mem::take(&mut books.is_resting) {
            books.owed.iter_mut().for_each(|owed| owed.next = None);
        }
    }

    /// Returns whether one was waiting to be read. In a cluster, a command on keys may not call this.
    pub fn read_next_ledger(&self, server: &impl Server) -> bool {
        let Some(place) = self.books.borrow_mut().unread.pop_first() else { return false };
        server.in_db(place.db, || self.read_ledger(server, place));
        true
    }

    /// `None` while a cluster is down.
    fn own_slots(&self, server: &impl Server) -> Option<Vec<u16>> {
        if self.naming.topology() == Topology::Cluster { server.own_slots() } else { Some(vec![0]) }
    }

    fn is_writable(&self, server: &impl Server, slot: u16) -> bool {
        self.naming.slot_numbered(slot).is_none_or(|slot| server.holds_whole_slot(&slot))
    }

    fn pay_next(&self, server: &impl Server) -> bool {
        let mut books = self.books.borrow_mut();
        let Some(index) = books.owed.iter().position(|owed| owed.next != Some(Slot::COUNT)) else {
            return false;
        };
        let owed = &mut books.owed[index];
        let Some(next) = owed.next else {
            drop(books);
            let Some(own) = self.own_slots(server) else { return false };
            let owed = &mut self.books.borrow_mut().owed;
            owed[index].slots =
                own.into_iter().filter(|slot| owed[index].slots.contains(slot)).collect();
            owed[index].next = Some(0);
            owed.retain(|owed| !owed.slots.is_empty());
            return true;
        };
        let (db, slot) = (owed.db, owed.slots.range(next..).next().copied());
        owed.next = Some(slot.map_or(Slot::COUNT, |slot| slot + 1));
        drop(books);
        if let Some(slot) = slot.filter(|&slot| self.is_writable(server, slot)) {
            let is_due = |position: usize, _: &Page| position == index;
            // What fails stays owed.
            drop(server.in_db(db, || self.pay(server, Place { db, slot }, is_due)));
        }
        true
    }

    /// Writes those of the pages owed to a place that are due. Its database is the selected one.
    fn pay(
        &self,
        server: &impl Server,
        place: Place,
        is_due: impl Fn(usize, &Page) -> bool,
    ) -> Result<(), Error> {
        let books = self.books.borrow();
        let is_paid = |index: &usize| {
            books.owed[*index].is_for(place) && is_due(*index, &books.owed[*index].page)
        };
        let due: Vec<_> = (0..books.owed.len()).filter(is_paid).collect();
        drop(books);
        for &index in &due {
            let (realm, page, is_announced) = {
                let owed = &self.books.borrow().owed[index];
                (owed.realm.clone(), owed.page.clone(), owed.is_announced)
            };
            self.edit_ledger(server, place, |ledger| ledger.add(&realm, &page))?;
            let mut books = self.books.borrow_mut();
            books.owed[index].slots.remove(&place.slot);
            books.owed[index].is_announced = true;
            drop(books);
            if let Some(loss) = page.loss.filter(|_| !is_announced) {
                self.announce_loss(server, place, &realm, loss)?;
            }
        }
        self.books.borrow_mut().owed.retain(|owed| !owed.slots.is_empty());
        self.read_ledger(server, place);
        Ok(())
    }

    fn announce_loss(
        &self,
        server: &impl Server,
        place: Place,
        realm: &str,
        loss: Loss,
    ) -> Result<(), Error> {
        if self.books.borrow_mut().last_logged.replace(loss) != Some(loss) {
            server.warn(&format!(
                "a loss, so tokens from before it are refused (realm {realm}): {loss}"
            ));
        }
        let event = Event {
            cutoff: Some(loss.cutoff()),
            cause: Some(loss.cause),
            ..Event::new(Action::Loss)
        };
        let slot = self.naming.slot_numbered(place.slot);
        let origin = Origin { realm, slot: slot.as_ref(), note: Note::default(), now: loss.at };
        apply(self, server, origin, &Change { events: vec![event], ..Change::default() })
    }

    /// One ledger with a realm's terms is enough, since what follows from them goes to all slots.
    fn stamp_next(&self, server: &impl Server) -> bool {
        let books = self.books.borrow();
        let Some(((db, realm), stamp)) = books.unstamped.first_key_value() else { return false };
        let (db, realm, terms) = (*db, realm.clone(), stamp.terms.clone());
        let has_terms =
            |ledger: &Ledger| ledger.0.get(&realm).is_some_and(|page| page.terms.is_some());
        let stamped =
            books.in_db(db).find(|(_, ledger)| has_terms(ledger)).map(|(place, _)| place.slot);
        let is_needed = stamped.is_none() || stamp.is_for_new_write;
        drop(books);
        if is_needed {
            let Some(own) = self.own_slots(server) else { return false };
            // Resharding takes the lowest slots first.
            let mut slots = stamped.into_iter().chain(own.iter().rev().copied()).take(SLOTS_TRIED);
            let Some(slot) = slots.find(|&slot| self.is_writable(server, slot)) else {
                return false;
            };
            let stamp = |ledger: &mut Ledger| {
                let stored = &mut ledger.0.entry(realm.clone()).or_default().terms;
                *stored =
                    Some(stored.as_deref().map_or(terms.clone(), |old| terms.after(old)).into());
            };
            let written = server.in_db(db, || self.edit_ledger(server, Place { db, slot }, stamp));
            if written.is_some_and(|written| written.is_err()) {
                return false;
            }
        }
        self.books.borrow_mut().unstamped.remove(&(db, realm));
        true
    }

    fn edit_ledger<T>(
        &self,
        server: &impl Server,
        place: Place,
        edit: impl FnOnce(&mut Ledger) -> T,
    ) -> Result<T, Error> {
        let name = self.ledger_name(place);
        let old = Ledger::read(server, &name);
        let mut new = old.clone();
        let result = edit(&mut new);
        new.writes_from(&old, name).iter().try_for_each(|write| server.write(write))?;
        Ok(result)
    }

    /// Accepts the losses of `origin`'s realm in its slot. One event can be a loss in many databases,
    /// and is accepted in all. Returns whether there was one.
    pub(in crate::engine) fn adopt(
        &self,
        server: &impl Server,
        origin: Origin,
    ) -> Result<bool, Error> {
        let here = Place::new(server.db(), origin.slot);
        let adopted = self.adopt_in(server, here, origin, |_| true)?;
        let mut books = self.books.borrow_mut();
        let mut others: Vec<Db> = books.last_losses().keys().copied().collect();
        others.extend(books.owed_losses().map(|(db, _)| db));
        drop(books);
        for db in others.into_iter().filter(|&db| db != here.db && !adopted.is_empty()) {
            let adopt = || {
                self.adopt_in(server, Place { db, ..here }, origin, |loss| adopted.contains(&loss))
            };
            server.in_db(db, adopt).transpose()?;
        }
        Ok(!adopted.is_empty())
    }

    fn adopt_in(
        &self,
        server: &impl Server,
        place: Place,
        origin: Origin,
        is_meant: impl Fn(Loss) -> bool,
    ) -> Result<Vec<Loss>, Error> {
        // Old terms that stayed behind would make the same loss again.
        self.read_ledger(server, place);
        self.pay(server, place, |_, _| true)?;
        let adopted =
            self.edit_ledger(server, place, |ledger| ledger.adopt(origin.realm, is_meant))?;
        self.read_ledger(server, place);
        if !adopted.is_empty() {
            // A cluster node records it once, and its loss need not be in slot 0.
            let is_news = place.slot == 0 || self.lost_at(true) == 0;
            let events = vec![Event { is_news, ..Event::new(Action::Adopt) }];
            let change = Change { events, ..Change::default() };
            apply(self, server, origin, &change)?;
        }
        Ok(adopted)
    }
}
