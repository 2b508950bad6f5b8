//! Ending one session, or many of a subject's.

use super::list::{self, Listed, Listing, OTHERS, Others};
use crate::base::time::{Millis, SECOND, seconds};
use crate::revocation::entry::writes::{Effect, end_tokens};
use crate::revocation::entry::{End, Value};
use crate::revocation::ledger::Standing;
use crate::revocation::verdict::{self, Judged};
use crate::revocation::{Action, Cause, Draft, Entry, Error, Event, Keyspace, Kind, Stored, Write};
use crate::token::Claims;

/// Returns whether it had not ended before. With `only_if_owned`, a session that is not live on
/// the subject's list is left alone.
pub fn end_session(
    draft: &mut Draft<impl Keyspace>,
    subject: &str,
    session: &str,
    only_if_owned: bool,
) -> bool {
    let is_live = |listed: Listed| listed.end.is_none();
    if only_if_owned && !list::read_one(draft, subject, session).is_some_and(is_live) {
        return false;
    }
    let effect = end_login(draft, Some(subject), session, draft.reach(None));
    effect.conclude(draft, Event::on_session(Action::EndSession, subject, session))
}

/// Ends the login that the token belongs to. A dead token speaks only for the time until its death,
/// so whoever finds one cannot keep ending the logins that use its session id later.
pub fn end_by_token(draft: &mut Draft<impl Keyspace>, claims: &Claims) -> Result<Effect, Error> {
    let session = session_of(draft, claims)?;
    let (stored, death) = death_of(draft, claims);
    let moment = death.unwrap_or_else(|| draft.reach(claims.times.iat));
    let later_login = stored.listing.map(Listing::started).filter(|&started| started >= moment);
    if let Some(started) =
        later_login.filter(|_| death.is_some() && !draft.settings.unique_sessions)
    {
        // The tokens of its own login still end.
        let up_to = moment.min(started - SECOND);
        if stored.session.and_then(Entry::issued_up_to).map(seconds) >= Some(seconds(up_to)) {
            return Ok(Effect::Nothing);
        }
        return Ok(end_tokens(draft, Kind::Session, session, Value::IssuedUpTo(up_to)));
    }
    Ok(end_login(draft, claims.subject.as_deref(), session, moment))
}

/// Ends the tokens that the token's session has so far, or had when that token died, and leaves its
/// id free for later ones. This covers the token itself, so a repeat ends nothing further.
pub fn end_so_far(draft: &mut Draft<impl Keyspace>, claims: &Claims) -> Result<Effect, Error> {
    let session = session_of(draft, claims)?;
    let moment = death_of(draft, claims).1.unwrap_or_else(|| draft.reach(claims.times.iat));
    // Left on the list, it would count as ended for later tokens too.
    let is_covered =
        |listed: &Listed| listed.end.is_none() && seconds(listed.listing.active) <= seconds(moment);
    if let Some(subject) = &claims.subject {
        let listed = list::read_one(draft, subject, session).filter(is_covered);
        list::remove(draft, subject, &listed);
    }
    let ended_up_to = list::entry_of(draft, session).and_then(Entry::issued_up_to);
    if ended_up_to.map(seconds) >= Some(seconds(moment)) {
        return Ok(Effect::Nothing);
    }
    Ok(end_tokens(draft, Kind::Session, session, Value::IssuedUpTo(moment)))
}

fn death_of(draft: &Draft<impl Keyspace>, claims: &Claims) -> (Stored, Option<Millis>) {
    let standing = Standing { loss: draft.loss, ..Standing::default() };
    let stored =
        Stored::read(draft.keyspace, draft.scope, claims, standing, |_| true).unwrap_or_default();
    let token = Judged { claims, settings: draft.settings, now: draft.now };
    let death = verdict::death(token, &stored);
    (stored, death)
}

/// The token's session, if it is one that can be ended.
pub fn session_of<'a>(draft: &Draft<impl Keyspace>, claims: &'a Claims) -> Result<&'a str, Error> {
    match &claims.session {
        None => Err(Error::NoSession { claim: draft.settings.session_claim.0.clone() }),
        Some(_) if draft.scope.slot.is_some() && claims.subject.is_none() => {
            Err(Error::SessionWithoutSubject { claim: draft.settings.subject_claim.0.clone() })
        }
        Some(session) => Ok(session),
    }
}

/// Where the issuer uses session ids again, nothing announces the next login of one that is not
/// listed. That ends for the tokens issued up to `moment` only.
pub fn end_login(
    draft: &mut Draft<impl Keyspace>,
    subject: Option<&str>,
    session: &str,
    moment: Millis,
) -> Effect {
    if let Some(subject) = subject
        && let Some(listed) = list::read_one(draft, subject, session)
    {
        let was_live = listed.end.is_none();
        let moment = moment.max(draft.now);
        let end = listed.end.map(|end| End { at: end.at.max(moment), ..end });
        take_off(draft, subject, &[Listed { end, ..listed }], Cause::Session, moment);
        return if was_live { Effect::CoversMore } else { Effect::Strengthened };
    }
    let value = match draft.settings.unique_sessions {
        true => Value::Ended(End { cause: Cause::Session, at: moment, is_final: true }, None),
        false => Value::IssuedUpTo(moment),
    };
    end_tokens(draft, Kind::Session, session, value)
}

/// Ends all of the subject's listed sessions. A damaged list holds up no bump: checks on the
/// subject fail until it is mended.
pub fn end_listed(draft: &mut Draft<impl Keyspace>, subject: &str, moment: Millis) {
    let listed = list::read_all(draft, subject).unwrap_or_default();
    take_off(draft, subject, &listed, Cause::Session, moment);
}

/// Returns how many live sessions of the list it ends.
pub fn end_others(
    draft: &mut Draft<impl Keyspace>,
    subject: &str,
    spared: &str,
) -> Result<i64, Error> {
    let (name, moment) = (draft.name(Kind::SessionList, subject), draft.reach(None));
    let old = Others::of(draft, subject)?;
    let others = Others {
        moment: moment.max(old.as_ref().map_or(0, |old| old.moment)),
        moment_for_spared: old.and_then(|old| old.cut_for(Some(spared))).map(|cut| cut.up_to),
        spared: spared.into(),
    };
    let mut listed = list::read_all(draft, subject)?;
    listed.retain(|listed| listed.session != spared);
    draft.write(Write::SetFields { name, fields: vec![(OTHERS.into(), others.render())] });
    take_off(draft, subject, &listed, Cause::Session, moment);
    list::keep_until(draft, subject, others.moment);
    draft.announce(Event::on_session(Action::EndOthers, subject, spared));
    Ok(listed.iter().filter(|listed| listed.end.is_none()).count() as i64)
}

/// Gives each an entry in place of its listing. One that has ended already keeps its own end.
pub fn take_off(
    draft: &mut Draft<impl Keyspace>,
    subject: &str,
    sessions: &[Listed],
    cause: Cause,
    moment: Millis,
) {
    for listed in sessions {
        let end = listed.end.unwrap_or(End { cause, at: moment, is_final: false });
        let end = End { is_final: end.is_final || draft.settings.unique_sessions, ..end };
        end_tokens(draft, Kind::Session, &listed.session, Value::Ended(end, None));
    }
    list::remove(draft, subject, sessions);
}
