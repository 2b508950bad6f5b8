//! Checking and spending a token in one step, with reuse detection (RFC 9700 section 4.14.2).

use super::{end_of_entry, revoke_entry};
use crate::base::setting::words;
use crate::base::time::{MINUTE, Millis, seconds};
pub use crate::revocation::entry::Attempt;
use crate::revocation::entry::{Value, writes};
use crate::revocation::{
    Action, Draft, Entry, Error, Event, Keyspace, Kind, Reuse, ReuseEffect, Stored, session,
    subject,
};
use crate::token::Claims;

/// How long a client may take to send a command again whose reply it missed.
const RESEND_WINDOW: Millis = MINUTE;

/// What a replay ends.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum OnReuse {
    None,
    #[default]
    Session,
    Subject,
}

words!(OnReuse { "NONE" => Self::None, "SESSION" => Self::Session, "SUBJECT" => Self::Subject });

#[derive(Clone, Copy, Debug, Default)]
pub struct Consumption {
    pub grace: Millis,
    pub on_reuse: OnReuse,
    pub attempt: Option<Attempt>,
}

/// What tells a replay from a first use.
#[derive(Clone, Copy)]
pub struct Past {
    earlier_use: Option<Entry>,
    last_rotation: Option<Millis>,
}

/// A consumed token is not simply revoked to `JWT.CONSUME`. This takes its entry out of what
/// the verdict sees, for [`spend`] to judge.
pub fn take_past(stored: &mut Stored) -> Past {
    Past {
        earlier_use: stored.token.take_if(|entry| matches!(entry.value, Value::Consumed { .. })),
        last_rotation: stored.listing.and_then(|listing| listing.rotated),
    }
}

/// For a token that has passed its check. It returns a reuse, and what that ends. That is no error,
/// since the change must be applied.
pub fn spend(
    draft: &mut Draft<impl Keyspace>,
    claims: &Claims,
    past: Past,
    how: Consumption,
) -> Result<Option<(Reuse, ReuseEffect)>, Error> {
    let (name, ends) = (draft.name(Kind::Token, &claims.id), end_of_entry(draft, claims)?);
    let reuse = match past.earlier_use {
        Some(entry @ Entry { value: Value::Consumed { at, attempt }, .. }) => {
            // Two tokens can share an id, and this one may live longer than the first.
            writes::lengthen(draft, name, entry, ends);
            let is_resend = attempt.is_some() && attempt == how.attempt;
            let forgiven_for = if is_resend { how.grace.max(RESEND_WINDOW) } else { how.grace };
            // The distance, so that a clock which steps back grants no endless grace.
            if draft.now.abs_diff(at) < forgiven_for.unsigned_abs() {
                session::note_activity(draft, claims, false);
                return Ok(None);
            }
            Reuse::Consumed(at)
        }
        _ if let Some(at) = superseded_at(draft, claims, past, how) => Reuse::Superseded(at),
        _ => {
            let value = Value::Consumed { at: draft.now, attempt: how.attempt };
            writes::create(draft, Kind::Token, name, value, ends);
            session::note_activity(draft, claims, how.grace > 0);
            draft.announce(Event::on_token(Action::Consume, claims));
            return Ok(None);
        }
    };
    let mut event = Event { ended: Some("none"), ..Event::on_token(Action::Reuse, claims) };
    let effect = answer_reuse(draft, claims, how.on_reuse, &mut event)?;
    if !matches!(effect, ReuseEffect::Nothing | ReuseEffect::NoSubject) {
        // From now on the token is plainly revoked, so a thief cannot keep logging the user out.
        revoke_entry(draft, &claims.id, Some(claims), ends);
    }
    draft.announce(event);
    Ok(Some((reuse, effect)))
}

/// A replay inside the grace gets a token of its own. Only the chain that goes on first survives.
fn superseded_at(
    draft: &Draft<impl Keyspace>,
    claims: &Claims,
    past: Past,
    how: Consumption,
) -> Option<Millis> {
    let (rotated, iat) = (past.last_rotation.filter(|_| how.grace > 0)?, claims.times.iat?);
    (seconds(iat) < seconds(rotated - how.grace - draft.settings.leeway.millis()))
        .then_some(rotated)
}

fn answer_reuse(
    draft: &mut Draft<impl Keyspace>,
    claims: &Claims,
    on_reuse: OnReuse,
    event: &mut Event,
) -> Result<ReuseEffect, Error> {
    let moment = draft.reach(claims.times.iat);
    Ok(match (on_reuse, &claims.subject, session::session_of(draft, claims)) {
        (OnReuse::None, ..) => ReuseEffect::Nothing,
        (OnReuse::Subject, Some(subject), _) => {
            event.version = Some(subject::end_all_tokens(draft, subject, moment, None)?);
            event.ended = Some("subject");
            ReuseEffect::Subject
        }
        (_, _, Ok(session)) => {
            session::end_login(draft, claims.subject.as_deref(), session, moment);
            event.ended = Some("session");
            ReuseEffect::Session
        }
        (_, Some(subject), Err(_)) => {
            writes::end_tokens(draft, Kind::Sessionless, subject, Value::IssuedUpTo(moment));
            event.ended = Some("sessionless");
            ReuseEffect::Sessionless
        }
        (_, None, Err(_)) => ReuseEffect::NoSubject,
    })
}
