//! When the keyspace is scanned, and what a scan yields. The caller does the walking.

use super::filter::Filter;
use super::{State, Tracker};
use crate::base::time::{Millis, SECOND};
use crate::revocation::names::Kind;
use crate::revocation::{Db, Topology};

/// A client that keeps causing recounts gets a tenth of the time for them, at most.
const REST_PER_SCAN_TIME: Millis = 9;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ScanOrder {
    Rest,
    /// From the first key of the first database.
    Start,
    Continue,
}

pub(super) struct Scan {
    pub filter: Option<Filter>,
    pub recounts: bool,
    started: Millis,
}

#[derive(Default)]
pub(super) struct Schedule {
    /// A full scan is due at once.
    pub requested: bool,
    /// The tally may be off.
    pub doubtful: bool,
    last_end: Millis,
    last_duration: Millis,
}

impl Tracker {
    /// If a scan is running, another follows it.
    pub fn request_scan(&self) {
        self.state.borrow_mut().schedule.requested = true;
    }

    pub fn scan_order(&self, clock: impl FnOnce() -> Millis) -> ScanOrder {
        let state = &mut *self.state.borrow_mut();
        if state.scan.is_some() {
            return ScanOrder::Continue;
        }
        let (schedule, plan, now) = (&state.schedule, &state.plan, clock());
        let rested = (now - schedule.last_end).abs();
        let periodic = rested >= plan.interval;
        let recounts = schedule.requested
            || (schedule.doubtful && rested >= SECOND.max(schedule.last_duration * REST_PER_SCAN_TIME))
            // A slot can leave a node without any key event.
            || (periodic && self.topology == Topology::Cluster);
        if !recounts
            && !state.filter.as_ref().is_some_and(|filter| periodic || filter.is_outgrown())
        {
            return ScanOrder::Rest;
        }
        let items = state.filter.as_ref().map_or(0, |filter| filter.items).max(state.entries());
        let capacity = if items > plan.capacity { 2 * items } else { plan.capacity };
        let filter = (plan.capacity > 0).then(|| Filter::new(capacity, plan.error_rate));
        state.scan = Some(Scan { filter, recounts, started: now });
        if recounts {
            (state.schedule.requested, state.schedule.doubtful) = (false, false);
        }
        ScanOrder::Start
    }

    /// `ends` is asked only under `max-entries`.
    pub fn scanned(&self, db: Db, name: &[u8], ends: impl FnOnce() -> Option<Millis>) {
        let Some(kind) = self.naming.kind_of(name) else { return };
        let (state, fingerprint) = (&mut *self.state.borrow_mut(), self.fingerprint(name));
        let Some(scan) = &mut state.scan else { return };
        if let Some(filter) = &mut scan.filter {
            filter.add(fingerprint);
        }
        if kind == Kind::Token && scan.recounts {
            let ledger = state.ledgers.entry(db).or_default();
            ledger.census.insert(fingerprint);
            if state.plan.lists_expiries {
                ledger.expiries.insert(name, ends().unwrap_or(Millis::MAX));
            }
        }
    }

    pub fn finish_scan(&self, now: Millis) {
        let state = &mut *self.state.borrow_mut();
        let Some(scan) = state.scan.take() else { return };
        if scan.recounts {
            for ledger in state.ledgers.values_mut() {
                ledger.tally = ledger.census.len();
            }
            state.discard_census();
            state.has_listed_all = state.plan.lists_expiries;
        }
        state.rebuilds += u64::from(scan.filter.is_some());
        state.replace_filter(scan.filter);
        (state.schedule.last_end, state.schedule.last_duration) =
            (now, (now - scan.started).max(0));
    }
}

impl State {
    /// For when keys may have moved behind the cursor.
    pub(super) fn restart_scan(&mut self) {
        if let Some(scan) = self.scan.take() {
            (self.discard)(Box::new(scan));
            self.discard_census();
        }
        self.schedule.requested = true;
    }

    fn discard_census(&mut self) {
        let all: Vec<_> =
            self.ledgers.values_mut().map(|ledger| std::mem::take(&mut ledger.census)).collect();
        (self.discard)(Box::new(all));
    }
}
