//! Times, as people type and read them.

use jiff::{Span, SpanRelativeTo, Timestamp};

const FORMS: &str = "expected a time ago such as 12h, a time ahead such as +1m, Unix seconds, or a \
                     date with its zone such as 2026-01-31T09:00:00Z";

/// A smaller number is from before 1974, and more likely lacks its unit.
const EARLIEST_UNIX_SECONDS: i64 = 100_000_000;

pub fn parse(text: &str) -> Result<Timestamp, &'static str> {
    parse_at(text.trim(), Timestamp::now()).filter(|moment| moment.as_second() >= 0).ok_or(FORMS)
}

fn parse_at(text: &str, now: Timestamp) -> Option<Timestamp> {
    if let Ok(seconds) = text.parse() {
        return Timestamp::from_second(seconds).ok().filter(|_| seconds >= EARLIEST_UNIX_SECONDS);
    }
    // As a span, the time of day 09:30:00 would be nine and a half hours ago.
    if text.contains(':') {
        return text.parse().ok();
    }
    let span: Span = text.parse().ok()?;
    let length = span.abs().to_duration(SpanRelativeTo::days_are_24_hours()).ok()?;
    now.checked_add(if text.starts_with('+') { length } else { -length }).ok()
}

/// A length of time. A number alone could be in any unit.
pub fn seconds_in(text: &str) -> Result<i64, &'static str> {
    let span = text.trim().parse::<Span>().ok().filter(|_| !text.contains(':'));
    let length = span.and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()).ok());
    let seconds = length.map(|length| length.as_secs()).filter(|&seconds| seconds > 0);
    seconds.ok_or("expected a length of time such as 90s, 30m, 2h or 7d")
}

/// In UTC, to the second.
pub fn shown(unix_seconds: i64) -> String {
    Timestamp::from_second(unix_seconds)
        .map_or_else(|_| unix_seconds.to_string(), |moment| moment.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    const NOW: i64 = 1_800_000_000;

    fn seconds(text: &str) -> Option<i64> {
        parse_at(text, Timestamp::from_second(NOW).unwrap()).map(Timestamp::as_second)
    }

    #[test]
    fn a_time_can_be_written_in_several_ways() {
        for (text, expected) in [
            ("12h", NOW - 43_200),
            ("90m", NOW - 5400),
            ("2 days ago", NOW - 172_800),
            ("+1m", NOW + 60),
            ("1700000000", 1_700_000_000),
            ("2027-01-15T08:00:00Z", NOW),
            ("2027-01-15 09:00+01:00", NOW),
        ] {
            assert_eq!(seconds(text), Some(expected), "{text}");
        }
    }

    #[test]
    fn an_ambiguous_time_is_refused() {
        for text in
            ["", "12", "1700000000000", "2027-01-15", "2027-01-15T08:00:00", "09:30:00", "1 month"]
        {
            assert_eq!(seconds(text), None, "{text}");
        }
    }
}
