//! Versions, bans and erasure: the changes to a subject's record.

use super::{BANNED_UNTIL, CUTOFF, FOR_GOOD, Record, VERSION};
use crate::base::time::Millis;
use crate::revocation::entry::lifetime;
use crate::revocation::{Action, Draft, Error, Event, Keyspace, Kind, Write, session};
use crate::token::LongLived;

/// Returns the new version.
pub fn bump(draft: &mut Draft<impl Keyspace>, subject: &str) -> Result<i64, Error> {
    let version = end_all_tokens(draft, subject, draft.reach(None), None)?;
    draft.announce(with_version(Action::Bump, subject, version));
    Ok(version)
}

/// Without a `duration` the ban is for good. Returns the new version.
pub fn ban(
    draft: &mut Draft<impl Keyspace>,
    subject: &str,
    duration: Option<Millis>,
) -> Result<i64, Error> {
    let until = match (Record::of(draft, subject)?.banned_until, duration) {
        (Some(FOR_GOOD), _) | (_, None) => FOR_GOOD,
        (old, Some(duration)) => (draft.now + duration).max(old.unwrap_or(0)),
    };
    let version = end_all_tokens(draft, subject, draft.reach(None), Some(until))?;
    let until = (until != FOR_GOOD).then_some(until);
    draft.announce(Event { until, ..with_version(Action::Ban, subject, version) });
    Ok(version)
}

/// Returns whether a ban was in force.
pub fn unban(draft: &mut Draft<impl Keyspace>, subject: &str) -> Result<bool, Error> {
    let is_banned = Record::of(draft, subject)?.is_banned(draft.now);
    if is_banned {
        let name = draft.name(Kind::Subject, subject);
        draft.write(Write::DeleteFields { name: name.clone(), fields: vec![BANNED_UNTIL.into()] });
        draft.write(Write::Persist { name });
        draft.announce(Event::on_subject(Action::Unban, subject));
    }
    Ok(is_banned)
}

/// The listed sessions end, since they were told to sign with the old version. Returns the version
/// in force.
pub fn raise_version(
    draft: &mut Draft<impl Keyspace>,
    subject: &str,
    version: i64,
) -> Result<i64, Error> {
    let current = Record::of(draft, subject)?.version;
    if version > current {
        set_fields(draft, subject, [(VERSION, version)]);
        session::end_listed(draft, subject, draft.reach(None));
        draft.announce(with_version(Action::Bump, subject, version));
    }
    Ok(version.max(current))
}

/// Returns whether anything was stored on the subject.
pub fn forget(draft: &mut Draft<impl Keyspace>, subject: &str) -> Result<bool, Error> {
    let [record, list, history, logout] =
        [Kind::Subject, Kind::SessionList, Kind::History, Kind::Sessionless]
            .map(|kind| draft.name(kind, subject));
    let was_stored =
        [&record, &list, &history, &logout].iter().any(|name| draft.keyspace.exists(name));
    let old = Record::of(draft, subject)?;
    let version = end_all_tokens(draft, subject, draft.reach(None), None)?;
    for name in [list, history] {
        draft.write(Write::Delete { name: name.into() });
    }
    if !old.is_banned(draft.now) && draft.settings.long_lived == LongLived::Limit {
        let moment = draft.reach(None).max(old.bumped_at.unwrap_or(0));
        let ends = lifetime::for_unknown_token(draft.settings, moment);
        draft.write(Write::ExpireAt { name: record, ends });
    }
    draft.announce(Event { is_news: was_stored, ..with_version(Action::Forget, subject, version) });
    Ok(was_stored)
}

fn with_version(action: Action, subject: &str, version: i64) -> Event {
    Event { version: Some(version), ..Event::on_subject(action, subject) }
}

/// Also ends the listed sessions. The cutoff never moves back, even if the clock does. Returns the
/// new version.
pub fn end_all_tokens(
    draft: &mut Draft<impl Keyspace>,
    subject: &str,
    moment: Millis,
    banned_until: Option<Millis>,
) -> Result<i64, Error> {
    let old = Record::of(draft, subject)?;
    // At the highest version the moment alone ends tokens, and a ban still holds.
    let version = old.version.saturating_add(1);
    let fields = [(VERSION, version), (CUTOFF, moment.max(old.bumped_at.unwrap_or(0)))];
    let ban = banned_until.map(|until| (BANNED_UNTIL, until));
    set_fields(draft, subject, fields.into_iter().chain(ban));
    session::end_listed(draft, subject, moment);
    Ok(version)
}

fn set_fields(
    draft: &mut Draft<impl Keyspace>,
    subject: &str,
    fields: impl IntoIterator<Item = (&'static str, i64)>,
) {
    let name = draft.name(Kind::Subject, subject);
    let fields = fields.into_iter().map(|(field, value)| (field.into(), value.to_string()));
    draft.write(Write::SetFields { name: name.clone(), fields: fields.collect() });
    // An expiry from before would take what was just written with it.
    draft.write(Write::Persist { name });
}
