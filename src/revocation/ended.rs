//! Why a token that is good in itself is refused, and how that is worded.

use std::fmt;

use super::cause::Cause;
use super::cutoffs::Cutoff;
use crate::base::text::quoted;
use crate::base::time::{Millis, seconds};
use crate::token::Status;

#[derive(Clone, Debug, PartialEq)]
pub enum Ended {
    /// `None` is for good.
    Banned {
        until: Option<Millis>,
    },
    UnreadableVersion {
        claim: String,
    },
    OtherVersion {
        claim: String,
        has: i64,
        current: i64,
    },
    /// The token has the current version, but had it before that came into force.
    VersionAhead {
        iat: Millis,
        bumped_at: Millis,
    },
    /// The token has no version claim, and is not newer than the bump.
    Bumped {
        claim: String,
        iat: Option<Millis>,
        bumped_at: Millis,
    },
    NotBefore {
        iat: Option<Millis>,
        limit: Millis,
    },
    Cutoff {
        iat: Option<Millis>,
        cutoff: Cutoff,
    },
    Session(Cause),
    /// By `JWT.ENDOTHERS`.
    OtherSession,
    /// The token names no session, and is not newer than its subject's last logout.
    LoggedOut,
    Token,
    Reused {
        consumed_at: Millis,
        effect: ReuseEffect,
    },
}

/// What a replay has ended.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ReuseEffect {
    Subject,
    Session,
    /// As `ONREUSE NONE` asks.
    Nothing,
    /// It was to end a session, and the token has none.
    NoSession,
    /// The token has neither a session nor a subject.
    NoSubject,
}

impl Ended {
    pub fn status(&self) -> Status {
        match self {
            Self::Banned { .. } => Status::Banned,
            Self::UnreadableVersion { .. }
            | Self::OtherVersion { .. }
            | Self::VersionAhead { .. }
            | Self::Bumped { .. } => Status::StaleVersion,
            Self::NotBefore { .. }
            | Self::Cutoff { .. }
            | Self::Session(_)
            | Self::OtherSession
            | Self::LoggedOut
            | Self::Token => Status::Revoked,
            Self::Reused { .. } => Status::Reused,
        }
    }

    pub(super) fn cause(&self) -> Option<Cause> {
        match *self {
            Self::NotBefore { .. } | Self::Cutoff { .. } => Some(Cause::Cutoff),
            Self::Session(cause) => Some(cause),
            Self::OtherSession | Self::LoggedOut => Some(Cause::Session),
            Self::Token => Some(Cause::Token),
            _ => None,
        }
    }
}

impl fmt::Display for Ended {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Self::Banned { until: None } => f.write_str("the subject is banned until JWT.UNBAN"),
            Self::Banned { until: Some(until) } => {
                write!(f, "the subject is banned until {}", seconds(until))
            }
            Self::UnreadableVersion { ref claim } => {
                write!(f, "the version-claim {} is no whole number", quoted(claim))
            }
            Self::OtherVersion { ref claim, has, current } => write!(
                f,
                "the version-claim {} is {has}, and the subject's version is {current}",
                quoted(claim)
            ),
            Self::VersionAhead { iat, bumped_at } => write!(
                f,
                "the token {}, before its version came into force at {}",
                issued(Some(iat)),
                seconds(bumped_at)
            ),
            Self::Bumped { ref claim, iat: None, bumped_at } => write!(
                f,
                "the subject's tokens were ended at {}, and this one has no iat: issue tokens with \
                 iat, or with JWT.GETVER in {}",
                seconds(bumped_at),
                quoted(claim)
            ),
            Self::Bumped { ref claim, iat: Some(iat), bumped_at }
                if seconds(iat) == seconds(bumped_at) =>
            {
                write!(
                    f,
                    "the token was issued in the same second in which the subject's tokens were \
                     ended: issue it a second later, or with JWT.GETVER in {}",
                    quoted(claim)
                )
            }
            Self::Bumped { iat, bumped_at, .. } => write!(
                f,
                "the token {}, and the subject's tokens were ended at {}",
                issued(iat),
                seconds(bumped_at)
            ),
            Self::NotBefore { iat, limit } => write!(
                f,
                "the token {}, and not-before revokes all up to {}",
                issued(iat),
                seconds(limit)
            ),
            Self::Cutoff { iat, cutoff: Cutoff { moment, ref claim } } => {
                let which = claim.as_ref().map(|name| format!(" with its {}", quoted(name)));
                let (which, up_to) = (which.unwrap_or_default(), seconds(moment));
                write!(
                    f,
                    "the token {}, and JWT.REVOKEALL has ended all{which} up to {up_to}",
                    issued(iat)
                )
            }
            Self::Session(cause) => f.write_str(match cause {
                Cause::Replaced => "the token's session was replaced by a later login",
                Cause::Idle => "the token's session was idle for too long",
                Cause::Lifetime => "the token's session has reached its LIFETIME",
                Cause::Cutoff => "the token's session was ended by JWT.REVOKEALL",
                _ => "the token's session was ended",
            }),
            Self::OtherSession => f.write_str(
                "JWT.ENDOTHERS has ended the subject's tokens but for another session's",
            ),
            Self::LoggedOut => {
                f.write_str("the token names no session, and its subject has logged out since")
            }
            Self::Token => f.write_str("the token was revoked or consumed"),
            Self::Reused { consumed_at, effect } => {
                write!(
                    f,
                    "the token was consumed at {}, outside GRACE{effect}",
                    seconds(consumed_at)
                )
            }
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
            Self::NoSession => {
                ", and nothing is ended, since it has no session: use ONREUSE SUBJECT, or put the \
                 session-claim into tokens"
            }
            Self::NoSubject => {
                ", and nothing is ended, since it has no subject: set subject-claim, and use \
                 ONREUSE SUBJECT"
            }
        })
    }
}

fn issued(iat: Option<Millis>) -> String {
    iat.map_or("has no iat".into(), |iat| format!("was issued at {}", seconds(iat)))
}
