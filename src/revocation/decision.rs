//! The rules on what is remembered against a token.

use super::record::{FOR_GOOD, Record};
use crate::base::text::quoted;
use crate::base::time::{Millis, seconds};
use crate::token::{Claims, RealmSettings, Rejection, Status, Version};

/// What the keyspace holds on one token.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Standing {
    pub record: Record,
    pub session_ended: bool,
    pub has_entry: bool,
}

pub(super) struct Case<'a> {
    pub claims: &'a Claims,
    pub settings: &'a RealmSettings,
    pub standing: Standing,
    pub now: Millis,
}

type Rule = fn(&Case) -> Result<(), Rejection>;

/// In the order in which they are decided, under the names that `JWT.EXPLAIN` shows.
pub(super) const RULES: [(&str, Rule); 5] = [
    ("ban", ban),
    ("version", version),
    ("not-before", not_before),
    ("session", session),
    ("token", token),
];

impl Case<'_> {
    pub fn decide(&self) -> Result<(), Rejection> {
        RULES.iter().try_for_each(|(_, rule)| rule(self))
    }
}

fn ban(case: &Case) -> Result<(), Rejection> {
    let record = &case.standing.record;
    match record.banned_until.filter(|_| record.is_banned(case.now)) {
        None => Ok(()),
        Some(FOR_GOOD) => Err(Status::Banned.because("the subject is banned until JWT.UNBAN")),
        Some(until) => {
            Err(Status::Banned.because(format!("the subject is banned until {}", seconds(until))))
        }
    }
}

fn version(case: &Case) -> Result<(), Rejection> {
    let Case { claims, settings, standing: Standing { record, .. }, .. } = case;
    let (claim, current) = (|| quoted(&settings.version_claim.0), record.version);
    let detail = match (claims.version, claims.times.iat, record.cutoff) {
        _ if claims.subject.is_none() => return Ok(()),
        (Version::Unreadable, ..) => format!("the version-claim {} is no whole number", claim()),
        (Version::Number(version), ..) if version != current => {
            format!(
                "the version-claim {} is {version}, and the subject's version is {current}",
                claim()
            )
        }
        // Otherwise a bump would revive a token whose version was ahead.
        (Version::Number(_), Some(iat), Some(cutoff))
            if iat < cutoff - settings.clock_tolerance() =>
        {
            format!(
                "the token was issued at {}, before its version came into force at {}",
                seconds(iat),
                seconds(cutoff)
            )
        }
        (Version::Absent, None, Some(cutoff)) => format!(
            "the subject's tokens were ended at {}, and this one has no iat: issue tokens with iat, or with JWT.GETVER in {}",
            seconds(cutoff),
            claim()
        ),
        (Version::Absent, Some(iat), Some(cutoff)) if seconds(iat) == seconds(cutoff) => format!(
            "the token was issued in the same second in which the subject's tokens were ended: issue it a second later, or with JWT.GETVER in {}",
            claim()
        ),
        (Version::Absent, Some(iat), Some(cutoff)) if iat < cutoff => {
            format!(
                "the token was issued at {}, and the subject's tokens were ended at {}",
                seconds(iat),
                seconds(cutoff)
            )
        }
        _ => return Ok(()),
    };
    Err(Status::StaleVersion.because(detail))
}

fn not_before(case: &Case) -> Result<(), Rejection> {
    let limit = case.settings.not_before.0;
    let issued = match case.claims.times.iat.map(seconds) {
        _ if limit == 0 => return Ok(()),
        Some(iat) if iat > limit => return Ok(()),
        Some(iat) => format!("was issued at {iat}"),
        None => "has no iat".into(),
    };
    Err(Status::Revoked
        .because(format!("the token {issued}, and not-before revokes all up to {limit}")))
}

fn session(case: &Case) -> Result<(), Rejection> {
    revoked_if(case.standing.session_ended, "the token's session was ended")
}

fn token(case: &Case) -> Result<(), Rejection> {
    revoked_if(case.standing.has_entry, "the token was revoked or consumed")
}

fn revoked_if(revoked: bool, detail: &str) -> Result<(), Rejection> {
    if revoked { Err(Status::Revoked.because(detail)) } else { Ok(()) }
}
