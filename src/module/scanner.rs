//! Walks the keyspace for the tracker, in slices that other clients hardly notice.

use std::cell::{Cell, RefCell};
use std::time::{Duration, Instant};

use super::Jwt;
use crate::host::{Context, Cursor, Key};
use crate::revocation::{Db, ScanOrder};

const SLICE: Duration = Duration::from_micros(500);
const PAUSE_MILLIS: i64 = 1;

/// A step is a few keys, and takes about as long as reading the clock a dozen times.
const STEPS_PER_CLOCK_READING: usize = 8;

#[derive(Default)]
pub(super) struct Scanner {
    position: RefCell<Option<(Db, Cursor)>>,
    /// A timer runs only while there is work, since a pending one blocks `MODULE UNLOAD`.
    timer_pending: Cell<bool>,
}

impl Scanner {
    pub fn wake(&self, context: &Context) {
        if !self.timer_pending.replace(true) {
            context.start_timer::<Jwt>(PAUSE_MILLIS);
        }
    }

    pub fn on_timer(&self, module: &Jwt, context: &Context) {
        self.timer_pending.set(false);
        self.on_cron(module, context);
    }

    pub fn on_cron(&self, module: &Jwt, context: &Context) {
        // While a load runs, keys are on their way that a scan would miss.
        if self.timer_pending.get() || context.flags().is_loading() {
            return;
        }
        let start = Instant::now();
        while start.elapsed() < SLICE {
            if !(0..STEPS_PER_CLOCK_READING).all(|_| self.step(module, context)) {
                return;
            }
        }
        self.wake(context);
    }

    /// Returns whether there was anything to do.
    fn step(&self, module: &Jwt, context: &Context) -> bool {
        let (tracker, mut position) = (&module.engine.tracker, self.position.borrow_mut());
        match tracker.scan_order(|| context.now()) {
            ScanOrder::Rest => return module.engine.settle_expiry(&module.keyspace(context)),
            ScanOrder::Start => *position = Some((0, Cursor::new())),
            ScanOrder::Continue => {}
        }
        let (db, cursor) = position.as_mut().expect("a scan has started");
        if !context.select(*db) {
            tracker.finish_scan(context.now());
            *position = None;
        } else if !cursor.advance(context, &mut |name, key| {
            tracker.scanned(*db, name, || key.and_then(Key::expiry))
        }) {
            (*db, *cursor) = (*db + 1, Cursor::new());
        }
        true
    }
}
