//! The rules on a verified token, in the order in which they are decided: its own, its revocations,
//! its rights. `JWT.CHECK` stops at the first that fails, and `JWT.EXPLAIN` walks on to the end.

use super::cut::{Birth, Cut, Source};
use super::cutoff::Hit;
use super::entry::Value;
use super::{Ended, Error, Kind, Stored, session};
use crate::base::time::{Millis, SECOND, seconds};
use crate::token::{Claims, Demand, RealmSettings, Use, Version, check_kind, check_rights};

/// Is told each rule's result, under the name that `JWT.EXPLAIN` shows. An error ends the walk.
pub trait Walker {
    fn rule(
        &mut self,
        name: &'static str,
        result: Result<(), impl Into<Error>>,
    ) -> Result<(), Error>;
}

pub struct StopAtFirst;

impl Walker for StopAtFirst {
    fn rule(&mut self, _: &str, result: Result<(), impl Into<Error>>) -> Result<(), Error> {
        result.map_err(Into::into)
    }
}

/// A token, and the moment at which it is judged.
#[derive(Clone, Copy)]
pub struct Judged<'a> {
    pub claims: &'a Claims,
    pub settings: &'a RealmSettings,
    pub now: Millis,
}

/// The rules that need no keyspace.
pub fn walk_own(
    walker: &mut impl Walker,
    token: Judged,
    usage: Use,
    demands: &[Demand],
) -> Result<(), Error> {
    let Judged { claims, settings, now } = token;
    walker.rule("kind", check_kind(claims, settings, usage, demands))?;
    walker.rule("start", claims.times.check_start(settings, now))?;
    walker.rule("expiry", claims.times.check_expiry(settings, now))?;
    walker.rule("lifetime", claims.times.check_lifetime(settings, now))
}

pub fn walk_revocations(
    walker: &mut impl Walker,
    token: Judged,
    stored: &Stored,
) -> Result<(), Error> {
    if !stored.standing.earlier.is_empty() {
        walker.rule("earlier-limits", earlier_limits(token, stored))?;
    }
    walker.rule("ban", ban(token, stored))?;
    // A loss can set versions back, so it comes before them.
    if let Some(loss) = stored.standing.loss {
        walker.rule("loss", none_covers([&loss.cut()], stored.birth_of(token.claims)))?;
    }
    walker.rule("version", version(token, stored))?;
    if stored.hits.iter().any(Hit::is_of_block) {
        let mut hits = stored.hits.iter();
        walker.rule("block", hits.try_for_each(|hit| hit.check_not_blocking(token.now)))?;
    }
    if stored.found.contains(Kind::Cutoffs) || stored.found.contains(Kind::SharedCutoffs) {
        let cutoffs = stored.cutoffs_on_all.iter().chain(stored.hits.iter().map(|hit| &hit.cut));
        walker.rule("cutoff", none_covers(cutoffs, stored.birth_of(token.claims)))?;
    }
    walker.rule("session", session(token, stored))?;
    walker.rule("token", own_entry(stored))
}

/// Last, so that `forbidden` always means a good token with too few rights.
pub fn walk_rights(
    walker: &mut impl Walker,
    token: Judged,
    demands: &[Demand],
) -> Result<(), Error> {
    if !demands.iter().any(Demand::is_for_rights) {
        return Ok(());
    }
    walker.rule("rights", check_rights(token.claims, demands))
}

/// The moment from which time alone refuses the token for good, if there is one.
pub fn honoured_until(Judged { claims, settings, .. }: Judged, stored: &Stored) -> Option<Millis> {
    let times = &claims.times;
    let earlier = stored.standing.earlier.iter();
    let earlier =
        earlier.filter_map(|limits| times.honoured_until(&limits.for_token(times, settings)?));
    earlier.chain(times.honoured_until(settings)).min()
}

/// When the token stopped being valid for good, if it has and the moment is known. Being consumed
/// does not count, since the login then goes on.
pub(super) fn death(token: Judged, stored: &Stored) -> Option<Millis> {
    struct Endings(Vec<Ended>);

    impl Walker for Endings {
        fn rule(&mut self, _: &str, result: Result<(), impl Into<Error>>) -> Result<(), Error> {
            if let Err(Error::Ended(ended)) = result.map_err(Into::into) {
                self.0.push(ended);
            }
            Ok(())
        }
    }

    let mut endings = Endings(Vec::new());
    walk_revocations(&mut endings, token, stored).ok()?;
    let (iat, login) = (token.claims.times.iat.unwrap_or(0), stored.birth_of(token.claims).login);
    let by_endings = endings.0.iter().filter_map(|ended| {
        let moment = ended.moment()?;
        let later_login =
            login.filter(|&login| ended.precedes(login) && seconds(iat) <= seconds(moment));
        Some(later_login.map_or(moment.max(iat), |login| moment.min(login.at - SECOND)))
    });
    let expiry = token.claims.times.honoured_until(token.settings).filter(|&at| at <= token.now);
    let latest = token.now + token.settings.clock_tolerance();
    by_endings.chain(expiry.map(|at| at.max(iat))).min().map(|at| at.clamp(0, latest))
}

fn none_covers<'a>(cuts: impl IntoIterator<Item = &'a Cut>, birth: Birth) -> Result<(), Ended> {
    let first = cuts.into_iter().filter(|cut| cut.covers(birth)).min_by_key(|cut| cut.struck_at());
    first.map_or(Ok(()), |cut| Err(Ended::Cut { cut: cut.clone(), iat: birth.at }))
}

fn earlier_limits(token: Judged, stored: &Stored) -> Result<(), Ended> {
    let times = &token.claims.times;
    stored.standing.earlier.iter().try_for_each(|limits| {
        let Some(settings) = limits.for_token(times, token.settings) else { return Ok(()) };
        let result = times
            .check_expiry(&settings, token.now)
            .and(times.check_lifetime(&settings, token.now));
        result.map_err(|why| Ended::OutOfTime { why: why.into(), raised_at: limits.until })
    })
}

fn ban(token: Judged, stored: &Stored) -> Result<(), Ended> {
    match stored.record.is_banned(token.now) {
        true => Err(Ended::Banned { until: stored.record.end_of_ban() }),
        false => Ok(()),
    }
}

fn version(token: Judged, stored: &Stored) -> Result<(), Ended> {
    let Judged { claims, settings, .. } = token;
    let (current, bumped_at) = (stored.record.version, stored.record.bumped_at);
    let claim = || settings.version_claim.0.clone();
    let (source, margin) = match claims.version {
        _ if claims.subject.is_none() => return Ok(()),
        Version::Unreadable => return Err(Ended::UnreadableVersion { claim: claim() }),
        Version::Number(has) if has != current => {
            return Err(Ended::OtherVersion { claim: claim(), has, current, bumped_at });
        }
        // No bump can raise the highest version, so it tells nothing.
        Version::Absent | Version::Number(i64::MAX) => (Source::Bump, 0),
        Version::Number(_) if claims.times.iat.is_none() => return Ok(()),
        // A bump must not revive a token whose version was ahead, which no clock's error explains.
        Version::Number(_) => (Source::VersionAhead, settings.clock_tolerance() + SECOND),
    };
    none_covers(&bumped_at.map(|at| Cut::new(at - margin, source)), Birth::at(claims.times.iat))
}

fn session(token: Judged, stored: &Stored) -> Result<(), Ended> {
    let end = session::end_of(stored.listing, stored.session, &stored.cutoffs_on_all, token.now);
    if let Some(end) = end {
        // Only a new login can use the id again, so a later token alone does not count.
        let whole = Cut::new(end.at, Source::Session(end.cause));
        none_covers([&whole], Birth::at(token.claims.auth_time()))?;
    }
    none_covers(&stored.session_cuts, stored.birth_of(token.claims))
}

fn own_entry(stored: &Stored) -> Result<(), Ended> {
    match stored.token.map(|entry| entry.value) {
        None => Ok(()),
        Some(Value::Revoked { at }) => Err(Ended::Token { at }),
        Some(_) => Err(Ended::Token { at: None }),
    }
}
