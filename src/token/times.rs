//! A token's `iat`, `nbf` and `exp`, and the rules on them.

use super::claims::claim;
use super::{LongLived, RealmSettings, Rejection, Status};
use crate::base::json::{Json, Object};
use crate::base::time::{FAR, LAST_PLAUSIBLE_SECOND, Millis, SECOND, seconds};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Times {
    pub iat: Option<Millis>,
    pub nbf: Option<Millis>,
    pub exp: Option<Millis>,
}

impl Times {
    pub(super) fn read(payload: &Object) -> Result<Self, Rejection> {
        let strict = |name| {
            let no_number =
                || Status::Malformed.because(format!("the claim {name} is not a number"));
            claim(payload, name)?.map(|value| numeric_date(value).ok_or_else(no_number)).transpose()
        };
        // An unreadable `iat` loosens no rule: each treats an unknown time of issue as the worst.
        let iat = claim(payload, "iat")?.and_then(numeric_date);
        Ok(Self { iat, nbf: strict("nbf")?, exp: strict("exp")? })
    }

    pub fn check(&self, settings: &RealmSettings, now: Millis) -> Result<(), Rejection> {
        self.check_start(settings, now)?;
        self.check_expiry(settings, now)?;
        self.check_lifetime(settings, now)
    }

    /// RFC 7519 section 4.1.5.
    pub fn check_start(&self, settings: &RealmSettings, now: Millis) -> Result<(), Rejection> {
        let early = |name, time: Millis| {
            let (at, ahead, leeway) = (seconds(time), seconds(time - now), settings.leeway.0);
            Err(Status::NotYetValid.because(if at > LAST_PLAUSIBLE_SECOND {
                format!("{name} is {at}, which looks like milliseconds, and a JWT counts seconds")
            } else {
                format!(
                    "{name} is {at}, {ahead} s ahead of the server's clock, and leeway is {leeway}"
                )
            }))
        };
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
                Err(Status::Expired.because(format!(
                    "the token expired at {}, {} s ago, and leeway is {}",
                    seconds(exp),
                    seconds(now - exp),
                    settings.leeway.0
                )))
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
        let cause = match (self.iat, self.exp) {
            (Some(iat), Some(_)) if now >= iat + cap => "the token is older than max-ttl",
            (Some(iat), None) if now >= iat + cap => {
                "the token has no exp and is older than default-ttl"
            }
            (None, Some(exp)) if exp > now + cap => {
                "the token has no iat and its exp is beyond max-ttl"
            }
            (None, None) => "the token has neither iat nor exp, so it would outlast default-ttl",
            _ => return Ok(()),
        };
        Err(Status::TooLongLived.because(format!(
            "{cause} ({} s), and long-lived limit honours it no longer than its revocation would last",
            seconds(cap)
        )))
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
fn numeric_date(value: Json) -> Option<Millis> {
    let text = value.text()?;
    // Rust would read "inf" and "NaN" too.
    let seconds: f64 =
        text.parse().ok().filter(|_| text.ends_with(|c: char| c.is_ascii_digit()))?;
    Some(((seconds * SECOND as f64).floor() as Millis).clamp(-FAR, FAR))
}
