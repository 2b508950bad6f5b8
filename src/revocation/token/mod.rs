//! Ending one token, by its entry. Each write returns whether anything is revoked that was not
//! before.

pub mod consume;

use super::entry::writes::{self, Effect};
use super::entry::{Value, lifetime};
use super::{Action, Draft, Error, Event, Keyspace, Kind, session};
use crate::base::time::Millis;
use crate::token::{Claims, Verified};

/// What `JWT.REVOKE` ends along with the token.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Along {
    #[default]
    Nothing,
    Session,
    SessionSoFar,
}

pub fn revoke(
    draft: &mut Draft<impl Keyspace>,
    claims: &Verified,
    along: Along,
) -> Result<bool, Error> {
    let ends = end_of_entry(draft, claims)?;
    let effect = revoke_entry(draft, &claims.id, Some(claims), ends).max(match along {
        Along::Nothing => Effect::Nothing,
        Along::Session => session::end_by_token(draft, claims)?,
        Along::SessionSoFar => session::end_so_far(draft, claims)?,
    });
    let action = if along == Along::Nothing { Action::Revoke } else { Action::EndSession };
    Ok(effect.conclude(draft, Event::on_token(action, claims)))
}

pub fn revoke_id(
    draft: &mut Draft<impl Keyspace>,
    subject: &str,
    id: &str,
    exp: Option<Millis>,
) -> Result<bool, Error> {
    let ends = match exp {
        Some(exp) => lifetime::for_expiry(exp, draft.settings, draft.now)?,
        None => lifetime::for_unknown_token(draft.settings, draft.now),
    };
    let event = Event { id: Some(id.into()), ..Event::on_subject(Action::Revoke, subject) };
    Ok(revoke_entry(draft, id, None, ends).conclude(draft, event))
}

/// When the token's entry would end, if it may have one.
fn end_of_entry(draft: &Draft<impl Keyspace>, claims: &Claims) -> Result<Millis, Error> {
    if draft.settings.require_id && !claims.has_own_id {
        return Err(Error::NoId { claim: draft.settings.id_claim.0.clone() });
    }
    lifetime::for_token(&claims.times, draft.settings, draft.now)
}

fn revoke_entry(
    draft: &mut Draft<impl Keyspace>,
    id: &str,
    claims: Option<&Claims>,
    ends: Millis,
) -> Effect {
    let name = draft.name(Kind::Token, id);
    // The moment takes memory, and only matters if a later login can have the token's session id.
    let may_recur = !draft.settings.unique_sessions
        || claims.is_some_and(|claims| claims.session.is_some() && claims.auth_time().is_some());
    let value = Value::Revoked { at: may_recur.then_some(draft.now) };
    match draft.keyspace.entry(name.as_bytes()) {
        None => writes::create(draft, Kind::Token, name, value, ends),
        Some(old) if matches!(old.value, Value::Consumed { .. }) => {
            writes::replace(draft, name, old, value, ends);
            Effect::Strengthened
        }
        Some(old) => writes::lengthen(draft, name, old, ends),
    }
}
