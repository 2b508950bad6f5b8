//! The hash that lists a subject's started sessions, and remembers its last `JWT.ENDOTHERS`.

use std::cmp::Reverse;

use super::end_of;
use crate::base::time::{FAR, Millis};
use crate::revocation::cut::{Birth, Login, Source, TURNS_PER_MILLI};
use crate::revocation::cutoff::Cutoffs;
use crate::revocation::entry::{End, lifetime};
use crate::revocation::store::keyspace::numbers;
use crate::revocation::{Cause, Cut, Draft, Entry, Error, Keyspace, Kind, Turn, Write};

/// Before a session's id, in the field that holds its [`Listing`].
pub const LISTING: &str = "s:";
/// Before a session's id, in the field that holds its `INFO`. A check never reads it.
pub const INFO: &str = "i:";
pub const OTHERS: &str = "others";

/// Stored as `<started>,<active>,<idle>,<deadline>,<turn>,<login's turn>,<is unique>,<rotated>`.
/// `idle` is negative if it is the default, and 0 stands for no `deadline` or `rotated`. Format 2
/// ends at `turn`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Listing {
    pub(in crate::revocation) login: Login,
    pub active: Millis,
    /// Fixed when it is written, so that a later `max-ttl` revives nothing.
    pub(super) idle: Millis,
    pub(super) is_idle_default: bool,
    pub(super) deadline: Option<Millis>,
    /// Of its last activity.
    pub(super) turn: Turn,
    /// `unique-sessions` at its last activity, for an end that comes without a write.
    pub(super) is_unique: bool,
    /// When one of its tokens was last spent under a `GRACE`.
    pub(in crate::revocation) rotated: Option<Millis>,
}

impl Listing {
    /// One that cannot be read has timed out long ago.
    pub(in crate::revocation) fn read(value: &[u8]) -> Self {
        let numbers = numbers(value).filter(|all| all.iter().all(|n| (-FAR..FAR).contains(n)));
        let Some(&[started, active, idle, deadline, turn, ref later @ ..]) = numbers.as_deref()
        else {
            return Self::default();
        };
        let login_turn = later.first().copied().unwrap_or(started.saturating_mul(TURNS_PER_MILLI));
        Self {
            login: Login { at: started, turn: login_turn },
            active,
            idle: idle.abs(),
            is_idle_default: idle < 0,
            deadline: (deadline > 0).then_some(deadline),
            turn,
            is_unique: later.get(1) == Some(&1),
            rotated: later.get(2).copied().filter(|&at| at > 0),
        }
    }

    fn render(self) -> String {
        let Self { login: Login { at: started, turn: login_turn }, active, turn, .. } = self;
        let idle = if self.is_idle_default { -self.idle } else { self.idle };
        let (deadline, is_unique) = (self.deadline.unwrap_or(0), u8::from(self.is_unique));
        let rotated = self.rotated.unwrap_or(0);
        format!("{started},{active},{idle},{deadline},{turn},{login_turn},{is_unique},{rotated}")
    }

    pub fn started(self) -> Millis {
        self.login.at
    }

    /// When it ends without further activity, if it was given a timeout.
    pub fn ends(self) -> Option<Millis> {
        (!self.is_idle_default || self.deadline.is_some()).then(|| self.timeout().at)
    }

    pub(in crate::revocation) fn timeout(self) -> End {
        match self.deadline {
            Some(at) if at <= self.active + self.idle => self.end(Cause::Lifetime, at),
            _ => self.end(Cause::Idle, self.active + self.idle),
        }
    }

    pub(super) fn end(self, cause: Cause, at: Millis) -> End {
        End { cause, at, is_final: self.is_unique }
    }

    /// That of its newest tokens.
    pub(super) fn birth(self) -> Birth {
        Birth { at: Some(self.active), login: Some(self.login) }
    }
}

/// Stored as `<moment>,<moment for the spared session, or nothing>,<that session>`.
pub struct Others {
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
        parse().ok_or_else(|| Error::Damaged { name: name.into(), field: OTHERS })
    }

    pub fn of(draft: &Draft<impl Keyspace>, subject: &str) -> Result<Option<Self>, Error> {
        let name = draft.name(Kind::SessionList, subject);
        let value = draft.keyspace.field(&name, OTHERS)?;
        value.map(|value| Self::read(&name, value.as_ref())).transpose()
    }

    pub fn render(&self) -> String {
        let earlier = self.moment_for_spared.map(|moment| moment.to_string()).unwrap_or_default();
        format!("{},{earlier},{}", self.moment, self.spared)
    }

    pub fn cut_for(&self, session: Option<&str>) -> Option<Cut> {
        let is_spared = session == Some(&self.spared);
        let up_to = if is_spared { self.moment_for_spared? } else { self.moment };
        // It took the sessions that it ended off the list, so every listed login came later.
        Some(Cut { up_to, turn: Some(0), source: Source::Others })
    }
}

/// A session on the list.
#[derive(Debug)]
pub struct Listed {
    pub session: String,
    pub listing: Listing,
    pub info: Option<String>,
    /// `None` while it is live.
    pub(super) end: Option<End>,
}

/// The live ones, latest activity first.
pub fn live_sessions(draft: &Draft<impl Keyspace>, subject: &str) -> Result<Vec<Listed>, Error> {
    let mut live = read_all(draft, subject)?;
    live.retain(|listed| listed.end.is_none());
    let fields: Vec<_> = live.iter().map(|listed| [INFO, &listed.session].concat()).collect();
    let infos = draft.keyspace.values(&draft.name(Kind::SessionList, subject), &fields)?;
    for (listed, info) in live.iter_mut().zip(infos) {
        listed.info = info.map(|info| String::from_utf8_lossy(info.as_ref()).into());
    }
    Ok(live)
}

/// Latest activity first, and without their `info`, which can come to a megabyte.
pub fn read_all(draft: &Draft<impl Keyspace>, subject: &str) -> Result<Vec<Listed>, Error> {
    let name = draft.name(Kind::SessionList, subject);
    if !draft.keyspace.exists(&name) {
        return Ok(Vec::new());
    }
    let mut fields = draft.keyspace.field_names(&name)?;
    fields.retain(|field| field.starts_with(LISTING));
    let mut all = read(draft, &name, &fields)?;
    all.sort_by_key(|listed| Reverse((listed.listing.active, listed.listing.turn)));
    Ok(all)
}

/// A damaged list has no sessions here, so that it holds up no revocation.
pub fn read_one(draft: &Draft<impl Keyspace>, subject: &str, session: &str) -> Option<Listed> {
    let name = draft.name(Kind::SessionList, subject);
    read(draft, &name, &[[LISTING, session].concat()]).ok()?.pop()
}

fn read(draft: &Draft<impl Keyspace>, name: &str, fields: &[String]) -> Result<Vec<Listed>, Error> {
    let values = draft.keyspace.values(name, fields)?;
    if values.iter().all(Option::is_none) {
        return Ok(Vec::new());
    }
    // Damaged cutoffs fail every check, and must not also keep a session from being ended.
    let cutoffs = Cutoffs::in_force(draft).unwrap_or_default().on_all;
    let listed = |(field, value): (&String, Option<_>)| {
        let (session, listing) = (&field[LISTING.len()..], Listing::read(AsRef::as_ref(&value?)));
        let end = end_of(Some(listing), entry_of(draft, session), &cutoffs, draft.now);
        Some(Listed { session: session.into(), listing, info: None, end })
    };
    Ok(fields.iter().zip(values).filter_map(listed).collect())
}

pub fn entry_of(draft: &Draft<impl Keyspace>, session: &str) -> Option<Entry> {
    draft.keyspace.entry(draft.name(Kind::Session, session).as_bytes())
}

pub fn write(
    draft: &mut Draft<impl Keyspace>,
    subject: &str,
    session: &str,
    listing: Listing,
    info: Option<&str>,
) {
    let mut fields = vec![([LISTING, session].concat(), listing.render())];
    fields.extend(info.map(|info| ([INFO, session].concat(), info.into())));
    draft.write(Write::SetFields { name: draft.name(Kind::SessionList, subject), fields });
    keep_until(draft, subject, listing.timeout().at.max(draft.now));
}

pub fn remove<'a>(
    draft: &mut Draft<impl Keyspace>,
    subject: &str,
    sessions: impl IntoIterator<Item = &'a Listed>,
) {
    let mut fields = Vec::new();
    for listed in sessions {
        draft.change.ends_listed_session |= listed.end.is_none();
        fields.extend([LISTING, INFO].map(|prefix| [prefix, &listed.session].concat()));
    }
    if !fields.is_empty() {
        draft.write(Write::DeleteFields { name: draft.name(Kind::SessionList, subject), fields });
    }
}

/// Keeps the list for as long as an entry that is written at `moment` would last.
pub fn keep_until(draft: &mut Draft<impl Keyspace>, subject: &str, moment: Millis) {
    let name = draft.name(Kind::SessionList, subject);
    let old = draft.keyspace.extent(&name).map_or(0, |list| list.ends.unwrap_or(FAR));
    let ends = lifetime::for_unknown_token(draft.settings, moment).max(old);
    draft.write(Write::ExpireAt { name, ends });
}
