//! How long an entry lasts: at least as long as its token could be accepted.

use super::Error;
use crate::base::time::{MINUTE, Millis, round_up_to_second, seconds};
use crate::token::{LongLived, RealmSettings, Times};

pub(super) fn for_token(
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
        // A bump ends only what was issued before it.
        let (cause, cure) = if times.iat.is_some() {
            ("its iat is far ahead", "JWT.BAN")
        } else {
            ("it has no iat and a far exp", "JWT.BUMPVER")
        };
        return Err(Error::Lifetime(format!(
            "the token could be accepted after its entry has ended, since {cause}: raise max-ttl, or use {cure}"
        )));
    }
    Ok(ends)
}

/// For a token of which only the `exp` is known.
pub(super) fn for_expiry(
    exp: Millis,
    settings: &RealmSettings,
    now: Millis,
) -> Result<Millis, Error> {
    let ends = round_up_to_second(exp + settings.leeway.millis());
    if ends <= now {
        return Err(Error::Misuse(format!("EXAT {} is in the past", seconds(exp))));
    }
    if ends > for_unknown_token(settings, now) {
        return Err(Error::Lifetime(format!(
            "EXAT {} is beyond max-ttl ({} s): it counts unix seconds, and may be left out",
            seconds(exp),
            settings.max_ttl.0
        )));
    }
    Ok(ends)
}

/// Outlasts every token that is acceptable now, even one from a clock that runs a minute ahead.
pub(super) fn for_unknown_token(settings: &RealmSettings, now: Millis) -> Millis {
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
