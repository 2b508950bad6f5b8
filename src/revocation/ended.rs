//! Why a token that is good in itself is refused, and how that is worded.

use std::fmt;

use super::cause::Cause;
use super::cut::{Cut, Login, Source};
use super::cutoff::Shared;
use crate::base::text::quoted;
use crate::base::time::{Millis, seconds};
use crate::token::{Rejection, Status};

#[derive(Clone, Debug, PartialEq)]
pub enum Ended {
    /// By the limits that it keeps, since it was issued up to the moment at which they were raised.
    OutOfTime {
        why: Box<Rejection>,
        raised_at: Millis,
    },
    /// `None` is for good.
    Banned {
        until: Option<Millis>,
    },
    /// The same.
    Blocked {
        shared: Shared,
        until: Option<Millis>,
    },
    UnreadableVersion {
        claim: String,
    },
    OtherVersion {
        claim: String,
        has: i64,
        current: i64,
        bumped_at: Option<Millis>,
    },
    Cut {
        cut: Cut,
        iat: Option<Millis>,
    },
    Token {
        at: Option<Millis>,
    },
    Reused {
        reuse: Reuse,
        effect: ReuseEffect,
    },
}

/// What makes a use a replay, and when that happened.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reuse {
    Consumed(Millis),
    /// The token is unspent, and its session has gone on with another.
    Superseded(Millis),
}

/// What a replay has ended.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ReuseEffect {
    Subject,
    Session,
    /// As `ONREUSE NONE` asks.
    Nothing,
    /// The subject's tokens that name no session, as this one does not.
    Sessionless,
    /// The token has neither a session nor a subject.
    NoSubject,
}

impl Ended {
    pub fn status(&self) -> Status {
        match self {
            Self::OutOfTime { why, .. } => why.status(),
            Self::Banned { .. } => Status::Banned,
            Self::UnreadableVersion { .. }
            | Self::OtherVersion { .. }
            | Self::Cut { cut: Cut { source: Source::Bump | Source::VersionAhead, .. }, .. } => {
                Status::StaleVersion
            }
            Self::Blocked { .. } | Self::Cut { .. } | Self::Token { .. } => Status::Revoked,
            Self::Reused { .. } => Status::Reused,
        }
    }

    pub(super) fn cause(&self) -> Option<Cause> {
        match self {
            _ if self.status() != Status::Revoked => None,
            Self::Cut { cut, .. } => Some(cut.source.cause()),
            Self::Blocked { .. } => Some(Cause::Blocked),
            _ => Some(Cause::Token),
        }
    }

    /// When it happened, if that is known and it holds for good.
    pub(super) fn moment(&self) -> Option<Millis> {
        match *self {
            Self::Cut { ref cut, .. } => Some(cut.struck_at()),
            Self::OtherVersion { has, current, bumped_at, .. } if has < current => {
                // `JWT.SETVER` records no moment, so the token may have died as soon as it was issued.
                bumped_at.or(Some(0))
            }
            Self::Token { at } => at,
            _ => None,
        }
    }

    /// Whether it came before a listed login. Its moment cannot tell, since that adds the lead.
    pub(super) fn precedes(&self, login: Login) -> bool {
        // A bump takes every session off the list.
        self.status() == Status::StaleVersion
            || matches!(self, Self::Cut { cut, .. } if cut.precedes(login))
    }
}

impl fmt::Display for Ended {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Self::OutOfTime { ref why, raised_at } => {
                write!(f, "{why}: it keeps the limits from before {}", seconds(raised_at))
            }
            Self::Banned { until: None } => f.write_str("the subject is banned until JWT.UNBAN"),
            Self::Banned { until: Some(until) } => {
                write!(f, "the subject is banned until {}", seconds(until))
            }
            Self::Blocked { ref shared, until } => {
                let end = until.map_or("JWT.UNBLOCK".into(), |until| seconds(until).to_string());
                write!(f, "the token's {shared} is blocked until {end}")
            }
            Self::UnreadableVersion { ref claim } => {
                write!(f, "the version-claim {} is no whole number", quoted(claim))
            }
            Self::OtherVersion { ref claim, has, current, .. } => write!(
                f,
                "the version-claim {} is {has}, and the subject's version is {current}",
                quoted(claim)
            ),
            Self::Cut { ref cut, iat } => describe(cut, iat.map(seconds), f),
            Self::Token { .. } => f.write_str("the token was revoked or consumed"),
            Self::Reused { reuse: Reuse::Consumed(at), effect } => {
                write!(f, "the token was consumed at {}, outside GRACE{effect}", seconds(at))
            }
            Self::Reused { reuse: Reuse::Superseded(at), effect } => write!(
                f,
                "the token's session went on with another token at {}, outside GRACE{effect}",
                seconds(at)
            ),
        }
    }
}

fn describe(cut: &Cut, iat: Option<i64>, f: &mut fmt::Formatter) -> fmt::Result {
    let up_to = seconds(cut.up_to);
    let issued = iat.map_or("has no iat".into(), |iat| format!("was issued at {iat}"));
    match &cut.source {
        Source::Bump if iat.is_none() => write!(
            f,
            "the subject's tokens were ended at {up_to}, and this one has no iat: issue tokens with \
             iat, or with JWT.GETVER in the version-claim"
        ),
        Source::Bump if iat == Some(up_to) => f.write_str(
            "the token was issued in the same second in which the subject's tokens were ended: \
             issue it a second later, or with JWT.GETVER in the version-claim",
        ),
        Source::Bump => {
            write!(f, "the token {issued}, and the subject's tokens were ended at {up_to}")
        }
        Source::VersionAhead => write!(f, "the token {issued}, before its version came into force"),
        Source::Cutoff { shared, is_of_block } => {
            let which = shared.as_ref().map(|it| format!(" with its {it}")).unwrap_or_default();
            let command = if *is_of_block { "JWT.BLOCK" } else { "JWT.REVOKEALL" };
            write!(f, "the token {issued}, and {command} has ended all{which} up to {up_to}")
        }
        Source::Session(cause) => f.write_str(match cause {
            Cause::Replaced => "the token's session was replaced by a later login",
            Cause::Idle => "the token's session was idle for too long",
            Cause::Lifetime => "the token's session has reached its LIFETIME",
            Cause::Cutoff => "the token's session was ended by JWT.REVOKEALL",
            _ => "the token's session was ended",
        }),
        Source::Loss(loss) => write!(f, "the token {issued}, and {loss}"),
        Source::Others => {
            f.write_str("JWT.ENDOTHERS has ended the subject's tokens but for another session's")
        }
        Source::Logout => {
            f.write_str("the token names no session, and its subject has logged out since")
        }
    }
}

/// The end of the sentence that reports a reuse.
impl fmt::Display for ReuseEffect {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Subject => ", so all of its subject's tokens are ended",
            Self::Session => ", so its session is ended",
            Self::Nothing => "",
            Self::Sessionless => ", so its subject's tokens without a session are ended",
            Self::NoSubject => {
                ", and nothing is ended, since it has no subject: check subject-claim"
            }
        })
    }
}
