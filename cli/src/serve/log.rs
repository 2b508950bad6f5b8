//! The log, on standard error. Neither a flood nor a reader that stalls can hold up a request.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use prometheus::IntCounter;
use tracing_appender::non_blocking::{NonBlockingBuilder, WorkerGuard};

const LINES_A_SECOND: u32 = 100;
/// Each of them is the only record of a logout, and a full backlog can be given up at once.
const LOGOUT_LINES_A_SECOND: u32 = 16 << 10;
const BUFFERED_LINES: usize = LOGOUT_LINES_A_SECOND as usize + 1000;

pub fn start() -> WorkerGuard {
    let (writer, guard) = NonBlockingBuilder::default()
        .buffered_lines_limit(BUFFERED_LINES)
        .finish(std::io::stderr());
    tracing_subscriber::fmt().with_writer(writer).with_target(false).init();
    guard
}

/// Fields are written in quotes, with escapes, so a claim cannot forge a line.
pub struct Log {
    /// Apart, so that a flood of bad tokens cannot hide an outage.
    refusals: Allowance,
    outages: Allowance,
    logouts: Allowance,
    unlogged: IntCounter,
}

impl Log {
    pub fn new(unlogged: IntCounter) -> Self {
        let [refusals, outages, logouts] = Default::default();
        Self { refusals, outages, logouts, unlogged }
    }

    pub fn refusal(&self, route: &str, status: &str, detail: &str) {
        match self.refusals.take(LINES_A_SECOND) {
            true => tracing::info!(route, status, detail, "refused"),
            false => self.unlogged.inc(),
        }
    }

    pub fn outage(&self, route: &str, why: &str) {
        match self.outages.take(LINES_A_SECOND) {
            true => tracing::warn!(route, why, "unavailable"),
            false => self.unlogged.inc(),
        }
    }

    pub fn logout_given_up(&self, subject: &str, session: &str, why: &str) {
        match self.logouts.take(LOGOUT_LINES_A_SECOND) {
            true => tracing::error!(subject, session, why, "a logout is given up"),
            false => self.unlogged.inc(),
        }
    }
}

/// When the current second began, and its lines so far.
#[derive(Default)]
struct Allowance(Mutex<Option<(Instant, u32)>>);

impl Allowance {
    fn take(&self, limit: u32) -> bool {
        let mut second = self.0.lock().expect("no holder panics");
        second.take_if(|(start, _)| start.elapsed() >= Duration::from_secs(1));
        let (_, lines) = second.get_or_insert_with(|| (Instant::now(), 0));
        *lines += 1;
        *lines <= limit
    }
}
