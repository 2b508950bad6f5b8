//! The hash that lists a subject's started sessions, and remembers its last `JWT.ENDOTHERS`.
//!
//! A session that has timed out stays listed until the next login gives it an ordinary entry. The
//! hash lasts as long as such an entry would, so there is no moment at which neither speaks.

use super::cause::Cause;
use super::entry::{Entry, Value};
use super::error::Error;
use crate::base::time::{FAR, Millis, covers};

/// Before a session's id, in the field that holds its [`Listing`].
pub(super) const LISTING: &str = "s:";
/// Before a session's id, in the field that holds its `INFO`. A check never reads it.
pub(super) const INFO: &str = "i:";
pub(super) const OTHERS: &str = "others";

/// Stored as `<started>,<active>,<idle>,<deadline>,<turn>`. `idle` is negative if it is the default, and
/// `deadline` is 0 without a `LIFETIME`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Listing {
    pub started: Millis,
    pub active: Millis,
    /// Fixed when it is written, so that a later `max-ttl` revives nothing.
    pub(super) idle: Millis,
    pub(super) is_idle_default: bool,
    pub(super) deadline: Option<Millis>,
    /// Orders activity within one millisecond.
    pub(super) turn: i64,
}

/// How and when a listed session has ended.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct End {
    pub cause: Cause,
    pub at: Millis,
}

impl Listing {
    /// One that cannot be read has timed out long ago.
    pub(super) fn read(value: &[u8]) -> Self {
        let parse = || {
            let mut numbers = str::from_utf8(value).ok()?.split(',').map(str::parse::<Millis>);
            let mut next = || numbers.next()?.ok().filter(|number| (-FAR..FAR).contains(number));
            let [started, active, idle, deadline, turn] =
                [next()?, next()?, next()?, next()?, next()?];
            let deadline = (deadline > 0).then_some(deadline);
            Some(Self {
                started,
                active,
                idle: idle.abs(),
                is_idle_default: idle < 0,
                deadline,
                turn,
            })
        };
        parse().unwrap_or_default()
    }

    pub(super) fn render(self) -> String {
        let idle = if self.is_idle_default { -self.idle } else { self.idle };
        let Self { started, active, turn, .. } = self;
        format!("{started},{active},{idle},{},{turn}", self.deadline.unwrap_or(0))
    }

    /// When it ends without further activity, if it was given a timeout.
    pub fn ends(self) -> Option<Millis> {
        (!self.is_idle_default || self.deadline.is_some()).then(|| self.timeout().at)
    }

    pub(super) fn timeout(self) -> End {
        match self.deadline {
            Some(at) if at <= self.active + self.idle => End { cause: Cause::Lifetime, at },
            _ => End { cause: Cause::Idle, at: self.active + self.idle },
        }
    }

    /// `None` while it is live. It can have an `entry` if it was ended without its subject.
    pub(super) fn end(
        self,
        entry: Option<Entry>,
        cutoff: Option<Millis>,
        now: Millis,
    ) -> Option<End> {
        let by_entry = entry.and_then(|entry| match entry.value {
            Value::IssuedUpTo(at) => {
                (at > self.started).then_some(End { cause: Cause::Session, at })
            }
            Value::Left { cause, at } => Some(End { cause, at }),
            _ => Some(End { cause: Cause::Session, at: now }),
        });
        let by_cutoff =
            cutoff.filter(|&at| self.active <= at).map(|at| End { cause: Cause::Cutoff, at });
        let by_timeout = Some(self.timeout()).filter(|end| end.at <= now);
        by_entry.or(by_timeout.into_iter().chain(by_cutoff).min_by_key(|end| end.at))
    }
}

/// Stored as `<moment>,<moment for the spared session, or nothing>,<that session>`.
pub(super) struct Others {
    pub moment: Millis,
    /// From an earlier command, which spared another session.
    pub moment_for_spared: Option<Millis>,
    pub spared: String,
}

impl Others {
    pub fn read(name: &str, value: &[u8]) -> Result<Self, Error> {
        let parse = || {
            let mut parts = str::from_utf8(value).ok()?.splitn(3, ',');
            let time = |text: &str| text.parse().ok().filter(|at| (0..FAR).contains(at));
            let (moment, earlier) = (time(parts.next()?)?, parts.next()?);
            let moment_for_spared = if earlier.is_empty() { None } else { Some(time(earlier)?) };
            Some(Self { moment, moment_for_spared, spared: parts.next()?.into() })
        };
        Ok(parse()
            .ok_or_else(|| Error::Damaged { name: name.into(), field: OTHERS })?)
    }

    pub fn render(&self) -> String {
        let earlier = self.moment_for_spared.map(|moment| moment.to_string()).unwrap_or_default();
        format!("{},{earlier},{}", self.moment, self.spared)
    }

    pub fn moment_for(&self, session: Option<&str>) -> Option<Millis> {
        if session == Some(&self.spared) { self.moment_for_spared } else { Some(self.moment) }
    }

    pub fn covers(&self, session: Option<&str>, iat: Option<Millis>) -> bool {
        self.moment_for(session).is_some_and(|moment| covers(moment, iat))
    }
}
