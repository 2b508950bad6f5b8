//! The state that all commands share.

use std::cell::{Cell, Ref, RefCell};
use std::rc::Rc;

use super::admission::Admission;
use super::advice::Advice;
use super::books::{Books, Place};
use super::habits::Habits;
use super::room::Eviction;
use super::scan::Schedule;
use super::settings::ServerSettings;
use super::stats::Stats;
use crate::base::garbage::Garbage;
use crate::base::time::Millis;
use crate::capacity::Counts;
use crate::memo::Memo;
use crate::revocation::{Naming, Topology, Turn};
use crate::token::Realms;

/// Any use of the keyspace can report back here, so no borrow may last across one.
pub struct Engine {
    pub admission: Admission,
    pub memo: Memo,
    pub stats: Rc<Stats>,
    pub(super) naming: Rc<Naming>,
    pub(super) advice: Rc<Advice>,
    pub(super) habits: Rc<Habits>,
    pub(super) books: RefCell<Books>,
    pub(super) counts: RefCell<Counts>,
    pub(super) schedule: RefCell<Schedule>,
    pub(super) eviction: Cell<Option<Eviction>>,
    /// The audit stream that is trimmed next.
    pub(super) trimming: Cell<Place>,
    pub(super) last_turn: Cell<Turn>,
    pub(super) garbage: Garbage,
    settings: RefCell<ServerSettings>,
}

impl Engine {
    pub fn new(
        settings: ServerSettings,
        realms: Realms,
        topology: Topology,
        garbage: Garbage,
    ) -> Self {
        let naming = Rc::new(Naming::new(settings.token_prefix.clone(), topology));
        let (stats, advice) = (Rc::<Stats>::default(), Rc::<Advice>::default());
        let habits = Rc::<Habits>::default();
        let engine = Self {
            admission: Admission::new(
                &settings,
                realms,
                naming.clone(),
                stats.clone(),
                advice.clone(),
                habits.clone(),
                garbage.clone(),
            ),
            memo: Memo::new(garbage.clone()),
            stats,
            naming,
            advice,
            habits,
            books: RefCell::default(),
            counts: RefCell::default(),
            schedule: RefCell::default(),
            eviction: Cell::default(),
            trimming: Cell::default(),
            last_turn: Cell::default(),
            garbage,
            settings: settings.into(),
        };
        engine.counts.borrow_mut().lists_expiries = engine.settings().max_entries.0 > 0;
        engine.request_scan();
        engine
    }

    pub fn configure(&self, settings: ServerSettings, realms: Realms, now: Millis) {
        self.admission.configure(&settings, realms);
        let (topology, lists_expiries) = (self.naming.topology(), settings.max_entries.0 > 0);
        let filter = settings.filter(topology);
        if self.settings.replace(settings).filter(topology) != filter {
            self.restart_scan();
        }
        if filter.is_none() {
            self.memo.drop_filter();
        }
        if lists_expiries != self.scans_expiries() {
            self.restart_scan();
            self.counts.borrow_mut().lists_expiries = lists_expiries;
            self.garbage.discard(self.counts.borrow_mut().take_expiries());
        }
        self.review_all(now);
    }

    pub fn settings(&self) -> Ref<'_, ServerSettings> {
        self.settings.borrow()
    }

    pub fn realms(&self) -> Ref<'_, Realms> {
        self.admission.realms()
    }

    /// Token entries in all databases.
    pub fn entries(&self) -> usize {
        self.counts.borrow().entries()
    }

    /// Keys that came into a cluster under a single server's names.
    pub fn untagged_keys(&self) -> usize {
        self.counts.borrow().untagged()
    }
}
