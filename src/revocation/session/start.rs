//! Starting a session, and keeping it active.

use super::cut_of;
use super::end::take_off;
use super::list::{self, INFO, Listed, Listing, Others};
use crate::base::setting::words;
use crate::base::time::{Millis, SECOND, seconds};
use crate::revocation::cut::{Birth, Login};
use crate::revocation::cutoff::Cutoffs;
use crate::revocation::entry::{Value, lifetime, writes};
use crate::revocation::subject::Record;
use crate::revocation::{Action, Cause, Draft, Entry, Error, Event, Keyspace, Kind, Write};
use crate::token::Claims;

pub const MAX_SESSIONS: usize = 1000;

/// One command can end all of a subject's sessions, and writes each id several times.
const MAX_ID_BYTES: usize = 256;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum WhenFull {
    #[default]
    Replace,
    Reject,
}

words!(WhenFull { "REPLACE" => Self::Replace, "REJECT" => Self::Reject });

/// The options of `JWT.STARTSESSION`. A live session keeps its timeouts and its text, unless new ones are given.
#[derive(Clone, Copy, Debug, Default)]
pub struct Start<'a> {
    pub version: Option<i64>,
    pub max: Option<usize>,
    pub when_full: WhenFull,
    pub idle: Option<Millis>,
    pub lifetime: Option<Millis>,
    pub info: Option<&'a str>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum LoginStatus {
    Started,
    Banned,
    StaleVersion,
    Revoked,
    TooManySessions,
}

words!(LoginStatus {
    "started" => Self::Started,
    "banned" => Self::Banned,
    "stale-version" => Self::StaleVersion,
    "revoked" => Self::Revoked,
    "too-many-sessions" => Self::TooManySessions,
});

#[derive(Debug)]
pub struct LoginReply {
    pub status: LoginStatus,
    pub version: i64,
    pub replaced: Vec<String>,
}

pub fn start(
    draft: &mut Draft<impl Keyspace>,
    subject: &str,
    session: &str,
    options: Start,
) -> Result<LoginReply, Error> {
    if subject.len().max(session.len()) > MAX_ID_BYTES {
        return Err(Error::Input(format!(
            "a started session's id and its subject may have {MAX_ID_BYTES} bytes at most"
        )));
    }
    let record = Record::of(draft, subject)?;
    let refuse = |status| Ok(LoginReply { status, version: record.version, replaced: Vec::new() });
    if record.is_banned(draft.now) {
        return refuse(LoginStatus::Banned);
    }
    if options.version.is_some_and(|version| version != record.version) {
        return refuse(LoginStatus::StaleVersion);
    }

    let (cutoffs, mut others) = (Cutoffs::in_force(draft)?, list::read_all(draft, subject)?);
    let listed = others.extract_if(.., |listed| listed.session == session).next();
    let live = listed.as_ref().filter(|listed| listed.end.is_none()).map(|listed| listed.listing);
    let entry = list::entry_of(draft, session);
    let is_new_login_of_old_id = live.is_none() && (listed.is_some() || entry.is_some());
    let listing = listing_for(draft, live, options);
    if let Some(listed) = listed.as_ref().filter(|_| listing.timeout().at <= draft.now) {
        take_off(draft, subject, std::slice::from_ref(listed), Cause::Lifetime, draft.now);
        draft.announce(Event::on_session(Action::EndSession, subject, session));
        return refuse(LoginStatus::Revoked);
    }
    // `started` promises that a token which is signed now is valid.
    let signed_now = Birth { at: Some(draft.now), ..listing.birth() };
    if cutoffs.may_cover(signed_now)
        || (live.is_some() && is_cut_off(draft, subject, session, entry, signed_now)?)
        || (is_new_login_of_old_id && !may_start_again(draft, listed.as_ref(), entry))
    {
        return refuse(LoginStatus::Revoked);
    }

    // Those that have ended come last, and before them those that may have.
    others.sort_by_key(|other| (other.end.is_some(), cutoffs.may_cover(other.listing.birth())));
    let is_certain =
        |other: &Listed| other.end.is_none() && !cutoffs.may_cover(other.listing.birth());
    let room = options.max.unwrap_or(MAX_SESSIONS) - 1;
    let kept = match options.when_full {
        WhenFull::Reject if live.is_some() => others.len(),
        WhenFull::Reject if others.get(room).is_some_and(is_certain) => {
            return refuse(LoginStatus::TooManySessions);
        }
        WhenFull::Reject | WhenFull::Replace => room,
    };
    let leaving = &others[kept.min(others.partition_point(|other| other.end.is_none()))..];
    take_off(draft, subject, leaving, Cause::Replaced, draft.reach(None));

    if is_new_login_of_old_id {
        reopen(draft, subject, session, entry);
    }
    list::write(draft, subject, session, listing, options.info);
    // After JWT.FORGET the record would expire, and take the version that is signed now with it.
    draft.write(Write::Persist { name: draft.name(Kind::Subject, subject) });

    let replaced = leaving.iter().rev().filter(|other| other.end.is_none());
    let replaced: Vec<_> = replaced.map(|other| other.session.clone()).collect();
    for session in &replaced {
        draft.announce(Event::on_session(Action::EndSession, subject, session));
    }
    let event = Event::on_session(Action::StartSession, subject, session);
    draft.announce(Event { version: Some(record.version), ..event });
    Ok(LoginReply { status: LoginStatus::Started, version: record.version, replaced })
}

fn listing_for(draft: &Draft<impl Keyspace>, live: Option<Listing>, options: Start) -> Listing {
    let login = live.map_or(Login { at: draft.now, turn: draft.turn }, |live| live.login);
    let deadlines =
        [options.lifetime.map(|lifetime| login.at + lifetime), live.and_then(|live| live.deadline)];
    let idle = options.idle.or(live.filter(|live| !live.is_idle_default).map(|live| live.idle));
    let listing = Listing {
        login,
        idle: idle.unwrap_or(draft.settings.max_ttl.millis()),
        is_idle_default: idle.is_none(),
        deadline: deadlines.into_iter().flatten().min(),
        ..live.unwrap_or_default()
    };
    active_now(draft, listing)
}

fn active_now(draft: &Draft<impl Keyspace>, listing: Listing) -> Listing {
    let (active, is_unique) = (draft.now.max(listing.active), draft.settings.unique_sessions);
    Listing { active, turn: draft.turn, is_unique, ..listing }
}

/// After the clock has stepped back, a live session's new token can fall under an earlier ending.
fn is_cut_off(
    draft: &Draft<impl Keyspace>,
    subject: &str,
    session: &str,
    entry: Option<Entry>,
    birth: Birth,
) -> Result<bool, Error> {
    let by_others = Others::of(draft, subject)?.and_then(|others| others.cut_for(Some(session)));
    Ok(by_others.into_iter().chain(entry.and_then(cut_of)).any(|cut| cut.covers(birth)))
}

/// Within the second of its end, nothing would tell an id's old tokens from its new ones.
fn may_start_again(
    draft: &Draft<impl Keyspace>,
    listed: Option<&Listed>,
    entry: Option<Entry>,
) -> bool {
    let end = listed.and_then(|listed| listed.end).or(entry.and_then(Entry::end));
    let last_moment = end.map(|end| end.at).max(entry.and_then(Entry::issued_up_to));
    end.is_none_or(|end| !end.is_final && !draft.settings.unique_sessions)
        && last_moment.is_none_or(|moment| seconds(moment) < seconds(draft.now))
}

/// The one write that makes an entry cover less: only the tokens from before this login's second.
fn reopen(draft: &mut Draft<impl Keyspace>, subject: &str, session: &str, entry: Option<Entry>) {
    let (name, value) = (draft.name(Kind::Session, session), Value::IssuedUpTo(draft.now - SECOND));
    let ends = lifetime::for_unknown_token(draft.settings, draft.now);
    match entry {
        Some(old) => writes::replace(draft, name, old, value, ends),
        None => drop(writes::create(draft, Kind::Session, name, value, ends)),
    }
    let (name, fields) = (draft.name(Kind::SessionList, subject), vec![[INFO, session].concat()]);
    draft.write(Write::DeleteFields { name, fields });
}

/// A valid `JWT.CONSUME` counts as activity of the token's session, if that is listed.
pub fn note_activity(draft: &mut Draft<impl Keyspace>, claims: &Claims, is_rotation: bool) {
    if let (Some(subject), Some(session)) = (&claims.subject, &claims.session)
        && let Some(Listed { listing, end: None, .. }) = list::read_one(draft, subject, session)
    {
        let rotated = if is_rotation { Some(draft.now) } else { listing.rotated };
        list::write(
            draft,
            subject,
            session,
            Listing { rotated, ..active_now(draft, listing) },
            None,
        );
    }
}
