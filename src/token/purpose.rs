//! Tokens that are no access tokens, though the same keys sign them (RFC 8725 section 3.12).

use crate::base::json::Object;

/// OpenID Connect Back-Channel Logout 1.0, section 2.4.
pub(super) const LOGOUT_EVENT: &str = "http://schemas.openid.net/event/backchannel-logout";
/// CAEP, RISC and the Shared Signals Framework.
const SECURITY_EVENTS: &str = "https://schemas.openid.net/secevent/";
const SECURITY_EVENT_TYPES: [&str; 2] = ["secevent+jwt", "global-token-revocation+jwt"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Purpose {
    Access,
    Logout,
    SecurityEvent,
}

impl Purpose {
    /// Either mark counts, whether or not the token is well-formed for its purpose.
    pub fn of(typ: Option<&str>, events: Option<&Object>) -> Self {
        let has_event = |is_wanted: fn(&str) -> bool| {
            events.is_some_and(|events| events.members().any(|(name, _)| is_wanted(&name)))
        };
        if typ.is_some_and(|typ| same_media_type(typ, "logout+jwt"))
            || has_event(|name| name == LOGOUT_EVENT)
        {
            Self::Logout
        } else if typ.is_some_and(is_security_event_type)
            || has_event(|name| name.starts_with(SECURITY_EVENTS))
        {
            Self::SecurityEvent
        } else {
            Self::Access
        }
    }
}

pub(super) fn is_security_event_type(typ: &str) -> bool {
    SECURITY_EVENT_TYPES.iter().any(|known| same_media_type(typ, known))
}

/// RFC 7515 section 4.1.9: case does not matter, and `application/` may be left out.
pub(super) fn same_media_type(a: &str, b: &str) -> bool {
    fn short(typ: &str) -> &str {
        match typ.split_at_checked("application/".len()) {
            Some((kind, subtype)) if kind.eq_ignore_ascii_case("application/") => subtype,
            _ => typ,
        }
    }
    short(a).eq_ignore_ascii_case(short(b))
}
