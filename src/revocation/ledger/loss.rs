//! A loss: an event after which a node may lack a revocation that it held.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::base::time::{FAR, Millis, SECOND, seconds};
use crate::revocation::cut::{Cut, Source, TURNS_PER_MILLI};

#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Serialize)]
pub struct Loss {
    pub at: Millis,
    pub cause: LossCause,
    /// How far the issuer's clock was ahead.
    pub lead: Millis,
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum LossCause {
    Restart,
    Flush,
    Swap,
    Eviction,
    Settings,
    Damage,
}

impl Loss {
    pub fn new(at: Millis, cause: LossCause) -> Self {
        Self { at, cause, lead: 0 }
    }

    /// It reaches as far as any of them, and spares only the logins after all.
    pub fn latest(losses: impl Iterator<Item = Self>) -> Option<Self> {
        losses.reduce(|a, b| {
            let last = if a.at > b.at { a } else { b };
            Self { lead: (a.at + a.lead).max(b.at + b.lead) - last.at, ..last }
        })
    }

    pub(super) fn is_plausible(self) -> bool {
        [self.at, self.lead].iter().all(|millis| (0..=FAR).contains(millis))
    }

    /// The last second whose tokens are refused. Its own is spared, so that new logins work at once.
    pub fn cutoff(self) -> i64 {
        seconds(self.at + self.lead) - 1
    }

    /// Where it reaches ahead, it spares later logins as a cutoff does.
    pub(in crate::revocation) fn cut(self) -> Cut {
        let turn = (self.lead > 0).then(|| self.at.saturating_mul(TURNS_PER_MILLI) - 1);
        Cut { up_to: self.cutoff() * SECOND, turn, source: Source::Loss(self) }
    }
}

/// The event, and the cure.
impl fmt::Display for Loss {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let event = match self.cause {
            LossCause::Restart => "a restart that did not find them all",
            LossCause::Flush => "a flush (FLUSHALL or FLUSHDB)",
            LossCause::Swap => "SWAPDB",
            LossCause::Eviction => "an eviction under maxmemory",
            LossCause::Settings => "a change of the settings that they are found by",
            LossCause::Damage => {
                return f.write_str(
                    "jwt-ledger cannot be read, and may tell of lost revocations: restore it, or \
                     accept that with JWT.ADOPT",
                );
            }
        };
        write!(
            f,
            "revocations may have been lost at {}, in {event}: log in again, or accept the loss \
             with JWT.ADOPT",
            seconds(self.at)
        )
    }
}
