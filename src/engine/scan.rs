//! Scans of the keyspace, which rebuild the filter and correct the counts. The caller does the walking.

use super::state::Engine;
use crate::base::time::{Millis, SECOND};
use crate::memo::filter_bytes;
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

#[derive(Default)]
pub(super) struct Schedule {
    /// When the running scan began.
    pub started: Option<Millis>,
    requested: bool,
    pub are_counts_doubtful: bool,
    last_end: Millis,
    last_duration: Millis,
    filters_built: u64,
}

impl Schedule {
    fn has_rested(&self, duration: Millis, now: Millis) -> bool {
        (now - self.last_end).abs() >= duration
    }

    fn is_recount_due(&self, now: Millis) -> bool {
        let rest = SECOND.max(self.last_duration * REST_PER_SCAN_TIME);
        self.requested || (self.are_counts_doubtful && self.has_rested(rest, now))
    }
}

impl Engine {
    /// If a scan is running, another follows it.
    pub fn request_scan(&self) {
        self.schedule.borrow_mut().requested = true;
    }

    /// `affordable` says how many of the bytes that a new filter wants it can have.
    pub fn scan_order(
        &self,
        clock: impl FnOnce() -> Millis,
        affordable: impl FnOnce(usize) -> usize,
    ) -> ScanOrder {
        let (mut schedule, settings) = (self.schedule.borrow_mut(), self.settings());
        if schedule.started.is_some() {
            return ScanOrder::Continue;
        }
        let (now, topology, items) = (clock(), self.naming.topology(), self.memo.filter_items());
        let is_periodic = schedule.has_rested(settings.bloom_rebuild_interval.millis(), now);
        // A slot can leave a node without any key event.
        let recounts =
            schedule.is_recount_due(now) || (is_periodic && topology == Topology::Cluster);
        let rebuilds = (is_periodic && items.is_some()) || self.memo.is_filter_outgrown();
        if !recounts && !rebuilds {
            return ScanOrder::Rest;
        }
        if let Some((least, error_rate)) = settings.filter(topology) {
            let items = items.unwrap_or(0).max(self.entries());
            let capacity = if items > least { 2 * items } else { least };
            self.memo.start_filter(capacity, affordable(filter_bytes(capacity, error_rate)));
        }
        self.counts.borrow_mut().is_recounting = recounts;
        schedule.started = Some(now);
        if recounts {
            (schedule.requested, schedule.are_counts_doubtful) = (false, false);
        }
        ScanOrder::Start
    }

    /// Whether [`Self::scanned`] needs each key's expiry.
    pub fn scans_expiries(&self) -> bool {
        self.counts.borrow().lists_expiries
    }

    pub fn scanned(&self, db: Db, name: &[u8], ends: Option<Millis>) {
        let Some(key) = self.revoking_key(db, name) else {
            self.ledger_changed(db, name);
            return;
        };
        self.note_holder(db, key.realm, false);
        self.memo.scanned(key.kind, key.fingerprint);
        self.counts.borrow_mut().scanned(key, ends);
    }

    pub fn finish_scan(&self, now: Millis) {
        let mut schedule = self.schedule.borrow_mut();
        let Some(started) = schedule.started.take() else { return };
        (schedule.last_end, schedule.last_duration) = (now, (now - started).max(0));
        self.garbage.discard(self.counts.borrow_mut().end_recount(true));
        schedule.filters_built += u64::from(self.memo.finish_filter());
    }

    /// For when keys may have moved behind the cursor.
    pub(super) fn restart_scan(&self) {
        if self.schedule.borrow_mut().started.take().is_some() {
            self.memo.abandon_next_filter();
            self.garbage.discard(self.counts.borrow_mut().end_recount(false));
        }
        self.request_scan();
    }

    pub fn scan_info(&self) -> [(&'static str, String); 6] {
        let (schedule, items) = (self.schedule.borrow(), self.memo.filter_items());
        let readiness = match items {
            Some(_) => "ready",
            None if self.settings().filter(self.naming.topology()).is_some() => "building",
            None => "off",
        };
        [
            ("entries", self.entries().to_string()),
            ("scanning", u8::from(schedule.started.is_some() || schedule.requested).to_string()),
            ("bloom_state", readiness.into()),
            ("bloom_items", items.unwrap_or(0).to_string()),
            ("bloom_bytes", self.memo.filter_bytes().to_string()),
            ("bloom_rebuilds", schedule.filters_built.to_string()),
        ]
    }
}
