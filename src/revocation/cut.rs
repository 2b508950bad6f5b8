//! "Ended up to a moment": the one rule behind bumps, cutoffs, logouts and ended sessions.
//!
//! A [`Cut`] is held against a [`Birth`]. A token's is its `iat`. A listed session's is its last
//! activity, since that is when its newest tokens were signed.

use super::cause::Cause;
use super::cutoff::Shared;
use super::ledger::Loss;
use crate::base::time::{Millis, seconds};

/// The order of a node's writes, which the clock is too coarse to tell. It counts Unix
/// microseconds, and rises with every write.
pub type Turn = i64;

pub const TURNS_PER_MILLI: Turn = 1000;

#[derive(Clone, Debug, PartialEq)]
pub struct Cut {
    pub(super) up_to: Millis,
    /// When it was made, if it spares the logins that came later.
    pub(super) turn: Option<Turn>,
    pub(super) source: Source,
}

/// What made a cut.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Source {
    Bump,
    /// The same, for a token that had the version before the bump brought it into force.
    VersionAhead,
    /// On all tokens, or on those that share something with it.
    Cutoff {
        shared: Option<Shared>,
        is_of_block: bool,
    },
    Session(Cause),
    /// `JWT.ENDOTHERS`.
    Others,
    /// For the tokens that name no session.
    Logout,
    Loss(Loss),
}

#[derive(Clone, Copy)]
pub(super) struct Birth {
    /// `None` is unknown, and so counts as long ago.
    pub at: Option<Millis>,
    pub login: Option<Login>,
}

/// The `JWT.STARTSESSION` that began a listed session.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Login {
    pub at: Millis,
    pub turn: Turn,
}

impl Cut {
    /// One that spares no login.
    pub(super) fn new(up_to: Millis, source: Source) -> Self {
        Self { up_to, turn: None, source }
    }

    /// The whole of the cut's second is covered, since most issuers round `iat` down. What a later
    /// login has signed is not, in that second or in any other.
    pub(super) fn covers(&self, birth: Birth) -> bool {
        let Some(born) = birth.at.map(seconds) else { return true };
        let is_from_later_login =
            birth.login.is_some_and(|login| self.precedes(login) && born >= seconds(login.at));
        born <= seconds(self.up_to) && !is_from_later_login
    }

    pub(super) fn precedes(&self, login: Login) -> bool {
        self.turn.is_some_and(|turn| turn < login.turn)
    }

    /// Until when what it covers can have been in use. A cutoff's `BEFORE` may be long past.
    pub(super) fn struck_at(&self) -> Millis {
        self.up_to.max(self.turn.unwrap_or(0) / TURNS_PER_MILLI)
    }
}

impl Source {
    pub fn cause(&self) -> Cause {
        match *self {
            Self::Session(cause) => cause,
            Self::Others | Self::Logout => Cause::Session,
            Self::Bump | Self::VersionAhead | Self::Cutoff { .. } => Cause::Cutoff,
            Self::Loss(_) => Cause::Lost,
        }
    }
}

impl Birth {
    pub fn at(at: Option<Millis>) -> Self {
        Self { at, login: None }
    }
}
