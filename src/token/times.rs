//! A token's `iat`, `nbf` and `exp`, and the rules on them.

use std::ops::Range;

use super::payload::claim;
use super::rejection::Rejection;
use super::settings::{LongLived, RealmSettings};
use crate::base::json::{Json, Object};
use crate::base::time::{FAR, Millis, SECOND};

/// The years 2001 to 2286, for one who counts milliseconds.
const WRONG_UNIT: Range<f64> = 1e12..1e13;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Times {
    pub iat: Option<Millis>,
    pub nbf: Option<Millis>,
    pub exp: Option<Millis>,
}

impl Times {
    pub(super) fn read(payload: &Object) -> Result<Self, Rejection> {
        let iat = match read_time(payload, "iat") {
            // It loosens no rule: each treats an unknown time of issue as the worst.
            Err(Rejection::NoNumber { .. }) => None,
            iat => iat?,
        };
        Ok(Self { iat, nbf: read_time(payload, "nbf")?, exp: read_time(payload, "exp")? })
    }

    pub fn check(&self, settings: &RealmSettings, now: Millis) -> Result<(), Rejection> {
        self.check_start(settings, now)?;
        self.check_expiry(settings, now)?;
        self.check_lifetime(settings, now)
    }

    /// RFC 7519 section 4.1.5.
    pub fn check_start(&self, settings: &RealmSettings, now: Millis) -> Result<(), Rejection> {
        let early =
            |name, time| Err(Rejection::Early { name, time, now, leeway: settings.leeway.0 });
        match (self.iat, self.nbf) {
            (Some(iat), _) if iat > now + settings.clock_tolerance() => early("iat", iat),
            (_, Some(nbf)) if nbf > now + settings.leeway.millis() => early("nbf", nbf),
            _ => Ok(()),
        }
    }

    /// RFC 7519 section 4.1.4.
    pub fn check_expiry(&self, settings: &RealmSettings, now: Millis) -> Result<(), Rejection> {
        match self.exp {
            Some(exp) if now >= exp + settings.leeway.millis() => {
                Err(Rejection::Expired { exp, now, leeway: settings.leeway.0 })
            }
            _ => Ok(()),
        }
    }

    /// A token is honoured only as long as its revocation would be remembered.
    pub fn check_lifetime(&self, settings: &RealmSettings, now: Millis) -> Result<(), Rejection> {
        if settings.long_lived == LongLived::Allow {
            return Ok(());
        }
        let cap = self.cap(settings);
        let (has_iat, has_exp) = (self.iat.is_some(), self.exp.is_some());
        let is_in_reach = match (self.iat, self.exp) {
            (Some(iat), _) => now < iat + cap,
            (None, exp) => exp.is_some_and(|exp| exp <= now + cap),
        };
        if is_in_reach { Ok(()) } else { Err(Rejection::TooLongLived { has_iat, has_exp, cap }) }
    }

    /// The moment from which time alone refuses the token for good, if there is one.
    pub fn honoured_until(&self, settings: &RealmSettings) -> Option<Millis> {
        let expiry = self.exp.map(|exp| exp + settings.leeway.millis());
        match (settings.long_lived, self.iat) {
            (LongLived::Allow, _) => expiry,
            (LongLived::Limit, Some(iat)) => {
                Some(expiry.unwrap_or(Millis::MAX).min(iat + self.cap(settings)))
            }
            (LongLived::Limit, None) => expiry.or(Some(0)),
        }
    }

    pub fn exp_passes_cap(&self, settings: &RealmSettings, now: Millis) -> bool {
        self.exp.is_some_and(|exp| exp > self.iat.unwrap_or(now) + settings.max_ttl.millis())
    }

    fn cap(&self, settings: &RealmSettings) -> Millis {
        if self.exp.is_some() { settings.max_ttl.millis() } else { settings.default_lifetime() }
    }
}

/// RFC 7519 section 2, and the same in a string. Rounds down, so that a token stamped this very
/// microsecond is not ahead of a clock that counts milliseconds.
#[inline]
pub(super) fn read_time(payload: &Object, name: &'static str) -> Result<Option<Millis>, Rejection> {
    let Some(value) = claim(payload, name)? else { return Ok(None) };
    if let Ok(seconds) = value.raw().parse::<u32>() {
        return Ok(Some(Millis::from(seconds) * SECOND));
    }
    match number(value).ok_or(Rejection::NoNumber { name })? {
        seconds if WRONG_UNIT.contains(&seconds) => Err(Rejection::InMilliseconds { name }),
        seconds => Ok(Some(((seconds * SECOND as f64).floor() as Millis).clamp(-FAR, FAR))),
    }
}

fn number(value: Json) -> Option<f64> {
    let text = value.text()?;
    // Rust would read "inf" and "NaN" too.
    text.parse().ok().filter(|_| text.ends_with(|c: char| c.is_ascii_digit()))
}
