//! What a token calls itself. One kind must not pass for another (RFC 8725 section 3.12).

use std::fmt;

use super::claims::Claims;
use super::demands::Demand;
use super::purpose::{Purpose, is_security_event_type, same_media_type};
use super::rejection::Rejection;
use super::settings::RealmSettings;
use crate::base::text::quoted;
use crate::keys::KeyRole;

const MARKED_CLAIMS: [&str; 5] = ["typ", "type", "token_type", "token_use", "use"];

/// What a command does with a token.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Use {
    Access,
    /// `JWT.CONSUME`.
    Spending,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Called {
    Access,
    Refresh,
    Id,
}

#[derive(Clone, Debug, PartialEq)]
pub enum WrongKind {
    /// By this value of a claim, or without one of the header's `typ`.
    Marked {
        called: Called,
        claim: Option<&'static str>,
        value: String,
    },
    OfRefreshSecret,
    NotOfRefreshSecret,
    Bound,
    Logout,
    SecurityEvent,
}

pub(super) fn check_use(
    claims: &Claims,
    settings: &RealmSettings,
    usage: Use,
    demands: &[Demand],
) -> Result<(), Rejection> {
    let asks_for_event =
        |demand: &Demand| matches!(demand, Demand::Typ(typ) if is_security_event_type(typ));
    let is_of_refresh_secret = claims.key.role == KeyRole::Refresh;
    let wrong = match (claims.purpose, usage) {
        (Purpose::Logout, _) => Some(WrongKind::Logout),
        (Purpose::SecurityEvent, _) if !demands.iter().any(asks_for_event) => {
            Some(WrongKind::SecurityEvent)
        }
        (_, Use::Access) if is_of_refresh_secret => Some(WrongKind::OfRefreshSecret),
        (_, Use::Spending) if !is_of_refresh_secret && settings.refresh_secret_file.is_some() => {
            Some(WrongKind::NotOfRefreshSecret)
        }
        _ => unasked_mark(claims, usage, demands)?,
    };
    let is_bound = claims.get("cnf")?.is_some_and(|cnf| !cnf.is_null());
    let unproven = (is_bound && !demands.contains(&Demand::Bound)).then_some(WrongKind::Bound);
    wrong.or(unproven).map_or(Ok(()), |wrong| Err(Rejection::WrongKind(wrong)))
}

/// A mark that speaks against this use, unless the caller has asked for one of those.
fn unasked_mark(
    claims: &Claims,
    usage: Use,
    demands: &[Demand],
) -> Result<Option<WrongKind>, Rejection> {
    let (mut first, mut is_asked_for) = (None, false);
    let mut consider = |claim, value: &str| {
        let is_against = |&called: &Called| (called == Called::Access) != (usage == Use::Access);
        if let Some(called) = called_by(claim, value).filter(is_against) {
            is_asked_for |= demands.iter().any(|demand| asks_for(demand, claim, value));
            first.get_or_insert_with(|| WrongKind::Marked { called, claim, value: value.into() });
        }
    };
    for name in MARKED_CLAIMS {
        if let Some(value) = claims.get(name)? {
            value.texts().for_each(|text| consider(Some(name), &text));
        }
    }
    claims.typ.iter().for_each(|typ| consider(None, typ));
    Ok(first.filter(|_| !is_asked_for))
}

/// `nonce` and `at_hash` tell nothing: some access tokens have them.
fn called_by(claim: Option<&str>, value: &str) -> Option<Called> {
    let is = |words: &[&str]| words.iter().any(|word| word.eq_ignore_ascii_case(value));
    match claim {
        None if same_media_type(value, "at+jwt") => Some(Called::Access),
        None => same_media_type(value, "refresh+jwt").then_some(Called::Refresh),
        Some(_) if is(&["access", "access_token"]) => Some(Called::Access),
        Some(_) if is(&["refresh", "refresh_token"]) => Some(Called::Refresh),
        // Keycloak's and Cognito's.
        Some("typ") if is(&["Bearer", "DPoP"]) => Some(Called::Access),
        Some("typ") if is(&["Offline"]) => Some(Called::Refresh),
        Some("typ" | "token_use") if is(&["ID"]) => Some(Called::Id),
        Some(_) => None,
    }
}

fn asks_for(demand: &Demand, claim: Option<&str>, mark: &str) -> bool {
    let is_its_claim = |name: &str| claim == Some(name.strip_prefix('/').unwrap_or(name));
    match demand {
        Demand::Claim { name, value } => is_its_claim(name) && *value == mark,
        Demand::AnyOf { name, values } => is_its_claim(name) && values.contains(&mark),
        Demand::Typ(typ) => claim.is_none() && same_media_type(typ, mark),
        _ => false,
    }
}

impl fmt::Display for WrongKind {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Marked { called, claim, value } => {
                let (kind, wanted) = match called {
                    Called::Access => ("an access", "a refresh"),
                    Called::Refresh => ("a refresh", "an access"),
                    Called::Id => ("an ID", "an access"),
                };
                let demand = claim.map_or("TYP".into(), |claim| format!("CLAIM {claim}"));
                return write!(
                    f,
                    "the token calls itself {kind} token: send {wanted} token, or ask for this one \
                     with {demand} {}",
                    quoted(value)
                );
            }
            Self::OfRefreshSecret => {
                "refresh-secret-file verified the token, so it is a refresh token: send an access \
                 token, or use JWT.CONSUME"
            }
            Self::NotOfRefreshSecret => {
                "JWT.CONSUME takes only the tokens that refresh-secret-file verifies: sign this one \
                 with that secret"
            }
            Self::Bound => {
                "the token has cnf, so it is bound to a key: send its proof with JWT.PROVE, or say \
                 BOUND once you have checked the proof"
            }
            Self::Logout => "the token is a logout token, which only JWT.LOGOUT takes",
            Self::SecurityEvent => {
                "the token reports a security event or a revocation, and is no access token"
            }
        })
    }
}
