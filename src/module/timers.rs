//! The module's timers. One runs only while there is work, since a pending one blocks
//! `MODULE UNLOAD`.

use std::cell::Cell;

use crate::host::{Context, Module};

#[derive(Clone, Copy, PartialEq)]
pub enum Timer {
    /// The next slice of background work on the main thread.
    Slice,
    /// The end of this turn of the server's event loop.
    EndOfTurn,
    /// A first slice of work on the ledgers, at the end of this turn.
    Ledgers,
    /// Asks the replicas for their offsets, along with this turn's writes.
    AskReplicas,
    /// Looks for their answers.
    PollReplicas,
}

const ALL: [Timer; 5] =
    [Timer::Slice, Timer::EndOfTurn, Timer::Ledgers, Timer::AskReplicas, Timer::PollReplicas];

#[derive(Default)]
pub struct Timers([Cell<bool>; ALL.len()]);

impl Timers {
    pub fn start<M: Module>(&self, context: &Context, timer: Timer) {
        if !self.0[timer as usize].replace(true) {
            // The server wakes anew only for a timer that is due before all others, and another
            // can be a millisecond overdue.
            let millis = if matches!(timer, Timer::Slice | Timer::PollReplicas) { 1 } else { -1 };
            context.start_timer::<M>(millis, timer as usize);
        }
    }

    pub(super) fn is_pending(&self, timer: Timer) -> bool {
        self.0[timer as usize].get()
    }

    pub(super) fn fired(&self, id: usize) -> Timer {
        self.0[id].set(false);
        ALL[id]
    }
}
