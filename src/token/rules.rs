//! The rules on whom a token is from and whom it is for.

use super::claims::Claims;
use super::payload::shown;
use super::purpose::LOGOUT_EVENT;
use super::rejection::Rejection;
use super::settings::{ANY, RealmSettings};
use crate::base::json::Json;
use crate::keys::KeyRole;

pub(super) type Rule = fn(&Claims, &RealmSettings) -> Result<(), Rejection>;

/// What must hold, after the signature, before a token may reach the keyspace. Under the names that
/// `JWT.EXPLAIN` shows.
pub const TRUST_RULES: &[(&str, Rule)] = &[("issuer", issuer), ("audience", audience)];

/// The same for a logout token: OpenID Connect Back-Channel Logout 1.0, section 2.6.
pub(super) const LOGOUT_RULES: &[(&str, Rule)] =
    &[("issuer", issuer), ("audience", logout_audience), ("kind", logout_form)];

/// RFC 7519 section 4.1.1.
fn issuer(claims: &Claims, settings: &RealmSettings) -> Result<(), Rejection> {
    let wanted = &settings.issuer;
    if wanted.is_empty() || *wanted == [ANY] {
        let unlisted = unlisted(claims, "iss", wanted)?;
        return unlisted.map_or(Ok(()), |has| Err(Rejection::IssuerUnset { has }));
    }
    match claims.get("iss")? {
        Some(iss) if !iss.is_array() && wanted.iter().any(|wanted| iss.holds(wanted)) => Ok(()),
        iss => Err(Rejection::WrongIssuer { has: shown(iss), wanted: wanted.clone() }),
    }
}

fn audience(claims: &Claims, settings: &RealmSettings) -> Result<(), Rejection> {
    let wanted = &settings.audience;
    if wanted.is_empty() || *wanted == [ANY] {
        let unlisted = unlisted(claims, "aud", wanted)?;
        return unlisted.map_or(Ok(()), |has| Err(Rejection::AudienceUnset { has }));
    }
    has_audience(claims, "audience", wanted)
}

/// The claim's value, if it is all that tells a provider's customers apart and no setting names ours.
fn unlisted(claims: &Claims, name: &str, wanted: &[String]) -> Result<Option<String>, Rejection> {
    if claims.key.role != KeyRole::Published || !wanted.is_empty() {
        return Ok(None);
    }
    let value = claims.get(name)?.filter(|value| value.texts().any(|text| !text.is_empty()));
    Ok(value.map(|value| shown(Some(value))))
}

fn logout_audience(claims: &Claims, settings: &RealmSettings) -> Result<(), Rejection> {
    has_audience(claims, "logout-audience", &settings.logout_audience)
}

/// RFC 7519 section 4.1.3.
fn has_audience(
    claims: &Claims,
    setting: &'static str,
    wanted: &[String],
) -> Result<(), Rejection> {
    match claims.get("aud")? {
        Some(aud) if wanted.iter().any(|wanted| aud.holds(wanted)) => Ok(()),
        aud => Err(Rejection::WrongAudience { has: shown(aud), setting, wanted: wanted.into() }),
    }
}

/// The required claims of section 2.4, and steps 5 to 7 of section 2.6. Only the errata require
/// `exp`, and several providers leave it out.
fn logout_form(claims: &Claims, settings: &RealmSettings) -> Result<(), Rejection> {
    let events = claims.get("events")?.and_then(Json::object);
    if events.and_then(|events| events.get(LOGOUT_EVENT).ok()??.object()).is_none() {
        return Err(Rejection::LogoutWithoutEvent { event: LOGOUT_EVENT });
    }
    if claims.get("nonce")?.is_some() {
        return Err(Rejection::LogoutWithNonce);
    }
    if claims.get("iss")?.is_none_or(Json::is_null) {
        return Err(Rejection::LogoutWithoutClaim { name: "iss" });
    }
    if claims.times.iat.is_none() {
        return Err(Rejection::LogoutWithoutClaim { name: "iat" });
    }
    claims.logout_id()?;
    if claims.session.is_none() && claims.subject.is_none() {
        return Err(Rejection::LogoutForNobody {
            session_claim: settings.session_claim.0.clone(),
            subject_claim: settings.subject_claim.0.clone(),
        });
    }
    Ok(())
}
