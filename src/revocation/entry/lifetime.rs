//! How long an entry lasts: at least as long as its token could be accepted.

use crate::base::time::{MINUTE, Millis, round_up_to_second};
use crate::revocation::Error;
use crate::token::{LongLived, RealmSettings, Times};

pub fn for_token(times: &Times, settings: &RealmSettings, now: Millis) -> Result<Millis, Error> {
    Ok(for_shared_id(for_this_token(times, settings, now)?, settings, now))
}

/// Where the issuer reuses ids, another token with this id may live longer.
fn for_shared_id(ends: Millis, settings: &RealmSettings, now: Millis) -> Millis {
    if settings.unique_ids { ends } else { ends.max(for_unknown_token(settings, now)) }
}

pub fn for_this_token(
    times: &Times,
    settings: &RealmSettings,
    now: Millis,
) -> Result<Millis, Error> {
    let leeway = settings.leeway.millis();
    let slightly_ahead = now..=now + settings.clock_tolerance();
    let from = times.iat.filter(|iat| slightly_ahead.contains(iat)).unwrap_or(now);
    let ends = match times.exp {
        Some(exp) if exp + leeway <= now => return Ok(now + settings.default_lifetime()),
        Some(exp) => {
            round_up_to_second(exp + leeway).min(from + settings.max_ttl.millis() + leeway)
        }
        None => from + settings.default_lifetime() + leeway,
    };
    let outlives = times.honoured_until(settings).is_none_or(|until| until > ends);
    if outlives && settings.long_lived == LongLived::Limit {
        return Err(Error::TokenOutlivesEntry { has_iat: times.iat.is_some() });
    }
    Ok(ends)
}

/// For a token of which only the `exp` is known.
pub fn for_expiry(exp: Millis, settings: &RealmSettings, now: Millis) -> Result<Millis, Error> {
    let ends = round_up_to_second(exp + settings.leeway.millis());
    if ends <= now && settings.unique_ids {
        return Err(Error::ExpiryInThePast { exp });
    }
    if ends > for_unknown_token(settings, now) {
        return Err(Error::ExpiryBeyondMaxTtl { exp, max_ttl: settings.max_ttl.0 });
    }
    Ok(for_shared_id(ends, settings, now))
}

/// Outlasts every token that is acceptable now, even one from a clock that runs a minute ahead.
pub fn for_unknown_token(settings: &RealmSettings, now: Millis) -> Millis {
    now + settings.max_ttl.millis() + settings.leeway.millis() + MINUTE
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::setting::Seconds;

    #[test]
    fn no_token_is_acceptable_once_its_entry_has_ended() {
        let mut random = fastrand::Rng::with_seed(1);
        let (now, mut written) = (1_800_000_000_123, 0);
        for _ in 0..20_000 {
            let settings = RealmSettings {
                leeway: Seconds(random.i64(0..30)),
                max_ttl: Seconds(random.i64(1..200)),
                default_ttl: Seconds(random.i64(1..200)),
                ..RealmSettings::default()
            };
            let mut time = || (random.u8(..4) > 0).then(|| now + random.i64(-300_000..400_000));
            let times = Times { iat: time(), nbf: time(), exp: time() };
            let mut ends = Vec::from_iter(for_token(&times, &settings, now));
            if times.check(&settings, now).is_ok() {
                assert_eq!(ends.len(), 1, "an acceptable token can be revoked: {times:?}");
                ends.push(for_unknown_token(&settings, now));
            }
            for ends in ends {
                written += 1;
                assert!(ends > now);
                for later in (0..800).map(|step| ends + step * 997) {
                    assert!(
                        times.check_expiry(&settings, later).is_err()
                            || times.check_lifetime(&settings, later).is_err(),
                        "{times:?} at {later}"
                    );
                    if times.exp.is_some_and(|exp| exp + 30_000 < later) || times.iat.is_some() {
                        break;
                    }
                }
            }
        }
        assert!(written > 10_000);
    }
}
