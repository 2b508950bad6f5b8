//! Logout tokens: OpenID Connect Back-Channel Logout 1.0, with errata set 1.

use super::claims::claim;
use super::rules::same_media_type;
use super::{Claims, Jws, RealmSettings, Rejection, Status};
use crate::base::json::{Json, Object};
use crate::base::text::quoted;

const EVENT: &str = "http://schemas.openid.net/event/backchannel-logout";

/// Whether the token has either mark of a logout token, well-formed or not.
pub(super) fn is_marked(jws: &Jws, payload: &Object) -> Result<bool, Rejection> {
    let events = claim(payload, "events")?.and_then(Json::object);
    Ok(events.is_some_and(|events| events.get(EVENT) != Ok(None))
        || jws.typ.as_deref().is_some_and(|typ| same_media_type(typ, "logout+jwt")))
}

/// The required claims of section 2.4, and steps 5 to 7 of section 2.6. The signature, `iss`,
/// `aud` and the times (steps 2 to 4) are judged as for any token, and a replay (8) by its entry.
pub(super) fn check_form(claims: &Claims, settings: &RealmSettings) -> Result<(), Rejection> {
    let refuse = |cause: String| Err(Status::WrongClaim.because(format!("a logout token {cause}")));

    let events = claims.get("events")?.and_then(Json::object);
    if events.and_then(|events| events.get(EVENT).ok()??.object()).is_none() {
        return refuse(format!("needs an events claim with an object named {EVENT}"));
    }
    if claims.get("nonce")?.is_some() {
        return refuse("must not have a nonce".into());
    }
    let has = |name| claims.get(name).map(|value| value.is_some_and(|value| !value.is_null()));
    let required = [
        ("iss", has("iss")?),
        ("iat", claims.times.iat.is_some()),
        ("exp", claims.times.exp.is_some()),
        ("jti", has("jti")?),
    ];
    if let Some((name, _)) = required.iter().find(|(_, present)| !present) {
        return refuse(format!("needs the claim {name}"));
    }
    if claims.session.is_none() && claims.subject.is_none() {
        let (session, subject) =
            (quoted(&settings.session_claim.0), quoted(&settings.subject_claim.0));
        return refuse(format!("needs the session-claim {session} or the subject-claim {subject}"));
    }
    Ok(())
}
