//! Acting on a logout token: OpenID Connect Back-Channel Logout 1.0, section 2.7.

use super::end::{end_login, session_of};
use crate::revocation::entry::writes::end_tokens;
use crate::revocation::entry::{Value, lifetime};
use crate::revocation::{Action, Draft, Error, Event, Keyspace, Kind, Write, subject};
use crate::token::Verified;

/// Returns `false` on a replay.
pub fn logout(draft: &mut Draft<impl Keyspace>, claims: &Verified) -> Result<bool, Error> {
    claims.times.check(draft.settings, draft.now)?;
    // With what it ends, so that an issuer's repeated `jti` cannot swallow another user's logout.
    let ended = claims.session.as_deref().or(claims.subject.as_deref()).unwrap_or_default();
    let marker = draft.name(Kind::SeenLogout, &format!("{}:{ended}", claims.logout_id()?));
    if draft.keyspace.exists(&marker) {
        return Ok(false);
    }

    let moment = draft.reach(claims.times.iat);
    if let (None, Some(subject)) = (&claims.session, &claims.subject) {
        let version = subject::end_all_tokens(draft, subject, moment, None)?;
        draft.announce(Event { version: Some(version), ..Event::on_token(Action::Bump, claims) });
    } else {
        end_login(draft, claims.subject.as_deref(), session_of(draft, claims)?, moment);
        // Many providers name the session here, and not in their access tokens.
        if let Some(subject) = &claims.subject {
            end_tokens(draft, Kind::Sessionless, subject, Value::IssuedUpTo(moment));
        }
        draft.announce(Event::on_token(Action::EndSession, claims));
    }
    let ends = lifetime::for_this_token(&claims.times, draft.settings, draft.now)?;
    draft.write(Write::Set { name: marker, value: "1".into(), ends: Some(ends) });
    Ok(true)
}
