//! Scans the keyspace and trims it, in slices that other clients hardly notice.

use std::cell::RefCell;
use std::time::{Duration, Instant};

use super::server::RealServer;
use crate::engine::{Engine, ScanOrder, trim_audit, work_on_entries, work_on_ledgers};
use crate::host::Cursor;
use crate::revocation::Db;

const SLICE: Duration = Duration::from_micros(500);

/// A step is a few keys, and takes about as long as reading the clock a dozen times.
const STEPS_PER_CLOCK_READING: usize = 8;

#[derive(Default)]
pub(super) struct Scanner {
    position: RefCell<Option<(Db, Cursor)>>,
}

impl Scanner {
    /// Returns whether there is more to do.
    pub fn run_slice(&self, engine: &Engine, server: &RealServer) -> bool {
        // While a load runs, keys are on their way that a scan would miss.
        if server.context.flags().is_loading() {
            return false;
        }
        let (start, mut trims) = (Instant::now(), true);
        loop {
            // All get their turn, so that none holds up another.
            trims = trims && trim_audit(engine, server);
            let step = |_| {
                work_on_ledgers(engine, server)
                    | work_on_entries(engine, server)
                    | self.step(engine, server)
            };
            if !(0..STEPS_PER_CLOCK_READING).all(step) && !trims {
                return false;
            }
            if start.elapsed() >= SLICE {
                return true;
            }
        }
    }

    /// Returns whether there was anything to do.
    fn step(&self, engine: &Engine, server: &RealServer) -> bool {
        let (context, mut position) = (server.context, self.position.borrow_mut());
        let new_cursor = || Cursor::new(context, engine.scans_expiries());
        let affordable = |wanted| server.memory.affordable_filter(context, engine, wanted);
        match engine.scan_order(crate::host::now, affordable) {
            ScanOrder::Rest => return false,
            ScanOrder::Start => *position = Some((0, new_cursor())),
            ScanOrder::Continue => {}
        }
        let (db, cursor) = position.as_mut().expect("a scan has started");
        if !context.select(*db) {
            engine.finish_scan(crate::host::now());
            *position = None;
        } else if !cursor.advance(context, |name, ends| engine.scanned(*db, name, ends)) {
            (*db, *cursor) = (*db + 1, new_cursor());
        }
        true
    }
}
